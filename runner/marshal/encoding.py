"""Python's objects to words, a whole column at a time so that C does the looping."""

import struct
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain, compress, repeat
from operator import itemgetter
from typing import Any, NamedTuple, Protocol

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


class Mismatch(Exception):
    """A value is not what the plan assumed."""


class Mirrored(NamedTuple):
    container: Any
    space: int
    length: int
    """How many of its items were copied."""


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
        self.containers: dict[int, Mirrored] = {}
        """By address."""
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
                require(set(map(type, values)) <= {str})
                self._add_texts([t for t in dict.fromkeys(values) if t not in self._text_words])
                return [array("q", map(self._text_words.__getitem__, values))]
            case Tuple(items, record):
                require(set(map(type, values)) <= {record or tuple})
                require(set(map(len, values)) <= {len(items)})
                fields = (list(map(itemgetter(n), values)) for n in range(len(items)))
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
        classes = set(map(type, values))
        require(classes <= tags.keys())
        if type_.mixed:
            whole = (value for value in values if not isinstance(value, float))
            require(all(abs(float(value)) < EXACT_IN_FLOAT for value in whole))
        code = "d" if type_.kind is Kind.FLOAT else "Q" if type_.unsigned else "q"
        try:
            payload = array(code, map(int, values) if type_.numpy and code == "q" else values)
        except OverflowError:
            raise Mismatch from None
        if code == "d" and (total := sum(payload)) != total:
            self.nans.update(
                (struct.pack("d", v), v) for v in values if v != v and type(v) is float
            )
        return (
            [payload]
            if type_.only
            else [payload, array("q", map(tags.__getitem__, map(type, values)))]
        )

    def optionals(self, values: Sequence[Any], inner: Type, absent: object = None) -> list[Column]:
        """A column that flags the values which are not `absent`, then the columns of `inner`."""
        there = [value is not absent for value in values]
        packed = self.columns(list(compress(values, there)), inner)
        spread = [array("q", there)]
        if all(there):
            return spread + packed
        for column in packed:
            rest = iter(as_words(column))
            spread.append(array("q", [next(rest) if flag else layout.NOWHERE for flag in there]))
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
        require(set(map(type, values)) <= {space.maker})
        unique = dict(zip(map(id, values), values, strict=True))
        for seen in unique.keys() & self._addresses.keys():
            require(self.containers[self._addresses[seen]].space == number)
            del unique[seen]
        if new := list(unique.values()):
            self.members.setdefault(number, []).extend(new)
            self._codec_of(space).encode(self, new, number, space)
        return array("q", map(self._addresses.__getitem__, map(id, values)))

    def register(
        self, containers: list[Any], number: int, addresses: Sequence[int], lengths: Iterable[int]
    ) -> None:
        """Note where containers lie. This comes before their contents, which may refer to them."""
        self._addresses.update(zip(map(id, containers), addresses, strict=True))
        mirrored = map(Mirrored, containers, repeat(number), lengths)
        self.containers.update(zip(addresses, mirrored, strict=True))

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
        counts = array("q", lengths)
        zeros = array("q", bytes(WORD * len(lengths)))
        self.interleave(start, len(lengths), [counts, array("q", starts), counts, zeros])
        return range(start, start + layout.CONTAINER_HEADER * len(lengths), layout.CONTAINER_HEADER)

    def interleave(self, start: int, rows: int, columns: list[Column]) -> None:
        """Write the columns to the heap as rows."""
        first, width = start // WORD, len(columns)
        for offset, column in enumerate(columns):
            self.heap.words[first + offset : first + rows * width : width] = as_words(column)


def as_words(column: Column) -> memoryview:
    return memoryview(column).cast("B").cast("q")


def words_of(columns: list[Column]) -> list[int]:
    """The words of a single value."""
    return [as_words(column)[0] for column in columns]


def is_same(value: object, expected: object) -> bool:
    by_value = type(value) is type(expected) and type(value) in (int, str)
    return value is expected or (by_value and value == expected)


def require(assumption: bool) -> None:
    if not assumption:
        raise Mismatch
