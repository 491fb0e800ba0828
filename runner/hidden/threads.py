"""Threads that take no signal, that `threading` does not list, and that leave before a fork.

A fork copies each lock as it is, and Python warns of one in a process with threads. So a hidden
thread works in steps, and ends between two of them when the script forks. `resume_threads` starts
it again: whoever needs its work calls that first.
"""

import _thread
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from signal import SIG_BLOCK, SIG_SETMASK
from time import monotonic, sleep

from runner.cpython.depth import THREAD_STACK
from runner.hidden.libc import Opaque, all_signals, libc_with_gil

_LEAVING_SECONDS = 10
"""How long a fork waits for our threads. A finalizer may fork holding a lock that one needs."""

_lock = _thread.RLock()
_running: set["HiddenThread"] = set()
_leaving: list[int] = []
"""The ids of threads whose steps are over, and which the system may still count."""
_paused: list["HiddenThread"] = []
_forking: set[int] = set()
"""The ids of the threads that are about to fork."""


class HiddenThread:
    """Calls `step` until it returns False. Raises RuntimeError if the system grants no thread.

    A step must be short, or else return soon after `wake` is called. It should open no file, since
    the script might have got that descriptor, and not call `threading.current_thread`.
    """

    def __init__(self, step: Callable[[], bool], wake: Callable[[], None] = lambda: None) -> None:
        self._step = step
        self._wake = wake
        with _lock:
            _forget_the_gone()
            self._start()

    def _start(self) -> None:
        self.task = 0
        """The system's id of the thread, once that has begun."""
        scripts_choice = _thread.stack_size(THREAD_STACK)
        try:
            with signals_blocked():
                _thread.start_new_thread(self._run, ())
                _running.add(self)
        finally:
            _thread.stack_size(scripts_choice)

    def _run(self) -> None:
        self.task = _thread.get_native_id()
        is_paused = False
        try:
            while not (is_paused := bool(_forking)) and self._step():
                pass
        finally:
            with _lock:
                _leaving.append(self.task)
                _running.discard(self)
                if is_paused:
                    _paused.append(self)


def resume_threads() -> None:
    """Start the threads that a fork has ended. This costs next to nothing if there are none."""
    if _paused:
        with _lock:
            while _paused and not _forking:
                _paused[-1]._start()
                _paused.pop()


def abandon_threads() -> None:
    """In a fork that will start threads of its own, and must not resume its parent's."""
    _paused.clear()


def hidden_tasks() -> list[int]:
    """The system's ids of the threads that are running."""
    with _lock:
        return [thread.task for thread in _running if thread.task]


@contextmanager
def signals_blocked() -> Iterator[None]:
    """Threads that start in this block, a library's too, inherit a mask that blocks all signals."""
    libc_with_gil.pthread_sigmask(SIG_BLOCK, None, before := Opaque())
    try:
        libc_with_gil.pthread_sigmask(SIG_BLOCK, all_signals(), None)
        yield
    finally:
        libc_with_gil.pthread_sigmask(SIG_SETMASK, before, None)


@contextmanager
def library_threads_hidden() -> Iterator[None]:
    """Like `signals_blocked`, for long work before the script starts, which Ctrl-C must still end.

    Meanwhile another thread takes the signals. Python runs their handlers on the main thread.
    """
    is_over = threading.Event()

    def take_signals() -> None:
        while not is_over.wait(0.05):  # The main thread looks for signals when it regains the GIL.
            pass

    (stand_in := threading.Thread(target=take_signals, daemon=True)).start()
    try:
        with signals_blocked():
            yield
    finally:
        is_over.set()
        stand_in.join()


def _forget_the_gone() -> None:
    _leaving[:] = [task for task in _leaving if os.path.exists(f"/proc/self/task/{task}")]


def _before_fork() -> None:
    with _lock:
        _forking.add(_thread.get_native_id())
        for thread in _running:
            thread._wake()
    give_up = monotonic() + _LEAVING_SECONDS
    while _any_remain() and monotonic() < give_up:
        sleep(0.0002)


def _any_remain() -> bool:
    with _lock:
        _forget_the_gone()
        return bool(_leaving) or any(thread.task not in _forking for thread in _running)


def _after_fork_in_parent() -> None:
    _forking.discard(_thread.get_native_id())
    # Some versions of Python count threads only after this hook. But where another thread may be
    # waiting for ours, Python warns in any case.
    if _running or threading.active_count() > 1:
        resume_threads()


def _after_fork_in_child() -> None:
    global _lock
    _lock = _thread.RLock()
    _forking.clear()
    _running.clear()


os.register_at_fork(
    before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child
)
