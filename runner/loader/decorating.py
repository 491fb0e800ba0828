"""Hooks the loops of one function, in a process that `runner submit` did not start."""

import atexit
import inspect
import os
import sys
import threading
import warnings
from functools import cache
from types import CodeType, FunctionType

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.hooks.site import Site
from runner.coordinator.session.budget import Budget
from runner.coordinator.session.fallback import must_run_plain
from runner.coordinator.session.settings import Settings
from runner.isolation import unseen
from runner.loader.functions import functions_of
from runner.loader.hooking import hook_tree
from runner.loader.recovering import RecoveredSources, recover
from runner.source import walk_code

_SOURCES = RecoveredSources()
_KEPT = (
    *("__name__", "__qualname__", "__module__", "__doc__", "__defaults__", "__kwdefaults__"),
    *(["__type_params__"] if sys.version_info >= (3, 12) else []),
)


def with_hooks(function: object, settings: Settings) -> FunctionType:
    """A function like this one, whose loops report to the coordinator for these settings."""
    if not isinstance(function, FunctionType) or hasattr(function, "__wrapped__"):
        raise TypeError("runner.batched takes a plain function: put it directly above the `def`")
    code = function.__code__
    if code.co_flags & inspect.CO_COROUTINE:
        raise TypeError("runner.batched takes no `async def`: move its loops to a plain function")
    if must_run_plain() or _is_hooked(code):
        return function
    _SOURCES.packages.update(_package_of(function))
    if (hooked := _hooked(code, code.co_filename, settings)) is None:
        message = f"{function.__qualname__} stays in Python: its source is missing or has changed"
        warnings.warn_explicit(message, RuntimeWarning, code.co_filename, code.co_firstlineno)
        return function
    twin = FunctionType(hooked, function.__globals__, closure=function.__closure__)
    for name in _KEPT:
        setattr(twin, name, getattr(function, name))
    # From 3.14 annotations wait to be read, and may name what is not defined yet.
    lazily = getattr(function, "__annotate__", None)
    annotations = "__annotate__" if lazily else "__annotations__"
    setattr(twin, annotations, getattr(function, annotations))
    vars(twin).update(vars(function))
    return twin


@cache
def coordinator_for(settings: Settings) -> Coordinator:
    """One for the life of the process."""
    if settings.cluster == "embedded" and _is_a_pools_worker():
        settings = settings._replace(cluster=None)  # Each would start a Ray of its own.
    coordinator = Coordinator(settings, reports=False)
    coordinator.sources = _SOURCES
    coordinator.own_threads = {threading.main_thread()}
    coordinator.serves_decorator = True
    atexit.register(_close, coordinator, os.getpid())
    return coordinator


def _is_a_pools_worker() -> bool:
    """`multiprocessing` imports the main module under another name before it sets the parent."""
    if (multiprocessing := sys.modules.get("multiprocessing")) is None:
        return False
    is_starting = getattr(multiprocessing.current_process(), "_inheriting", False)
    return is_starting or multiprocessing.parent_process() is not None


def _close(coordinator: Coordinator, pid: int) -> None:
    if os.getpid() == pid:
        with unseen():
            coordinator.close()


@cache
def _hooked(code: CodeType, file: str, settings: Settings) -> CodeType | None:
    """A nested function is decorated again and again. Equal code may come from two files."""
    with unseen():
        if (recovered := recover(code)) is None:
            return None
        tree, module, flags, source = recovered
        hooked = hook_tree(module, tree, coordinator_for(settings), flags)
    return next(twin.code for twin in functions_of(hooked, tree) if twin.node is source.node)


def _is_hooked(code: CodeType) -> bool:
    constants = (constant for part in walk_code(code) for constant in part.co_consts)
    return any(isinstance(constant, Site | Budget) for constant in constants)


def _package_of(function: FunctionType) -> list[str]:
    """How the real paths of the files in the function's top-level package begin."""
    package = sys.modules.get(str(function.__module__).partition(".")[0])
    folders = [os.path.realpath(folder) + os.sep for folder in getattr(package, "__path__", ())]
    return folders or [os.path.realpath(function.__code__.co_filename)]
