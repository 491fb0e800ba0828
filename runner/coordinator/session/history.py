"""What earlier runs of the same command learnt about the speed of its loops.

It holds times and verdicts, and so can change how fast a run is, never what it does.
"""

import marshal
import os
import sys

from runner import cache
from runner.coordinator.policy.events import LoopRecord, Verdict
from runner.source import LoopSource

_KIND = "loops"
_OUTGROWN = 3
"""The history is dropped after a run this many times as long, which had other work to do."""
_MOST_USES = 20
"""A verdict may have been the fault of a busy machine, so none is kept for ever."""

_Place = tuple[int, int]
_Stored = tuple[float, float, float, tuple[int, ...]]


class History:
    """Has an entry in the cache for each of the user's files, which an edit of that file voids."""

    def __init__(self, command: str) -> None:
        """`command` names the arguments and settings, since other ones may give other speeds."""
        self._command = command
        self._files: dict[str, _FileHistory] = {}

    def recall(self, loop: LoopSource, statement: int | None) -> LoopRecord | None:
        if loop.file not in self._files:
            self._files[loop.file] = _FileHistory(loop.file, self._command)
        if (stored := self._files[loop.file].loops.get(_place(loop, statement))) is None:
            return None
        return LoopRecord(*stored[:-1], tuple(map(Verdict, stored[-1])))

    def inner_verdicts(self, loop: LoopSource) -> list[Verdict]:
        """Those on kernels, for the loops that stand inside one that has been recalled."""
        lines = range(loop.node.lineno + 1, (loop.node.end_lineno or 0) + 1)
        stored = self._files[loop.file].loops.items()
        return [Verdict(verdicts[0]) for (line, _), (*_, verdicts) in stored if line in lines]

    def note(self, loop: LoopSource, record: LoopRecord, statement: int | None) -> None:
        verdicts = tuple(verdict.value for verdict in record.verdicts)
        self._files[loop.file].loops[_place(loop, statement)] = *record[:-1], verdicts

    def save(self, run_seconds: float) -> None:
        stamps = {file: history.stamp for file, history in self._files.items()}
        for history in self._files.values():
            history.save(run_seconds, stamps)


class _FileHistory:
    def __init__(self, file: str, command: str) -> None:
        self.loops: dict[_Place, _Stored] = {}
        self.stamp = _stamp(file)
        self._key = cache.digest(os.path.abspath(file), command, sys.version)
        self._uses, self._seconds = 0, 0.0
        if self.stamp and (data := cache.fetch(_KIND, self._key)):
            runner, stamps, uses, seconds, loops = marshal.loads(data)
            is_current = all(_stamp(name) == stamp for name, stamp in stamps.items())
            if is_current and uses < _MOST_USES and runner == cache.runner_stamp():
                self.loops, self._uses, self._seconds = loops, uses + 1, seconds

    def save(self, run_seconds: float, stamps: dict[str, tuple[int, int] | None]) -> None:
        if self.stamp and self.loops:
            seconds = self._seconds or run_seconds
            uses = _MOST_USES if run_seconds > _OUTGROWN * seconds else self._uses
            entry = cache.runner_stamp(), stamps, uses, seconds, self.loops
            cache.keep(_KIND, self._key, marshal.dumps(entry))


def _place(loop: LoopSource, statement: int | None) -> _Place:
    """A statement of the main block may be a loop too, so it is filed under line 0."""
    return (loop.node.lineno, loop.node.col_offset) if statement is None else (0, statement)


def _stamp(file: str) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
