"""Choosing between two ways to run a loop by timing both, where the planner cannot tell.

The planner's favourite has a rival: lanes have scalar code, batches have the scalar executor, and a
team has one thread. Either is exact, so a trial costs only what the slower loses. Its heats go
challenger, leader, leader, challenger, which is fair to both if rounds grow steadily dearer.
"""

import marshal
import math
from typing import NamedTuple

from runner import cache


class Heats(NamedTuple):
    seconds: float
    """What one aims at."""
    warming_up: float
    """How long the favourite runs before the first trial."""


LANES = Heats(0.001, warming_up=0.002)
BATCHES = Heats(0.006, warming_up=0.1)
"""Their rival has yet to be compiled, which takes a core."""
TEAMS = Heats(0.02, warming_up=0.1)
"""A call with a team begins with a copy of memory, so it cannot be made short."""
_LONG_ROUND, _CLEAR_RATIO = 5, 2.0
"""With rounds of so many heats, one that is so much faster or slower decides."""
_MARGIN = 0.95
_FIRST_PAUSE, _LONG_PAUSE, _PAUSE_GROWTH, _PAUSE_PER_LOSS = 4, 250, 8, 50
"""Data change and clocks mislead, so a trial is repeated.

The pause, in heats, grows while the verdict stands. It is also so many times what the trial lost.
"""
_KIND = "plans"


class Contest:
    def __init__(self, key: str | None, heats: Heats) -> None:
        """The verdict is kept in the cache under the `key`. With none, there is no rival."""
        self.rival_leads = False
        self._key, self._heat = key and cache.digest(key, "contest"), heats.seconds
        self._pause = heats.warming_up if key else math.inf
        if self._key and (stored := cache.fetch(_KIND, self._key)):
            self.rival_leads, self._pause = marshal.loads(stored)
        self._is_unsaved = False
        self._led = self._pace = 0.0
        self._picks = 0
        self._heats: dict[bool, list[tuple[int, float]]] = {False: [], True: []}

    @property
    def is_on(self) -> bool:
        """Whether a trial is due, or under way."""
        return self._led > self._pause

    @property
    def patience(self) -> float:
        """For how long whoever is picked next should run."""
        return self._heat if self.is_on else max(self._heat, self._pause - self._led)

    def limit(self, rounds: int) -> int:
        """How many of the rounds the next call of a kernel should have."""
        return min(rounds, 1 + int(self._heat / self._pace)) if self.is_on else rounds

    def pick(self) -> bool:
        """Whether the rival is to run next."""
        if not self.is_on:
            return self.rival_leads
        self._picks += 1
        return self.rival_leads != (self._picks % 4 < 2)

    def ran(self, rounds: int, seconds: float, *, by_rival: bool) -> None:
        if not (rounds and seconds):
            return
        if self._picks:
            self._heats[by_rival].append((rounds, seconds))
            self._judge()
        elif by_rival == self.rival_leads:
            self._led, self._pace = self._led + seconds, seconds / rounds

    def save(self) -> None:
        """Only the script's own thread may open files."""
        if self._key and self._is_unsaved:
            cache.keep(_KIND, self._key, marshal.dumps((self.rival_leads, self._pause)))
            self._is_unsaved = False

    def _judge(self) -> None:
        sides = leader, challenger = (
            self._heats[self.rival_leads],
            self._heats[not self.rival_leads],
        )
        if not challenger:
            return
        ours, theirs = _pace(leader) if leader else self._pace, _pace(challenger)
        quick, slow = sorted((ours, theirs))
        is_clear = slow > max(_LONG_ROUND * self._heat, _CLEAR_RATIO * quick)
        is_timed = min(map(len, sides)) > 1 and max(map(_seconds, sides)) >= self._heat
        if not (is_clear or is_timed):
            return
        lost = (slow - quick) * sum(rounds for rounds, _ in challenger)
        if theirs < _MARGIN * ours:
            self.rival_leads, least = not self.rival_leads, _FIRST_PAUSE * self._heat
        else:
            least = min(_PAUSE_GROWTH * self._pause, _LONG_PAUSE * self._heat)
        self._pause = max(least, _PAUSE_PER_LOSS * lost)
        self._led, self._picks, self._is_unsaved = 0.0, 0, True
        self._heats = {False: [], True: []}


def _seconds(heats: list[tuple[int, float]]) -> float:
    return sum(seconds for _, seconds in heats)


def _pace(heats: list[tuple[int, float]]) -> float:
    return _seconds(heats) / sum(rounds for rounds, _ in heats)
