"""Keeps the script's imports and runner's apart, although they share one interpreter.

A file beside the script may bear the name of a module that runner needs, such as `numbers.py`.
Such a name is *contested*: `sys.modules` holds the script's module for it, except in `unseen()`.
"""

import _thread
import gc
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from runner.cpython.filters import filtered_unnoticed

_PACKAGE = os.path.dirname(os.path.realpath(__file__))
_MANY_OBJECTS, _MOST_AGED = 50_000, 3
_aged: list[int] = []
_frozen = [0]
_OWN_DEPTH = 2000
_STANDARD_LIBRARY = os.path.dirname(os.path.realpath(os.__file__))

# Libraries use these if they can import them, so they are contested even where none is installed.
_OPTIONAL_IMPORTS = frozenset({"cffi", "colorama", "coverage", "scipy"})


def is_library(folder: str) -> bool:
    """Whether a folder, given by its real path, holds installed code and not the user's own."""
    inside = folder + os.sep
    return (
        inside.startswith((_PACKAGE + os.sep, _STANDARD_LIBRARY + os.sep))
        or f"{os.sep}site-packages{os.sep}" in inside
        or f"{os.sep}dist-packages{os.sep}" in inside
    )


class _OwnImports:
    """Runner's view of the import system, and the finder that gives it to threads in `unseen()`."""

    def __init__(self) -> None:
        self.path = [os.path.abspath(entry) for entry in sys.path]
        self.environment = dict(os.environ)
        self.contested: frozenset[str] = frozenset()
        self.threads: list[int] = []
        """The thread of each `unseen()` block that is open."""
        self._hidden: dict[str, ModuleType] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if path is not None or _thread.get_ident() not in self.threads:
            return None
        spec = self.search(name, self.path)
        if spec is None and self.search(name, sys.path) is not None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec

    def search(self, name: str, path: list[str]) -> ModuleSpec | None:
        """What `import name` would load if `path` were `sys.path`."""
        specs = (
            finder.find_spec(name, path if finder is PathFinder else None)
            for finder in sys.meta_path
            if finder is not self
        )
        return next(filter(None, specs), None)

    def is_contested(self, name: str) -> bool:
        theirs, ours = self.search(name, sys.path), self.search(name, self.path)
        if theirs is None or theirs.origin is None:
            return False
        if ours is None or ours.origin is None:
            return True
        return os.path.realpath(theirs.origin) != os.path.realpath(ours.origin)

    def swap_contested(self) -> None:
        """Exchange the script's modules of contested names for runner's, or back."""
        if self.contested:
            names = [name for name in list(sys.modules) if name.split(".")[0] in self.contested]
            leaving = {name: sys.modules.pop(name) for name in names}
            sys.modules.update(self._hidden)
            self._hidden = leaving


class _WhileUnseen:
    """Stands for the message pattern of a warning filter, and leaves other threads' alone."""

    def match(self, message: str) -> bool:
        return _thread.get_ident() in _own.threads


_own = _OwnImports()
_lock = _thread.RLock()
_undo = ExitStack()


def give_imports_to_script(folder: str) -> None:
    """Make `import` work as under `python` for a script in `folder`, a real path."""
    if not is_library(folder):
        _own.path = [entry for entry in _own.path if os.path.realpath(entry) != folder]
    if not sys.flags.safe_path:
        sys.path.insert(0, folder)
    needed = _names_in(_own.path) | _OPTIONAL_IMPORTS | {"runner"}
    alike = (_own_names(folder) & needed) - _loaded_at_start_up()
    _own.contested = frozenset(filter(_own.is_contested, alike))
    _own.swap_contested()
    sys.meta_path.insert(0, _own)


def drop_launch_folder() -> None:
    """Forget the entry that Python put first on the path: runner's folder, or the current one."""
    if not sys.flags.safe_path:
        del sys.path[0], _own.path[0]


@contextmanager
def unseen() -> Iterator[None]:
    """Import and use libraries without meeting the script's modules, and without leaving a trace.

    Warnings are silent inside. `sys.path`, the warning filters and `os.environ` are put back when
    the last open block ends, whichever thread changed them: so keep blocks short while the script
    runs on.
    """
    thread = _thread.get_ident()
    with _lock:
        if not _own.threads:
            _own.swap_contested()
            _undo.callback(_own.swap_contested)
            _undo.enter_context(_path_and_environment_kept())
            _undo.enter_context(filtered_unnoticed(("ignore", _WhileUnseen(), Warning, None, 0)))
        _own.threads.append(thread)
    try:
        yield
    finally:
        with _lock:
            _own.threads.remove(thread)
            if not _own.threads:
                _undo.close()


def is_unseen() -> bool:
    """Whether this thread is in `unseen()`, and so at runner's own work."""
    return _thread.get_ident() in _own.threads


@contextmanager
def uncollected() -> Iterator[None]:
    """Make many objects without setting off a collection of the script's whole heap."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def freeze_own_objects() -> None:
    """No collection need look at runner's own modules again, not even at the exit."""
    gc.freeze()
    _frozen[0] = gc.get_freeze_count()


def has_script_frozen() -> bool:
    return gc.get_freeze_count() > _frozen[0]


def age_new_objects() -> None:
    """Spare the script two collections of many objects that have just been made, and will last.

    The collector does not count what it is spared, so only the first few times are.
    """
    if (count := gc.get_count()[0]) < _MANY_OBJECTS or has_script_frozen():
        return
    _aged.append(count)
    if sum(_aged) <= _MOST_AGED * max(_aged):
        gc.freeze()
        gc.unfreeze()
        _frozen[0] = 0


@contextmanager
def deeper() -> Iterator[None]:
    """Let the planner and the emitter nest their calls on top of the script's own."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + _OWN_DEPTH)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def clean_environment() -> dict[str, str]:
    """The environment from before the script, in which `python -P -m runner...` finds this copy."""
    path = dict.fromkeys([*_own.path, os.path.dirname(_PACKAGE)])
    return {**_own.environment, "PYTHONPATH": os.pathsep.join(path)}


@contextmanager
def _path_and_environment_kept() -> Iterator[None]:
    path = list(sys.path)
    with environment_kept():
        yield
    sys.path[:] = path


@contextmanager
def environment_kept() -> Iterator[None]:
    """Put `os.environ` back afterwards. Its own dict is copied fifty times as fast as it is."""
    mapping = os.environ
    before = dict(getattr(mapping, "_data", mapping))
    try:
        yield
    finally:
        if (after := getattr(mapping, "_data", mapping)) != before:
            for name in after.keys() - before.keys():
                del mapping[os.fsdecode(name)]
            for name, value in before.items() - after.items():
                mapping[os.fsdecode(name)] = os.fsdecode(value)


def _names_in(folders: Iterable[str]) -> set[str]:
    """Every top-level module name that the folders might provide."""
    readable = (f for f in folders if os.path.isdir(f) and os.access(f, os.R_OK))
    return {entry.partition(".")[0] for folder in readable for entry in os.listdir(folder)}


def _own_names(folder: str) -> set[str]:
    """Those of the script's folder, which may be a zip file or lie in one."""
    if os.path.isdir(folder):
        return _names_in([folder])
    import pkgutil

    return {module.name for module in pkgutil.iter_modules([folder])}


def _loaded_at_start_up() -> set[str]:
    """The modules that Python loads before any script, which no file of the user's can shadow."""
    names = list(sys.modules)
    return set(names[: names.index("__main__" if sys.flags.no_site else "site") + 1])
