"""Matches a regular expression by backtracking. `managed/patterns.py` writes its scripts.

The marks of a match are two positions for each group, and then the group that closed last.
"""

from enum import IntEnum

from runner.managed.runtime import capi
from runner.managed.runtime.capi import Py_DecRef
from runner.managed.runtime.control import halt, poll, refuse, request
from runner.managed.runtime.heap import space
from runner.managed.runtime.layout import (
    NONE,
    TRUE,
    TUPLE_HEAD,
    WIDTH_BITS,
    Data,
    Sequence,
    Text,
    kind_of,
    tag,
    untag,
)
from runner.managed.runtime.scalars import made
from runner.managed.runtime.sequences import sized
from runner.managed.runtime.state import state
from runner.managed.runtime.strings import code_at, substring
from runner.managed.runtime.subset import (
    WORD,
    Bytes,
    Struct,
    Value,
    Words,
    inline,
    rare,
    size_of,
    static,
)
from runner.managed.runtime.vocabulary import Halt, Request

NARROW = 256
_FEED = ord("\n")
_REMEMBERED = 2**14
_MOST_CHOICE_BYTES = 2**28


class Op(IntEnum):
    ONE = 0
    ALL = 1
    """From `first` to `second` characters, as are the next two. This one gives none back."""
    MOST = 2
    FEWEST = 3
    MARK = 4
    JUMP = 5
    PREFER_NEXT = 6
    PREFER_JUMP = 7
    ANCHOR = 8
    BOUNDARY = 9
    NO_BOUNDARY = 10
    REQUIRE = 11
    """What follows must match from `second` characters back. The rest begins at `first`."""
    FORBID = 12
    AGAIN = 13
    ACCEPT = 14


class Anchor(IntEnum):
    START = 0
    LINE_START = 1
    END = 2
    LINE_END = 3
    LAST_LINE_END = 4


class Script(Struct):
    """Its instructions follow it. A table is given by its distance from here."""

    groups: int
    is_anchored: int
    opening: int


class Instruction(Struct):
    op: int
    first: int
    second: int
    characters: int
    following: int
    """The table of all that the next instruction could begin with."""


class Table(Struct):
    """A byte for each narrow character follows it, and then the pattern that tells wide ones."""

    has_wide: int
    allows_end: int
    digest: int
    source_size: int


class Choice(Struct):
    """Where to go back to: an instruction that has more to try, or a mark to put back."""

    instruction: Instruction
    position: int
    other: int


class Scan(Struct):
    script: int
    text: Text
    stop: int
    marks: Words


scanner = static(Scan)
wide_answers = static(Words, 2 * _REMEMBERED)


@inline
def instruction_at(number: int) -> Instruction:
    return Instruction(scanner.script + size_of(Script) + number * size_of(Instruction))


@inline
def members_at(offset: int) -> Bytes:
    return Bytes(scanner.script + offset + size_of(Table))


@inline
def holds_character(offset: int, code: int) -> bool:
    if code < NARROW:
        return members_at(offset)[code] != 0
    return holds_wide(Table(scanner.script + offset), code)


