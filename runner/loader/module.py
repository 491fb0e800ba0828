"""Loads a script as an ordinary module, to call one of its functions."""

import os
import sys
from collections.abc import Mapping
from itertools import islice, takewhile
from types import CodeType, ModuleType, TracebackType

from runner.coordinator.coordinator import Coordinator
from runner.errors import RunnerError
from runner.isolation import give_imports_to_script, is_library
from runner.loader.hooking import compile_hooked
from runner.loader.imports import hook_modules_under, is_users
from runner.loader.script import Script
from runner.loader.stack import end_at_the_script, show_only


class ScriptModule:
    """Takes over the process's imports. A file is read and hooked once, however often it runs."""

    def __init__(self, script: Script, coordinator: Coordinator) -> None:
        self._script = script
        self._coordinator = coordinator
        self._code: CodeType | None = None
        give_imports_to_script(script.folder)
        if sys.flags.safe_path:  # as in a sweep's worker, for the sake of its own imports
            sys.path.insert(0, script.folder)
        hook_modules_under(script.folder, coordinator, once=True)
        self._kept = set(sys.modules)

    def call(self, function: str, keywords: Mapping[str, object]) -> object:
        """Run the script's top level in a new module, and then the function."""
        script = self._script
        self._code = self._code or compile_hooked(script.source, script.file, self._coordinator)
        sys.argv = list(script.argv)
        module = ModuleType(os.path.splitext(os.path.basename(script.file))[0])
        module.__file__ = script.file
        sys.modules.setdefault(module.__name__, module)
        exec(self._code, vars(module))
        return getattr(module, function)(**keywords)

    def forget(self) -> None:
        """Drop the user's modules, so that the next call runs them anew."""
        # New modules are nearly always the last, and there may be thousands of others.
        last = list(islice(reversed(sys.modules), max(0, len(sys.modules) - len(self._kept)) + 1))
        new = set(takewhile(lambda name: name not in self._kept, last))
        if len(self._kept) + len(new) != len(sys.modules):
            self._kept &= sys.modules.keys()
            new = sys.modules.keys() - self._kept
        users = {name for name in new if self._is_users(sys.modules[name])}
        self._kept |= new - users
        for name in users:
            # Its functions and its globals hold each other, and all the data and files in them.
            vars(sys.modules.pop(name)).clear()

    def _is_users(self, module: object) -> bool:
        names = getattr(module, "__dict__", {})
        if file := names.get("__file__"):
            places = [os.path.dirname(file)] if file.endswith(".py") else []
        else:
            places = names.get("__path__", [])
        own = file == self._script.file
        return own or any(is_users(place, self._script.folder) for place in places)


def scripts_part(traceback: TracebackType | None) -> TracebackType | None:
    """The traceback from its first frame in the user's code."""
    while traceback:
        if not is_library(os.path.realpath(traceback.tb_frame.f_code.co_filename)):
            break
        traceback = traceback.tb_next
    return traceback


def reported_from_script(error: BaseException) -> None:
    """Have an exception that is about to end the process shown without runner's frames."""
    traceback = scripts_part(error.__traceback__)
    if isinstance(error, RunnerError):  # A streamed input has refused a row.
        end_at_the_script(traceback)
    show_only(traceback)
