"""Turns a regular expression into a script for the runtime's scanner.

CPython reads the pattern, and says which characters each of its classes holds. A form in which
its engine may part from plain backtracking gets no script, and CPython is asked for each match.
"""

import re
from array import array
from functools import cache, lru_cache, reduce
from hashlib import blake2b
from operator import or_
from typing import Any, NamedTuple

from runner.cpython.patterns import Node, compiled_aside, is_unbounded, parsed, width_of
from runner.managed.runtime.scanning import NARROW, Anchor, Instruction, Op, Script
from runner.managed.runtime.subset import WORD, size_of

_MOST_INSTRUCTIONS = 4000
_ENDLESS = 2**62
_EVERY, _WIDE, _NONE_NEEDED = 2**NARROW - 1, 2**NARROW, 2 ** (NARROW + 1)
"""The bits of a mask: each narrow character, some wide one, and no character at all."""
_ANYTHING = _EVERY | _WIDE | _NONE_NEEDED
_NARROW_TEXT = bytes(range(NARROW)).decode("latin-1")
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
_FLAG_LETTERS = {re.ASCII: "a", re.IGNORECASE: "i", re.DOTALL: "s"}


class _Unusual(Exception):
    """The pattern is left to CPython."""


class _Characters(NamedTuple):
    mask: int
    source: str = ""
    """A pattern that tells the wide ones. With none, the mask's one bit stands for them all."""


class _ScriptLine(NamedTuple):
    op: Op
    first: int = 0
    second: int = 0
    characters: _Characters | None = None


@lru_cache(512)
def script_for(source: str | bytes, flags: int, groups: int) -> bytes | None:
    if flags & (re.LOCALE | re.DEBUG) or (nodes := parsed(source, flags)) is None:
        return None
    writer = _ScriptWriter()
    try:
        writer.sequence(nodes, flags | re.ASCII * isinstance(source, bytes))
    except (_Unusual, RecursionError):
        return None
    return _packed([*writer.lines, _ScriptLine(Op.ACCEPT)], groups)


def is_in_class(source: bytes, code: int) -> bool:
    return bool(_tester(source.decode()).match(chr(code)))


_tester = lru_cache(512)(compiled_aside)


@lru_cache(4096)
def _class_for(spelling: str, flags: int) -> _Characters:
    letters = "".join(letter for flag, letter in _FLAG_LETTERS.items() if flags & flag)
    source = f"(?{letters}){spelling}" if letters else spelling
    members = _tester(source).findall(_NARROW_TEXT)
    return _Characters(sum(1 << ord(member) for member in members) | _WIDE, source)


def _spelling(node: Node) -> str:
    match node[0].name, node[1]:
        case "LITERAL", code:
            return f"\\U{code:08x}"
        case "NOT_LITERAL", code:
            return f"[^\\U{code:08x}]"
        case "RANGE", (low, high):
            return f"\\U{low:08x}-\\U{high:08x}"
        case "NEGATE", _:
            return "^"
        case "CATEGORY", category:
            letter = _CATEGORIES[category.name.rpartition("_")[2]]
            return letter.upper() if "_NOT_" in category.name else letter
        case "IN", parts:
            return f"[{''.join(map(_spelling, parts))}]"
    return "."


def _one_character(nodes: list[Node], flags: int) -> _Characters | None:
    if len(nodes) != 1 or (name := nodes[0][0].name) not in ("LITERAL", "NOT_LITERAL", "IN", "ANY"):
        return None
    if name == "LITERAL" and nodes[0][1] < NARROW and not flags & re.IGNORECASE:
        return _Characters(1 << nodes[0][1])
    return _class_for(_spelling(nodes[0]), flags & sum(_FLAG_LETTERS))