@rare
def holds_wide(table: Table, code: int) -> bool:
    if not table.source_size:
        return table.has_wide != 0
    answer = Words(wide_answers + (table.digest + code) % _REMEMBERED * 2 * WORD)
    if answer[0] != table.digest or answer[1] >> 1 != code:
        start = table + size_of(Table) + NARROW
        source = made(capi.PyBytes_FromStringAndSize(start, table.source_size))
        number = made(capi.PyLong_FromLongLong(code))
        truth = request(Request.IS_IN_CLASS, source, number, 0)
        answer[0], answer[1] = table.digest, 2 * code + int(truth == state.constants[TRUE // WORD])
        Py_DecRef(truth)
        Py_DecRef(number)
        Py_DecRef(source)
    return answer[1] & 1 != 0


@inline
def may_begin(offset: int, text: Text, at: int, stop: int) -> bool:
    if at >= stop:
        return Table(scanner.script + offset).allows_end != 0
    return holds_character(offset, code_at(text, at))


@inline
def end_of_run(offset: int, text: Text, at: int, stop: int) -> int:
    if text.head & WIDTH_BITS:
        return end_of_wide_run(offset, text, at, stop)
    members, data = members_at(offset), text.data
    while at < stop and members[data[at]]:
        at += 1
    return at


def end_of_wide_run(offset: int, text: Text, at: int, stop: int) -> int:
    while at < stop and holds_character(offset, code_at(text, at)):
        at += 1
    return at


@inline
def is_at_anchor(anchor: int, text: Text, at: int, stop: int) -> bool:
    if anchor in (Anchor.START, Anchor.LINE_START):
        return not at or (anchor == Anchor.LINE_START and code_at(text, at - 1) == _FEED)
    if at == stop or anchor == Anchor.END:
        return at == stop
    return code_at(text, at) == _FEED and (anchor == Anchor.LINE_END or at + 1 == stop)


@inline
def is_at_boundary(word: int, text: Text, at: int, stop: int) -> bool:
    is_after = at > 0 and holds_character(word, code_at(text, at - 1))
    return is_after != (at < stop and holds_character(word, code_at(text, at)))


def end_of_repeat(mark: int, text: Text, at: int) -> int:
    """Where a second copy of a group's text ends, or -1."""
    start, size = scanner.marks[mark], scanner.marks[mark + 1] - scanner.marks[mark]
    if start < 0 or size < 0 or at + size > scanner.stop:
        return -1
    for offset in range(size):
        if code_at(text, start + offset) != code_at(text, at + offset):
            return -1
    return at + size


@inline
def with_choice(top: Choice, instruction: Instruction, position: int, other: int) -> Choice:
    if top - space.pending > min(_MOST_CHOICE_BYTES, state.region // 2):
        halt(Halt.MEMORY, 0)
    top.instruction, top.position, top.other = instruction, position, other
    return Choice(top + size_of(Choice))


@inline
def next_try(now: Instruction, text: Text, at: int, limit: int) -> int:
    """The next end of a repeat from which the rest could go on, or -1. It stops at `limit`."""
    while not may_begin(now.following, text, at, scanner.stop):
        if at == limit:
            return -1
        if now.op == Op.MOST:
            at -= 1
        elif holds_character(now.characters, code_at(text, at)):
            at += 1
        else:
            return -1
    return at


def end_of_match(now: Instruction, at: int, bottom: Choice, least_end: int) -> int:
    """-1 if there is none, and the marks are then as they were."""
    text, stop, marks, top = scanner.text, scanner.stop, scanner.marks, bottom
    last = 2 * Script(scanner.script).groups + 2
    while True:
        op, onward = now.op, Instruction(now + size_of(Instruction))
        if op == Op.ONE:
            at = at + 1 if at < stop and holds_character(now.characters, code_at(text, at)) else -1
        elif op <= Op.FEWEST:
            least, limit = at + now.first, min(stop, at + now.second)
            at = end_of_run(now.characters, text, at, min(least, stop) if op > Op.MOST else limit)
            if at < least:
                at = -1
            elif op != Op.ALL:
                limit = least if op == Op.MOST else limit
                at = next_try(now, text, at, limit)
                if at not in (-1, limit):
                    top = with_choice(top, now, at, limit)
        elif op == Op.MARK:
            top = with_choice(top, now, marks[now.first], marks[last])
            marks[now.first], marks[last] = at, now.first >> 1 if now.first & 1 else marks[last]
        elif op == Op.JUMP:
            onward = instruction_at(now.first)
        elif op <= Op.PREFER_JUMP:
            if may_begin(now.following, text, at, stop):
                top = with_choice(top, now, at, 0)
                onward = onward if op == Op.PREFER_NEXT else instruction_at(now.first)
            else:
                onward = instruction_at(now.first)
        elif op == Op.ACCEPT:
            if at >= least_end:
                return at
            at = -1
        else:
            at = after_test(now, at, top)
            onward = instruction_at(now.first) if op in (Op.REQUIRE, Op.FORBID) else onward
        while at < 0:
            if top == bottom:
                return -1
            top = Choice(top - size_of(Choice))
            now = top.instruction
            if now.op == Op.MARK:
                marks[now.first], marks[last] = top.position, top.other
                continue
            poll()
            at, onward = top.position, Instruction(now + size_of(Instruction))
            if now.op == Op.PREFER_NEXT:
                onward = instruction_at(now.first)
            elif now.op != Op.PREFER_JUMP:
                at = retried(now, text, at, top.other)
                if at not in (-1, top.other):
                    top = with_choice(top, now, at, top.other)
        now = onward


@inline
def retried(now: Instruction, text: Text, at: int, limit: int) -> int:
    if now.op == Op.FEWEST and not holds_character(now.characters, code_at(text, at)):
        return -1
    return next_try(now, text, at - 1 if now.op == Op.MOST else at + 1, limit)


def after_test(now: Instruction, at: int, top: Choice) -> int:
    """The position after an instruction that leaves no choice behind, or -1."""
    text, stop = scanner.text, scanner.stop
    if now.op == Op.AGAIN:
        return end_of_repeat(now.first, text, at)
    if now.op == Op.ANCHOR:
        return at if is_at_anchor(now.first, text, at, stop) else -1
    if now.op == Op.NO_BOUNDARY and not stop:  # Versions of Python differ.
        refuse(text)
    if now.op in (Op.BOUNDARY, Op.NO_BOUNDARY):
        return (
            at if is_at_boundary(now.characters, text, at, stop) == (now.op == Op.BOUNDARY) else -1
        )
    inner = Instruction(now + size_of(Instruction))
    is_found = at >= now.second and end_of_match(inner, at - now.second, top, 0) >= 0
    return at if is_found == (now.op == Op.REQUIRE) else -1


def marks_of_match(
    script: Data, text: Value, start: int, last_start: int, least_end: int, stop: int
) -> Value:
    """Of the first match that begins by `last_start` and ends at `least_end` or later, or None."""
    header, count = Script(script.data), 2 * Script(script.data).groups + 3
    scanner.script, scanner.text, scanner.stop = header, Text(text), stop
    result = sized(TUPLE_HEAD, count)
    marks = scanner.marks = result.items
    for at in range(count):
        marks[at] = -1
    for at in range(start, (min(last_start, 0) if header.is_anchored else last_start) + 1):
        if may_begin(header.opening, Text(text), at, stop):
            poll()
            # The collector's stack is free for the choices, since nothing is allocated meanwhile.
            end = end_of_match(instruction_at(0), at, Choice(space.pending), least_end)
            if end >= 0:
                marks[0], marks[1] = at, end
                for place in range(count):
                    marks[place] = tag(marks[place])
                return result
    return NONE


def text_of_group(text: Value, marks: Sequence, group: int, default: Value) -> Value:
    start, stop = untag(marks.items[2 * group]), untag(marks.items[2 * group + 1])
    return default if start < 0 or stop < 0 else substring(Text(text), start, stop)


def expect_alike(text: Value, source: Value) -> None:
    """A pattern is for `str` or for `bytes`."""
    if kind_of(text) != kind_of(source):
        refuse(text)
