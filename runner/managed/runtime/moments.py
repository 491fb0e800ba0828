"""Order, and the usual forms of `strftime` and `strptime`. Dates stay CPython's objects."""

import _locale

from runner.managed.runtime.capi import PyMoment
from runner.managed.runtime.control import object_in
from runner.managed.runtime.decimals import put_digits
from runner.managed.runtime.layout import MISSING, OPAQUE, STR, Text, is_kind
from runner.managed.runtime.libc import memcpy, setlocale
from runner.managed.runtime.numbers import UNDECIDED
from runner.managed.runtime.state import state
from runner.managed.runtime.strings import ascii_text, is_ascii, same_bytes
from runner.managed.runtime.subset import WORD, Bytes, Value, below, inline, scratch

_MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"
_LONGEST_FORMAT = 64
_BLANK, _ISO_SIZE = "1900-01-01T00:00:00.000000+00:00", 32
_ZONE, _FRACTION = 26, 20
_DATA = 25
"""Where a date's bytes begin: two for the year, one for each smaller unit, and three more."""


@inline
def has_english_names() -> bool:
    name = Bytes(setlocale(_locale.LC_TIME, 0))
    return name[0] == ord("C") and name[1] in (0, ord("."))


@inline
def unit_of(directive: int) -> int:
    """From 1 for the month to 5 for the second, or 0."""
    for unit in range(1, 6):
        if Bytes(" mdHMS")[unit] == directive:
            return unit
    return 0


def moment_rank(value: Value) -> int:
    """A number in the order of dates, or of times with no zone, or 0. It is odd for the latter."""
    if not is_kind(value, OPAQUE):
        return 0
    object_ = PyMoment(object_in(value))
    data, is_naive = (
        Bytes(object_ + _DATA),
        object_.type == state.datetime_class and not object_.has_zone & 0xFF,
    )
    if not (is_naive or object_.type == state.date_class):
        return 0
    rank = (data[0] << 8 | data[1]) << 9 | data[2] << 5 | data[3]
    if is_naive:
        rank = (rank << 5 | data[4]) << 12 | data[5] << 6 | data[6]
        rank = rank << 20 | data[7] << 16 | data[8] << 8 | data[9]
    return 2 * rank + int(is_naive)


def order_of_moments(a: Value, b: Value) -> int:
    x, y = moment_rank(a), moment_rank(b)
    return int(x > y) - int(x < y) if x and y and not (x ^ y) & 1 else UNDECIDED


def moment_text(moment: Value, template: Value) -> Value:
    object_ = PyMoment(object_in(moment))
    has_time, data = object_.type == state.datetime_class, Bytes(object_ + _DATA)
    if not (has_time or object_.type == state.date_class) or not is_plain_format(template):
        return MISSING
    letters, year = Text(template), data[0] << 8 | data[1]
    start = end = Bytes(scratch(3 * _LONGEST_FORMAT // WORD))
    at = 0
    while at < letters.size:
        code, directive = letters.data[at], letters.data[at + 1] if at + 1 < letters.size else 0
        unit, size = unit_of(directive), 2
        if code != ord("%") or directive == ord("%"):
            end[0], size = code, 1
        elif unit:
            put_digits(end + 2, data[unit + 1] if has_time or unit <= 2 else 0, 10, 2, 0)
        elif directive == ord("Y") and year >= 1000:
            put_digits(end + (size := 4), year, 10, 4, 0)
        elif directive == ord("f") and has_time:
            put_digits(end + (size := 6), data[7] << 16 | data[8] << 8 | data[9], 10, 6, 0)
        elif directive == ord("b") and has_english_names():
            memcpy(end, Bytes(_MONTHS) + 3 * (data[2] - 1), size := 3)
        else:
            return MISSING
        at, end = at + 1 + int(code == ord("%")), Bytes(end + size)
    return ascii_text(start, end - start)


def is_plain_format(template: Value) -> bool:
    text = Text(template)
    if not (is_kind(text, STR) and is_ascii(text) and text.size <= _LONGEST_FORMAT):
        return False
    for at in range(text.size):
        if not text.data[at]:
            return False
    return True


def in_iso_form(given: Value, template: Value) -> Value:
    """What `fromisoformat` reads as `strptime` reads this, if each number has all its digits.

    The patterns of `strptime` try the longest form of a number first.
    """
    if not (is_plain_format(given) and is_plain_format(template)):
        return MISSING
    text, letters, iso = Text(given), Text(template), Bytes(scratch(_ISO_SIZE // WORD))
    memcpy(iso, Bytes(_BLANK), _ISO_SIZE)
    at, done, seen = 0, 0, 0
    while at < letters.size:
        code, rest, room = letters.data[at], Bytes(text.data + done), text.size - done
        if code != ord("%"):
            size = int(room > 0 and rest[0] == code)
        else:
            at += 1
            directive = letters.data[at] if at < letters.size else 0
            place = place_of(directive)
            size = 0 if seen >> place & 1 else read_field(directive, rest, room, Bytes(iso + place))
            seen |= 1 << place
        if not size:
            return MISSING
        at, done = at + 1, done + size
    if done < text.size or not seen & 1 or not is_real_moment(iso):
        return MISSING
    return ascii_text(iso, _ISO_SIZE if seen >> _ZONE & 1 else _ZONE)


@inline
def place_of(directive: int) -> int:
    if unit := unit_of(ord("m") if directive == ord("b") else directive):
        return 2 + 3 * unit
    return _FRACTION if directive == ord("f") else _ZONE if directive == ord("z") else 0


def read_field(directive: int, rest: Bytes, room: int, target: Bytes) -> int:
    """Gives the number of characters that it took, or 0."""
    if directive == ord("b"):
        for month in range(12 if room >= 3 and has_english_names() else 0):
            if same_bytes(rest, Bytes(_MONTHS) + 3 * month, 3):
                put_digits(target + 2, month + 1, 10, 2, 0)
                return 3
        return 0
    if directive == ord("z"):  # It must end the text, since seconds may follow its minutes.
        if room != 5 or rest[0] not in (ord("+"), ord("-")) or digits_at(Bytes(rest + 1), 4) < 4:
            return 0
        memcpy(target, rest, 3)
        memcpy(target + 4, rest + 3, 2)
        return room
    most = 4 if directive == ord("Y") else 6 if directive == ord("f") else 2
    size = digits_at(rest, min(most, room))
    memcpy(target, rest, size)
    is_whole = size == most and (most > 2 or unit_of(directive) != 0)
    return size if is_whole or directive == ord("f") else 0


@inline
def digits_at(data: Bytes, most: int) -> int:
    count = 0
    while count < most and below(data[count] - ord("0"), 10):
        count += 1
    return count


@inline
def pair_at(iso: Bytes, at: int) -> int:
    return 10 * (iso[at] - ord("0")) + iso[at + 1] - ord("0")


def is_real_moment(iso: Bytes) -> bool:
    year, month = 100 * pair_at(iso, 0) + pair_at(iso, 2), pair_at(iso, 5)
    is_leap = not year % 4 and (year % 100 != 0 or not year % 400)
    days = 28 + int(is_leap) if month == 2 else 30 if month in (4, 6, 9, 11) else 31
    is_date = year > 0 and 1 <= month <= 12 and 1 <= pair_at(iso, 8) <= days
    is_time = pair_at(iso, 11) < 24 and pair_at(iso, 14) < 60 and pair_at(iso, 17) < 60
    return is_date and is_time and pair_at(iso, _ZONE + 1) < 24 and pair_at(iso, _ZONE + 4) < 60
