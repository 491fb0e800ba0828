"""`re`. A pattern that has no script stays CPython's own, and so do its matches."""

import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from runner.cpython.patterns import template_parts
from runner.managed.iterators import Feeder
from runner.managed.library.native import (
    as_small,
    expect_alike,
    is_exact_text,
    is_instance,
    is_small,
    marks_of_match,
    notes,
    text_of_group,
    unsupported,
)
from runner.managed.marks import stands_for
from runner.managed.patterns import script_for

WANTS_KEYWORDS = sys.version_info >= (3, 13)
"""Whether a count or flags that are given by position bring a warning."""
MOST_NOTES, ENDLESS = 2000, 2**61
RealPattern: Any = re.Pattern
RealMatch: Any = re.Match


def _facts(real: re.Pattern[Any]) -> tuple[object, ...] | None:
    is_plain = type(real.pattern) in (str, bytes)
    if not (script := is_plain and script_for(real.pattern, real.flags, real.groups)):
        return None
    return real.pattern, real.flags, real.groups, script, tuple(real.groupindex.items())


def _facts_or_pattern(source: Any, flags: int) -> object:
    return _facts(real := re.compile(source, flags)) or real


def _parts_of(template: Any, source: Any, flags: int) -> tuple[object, ...] | None:
    try:
        return tuple(template_parts(template, re.compile(source, flags)))
    except (re.error, IndexError):
        return None


_compile, _read_template = Feeder(list, _facts_or_pattern), Feeder(list, _parts_of)
_hash_of = Feeder(list, lambda source, flags: hash(re.compile(source, flags)))


def _noted(key: Any, value: Any) -> Any:
    known: Any = notes()
    if len(known) > MOST_NOTES:
        known.clear()
    known[key] = value
    return value


@stands_for("re.Pattern")
class RegularExpression:
    __slots__ = ("pattern", "flags", "groups", "_script", "_names")  # noqa: RUF023

    def __init__(self, facts: Any) -> None:
        self.pattern, self.flags, self.groups, self._script, self._names = facts

    def _first(self, way: Any, string: Any, pos: Any, endpos: Any) -> Any:
        expect_alike(string, self.pattern)
        start, stop = _within(string, pos), _within(string, endpos)
        if start > stop:
            unsupported(endpos)
        last_start, least_end = stop if way == "search" else start, stop * (way == "fullmatch")
        marks = marks_of_match(self._script, string, start, last_start, least_end, stop)
        return marks and RealMatch(self, string, start, stop, marks, way)

    def _after(self, string: Any, marks: Any, stop: Any) -> Any:
        """No empty match comes twice in one place."""
        least_end = marks[1] + (marks[0] == marks[1])
        return marks_of_match(self._script, string, marks[1], stop, least_end, stop)

    def _opening(self, string: Any, start: Any, stop: Any) -> Any:
        expect_alike(string, self.pattern)
        if start > stop:
            unsupported(stop)
        return marks_of_match(self._script, string, start, stop, 0, stop)

    @stands_for("re.Pattern.match")
    def match(self, string: Any, pos: Any = 0, endpos: Any = ENDLESS) -> Any:
        return self._first("match", string, pos, endpos)

    @stands_for("re.Pattern.fullmatch")
    def fullmatch(self, string: Any, pos: Any = 0, endpos: Any = ENDLESS) -> Any:
        return self._first("fullmatch", string, pos, endpos)

    @stands_for("re.Pattern.search")
    def search(self, string: Any, pos: Any = 0, endpos: Any = ENDLESS) -> Any:
        return self._first("search", string, pos, endpos)

    @stands_for("re.Pattern.finditer")
    def finditer(self, string: Any, pos: Any = 0, endpos: Any = ENDLESS) -> Any:
        expect_alike(string, self.pattern)
        return _matches(self, string, _within(string, pos), _within(string, endpos))

    @stands_for("re.Pattern.findall")
    def findall(self, string: Any, pos: Any = 0, endpos: Any = ENDLESS) -> Any:
        expect_alike(string, self.pattern)
        found, stop, groups, nothing = [], _within(string, endpos), self.groups, string[:0]
        marks = self._opening(string, _within(string, pos), stop)
        while marks:
            if groups > 1:
                found.append(_groups(string, marks, nothing))
            else:
                found.append(text_of_group(string, marks, groups, nothing))
            marks = self._after(string, marks, stop)
        return found

    @stands_for("re.Pattern.split")
    def split(self, string: Any, maxsplit: Any = 0) -> Any:
        expect_alike(string, self.pattern)
        parts, done, left = [], 0, as_small(maxsplit) or ENDLESS
        marks = self._opening(string, 0, len(string))
        while marks and left > 0:
            parts.append(string[done : marks[0]])
            if self.groups:
                parts += _groups(string, marks, None)
            done, left, marks = marks[1], left - 1, self._after(string, marks, len(string))
        parts.append(string[done:])
        return parts

    @stands_for("re.Pattern.sub")
    def sub(self, repl: Any, string: Any, count: Any = 0) -> Any:
        return self.subn(repl, string, count)[0]

    @stands_for("re.Pattern.subn")
    def subn(self, repl: Any, string: Any, count: Any = 0) -> Any:
        expect_alike(string, self.pattern)
        template = _template(self, repl) if isinstance(repl, (str, bytes)) else None
        if template is None and not callable(repl):
            unsupported(repl)
        parts, done, made, most, nothing = [], 0, 0, as_small(count) or ENDLESS, string[:0]
        marks = self._opening(string, 0, len(string))
        while marks and made < most:
            parts.append(string[done : marks[0]])
            if template is None:
                parts.append(repl(RealMatch(self, string, 0, len(string), marks, made)))
            for part in template or ():
                parts.append(
                    text_of_group(string, marks, part, nothing) if is_small(part) else part
                )
            done, made, marks = marks[1], made + 1, self._after(string, marks, len(string))
        if not made:
            return string, 0
        parts.append(string[done:])
        return nothing.join(parts), made

    def __eq__(self, other: Any) -> Any:
        if not is_instance(other) or type(other) is not type(self):
            return unsupported(other)
        return self.pattern == other.pattern and self.flags == other.flags

    def __hash__(self) -> Any:
        return _hash_of((self.pattern, self.flags))

    host_fields = staticmethod(_facts)

    @staticmethod
    def host_object(source: Any, flags: int, *_: object) -> object:
        return re.compile(source, flags)


