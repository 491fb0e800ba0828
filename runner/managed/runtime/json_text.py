"""Reading and writing JSON. CPython is asked for all that is unusual, and so for each error."""

from runner.managed.marks import speeds_up
from runner.managed.runtime.bigints import from_signed
from runner.managed.runtime.control import ascend, descend_through_c, poll
from runner.managed.runtime.decimals import decimal_value, put_digits
from runner.managed.runtime.dicts import get, new_dict, store
from runner.managed.runtime.finding import entry_at
from runner.managed.runtime.formatting import repr_of
from runner.managed.runtime.heap import from_float
from runner.managed.runtime.layout import (
    DICT,
    DICT_HEAD,
    FALSE,
    MISSING,
    NONE,
    STR,
    STR_HEAD,
    TRUE,
    Dict,
    List,
    Sequence,
    Text,
    float_in,
    is_finite,
    is_float,
    is_int,
    is_kind,
    is_sequence,
    is_small,
)
from runner.managed.runtime.sequences import append, list_of, new_list
from runner.managed.runtime.sorting import sort
from runner.managed.runtime.strings import (
    ascii_character,
    ascii_text,
    code_at,
    concatenated,
    form_for,
    new_text,
    picked,
    put_code,
    run_together,
    substring,
)
from runner.managed.runtime.subset import (
    WORD,
    Bytes,
    Struct,
    Value,
    below,
    inline,
    scratch,
    size_of,
)

_QUOTE, _BACKSLASH = ord('"'), ord("\\")
_MOST_DIGITS = 18


class Document(Struct):
    text: Text
    at: int


class Style(Struct):
    pieces: List
    comma: Text
    colon: Text
    indent: Value
    sorts: int
    escapes_wide: int


@inline
def peek(document: Document) -> int:
    return code_at(document.text, document.at) if document.at < document.text.size else -1


@inline
def takes(document: Document, code: int) -> bool:
    is_there = peek(document) == code
    document.at += int(is_there)
    return is_there


@inline
def skip_space(document: Document) -> None:
    while peek(document) in (ord(" "), ord("\n"), ord("\r"), ord("\t")):
        document.at += 1


