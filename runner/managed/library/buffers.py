"""`StringIO`, for reading from its place on and for writing at its end."""

import io
from typing import Any

from runner.managed.iterators import Feeder
from runner.managed.library.files import Writable
from runner.managed.library.native import has_output_for, is_exact_text, unsupported
from runner.managed.marks import stands_for

_put_out = Writable.write


@stands_for("_io.StringIO")
class TextInMemory(Writable):
    """One of the script's has a `_source`, and no `_text` until it is read."""

    __slots__ = ("_encoding", "_may_join", "_source", "_text", "_at")  # noqa: RUF023
    _reading = None

    def __init__(self, initial_value: Any = "") -> None:
        self._encoding, self._may_join, self._at = "utf-8", True, 0
        self._source: Any = None
        self._text = initial_value if is_exact_text(initial_value) else unsupported(initial_value)

    @stands_for("_io.StringIO.write")
    def write(self, text: Any, /) -> Any:
        if self._text is None:
            return _put_out(self, text)
        if self._source is not None or self._at != len(self._text) or not is_exact_text(text):
            unsupported(self)
        self._text += text
        self._at += len(text)
        return len(text)

    def flush(self) -> None:
        pass

    def getvalue(self) -> Any:
        if self._text is None:
            found = None if has_output_for(self) else self._source()
            self._text, self._at = found or unsupported(self)
        return self._text

    def read(self) -> Any:
        rest = self.getvalue()[self._at :]
        self._at += len(rest)
        return rest

    def readline(self) -> Any:
        text = self.getvalue()
        line = text[self._at : text.find("\n", self._at) + 1 or len(text)]
        self._at += len(line)
        return line

    def readlines(self) -> Any:
        return list(self)

    def seek(self, pos: Any, /) -> Any:
        self.getvalue()
        self._at = pos if type(pos) is int and 0 <= pos <= len(self._text) else unsupported(pos)
        return pos

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...] | None:
        def contents() -> tuple[str, int] | None:
            text, newline, at, _ = real.__getstate__()
            return (text, at) if newline == "\n" else None

        return None if real.closed else ("utf-8", True, Feeder(contents, list), None, 0)

    @staticmethod
    def host_object(*fields: Any) -> object:
        return io.StringIO()

    @staticmethod
    def host_restore(real: Any, *fields: Any) -> None:
        *_, source, text, at = fields
        if source is None:
            real.__init__(text)
        if text is not None:
            real.seek(at)
