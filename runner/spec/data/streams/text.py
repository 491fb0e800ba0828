"""Cuts text files into parts by their bytes. A part has the records that begin in its range."""

import codecs
from typing import Any, NamedTuple

from runner.coordinator.sources.record_ends import (
    LONGEST_CELL,
    Quoting,
    is_divisible_encoding,
    next_record,
)
from runner.errors import RunnerError
from runner.spec.data.places import StoredFile
from runner.spec.data.streams.rows import FileRows
from runner.spec.model import InputFile

PART_BYTES, SAMPLE_BYTES = 2**21, 2**18
_MARGIN = 2**14
_UNPACKED_AT_ONCE = 2**20


class TextFile(NamedTuple):
    stored: StoredFile
    size: int
    """Once unpacked."""
    first: int
    """Where its first row of data begins."""
    quoting: Quoting | None


class ByteRange(NamedTuple):
    file: TextFile
    start: int
    stop: int


class FileBytes:
    """Reads at any offset. A compressed file is unpacked from its start, so rising is quickest."""

    def __init__(self, file: StoredFile) -> None:
        self.file = file
        self._stream: Any = None
        self._start, self._data = 0, b""

    def fetch(self, start: int, stop: int) -> None:
        """Keep these bytes at hand, since each read may be a request to a server."""
        if not self.file.compression:
            with self.file.open() as file:
                size = max(0, min(stop, self.file.size) - start)
                self._start, self._data = start, file.read_at(size, start) if size else b""
            return
        if self._stream is None or start < self._start:
            self._stream, self._start, self._data = self.file.unpacked(), 0, b""
        keep = max(0, start - 2 * PART_BYTES)
        chunks, end = [self._data], self._start + len(self._data)
        while end < stop and (chunk := self._stream.read(_UNPACKED_AT_ONCE)):
            if end <= keep:
                chunks, self._start = [], end
            chunks.append(chunk)
            end += len(chunk)
        dropped = max(0, min(keep, end) - self._start)
        self._start, self._data = self._start + dropped, b"".join(chunks)[dropped:]

    def read(self, offset: int, size: int) -> bytes:
        if not self._start <= offset <= offset + size <= self._start + len(self._data):
            self.fetch(offset, offset + size)
        at = offset - self._start
        return self._data[at : at + size]

    def lines_before(self, offset: int) -> int:
        steps = range(0, offset, PART_BYTES)
        return sum(self.read(at, min(PART_BYTES, offset - at)).count(b"\n") for at in steps)


class RangeReader:
    def __init__(self) -> None:
        self._bytes: FileBytes | None = None

    def read(self, wanted: ByteRange) -> tuple[int, bytes, bool]:
        """The records' offset and bytes, and whether they are the file's last."""
        (stored, size, first, quoting), start, stop = wanted
        if self._bytes is None or self._bytes.file != stored:
            self._bytes = FileBytes(stored)
        source = self._bytes
        source.fetch(max(0, start - (2 * LONGEST_CELL if quoting else 1)), stop + _MARGIN)

        def record_at(offset: int) -> int:
            found = next_record(source.read, offset, first, quoting) if offset < size else None
            return size if found is None else found

        start, stop = record_at(start), record_at(stop)
        return start, source.read(start, max(0, stop - start)), start < stop == size


class TextRows(FileRows):
    def __init__(self, key: str, files: list[StoredFile], source: InputFile) -> None:
        super().__init__(key, files, source)
        self._encoding = codecs.lookup(source.encoding).name.removesuffix("-sig")
        if not is_divisible_encoding(self._encoding):
            raise RunnerError(f"{key}: a file in {source.encoding} cannot be streamed; use UTF-8")
        self._ranges: list[ByteRange] = []
        self.weights: list[int] = []
        self.part_bytes = 4 * PART_BYTES

    def _head(self, file: StoredFile) -> tuple[int, bytes, bool]:
        """The length of its BOM, its first whole lines after that, and whether they are all."""
        data = FileBytes(file).read(0, SAMPLE_BYTES + 1)
        is_all = len(data) <= SAMPLE_BYTES
        has_mark = self._encoding == "utf-8" and data.startswith(codecs.BOM_UTF8)
        skipped = len(codecs.BOM_UTF8) * has_mark
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise RunnerError("a file in UTF-16 cannot be streamed; save it as UTF-8")
        if not is_all and b"\n" not in data and b"\r" in data:
            raise RunnerError("its lines end in CR alone, so it cannot be streamed")
        return skipped, data[skipped : None if is_all else data.rfind(b"\n") + 1], is_all

    def _add_file(self, number: int, first: int, quoting: Quoting | None) -> None:
        stored = self._files[number]
        file = TextFile(stored, _unpacked_size(stored), first, quoting)
        count = max(1, (file.size - first) // PART_BYTES) if file.size > first else 0
        for part in range(count):
            start = first + part * PART_BYTES
            stop = start + PART_BYTES if part + 1 < count else file.size
            self._ranges.append(ByteRange(file, start, stop))
            self._file_of.append(number)
            self.weights.append(stop - start)

    def _decoded(self, data: bytes, first_line: int) -> str:
        try:
            return data.decode(self._encoding)
        except UnicodeDecodeError as error:
            line = first_line + data.count(b"\n", 0, error.start)
            raise RunnerError(
                f"line {line}: the byte {data[error.start]:#x} is not {self._encoding}; "
                'save the file as UTF-8, or set `encoding`, as in "cp1252"'
            ) from None


def _unpacked_size(file: StoredFile) -> int:
    if not file.compression:
        return file.size
    with file.unpacked() as stream:
        return sum(map(len, iter(lambda: stream.read(_UNPACKED_AT_ONCE), b"")))
