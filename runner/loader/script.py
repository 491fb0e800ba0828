"""Runs a script as `python script.py` does."""

import builtins
import codecs
import os
import re
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import NamedTuple

from runner.coordinator.coordinator import Coordinator
from runner.cpython.depth import depth_forgotten
from runner.errors import RunnerError, drop_own_frame
from runner.isolation import give_imports_to_script
from runner.loader.hooking import hook
from runner.loader.imports import hook_modules_under
from runner.loader.stack import hide_runner_frames

# The interpreter uses the globals of the first `__main__` after it has ended, and holds no
# reference of its own: this one keeps them alive once the script has taken the name.
_LAUNCHER = sys.modules["__main__"]


class Script(NamedTuple):
    argv: list[str]
    file: str
    source: bytes

    @classmethod
    def read(cls, path: str, arguments: list[str]) -> "Script":
        try:
            with open(path, "rb") as file:
                source = file.read()
        except OSError as error:
            raise RunnerError(f"cannot open {path}: {error.strerror}") from None
        # Python makes the path absolute, and does not tidy it.
        return cls([path, *arguments], os.path.join(os.getcwd(), path), source)

    @property
    def folder(self) -> str:
        """The real path of the folder that its imports start from."""
        return os.path.dirname(os.path.realpath(self.file))


def run_script(script: Script, coordinator: Coordinator) -> None:
    """Give the process to the script. What it raises must be left to reach the interpreter."""
    give_imports_to_script(script.folder)
    hook_modules_under(script.folder, coordinator)
    loader = SourceFileLoader("__main__", script.file)
    main = become_main(
        script.argv, script.argv, __loader__=loader, __file__=script.file, __cached__=None
    )
    try:
        if refusal := _undeclared_encoding(script):
            raise refusal
        original = compile(script.source, script.file, "exec", dont_inherit=True)
        code = hook(original, script.source, coordinator, is_script=True)
        with depth_forgotten(through_exec=True):
            exec(code, vars(main))
    except SystemExit:
        raise
    except BaseException as error:
        drop_own_frame(error)
        hide_runner_frames(error)
        raise


def become_main(argv: list[str], words: list[str], **names: object) -> ModuleType:
    """Make the process look as if `python` had been given `words`. Returns the new `__main__`."""
    sys.argv, sys.orig_argv = list(argv), [sys.orig_argv[0], *words]
    main = sys.modules["__main__"] = ModuleType("__main__")
    annotations: dict[str, object] = {"__annotations__": {}} if sys.version_info < (3, 14) else {}
    vars(main).update(annotations, __builtins__=builtins, **names)
    return main


def _undeclared_encoding(script: Script) -> SyntaxError | None:
    """Python's error for a script that is not UTF-8. `compile` lets it pass in a comment."""
    try:
        script.source.decode()
    except UnicodeDecodeError as error:
        declaration = rb"([ \t\f]*(#.*)?\r?\n)?[ \t\f]*#.*coding[:=][ \t]*[-\w.]+"
        if not (script.source.startswith(codecs.BOM_UTF8) or re.match(declaration, script.source)):
            line = script.source.count(b"\n", 0, error.start) + 1
            return _located(
                script,
                f"Non-UTF-8 code starting with '\\x{script.source[error.start]:02x}' in file "
                f"{script.file} on line {line}, but no encoding declared; "
                "see https://peps.python.org/pep-0263/ for details",
            )
    return None


def _located(script: Script, message: str) -> SyntaxError:
    """Where `compile` refuses such text too, as in 3.14, Python also shows the line."""
    try:
        compile(script.source, script.file, "exec", dont_inherit=True)
    except SyntaxError as error:
        if error.msg.startswith("Non-UTF-8"):
            place = error.lineno, error.offset, error.text, error.end_lineno, error.end_offset
            return SyntaxError(message, (script.file, *place))
    return SyntaxError(message)
