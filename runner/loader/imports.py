"""Hooks the user's own modules as they are imported."""

import os
import sys
from importlib import machinery
from types import CodeType

from runner.coordinator.coordinator import Coordinator
from runner.errors import drop_own_frame
from runner.isolation import is_library
from runner.loader.hooking import hook


def is_users(entry: str, root: str) -> bool:
    """Whether a folder lies in or below `root`, a real path, and holds no library."""
    folder = os.path.realpath(entry)
    return os.path.commonpath([root, folder]) == root and not is_library(folder)


def hook_modules_under(root: str, coordinator: Coordinator, *, once: bool = False) -> None:
    """From now on, hook the user's modules as they are imported.

    With `once`, a module that is imported again runs the same code, with the same hooks.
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

    def finder_for(entry: str) -> machinery.FileFinder:
        if not (os.path.isdir(entry) and is_users(entry, root)):
            raise ImportError("not a folder of the user's modules", path=entry)
        return machinery.FileFinder(
            entry,
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (HookingLoader, machinery.SOURCE_SUFFIXES),
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )

    sys.path_hooks.insert(0, finder_for)
    for entry in [entry for entry in sys.path_importer_cache if is_users(entry, root)]:
        del sys.path_importer_cache[entry]
