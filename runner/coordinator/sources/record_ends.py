"""Finds where a line or a CSV record begins, from any offset of a file, by looking around it."""

from collections.abc import Callable
from typing import NamedTuple

Read = Callable[[int, int], bytes]
"""So many bytes from an offset, or fewer at the file's end."""

LONGEST_CELL = 2**18
"""A stretch of this many bytes with no quote in it is taken to lie outside quotes."""
_FIRST_LOOK = 2**12
_ENCODINGS = ("utf-8", "ascii", "iso8859-", "cp125", "cp437", "cp850", "koi8-", "mac-roman")


def is_divisible_encoding(name: str) -> bool:
    """Whether the byte of a line feed is always one, and a decoder has no state after it."""
    return name.startswith(_ENCODINGS)


class Quoting(NamedTuple):
    quote: bytes
    separator: bytes


def next_record(read: Read, offset: int, first: int, quoting: Quoting | None) -> int | None:
    """Where the first record at or after `offset` begins. One is known to begin at `first`."""
    if offset <= first:
        return first
    start = _next_line(read, offset)
    while start is not None and quoting and _is_in_quotes(read, start, first, quoting):
        quote = _find(read, quoting.quote, start, LONGEST_CELL)
        if quote is None:
            break
        start = _next_line(read, quote + 1)
    return start


def _next_line(read: Read, offset: int) -> int | None:
    found = _find(read, b"\n", offset - 1)
    return None if found is None else found + 1


def _find(read: Read, byte: bytes, offset: int, within: float = float("inf")) -> int | None:
    size, end = _FIRST_LOOK, offset + within
    while offset < end and (data := read(offset, size)):
        if (at := data.find(byte)) >= 0:
            return offset + at
        offset, size = offset + len(data), min(8 * size, LONGEST_CELL)
    return None


def _is_in_quotes(read: Read, offset: int, first: int, quoting: Quoting) -> bool:
    size = _FIRST_LOOK
    while True:
        start = max(first, offset - size)
        verdict = ends_in_quotes(read(start, offset - start), quoting, is_whole=start == first)
        if verdict is not None:
            return verdict
        size = 2 * max(size, LONGEST_CELL // 2)


def ends_in_quotes(data: bytes, quoting: Quoting, *, is_whole: bool) -> bool | None:
    """None if that depends on earlier bytes, which it cannot if the data `is_whole` records.

    An even run of quotes changes nothing. An odd one where a cell could begin either opens or
    closes one. After any other odd run no cell is open, whether that run closed one or was text.
    """
    (quote, separator), end, is_inside = quoting, len(data), False
    while (last := data.rfind(quote, max(0, end - LONGEST_CELL), end)) >= 0:
        end = last
        while data[end - 1 : end] == quote:
            end -= 1
        if not (end or is_whole):
            return None
        if (last - end) % 2 == 0:
            if data[end - 1 : end] not in (separator, b"\n", b"\r", b""):
                return is_inside
            is_inside = not is_inside
    return is_inside if is_whole or end >= LONGEST_CELL else None
