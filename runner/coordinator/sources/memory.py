"""A loop over a `StringIO`, or over a CSV reader of one or of a list of lines.

A copy of the next lines is divided as a file would be.
"""

import io
from operator import length_hint
from typing import Any

from runner.coordinator.sources.file_pieces import CopyReader, Decoding, FileReader
from runner.coordinator.sources.files import CopiedSource, Layers, require_divisible

_MOST_CHARACTERS, _MOST_LINES = 2**24, 2**18
_ENCODING = "utf-8", "surrogatepass"


class MemorySource(CopiedSource):
    _newline: str | None = None

    def likely_left(self, position: int) -> int | None:
        lines = self._layers.text if self._layers else None
        if type(lines) is not io.StringIO:
            return length_hint(lines) or None
        if lines.closed or not (position and (done := lines.tell())):
            return None
        size = lines.seek(0, io.SEEK_END)
        return 2 + max(0, size - lines.seek(done)) * position // done

    def _reader(self, layers: Layers) -> FileReader:
        if type(layers.text) is io.StringIO:
            text, newline = self._ahead_in_buffer(layers.text)
        else:
            text, newline = _ahead_in_list(layers.text, layers.rows.dialect), "\n"
        data = text.encode(*_ENCODING)
        # Python must find the end in any case, and gets the blank lines just before it.
        end = data.find(b"\n", len(data[: data.rfind(b"\n") + 1].rstrip(b"\r\n"))) + 1
        return CopyReader(data, end, Decoding(*_ENCODING, newline, 0, 1))

    def _own(self, layers: Layers) -> list[object]:
        is_list = type(layers.text) is not io.StringIO
        return [*super()._own(layers), *(layers.text.__reduce__()[1] if is_list else ())]

    def _ahead_in_buffer(self, buffer: Any) -> tuple[str, str]:
        if self._newline is None:
            mode = buffer.__getstate__()[1]
            self._newline = "\n" if mode is None else mode
        require_divisible(self._newline in ("", "\n"))
        start, text = buffer.tell(), buffer.read(_MOST_CHARACTERS)
        buffer.seek(start)
        return text, self._newline


def _ahead_in_list(iterator: Any, dialect: Any) -> str:
    _, (everything,), *position = iterator.__reduce__()
    require_divisible(type(everything) is list)
    lines = everything[position[0] : position[0] + _MOST_LINES] if position else []
    require_divisible(lines and {str}.issuperset(map(type, lines)))
    text = "".join(lines)
    if "\n" in text:
        require_divisible(text.count("\n") == len(lines) and all(s[-1:] == "\n" for s in lines))
        return text
    # A cell that goes on in the next line would gain a line break.
    require_divisible(not (dialect.escapechar or (dialect.quotechar or "\n") in text))
    return "\n".join(lines) + "\n"
