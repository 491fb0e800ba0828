"""The methods of `str`. Those that need Unicode's tables leave other text than ASCII to CPython."""

from runner.managed.marks import speeds_up
from runner.managed.runtime.dicts import is_plain
from runner.managed.runtime.finding import find
from runner.managed.runtime.layout import (
    FALSE,
    MISSING,
    NONE,
    STR,
    STR_HEAD,
    TRUE,
    TUPLE,
    TUPLE_HEAD,
    Dict,
    Sequence,
    Text,
    as_bool,
    is_kind,
    is_small,
    kind_of,
    tag,
    untag,
)
from runner.managed.runtime.sequences import append, as_index, new_list, sized, turn_round
from runner.managed.runtime.strings import (
    ascii_character,
    character,
    code_at,
    concatenated,
    is_ascii,
    joined,
    new_text,
    repeated_text,
    search,
    search_back,
    stands_at,
    substring,
)
from runner.managed.runtime.subset import Value, below, inline

LOWER, UPPER, DIGIT, SPACE, OTHER = 1, 2, 4, 8, 16
_CASE = ord("a") - ord("A")


@inline
def is_space(code: int) -> bool:
    if code <= ord(" "):
        return code >= 0x1C or 0x09 <= code <= 0x0D
    if code < 0x85:
        return False
    return code in (0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000) or (
        0x2000 <= code <= 0x200A
    )


@inline
def is_lower(code: int) -> bool:
    return below(code - ord("a"), 26)


@inline
def is_upper(code: int) -> bool:
    return below(code - ord("A"), 26)


def sorts_in(text: Text) -> int:
    found = 0
    for at in range(text.size):
        code = text.data[at]
        if is_lower(code) or is_upper(code):
            found |= LOWER if is_lower(code) else UPPER
        else:
            found |= DIGIT if below(code - ord("0"), 10) else SPACE if is_space(code) else OTHER
    return found


@inline
def consists_of(text: Text, wanted: int, barred: int) -> Value:
    if not is_ascii(text):
        return MISSING
    found = sorts_in(text)
    return as_bool(found & wanted != 0 and not found & barred)


@speeds_up("str.isdigit", "str.isdecimal", "str.isnumeric")
def is_all_digits(text: Text) -> Value:
    return consists_of(text, DIGIT, ~DIGIT)


@speeds_up("str.isalpha")
def is_all_letters(text: Text) -> Value:
    return consists_of(text, LOWER | UPPER, ~(LOWER | UPPER))


@speeds_up("str.isalnum")
def is_alphanumeric(text: Text) -> Value:
    return consists_of(text, LOWER | UPPER | DIGIT, SPACE | OTHER)


@speeds_up("str.isspace")
def is_all_space(text: Text) -> Value:
    return consists_of(text, SPACE, ~SPACE)


@speeds_up("str.islower")
def is_in_lower_case(text: Text) -> Value:
    return consists_of(text, LOWER, UPPER)


@speeds_up("str.isupper")
def is_in_upper_case(text: Text) -> Value:
    return consists_of(text, UPPER, LOWER)


@inline
def recased(text: Text, first: int, change: int) -> Value:
    if not is_ascii(text):
        return MISSING
    result = new_text(STR_HEAD, text.size)
    source, target = text.data, result.data
    for at in range(text.size):
        target[at] = source[at] + (change if below(source[at] - first, 26) else 0)
    return result


@speeds_up("str.lower", "str.casefold")
def in_lower_case(text: Text) -> Value:
    return recased(text, ord("A"), _CASE)


@speeds_up("str.upper")
def in_upper_case(text: Text) -> Value:
    return recased(text, ord("a"), -_CASE)


@speeds_up("str.capitalize")
def capitalized(text: Text) -> Value:
    result = Text(in_lower_case(text))
    if result and result.size and is_lower(result.data[0]):
        result.data[0] -= _CASE
    return result


@speeds_up("str.title")
def in_title_case(text: Text) -> Value:
    result, is_in_word = Text(in_lower_case(text)), False
    for at in range(result.size if result else 0):
        is_letter = is_lower(result.data[at])
        result.data[at] -= _CASE if is_letter and not is_in_word else 0
        is_in_word = is_letter
    return result


@inline
def is_space_at(text: Text, at: int) -> bool:
    """`bytes` have fewer kinds of it."""
    code = code_at(text, at)
    return is_space(code) and (code <= ord("\r") or code == ord(" ") or kind_of(text) == STR)


