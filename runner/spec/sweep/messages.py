"""What a worker is told about a sweep, and what it says of each point."""

from typing import NamedTuple

from runner.coordinator.settings import Settings
from runner.loader import Script
from runner.spec.model import Output

Point = dict[str, bool | int | float | str]


class Work(NamedTuple):
    """All that the points have in common, apart from the entry's keywords."""

    script: Script
    entry: str
    outputs: dict[str, Output]
    settings: Settings
    modules: dict[str, bytes] | None = None
    """The user's files by relative path, for a worker that may not see the script's folder."""


class Answer(NamedTuple):
    tables: tuple[bytes, ...] = ()
    """The point's rows for each output, as Arrow streams."""
    failure: str | None = None
    stdout: bytes = b""
    stderr: bytes = b""
