"""What a worker is told about a sweep, and what it says of each point."""

from typing import NamedTuple

from runner.coordinator.session.settings import Settings
from runner.coordinator.session.tallies import LoopTally
from runner.loader import Script
from runner.spec.model import OutputFile
from runner.spec.sweep.reads import Record
from runner.spec.sweep.shipment import Shipment

Point = dict[str, bool | int | float | str]


class Work(NamedTuple):
    """All that the points have in common, apart from the entry's keywords."""

    script: Script
    entry: str
    outputs: dict[str, OutputFile]
    settings: Settings
    salt: bytes = b""
    """For concealing the values of variables. Without it, no record is made of what is read."""
    shipment: Shipment | None = None
    """For a worker on a node."""


class Answer(NamedTuple):
    tables: tuple[bytes, ...] = ()
    """The point's rows for each output, as Arrow streams."""
    failure: str | None = None
    stdout: bytes = b""
    stderr: bytes = b""
    record: Record = frozenset()
    loops: tuple[LoopTally, ...] = ()
    from_node: bool = False
