"""What a worker is asked to run, and what it answers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from runner.coordinator.session.tallies import LoopTally
from runner.reasons import Reason


class OutsideInput(NamedTuple):
    """Something outside the process that a round has read."""

    is_file: bool
    name: str
    """Empty for the whole environment."""

    def __str__(self) -> str:
        if self.is_file:
            return f"the file or folder {self.name}"
        return f"the variable {self.name}" if self.name else "the environment"


class RoundsRequest(NamedTuple):
    start: int
    stop: int
    most_seconds: float
    """After which it begins no other round, and hands the rest back."""
    budget: int
    """The rounds that inner loops may spend, if the run has a budget."""
    is_lean: bool = False
    """Whether to send back no variables but those that hold scalars."""
    is_quick: bool = False
    """Whether to watch the batch as a whole, and not each round."""
    most_rounds: int | None = None
    """Of a piece, if not all are to run."""
    shelf: int = 0
    """The address at which managed code writes its tape."""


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
    working_seconds: float = 0.0
    """The processor's time for the rounds, without sending or checking them."""
    packing_seconds: float = 0.0
    check_seconds: float = 0.0
    set_up_seconds: float = 0.0
    files: frozenset[str] = frozenset()
    """Those that its rounds have read."""
    inputs: tuple[tuple[OutsideInput, bytes], ...] = ()
    """With their digests, if the answer may be used on another machine or in another run."""
    cores: float = 1.0
    """That its rounds kept busy, through the threads of libraries."""
    is_foreign: bool = False
    """Whether it comes from a node."""
    is_saved: bool = False
    """Whether it comes from a checkpoint."""
    fingerprints: Sequence[int] = ()
    """Of its items, if those come from a stream."""
    has_ended: bool = False
    """Whether the stream has no more."""
    marks: int | None = None
    """That it covers, if it is a piece."""
    receipt: Any = None
    """Of a piece that could be read."""
    is_quick: bool = False
    needs_care: bool = False
    """Whether it was quick, and must run again with each round watched."""
    changes_item: bool = False
    """Whether it is void because a round has changed its own item."""
    spent: int = 0
    inner_loops: tuple[LoopTally, ...] = ()
    tape_bytes: int = 0
    """That managed code has written to its request's shelf."""
    failure: str | None = None
    """The traceback, if runner itself failed."""

    @property
    def positions(self) -> int:
        """How far it reaches from its request's `start`."""
        return self.rounds if self.marks is None else self.marks
