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

Reading = tuple[str, str, str | None]
"""A file's path, encoding and newline mode."""


def reading_of(file: Any, path: str) -> Reading | None:
    """For an open file of which nothing has been read."""
    with suppress(OSError, ValueError):
        status, newline = os.fstat(file.fileno()), read_ahead_of(file).newline
        encoding = codecs.lookup(file.encoding).name
        is_usual = encoding in _ENCODINGS and file.errors == "strict" and newline in (None, "")
        is_steady = stat.S_ISREG(status.st_mode) and not is_written_elsewhere(file.fileno())
        has_moved = has_unwritten_text(file) or file.buffer.tell()  # Its own `tell` would flush it.
        if is_usual and is_steady and status.st_size and not (has_moved or file.tell()):
            return path, encoding, newline
    return None


def opened(path: str, encoding: str | None, newline: str | None) -> Reading | None:
    if os.path.isfile(path) and not sys.flags.warn_default_encoding:
        with suppress(Exception), open(path, encoding=encoding, newline=newline) as file:
            return reading_of(file, path)
    return None


def piece_at(offset: int, path: str, encoding: str, newline: str | None) -> tuple[str, int] | None:
    """Some whole lines, and the offset after them."""
    with suppress(OSError, UnicodeError), open(path, "rb") as file:
        file.seek(offset)
        data = file.read(_PIECE) + file.readline()
        # Python decodes a chunk at a time, so a bad byte just after the last line stops it too.
        codecs.getincrementaldecoder(encoding)().decode(file.read(io.DEFAULT_BUFFER_SIZE))
        text = data.decode(encoding.removesuffix("-sig") if offset else encoding)
        if "\r" not in text or text.count("\r") == text.count("\r\n"):
            return text if newline == "" else text.replace("\r\n", "\n"), offset + len(data)
    return None
