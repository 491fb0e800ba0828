"""A loop over a regular file's lines, or over a CSV reader of one, perhaps under `enumerate`.

It is a stream like any other, and can also be divided among workers. After each piece the real
file is put where the loop would have left it, with as much read ahead.
"""

import codecs
import gc
import io
import os
import stat
import sys
from collections import deque
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, Self

from runner.coordinator.sources.file_pieces import (
    CsvFormat,
    Decoding,
    FileReader,
    FileReceipt,
    Heading,
)
from runner.coordinator.sources.pieces import Cutting, Divisible, Division
from runner.coordinator.sources.record_ends import Quoting, is_divisible_encoding
from runner.coordinator.sources.streams import StreamSource
from runner.cpython.text_files import ReadAhead, count_lines, read_ahead_of
from runner.hidden.descriptors import is_written_elsewhere
from runner.patches import is_patched
from runner.source import LoopSource

_BUFFERED = (io.BufferedReader, io.BufferedRandom)
_LINES: tuple[type, ...] = (io.TextIOWrapper, io.StringIO, type(iter([])))
"""What a CSV reader may draw on."""
_ERRORS = ("strict", "replace", "ignore", "surrogateescape", "surrogatepass", "backslashreplace")
_DIALECT = "delimiter doublequote escapechar quotechar quoting skipinitialspace strict"
_SAMPLE, _LARGEST_PIECE = 2**16, 2**21


class Layers(NamedTuple):
    """What stands between a file's bytes and the loop's items."""

    binary: Any
    """None if the lines are in memory."""
    text: Any = None
    rows: Any = None
    records: Any = None

    @classmethod
    def of(cls, iterable: Any) -> Self | None:
        text = rows = records = None
        if _is_dict_reader(iterable):
            records, iterable = iterable, vars(iterable).get("reader")
        if type(iterable) is getattr(sys.modules.get("_csv"), "Reader", None):
            files = (part for part in gc.get_referents(iterable) if type(part) in _LINES)
            rows, iterable = iterable, next(files, None)
        is_listed = rows is not None and type(iterable) is _LINES[-1]
        if (is_listed or type(iterable) is io.StringIO) and (rows or not records):
            return (
                None if getattr(iterable, "closed", False) else cls(None, iterable, rows, records)
            )
        if type(iterable) is io.TextIOWrapper:
            text, iterable = iterable, iterable.buffer
        if type(iterable) not in _BUFFERED or type(iterable.raw) is not io.FileIO:
            return None
        if iterable.closed or (records and not rows):
            return None
        mode = os.fstat(iterable.fileno()).st_mode
        is_known = stat.S_ISREG(mode) or (text and stat.S_ISFIFO(mode))
        return cls(iterable, text, rows, records) if is_known else None

    @property
    def is_seekable(self) -> bool:
        return self.binary is not None and self.binary.seekable()

    @property
    def outermost(self) -> Any:
        return self.records or self.rows or self.text or self.binary


