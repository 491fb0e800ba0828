"""Cuts a piece of a file into its lines or its CSV rows, and quotes cells for writing.

A piece of rows ends with a line feed.
"""

from runner.managed.runtime.control import refuse
from runner.managed.runtime.finding import entry_at
from runner.managed.runtime.heap import allocate
from runner.managed.runtime.layout import (
    DICT_HEAD,
    LIST_HEAD,
    NONE,
    STR_HEAD,
    WIDTH_BITS,
    Dict,
    Entry,
    List,
    Sequence,
    Text,
    tag,
)
from runner.managed.runtime.sequences import append, new_list, new_sequence
from runner.managed.runtime.string_methods import replace
from runner.managed.runtime.strings import (
    ascii_character,
    character,
    code_at,
    concatenated,
    copy_bytes,
    is_ascii,
    new_text,
    search,
    substring,
)
from runner.managed.runtime.subset import WORD, Value, Words, inline, ones, scratch, size_of

FEED, RETURN = ord("\n"), ord("\r")
SAW_FEED, SAW_PAIR = 1, 2
_LOW_BITS, _HIGH_BITS = 0x0101010101010101, 0x8080808080808080


def lines_of(text: Text) -> Value:
    lines, start = new_list(), 0
    while start < text.size:
        stop = search(text, ascii_character(FEED), start, text.size) + 1
        stop = stop if stop else text.size
        append(lines, substring(text, start, stop))
        start = stop
    return lines


@inline
def next_mark(text: Text, at: int, mark: int) -> int:
    """Where it or a line's end comes next. Narrow text is searched a word at a time."""
    while True:
        if not text.head & WIDTH_BITS:
            word = Words(text.data + at)[0]
            other = word ^ mark * _LOW_BITS
            lows = word - (RETURN + 1) * _LOW_BITS & ~word
            found = (lows | other - _LOW_BITS & ~other) & _HIGH_BITS
            at += ones(found - 1 & ~found) // WORD
            if not found:
                continue
        if code_at(text, at) in (mark, FEED, RETURN):
            return at
        at += 1


@inline
def cell_between(text: Text, start: int, stop: int) -> Text:
    if stop - start < 2 or not is_ascii(text):
        return substring(text, start, stop)
    cell = new_text(STR_HEAD, stop - start)
    copy_bytes(cell.data, text.data + start, stop - start)
    return cell


@inline
def quoted_cell(text: Text, start: int, quote: int, row: List, counts: Words) -> int:
    """Add the cell that opens at `start`. Gives where it ends, or -1 if it is unusual."""
    has_doubles, at = False, start + 1
    while at < text.size and (code := code_at(text, at := next_mark(text, at, quote))) != RETURN:
        at += 1
        if code == FEED:
            counts[0], counts[1] = counts[0] + 1, counts[1] | SAW_FEED
        elif code == quote and code_at(text, at) == quote:
            has_doubles, at = True, at + 1
        elif code == quote:
            cell, mark = cell_between(text, start + 1, at - 1), character(quote)
            append(row, replace(cell, concatenated(mark, mark), mark, -1) if has_doubles else cell)
            return at
    return -1


def rows_of(text: Text, delimiter: int, quote: int, longest: int, report: List) -> Value:
    """None if `csv` must read it. The report gets the number of lines, and their endings."""
    rows, counts, at, width = new_list(), scratch(2), 0, 1
    counts[0] = counts[1] = 0
    while at < text.size:
        row = List(new_sequence(LIST_HEAD, 0, width | 1))
        code = delimiter if code_at(text, at) not in (FEED, RETURN) else code_at(text, at)
        at += int(code != delimiter)
        while code == delimiter:
            if code_at(text, start := at) == quote:
                at = quoted_cell(text, start, quote, row, counts)
            else:
                at = next_mark(text, start, delimiter)
                append(row, cell_between(text, start, at))
            if at < 0 or at - start > longest:
                return NONE
            code, at = code_at(text, at), at + 1
        if code != FEED and not (code == RETURN and code_at(text, at) == FEED):
            return NONE
        counts[0], counts[1] = counts[0] + 1, counts[1] | (SAW_FEED if code == FEED else SAW_PAIR)
        at, width = at + int(code == RETURN), row.size
        append(rows, row)
    append(report, tag(counts[0]))
    append(report, tag(counts[1]))
    return rows


def record_like(blank: Dict, cells: Sequence) -> Value:
    """A dict with the same keys. With no room to spare, it can share the index of the blank one."""
    record = Dict(allocate(size_of(Dict) + blank.size * size_of(Entry)))
    record.head, record.entries, record.factory = DICT_HEAD, Entry(record + size_of(Dict)), NONE
    record.size, record.used = blank.size, blank.size
    record.index, record.mask = blank.index, blank.mask
    for at in range(blank.size):
        old, new = entry_at(blank, at), entry_at(record, at)
        new.key, new.value, new.hash = old.key, cells.items[at], old.hash
    return record


def cell_text(text: Text, delimiter: Text) -> Value:
    """As `csv.writer` writes it. Versions differ over some of the lowest codes."""
    must_quote, mark = False, ascii_character(ord('"'))
    for at in range(text.size):
        code = code_at(text, at)
        if code in (0, FEED, RETURN):
            refuse(text)
        must_quote = must_quote or code in (ord('"'), code_at(delimiter, 0))
    if not must_quote:
        return text
    doubled = Text(replace(text, mark, concatenated(mark, mark), -1))
    return concatenated(concatenated(mark, doubled), mark)
