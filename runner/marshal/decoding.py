"""Words back to Python's objects, a whole column at a time."""

import struct
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress, starmap
from typing import Any, Protocol

from runner.ir.nodes import WORD, Kind
from runner.ir.types import (
    BY_TAG,
    FLOAT,
    INT,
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
from runner.marshal.encoding import Encoder, MirroredGroup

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
        numbers: list[Any] = self.memory.cast(code)[self.first :: self.width].tolist()
        return numbers

    def skip(self, words: int) -> "Rows":
        return Rows(self.memory, self.width, self.first + words)

    def select(self, numbers: Sequence[int]) -> "Rows":
        """The rows with these numbers, which are in increasing order."""
        if len(numbers) == len(self):
            return self
        memory, size = self.memory, WORD * self.width
        chosen = b"".join([memory[number * size : (number + 1) * size] for number in numbers])
        return Rows(memoryview(chosen), self.width, self.first)


class Decodes(Protocol):
    def create(self, space: Space) -> Any:
        """An empty container, for one that a kernel made."""

    def fill(self, decoder: "Decoder", container: Any, address: int, space: Space) -> None:
        """Give such a container its contents."""

    def write_back(
        self, decoder: "Decoder", group: MirroredGroup, wanted: Sequence[int], space: Space
    ) -> None:
        """Bring the script's containers at these positions of the group up to date."""


FillAll = Callable[["Decoder", list[tuple[Any, int]], Space], None]
"""Fills the containers of one space, given each with its address."""


class Decoder:
    """Decodes values by their type, and leaves containers to the codec of their space."""

    def __init__(
        self,
        read: Read,
        spaces: Sequence[Space],
        encoder: Encoder,
        codec_of: Callable[[Space], Decodes],
    ) -> None:
        self.read = read
        self.encoder = encoder
        self.spaces = spaces
        self._codec_of = codec_of
        self._postponed: dict[int, tuple[FillAll, Space, list[tuple[Any, int]]]] = {}

    def values(self, rows: Rows, type_: Type) -> list[Any]:
        match type_:
            case Number():
                return self._numbers(rows, type_)
            case Text():
                texts = self.encoder.texts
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
                there = rows.column()
                held = rows.select(list(compress(range(len(there)), there))).skip(1)
                rest = iter(self.values(held, inner))
                return [next(rest) if flag else None for flag in there]
            case Container(_, space):
                known = self._by_address
                return [known[a] if a in known else self._make(a, space) for a in rows.column()]
        assert isinstance(type_, Static)
        return [type_.value] * len(rows)

    def _numbers(self, rows: Rows, type_: Number) -> list[Any]:
        floating = type_.kind is Kind.FLOAT
        values = rows.column("d" if floating else "Q" if type_.unsigned else "q")
        if floating and (nans := self.encoder.nans):
            values = [v if v == v else nans.get(struct.pack("d", v), v) for v in values]
        if type_.only:
            return (
                values if type_.only in (INT, FLOAT) else [*map(python_class(type_.only), values)]
            )
        classes = {tag: python_class(s) for tag, s in BY_TAG.items() if s in type_.classes}
        return [classes[tag](v) for v, tag in zip(values, rows.skip(1).column(), strict=True)]

    @cached_property
    def _by_address(self) -> dict[int, Any]:
        """The script's containers, and then those that have been made from the kernels'."""
        found: dict[int, Any] = {}
        for group in self.encoder.groups:
            found.update(zip(group.addresses, group.containers, strict=True))
        return found

    def _make(self, address: int, number: int) -> Any:
        space = self.spaces[number]
        codec = self._codec_of(space)
        self._by_address[address] = made = codec.create(space)
        codec.fill(self, made, address, space)
        return made

    def make_empty(self, address: int, space: Space) -> Any:
        """The container for the caller to fill, or None if there is one for the address already."""
        if address in self._by_address:
            return None
        self._by_address[address] = made = self._codec_of(space).create(space)
        return made

    def postpone(self, fill_all: FillAll, container: Any, address: int, space: Space) -> None:
        """Leave a container for `finish`, which fills all those of its space in one call."""
        self._postponed.setdefault(id(space), (fill_all, space, []))[2].append((container, address))

    def finish(self) -> None:
        """Fill the postponed containers. Doing so may postpone more."""
        while self._postponed:
            _, (fill_all, space, containers) = self._postponed.popitem()
            fill_all(self, containers, space)