class FileSource(StreamSource):
    def __init__(self, iterator: Any, layers: Layers, number: int | None) -> None:
        """`number` is the first that `enumerate` gives, if the iterator is one."""
        super().__init__(iterator)
        self._layers: Layers | None = layers
        self._number = number
        self._origin = layers.binary.raw.tell() if layers.is_seekable else 0
        self._decoding: Decoding | None = None
        self._offset = 0
        """Of the next item, while the rest of the loop is divided."""

    @property
    def divisible(self) -> Divisible | None:
        return self if self._layers else None

    def likely_left(self, position: int) -> int | None:
        with suppress(ValueError, OSError):  # A round may have closed the file.
            if self._layers and position:
                raw = self._layers.binary.raw
                done, size = raw.tell() - self._origin, os.fstat(raw.fileno()).st_size
                if done > _SAMPLE:
                    return 2 + int(max(0, size - raw.tell()) * position / done)
        return None

    def put_back(self, item: object) -> None:
        super().put_back(item)
        self._layers = None

    def close(self) -> None:
        super().close()
        self._layers = None

    def divide(self, position: int, loop: LoopSource) -> Division | None:
        layers = self._layers
        try:
            if layers is None or Layers.of(layers.outermost) != layers:
                return None
            return self._divide(layers)
        except (_Indivisible, ValueError, OSError):
            return None

    def _divide(self, layers: Layers) -> Division:
        reader = self._reader(layers)
        reader.cells, reader.number = _cells_of(layers), self._next_number
        reader.cutting = _cutting_of(layers, reader.cells)
        sample = reader.bytes_at(reader.first, _SAMPLE)
        self._offset, self._decoding = reader.first, reader.decoding
        return Division(
            reader,
            reader.first,
            reader.end,
            len(sample) / max(1, sample.count(b"\n")) or 1,
            _LARGEST_PIECE,
            own=self._own(layers),
            steady=[layers.records.fieldnames] if layers.records else [],
        )

    def _own(self, layers: Layers) -> list[object]:
        return [part for part in (*layers, getattr(layers.binary, "raw", None)) if part is not None]

    def _reader(self, layers: Layers) -> FileReader:
        descriptor, first, decoding = layers.binary.fileno(), layers.binary.tell(), None
        require_divisible(not is_written_elsewhere(descriptor))
        if layers.text:
            require_divisible(layers.binary.raw.tell() == first)
            ahead = read_ahead_of(layers.text)
            decoding = decoding_of(layers.text, ahead, first)
            first = _offset_of(ahead, decoding, descriptor)
        return FileReader(descriptor, first, _after_last_line(descriptor, first), decoding)

    @property
    def _next_number(self) -> int | None:
        return None if self._number is None else self._number + self.reached()

    def comes_next(self, receipt: FileReceipt) -> bool:
        if (receipt.start, receipt.number) != (self._offset, self._next_number):
            self._layers = None  # Its items are not one to a line, or the file has changed.
        return self._layers is not None

    def pass_piece(self, rounds: int, receipt: FileReceipt) -> None:
        assert self._layers
        *_, rows, records = self._layers
        self._stop, self._offset = self._stop + rounds, receipt.stop
        if receipt.lines:
            self._pass_lines(self._layers, receipt)
        if rows:
            count_lines(rows, receipt.lines)
        if records:
            records.line_num = rows.line_num
        if (number := self._next_number) is not None:
            self._iterator = enumerate(self._layers.outermost, number)

    def _pass_lines(self, layers: Layers, receipt: FileReceipt) -> None:
        if self._decoding:
            _move(layers.text, self._decoding, receipt)
        else:
            layers.binary.seek(receipt.stop)

    def pass_items(self, rounds: int) -> None:
        deque(islice(self._iterator, rounds), maxlen=0)
        self._stop += rounds


class CopiedSource(FileSource):
    """Workers read a copy. The real lines are taken once their rounds are done."""

    def _pass_lines(self, layers: Layers, receipt: FileReceipt) -> None:
        deque(islice(layers.text, receipt.lines), maxlen=0)


class _Indivisible(Exception):
    """Only the file's own iterator can tell what comes next."""


def require_divisible(fact: object) -> None:
    if not fact:
        raise _Indivisible


def _is_dict_reader(value: object) -> bool:
    """Of the standard library's class, whose methods nobody has replaced."""
    csv: Any = sys.modules.get("csv")
    class_ = type(value)
    is_named = class_ is getattr(csv, "DictReader", None) and class_.__module__ == "csv"
    return is_named and not is_patched(class_)


def decoding_of(text: Any, ahead: ReadAhead, read_to: int) -> Decoding:
    encoding = codecs.lookup(text.encoding).name
    require_divisible(is_divisible_encoding(encoding) and text.errors in _ERRORS)
    require_divisible(ahead.newline in (None, "", "\n"))
    return Decoding(
        encoding.removesuffix("-sig"), text.errors, ahead.newline, read_to, text._CHUNK_SIZE
    )


