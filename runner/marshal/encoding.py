"""Python's objects to words, a whole column at a time so that C does the looping."""

import struct
from array import array
from bisect import bisect
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, compress, repeat
from operator import attrgetter, countOf, is_not, itemgetter
from typing import Any, Protocol

from runner.ir import layout
from runner.ir.nodes import WORD, Kind
from runner.ir.types import (
    EXACT_IN_FLOAT,
    Container,
    Number,
    Optional,
    Space,
    Static,
    Text,
    Tuple,
    Type,
    python_class,
)
from runner.marshal.remembered import Remembered
from runner.runtime.heap import Heap

Column = Any
"""An `array` of eight-byte numbers."""

_FIRST_ADDRESS = attrgetter("addresses.start")


class Mismatch(Exception):
    """A value is not what the plan assumed."""


@dataclass
class MirroredGroup:
    """Containers of one space that were copied together, and lie side by side."""

    space: int
    containers: list[Any]
    addresses: range
    lengths: Sequence[int] = ()
    """How many entries of each were copied."""
    entries: bytes = b""
    """All those entries as they were, if kernels may overwrite them."""


class Encodes(Protocol):
    def encode(self, encoder: "Encoder", containers: list[Any], number: int, space: Space) -> None:
        """Copy containers of one space to the heap, and `register` them. May raise Mismatch."""


