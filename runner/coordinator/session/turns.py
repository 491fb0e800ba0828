"""Lets the threads that call decorated functions take turns at the executors.

One thread at a time has the turn, and with it the sessions. The others run their rounds in Python,
and park between two of them for as long as it is in an executor. CPython could have scheduled the
threads in just that way, so the results are ones that it could give.
"""

import os
import sys
import threading
from _thread import allocate_lock, get_ident
from collections.abc import Generator, Iterable, Iterator, Sized
from contextlib import contextmanager
from itertools import repeat, starmap
from operator import not_
from time import perf_counter, sleep
from typing import TYPE_CHECKING, Any

from runner.coordinator.session import observers
from runner.reasons import Reason

if TYPE_CHECKING:
    from runner.coordinator.sources.rounds import RoundSource

_STRETCH, _GROWTH = 0.001, 4
"""A thread without the turn runs about this long between two chances to park."""
_LOOK = 0.001
_FIRST_WAIT, _WAITING_SHARE = 1.0, 0.05
"""The time that may be lost on waiting for threads that do not come to rest."""
_FIRST_PATIENCE, _FREE_SHARE = 1.0, 0.1
"""A loop may be waiting for a parked thread. So after this long all run freely, for this share of
it. That may cost an executor a long round, so the patience doubles each time within a turn."""


class ThreadTurns:
    def __init__(self) -> None:
        self._turn: dict[None, int] = {}
        """The holder's id. Taking it is one step, which needs no lock."""
        self._holders: set[int] = set()
        self._entries = 0
        is_holder = map(self._holders.__contains__, starmap(get_ident, repeat(())))
        self.is_elsewhere = observers.Untraced(map(not_, is_holder))
        """The `live` of a loop that is under way. Only other threads call its hook."""
        self._begin()
        os.register_at_fork(after_in_child=self._after_fork)

    def _begin(self) -> None:
        self._gate, self._is_closed, self._stays = allocate_lock(), False, 0
        self._parked: dict[int, float] = {}
        """Since when each thread has waited at the gate."""
        self._exits: Sized = ()
        self._is_shared = self._is_cut_short = False
        self._main_at: tuple[int, int] | None = None
        self._began, self._lost = perf_counter(), 0.0
        self._patience, self._free_until = _FIRST_PATIENCE, 0.0

    @property
    def is_mine(self) -> bool:
        return get_ident() in self._holders

    @property
    def is_staying(self) -> bool:
        return self._stays > 0

    def take(self) -> bool:
        """Call `leave` if it succeeds. If not, this thread has parked for any stay under way."""
        me = get_ident()
        if self._turn.setdefault(None, me) != me:
            self._is_shared = True
            self._park(me)
            if self._turn.setdefault(None, me) != me:
                return False
        self._holders.add(me)
        self._entries += 1
        self._await_exits()
        return True

    def leave(self) -> None:
        self._entries -= 1
        if not self._entries:
            self._patience = _FIRST_PATIENCE
            self._holders.clear()
            self._turn.clear()

    def rounds_before_turn(
        self, source: "RoundSource"
    ) -> Generator[Iterable[Any], None, int | None]:
        """Yields Python's stretches. Returns the position at which the turn came, if it did."""
        position, most = 0, 1
        while position < source.count():
            if self.take():
                return position
            began = perf_counter()
            yield source.python(position, most)
            position += (taken := source.reached() - position)
            if taken < most:
                break
            most = most * _GROWTH if perf_counter() < began + _STRETCH else max(1, most // 2)
        source.advanced(position)
        return None

    @contextmanager
    def staying(self, exits: Sized = ()) -> Iterator[None]:
        """Threads that `obstacle` parks stay so until the block ends, and `exits` has been read."""
        self._stays += 1
        try:
            yield
        finally:
            self._stays = max(0, self._stays - 1)  # A fork begins anew, inside the block.
            if not self._stays and self._is_closed:
                self._exits, self._main_at = exits, None
                self._is_closed = self._is_cut_short = False
                self._gate.release()

    def obstacle(self) -> Reason | None:
        """Wait for the other threads to park or come to rest. Names one that does not."""
        with self.staying():
            if not self._is_closed:
                self._is_closed = self._gate.acquire()
            is_main = get_ident() == threading.main_thread().ident
            if is_main and not self._is_shared:
                return self._in_the_way()
            began = perf_counter()
            allowed = _FIRST_WAIT + _WAITING_SHARE * (began - self._began) - self._lost
            while reason := self._in_the_way() or self._in_the_way(after=_LOOK):
                if (waited := perf_counter() - began) > min(allowed, 2 * _FIRST_WAIT):
                    self._lost += waited
                    return reason
                sleep(_LOOK)
            self._main_at = None if is_main else _place_of_main()
            return None

    @property
    def lets_all_run(self) -> bool:
        """Whether the holder should keep to Python just now."""
        now = perf_counter()
        if self._parked and now > self._free_until:
            waited = now - min(self._parked.copy().values(), default=now)
            if waited > self._patience:
                self._patience, self._free_until = 2 * waited, now + _FREE_SHARE * waited
        return now <= self._free_until

    def cuts_stay_short(self) -> bool:
        """Whether a thread has been parked too long, or a signal has woken the main one."""
        if self._is_closed and not self._is_cut_short:
            has_woken = self._main_at is not None and self._main_at != _place_of_main()
            self._is_cut_short = has_woken or self.lets_all_run
        return self._is_cut_short

    def _in_the_way(self, after: float = 0.0) -> Reason | None:
        """A second look finds a pool's thread that had only just taken its task."""
        if after:
            sleep(after)
        resting = {get_ident(), *self._parked.copy()}
        return observers.other_threads({t for t in threading.enumerate() if t.ident in resting})

    def _park(self, me: int) -> None:
        try:
            if self._is_closed:
                self._parked[me] = perf_counter()
                with self._gate:
                    del self._parked[me]  # No stay can begin while it still seems to be parked.
        finally:
            self._parked.pop(me, None)
        self._await_exits()

    def _await_exits(self) -> None:
        """What managed code has returned waits in its hook, where any thread would find it."""
        if self._exits:
            give_up = perf_counter() + _FIRST_WAIT
            while self._exits and perf_counter() < give_up:
                sleep(_LOOK)
            self._exits = ()

    def _after_fork(self) -> None:
        if not self.is_mine:
            self._entries = 1
            self.leave()
        self._begin()


def _place_of_main() -> tuple[int, int]:
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    return (id(frame), frame.f_lasti) if frame else (0, 0)


TURNS = ThreadTurns()
"""One for the process, as the runtime of managed code is."""
