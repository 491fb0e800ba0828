"""Puts probes on the ways by which Python code reads files, variables and modules.

An audit hook sees files opened and folders listed. What raises no audit event is wrapped.
"""

import builtins
import functools
import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any, Protocol

from runner.errors import drop_own_frame
from runner.spec.sweep.reads import Subject

_LISTINGS = ("os.listdir", "os.scandir")
_OPENED_IN_C = ("sqlite3.connect", "ctypes.dlopen")
_CAPABILITIES = (
    os.supports_dir_fd,
    os.supports_effective_ids,
    os.supports_fd,
    os.supports_follow_symlinks,
)


class Listener(Protocol):
    """Each method is called just before the thing happens, unless it says otherwise."""

    def path_read(self, subject: Subject, path: object) -> None: ...
    def path_written(self, path: object) -> None: ...
    def path_mentioned(self, path: object) -> None:
        """The path is going to code that cannot be watched, to be read or written."""

    def working_folder_read(self) -> None: ...
    def variable_read(self, name: str) -> None: ...
    def environment_listed(self) -> None: ...
    def imported(self, module: str, members: Sequence[str]) -> None:
        """Called afterwards, also if the import failed or the module was already loaded."""


def install_probes(listener: Listener) -> None:
    """For the rest of the process's life."""
    sys.addaudithook(functools.partial(_audit, listener))
    _probe_paths(listener)
    _probe_environment(listener)
    _probe_imports(listener)


def _audit(listener: Listener, event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        path, _, flags = arguments
        if flags & (os.O_TRUNC | os.O_EXCL):
            listener.path_written(path)
        elif not flags & os.O_WRONLY:
            listener.path_read(Subject.FILE, path)
    elif event in _LISTINGS:
        listener.path_read(Subject.LISTING, os.curdir if arguments[0] is None else arguments[0])
    elif event == "os.mkdir":
        listener.path_written(arguments[0])
    elif event == "os.rename":
        listener.path_written(arguments[1])
    elif event in _OPENED_IN_C:
        listener.path_mentioned(arguments[0])
    elif event == "subprocess.Popen":
        for word in arguments[1]:
            listener.path_mentioned(word)


def _probe_paths(listener: Listener) -> None:
    def looked_at(path: object = None, *_: object, dir_fd: object = None, **__: object) -> None:
        if dir_fd is None:
            listener.path_read(Subject.PATH, path)

    for name in ("stat", "lstat", "access"):
        _wrap(os, name, before=looked_at)
    _wrap(os, "getcwd", before=lambda *_, **__: listener.working_folder_read())
    # Arrow opens files in C++, but passes each path through here first.
    expand = os.path.expanduser
    _wrap(os.path, "expanduser", before=lambda path: listener.path_mentioned(expand(path)))


def _probe_environment(listener: Listener) -> None:
    class Watched(os._Environ):  # type: ignore[type-arg]
        _copied: Sequence[object] = ()

        def __getitem__(self, name: Any) -> Any:
            # A copy of the environment looks up the very name objects that `__iter__` gave.
            if isinstance(name, str | bytes) and not any(name is n for n in self._copied):
                listener.variable_read(os.fsdecode(name))
            try:
                return super().__getitem__(name)
            except BaseException as error:
                drop_own_frame(error)
                raise

        def __iter__(self) -> Iterator[Any]:
            listener.environment_listed()
            self._copied = list(super().__iter__())
            return iter(self._copied)

    os.environ.__class__ = os.environb.__class__ = Watched


def _probe_imports(listener: Listener) -> None:
    def statement(
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: object = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> None:
        package = globals.get("__package__") if level and globals else None
        heard("." * level + name, package, fromlist or ())

    def heard(name: str, package: str | None = None, members: Sequence[str] = ()) -> None:
        try:
            module = importlib.util.resolve_name(name, package)
        except ImportError:
            return
        listener.imported(module, members)

    _wrap(builtins, "__import__", after=statement)
    _wrap(importlib, "import_module", after=heard)
    _wrap(importlib.util, "find_spec", after=heard)


def _wrap(
    module: ModuleType,
    name: str,
    *,
    before: Callable[..., None] | None = None,
    after: Callable[..., None] | None = None,
) -> None:
    original = getattr(module, name)

    @functools.wraps(original)
    def probed(*arguments: object, **keywords: object) -> object:
        if before:
            before(*arguments, **keywords)
        try:
            return original(*arguments, **keywords)
        except BaseException as error:
            drop_own_frame(error)
            raise
        finally:
            if after:
                after(*arguments, **keywords)

    # Pickle finds a function by these two names.
    probed.__module__, probed.__qualname__ = module.__name__, name
    setattr(module, name, probed)
    for capable in _CAPABILITIES:
        if original in capable:
            capable.add(probed)
