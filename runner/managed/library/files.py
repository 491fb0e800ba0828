"""Text files. What is written waits until its rounds are kept, and so does moving a file on."""

import io
import sys
from collections import deque
from itertools import islice
from typing import Any

from runner.managed import reading
from runner.managed.iterators import Feeder
from runner.managed.library.native import add_output, is_exact_text, lines_of, unsupported
from runner.managed.marks import stands_for

_STANDARD_ERROR = 2
_opened, _piece_at = Feeder(list, reading.opened), Feeder(list, reading.piece_at)
_part_of_path = Feeder(list, lambda text, part: getattr(sys.modules["pathlib"].Path(text), part))
TextIOWrapper: Any = io.TextIOWrapper


class Writable:
    __slots__ = ()
    _encoding: Any
    """None if it is being read."""
    _reading: Any
    _may_join: Any
    """Where a standard stream's buffer fills up can show, so its writes are kept apart."""

    @stands_for("_io.TextIOWrapper.write")
    def write(self, text: Any, /) -> Any:
        if self._encoding is None or not is_exact_text(text):
            unsupported(text)
        if not text.isascii():
            try:
                text.encode(self._encoding)
            except ValueError:
                unsupported(text)
        if self._reading is not None:
            self._reading = None
        add_output(self, text, self._may_join)
        return len(text)

    def writelines(self, lines: Any, /) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        add_output(self if self._encoding else unsupported(self), None, False)


@stands_for("_io.TextIOWrapper")
class TextFile(Writable):
    """A file that is read has the lines of one piece, a place among those, and the next offset.

    It counts the lines that have been taken, and those of them that `readline` has asked for. One
    that is open both ways serves only for what is done to it first.
    """

    __slots__ = (
        *("_encoding", "_may_join"),
        *("_reading", "_lines", "_at", "_offset", "_taken", "_asked"),
        *("_given", "_mode", "_named_encoding"),
    )

    def __init__(self, marker: Any, how: Any, path: Any, mode: Any, encoding: Any) -> None:
        self._encoding, self._may_join = None if marker is _opened else unsupported(self), False
        self._reading = how or unsupported(self)
        self._given, self._mode, self._named_encoding = path, mode, encoding
        self._lines: Any = []
        self._at = self._offset = self._taken = self._asked = 0

    def _line(self) -> Any:
        """Counts the end too, since a file that has met it can `tell` again."""
        if self._at == len(self._lines):
            if self._reading is None:
                unsupported(self)
            text, self._offset = _piece_at((self._offset, *self._reading)) or unsupported(self)
            self._lines, self._at, self._encoding = lines_of(text) or [""], 0, None
        self._at += 1
        self._taken += 1
        return self._lines[self._at - 1]

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        if line := self._line():
            return line
        raise StopIteration

    def readline(self) -> Any:
        if not (self._given or self._asked == self._taken):
            unsupported(self)
        self._asked += 1
        return self._line()

    def readlines(self) -> Any:
        return list(self)

    def read(self) -> Any:
        return "".join(self.readlines()) if self._given else unsupported(self)

    def __enter__(self) -> Any:
        return self if self._given and self._reading else unsupported(self)

    def __exit__(self, *_: Any) -> None:
        self.close()

    def close(self) -> None:
        """Only a file that managed code has opened has been `_given` a path."""
        self._reading, self._lines, self._at = None if self._given else unsupported(self), [], 0

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...] | None:
        """Only for a file that goes straight to the system, or is written to memory."""
        beneath = getattr(real.buffer, "raw", real.buffer)
        if type(beneath) not in (io.FileIO, io.BytesIO) or "write" in vars(real) or real.closed:
            return None
        how = None
        if type(beneath) is io.FileIO and real.readable():
            how = reading.reading_of(real, f"/proc/self/fd/{real.fileno()}")
        if not real.writable():
            return (None, False, how, [], 0, 0, 0, 0, *[None] * 3) if how else None
        is_unbuffered = real.write_through and beneath is real.buffer
        is_own = type(beneath) is io.BytesIO or beneath.fileno() > _STANDARD_ERROR
        return real.encoding, is_own or is_unbuffered, how, [], 0, 0, 0, 0, *[None] * 3

    @staticmethod
    def host_object(*fields: Any) -> object:
        _, _, how, *_, path, mode, encoding = fields
        if how:
            return None
        with open(path, mode, encoding=encoding) as closed:
            return closed

    @staticmethod
    def host_restore(real: Any, *fields: Any) -> None:
        *_, taken, asked, given, _, _ = fields
        for _ in range(0 if given else asked):
            real.readline()
        if taken > asked and not given:
            deque(islice(real, taken - asked), 0)


@stands_for("tempfile._TemporaryFileWrapper")
class NamedFile:
    __slots__ = ("file", "name")
    file: Any

    def write(self, text: Any, /) -> Any:
        return self.file.write(text)

    def writelines(self, lines: Any, /) -> None:
        self.file.writelines(lines)

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...] | None:
        """It keeps a wrapper for each method that has been used, and the script may replace one."""
        is_usual = all(
            getattr(method, "_closer", None) is real._closer and method.__name__ == name
            for name, method in vars(real).items()
            if callable(method)
        )
        return (real.file, real.name) if is_usual else None


@stands_for("_io.open", "io.open")
def open_(file: Any, mode: Any = "r", *, encoding: Any = None, newline: Any = None) -> Any:
    path = file if isinstance(file, str) else file.__fspath__()
    if mode not in ("r", "rt"):
        unsupported(mode)
    return TextIOWrapper(_opened, _opened((path, encoding, newline)), path, mode, encoding)


@stands_for("pathlib.PosixPath", "pathlib._local.PosixPath")
class FilePath:
    """Only for reading the file, and for its text and the parts of its name."""

    __slots__ = ("_text",)
    _text: Any

    def __init__(self, *_: Any) -> None:
        unsupported(self)

    def __fspath__(self) -> Any:
        return self._text

    __str__ = __fspath__

    @property
    def name(self) -> Any:
        return _part_of_path((self._text, "name"))

    @property
    def stem(self) -> Any:
        return _part_of_path((self._text, "stem"))

    @property
    def suffix(self) -> Any:
        return _part_of_path((self._text, "suffix"))

    def open(self, mode: Any = "r", *, encoding: Any = None, newline: Any = None) -> Any:
        return open_(self._text, mode, encoding=encoding, newline=newline)

    def read_text(self, encoding: Any = None) -> Any:
        return open_(self._text, encoding=encoding).read()

    def __eq__(self, other: Any = None) -> Any:
        return unsupported(self)

    __ne__ = __hash__ = __repr__ = __eq__

    @staticmethod
    def host_fields(real: object) -> tuple[str]:
        return (str(real),)
