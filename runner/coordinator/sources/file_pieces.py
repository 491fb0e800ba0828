"""Reads the lines or the CSV rows that begin in a range of a file's bytes."""

import codecs
import io
import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice, repeat
from typing import Any, NamedTuple

from runner.coordinator.sources.pieces import Piece, PieceReader, TextPiece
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


class FileReader(PieceReader):
    """A mark is an offset. Records begin at `first`, and lines at `end`."""

    def __init__(self, descriptor: int, first: int, end: int, decoding: Decoding | None) -> None:
        self.descriptor, self.first, self.end, self.decoding = descriptor, first, end, decoding
        self.cells: CsvFormat | None = None
        self.number: int | None = None
        """That `enumerate` gives the item at `first`."""
        self._counted, self._found = (self.first, 0), (self.first, self.first)

    def enter_worker(self) -> None:
        self.descriptor = os.dup(self.descriptor)

    def read(self, start: int, stop: int) -> Piece:
        start, stop = self._record_at(start), self._record_at(stop)
        try:
            lines, newlines = self._lines(start, stop)
        except (UnicodeError, EOFError, OSError) as error:
            return Piece(iter(()), trouble=f"`{type(error).__name__}`")
        number = self._number_at(start)
        piece = Piece(iter(lines), FileReceipt(start, stop, len(lines), newlines, number))
        if self.cells:
            groups: Iterator[Any] = _rows(self.cells.reader(chain(lines, ["\n"])), piece)
            if self.cells.heading:
                groups = map(self.cells.heading.records, groups)
            piece.items = chain.from_iterable(groups)
        if number is not None:
            piece.items = enumerate(piece.items, number)
        return piece

    def read_text(self, start: int, stop: int) -> TextPiece | None:
        if not (self.decoding and self.cutting):
            return None
        start, stop = self._record_at(start), self._record_at(stop)
        try:
            data = self._checked_bytes(start, stop)
            text = data.decode(self.decoding.encoding, self.decoding.errors)
        except (UnicodeError, EOFError, OSError):
            return None
        if not self.cutting.form and self.decoding.newline != "\n" and b"\r" in data:
            return None
        newlines = () if self.decoding.newline == "\n" else ("\n", "\r\n")
        return TextPiece(text, FileReceipt(start, stop, 0, newlines, self._number_at(start)))

    def joined(self, receipt: FileReceipt, following: FileReceipt) -> FileReceipt | None:
        if following.start != receipt.stop:
            return None
        newlines = tuple({*receipt.newlines, *following.newlines})
        lines = receipt.lines + following.lines
        return receipt._replace(stop=following.stop, lines=lines, newlines=newlines)

    def bytes_at(self, offset: int, size: int) -> bytes:
        return os.pread(self.descriptor, size, offset)

    def _record_at(self, mark: int) -> int:
        if mark >= self.end:
            return self.end
        if mark != self._found[0]:  # One piece's end is the next one's start.
            found = next_record(self.bytes_at, mark, self.first, self.cells and self.cells.quoting)
            self._found = mark, self.end if found is None else min(found, self.end)
        return self._found[1]

    def _checked_bytes(self, start: int, stop: int) -> bytes:
        data = self.bytes_at(start, max(0, stop - start))
        if len(data) != stop - start or data[-1:] not in b"\n":
            raise EOFError
        if decoding := self.decoding:
            # Python decodes a chunk at a time, so a bad byte just after the last line stops it too.
            after = self.bytes_at(stop, decoding.horizon(stop) - stop)
            codecs.getincrementaldecoder(decoding.encoding)(decoding.errors).decode(after)
        return data

    def _lines(self, start: int, stop: int) -> tuple[list[Any], tuple[str, ...]]:
        data = io.BytesIO(self._checked_bytes(start, stop))
        if self.decoding is None:
            return data.readlines(), ()
        text = io.TextIOWrapper(data, *self.decoding[:3])
        lines, seen = text.readlines(), text.newlines or ()
        return lines, (seen,) if isinstance(seen, str) else seen

    def _number_at(self, offset: int) -> int | None:
        return None if self.number is None else self.number + self._lines_before(offset)

    def _lines_before(self, offset: int) -> int:
        """From `first`. It stands for the number of items, and the source checks that."""
        at, lines = self._counted if self._counted[0] <= offset else (self.first, 0)
        for start in range(at, offset, _COUNTED_AT_ONCE):
            lines += self.bytes_at(start, min(_COUNTED_AT_ONCE, offset - start)).count(b"\n")
        self._counted = offset, lines
        return lines


class CopyReader(FileReader):
    """Reads a copy of what is to come, which a fork has too."""

    def __init__(self, data: bytes, end: int, decoding: Decoding) -> None:
        super().__init__(-1, 0, end, decoding)
        self._data = data

    def enter_worker(self) -> None:
        pass

    def bytes_at(self, offset: int, size: int) -> bytes:
        return self._data[offset : offset + size]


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
