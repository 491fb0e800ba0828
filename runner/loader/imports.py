"""Hooks the user's own modules as they are imported."""

import os
import sys
from collections.abc import Collection
from importlib import machinery
from types import CodeType
from typing import Any

from runner.coordinator.coordinator import Coordinator
from runner.errors import drop_own_frame
from runner.isolation import is_library
from runner.loader.hooking import hook


def is_users(entry: str, root: str) -> bool:
    """Whether a folder lies in or below `root`, a real path, and holds no library."""
    folder = os.path.realpath(entry)
    return os.path.commonpath([root, folder]) == root and not is_library(folder)


def hook_modules_under(
    root: str, coordinator: Coordinator, *, once: bool = False, also: Collection[str] = ()
) -> None:
    """From now on, hook the user's modules as they are imported.

    With `once`, a module that is imported again runs the same code, with the same hooks. `also`
    has the real paths of folders and files that count as the user's wherever they are.
    """
    kept: dict[str, CodeType | None] = {}

    class HookingLoader(machinery.SourceFileLoader):
        def get_code(self, fullname: str) -> CodeType | None:
            if self.path in kept:
                return kept[self.path]
            # Python's own loader reads and writes `__pycache__`, and never sees the hooked code.
            try:
                original = super().get_code(fullname)
            except BaseException as error:
                drop_own_frame(error)
                raise
            code = original and hook(original, self.get_data(self.path), coordinator)
            if once:
                kept[self.path] = code
            return code

    def is_hooked(path: str) -> bool:
        real = os.path.join(os.path.realpath(path), "")
        return is_users(path, root) or any(real.startswith(home + os.sep) for home in also)

    def holds_hooked(entry: str) -> bool:
        return is_hooked(entry) or os.path.realpath(entry) in map(os.path.dirname, also)

    def loader_beside_others(name: str, file: str) -> machinery.SourceFileLoader:
        return (HookingLoader if is_hooked(file) else machinery.SourceFileLoader)(name, file)

    def finder_for(entry: str) -> machinery.FileFinder:
        if not (os.path.isdir(entry) and holds_hooked(entry)):
            raise ImportError("not a folder of the user's modules", path=entry)
        loader: Any = HookingLoader if is_hooked(entry) else loader_beside_others
        return machinery.FileFinder(
            entry,
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (loader, machinery.SOURCE_SUFFIXES),
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )

    sys.path_hooks.insert(0, finder_for)
    others = [entry for entry in sys.path_importer_cache if also or not is_library(entry)]
    for entry in filter(holds_hooked, others):
        del sys.path_importer_cache[entry]
