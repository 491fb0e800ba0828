"""Hooks the modules of a zip file as they are imported."""

import os
import sys
from types import CodeType
from zipimport import zipimporter

from runner.coordinator.coordinator import Coordinator
from runner.errors import drop_own_frame
from runner.isolation import unseen
from runner.loader.hooking import hook


def hook_archive(entry: str, coordinator: Coordinator) -> None:
    class HookingImporter(zipimporter):
        def get_code(self, fullname: str) -> CodeType:
            try:
                original = super().get_code(fullname)
            except BaseException as error:
                drop_own_frame(error)
                raise
            with unseen():  # This compiles it again.
                file = self.get_filename(fullname)
            if file.endswith(".pyc"):
                return original
            return hook(original, self.get_data(file), coordinator)

    def importer_for(path: str) -> zipimporter:
        if not os.path.join(path, "").startswith(os.path.join(entry, "")):
            raise ImportError("not in the user's archive", path=path)
        return HookingImporter(path)

    sys.path_hooks.insert(0, importer_for)
    sys.path_importer_cache.pop(entry, None)