@inline
def is_stripped(text: Text, place: int, characters: Value) -> bool:
    if characters == NONE:
        return is_space_at(text, place)
    code = code_at(text, place)
    for at in range(Text(characters).size):
        if code_at(Text(characters), at) == code:
            return True
    return False


def stripped(text: Text, characters: Value, left: bool, right: bool) -> Value:
    if characters != NONE and kind_of(characters) != kind_of(text):
        return MISSING
    start, stop = 0, text.size
    while left and start < stop and is_stripped(text, start, characters):
        start += 1
    while right and start < stop and is_stripped(text, stop - 1, characters):
        stop -= 1
    return substring(text, start, stop)


@speeds_up("str.strip")
def strip(text: Text, characters: Value = NONE, /) -> Value:
    return stripped(text, characters, True, True)


@speeds_up("str.lstrip")
def strip_left(text: Text, characters: Value = NONE, /) -> Value:
    return stripped(text, characters, True, False)


@speeds_up("str.rstrip")
def strip_right(text: Text, characters: Value = NONE, /) -> Value:
    return stripped(text, characters, False, True)


@speeds_up("str.split")
def split(text: Text, sep: Value = NONE, maxsplit: int = -1) -> Value:
    parts, start, size = new_list(), 0, text.size
    if sep == NONE:
        while True:
            while start < size and is_space_at(text, start):
                start += 1
            if start == size:
                return parts
            stop = size if parts.size == maxsplit else start
            while stop < size and not is_space_at(text, stop):
                stop += 1
            append(parts, substring(text, start, stop))
            start = stop
    if not (kind_of(sep) == kind_of(text) and Text(sep).size):
        return MISSING
    while parts.size != maxsplit and (stop := search(text, Text(sep), start, size)) >= 0:
        append(parts, substring(text, start, stop))
        start = stop + Text(sep).size
    append(parts, substring(text, start, size))
    return parts


@speeds_up("str.rsplit")
def split_from_right(text: Text, sep: Value = NONE, maxsplit: int = -1) -> Value:
    if not (is_kind(sep, STR) and Text(sep).size):
        return MISSING
    parts, stop = new_list(), text.size
    while parts.size != maxsplit and (start := search_back(text, Text(sep), 0, stop)) >= 0:
        append(parts, substring(text, start + Text(sep).size, stop))
        stop = start
    append(parts, substring(text, 0, stop))
    turn_round(parts)
    return parts


@speeds_up("str.splitlines")
def split_lines(text: Text, keepends: Value = FALSE) -> Value:
    if keepends not in (FALSE, TRUE):  # Versions of Python differ in what else they take.
        return MISSING
    lines, start = new_list(), 0
    while start < text.size:
        stop = start
        while stop < text.size and not ends_line(code_at(text, stop)):
            stop += 1
        is_pair = stop + 1 < text.size and code_at(text, stop) == ord("\r")
        after = min(stop + 1 + int(is_pair and code_at(text, stop + 1) == ord("\n")), text.size)
        append(lines, substring(text, start, after if keepends == TRUE else stop))
        start = after
    return lines


@inline
def ends_line(code: int) -> bool:
    return 0x0A <= code <= 0x0D or 0x1C <= code <= 0x1E or code in (0x85, 0x2028, 0x2029)


@speeds_up("str.removeprefix")
def without_prefix(text: Text, part: Text, /) -> Value:
    is_there = has_at_end(text, part, 0, text.size, False) == TRUE
    return substring(text, part.size if is_there else 0, text.size)


@speeds_up("str.removesuffix")
def without_suffix(text: Text, part: Text, /) -> Value:
    is_there = has_at_end(text, part, 0, text.size, True) == TRUE
    return substring(text, 0, text.size - (part.size if is_there else 0))


@speeds_up("str.replace")
def replace(text: Text, old: Text, new: Text, most: int = -1, /) -> Value:
    if search(text, old, 0, text.size) < 0:
        return text
    parts = Sequence(split(text, old, most))
    return joined(new, parts.items, parts.size) if parts else MISSING


def parted(text: Text, separator: Text, at: int, whole: int) -> Value:
    if not separator.size:
        return MISSING
    parts = sized(TUPLE_HEAD, 3)
    for place in range(3):
        parts.items[place] = text if place == whole else substring(text, 0, 0)
    if at >= 0:
        parts.items[0], parts.items[1] = substring(text, 0, at), separator
        parts.items[2] = substring(text, at + separator.size, text.size)
    return parts