def _within(string: Any, position: Any) -> Any:
    return min(max(as_small(position), 0), len(string))


def _groups(string: Any, marks: Any, default: Any) -> Any:
    return tuple([text_of_group(string, marks, at, default) for at in range(1, len(marks) >> 1)])


def _matches(pattern: Any, string: Any, start: Any, stop: Any) -> Iterator[Any]:
    marks, number = pattern._opening(string, start, stop), 0
    while marks:
        yield RealMatch(pattern, string, start, stop, marks, number)
        marks, number = pattern._after(string, marks, stop), number + 1


def _template(pattern: Any, text: Any) -> Any:
    expect_alike(text, pattern.pattern)
    if ("\\" if isinstance(text, str) else b"\\") not in text:
        return (text,)
    key = text, pattern.pattern, pattern.flags
    known: Any = notes()
    return known.get(key) or _noted(key, _read_template(key) or unsupported(text))


@stands_for("re.Match")
class Found:
    """Its `_way` is the method that found it, or its number among all the string's matches."""

    __slots__ = ("re", "string", "pos", "endpos", "_marks", "_way")  # noqa: RUF023

    def __init__(self, re: Any, string: Any, pos: Any, endpos: Any, marks: Any, way: Any) -> None:
        self.re, self.string, self.pos, self.endpos = re, string, pos, endpos
        self._marks, self._way = marks, way

    def _number(self, group: Any) -> Any:
        if is_small(group) and 0 <= group <= self.re.groups:
            return group
        for name, number in self.re._names:
            if name == group:
                return number
        return unsupported(group)

    def __getitem__(self, group: Any) -> Any:
        return text_of_group(self.string, self._marks, self._number(group), None)

    def group(self, first: Any = 0, /, *others: Any) -> Any:
        return (self[first], *[self[other] for other in others]) if others else self[first]

    def groups(self, default: Any = None) -> Any:
        return _groups(self.string, self._marks, default)

    def groupdict(self, default: Any = None) -> Any:
        string, marks = self.string, self._marks
        return {name: text_of_group(string, marks, at, default) for name, at in self.re._names}

    def start(self, group: Any = 0, /) -> Any:
        return self._marks[2 * self._number(group)]

    def end(self, group: Any = 0, /) -> Any:
        return self._marks[2 * self._number(group) + 1]

    def span(self, group: Any = 0, /) -> Any:
        return self.start(group), self.end(group)

    @property
    def lastindex(self) -> Any:
        return self._marks[-1] if self._marks[-1] > 0 else None

    @property
    def lastgroup(self) -> Any:
        for name, number in self.re._names:
            if number == self._marks[-1]:
                return name
        return None

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...] | None:
        if type(real.string) is not type(real.re.pattern) or not _facts(real.re):
            return None
        marks = (*(at for span in real.regs for at in span), real.lastindex or -1)
        return real.re, real.string, real.pos, real.endpos, marks, None

    @staticmethod
    def host_object(pattern: Any, string: Any, pos: int, endpos: int, _: Any, way: Any) -> object:
        if type(way) is int:
            return _match_numbered(way, pattern, string, pos, endpos)
        return getattr(pattern, way)(string, pos, endpos)


