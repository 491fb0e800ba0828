"""Words back to Python's objects, and a mirror's changes back into its container."""

import struct
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from itertools import islice, starmap
from operator import getitem, ne, or_
from typing import Any

from runner.ir import layout
from runner.ir.nodes import WORD, Kind
from runner.ir.types import (
    BY_TAG,
    FLOAT,
    INT,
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
from runner.marshal.encoding import Encoder, as_words
from runner.marshal.objects import put_field
from runner.ops.numbers.classes import python_class
from runner.runtime.generators import algorithm_of

_CHUNK = 2**16
"""Items are made this many at a time, so that no second list of them all is held."""

Read = Callable[[int, int], memoryview]
"""The bytes at an address, given how many."""


class Rows:
    """Rows of words in memory, of which some columns belong to one value."""

    def __init__(self, memory: memoryview, width: int, first: int = 0) -> None:
        self.memory = memory
        self.width = width
        self.first = first

    def __len__(self) -> int:
        return len(self.memory) // (WORD * self.width)

    def column(self, code: Any = "q") -> list[Any]:
        return list(self.memory.cast(code)[self.first :: self.width].tolist())

    def skip(self, words: int) -> "Rows":
        return Rows(self.memory, self.width, self.first + words)

    def row(self, number: int) -> "Rows":
        size = WORD * self.width
        return Rows(self.memory[number * size : (number + 1) * size], self.width, self.first)


class Decoder:
    def __init__(self, read: Read, spaces: Sequence[Space], encoder: Encoder) -> None:
        self._read = read
        self._spaces = spaces
        self._encoder = encoder
        self._made: dict[int, Any] = {}
        self._unfilled: dict[int, tuple[Space, list[tuple[Any, int]]]] = {}

    def values(self, rows: Rows, type_: Type) -> list[Any]:
        match type_:
            case Number():
                return self._numbers(rows, type_)
            case Text():
                texts = self._encoder.texts
                return [chr(-1 - word) if word < 0 else texts[word] for word in rows.column()]
            case Tuple(()):
                return [()] * len(rows)
            case Tuple(items, record):
                fields = []
                for item in items:
                    fields.append(self.values(rows, item))
                    rows = rows.skip(len(item.words))
                tuples = zip(*fields, strict=True)
                return list(starmap(record, tuples) if record else tuples)
            case Optional(inner):
                there = enumerate(rows.column())
                return [self.values(rows.row(n).skip(1), inner)[0] if f else None for n, f in there]
            case Container(_, space):
                return [self._container(address, space) for address in rows.column()]
        assert isinstance(type_, Static)
        return [type_.value] * len(rows)

    def _numbers(self, rows: Rows, type_: Number) -> list[Any]:
        floating = type_.kind is Kind.FLOAT
        values = rows.column("d" if floating else "Q" if type_.unsigned else "q")
        if floating and (nans := self._encoder.nans):
            values = [v if v == v else nans.get(struct.pack("d", v), v) for v in values]
        if type_.only:
            return (
                values if type_.only in (INT, FLOAT) else [*map(python_class(type_.only), values)]
            )
        classes = {tag: python_class(s) for tag, s in BY_TAG.items() if s in type_.classes}
        return [classes[tag](v) for v, tag in zip(values, rows.skip(1).column(), strict=True)]

    def _container(self, address: int, number: int) -> Any:
        if known := self._encoder.containers.get(address):
            return known.container
        if address not in self._made:
            space = self._spaces[number]
            assert space.maker is not None
            factory: Any = space.default
            if space.family is Family.RECORD and space.maker is not dict:
                self._made[address] = object.__new__(space.maker)
            else:
                self._made[address] = (
                    defaultdict(factory) if space.maker is defaultdict else space.maker()
                )
            self.fill(self._made[address], address, space, 0)
        return self._made[address]

    def fill_records(self) -> None:
        """Records wait until last, to be filled in together. They may lead to more of them."""
        while self._unfilled:
            _, (space, records) = self._unfilled.popitem()
            size, fields = layout.record_size(space), layout.fields(space)
            places = [field.offset // WORD for field in fields.values()]
            alike = defaultdict(list)
            for record, address in records:
                row = self._read(address, size)
                alike[tuple(map(row.cast("q").__getitem__, places))].append((record, row))
            for stamps, found in alike.items():
                owners, rows = zip(*found, strict=True)
                table = Rows(memoryview(b"".join(rows)), size // WORD)
                for stamp, name in sorted(zip(stamps, fields, strict=True)):
                    if stamp > layout.UNSET:
                        offset, type_ = fields[name]
                        put_field(owners, name, self.values(table.skip(offset // WORD + 1), type_))

    def fill(self, container: Any, address: int, space: Space, copied: int) -> None:
        """Bring a container up to date with a mirror that began with `copied` of its items."""
        if space.family is Family.RECORD:
            self._unfilled.setdefault(id(space), (space, []))[1].append((container, address))
            return
        if algorithm := algorithm_of(space.maker):
            algorithm.unpack(container, self._read(address, algorithm.size))
            return
        length, data = self._read(address, 2 * WORD).cast("q")
        width = len(layout.entry_words(space))
        if space.changed and space.maker is deque:
            container.clear()
        keeps = space.changed and space.maker is not deque and self._has_identity(space.item)
        before = islice(
            dict.values(container) if isinstance(container, dict) else container, copied
        )
        for start in range(0 if space.changed else copied, length, _CHUNK):
            count = min(_CHUNK, length - start)
            memory = self._read(data + start * width * WORD, count * width * WORD)
            rows = Rows(memory, width) if width else Rows(memoryview(bytes(count * WORD)), 1)
            keys = self.values(rows, space.key) if space.key else []
            skipped = len(space.key.words) if space.key else 0
            items = self.values(rows.skip(skipped), space.item) if space.item else []
            if keeps and space.item and (old := list(islice(before, count))):
                self._keep_unchanged(items, old, rows.skip(skipped), space.item)
            if space.family is Family.SET:
                container.update(keys)
            elif space.family is Family.DICT:
                dict.update(container, zip(keys, items, strict=True))
            elif space.changed and space.maker in (list, bytearray):
                container[start : start + count] = items
            else:
                container.extend(items)
        if space.changed and space.maker is list:
            del container[length:]

    def _has_identity(self, type_: Type | None) -> bool:
        """Whether it matters which of two objects with the same words a cell holds."""
        if isinstance(type_, Optional):
            return self._has_identity(type_.inner)
        return isinstance(type_, Tuple) or (isinstance(type_, Number) and bool(self._encoder.nans))

    def _keep_unchanged(self, items: list[Any], old: list[Any], rows: Rows, type_: Type) -> None:
        """Put the old object in the place of each item whose words are as they were."""
        differs = [False] * len(old)
        for offset, column in enumerate(self._encoder.columns(old, type_)):
            changes = map(ne, as_words(column), rows.skip(offset).column())
            differs = list(map(or_, differs, changes))
        items[: len(old)] = map(getitem, zip(old, items, strict=False), differs)
