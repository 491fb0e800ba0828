"""Which of the script's other threads might see or change a loop's state while executors have it.

A thread cannot if it runs none of the script's code, if it sleeps until something wakes it, or if
all that it can do is keep time and print. No kernel wakes a thread, and a round that tries to in a
worker is stopped.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from opcode import opmap
from os.path import dirname
from types import BuiltinFunctionType, CodeType, FrameType, ModuleType
from typing import Any
from weakref import WeakSet

from runner.isolation import is_library

_MACHINERY = ("ipykernel", "IPython", "tqdm")
"""The packages whose threads serve the script from outside."""
_TIMEKEEPING = frozenset(
    {"time", "sleep", "monotonic", "perf_counter", "strftime", "wait", "is_set", "range", "round"}
    | {"int", "print", "sys", "stdout", "stderr", "write", "flush"}
)
_HOOKS = frozenset({"live", "enter", "enter_while", "exits", "has_returned", "pop"})
"""What the loader has added to the thread's own loops."""
_SCALARS = (int, float, str, bool, type(None))
_STORES = {opmap[name] for name in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR", "DELETE_GLOBAL")}
_LOOKS, _PAUSE = 25, 0.001
"""A thread that has just started, or has just given its result, takes a moment to come to rest."""

_restless = WeakSet[threading.Thread]()
"""Threads that did not come to rest in time, and are not waited for again."""


def in_the_way(others: list[threading.Thread]) -> threading.Thread | None:
    looks = 1
    while (thread := _first_in_the_way(others)) and thread not in _restless:
        if (looks := looks + 1) > _LOOKS:
            _restless.add(thread)
        time.sleep(_PAUSE)
    return thread


def _first_in_the_way(others: list[threading.Thread]) -> threading.Thread | None:
    tops = sys._current_frames()
    del tops[threading.get_ident()]  # This frame would keep itself and its callers alive.
    for thread in others:
        if thread.is_alive() and not _is_harmless(thread, [*_stack(tops.get(thread.ident or 0))]):
            return thread
    return None


def _is_harmless(thread: threading.Thread, stack: list[FrameType]) -> bool:
    if not stack:
        return False
    scripts = [frame for frame in stack if not _is_a_librarys(frame)]
    module = str(getattr(_target(thread) or type(thread), "__module__", None))
    if not scripts and module.partition(".")[0] in _MACHINERY:
        return True
    if not scripts and module in _POOLS and _POOLS[module](thread, stack[0]):
        return True
    return _sleeps_until_woken(stack[0]) or _only_keeps_time(thread, stack, scripts)


def _has_no_tasks(thread: threading.Thread, top: FrameType) -> bool:
    queues: list[Any] = [p for p in _arguments(thread) if type(p).__name__ == "SimpleQueue"]
    return top.f_code.co_name == "_worker" and all(queue.empty() for queue in queues)


def _has_no_jobs(thread: threading.Thread, top: FrameType) -> bool:
    tables = [part for part in _arguments(thread) if isinstance(part, dict)]
    return bool(tables) and not any(tables)


def _has_no_futures(thread: threading.Thread, top: FrameType) -> bool:
    return top.f_code.co_name == "select" and not getattr(thread, "pending_work_items", True)


def _has_plain_handlers(thread: threading.Thread, top: FrameType) -> bool:
    listener = getattr(_target(thread), "__self__", None)
    parts = [listener]
    for handler in getattr(listener, "handlers", ()):
        parts += [handler, handler.formatter, getattr(handler, "stream", None), *handler.filters]
    packages = {type(part).__module__.partition(".")[0] for part in parts if part is not None}
    return packages <= {"logging", "_io", *_MACHINERY}


_POOLS: dict[str, Callable[[threading.Thread, FrameType], bool]] = {
    "concurrent.futures.thread": _has_no_tasks,
    "concurrent.futures.process": _has_no_futures,
    "joblib.externals.loky.process_executor": _has_no_futures,
    "multiprocessing.pool": _has_no_jobs,
    "logging.handlers": _has_plain_handlers,
}
"""For each module that starts threads, a test that one has none of the script's code to run."""


def _sleeps_until_woken(top: FrameType) -> bool:
    """Events, queues, semaphores and futures all wait on a condition."""
    if top.f_code is not threading.Condition.wait.__code__:
        return False
    variables = top.f_locals
    return variables["timeout"] is None and variables.get("waiter") in variables["self"]._waiters


def _only_keeps_time(
    thread: threading.Thread, stack: list[FrameType], scripts: list[FrameType]
) -> bool:
    others = (frame for frame in stack if frame not in scripts)
    if any(frame.f_globals is not vars(threading) for frame in others):
        return False
    if scripts:
        return type(thread) is threading.Thread and all(map(_names_no_state, scripts))
    target = _target(thread)
    return target is time.sleep or getattr(target, "__func__", None) is threading.Event.wait


def _names_no_state(frame: FrameType) -> bool:
    """Whether its code can reach only the clock, the streams, events to wait for and constants."""
    code, variables = frame.f_code, frame.f_globals
    if _STORES.intersection(code.co_code[::2]) or CodeType in map(type, code.co_consts):
        return False
    for name in set(code.co_names) - (_HOOKS - variables.keys()):
        kind = type(variables.get(name, sys))
        is_known = name in _TIMEKEEPING and kind in (ModuleType, BuiltinFunctionType)
        if not (is_known or kind is threading.Event or (name.isupper() and kind in _SCALARS)):
            return False
    is_shared = code.co_freevars.__contains__
    return all(
        type(value) is threading.Event or (type(value) in _SCALARS and not is_shared(name))
        for name, value in frame.f_locals.items()
    )


def _target(thread: threading.Thread) -> object:
    return getattr(thread, "_target", None)


def _arguments(thread: threading.Thread) -> tuple[object, ...]:
    return getattr(thread, "_args", ())


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _is_a_librarys(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return file.startswith("<frozen ") or is_library(dirname(file))
