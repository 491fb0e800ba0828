"""Carries the tallies of a point's loops from its worker into the sweep's report."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.tallies import LoopTally

_COUNTS = ("batched", "scalar", "python", "merged", "replayed", "seconds", "bytes_returned")


class LoopLog:
    """A worker's tallies run on from point to point, and each point reports its own share."""

    def __init__(self, coordinator: Coordinator, at_home: Callable[[str], str]) -> None:
        self._tallies = coordinator.tallies
        self._at_home = at_home
        self._reported: dict[tuple[str, int], LoopTally] = {}

    def news(self) -> Iterator[LoopTally]:
        for place, tally in self._tallies.items():
            now = replace(tally, file=self._at_home(tally.file), workers=Counter())
            before = self._reported.get(place) or LoopTally(now.file, now.line, Counter())
            if now != before:
                self._reported[place] = now
                yield replace(now, **{n: getattr(now, n) - getattr(before, n) for n in _COUNTS})


def add_loops(loops: Iterable[LoopTally], coordinator: Coordinator) -> None:
    """Counts add up. The rest is from a point in which the loop was compiled, if there is one."""
    for loop in loops:
        total = coordinator.tally(loop.file, loop.line)
        if loop.batched or loop.scalar or not (total.batched or total.scalar):
            total.lanes, total.roles, total.notes = loop.lanes, loop.roles, loop.notes
            total.reason = loop.reason
        total.failure = total.failure or loop.failure
        for name in _COUNTS:
            setattr(total, name, getattr(total, name) + getattr(loop, name))