@speeds_up("json.loads")
def from_json(text: Text, /) -> Value:
    document = Document(scratch(size_of(Document) // WORD))
    document.text, document.at = text, 0
    value = read_value(document)
    return value if document.at == text.size else MISSING


def read_value(document: Document) -> Value:
    """With the space around it."""
    skip_space(document)
    first = peek(document)
    if first == _QUOTE:
        value = read_string(document)
    elif first in (ord("{"), ord("[")):
        depth = descend_through_c(1)
        document.at += 1
        skip_space(document)
        value = read_object(document) if first == ord("{") else read_array(document)
        ascend(depth)
    elif first == ord("t"):
        value = read_word(document, Bytes("true"), TRUE)
    elif first == ord("f"):
        value = read_word(document, Bytes("false"), FALSE)
    elif first == ord("n"):
        value = read_word(document, Bytes("null"), NONE)
    else:
        value = read_number(document)
    skip_space(document)
    return value


def read_word(document: Document, word: Bytes, value: Value) -> Value:
    at = 0
    while word[at] and takes(document, word[at]):
        at += 1
    return MISSING if word[at] else value


def read_array(document: Document) -> Value:
    items = new_list()
    while items.size or not takes(document, ord("]")):
        poll()
        if not (item := read_value(document)):
            return MISSING
        append(items, item)
        if not takes(document, ord(",")):
            return items if takes(document, ord("]")) else MISSING
    return items


def read_object(document: Document) -> Value:
    table = new_dict(DICT_HEAD, 7)
    while table.size or not takes(document, ord("}")):
        skip_space(document)
        key = read_string(document) if peek(document) == _QUOTE else MISSING
        skip_space(document)
        if not (key and takes(document, ord(":")) and (value := read_value(document))):
            return MISSING
        store(table, key, value)
        if not takes(document, ord(",")):
            return table if takes(document, ord("}")) else MISSING
    return table


def read_string(document: Document) -> Value:
    text, start, has_escapes = document.text, document.at + 1, False
    at = start
    while at < text.size and (code := code_at(text, at)) != _QUOTE:
        if code < ord(" "):
            return MISSING
        has_escapes, at = has_escapes or code == _BACKSLASH, at + 1 + int(code == _BACKSLASH)
    if at >= text.size:
        return MISSING
    document.at = at + 1
    return unescaped(text, start, at) if has_escapes else substring(text, start, at)


def unescaped(text: Text, at: int, stop: int) -> Value:
    wide, size = new_text(STR_HEAD | form_for(0x10000), stop - at), 0
    while at < stop:
        code, at = code_at(text, at), at + 1
        if code == _BACKSLASH and code_at(text, at) != ord("u"):
            code, at = meaning_of(code_at(text, at)), at + 1
        elif code == _BACKSLASH:
            code, at = coded_at(text, at - 1, stop), at + 5
            if below(code - 0xD800, 0x400) and below(
                low := coded_at(text, at, stop) - 0xDC00, 0x400
            ):
                code, at = 0x10000 + (code - 0xD800 << 10 | low), at + 6
        if code < 0:
            return MISSING
        put_code(wide, size, code)
        size += 1
    return picked(wide, 0, 1, size)


@inline
def meaning_of(letter: int) -> int:
    for code in range(ord("\b"), ord("\r") + 1):
        if letter_for(code) == letter and letter:
            return code
    return letter if letter in (_QUOTE, _BACKSLASH, ord("/")) else -1


@inline
def letter_for(code: int) -> int:
    """What follows the backslash in a short escape, or 0."""
    if code in (_QUOTE, _BACKSLASH):
        return code
    return Bytes("btn fr")[code - ord("\b")] if code in (8, 9, 10, 12, 13) else 0


def coded_at(text: Text, at: int, stop: int) -> int:
    """The code that an escape with four digits gives, or -1."""
    if at + 6 > stop or code_at(text, at) != _BACKSLASH or code_at(text, at + 1) != ord("u"):
        return -1
    code = 0
    for place in range(at + 2, at + 6):
        digit, letter = code_at(text, place) - ord("0"), (code_at(text, place) | 32) - ord("a")
        if not (below(digit, 10) or below(letter, 6)):
            return -1
        code = 16 * code + (digit if below(digit, 10) else letter + 10)
    return code


@inline
def skip_digits(document: Document) -> int:
    start = document.at
    while below(peek(document) - ord("0"), 10):
        document.at += 1
    return document.at - start


def read_number(document: Document) -> Value:
    text, start = document.text, document.at
    is_negative = takes(document, ord("-"))
    digits = 1 if takes(document, ord("0")) else skip_digits(document)
    point = document.at
    if not digits or (takes(document, ord(".")) and not skip_digits(document)):
        return MISSING
    if takes(document, ord("e")) or takes(document, ord("E")):
        document.at += int(peek(document) in (ord("+"), ord("-")))
        if not skip_digits(document):
            return MISSING
    if document.at > point:
        return from_float(decimal_value(substring(text, start, document.at)))
    whole = 0
    for at in range(point - digits, point):
        whole = 10 * whole + code_at(text, at) - ord("0")
    return from_signed(-whole if is_negative else whole) if digits <= _MOST_DIGITS else MISSING


def as_json(
    value: Value, comma: Text, colon: Text, indent: Value, sorts: bool, escapes_wide: bool
) -> Value:
    """None if CPython must write it. An `indent` is text, or None for a single line."""
    style = Style(scratch(size_of(Style) // WORD))
    style.pieces, style.comma, style.colon, style.indent = new_list(), comma, colon, indent
    style.sorts, style.escapes_wide = int(sorts), int(escapes_wide)
    if not write_value(style, value, ascii_character(ord("\n"))):
        return NONE
    return run_together(style.pieces.items, style.pieces.size)


def write_value(style: Style, value: Value, margin: Text) -> bool:
    if is_kind(value, STR):
        write_string(style, Text(value))
    elif is_int(value) or (is_float(value) and is_finite(float_in(value))):
        append(style.pieces, repr_of(value))
    elif value in (NONE, TRUE, FALSE):
        word = "null" if value == NONE else "true" if value == TRUE else "false"
        append(style.pieces, ascii_text(Bytes(word), 4 + int(value == FALSE)))
    elif is_sequence(value) or is_kind(value, DICT):
        depth = descend_through_c(2)
        is_written = write_container(style, value, margin)
        ascend(depth)
        return is_written
    else:
        return False
    return True


def write_container(style: Style, value: Value, margin: Text) -> bool:
    is_table, has_lines = is_kind(value, DICT), style.indent != NONE
    if is_table and not has_plain_keys(Dict(value)):
        return False
    members = Sequence(list_of(value) if is_table else value)
    if is_table and style.sorts:
        sort(List(members), key=NONE, reverse=FALSE)
    inner = concatenated(margin, Text(style.indent)) if has_lines else margin
    append(style.pieces, ascii_character(ord("{") if is_table else ord("[")))
    for at in range(members.size):
        poll()
        member = members.items[at]
        if at:
            append(style.pieces, style.comma)
        if has_lines:
            append(style.pieces, inner)
        if is_table:
            write_string(style, Text(repr_of(member) if is_small(member) else member))
            append(style.pieces, style.colon)
        if not write_value(style, get(Dict(value), member, NONE) if is_table else member, inner):
            return False
    if has_lines and members.size:
        append(style.pieces, margin)
    append(style.pieces, ascii_character(ord("}") if is_table else ord("]")))
    return True


def has_plain_keys(table: Dict) -> bool:
    for number in range(table.first, table.used):
        key = entry_at(table, number).key
        if key and not (is_small(key) or is_kind(key, STR)):
            return False
    return True


def write_string(style: Style, text: Text) -> None:
    done = 0
    append(style.pieces, ascii_character(_QUOTE))
    for at in range(text.size):
        code = code_at(text, at)
        if code < ord(" ") or code in (_QUOTE, _BACKSLASH) or (code > 0x7E and style.escapes_wide):
            append(style.pieces, substring(text, done, at))
            if code > 0xFFFF:
                append(style.pieces, escape_for(0xD800 | code - 0x10000 >> 10))
            append(style.pieces, escape_for(0xDC00 | code & 0x3FF if code > 0xFFFF else code))
            done = at + 1
    append(style.pieces, substring(text, done, text.size))
    append(style.pieces, ascii_character(_QUOTE))


def escape_for(code: int) -> Text:
    room = Bytes(scratch(1))
    room[0], room[1] = _BACKSLASH, letter_for(code) if letter_for(code) else ord("u")
    put_digits(room + 6, code, 16, 4, 0)
    return ascii_text(room, 2 if letter_for(code) else 6)