@speeds_up("str.partition")
def partition(text: Text, separator: Text, /) -> Value:
    return parted(text, separator, search(text, separator, 0, text.size), 0)


@speeds_up("str.rpartition")
def partition_from_right(text: Text, separator: Text, /) -> Value:
    return parted(text, separator, search_back(text, separator, 0, text.size), 2)


@inline
def start_in(text: Text, start: Value) -> int:
    index = 0 if start == NONE else as_index(start)
    return max(index + text.size, 0) if index < 0 else index


@inline
def stop_in(text: Text, stop: Value) -> int:
    return text.size if stop == NONE else min(start_in(text, stop), text.size)


@speeds_up("str.find")
def find_in(text: Text, part: Text, start: Value = NONE, stop: Value = NONE, /) -> int:
    return search(text, part, start_in(text, start), stop_in(text, stop))


@speeds_up("str.rfind")
def find_from_right(text: Text, part: Text, start: Value = NONE, stop: Value = NONE, /) -> int:
    return search_back(text, part, start_in(text, start), stop_in(text, stop))


@speeds_up("str.index")
def index_in_text(text: Text, part: Text, start: Value = NONE, stop: Value = NONE, /) -> Value:
    found = find_in(text, part, start, stop)
    return tag(found) if found >= 0 else MISSING


@speeds_up("str.count")
def count_in_text(text: Text, part: Text, start: Value = NONE, stop: Value = NONE, /) -> Value:
    count, at, end = 0, start_in(text, start), stop_in(text, stop)
    if not part.size:
        return MISSING
    if part.size == 1 and is_ascii(text) and is_ascii(part):
        data, code = text.data, part.data[0]
        for place in range(at, end):
            count += int(data[place] == code)
        return tag(count)
    while (at := search(text, part, at, end)) >= 0:
        count, at = count + 1, at + part.size
    return tag(count)


def has_at_end(text: Text, part: Value, start: int, stop: int, is_last: bool) -> Value:
    if is_kind(part, STR):
        at = stop - Text(part).size if is_last else start
        return as_bool(stop - start >= Text(part).size and stands_at(text, at, Text(part)))
    if not is_kind(part, TUPLE):
        return MISSING
    for number in range(Sequence(part).size):
        choice = Sequence(part).items[number]
        if not is_kind(choice, STR):
            return MISSING
        if has_at_end(text, choice, start, stop, is_last) == TRUE:
            return TRUE
    return FALSE


@speeds_up("str.startswith")
def starts_with(text: Text, part: Value, start: Value = NONE, stop: Value = NONE, /) -> Value:
    return has_at_end(text, part, start_in(text, start), stop_in(text, stop), False)


@speeds_up("str.endswith")
def ends_with(text: Text, part: Value, start: Value = NONE, stop: Value = NONE, /) -> Value:
    return has_at_end(text, part, start_in(text, start), stop_in(text, stop), True)


def padded(text: Text, fill: Text, left: int, right: int) -> Text:
    return concatenated(concatenated(repeated_text(fill, left), text), repeated_text(fill, right))


@speeds_up("str.zfill")
def zero_filled(text: Text, width: int, /) -> Value:
    if text.size and code_at(text, 0) in (ord("+"), ord("-")):
        return MISSING
    return padded(text, ascii_character(ord("0")), width - text.size, 0)


@speeds_up("str.translate")
def translated(text: Text, table: Dict, /) -> Value:
    if not (is_ascii(text) and is_plain(table)):
        return MISSING
    result, size = new_text(STR_HEAD, text.size), 0
    for at in range(text.size):
        code = text.data[at]
        if entry := find(table, tag(code), code):
            if entry.value == NONE:
                continue
            if not (is_small(entry.value) and below(untag(entry.value), 128)):
                return MISSING
            code = untag(entry.value)
        result.data[size] = code
        size += 1
    result.size = size
    return result


@speeds_up("ord")
@inline
def code_of_character(text: Text, /) -> Value:
    return tag(code_at(text, 0)) if text.size == 1 else MISSING


@speeds_up("chr")
def character_of_code(code: int, /) -> Value:
    return character(code) if below(code, 0x110000) else MISSING


@speeds_up("str.isascii")
def is_all_ascii(text: Text, /) -> bool:
    return is_ascii(text)
