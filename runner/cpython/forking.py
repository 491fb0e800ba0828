"""Putting the interpreter in order after a fork, without the handlers that the script set."""

import _imp
import ctypes
import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

_NEEDED = ("threading", "logging", "runner")
"""The packages whose handlers still run in the child. `random`'s would seed it anew."""


@cache
def child_handlers() -> list[Callable[[], object]]:
    """The list behind `os.register_at_fork`. Finding it walks the heap, so ask early."""

    def marker() -> None:
        pass

    os.register_at_fork(after_in_child=marker)
    (handlers,) = (holder for holder in gc.get_referrers(marker) if type(holder) is list)
    handlers.remove(marker)
    return handlers


@contextmanager
def around_fork() -> Iterator[None]:
    """For a block that forks by the C library, with the GIL held. Both processes leave it."""
    parent, handlers = os.getpid(), child_handlers()
    _imp.acquire_lock()  # The child expects to hold it, as after `PyOS_BeforeFork`.
    try:
        yield
    finally:
        if os.getpid() == parent:
            _imp.release_lock()
        else:
            handlers[:] = filter(_is_needed, handlers)
            ctypes.PYFUNCTYPE(None)(("PyOS_AfterFork_Child", ctypes.pythonapi))()


def _is_needed(handler: object) -> bool:
    return str(getattr(handler, "__module__", None)).partition(".")[0] in _NEEDED
