"""Runs a module as `python -m` does, or a folder or a zip file as `python PATH` does.

Python's own `runpy` finds and runs the code, and the import hooks see it on its way.
"""

import os
import sys
from contextlib import suppress
from importlib.machinery import BuiltinImporter, ModuleSpec, PathFinder
from typing import Any, NamedTuple
from zipimport import ZipImportError, zipimporter

from runner.coordinator.coordinator import Coordinator
from runner.cpython.depth import depth_forgotten
from runner.cpython.launching import launcher
from runner.errors import RunnerError, drop_own_frame
from runner.isolation import give_imports_to_script, unseen
from runner.loader.archives import hook_archive
from runner.loader.imports import hook_modules_under
from runner.loader.script import Script, become_main
from runner.loader.stack import hide_runner_frames


class MainModule(NamedTuple):
    script: Script
    """Its file and source are a forecast, made without running any package's `__init__`."""
    name: str | None
    """As given to `-m`."""
    entry: str
    """What Python puts first on `sys.path`."""
    homes: tuple[str, ...]
    """The real paths of its top-level package or module, whose loops are hooked wherever it is."""


def module_named(name: str, arguments: list[str]) -> MainModule:
    """A module that cannot be found is left for `runpy` to complain of."""
    top, *parts = name.split(".")
    path = sys.path if sys.flags.safe_path else [os.getcwd(), *sys.path]
    spec = _find(top, path, sys.meta_path)
    homes = []
    if spec and top not in {*sys.stdlib_module_names, "runner"}:
        homes = list(spec.submodule_search_locations or filter(None, [spec.origin]))
    for part in [*parts, "__main__"]:
        if spec and spec.submodule_search_locations:
            spec = _find(part, list(spec.submodule_search_locations), [PathFinder])
    script = _forecast(spec, ["-m", *arguments])
    return MainModule(script, name, os.getcwd(), tuple(map(os.path.realpath, homes)))


def module_inside(path: str, arguments: list[str]) -> MainModule | None:
    """The `__main__` of a folder or a zip file. None if the path is neither."""
    entry = os.getcwd() if path == "." else os.path.join(os.getcwd(), path)
    if not (os.path.isdir(path) or _is_archive(entry)):
        return None
    spec = _find("__main__", [entry], [PathFinder])
    if spec is None and os.path.isdir(path):
        raise RunnerError(f"cannot open {path}: Is a directory, and has no __main__.py")
    return MainModule(_forecast(spec, [path, *arguments]), None, entry, (os.path.realpath(entry),))


def run_module(module: MainModule, coordinator: Coordinator) -> None:
    """Give the process to the module. What it raises must be left to reach the interpreter."""
    root = os.path.realpath(module.entry)
    give_imports_to_script(root)
    if module.name is None:  # Here Python disregards -P, and keeps the path as it was given.
        sys.path[: 0 if sys.flags.safe_path else 1] = [module.entry]
    hook_modules_under(root, coordinator, also=module.homes)
    if not os.path.isdir(root):
        hook_archive(module.entry, coordinator)
    argv = module.script.argv
    words = argv if module.name is None else ["-m", module.name, *argv[1:]]
    become_main(argv, words, __loader__=BuiltinImporter)
    launch = launcher(module.name)
    try:
        with depth_forgotten(through_exec=False):
            launch()
    except SystemExit:
        raise
    except BaseException as error:
        drop_own_frame(error)
        hide_runner_frames(error)
        raise


def _is_archive(path: str) -> bool:
    try:
        zipimporter(path)
    except ZipImportError:
        return False
    return True


def _find(name: str, path: list[str], finders: list[Any]) -> ModuleSpec | None:
    """To find a module in a zip file is to compile it. Warnings and errors belong to the run."""
    with unseen(), suppress(SyntaxError, ValueError):
        specs = (each.find_spec(name, path if each is PathFinder else None) for each in finders)
        return next(filter(None, specs), None)
    return None


def _forecast(spec: ModuleSpec | None, argv: list[str]) -> Script:
    file, source = (spec and spec.origin) or "", b""
    if read := getattr(spec and spec.loader, "get_data", None):
        with suppress(OSError):
            source = read(file)
    return Script(argv, file, source)
