"""The cost model: whether kernels would pay for a loop, judged from Python's own pace."""

from time import perf_counter
from typing import NamedTuple

_WATCH_SECONDS = 0.015
"""A loop runs this long in Python before anything is made of its pace."""
_WORTH_LOADING, _WORTH_PLANNING = 0.7, 0.35
"""Seconds to be saved: for a run's first plan, which loads the planner, and for each later one."""
_FIRST_STRETCH_SECONDS = 0.002
_WARMING_UP, _MOST_UNPROVEN = 0.03, 8
"""A stretch that has not ended foretells this many others, without its first seconds."""
_FEW_ROUNDS, _ROUNDS_TO_TELL = 8, 20_000
_BATCHES_OVER_PYTHON = 1.5


class Stretch(NamedTuple):
    """Rounds that Python is running."""

    began: float
    expected: float
    """The seconds from then to the loop's end, at its pace so far."""
    following: float
    """How many more stretches of this size there are."""

    def remaining(self, now: float) -> float:
        spent = now - self.began
        unproven = (spent - _WARMING_UP) * min(self.following, _MOST_UNPROVEN)
        return max(self.expected - spent, unproven, 0)


class Forecast:
    """What all the loops of a run tell of it."""

    def __init__(self) -> None:
        self.outside_python = 0.0
        """Seconds spent planning and in kernels."""
        self.in_batches = 0.0
        """Those of them in which a loop kept more than one worker busy for a good while."""
        self.has_planned = False
        self.under_way: dict[object, Stretch] = {}
        self._began = perf_counter()

    def to_come(self, now: float, seconds_so_far: float) -> float:
        """For a loop that keeps its share of the time, while the loops around it go on."""
        stretches = list(self.under_way.values())
        remaining = max((stretch.remaining(now) for stretch in stretches), default=0)
        return seconds_so_far * remaining / max(now - self._began, 1e-3)


class Pace:
    """How fast Python runs one loop, and how long it goes on before kernels are tried again."""

    def __init__(self) -> None:
        self.last_entry = 0.0
        """What the last stay outside Python would have taken in it."""
        self.inner_loops_do_well = False
        """Whether those of the last stretch spent its time in batches, or have just begun to."""
        self.seconds = self._own_seconds = self._owed_seconds = 0.0
        self._rounds = self._failures = self._owed_rounds = 0
        self._has_seen_batches = False

    @property
    def per_round(self) -> float:
        return self.seconds / max(self._rounds, 1)

    @property
    def first_stretch(self) -> int:
        return 1 + int(_FIRST_STRETCH_SECONDS / self.per_round) if self._rounds > _FEW_ROUNDS else 1

    @property
    def is_due(self) -> bool:
        return self._owed_rounds <= 0 and self._owed_seconds <= 0

    def is_cheaper_than(self, seconds: float) -> bool:
        return self._rounds > _ROUNDS_TO_TELL and self.per_round < seconds

    def ran(self, rounds: int, seconds: float, outside_python: float, in_batches: float) -> None:
        """Kernels of inner loops may have taken some of the time. A plan cannot save that."""
        least = _BATCHES_OVER_PYTHON * (seconds - outside_python) if self._has_seen_batches else 0.0
        self.inner_loops_do_well = in_batches > least
        self._has_seen_batches |= in_batches > 0
        self._rounds += rounds
        self.seconds += seconds
        self._own_seconds += seconds - outside_python
        self._owed_rounds -= rounds
        self._owed_seconds -= seconds

    def is_hot(self, forecast: Forecast, now: float, expected: float) -> bool:
        """`expected` is what is left of this entry. The past is a guide where nothing else is."""
        if self._own_seconds < _WATCH_SECONDS:
            return False
        expected *= self._own_seconds / self.seconds
        saving = self._own_seconds + max(expected, forecast.to_come(now, self._own_seconds))
        return saving > (_WORTH_PLANNING if forecast.has_planned else _WORTH_LOADING)

    def wait(self, rounds: int) -> None:
        self._owed_rounds = rounds

    def ran_natively(self, rounds: int, seconds: float, *, insists: bool, ended: bool) -> None:
        """Back off, ever longer, while kernels lose. If it `insists`, only early stops lose."""
        self.last_entry = rounds * self.per_round
        lost = (rounds < _FEW_ROUNDS and not ended) if insists else seconds > self.last_entry
        self._failures = self._failures + 1 if lost else self._failures // 2
        if lost and self._failures > 2:
            self._owed_rounds = 2 ** min(self._failures - 2, 40)
            self._owed_seconds = 0.0 if insists else seconds * self._failures * 4
