"""The plainest job, and what every job offers to the commands."""

from collections.abc import Callable
from typing import NamedTuple

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.settings import Settings
from runner.errors import RunnerError
from runner.loader import Script, run_script


class ModuleName(str):
    """What follows `-m`. It stands where a script's path would."""

    __slots__ = ()


def is_spec(path: str) -> bool:
    return path.lower().endswith(".toml") and not isinstance(path, ModuleName)


class SweepFlags(NamedTuple):
    """What a command says about a sweep."""

    axes: tuple[str, ...] = ()
    """Each as NAME=VALUES."""
    results: str | None = None
    dry_run: bool = False
    rerun: bool = False
    follow: bool = False
    point: int | None = None
    """The number of the one point to run, from 1."""

    def check_unused(self) -> None:
        """For a job that has turned out to be no sweep."""
        for name in (name for name, value in self._asdict().items() if value):
            flag = f"--{name.replace('_', '-')}"
            raise RunnerError(
                f"{flag} is for a sweep, and this job has none; "
                "a flag that is meant for the script goes after `--`"
            )


NO_SWEEP = SweepFlags()


class Job:
    """A script that is run as `__main__`."""

    def __init__(self, script: Script, settings: Settings, files: dict[str, str]) -> None:
        self.script = script
        self.settings = settings
        self.files = files
        """The real path of each file that the job reads or writes, and what it is to the job."""
        self.command_for_point: Callable[[int], str] = "--point {}".format
        """What to type to run one point of a sweep alone. Only the command knows all its words."""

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
