"""A job that calls one function of its script once, and writes what it returns."""

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.settings import Settings
from runner.loader import Script
from runner.loader.module import ScriptModule, reported_from_script
from runner.spec.data.outputs import Outputs
from runner.spec.data.streams import FileRows
from runner.spec.job import Job


class EntryJob(Job):
    def __init__(
        self,
        script: Script,
        settings: Settings,
        files: dict[str, str],
        entry: str,
        keywords: dict[str, object],
        outputs: Outputs,
    ) -> None:
        super().__init__(script, settings, files)
        self.entry = entry
        self.keywords = keywords
        self.outputs = outputs

    def run(self, coordinator: Coordinator) -> int:
        try:
            returned = ScriptModule(self.script, coordinator).call(self.entry, self.keywords)
            written = self.outputs.write_returned(returned, self._check_inputs)
        except BaseException as error:
            reported_from_script(error)
            raise
        return 0 if written else 1

    def _check_inputs(self) -> None:
        for value in self.keywords.values():
            if isinstance(value, FileRows):
                value.check_unchanged()
