"""Judging batches that keep stopping early, and how long the scalar executor takes over."""

from time import perf_counter

_RESTARTS, _WORK_PER_RESTART = 32, 100_000
"""In a trial, and the cycles' work that each must be worth."""
_LEAST_USEFUL = 0.6
"""Of a trial's time, that one thread would have needed for the rounds that were merged."""
_FIRST_DETOUR, _DETOUR_GROWTH = 16, 8
"""Rounds for the scalar executor after batches have failed, and the factor if they fail again."""
_WORTHWHILE_CYCLES = 1_000_000
"""Less work than this is done sooner on the spot than by other threads."""


class Trials:
    def __init__(self, work: float, *, insists: bool) -> None:
        """`work` is a round's estimated cycles. If it `insists`, time does not count."""
        self.went_well = True
        self._work = work
        self._insists = insists
        self._detour = _FIRST_DETOUR
        self._is_wasteful = False
        self.begin()

    def begin(self) -> None:
        self._began, self._useful = perf_counter(), 0.0
        self._rounds = self._restarts = 0

    def merged(self, rounds: int, seconds: float) -> None:
        self._rounds += rounds
        self._useful += seconds

    def may_restart(self) -> bool:
        self._restarts += 1
        if self._restarts < _RESTARTS:
            return True
        idle = self._useful < _LEAST_USEFUL * (perf_counter() - self._began)
        self._is_wasteful = idle and not self._insists
        is_slight = self._rounds * self._work < _RESTARTS * _WORK_PER_RESTART
        self.begin()
        return not (is_slight or self._is_wasteful)

    def detour(self, batched: int) -> int:
        """The rounds to run in order, now that batches have failed after so many."""
        wasteful, self._is_wasteful = self._is_wasteful, False
        self.went_well = batched * self._work > _WORTHWHILE_CYCLES and not wasteful
        grown = max(self._detour, 4 * batched * wasteful) * _DETOUR_GROWTH
        self._detour = _FIRST_DETOUR if self.went_well else grown
        return self._detour
