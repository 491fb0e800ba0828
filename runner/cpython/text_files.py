"""What a text file and a CSV reader hold, and tell by no method. 3.11 to 3.14 agree on it."""

import ctypes
import io
from typing import Any, NamedTuple

_WORD = ctypes.sizeof(ctypes.c_void_p)


class _TextIO(ctypes.Structure):
    """The first fields of `textio`, in Modules/_io/textio.c."""

    _fields_ = (
        ("state", ctypes.c_int * 2),
        ("chunk_size", ctypes.c_ssize_t),
        ("buffer", ctypes.c_void_p),
        ("encoding", ctypes.c_void_p),
        ("encoder", ctypes.c_void_p),
        ("decoder", ctypes.c_void_p),
        ("readnl", ctypes.c_void_p),
        ("errors", ctypes.c_void_p),
        ("writenl", ctypes.c_void_p),
        ("flags", ctypes.c_char * 9),
        ("encodefunc", ctypes.c_void_p),
        ("encoding_start_of_stream", ctypes.c_char),
        ("decoded_chars", ctypes.c_void_p),
        ("decoded_chars_used", ctypes.c_ssize_t),
        ("pending_bytes", ctypes.c_void_p),
    )


class ReadAhead(NamedTuple):
    newline: str | None
    """As it was given to `open`."""
    decoder: Any
    pending: str
    """The text that has been decoded, and that the script has not yet been given."""


def read_ahead_of(file: io.TextIOWrapper) -> ReadAhead:
    fields = _TextIO.from_address(id(file) + object.__basicsize__)
    assert (fields.buffer, fields.errors) == (id(file.buffer), id(file.errors))
    pending = (_object_at(fields.decoded_chars) or "")[fields.decoded_chars_used :]
    return ReadAhead(_object_at(fields.readnl), _object_at(fields.decoder), pending)


def has_unwritten_text(file: io.TextIOWrapper) -> bool:
    return bool(_TextIO.from_address(id(file) + object.__basicsize__).pending_bytes)


def _object_at(address: int | None) -> Any:
    return ctypes.cast(address, ctypes.py_object).value if address else None


def count_lines(reader: Any, lines: int) -> None:
    """Add to a CSV reader's `line_num`, which is its last field."""
    field = ctypes.c_ulong.from_address(id(reader) + type(reader).__basicsize__ - _WORD)
    assert field.value == reader.line_num
    field.value += lines
