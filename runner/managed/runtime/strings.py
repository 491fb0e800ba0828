"""Making, cutting, joining and comparing text. `bytes` are laid out as narrow text is."""

import sys

from runner.managed.marks import stands_for
from runner.managed.runtime.capi import PyHash_GetFuncDef
from runner.managed.runtime.control import halt, refuse
from runner.managed.runtime.heap import allocate, allocate_leaf
from runner.managed.runtime.layout import (
    BYTES,
    BYTES_HEAD,
    GROWING,
    NOT_ASCII,
    STR,
    STR_HEAD,
    WIDTH_BITS,
    Text,
    is_kind,
    kind_of,
)
from runner.managed.runtime.libc import memchr, memcmp, memcpy, memmem, memset
from runner.managed.runtime.sequences import Span, sequence_of
from runner.managed.runtime.state import state
from runner.managed.runtime.subset import (
    WORD,
    Bytes,
    Halves,
    Shorts,
    Struct,
    Value,
    Words,
    inline,
    jump,
    rare,
    size_of,
    static,
)
from runner.managed.runtime.vocabulary import Halt

FORM = WIDTH_BITS | NOT_ASCII
SHORT, LONG = 16, 256
_ASCII = 128
assert not sys.hash_info.cutoff

characters = static(Words, (_ASCII + 1) * (size_of(Text) + WORD) // WORD)


class Buffer(Struct):
    """In front of the characters of growing text. Longer text may share them."""

    used: int
    capacity: int


@inline
def ascii_character(code: int) -> Text:
    return Text(characters + code * (size_of(Text) + WORD))


def make_characters() -> None:
    for code in range(_ASCII + 1):
        text = ascii_character(code)
        text.head, text.size, text.hash = STR_HEAD, int(code < _ASCII), -1
        text.data = Bytes(text + size_of(Text))
        text.data[0] = code


@inline
def empty_text() -> Text:
    return ascii_character(_ASCII)


@inline
def is_ascii(text: Text) -> bool:
    return not text.head & FORM


@inline
def shift_of(text: Text) -> int:
    return text.head >> 8 & 3


@inline
def bytes_in(text: Text) -> int:
    return text.size << shift_of(text)


@inline
def form_for(highest: int) -> int:
    """The flags of text whose characters have these bits between them."""
    if highest < _ASCII:
        return 0
    return NOT_ASCII | (int(highest > 0xFF) + int(highest > 0xFFFF)) << 8


@inline
def new_text(head: int, size: int) -> Text:
    text = Text(allocate_leaf(size_of(Text) + (size << (head >> 8 & 3)) + 1))
    text.head, text.size, text.hash, text.data = head, size, -1, Bytes(text + size_of(Text))
    return text


@inline
def code_at(text: Text, at: int) -> int:
    if not text.head & WIDTH_BITS:
        return text.data[at]
    return Shorts(text.data)[at] if shift_of(text) == 1 else Halves(text.data)[at]


@inline
def put_code(text: Text, at: int, code: int) -> None:
    if not text.head & WIDTH_BITS:
        text.data[at] = code
    elif shift_of(text) == 1:
        Shorts(text.data)[at] = code
    else:
        Halves(text.data)[at] = code


@inline
def character(code: int) -> Text:
    return ascii_character(code) if code < _ASCII else wide_character(code)


@rare
def wide_character(code: int) -> Text:
    text = new_text(STR_HEAD | form_for(code), 1)
    put_code(text, 0, code)
    return text


@inline
def copy_bytes(target: int, source: int, size: int) -> None:
    if size > SHORT:
        memcpy(target, source, size)
    elif size >= WORD:
        Words(target)[0], Words(target + size)[-1] = Words(source)[0], Words(source + size)[-1]
    elif size >= 4:
        Halves(target)[0], Halves(target + size)[-1] = Halves(source)[0], Halves(source + size)[-1]
    elif size:
        Bytes(target)[0], Bytes(target)[size - 1] = Bytes(source)[0], Bytes(source)[size - 1]
        Bytes(target)[size >> 1] = Bytes(source)[size >> 1]


def put_text(target: Text, at: int, piece: Text) -> None:
    if shift_of(target) == shift_of(piece):
        copy_bytes(target.data + (at << shift_of(piece)), piece.data, bytes_in(piece))
        return
    for offset in range(piece.size):
        put_code(target, at + offset, code_at(piece, offset))


def ascii_text(data: int, size: int) -> Text:
    if size <= 1:
        return ascii_character(Bytes(data)[0]) if size else empty_text()
    return copied_text(STR_HEAD, data, size)


@inline
def copied_text(head: int, data: int, size: int) -> Text:
    text = new_text(head, size)
    copy_bytes(text.data, data, size)
    return text


def picked(text: Text, start: int, step: int, count: int) -> Text:
    highest = 0
    for at in range(0 if is_ascii(text) else count):
        highest |= code_at(text, start + at * step)
    head = BYTES_HEAD if kind_of(text) == BYTES else STR_HEAD | form_for(highest)
    result = new_text(head, count)
    for at in range(count):
        put_code(result, at, code_at(text, start + at * step))
    return result


def substring(text: Text, start: int, stop: int) -> Text:
    if stop - start == text.size:
        return text
    if text.head & (FORM | 0xFF) == STR:
        return ascii_text(text.data + start, stop - start)
    if kind_of(text) == BYTES:
        return copied_text(BYTES_HEAD, text.data + start, stop - start)
    return picked(text, start, 1, stop - start)


def part_of_text(text: Text, span: Span) -> Text:
    if span.step == 1:
        return substring(text, span.start, span.start + span.count)
    return picked(text, span.start, span.step, span.count)


@inline
def head_for_both(a: Text, b: Text) -> int:
    return a.head & ~(FORM | GROWING) | max(a.head & FORM, b.head & FORM)


def concatenated(a: Text, b: Text) -> Text:
    if not (a.size and b.size):
        return a if a.size else b
    head, size = head_for_both(a, b), a.size + b.size
    if size <= 2 * SHORT and not head & WIDTH_BITS:
        short = new_text(head, size)
        copy_bytes(short.data, a.data, a.size)
        copy_bytes(short.data + a.size, b.data, b.size)
        return short
    if size < LONG or a.size < b.size:
        result = new_text(head, size)
        put_text(result, 0, a)
    else:
        result = Text(allocate(size_of(Text)))
        result.head, result.size, result.hash, result.data = head | GROWING, size, -1, a.data
        buffer = Buffer(a.data - size_of(Buffer))
        if a.head != result.head or buffer.used != a.size or buffer.capacity < size:
            capacity = size + (size // 2 if a.head & GROWING else 0)
            buffer = Buffer(allocate_leaf(size_of(Buffer) + (capacity << shift_of(result)) + 1))
            buffer.capacity, result.data = capacity, Bytes(buffer + size_of(Buffer))
            put_text(result, 0, a)
        buffer.used = size
    put_text(result, a.size, b)
    return result


def repeated_text(text: Text, times: int) -> Text:
    if times == 1 or not text.size:
        return text
    if times <= 0:
        return substring(text, 0, 0)
    if times > state.region // text.size:
        halt(Halt.MEMORY, 0)
    result = new_text(text.head & ~GROWING, text.size * times)
    if bytes_in(text) == 1:
        memset(result.data, text.data[0], times)
        return result
    for at in range(times):
        copy_bytes(result.data + at * bytes_in(text), text.data, bytes_in(text))
    return result


def joined(separator: Text, pieces: Words, count: int) -> Text:
    if not count:
        return empty_text()
    size, form = separator.size * (count - 1), separator.head & FORM if count > 1 else 0
    for at in range(count):
        if not is_kind(pieces[at], STR):
            refuse(pieces[at])
        size, form = size + Text(pieces[at]).size, max(form, Text(pieces[at]).head & FORM)
    if count == 1:
        return Text(pieces[0])
    result, end = new_text(STR_HEAD | form, size), 0
    for at in range(count):
        if at and separator.size:
            put_text(result, end, separator)
            end += separator.size
        put_text(result, end, Text(pieces[at]))
        end += Text(pieces[at]).size
    return result


def run_together(pieces: Words, count: int) -> Value:
    return joined(empty_text(), pieces, count)


@stands_for("str.join")
def join(separator: Text, iterable: Value, /) -> Value:
    pieces = sequence_of(iterable)
    return joined(separator, pieces.items, pieces.size)


@inline
def same_bytes(a: int, b: int, size: int) -> bool:
    if size > SHORT:
        return not memcmp(a, b, size)
    if size >= WORD:
        return Words(a)[0] == Words(b)[0] and Words(a + size)[-1] == Words(b + size)[-1]
    if size >= 4:
        return Halves(a)[0] == Halves(b)[0] and Halves(a + size)[-1] == Halves(b + size)[-1]
    for at in range(size):
        if Bytes(a)[at] != Bytes(b)[at]:
            return False
    return True


def same_text(a: Text, b: Text) -> bool:
    return same_characters(a, b)


@inline
def same_characters(a: Text, b: Text) -> bool:
    is_alike = a.size == b.size and not (a.head ^ b.head) & FORM
    return is_alike and same_bytes(a.data, b.data, bytes_in(a))


def order_of_texts(a: Text, b: Text) -> int:
    for at in range(min(a.size, b.size)):
        if code_at(a, at) != code_at(b, at):
            return code_at(a, at) - code_at(b, at)
    return a.size - b.size


def hash_of_text(text: Text) -> int:
    if text.hash == -1:
        size = bytes_in(text)
        hashed = jump(PyHash_GetFuncDef()[0], text.data, size, 0, 0, 0, 0) if size else 0
        text.hash = -2 if hashed == -1 else hashed
    return text.hash


def stands_at(text: Text, at: int, part: Text) -> bool:
    if shift_of(text) == shift_of(part):
        return same_bytes(text.data + (at << shift_of(text)), part.data, bytes_in(part))
    for offset in range(part.size):
        if code_at(text, at + offset) != code_at(part, offset):
            return False
    return True


def search(text: Text, part: Text, start: int, stop: int) -> int:
    if stop - start < part.size:
        return -1
    if not (text.head | part.head) & WIDTH_BITS:
        if part.size == 1:
            found = memchr(text.data + start, part.data[0], stop - start)
        else:
            found = memmem(text.data + start, stop - start, part.data, part.size)
        return found - text.data if found else -1
    for at in range(start, stop - part.size + 1):
        if stands_at(text, at, part):
            return at
    return -1


def search_back(text: Text, part: Text, start: int, stop: int) -> int:
    for at in range(stop - part.size, start - 1, -1):
        if stands_at(text, at, part):
            return at
    return -1