class _ScriptWriter:
    def __init__(self) -> None:
        self.lines: list[_ScriptLine] = []
        self._is_looking = False

    def sequence(self, nodes: list[Node], flags: int) -> None:
        for node in nodes:
            if characters := _one_character([node], flags):
                self._add(_ScriptLine(Op.ONE, characters=characters))
            else:
                self._compound(node, flags)

    def _add(self, line: _ScriptLine) -> int:
        if len(self.lines) > _MOST_INSTRUCTIONS:
            raise _Unusual
        self.lines.append(line)
        return len(self.lines) - 1

    def _aim_here(self, *places: int) -> None:
        for place in places:
            self.lines[place] = self.lines[place]._replace(first=len(self.lines))

    def _compound(self, node: Node, flags: int) -> None:
        match node[0].name, node[1]:
            case "SUBPATTERN", (group, added, removed, inner) if not added & (re.A | re.U | re.L):
                self._group(group, inner, (flags | added) & ~removed)
            case "BRANCH", (_, choices):
                self._choose(choices, flags)
            case "MAX_REPEAT" | "MIN_REPEAT" as name, (least, most, inner):
                most = _ENDLESS if is_unbounded(most) else most
                self._repeat(inner, flags, least, most, is_greedy=name == "MAX_REPEAT")
            case "AT", place:
                self._anchor(place.name, flags)
            case "ASSERT" | "ASSERT_NOT" as name, (direction, inner):
                self._look(inner, flags, direction, Op.REQUIRE if name == "ASSERT" else Op.FORBID)
            case "GROUPREF", group if not (flags & re.IGNORECASE or self._is_looking):
                self._add(_ScriptLine(Op.AGAIN, 2 * group))
            case _:
                raise _Unusual

    def _group(self, group: int | None, inner: list[Node], flags: int) -> None:
        if group is None:
            self.sequence(inner, flags)
            return
        if self._is_looking:
            raise _Unusual
        self._add(_ScriptLine(Op.MARK, 2 * group))
        self.sequence(inner, flags)
        self._add(_ScriptLine(Op.MARK, 2 * group + 1))

    def _choose(self, choices: list[list[Node]], flags: int) -> None:
        exits = []
        for choice in choices[:-1]:
            fork = self._add(_ScriptLine(Op.PREFER_NEXT))
            self.sequence(choice, flags)
            exits.append(self._add(_ScriptLine(Op.JUMP)))
            self._aim_here(fork)
        self.sequence(choices[-1], flags)
        self._aim_here(*exits)

    def _repeat(self, inner: Any, flags: int, least: int, most: int, *, is_greedy: bool) -> None:
        if characters := _one_character(inner, flags):
            self._add(_ScriptLine(Op.MOST if is_greedy else Op.FEWEST, least, most, characters))
            return
        if most > 1 and not width_of(inner)[0]:  # CPython has rules of its own for empty rounds.
            raise _Unusual
        for _ in range(least):
            self.sequence(inner, flags)
        forks = []
        for _ in range(1 if most == _ENDLESS else most - least):
            forks.append(self._add(_ScriptLine(Op.PREFER_NEXT if is_greedy else Op.PREFER_JUMP)))
            self.sequence(inner, flags)
        if most == _ENDLESS:
            self._add(_ScriptLine(Op.JUMP, forks[0]))
        self._aim_here(*forks)

    def _anchor(self, name: str, flags: int) -> None:
        if name.endswith("BOUNDARY"):
            op = Op.BOUNDARY if name == "AT_BOUNDARY" else Op.NO_BOUNDARY
            self._add(_ScriptLine(op, characters=_class_for(r"\w", flags & re.ASCII)))
            return
        by_line = flags & re.MULTILINE
        anchor = {
            "AT_BEGINNING": Anchor.LINE_START if by_line else Anchor.START,
            "AT_BEGINNING_STRING": Anchor.START,
            "AT_END": Anchor.LINE_END if by_line else Anchor.LAST_LINE_END,
            "AT_END_STRING": Anchor.END,
        }[name]
        self._add(_ScriptLine(Op.ANCHOR, anchor))

    def _look(self, inner: list[Node], flags: int, direction: int, op: Op) -> None:
        place = self._add(_ScriptLine(op, second=width_of(inner)[0] if direction < 0 else 0))
        was_looking, self._is_looking = self._is_looking, True
        self.sequence(inner, flags)
        self._is_looking = was_looking
        self._add(_ScriptLine(Op.ACCEPT))
        self._aim_here(place)


def _openings(lines: list[_ScriptLine]) -> list[int]:
    """For each line, a mask of all that may come first if the match is to succeed from there."""
    masks, is_settled = [0] * len(lines), False
    while not is_settled:
        before = masks.copy()
        for at, (op, first, _, characters) in reversed(list(enumerate(lines))):
            takes = characters is not None and op in (Op.ONE, Op.MOST, Op.FEWEST)
            own = characters.mask if characters and takes else 0
            if op in (Op.ACCEPT, Op.AGAIN):
                own, following = _ANYTHING, []
            elif takes:
                following = [] if op is Op.ONE or first else [at + 1]
            elif op in (Op.PREFER_NEXT, Op.PREFER_JUMP):
                following = [at + 1, first]
            else:
                following = [first if op in (Op.JUMP, Op.REQUIRE, Op.FORBID) else at + 1]
            masks[at] = reduce(or_, (masks[place] for place in following), own)
        is_settled = masks == before
    return masks


def _packed(lines: list[_ScriptLine], groups: int) -> bytes:
    """The words of a `Script`, its instructions, and then their tables."""
    openings, tables = _openings(lines), bytearray()
    first_table = size_of(Script) + len(lines) * size_of(Instruction)

    @cache
    def offset_of(characters: _Characters) -> int:
        offset = first_table + len(tables)
        tables.extend(_table(characters))
        return offset

    is_anchored = lines[0][:2] == (Op.ANCHOR, Anchor.START)
    words = [groups, is_anchored, offset_of(_Characters(openings[0]))]
    for at, (op, first, second, characters) in enumerate(lines):
        following = openings[at + 1] if op is not Op.ACCEPT else _ANYTHING
        # What it gave back could not begin the rest, so it need never be asked to.
        if op is Op.MOST and characters and (first == second or not characters.mask & following):
            op = Op.ALL
        sets = characters or _Characters(0), _Characters(following)
        words += op, first, second, *map(offset_of, sets)
    return array("q", words).tobytes() + tables


@lru_cache(4096)
def _table(characters: _Characters) -> bytes:
    """The words of a `Table`, with its bytes and its source."""
    mask, source = characters.mask, characters.source.encode()
    digest = int.from_bytes(blake2b(source, digest_size=WORD).digest(), signed=True)
    head = array("q", [bool(mask & _WIDE), bool(mask & _NONE_NEEDED), digest, len(source)])
    members = bytes(mask >> code & 1 for code in range(NARROW))
    return head.tobytes() + members + source + bytes(-len(source) % WORD)
