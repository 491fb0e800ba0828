"""Python's objects to words, a whole column at a time so that C does the looping."""

import struct
from array import array
from collections import deque
from collections.abc import Sequence
from itertools import accumulate, chain, compress, repeat
from operator import itemgetter
from typing import Any, NamedTuple

from runner.cpython.layouts import has_views
from runner.ir import layout
from runner.ir.nodes import WORD, Kind
from runner.ir.types import (
    EXACT_IN_FLOAT,
    Container,
    Family,
    Number,
    Optional,
    Space,
    Static,
    Text,
    Tuple,
    Type,
)
from runner.marshal.objects import MISSING, field_column
from runner.marshal.remembered import Remembered
from runner.ops.numbers.classes import python_class
from runner.runtime.generators import Algorithm, algorithm_of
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


class Encoder:
    def __init__(self, heap: Heap, spaces: Sequence[Space], remembered: Remembered) -> None:
        self.containers: dict[int, Mirrored] = {}
        """By address."""
        self.members: dict[int, list[Any]] = {}
        """The same containers, by space."""
        self.texts: dict[int, str] = {}
        self.nans: dict[bytes, float] = {}
        """By their bits, so that a NaN that only passes through comes back as the same object."""
        self._heap = heap
        self._remembered = remembered
        self._spaces = spaces
        self._addresses: dict[int, int] = {}
        self._sources: set[int] = set()
        self._text_words: dict[str, int] = {}
        self._unfilled: deque[tuple[list[Any], int, Space]] = deque()

    def columns(self, values: Sequence[Any], type_: Type) -> list[Column]:
        """A column for each word of the type."""
        match type_:
            case Number():
                return self._numbers(values, type_)
            case Text():
                _require(set(map(type, values)) <= {str})
                self._add_texts([t for t in dict.fromkeys(values) if t not in self._text_words])
                return [array("q", map(self._text_words.__getitem__, values))]
            case Tuple(items, record):
                _require(set(map(type, values)) <= {record or tuple})
                _require(set(map(len, values)) <= {len(items)})
                fields = (list(map(itemgetter(n), values)) for n in range(len(items)))
                return list(chain.from_iterable(map(self.columns, fields, items)))
            case Optional(inner):
                return self._optionals(values, inner)
            case Container(_, space):
                return [self._containers(values, space)]
            case Static(expected):
                _require(all(is_same(value, expected) for value in values))
                return []
        raise Mismatch

    def has(self, identity: int) -> bool:
        """Whether the object with this id is mirrored."""
        return identity in self._addresses

    def _numbers(self, values: Sequence[Any], type_: Number) -> list[Column]:
        tags = {python_class(scalar): scalar.tag for scalar in type_.classes}
        classes = set(map(type, values))
        _require(classes <= tags.keys())
        if type_.mixed:
            whole = (value for value in values if not isinstance(value, float))
            _require(all(abs(float(value)) < EXACT_IN_FLOAT for value in whole))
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

    def _optionals(self, values: Sequence[Any], inner: Type, absent: object = None) -> list[Column]:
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
            start = self._heap.allocate(len(codes) + 4)
            self._heap.bytes[start : start + len(codes)] = codes
            addresses = self._headers(list(map(len, longer)), start, 4)
            self._text_words.update(zip(longer, addresses, strict=True))
            self.texts.update(zip(addresses, longer, strict=True))

    def _containers(self, values: Sequence[Any], number: int) -> Column:
        space = self._spaces[number]
        _require(set(map(type, values)) <= {space.maker})
        if hasattr(space.maker, "default_factory"):
            _require(all(value.default_factory is space.default for value in values))
        if space.maker is deque:
            _require(all(value.maxlen is None for value in values))
        if space.maker is bytearray:
            _require(not any(map(has_views, values)))
        unique = dict(zip(map(id, values), values, strict=True))
        for seen in unique.keys() & self._addresses.keys():
            _require(self.containers[self._addresses[seen]].space == number)
            del unique[seen]
        if unique:
            self.members.setdefault(number, []).extend(unique.values())
        if algorithm := algorithm_of(space.maker):
            for generator in unique.values():
                self._add_generator(generator, number, algorithm)
        elif unique and space.family is Family.RECORD:
            self._add_records(list(unique.values()), number, space)
        elif unique:
            self._add_containers(list(unique.values()), number, space)
        return array("q", map(self._addresses.__getitem__, map(id, values)))

    def _add_generator(self, generator: Any, number: int, algorithm: Algorithm) -> None:
        source = id(algorithm.source(generator))
        if source in self._sources or (packed := algorithm.pack(generator)) is None:
            raise Mismatch
        self._sources.add(source)
        self._addresses[id(generator)] = address = self._heap.allocate(len(packed))
        self._heap.bytes[address : address + len(packed)] = packed
        self.containers[address] = Mirrored(generator, number, 0)

    def _add_records(self, records: list[Any], number: int, space: Space) -> None:
        """Only the outermost call fills records in, since they may form a chain of any length."""
        size = layout.record_size(space)
        start = self._heap.allocate(size * len(records))
        addresses = range(start, start + size * len(records), size)
        self._addresses.update(zip(map(id, records), addresses, strict=True))
        mirrored = map(Mirrored, records, repeat(number), repeat(0))
        self.containers.update(zip(addresses, mirrored, strict=True))
        self._unfilled.append((records, start, space))
        if len(self._unfilled) == 1:
            while self._unfilled:
                self._fill_records(*self._unfilled[0])
                self._unfilled.popleft()

    def _fill_records(self, records: list[Any], start: int, space: Space) -> None:
        assert space.maker is not None
        columns = [array("q", [0]) * len(records)]
        for name in space.asked - layout.fields(space).keys():
            _require(all(value is MISSING for value in field_column(records, space.maker, name)))
        for name, (_, type_) in layout.fields(space).items():
            there, *words = self._optionals(
                field_column(records, space.maker, name), type_, MISSING
            )
            columns += [array("q", map(layout.AS_FOUND.__mul__, there)), *words]
        self._interleave(start, len(records), columns)

    def _add_containers(self, containers: list[Any], number: int, space: Space) -> None:
        lengths = list(map(len, containers)) if space.read else [0] * len(containers)
        size, total = WORD * len(layout.entry_words(space)), sum(lengths)
        start = self._heap.allocate(total * size)
        addresses = self._headers(lengths, start, size)
        self._addresses.update(zip(map(id, containers), addresses, strict=True))
        mirrored = map(Mirrored, containers, repeat(number), lengths)
        self.containers.update(zip(addresses, mirrored, strict=True))
        if not total:
            return
        columns = []
        if space.family is not Family.LIST:
            columns += self._part(list(chain.from_iterable(containers)), space.key)
        if space.family is Family.DICT:
            columns += self._part(
                list(chain.from_iterable(map(dict.values, containers))), space.item
            )
        elif space.maker is list and len(containers) == 1 and space.item and not space.written:
            (items,) = containers
            columns = self._remembered.columns(
                number, items, space.item, lambda: (self._part(items, space.item), not self.nans)
            )
        elif space.family is Family.LIST:
            columns = self._part(list(chain.from_iterable(containers)), space.item)
        self._interleave(start, total, columns)

    def _part(self, values: list[Any], type_: Type | None) -> list[Column]:
        if type_ is None:
            raise Mismatch
        return self.columns(values, type_)

    def _headers(self, lengths: list[int], data: int, item_size: int) -> range:
        start = self._heap.allocate(layout.CONTAINER_HEADER * len(lengths))
        starts = accumulate(map(item_size.__mul__, lengths[:-1]), initial=data)
        counts = array("q", lengths)
        zeros = array("q", bytes(WORD * len(lengths)))
        self._interleave(start, len(lengths), [counts, array("q", starts), counts, zeros])
        return range(start, start + layout.CONTAINER_HEADER * len(lengths), layout.CONTAINER_HEADER)

    def _interleave(self, start: int, rows: int, columns: list[Column]) -> None:
        first, width = start // WORD, len(columns)
        for offset, column in enumerate(columns):
            self._heap.words[first + offset : first + rows * width : width] = as_words(column)


def as_words(column: Column) -> memoryview:
    return memoryview(column).cast("B").cast("q")


def words_of(columns: list[Column]) -> list[int]:
    """The words of a single value."""
    return [as_words(column)[0] for column in columns]


def is_same(value: object, expected: object) -> bool:
    by_value = type(value) is type(expected) and type(value) in (int, str)
    return value is expected or (by_value and value == expected)


def _require(assumption: bool) -> None:
    if not assumption:
        raise Mismatch
