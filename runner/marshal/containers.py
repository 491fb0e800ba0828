"""The codecs of lists, dicts and sets, whose mirrors are a header and a row of entries."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice
from operator import getitem, ne, or_
from typing import Any, NamedTuple

from runner.cpython.layouts import has_views
from runner.ir import layout
from runner.ir.nodes import WORD
from runner.ir.types import Number, Optional, Space, Tuple, Type
from runner.marshal.decoding import Decoder, Rows
from runner.marshal.encoding import Column, Encoder, MirroredGroup, Mismatch, require
from runner.marshal.samples import Sample

_CHUNK = 2**11
"""Entries are compared and decoded this many at a time. An unchanged chunk is skipped."""


class _Mirrored(NamedTuple):
    """The entries of one container: those that it has now, and those that it began with."""

    length: int
    data: int
    copied: int = 0
    """How many it began with."""
    original: bytes = b""
    """Their words, if kernels may overwrite them."""


class _Chunk(NamedTuple):
    start: int
    rows: Rows
    original: Rows | None = None
    """What the same positions held on entry, unless they are new."""


class _EntriesCodec(ABC):
    seconds_each = 400e-9

    def accepts(self, containers: list[Any], space: Space) -> bool:
        """Whether containers of the space's class are also as the plan assumes in other ways."""
        return True

    @abstractmethod
    def columns(
        self, encoder: Encoder, containers: list[Any], number: int, space: Space
    ) -> list[Column]:
        """A column for each word of an entry, with the entries of all the containers."""

    @abstractmethod
    def update(self, decoder: Decoder, container: Any, now: _Mirrored, space: Space) -> None:
        """Make the container hold what its mirror does."""

    def encode(self, encoder: Encoder, containers: list[Any], number: int, space: Space) -> None:
        require(self.accepts(containers, space))
        lengths = list(map(len, containers)) if space.read else [0] * len(containers)
        size, total = WORD * len(layout.entry_words(space)), sum(lengths)
        start = encoder.heap.allocate(total * size)
        group = MirroredGroup(number, containers, encoder.headers(lengths, start, size), lengths)
        encoder.register(group)
        if total:
            encoder.interleave(start, total, self.columns(encoder, containers, number, space))
        if space.changed:
            group.entries = bytes(encoder.heap.bytes[start : start + total * size])

    def create(self, space: Space) -> Any:
        assert space.maker is not None
        return space.maker()

    def fill(self, decoder: Decoder, container: Any, address: int, space: Space) -> None:
        length, data = decoder.read(address, 2 * WORD).cast("q")
        self.update(decoder, container, _Mirrored(length, data), space)

    def write_back(
        self, decoder: Decoder, group: MirroredGroup, wanted: Sequence[int], space: Space
    ) -> None:
        memory = decoder.read(group.addresses.start, layout.CONTAINER_HEADER * len(group.addresses))
        headers = Rows(memory, layout.CONTAINER_HEADER // WORD)
        lengths, data = (headers.skip(at // WORD).column() for at in (layout.LENGTH, layout.DATA))
        size = WORD * len(layout.entry_words(space)) if space.changed else 0
        bounds = list(accumulate(map(size.__mul__, group.lengths), initial=0))
        for at in wanted:
            length, copied = lengths[at], group.lengths[at]
            original = group.entries[bounds[at] : bounds[at + 1]]
            if length != copied or not original.startswith(decoder.read(data[at], len(original))):
                now = _Mirrored(length, data[at], copied, original)
                self.update(decoder, group.containers[at], now, space)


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

    def sample(self, container: Any, space: Space, most: int) -> list[Sample]:
        return [Sample(space.item, list(islice(container, most)), len(container))]

    def update(self, decoder: Decoder, container: Any, now: _Mirrored, space: Space) -> None:
        for chunk in _overwritten(decoder, now, space):
            place = slice(chunk.start, chunk.start + len(chunk.rows))
            container[place] = _items(decoder, chunk, space, container[place])
        if now.length < now.copied:
            del container[now.length :]
        for chunk in _added(decoder, now, space):
            container.extend(_items(decoder, chunk, space))


class BytearrayCodec(ListCodec):
    def accepts(self, containers: list[Any], space: Space) -> bool:
        return not any(map(has_views, containers))


class DequeCodec(ListCodec):
    def accepts(self, containers: list[Any], space: Space) -> bool:
        return all(queue.maxlen is None for queue in containers)

    def update(self, decoder: Decoder, container: Any, now: _Mirrored, space: Space) -> None:
        if space.changed:
            container.clear()
            now = _Mirrored(now.length, now.data)
        super().update(decoder, container, now, space)


class SetCodec(_EntriesCodec):
    def columns(
        self, encoder: Encoder, containers: list[Any], number: int, space: Space
    ) -> list[Column]:
        return _columns(encoder, containers, space.key)

    def sample(self, container: Any, space: Space, most: int) -> list[Sample]:
        return [Sample(space.key, list(islice(container, most)), len(container), hashed=True)]

    def update(self, decoder: Decoder, container: Any, now: _Mirrored, space: Space) -> None:
        for chunk in _added(decoder, now, space):
            container.update(decoder.values(chunk.rows, space.key) if space.key else [])


class DictCodec(_EntriesCodec):
    def columns(
        self, encoder: Encoder, containers: list[Any], number: int, space: Space
    ) -> list[Column]:
        keys = _columns(encoder, containers, space.key)
        return keys + _columns(encoder, list(map(dict.values, containers)), space.item)

    def sample(self, container: Any, space: Space, most: int) -> list[Sample]:
        return [
            Sample(space.key, list(islice(container, most)), len(container), hashed=True),
            Sample(space.item, list(islice(dict.values(container), most)), len(container)),
        ]

    def update(self, decoder: Decoder, container: Any, now: _Mirrored, space: Space) -> None:
        """No kernel removes a key from one of the script's dicts, so old entries keep theirs."""
        old_keys, old_values, reached = iter(container), iter(dict.values(container)), 0
        for chunk in _overwritten(decoder, now, space):
            span = chunk.start - reached, chunk.start - reached + len(chunk.rows)
            values = _items(decoder, chunk, space, islice(old_values, *span))
            dict.update(container, zip(islice(old_keys, *span), values, strict=True))
            reached = chunk.start + len(chunk.rows)
        for chunk in _added(decoder, now, space):
            assert space.key is not None
            keys = decoder.values(chunk.rows, space.key)
            dict.update(container, zip(keys, _items(decoder, chunk, space), strict=True))


class DefaultdictCodec(DictCodec):
    def accepts(self, containers: list[Any], space: Space) -> bool:
        return all(table.default_factory is space.default for table in containers)

    def create(self, space: Space) -> Any:
        factory: Any = space.default
        return defaultdict(factory)


def _columns(encoder: Encoder, groups: Sequence[Iterable[Any]], type_: Type | None) -> list[Column]:
    if type_ is None:
        raise Mismatch
    values = groups[0] if len(groups) == 1 else chain.from_iterable(groups)
    return encoder.columns(tuple(values), type_)


def _overwritten(decoder: Decoder, now: _Mirrored, space: Space) -> Iterator[_Chunk]:
    """The chunks of the original entries in which some word has changed."""
    width = len(layout.entry_words(space))
    size, kept = WORD * width, min(now.length, now.copied) if now.original else 0
    for start in range(0, kept, _CHUNK):
        memory = decoder.read(now.data + start * size, min(_CHUNK, kept - start) * size)
        if not now.original.startswith(memory, start * size):
            original = memoryview(now.original)[start * size : start * size + len(memory)]
            yield _Chunk(start, Rows(memory, width), Rows(original, width))


def _added(decoder: Decoder, now: _Mirrored, space: Space) -> Iterator[_Chunk]:
    width = len(layout.entry_words(space))
    for start in range(now.copied, now.length, _CHUNK):
        count = min(_CHUNK, now.length - start)
        if width:
            memory = decoder.read(now.data + start * width * WORD, count * width * WORD)
            yield _Chunk(start, Rows(memory, width))
        else:
            yield _Chunk(start, Rows(memoryview(bytes(count * WORD)), 1))


def _items(decoder: Decoder, chunk: _Chunk, space: Space, old: Iterable[Any] = ()) -> list[Any]:
    """The items of a chunk. Where identity matters, one that is unchanged is the `old` object."""
    if space.item is None:
        return []
    first = len(space.key.words) if space.key else 0
    items = decoder.values(chunk.rows.skip(first), space.item)
    if chunk.original is None or not _has_identity(space.item, bool(decoder.encoder.nans)):
        return items
    differs = [False] * len(items)
    for word in range(first, chunk.rows.width):
        changes = map(ne, chunk.original.skip(word).column(), chunk.rows.skip(word).column())
        differs = list(map(or_, differs, changes))
    return list(map(getitem, zip(old, items, strict=True), differs))


def _has_identity(type_: Type, any_nans: bool) -> bool:
    """Whether the script could tell apart two objects of the type that have the same words."""
    if isinstance(type_, Optional):
        return _has_identity(type_.inner, any_nans)
    return isinstance(type_, Tuple) or (isinstance(type_, Number) and any_nans)
