"""Whether anything could see the script's objects at the exit. If not, they need not be freed.

The interpreter goes through every object three times as it ends. That can take longer than the
compiled loop that made them did.
"""

import atexit
import ctypes
import gc
import io
import os
import sys
import threading
import weakref
from contextlib import suppress
from importlib.machinery import EXTENSION_SUFFIXES
from itertools import compress, starmap
from types import BuiltinFunctionType, GeneratorType, ModuleType
from typing import Any

from runner.isolation import has_script_frozen

_MANY_BLOCKS = 400_000
_CLOSE_AS_THEY_DIE = ("_sqlite3", "_dbm", "_gdbm", "_curses", "_tkinter", "_multiprocessing")
"""The standard library's extensions whose objects have no `__del__`, and yet act when freed."""
_BOOKKEEPERS = ("weakref", "_weakrefset", "logging", "importlib._bootstrap", None)
"""Their callbacks only strike a dead object off a list. None is `abc`'s."""
_WEAK: tuple[type, ...] = (weakref.ref, *weakref.ProxyTypes)


def leave_heap_to_system() -> None:
    if sys.getallocatedblocks() >= _MANY_BLOCKS and (objects := _objects_if_unwatched()):
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(objects))
        gc.freeze()


def is_exit_unwatched() -> bool:
    """Whether no code but runner's will run after the script's last statement."""
    handlers = _Handlers()
    atexit.unregister(handlers)
    is_ours = all(map(_ignores_script, handlers))
    has_threads = threading.active_count() > 1 or vars(threading)["_threading_atexits"]
    is_ending = not (has_threads or os.environ.get("PYTHONINSPECT"))
    is_ending &= sys.excepthook is sys.__excepthook__  # Writing the last output may fail.
    is_ending &= type(sys.exit) is BuiltinFunctionType  # It is called after `main`.
    return is_ours and is_ending and bool(_objects_if_unwatched())


class _Handlers(list[object]):
    """`atexit` lists no handlers, but it compares each with what it is asked to remove."""

    __hash__ = None

    def __call__(self) -> None:
        pass

    def __eq__(self, handler: object) -> bool:
        self.append(handler)
        return False


def _objects_if_unwatched() -> list[object] | None:
    if has_script_frozen() or any(starmap(_may_act_when_freed, sys.modules.copy().items())):
        return None
    # The first streams may be frozen, and one that has been replaced is flushed only as it dies.
    if sys.stdout is not sys.__stdout__ or sys.stderr is not sys.__stderr__:
        return None
    objects = gc.get_objects()
    classes = [*map(type, objects)]
    watched = {c for c in {*classes} if issubclass(c, _WEAK) or _has_finalizer(c)}
    suspects = compress(objects, map(watched.__contains__, classes))
    return objects if all(map(_dies_unseen, suspects)) else None


def _ignores_script(handler: object) -> bool:
    if getattr(handler, "__self__", None) is weakref.finalize:
        return not any(each.atexit for each in vars(weakref.finalize)["_registry"].values())
    return _is_runners(getattr(handler, "__globals__", {}))


def _is_runners(namespace: dict[str, Any]) -> bool:
    return str(namespace.get("__name__")).startswith("runner.")


def _may_act_when_freed(name: str, module: object) -> bool:
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    is_extension = isinstance(file, str) and file.endswith(tuple(EXTENSION_SUFFIXES))
    is_known = name in sys.stdlib_module_names or name.startswith("numpy.")
    return name in _CLOSE_AS_THEY_DIE or (is_extension and not is_known)


def _has_finalizer(class_: type) -> bool:
    return any("__del__" in vars(base) for base in class_.__mro__)


def _dies_unseen(value: Any) -> bool:
    class_ = type(value)
    if issubclass(class_, weakref.ref) and class_ is not weakref.WeakMethod:
        if _has_finalizer(class_):
            return False
        return getattr(value.__callback__, "__module__", None) in _BOOKKEEPERS
    if class_ in weakref.ProxyTypes:  # `ctypes` keeps its array types in such.
        return all(type(call).__name__ == "DictRemover" for call in gc.get_referents(value))
    if class_ is GeneratorType:
        is_told = value.gi_code.co_exceptiontable or hasattr(type(value.gi_yieldfrom), "close")
        return not (value.gi_suspended and is_told) or _is_runners(value.gi_frame.f_globals)
    if class_ in (io.TextIOWrapper, io.BufferedReader, io.BufferedWriter, io.FileIO):
        with suppress(ValueError):  # One that is detached will not say whether it is closed.
            return bool(value.closed) or _is_standard_stream(value)
    return class_ in (io.StringIO, io.BytesIO)


def _is_standard_stream(file: object) -> bool:
    """The interpreter flushes those itself."""
    for stream in filter(None, (sys.__stdin__, sys.stdout, sys.stderr)):
        buffer = getattr(stream, "buffer", None)
        if any(file is part for part in (stream, buffer, getattr(buffer, "raw", None))):
            return True
    return False
