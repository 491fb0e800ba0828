"""Putting the interpreter in order after a fork, without the handlers that the script set."""

import _imp
import ctypes
import gc
import os
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import chain
from operator import call
from typing import Any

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


def fork_by(fork: Callable[[], object]) -> None:
    """Call `fork`, a C function that holds the GIL and returns in both processes.

    No bytecode may run in the child until it has a new GIL: if another thread had asked for the
    old one, the child would wait for ever to hand it over. So iterators, which are C, make the
    calls and choose between the two sequels.
    """
    handlers, process_id = child_handlers(), _c_function("getpid", ctypes.c_int)
    keep_needed = partial(handlers.__setitem__, slice(None), list(filter(_is_needed, handlers)))
    in_child: list[Any] = [keep_needed, _c_function("PyOS_AfterFork_Child", None)]
    in_parent = {process_id(): [_imp.release_lock]}
    sequel: Iterable[Any] = map(in_parent.get, map(call, [process_id]), [in_child])
    # The child expects to hold the import lock, as after `PyOS_BeforeFork`.
    calls: Iterable[Any] = chain([_imp.acquire_lock, fork], chain.from_iterable(sequel))
    list(map(call, calls))


def _c_function(name: str, result: Any) -> Callable[[], Any]:
    return ctypes.PYFUNCTYPE(result)((name, ctypes.pythonapi))


def _is_needed(handler: object) -> bool:
    return str(getattr(handler, "__module__", None)).partition(".")[0] in _NEEDED
