"""Tells from the stack on whose behalf something is read."""

from functools import cache
from types import FrameType
from typing import NamedTuple

from runner.isolation import is_library
from runner.loader import run_script
from runner.loader.module import ScriptModule

_PASSING_ON = frozenset({"os", "posixpath", "genericpath", "pathlib", "collections"})
"""Packages that read only what their caller asks for."""
_CALLING_THE_SCRIPT = ("runner.loader.", "runner.coordinator.", "runner.spec.")
_IMPORT_SYSTEM = ("<frozen importlib._bootstrap>", "<frozen zipimport>")
_OF_THE_INSTALL = ("importlib.metadata", "sysconfig")
"""What these read says where Python and its packages are, which differs between machines."""


class Callers(NamedTuple):
    by_library: bool
    """Whether it is a library that asks, and not the user's code."""
    importing: str | None
    """The innermost module whose top level is running."""
    running: frozenset[str]
    """The user's modules with a function that is running inside that."""


def callers(frame: FrameType | None) -> Callers | None:
    """None if it is runner or the import system that reads, for its own ends."""
    by_library: bool | None = None
    running: set[str] = set()
    while frame and frame.f_code is not ScriptModule.call.__code__:
        code, module = frame.f_code, str(frame.f_globals.get("__name__"))
        package = module.partition(".")[0]
        if code is run_script.__code__:  # The script's own frame is not on the stack.
            return None
        if package == "runner":
            if not (running or module.startswith(_CALLING_THE_SCRIPT)):
                return None
        elif code.co_filename in _IMPORT_SYSTEM or module.startswith(_OF_THE_INSTALL):
            if not running:
                return None
        elif package not in _PASSING_ON:
            installed = _is_installed(code.co_filename)
            by_library = installed if by_library is None else by_library
            if code.co_name == "<module>" and frame.f_locals is frame.f_globals:
                return Callers(by_library, module, frozenset(running))
            if not installed:
                running.add(module)
        frame = frame.f_back
    return Callers(by_library is not False, None, frozenset(running))


@cache
def _is_installed(file: str) -> bool:
    return file.startswith("<frozen ") or is_library(file)
