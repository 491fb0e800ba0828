"""What a worker is asked to run, and what it answers."""

from typing import NamedTuple

from runner.coordinator.session.tallies import LoopTally
from runner.reasons import Reason


class RoundsRequest(NamedTuple):
    start: int
    stop: int
    most_seconds: float
    """After which it begins no other round, and hands the rest back."""
    budget: int
    """The rounds that inner loops may spend, if the run has a budget."""


class RoundsAnswer(NamedTuple):
    pid: int
    rounds: int = 0
    """Those that ran to their end."""
    recording: bytes = b""
    obstacle: Reason | None = None
    """Why Python must run the next round, or, if the batch is void, any of them."""
    is_void: bool = False
    """Whether the batch changed something, so that none of it counts."""
    is_last: bool = False
    seconds: float = 0.0
    check_seconds: float = 0.0
    set_up_seconds: float = 0.0
    files: frozenset[str] = frozenset()
    """Those that the worker has read since its last answer."""
    spent: int = 0
    inner_loops: tuple[LoopTally, ...] = ()
    failure: str | None = None
    """The traceback, if runner itself failed."""
