"""Reads the lines or the CSV rows that begin in a range of a file's bytes."""

import codecs
import io
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, repeat
from typing import Any, NamedTuple

from runner.coordinator.sources.pieces import Piece, PieceReader
from runner.coordinator.sources.record_ends import Quoting, next_record

_ROWS_AT_ONCE = 256
"""Few enough that they are gone before the collector looks at them."""
_COUNTED_AT_ONCE = 2**18


class Decoding(NamedTuple):
    encoding: str
    errors: str
    newline: str | None
    read_to: int
    chunk: int

    def horizon(self, offset: int) -> int:
        """How far Python has read and decoded when it gives the line that ends at `offset`."""
        return max(self.read_to, offset + (self.read_to - offset) % self.chunk)


class Heading(NamedTuple):
    """As a `csv.DictReader` has it."""

    names: tuple[str, ...]
    rest_key: object
    rest_value: object

    def records(self, rows: list[list[Any]]) -> Iterator[dict[Any, Any]]:
        if {len(self.names)}.issuperset(map(len, rows)) and self.names:
            return map(dict, map(zip, repeat(self.names), rows))
        return map(self._ragged, filter(None, rows))

    def _ragged(self, row: list[Any]) -> dict[Any, Any]:
        record: dict[Any, Any] = dict(zip(self.names, row, strict=False))
        if len(row) > len(self.names):
            record[self.rest_key] = row[len(self.names) :]
        return record | dict.fromkeys(self.names[len(row) :], self.rest_value)


class CsvFormat(NamedTuple):
    reader: Callable[[Iterator[str]], Iterator[list[Any]]]
    quoting: Quoting | None
    heading: Heading | None


class FileReceipt(NamedTuple):
    start: int
    stop: int
    lines: int
    newlines: tuple[str, ...]
    """The kinds of line ending among them, if the file keeps track of those."""
    number: int | None
    """That `enumerate` was taken to give the first item."""


@dataclass
class FileReader(PieceReader):
    """A mark is an offset. Records begin at `first`, and lines at `end`."""

    descriptor: int
    first: int
    end: int
    decoding: Decoding | None
    cells: CsvFormat | None = None
    number: int | None = None
    """That `enumerate` gives the item at `first`."""

    def __post_init__(self) -> None:
        self._counted = self.first, 0

    def enter_worker(self) -> None:
        self.descriptor = os.dup(self.descriptor)

    def read(self, start: int, stop: int) -> Piece:
        start, stop = self._record_at(start), self._record_at(stop)
        try:
            lines, newlines = self._lines(start, stop)
        except (UnicodeError, EOFError, OSError) as error:
            return Piece(iter(()), trouble=f"`{type(error).__name__}`")
        number = None if self.number is None else self.number + self._lines_before(start)
        piece = Piece(iter(lines), FileReceipt(start, stop, len(lines), newlines, number))
        if self.cells:
            groups: Iterator[Any] = _rows(self.cells.reader(chain(lines, ["\n"])), piece)
            if self.cells.heading:
                groups = map(self.cells.heading.records, groups)
            piece.items = chain.from_iterable(groups)
        if number is not None:
            piece.items = enumerate(piece.items, number)
        return piece

    def bytes_at(self, offset: int, size: int) -> bytes:
        return os.pread(self.descriptor, size, offset)

    def _record_at(self, mark: int) -> int:
        if mark >= self.end:
            return self.end
        found = next_record(self.bytes_at, mark, self.first, self.cells and self.cells.quoting)
        return self.end if found is None else min(found, self.end)

    def _lines(self, start: int, stop: int) -> tuple[list[Any], tuple[str, ...]]:
        data = self.bytes_at(start, max(0, stop - start))
        if len(data) != stop - start or data[-1:] not in b"\n":
            raise EOFError
        if self.decoding is None:
            return io.BytesIO(data).readlines(), ()
        encoding, errors, newline, *_ = self.decoding
        # Python decodes a chunk at a time, so a bad byte just after the last line stops that too.
        after = self.bytes_at(stop, self.decoding.horizon(stop) - stop)
        codecs.getincrementaldecoder(encoding)(errors).decode(after)
        text = io.TextIOWrapper(io.BytesIO(data), encoding, errors, newline)
        lines, seen = text.readlines(), text.newlines or ()
        return lines, (seen,) if isinstance(seen, str) else seen

    def _lines_before(self, offset: int) -> int:
        """From `first`. It stands for the number of items, and the source checks that."""
        at, lines = self._counted if self._counted[0] <= offset else (self.first, 0)
        for start in range(at, offset, _COUNTED_AT_ONCE):
            lines += self.bytes_at(start, min(_COUNTED_AT_ONCE, offset - start)).count(b"\n")
        self._counted = offset, lines
        return lines


def _rows(reader: Iterator[list[Any]], piece: Piece) -> Iterator[list[list[Any]]]:
    """The reader's last line is an added blank one: an empty row, unless a cell is still open."""
    rows: list[list[Any]] = []
    more = partial(islice, reader, _ROWS_AT_ONCE)
    while True:
        held = len(rows)
        try:
            rows.extend(more())
        except Exception as error:
            piece.trouble = f"`{type(error).__name__}`"
            yield rows
            return
        if len(rows) == held:
            if rows != [[]]:
                piece.trouble = "a cell that goes on in the next batch"
            return
        rows, ready = rows[-1:], rows[:-1]
        yield ready
