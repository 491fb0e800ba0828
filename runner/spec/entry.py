"""A job that calls one function of its script once, and writes what it returns."""

from functools import partial
from types import TracebackType

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.settings import Settings
from runner.errors import RunnerError
from runner.loader import Script
from runner.loader.module import ScriptModule, reported_from_script, scripts_part
from runner.spec.data.outputs import Outputs
from runner.spec.data.shapes import returned_item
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
            written = self.outputs.write(partial(returned_item, returned), check=self._check_inputs)
        except BaseException as error:
            if isinstance(error, RunnerError):
                _cut_off_the_reading(scripts_part(error.__traceback__))
            reported_from_script(error)
            raise
        return 0 if written else 1

    def _check_inputs(self) -> None:
        for value in self.keywords.values():
            if isinstance(value, FileRows):
                value.check_unchanged()


def _cut_off_the_reading(traceback: TracebackType | None) -> None:
    """A streamed input's refusal is shown from the script's own loop."""
    while traceback and scripts_part(traceback.tb_next):
        traceback = traceback.tb_next
    if traceback:
        traceback.tb_next = None
