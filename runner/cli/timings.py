"""Shares a run's samples out among its loops, with the time that compiling took set apart."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

import runner
from runner.cli.sampling import Place, StackSample, is_installed
from runner.coordinator.session.tallies import LoopTally

PYTHON = "Python"
_HOME = os.path.dirname(runner.__file__)
_EXECUTORS = f"{_HOME}/coordinator/executors/"
_COMPILERS = tuple(
    f"{_HOME}/{part}" for part in ("plans/making.py", "kernels/library.py", "hidden/jobs.py")
)


@dataclass(eq=False)
class LoopTiming:
    """Each figure is in seconds, and includes the loops and calls inside the loop."""

    tally: LoopTally
    total: float = 0.0
    """Without the waiting for compiled code, or Python's rounds until that had come."""
    in_python: float = 0.0
    python_meanwhile: float = 0.0
    """Python's rounds until compiled code had come."""
    covered: float = 0.0
    """The part of `in_python` inside a loop that a faster tier runs, or will in the next run."""
    in_inner_loops: float = 0.0
    in_libraries: float = 0.0
    """This and the one before are parts of `in_python` too."""
    by_line: dict[Place, float] = field(default_factory=lambda: defaultdict(float))
    """`in_python`, by the innermost line of the user's."""
    is_overtaken: bool = False
    """Whether it ended before its code had been compiled."""

    @property
    def place(self) -> Place:
        return self.tally.file, self.tally.line

    @property
    def rounds(self) -> dict[str, int]:
        loop = self.tally
        return {
            "batched": loop.batched - loop.in_managed_batches,
            "compiled, in order": loop.scalar - loop.in_managed_code + loop.in_managed_batches,
            "managed batches": loop.in_managed_batches,
            "managed code": loop.in_managed_code - loop.in_managed_batches,
            "Python batches": loop.in_python_batches,
            PYTHON: loop.python - loop.in_python_batches,
        }

    @property
    def tier(self) -> str:
        """Who ran most of its rounds, not counting Python's while it was being compiled."""
        rounds: dict[str, float] = dict(self.rounds)
        if self.python_meanwhile:
            rounds[PYTHON] *= self.in_python / (self.in_python + self.python_meanwhile)
        python = rounds.pop(PYTHON)
        return max(rounds, key=rounds.__getitem__) if sum(rounds.values()) > python else PYTHON


class RunTimings:
    def __init__(
        self,
        samples: Mapping[StackSample, float],
        loops: list[LoopTally],
        lines_of: Callable[[LoopTally], range],
        keys: Mapping[Place, set[object]],
    ) -> None:
        """`keys` has those under which the loops of each line are awaited."""
        self.loops = [LoopTiming(loop) for loop in loops]
        self.total = self.compiling = 0.0
        self._spans = [(loop, lines_of(loop.tally)) for loop in self.loops]
        self._loops_at = cache(self._find_loops)
        steady = []
        for sample, seconds in samples.items():
            nest = self._nest(sample)
            files = [file for file, _ in sample.stack]
            in_python = not any(file.startswith(_EXECUTORS) for file in files)
            awaiting = [loop for loop in nest if keys.get(loop.place, set()) & sample.awaited]
            is_early = bool(awaiting) and any(loop.tally.is_compiled for loop in nest)
            is_compiling = is_early if in_python else any(file in _COMPILERS for file in files)
            for loop in nest:
                loop.is_overtaken = loop in awaiting and not _has_verdict(loop.tally)
                if is_compiling:
                    loop.python_meanwhile += seconds * in_python
                else:
                    loop.total += seconds
                    loop.in_python += seconds * in_python
            if is_compiling:
                self.compiling += seconds
            else:
                self.total += seconds
                steady += [(sample, seconds, nest)] if in_python else []
        for sample, seconds, nest in steady:
            _locate(sample, seconds, nest)

    def _nest(self, sample: StackSample) -> list[LoopTiming]:
        """The loops under way, the outermost first."""
        loops = (loop for place in reversed(sample.stack) for loop in self._loops_at(place))
        return list(dict.fromkeys(loops))

    def _find_loops(self, place: Place) -> list[LoopTiming]:
        file, line = place
        found = [loop for loop, lines in self._spans if loop.tally.file == file and line in lines]
        return sorted(found, key=lambda loop: loop.tally.line)


def _has_verdict(loop: LoopTally) -> bool:
    return loop.is_compiled or loop.managed_reason is not None


def _locate(sample: StackSample, seconds: float, nest: list[LoopTiming]) -> None:
    files = {loop.tally.file for loop in nest}
    users = (place for place in sample.stack if place[0] in files or not is_installed(place[0]))
    line, is_covered = next(users, None), False
    for loop in nest:
        loop.covered += seconds * is_covered
        loop.in_inner_loops += seconds * (loop is not nest[-1])
        is_covered |= loop.tier != PYTHON or loop.is_overtaken
        if line:
            loop.by_line[line] += seconds
            is_hook = sample.stack[0][0].startswith(_HOME)
            loop.in_libraries += seconds * (line != sample.stack[0] and not is_hook)
