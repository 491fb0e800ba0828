"""Hooks the user's own modules as they are imported."""

import os
import sys
from importlib import machinery
from types import CodeType

from runner.coordinator.coordinator import Coordinator
from runner.errors import drop_own_frame
from runner.isolation import is_library
from runner.loader.hooking import hook


def hook_modules_under(root: str, coordinator: Coordinator) -> None:
    """From now on, hook what is imported from below `root`, a real path, libraries aside."""

    class HookingLoader(machinery.SourceFileLoader):
        def get_code(self, fullname: str) -> CodeType | None:
            # Python's own loader reads and writes `__pycache__`, and never sees the hooked code.
            try:
                original = super().get_code(fullname)
            except BaseException as error:
                drop_own_frame(error)
                raise
            return original and hook(original, self.get_data(self.path), coordinator)

    def is_users(entry: str) -> bool:
        folder = os.path.realpath(entry)
        return os.path.commonpath([root, folder]) == root and not is_library(folder)

    def finder_for(entry: str) -> machinery.FileFinder:
        if not (os.path.isdir(entry) and is_users(entry)):
            raise ImportError("not a folder of the user's modules", path=entry)
        return machinery.FileFinder(
            entry,
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (HookingLoader, machinery.SOURCE_SUFFIXES),
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )

    sys.path_hooks.insert(0, finder_for)
    for entry in list(filter(is_users, sys.path_importer_cache)):
        del sys.path_importer_cache[entry]
