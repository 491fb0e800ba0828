"""The plainest job, and what every job offers to the commands."""

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.settings import Settings
from runner.loader import Script, run_script


class ModuleName(str):
    """What follows `-m`. It stands where a script's path would."""

    __slots__ = ()


class Job:
    """A script that is run as `__main__`."""

    def __init__(self, script: Script, settings: Settings, files: dict[str, str]) -> None:
        self.script = script
        self.settings = settings
        self.files = files
        """The real path of each file that the job reads or writes, and what it is to the job."""

    def run(self, coordinator: Coordinator) -> int:
        """Returns an exit status. What the script raises must be left to reach the interpreter."""
        run_script(self.script, coordinator)
        return 0

    def sample(self) -> "Job":
        """A job whose loops stand for this one's, and run in this process."""
        return self

    def report(self) -> dict[str, object]:
        """What the job adds to the coordinator's report."""
        return {}
