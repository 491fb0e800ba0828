"""The codec of records: objects, and dicts whose keys are all written in the code."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat
from typing import Any

from runner.ir import layout
from runner.ir.nodes import WORD
from runner.ir.types import Container, Optional, Space
from runner.marshal.decoding import Decoder, Rows
from runner.marshal.encoding import Encoder, MirroredGroup, require
from runner.marshal.objects import MISSING, field_column, field_reader, put_field
from runner.marshal.samples import Sample


class RecordCodec:
    """Records may form a chain of any length, so neither direction recurses into their fields.

    Fields are copied a column at a time, so all the records of a chain are first gathered.
    """

    seconds_each = 250e-9

    def sample(self, container: Any, space: Space, most: int) -> list[Sample]:
        return [
            Sample(field.type, field_column([container], type(container), name), 1)
            for name, field in layout.fields(space).items()
        ]

    def encode(self, encoder: Encoder, containers: list[Any], number: int, space: Space) -> None:
        size = layout.record_size(space)
        containers = containers + (linked := _linked_records(encoder, containers, number, space))
        encoder.members[number] += linked
        start = encoder.heap.allocate(size * len(containers))
        addresses = range(start, start + size * len(containers), size)
        encoder.register(MirroredGroup(number, containers, addresses))
        encoder.without_nesting(partial(_encode_fields, encoder, containers, start, space))

    def create(self, space: Space) -> Any:
        assert space.maker is not None
        return {} if space.maker is dict else object.__new__(space.maker)

    def fill(self, decoder: Decoder, container: Any, address: int, space: Space) -> None:
        decoder.postpone(_fill_all, container, address, space)

    def write_back(
        self, decoder: Decoder, group: MirroredGroup, wanted: Sequence[int], space: Space
    ) -> None:
        size = layout.record_size(space)
        memory = decoder.read(group.addresses.start, size * len(group.addresses))
        records = list(map(group.containers.__getitem__, wanted))
        _decode_fields(decoder, records, Rows(memory, size // WORD).select(wanted), space)


def _links(space: Space, is_its_own: Callable[[int], bool]) -> dict[str, layout.Field]:
    """The fields that may lead to another record of the same space."""
    found = {}
    for name, field in layout.fields(space).items():
        match field.type:
            case Container(_, number) | Optional(Container(_, number)) if is_its_own(number):
                found[name] = field
    return found


def _linked_records(encoder: Encoder, records: list[Any], number: int, space: Space) -> list[Any]:
    """Those that the records lead to, and that are not yet mirrored."""
    assert space.maker is not None
    readers = [field_reader(space.maker, name) for name in _links(space, number.__eq__)]
    if not readers:
        return []
    found, seen = list(records), set(map(id, records))
    for record in found:
        for read in readers:
            other = read(record)
            if type(other) is space.maker and id(other) not in seen and not encoder.has(id(other)):
                seen.add(id(other))
                found.append(other)
    return found[len(records) :]


def _make_linked(decoder: Decoder, made: list[tuple[Any, int]], space: Space) -> None:
    """Add the new records that these lead to."""
    links = _links(space, lambda number: decoder.spaces[number] is space).values()
    places = [(link.offset // WORD, len(link.type.words)) for link in links]
    size = layout.record_size(space)
    for _, address in made if places else ():
        words = memoryview(decoder.read(address, size)).cast("B").cast("q")
        for stamp, width in places:
            is_there = words[stamp] > layout.UNSET and (width == 1 or words[stamp + 1])
            if is_there and (record := decoder.make_empty(words[stamp + width], space)) is not None:
                made.append((record, words[stamp + width]))


def _encode_fields(encoder: Encoder, records: list[Any], start: int, space: Space) -> None:
    assert space.maker is not None
    columns = [array("q", [0]) * len(records)]
    for name in space.asked - layout.fields(space).keys():
        require(all(value is MISSING for value in field_column(records, space.maker, name)))
    for name, (_, type_) in layout.fields(space).items():
        values = field_column(records, space.maker, name)
        columns += encoder.optionals(values, type_, MISSING, layout.AS_FOUND)
    encoder.interleave(start, len(records), columns)


def _fill_all(decoder: Decoder, made: list[tuple[Any, int]], space: Space) -> None:
    _make_linked(decoder, made, space)
    records, addresses = zip(*made, strict=True)
    size = layout.record_size(space)
    memory = memoryview(b"".join(map(decoder.read, addresses, repeat(size))))
    _decode_fields(decoder, records, Rows(memory, size // WORD), space)


def _decode_fields(decoder: Decoder, records: Sequence[Any], rows: Rows, space: Space) -> None:
    """Records whose fields were assigned in the same order are filled a field at a time."""
    fields, alike = layout.fields(space), defaultdict(list)
    columns = (rows.skip(field.offset // WORD).column() for field in fields.values())
    for number, stamps in enumerate(zip(*columns, strict=True)):
        alike[stamps].append(number)
    for stamps, numbers in alike.items():
        if max(stamps) <= layout.UNSET:
            continue
        owners, table = list(map(records.__getitem__, numbers)), rows.select(numbers)
        for stamp, name in sorted(zip(stamps, fields, strict=True)):
            if stamp > layout.UNSET:
                offset, type_ = fields[name]
                put_field(owners, name, decoder.values(table.skip(offset // WORD + 1), type_))
