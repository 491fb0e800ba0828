"""Carries the tallies of a point's loops from its worker into the sweep's report."""

from collections.abc import Callable, Iterable, Iterator

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.tallies import LoopTally


class LoopLog:
    """A worker's tallies run on from point to point, and each point reports its own share."""

    def __init__(self, coordinator: Coordinator, at_home: Callable[[str], str]) -> None:
        self._tallies = coordinator.tallies
        self._at_home = at_home
        self._reported: set[tuple[str, int]] = set()

    def news(self) -> Iterator[LoopTally]:
        for place, tally in self._tallies.items():
            if tally.seconds or tally.is_compiled or (tally.reason and place not in self._reported):
                self._reported.add(place)
                taken = tally.take()
                taken.file = self._at_home(tally.file)
                yield taken


def add_loops(loops: Iterable[LoopTally], coordinator: Coordinator) -> None:
    for loop in loops:
        coordinator.tally(loop.file, loop.line).add(loop)