@lru_cache(1)
def _search_of(pattern: Any, *subject: Any) -> tuple[list[object], Iterator[object]]:
    """The matches that have been found so far, and the rest."""
    return [], pattern.finditer(*subject)


def _match_numbered(number: int, *search: Any) -> object:
    """Each is given out once, since two searches never share a match."""
    found, rest = _search_of(*search)
    found += islice(rest, max(0, number + 1 - len(found)))
    if (wanted := found[number]) is None:
        _search_of.cache_clear()
        return _match_numbered(number, *search)
    found[number] = None
    return wanted


@stands_for("re.compile")
def compile_(pattern: Any, flags: Any = 0) -> Any:
    flags = int(flags) if not is_small(flags) and isinstance(flags, int) else flags
    if not (is_exact_text(pattern) or isinstance(pattern, bytes)):
        return unsupported(flags) if flags or not isinstance(pattern, RealPattern) else pattern
    key = (pattern, as_small(flags)) if flags else pattern
    known: Any = notes()
    if (found := known.get(key)) is None:
        facts = _compile((pattern, flags))
        found = _noted(key, RealPattern(facts) if isinstance(facts, tuple) else facts)
    return found


@stands_for("re.match")
def match(pattern: Any, string: Any, flags: Any = 0) -> Any:
    return compile_(pattern, flags).match(string)


@stands_for("re.fullmatch")
def fullmatch(pattern: Any, string: Any, flags: Any = 0) -> Any:
    return compile_(pattern, flags).fullmatch(string)


@stands_for("re.search")
def search(pattern: Any, string: Any, flags: Any = 0) -> Any:
    return compile_(pattern, flags).search(string)


@stands_for("re.findall")
def findall(pattern: Any, string: Any, flags: Any = 0) -> Any:
    return compile_(pattern, flags).findall(string)


@stands_for("re.finditer")
def finditer(pattern: Any, string: Any, flags: Any = 0) -> Any:
    return compile_(pattern, flags).finditer(string)


@stands_for("re.split")
def split(pattern: Any, string: Any, *given: Any, maxsplit: Any = 0, flags: Any = 0) -> Any:
    return compile_(pattern, flags).split(string, _count(given, maxsplit) if given else maxsplit)


@stands_for("re.sub")
def sub(pattern: Any, repl: Any, string: Any, *given: Any, count: Any = 0, flags: Any = 0) -> Any:
    return compile_(pattern, flags).sub(repl, string, _count(given, count) if given else count)


@stands_for("re.subn")
def subn(pattern: Any, repl: Any, string: Any, *given: Any, count: Any = 0, flags: Any = 0) -> Any:
    return compile_(pattern, flags).subn(repl, string, _count(given, count) if given else count)


def _count(given: Any, named: Any) -> Any:
    return unsupported(given) if WANTS_KEYWORDS or named or len(given) > 1 else given[0]
