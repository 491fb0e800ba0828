"""The rounds of a loop over a streamed table, for Python, for its workers and for kernels."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, chain, repeat
from typing import Any, NamedTuple

from runner.coordinator.sources.columns import columns_read
from runner.coordinator.sources.pieces import Divisible, Division, Piece, PieceReader
from runner.coordinator.sources.rounds import LiveItems, RoundSource
from runner.coordinator.sources.streams import StreamSource
from runner.coordinator.sources.tables import ReadPart, Row, StreamedTable, TablePart, slices_of
from runner.errors import RunnerError
from runner.source import ColumnShown, LoopSource, Recipe

_MOST_VALUES = 2**19
"""In one piece, which is in a worker's memory at once."""


class TableReceipt(NamedTuple):
    """Where a piece ends."""

    part: int
    row: int


class _LastPart:
    """Reads parts, and keeps the last."""

    def __init__(self, read: ReadPart) -> None:
        self._read = read
        self._kept: dict[int, TablePart] = {}

    def __call__(self, number: int) -> TablePart:
        if number not in self._kept:
            self._kept.clear()
            self._kept[number] = self._read(number)
        return self._kept[number]

    def forget(self) -> None:
        self._kept.clear()


class TableReader(PieceReader):
    """A part has as many marks as its weight, and its rows lie evenly among them."""

    can_travel = True

    def __init__(
        self,
        table: StreamedTable,
        columns: Iterable[str] | None,
        numbering: tuple[int, int] | None = None,
    ) -> None:
        """`numbering` has a part, and the number that `enumerate` gives its first row."""
        self._table, self._columns = table, None if columns is None else sorted(columns)
        self._numbering = numbering
        self._numbers = [numbering[1]] if numbering else []

    def __reduce__(self) -> tuple[Any, ...]:
        return TableReader, (self._table, self._columns, self._numbering)

    @cached_property
    def starts(self) -> list[int]:
        return list(accumulate(self._table.weights, initial=0))

    @cached_property
    def _part(self) -> ReadPart:
        return _LastPart(self._table.reader(self._columns))

    def _number_of(self, part: int) -> int:
        """Of its first row. The parts before it are read for their lengths."""
        assert self._numbering
        numbers, origin = self._numbers, self._numbering[0]
        while len(numbers) <= part - origin:
            numbers.append(numbers[-1] + self._bare_part(origin + len(numbers) - 1).count)
        return numbers[part - origin]

    @cached_property
    def _bare_part(self) -> ReadPart:
        return self._table.reader(())

    def mark_of(self, number: int, row: int, count: int) -> int:
        return self.starts[number] + (row and -(-row * self._table.weights[number] // count))

    def read(self, start: int, stop: int) -> Piece:
        groups, number = list[Iterator[Any]](), bisect(self.starts, start) - 1
        try:
            while True:
                part, first = self._part(number), self.starts[number]
                weight = self._table.weights[number]
                low = max(0, start - first) * part.count // weight
                high = min(weight, stop - first) * part.count // weight
                rows = part.rows(low, high)
                groups.append(
                    enumerate(rows, self._number_of(number) + low) if self._numbering else rows
                )
                if stop <= first + weight:
                    break
                number += 1
        except RunnerError as error:
            return Piece(iter(()), trouble=str(error))
        piece = Piece(iter(()), TableReceipt(number, high))
        piece.items = _until_trouble(chain.from_iterable(groups), piece)
        return piece


def _until_trouble(rows: Iterator[Row], piece: Piece) -> Iterator[Row]:
    try:
        yield from rows
    except RunnerError as error:
        piece.trouble = str(error)


class _TableStream(StreamSource):
    def restart(self, iterator: Iterator[Row], position: int) -> None:
        self._iterator, self._stop, self._tickets = iterator, position, repeat(True, 0)

    def end_at(self, count: int) -> None:
        self._count = count


class TableSource(RoundSource):
    def __init__(self, table: StreamedTable, number: int | None = None) -> None:
        """`number` is the first that `enumerate` gives, if the loop has that."""
        self.table, self._number = table, number
        self.part = self.first = 0
        """A part that does not lie beyond the next round's, and the round of its first row."""
        self.gappy: set[str] = set()
        self.read_ahead: Any = None
        """What the kernels' executor keeps from one stay to the next."""
        self._whole = _LastPart(table.reader(None))
        self._stream = _TableStream(self._rows_from(0))
        self._rows_per_mark = 0.0
        if not table.weights:
            self._stream.end_at(0)

    @property
    def is_compilable(self) -> bool:
        return True

    @property
    def stream(self) -> LiveItems:
        return self._stream

    @property
    def divisible(self) -> Divisible:
        return self

    @property
    def iterable(self) -> object:
        kinds = self.table.kinds.items()
        columns = {name: ColumnShown(kind, name in self.gappy) for name, kind in kinds}
        return Recipe.of("rows", f"{self.table.identity} {self._number}", columns, self._number)

    def count(self) -> int:
        return self._stream.count()

    def likely_left(self, position: int) -> int | None:
        marks = self._marks.starts
        rows = (marks[-1] - marks[self.part]) * self._rows_per_mark
        return 2 + max(0, int(rows) + self.first - position) if rows else None

    def python(self, start: int, most: int | None) -> Iterable[Any]:
        self.move_to(start)
        return self._stream.python(start, most)

    def reached(self) -> int:
        return self._stream.reached()

    def close(self) -> None:
        self._stream.close()
        self._whole.forget()
        self.read_ahead = None

    def move_to(self, position: int) -> None:
        if position != self.reached():
            self._stream.restart(self._rows_from(position), position)

    def leave_part(self, count: int) -> None:
        """The present part has so many rows, which are all done."""
        self.part, self.first = self.part + 1, self.first + count
        self._whole.forget()
        if self.part == len(self.table.weights):
            self._stream.end_at(self.first)

    def _rows_from(self, position: int) -> Iterator[Any]:
        def slices() -> Iterator[Iterator[Row]]:
            while part := self._part_with(max(position, self.first)):
                yield from slices_of(part, max(0, position - self.first))
                self.leave_part(part.count)

        rows = chain.from_iterable(slices())
        return rows if self._number is None else enumerate(rows, self._number + position)

    def _part_with(self, position: int) -> TablePart | None:
        while self.part < len(self.table.weights):
            part = self._whole(self.part)
            if position < self.first + part.count:
                self.gappy.update(part.gappy)
                self._rows_per_mark = part.count / self.table.weights[self.part]
                return part
            self.leave_part(part.count)
        return None

    @cached_property
    def _marks(self) -> TableReader:
        return TableReader(self.table, None)

    def divide(self, position: int, loop: LoopSource) -> Division | None:
        self.move_to(position)
        try:
            part = self._part_with(position)
        except RunnerError:
            return None
        if part is None:
            return None
        numbering = None if self._number is None else (self.part, self._number + self.first)
        columns = columns_read(loop, is_numbered=numbering is not None)
        reader, scale = TableReader(self.table, columns, numbering), 1 / self._rows_per_mark
        start = reader.mark_of(self.part, position - self.first, part.count)
        width = len(self.table.kinds if columns is None else columns)
        most = int(scale * _MOST_VALUES / max(1, width))
        return Division(reader, start, reader.starts[-1], scale, most)

    def comes_next(self, receipt: TableReceipt) -> bool:
        return True

    def pass_piece(self, rounds: int, receipt: TableReceipt) -> None:
        position = self.reached() + rounds
        if receipt.part != self.part:
            self._whole.forget()
        self.part, self.first = receipt.part, position - receipt.row
        self._stream.restart(self._rows_from(position), position)

    def pass_items(self, rounds: int) -> None:
        self.move_to(self.reached() + rounds)