def _offset_of(ahead: ReadAhead, decoding: Decoding, descriptor: int) -> int:
    """Of the next line. `tell` is switched off in a loop, so look for what has been read ahead."""
    start = max(0, decoding.read_to - 4 * len(ahead.pending) - decoding.chunk)
    data = os.pread(descriptor, decoding.read_to - start, start)

    def decoded(at: int) -> str:
        decoder: Any = codecs.getincrementaldecoder(decoding.encoding)(decoding.errors)
        if ahead.newline != "\n":
            decoder = io.IncrementalNewlineDecoder(decoder, translate=ahead.newline is None)
        return str(decoder.decode(data[at:]))

    # The pending text has a line feed for each in its bytes, and perhaps for a lone CR too.
    feeds, at = list[int](), len(data)
    while len(feeds) <= ahead.pending.count("\n") and (at := data.rfind(b"\n", 0, at)) >= 0:
        feeds.append(at + 1)
    for at in reversed(feeds):
        if len(text := decoded(at)) <= len(ahead.pending):
            require_divisible(text == ahead.pending)
            return start + at
    raise _Indivisible


def _after_last_line(descriptor: int, first: int) -> int:
    """Python must find the file's end in any case. It also gets the blank lines just before that,
    and a last line with no ending."""
    end = os.fstat(descriptor).st_size
    while end > first:
        start = max(first, end - _SAMPLE)
        data = os.pread(descriptor, end - start, start)
        if filled := len(data[: data.rfind(b"\n") + 1].rstrip(b"\r\n")):
            return start + data.index(b"\n", filled) + 1
        end = start
    return first


def _cells_of(layers: Layers) -> CsvFormat | None:
    if layers.rows is None:
        return None
    module, dialect, heading = sys.modules["_csv"], layers.rows.dialect, None
    if records := layers.records:
        names, rest = vars(records).get("_fieldnames"), (records.restkey, records.restval)
        require_divisible(type(names) in (list, tuple))
        require_divisible({str, int, type(None)}.issuperset(map(type, [*names, *rest])))
        heading = Heading(tuple(names), *rest)
    quoting = None
    if dialect.quoting != module.QUOTE_NONE and f"{dialect.quotechar}{dialect.delimiter}".isascii():
        quoting = Quoting(dialect.quotechar.encode(), dialect.delimiter.encode())
    options = {name: getattr(dialect, name) for name in _DIALECT.split()}
    return CsvFormat(partial(module.reader, **options), quoting, heading)


def _cutting_of(layers: Layers, cells: CsvFormat | None) -> Cutting | None:
    if cells is None:
        return Cutting()
    module, dialect = sys.modules["_csv"], layers.rows.dialect
    names = cells.heading and cells.heading.names
    is_usual = dialect.quoting in (module.QUOTE_MINIMAL, module.QUOTE_ALL, module.QUOTE_NONE)
    is_usual &= dialect.doublequote and not (dialect.escapechar or dialect.skipinitialspace)
    is_usual &= names is None or 0 < len(names) == len({*names})
    quote = -1 if dialect.quoting == module.QUOTE_NONE else ord(dialect.quotechar)
    marks = {ord(dialect.delimiter), quote, *b"\r\n"}
    if not (is_usual and len(marks) == 4 and max(marks) < 128):
        return None
    return Cutting((ord(dialect.delimiter), quote, min(module.field_size_limit(), 2**40)), names)


def _move(text: Any, decoding: Decoding, receipt: FileReceipt) -> None:
    """Read the last line's ending again, in a chunk that ends where Python's own would have."""
    decoder = read_ahead_of(text).decoder
    for newline in receipt.newlines:  # for the file's `newlines`
        decoder.setstate((b"", 0))
        decoder.decode(f"{newline} ".encode())
    is_pair = os.pread(text.fileno(), 2, receipt.stop - 2) == b"\r\n"
    start = text.seek(receipt.stop - 1 - is_pair)
    text._CHUNK_SIZE = decoding.horizon(receipt.stop) - start
    try:
        next(text)
    finally:
        text._CHUNK_SIZE = decoding.chunk
