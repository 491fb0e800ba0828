"""What a worker is told about a sweep, and what it says of each point."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from runner.coordinator.session.settings import Settings
from runner.coordinator.session.tallies import LoopTally
from runner.loader import Script
from runner.spec.sweep.reads import Record
from runner.spec.sweep.shipment import Shipment

if TYPE_CHECKING:  # A script's worker is forked for each point, and so loads no library.
    from runner.spec.model import OutputFile

Given = dict[str, bool | int | float | str] | list[str]
"""What one point is given: the entry's swept keywords, or all the script's arguments."""


class Work(NamedTuple):
    """All that the points have in common, apart from the entry's keywords."""

    script: Script
    entry: str | None
    """None if the script is run as `__main__`."""
    outputs: Mapping[str, "OutputFile"]
    """Those that the entry returns."""
    settings: Settings
    salt: bytes = b""
    """For concealing the values of variables. Without it, no record is made of what is read."""
    shipment: Shipment | None = None
    """For a worker on a node."""
    is_followed: bool = False
    """Whether what a point prints is read while it runs."""


class Answer(NamedTuple):
    tables: tuple[bytes, ...] = ()
    """The point's own rows for each output, each as an Arrow stream or as one row of JSON."""
    failure: str | None = None
    stdout: bytes = b""
    stderr: bytes = b""
    record: Record | None = None
    """None if none was made."""
    loops: tuple[LoopTally, ...] = ()
    from_node: bool = False
    status: int | None = None
    """The exit status of a script that has failed, or minus the number of its signal."""
    unwritten: bytes = b""
    """A pickle of what an entry has returned, if its outputs could not hold that."""
