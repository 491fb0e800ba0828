"""Choosing between lanes and scalar code by timing both, where the planner cannot tell.

Either is exact, so a trial costs only what the slower loses. Calls go challenger, leader, leader,
challenger, which is fair to both if rounds grow steadily dearer.
"""

import marshal
import math

from runner import cache

WARMING_UP = 0.002
"""The seconds for which a loop runs before its first trial."""
_HEAT = 0.001
"""The seconds that one call of a trial aims at, and the least that each side is timed for."""
_LONG_ROUND, _CLEAR_RATIO = 0.005, 2.0
"""With rounds this long, one call that is so much faster or slower decides."""
_MARGIN = 0.95
_LEAST_PAUSE, _PAUSE_PER_LOSS = 0.25, 50
"""Data change, so trials are repeated, but only after this many times what the last one lost."""
_KIND = "plans"


class Contest:
    def __init__(self, key: str | None) -> None:
        """The verdict is kept in the cache under the `key`. With none, lanes have no rival."""
        self.is_narrow = False
        """Whether scalar code leads."""
        self._key = key and cache.digest(key, "contest")
        self._pause = WARMING_UP if key else math.inf
        if self._key and (stored := cache.fetch(_KIND, self._key)):
            self.is_narrow, self._pause = marshal.loads(stored)
        self._is_unsaved = False
        self._led = self._pace = 0.0
        self._picks = 0
        self._heats: dict[bool, list[tuple[int, float]]] = {False: [], True: []}

    @property
    def is_on(self) -> bool:
        return self._led >= self._pause

    def limit(self, rounds: int) -> int:
        """How many of the rounds the next call should have."""
        return min(rounds, 1 + int(_HEAT / self._pace)) if self.is_on and self._pace else rounds

    def pick(self) -> bool:
        """Whether the next call is to be narrow."""
        if not self.is_on:
            return self.is_narrow
        self._picks += 1
        return self.is_narrow != (self._picks % 4 < 2)

    def ran(self, rounds: int, seconds: float, *, narrow: bool) -> None:
        if not rounds:
            return
        if self._picks:
            self._heats[narrow].append((rounds, seconds))
            self._judge()
        elif narrow == self.is_narrow:
            self._led, self._pace = self._led + seconds, seconds / rounds

    def save(self) -> None:
        """Only the script's own thread may open files."""
        if self._key and self._is_unsaved:
            cache.keep(_KIND, self._key, marshal.dumps((self.is_narrow, self._pause)))
            self._is_unsaved = False

    def _judge(self) -> None:
        leader, challenger = self._heats[self.is_narrow], self._heats[not self.is_narrow]
        if not challenger:
            return
        ours, theirs = _pace(leader) if leader else self._pace, _pace(challenger)
        quick, slow = sorted((ours, theirs))
        is_clear = slow > max(_LONG_ROUND, _CLEAR_RATIO * quick)
        is_timed = all(len(side) > 1 and _seconds(side) >= _HEAT for side in (leader, challenger))
        if not (is_clear or is_timed):
            return
        lost = (slow - quick) * sum(rounds for rounds, _ in challenger)
        self.is_narrow ^= theirs < _MARGIN * ours
        self._pause = max(_LEAST_PAUSE, _PAUSE_PER_LOSS * lost)
        self._led, self._picks, self._is_unsaved = 0.0, 0, True
        self._heats = {False: [], True: []}


def _seconds(heats: list[tuple[int, float]]) -> float:
    return sum(seconds for _, seconds in heats)


def _pace(heats: list[tuple[int, float]]) -> float:
    return _seconds(heats) / sum(rounds for rounds, _ in heats)
