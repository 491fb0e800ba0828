"""A table that is never in memory as a whole: what a spec's streamed input is to the script.

It is cut into parts, which any process can read by their numbers. Python and its workers get rows
as dicts, and kernels get typed columns.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain
from operator import length_hint
from typing import Any, Literal, NamedTuple

ColumnKind = Literal["int", "float", "bool", "text"]
Row = dict[str, Any]
_ROWS_AT_ONCE = 4096


class TypedColumn(NamedTuple):
    cells: Any
    """A NumPy array of int64, float64 or bytes. For text, of int32 places in `texts`."""
    present: Any
    """A byte for each cell, or None if no cell is a gap."""
    texts: list[str]


class TablePart(ABC):
    count: int
    gappy: Collection[str] = ()
    """Columns that are known to hold a None."""

    @abstractmethod
    def rows(self, start: int, stop: int) -> Iterator[Row]:
        """The iterator raises `RunnerError` at a bad row, and calls no library but the standard."""

    @abstractmethod
    def column(self, name: str) -> TypedColumn | None:
        """None if its cells are not all of the kind that the table says."""


ReadPart = Callable[[int], TablePart]
"""Is quickest in rising order, and for one thread at a time. Raises `RunnerError`."""


class StreamedTable:
    """It can be pickled, and holds nothing that changes.

    It is no `ABC`, whose `issubclass` would hash the class of whatever a loop goes through.
    """

    identity: str
    """A digest of its options, and of its files' names, sizes and times."""
    kinds: Mapping[str, ColumnKind]
    """Of the columns that kernels can read."""
    weights: Sequence[int]
    """For each part, a size that is no less than its number of rows."""
    part_bytes: int
    """About the most memory that a part takes."""
    is_parsed_in_python = False

    def reader(self, columns: Collection[str] | None) -> ReadPart:
        """Its parts may lack the other columns."""
        raise NotImplementedError

    def __iter__(self) -> Iterator[Row]:
        numbers = iter(range(len(self.weights)))
        parts = map(self.reader(None), numbers)
        rows: Any = TableIterator.from_iterable(chain.from_iterable(map(slices_of, parts)))
        rows.table, rows.numbers = self, numbers
        return rows  # type: ignore[no-any-return]


class TableIterator(chain[Row]):
    """It tells its table, so that `enumerate(table)` can be taken apart."""

    table: StreamedTable
    numbers: Iterator[int]

    @property
    def has_begun(self) -> bool:
        return length_hint(self.numbers) < len(self.table.weights)


def slices_of(part: TablePart, start: int = 0) -> Iterator[Iterator[Row]]:
    for first in range(start, part.count, _ROWS_AT_ONCE):
        yield part.rows(first, min(part.count, first + _ROWS_AT_ONCE))