class Encoder:
    """Encodes values by their type, and leaves containers to the codec of their space."""

    def __init__(
        self,
        heap: Heap,
        spaces: Sequence[Space],
        remembered: Remembered,
        codec_of: Callable[[Space], Encodes],
    ) -> None:
        self.groups: list[MirroredGroup] = []
        """In the order of their addresses."""
        self.members: dict[int, list[Any]] = {}
        """The same containers, by space."""
        self.texts: dict[int, str] = {}
        self.nans: dict[bytes, float] = {}
        """By their bits, so that a NaN that only passes through comes back as the same object."""
        self.generator_sources: set[int] = set()
        """The ids of the objects that hold the states of the mirrored generators."""
        self.heap = heap
        self.remembered = remembered
        self._spaces = spaces
        self._addresses: dict[int, int] = {}
        self._codec_of = codec_of
        self._text_words: dict[str, int] = {}
        self._tasks: deque[Callable[[], None]] = deque()

    def columns(self, values: Sequence[Any], type_: Type) -> list[Column]:
        """A column for each word of the type."""
        match type_:
            case Number():
                return self._numbers(values, type_)
            case Text():
                _require_class(values, str)
                self._add_texts([t for t in dict.fromkeys(values) if t not in self._text_words])
                return [packed(map(self._text_words.__getitem__, values))]
            case Tuple(items, record):
                _require_class(values, record or tuple)
                require(countOf(map(len, values), len(items)) == len(values))
                fields = (tuple(map(itemgetter(n), values)) for n in range(len(items)))
                return list(chain.from_iterable(map(self.columns, fields, items)))
            case Optional(inner):
                return self.optionals(values, inner)
            case Container(_, space):
                return [self._containers(values, space)]
            case Static(expected):
                require(all(is_same(value, expected) for value in values))
                return []
        raise Mismatch

    def has(self, identity: int) -> bool:
        """Whether the object with this id is mirrored."""
        return identity in self._addresses

    def _numbers(self, values: Sequence[Any], type_: Number) -> list[Column]:
        tags = {python_class(scalar): scalar.tag for scalar in type_.classes}
        if type_.only:
            _require_class(values, *tags)
        else:
            require(set(map(type, values)) <= tags.keys())
        code = "d" if type_.kind is Kind.FLOAT else "Q" if type_.unsigned else "q"
        try:
            if type_.mixed:
                whole = (value for value in values if not isinstance(value, float))
                require(all(abs(float(value)) < EXACT_IN_FLOAT for value in whole))
            payload = packed(map(int, values) if type_.numpy and code == "q" else values, code)
        except (OverflowError, struct.error):
            raise Mismatch from None
        if float in tags and (total := sum(values if type_.only else payload)) != total:
            self.nans.update(
                (struct.pack("d", v), v) for v in values if v != v and type(v) is float
            )
        if type_.only:
            return [payload]
        return [payload, packed(map(tags.__getitem__, map(type, values)))]

    def optionals(
        self, values: Sequence[Any], inner: Type, absent: object = None, flag: int = 1
    ) -> list[Column]:
        """A column with `flag` for each value that is not `absent`, then the columns of `inner`."""
        there = list(map(is_not, values, repeat(absent)))
        if all(there):
            return [array("q", [flag]) * len(values), *self.columns(values, inner)]
        spread = [packed(map(flag.__mul__, there))]
        for column in self.columns(tuple(compress(values, there)), inner):
            rest = iter(as_words(column))
            spread.append(
                packed([next(rest) if is_there else layout.NOWHERE for is_there in there])
            )
        return spread

    def _add_texts(self, texts: list[str]) -> None:
        self._text_words.update((text, -1 - ord(text)) for text in texts if len(text) == 1)
        if longer := [text for text in texts if len(text) != 1]:
            codes = "".join(longer).encode("utf-32-le", "surrogatepass")
            start = self.heap.allocate(len(codes) + 4)
            self.heap.bytes[start : start + len(codes)] = codes
            addresses = self.headers(list(map(len, longer)), start, 4)
            self._text_words.update(zip(longer, addresses, strict=True))
            self.texts.update(zip(addresses, longer, strict=True))

    def _containers(self, values: Sequence[Any], number: int) -> Column:
        space = self._spaces[number]
        _require_class(values, space.maker)
        ids = list(map(id, values))
        unique = dict(zip(ids, values, strict=True))
        for seen in unique.keys() & self._addresses.keys():
            require(self._group_at(self._addresses[seen]).space == number)
            del unique[seen]
        if new := list(unique.values()):
            self.members.setdefault(number, []).extend(new)
            self._codec_of(space).encode(self, new, number, space)
        return packed(map(self._addresses.__getitem__, ids))

    def _group_at(self, address: int) -> MirroredGroup:
        return self.groups[bisect(self.groups, address, key=_FIRST_ADDRESS) - 1]

    def register(self, group: MirroredGroup) -> None:
        """Note where containers lie. This comes before their contents, which may refer to them."""
        self._addresses.update(zip(map(id, group.containers), group.addresses, strict=True))
        self.groups.append(group)

    def without_nesting(self, task: Callable[[], None]) -> None:
        """Run the task, or queue it if another is running, so that a long chain takes no stack."""
        self._tasks.append(task)
        if len(self._tasks) == 1:
            while self._tasks:
                self._tasks[0]()
                self._tasks.popleft()

    def headers(self, lengths: list[int], data: int, item_size: int) -> range:
        """Write the headers of containers whose items lie end to end. Gives their addresses."""
        start = self.heap.allocate(layout.CONTAINER_HEADER * len(lengths))
        starts = accumulate(map(item_size.__mul__, lengths[:-1]), initial=data)
        counts = packed(lengths)
        zeros = array("q", bytes(WORD * len(lengths)))
        self.interleave(start, len(lengths), [counts, packed(starts), counts, zeros])
        return range(start, start + layout.CONTAINER_HEADER * len(lengths), layout.CONTAINER_HEADER)

    def interleave(self, start: int, rows: int, columns: list[Column]) -> None:
        """Write the columns to the heap as rows."""
        first, width = start // WORD, len(columns)
        for offset, column in enumerate(columns):
            self.heap.words[first + offset : first + rows * width : width] = as_words(column)


def packed(numbers: Iterable[Any], code: str = "q") -> Column:
    """`struct` converts a number with less work than `array` does."""
    row = tuple(numbers)
    return array(code, struct.Struct(f"{len(row)}{code}").pack(*row))


def as_words(column: Column) -> memoryview:
    return memoryview(column).cast("B").cast("q")


def words_of(columns: list[Column]) -> list[int]:
    """The words of a single value."""
    return [as_words(column)[0] for column in columns]


def is_same(value: object, expected: object) -> bool:
    by_value = type(value) is type(expected) and type(value) in (int, str)
    return value is expected or (by_value and value == expected)


def _require_class(values: Sequence[Any], class_: type | None) -> None:
    require(set(map(type, values)) <= {class_})


def require(assumption: bool) -> None:
    if not assumption:
        raise Mismatch
