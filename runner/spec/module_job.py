"""A job that is a module, a folder or a zip file."""

import os

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.settings import Settings
from runner.loader.main_module import MainModule, module_inside, module_named, run_module
from runner.spec.job import Job, ModuleName


class ModuleJob(Job):
    def __init__(self, module: MainModule, settings: Settings) -> None:
        file = module.entry if os.path.isfile(module.entry) else module.script.file
        super().__init__(module.script, settings, {os.path.realpath(file): "the script"})
        self._module = module

    @classmethod
    def of(cls, target: str, arguments: list[str], settings: Settings) -> "ModuleJob | None":
        """None if the target is no module's name, no folder and no zip file."""
        find = module_named if isinstance(target, ModuleName) else module_inside
        module = find(str(target), arguments)
        return None if module is None else cls(module, settings)

    def run(self, coordinator: Coordinator) -> int:
        run_module(self._module, coordinator)
        return 0
