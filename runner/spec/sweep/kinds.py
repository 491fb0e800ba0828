"""What differs between the sweep of an entry and that of a script."""

from collections.abc import Mapping
from typing import Protocol

from runner.spec.grid import Grid
from runner.spec.job import Job
from runner.spec.sweep.ledger import Ledger
from runner.spec.sweep.messages import Answer, Given, Work
from runner.spec.sweep.pools import Overheard


class SweepKind(Protocol):
    grid: Grid
    work: Work
    params: Mapping[str, object]
    inputs: Mapping[str, object]

    def given(self, place: int) -> Given: ...

    def alone(self, place: int, files: dict[str, str]) -> Job:
        """A job that runs the point in this process, and writes none of the sweep's outputs."""

    def announce(self, place: int) -> None:
        """Called with the first point that is about to run."""

    def overhear(self, news: Overheard) -> None: ...

    def ended(self, place: int, answer: Answer) -> Answer:
        """Called once for each point, run or stored. Gives the answer as it is to be shown."""

    def write(self, ledger: Ledger) -> bool:
        """Whether every output is now in place."""
