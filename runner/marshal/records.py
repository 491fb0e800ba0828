"""The codec of records: objects, and dicts whose keys are all written in the code."""

from array import array
from collections import defaultdict
from functools import partial
from itertools import repeat
from typing import Any

from runner.ir import layout
from runner.ir.nodes import WORD
from runner.ir.types import Space
from runner.marshal.decoding import Decoder, Rows
from runner.marshal.encoding import Encoder, require
from runner.marshal.objects import MISSING, field_column, put_field


class RecordCodec:
    """Records may form a chain of any length, so neither direction recurses into their fields."""

    def encode(self, encoder: Encoder, containers: list[Any], number: int, space: Space) -> None:
        size = layout.record_size(space)
        start = encoder.heap.allocate(size * len(containers))
        addresses = range(start, start + size * len(containers), size)
        encoder.register(containers, number, addresses, repeat(0))
        encoder.without_nesting(partial(_encode_fields, encoder, containers, start, space))

    def create(self, space: Space) -> Any:
        assert space.maker is not None
        return {} if space.maker is dict else object.__new__(space.maker)

    def write_back(
        self, decoder: Decoder, container: Any, address: int, space: Space, copied: int
    ) -> None:
        decoder.postpone(_decode_fields, container, address, space)


def _encode_fields(encoder: Encoder, records: list[Any], start: int, space: Space) -> None:
    assert space.maker is not None
    columns = [array("q", [0]) * len(records)]
    for name in space.asked - layout.fields(space).keys():
        require(all(value is MISSING for value in field_column(records, space.maker, name)))
    for name, (_, type_) in layout.fields(space).items():
        there, *words = encoder.optionals(field_column(records, space.maker, name), type_, MISSING)
        columns += [array("q", map(layout.AS_FOUND.__mul__, there)), *words]
    encoder.interleave(start, len(records), columns)


def _decode_fields(decoder: Decoder, records: list[tuple[Any, int]], space: Space) -> None:
    """Records whose fields were assigned in the same order are filled a field at a time."""
    size, fields = layout.record_size(space), layout.fields(space)
    places = [field.offset // WORD for field in fields.values()]
    alike = defaultdict(list)
    for record, address in records:
        row = decoder.read(address, size)
        alike[tuple(map(row.cast("q").__getitem__, places))].append((record, row))
    for stamps, found in alike.items():
        owners, rows = zip(*found, strict=True)
        table = Rows(memoryview(b"".join(rows)), size // WORD)
        for stamp, name in sorted(zip(stamps, fields, strict=True)):
            if stamp > layout.UNSET:
                offset, type_ = fields[name]
                put_field(owners, name, decoder.values(table.skip(offset // WORD + 1), type_))
