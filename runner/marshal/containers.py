"""The codecs of lists, dicts and sets, whose mirrors are a header and a row of entries."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import getitem, ne, or_
from typing import Any

from runner.cpython.layouts import has_views
from runner.ir import layout
from runner.ir.nodes import WORD
from runner.ir.types import Number, Optional, Space, Tuple, Type
from runner.marshal.decoding import Decoder, Rows
from runner.marshal.encoding import Column, Encoder, Mismatch, as_words, require

_CHUNK = 2**16
"""Entries are decoded this many at a time, so that no second list of them all is held."""


class _EntriesCodec(ABC):
    def accepts(self, containers: list[Any], space: Space) -> bool:
        """Whether containers of the space's class are also as the plan assumes in other ways."""
        return True

    @abstractmethod
    def columns(
        self, encoder: Encoder, containers: list[Any], number: int, space: Space
    ) -> list[Column]:
        """A column for each word of an entry, with the entries of all the containers."""

    def encode(self, encoder: Encoder, containers: list[Any], number: int, space: Space) -> None:
        require(self.accepts(containers, space))
        lengths = list(map(len, containers)) if space.read else [0] * len(containers)
        size, total = WORD * len(layout.entry_words(space)), sum(lengths)
        start = encoder.heap.allocate(total * size)
        encoder.register(containers, number, encoder.headers(lengths, start, size), lengths)
        if total:
            encoder.interleave(start, total, self.columns(encoder, containers, number, space))

    def create(self, space: Space) -> Any:
        assert space.maker is not None
        return space.maker()


class ListCodec(_EntriesCodec):
    """Lists, and long tuples, which are never written back."""

    def columns(
        self, encoder: Encoder, containers: list[Any], number: int, space: Space
    ) -> list[Column]:
        if space.maker is list and len(containers) == 1 and space.item and not space.written:
            (items,), type_ = containers, space.item
            return encoder.remembered.columns(
                number, items, type_, lambda: (encoder.columns(items, type_), not encoder.nans)
            )
        return _columns(encoder, containers, space.item)

    def write_back(
        self, decoder: Decoder, container: Any, address: int, space: Space, copied: int
    ) -> None:
        old, end = islice(container, copied), 0
        for start, rows in _chunks(decoder, address, space, copied):
            items, end = _items(decoder, rows, space, old), start + len(rows)
            if space.changed:
                container[start:end] = items
            else:
                container.extend(items)
        if space.changed and space.maker is list:
            del container[end:]


class BytearrayCodec(ListCodec):
    def accepts(self, containers: list[Any], space: Space) -> bool:
        return not any(map(has_views, containers))


class DequeCodec(ListCodec):
    def accepts(self, containers: list[Any], space: Space) -> bool:
        return all(queue.maxlen is None for queue in containers)

    def write_back(
        self, decoder: Decoder, container: Any, address: int, space: Space, copied: int
    ) -> None:
        if space.changed:
            container.clear()
        for _, rows in _chunks(decoder, address, space, copied):
            container.extend(_items(decoder, rows, space, iter(())))


class SetCodec(_EntriesCodec):
    def columns(
        self, encoder: Encoder, containers: list[Any], number: int, space: Space
    ) -> list[Column]:
        return _columns(encoder, containers, space.key)

    def write_back(
        self, decoder: Decoder, container: Any, address: int, space: Space, copied: int
    ) -> None:
        for _, rows in _chunks(decoder, address, space, copied):
            container.update(decoder.values(rows, space.key) if space.key else [])


class DictCodec(_EntriesCodec):
    def columns(
        self, encoder: Encoder, containers: list[Any], number: int, space: Space
    ) -> list[Column]:
        keys = _columns(encoder, containers, space.key)
        return keys + _columns(encoder, map(dict.values, containers), space.item)

    def write_back(
        self, decoder: Decoder, container: Any, address: int, space: Space, copied: int
    ) -> None:
        old = islice(dict.values(container), copied)
        for _, rows in _chunks(decoder, address, space, copied):
            assert space.key is not None
            keys = decoder.values(rows, space.key)
            items = _items(decoder, rows.skip(len(space.key.words)), space, old)
            dict.update(container, zip(keys, items, strict=True))


class DefaultdictCodec(DictCodec):
    def accepts(self, containers: list[Any], space: Space) -> bool:
        return all(table.default_factory is space.default for table in containers)

    def create(self, space: Space) -> Any:
        factory: Any = space.default
        return defaultdict(factory)


def _columns(encoder: Encoder, groups: Iterable[Iterable[Any]], type_: Type | None) -> list[Column]:
    if type_ is None:
        raise Mismatch
    return encoder.columns(list(chain.from_iterable(groups)), type_)


def _chunks(
    decoder: Decoder, address: int, space: Space, copied: int
) -> Iterator[tuple[int, Rows]]:
    """The entries that may be new or changed, in chunks, each with its first entry's position."""
    length, data = decoder.read(address, 2 * WORD).cast("q")
    width = len(layout.entry_words(space))
    for start in range(0 if space.changed else copied, length, _CHUNK):
        count = min(_CHUNK, length - start)
        if width:
            yield (
                start,
                Rows(decoder.read(data + start * width * WORD, count * width * WORD), width),
            )
        else:
            yield start, Rows(memoryview(bytes(count * WORD)), 1)


def _items(decoder: Decoder, rows: Rows, space: Space, before: Iterator[Any]) -> list[Any]:
    """The items of a chunk. Where identity matters, one that is unchanged is the old object."""
    if space.item is None:
        return []
    items = decoder.values(rows, space.item)
    matters = space.changed and _has_identity(space.item, bool(decoder.encoder.nans))
    if matters and (old := list(islice(before, len(rows)))):
        differs = [False] * len(old)
        for offset, column in enumerate(decoder.encoder.columns(old, space.item)):
            changes = map(ne, as_words(column), rows.skip(offset).column())
            differs = list(map(or_, differs, changes))
        items[: len(old)] = map(getitem, zip(old, items, strict=False), differs)
    return items


def _has_identity(type_: Type, any_nans: bool) -> bool:
    """Whether the script could tell apart two objects of the type that have the same words."""
    if isinstance(type_, Optional):
        return _has_identity(type_.inner, any_nans)
    return isinstance(type_, Tuple) or (isinstance(type_, Number) and any_nans)
