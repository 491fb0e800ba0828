"""Reads a text file for managed code, a piece at a time, and keeps nothing open in between.

A halt therefore has nothing to undo. Each function gives None where only Python can be sure.
"""

import codecs
import io
import os
import stat
import sys
from contextlib import suppress
from typing import Any

from runner.cpython.text_files import has_unwritten_text, read_ahead_of
from runner.hidden.descriptors import is_written_elsewhere

_PIECE = 2**17
_ENCODINGS = ("utf-8", "utf-8-sig", "ascii", "iso8859-1", "cp1252")

Reading = tuple[str, str, str | None, int]
"""A file's path, encoding and newline mode, and the offset of its next line."""


def reading_of(file: Any, path: str) -> Reading | None:
    with suppress(OSError, ValueError):
        status, newline = os.fstat(file.fileno()), read_ahead_of(file).newline
        encoding = codecs.lookup(file.encoding).name
        is_usual = encoding in _ENCODINGS and file.errors == "strict" and newline in (None, "")
        is_steady = stat.S_ISREG(status.st_mode) and not is_written_elsewhere(file.fileno())
        if is_usual and is_steady and status.st_size and (start := _place(file)) is not None:
            return path, encoding, newline, start
    return None


def _place(file: Any) -> int | None:
    """The file's own `tell` would flush it, and fails in the middle of a loop over it."""
    end, (_, decoder, pending) = file.buffer.tell(), read_ahead_of(file)
    undecoded, flags = decoder.getstate()
    if has_unwritten_text(file) or file.buffer.raw.tell() != end or (end and flags):
        return None
    ahead = pending.encode(codecs.lookup(file.encoding).name.removesuffix("-sig")) + undecoded
    start = end - len(ahead)
    return start if os.pread(file.fileno(), len(ahead), start) == ahead else None


def opened(path: str, encoding: str | None, newline: str | None) -> Reading | None:
    if os.path.isfile(path) and not sys.flags.warn_default_encoding:
        with suppress(Exception), open(path, encoding=encoding, newline=newline) as file:
            return reading_of(file, path)
    return None


def piece_at(
    offset: int, path: str, encoding: str, newline: str | None, start: int
) -> tuple[str, int] | None:
    """Some whole lines, and the offset after them."""
    with suppress(OSError, UnicodeError), open(path, "rb") as file:
        file.seek(offset := offset or start)
        data = file.read(_PIECE) + file.readline()
        # Python decodes a chunk at a time, so a bad byte just after the last line stops it too.
        codecs.getincrementaldecoder(encoding)().decode(file.read(io.DEFAULT_BUFFER_SIZE))
        text = data.decode(encoding.removesuffix("-sig") if offset else encoding)
        if "\r" not in text or text.count("\r") == text.count("\r\n"):
            return text if newline == "" else text.replace("\r\n", "\n"), offset + len(data)
    return None
