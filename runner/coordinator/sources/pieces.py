"""Sources whose items a worker can read by itself, from any place, without those before.

Nobody knows how many rounds come before such a place. So batches are cut by *marks*, such as a
file's bytes, and the rounds between two marks are a *piece*.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from runner.source import LoopSource


class Piece:
    def __init__(
        self, items: Iterator[Any], receipt: Any = None, trouble: str | None = None
    ) -> None:
        self.items = items
        self.receipt = receipt
        """What the source needs to pass over all the items."""
        self.trouble = trouble
        """Why the items have ended early, once they have. Python meets the cause in its turn."""


class TextPiece(NamedTuple):
    """A piece that has been decoded, and is still to be cut into items."""

    text: str
    receipt: Any
    """It lacks only the number of lines and their endings."""


class Cutting(NamedTuple):
    """How a `TextPiece` is cut. With no form, its items are its lines."""

    form: tuple[int, int, int] | None = None
    """The codes of the delimiter and the quote, or -1 for none, and the most that a cell holds."""
    names: tuple[object, ...] | None = None


class PieceReader(ABC):
    """Reads what lies between two marks, and never moves the loop's own iterator."""

    can_travel = False
    """Whether a pickled copy reads the same on another machine, or in another run."""

    cutting: Cutting | None = None
    """If its pieces can be had as text."""

    @abstractmethod
    def read(self, start: int, stop: int) -> Piece: ...

    def read_text(self, start: int, stop: int) -> TextPiece | None:
        """None if only `read` can tell its items."""
        return None

    def joined(self, receipt: Any, following: Any) -> Any:
        """One receipt for two pieces, if there can be one."""
        return None

    def enter_worker(self) -> None:  # noqa: B027
        """Called in a fresh worker, before its standard input is taken away."""


class Division(NamedTuple):
    """The rest of a loop, as of one moment between two rounds."""

    reader: PieceReader
    start: int
    end: int
    marks_per_round: float
    most_marks: int
    """In one piece, whose items are all in memory at once."""
    own: Iterable[object] = ()
    """The objects that move as the loop does. A worker's copies do not, so no round may use one."""
    steady: Iterable[object] = ()
    """Others that the items are made from."""


class Divisible(Protocol):
    def divide(self, position: int, loop: LoopSource) -> Division | None:
        """None if it cannot be divided just now."""

    def comes_next(self, receipt: Any) -> bool:
        """Whether the piece begins at the loop's next item, as its reader has assumed."""

    def pass_piece(self, rounds: int, receipt: Any) -> None:
        """Leave the iterator as if the loop had taken all of the next piece."""

    def pass_items(self, rounds: int) -> None:
        """The same for the first items of the next piece."""
