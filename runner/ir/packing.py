"""Pickling IR. Variables compare by identity, so those that both sides know travel by number."""

import io
import pickle
from collections.abc import Sequence
from typing import Any

from runner.ir.header import HEADER


def pack(thing: object, known: Sequence[object] = HEADER) -> bytes:
    numbers = {id(each): number for number, each in enumerate(known)}

    class Packer(pickle.Pickler):
        def persistent_id(self, part: object) -> int | None:
            return numbers.get(id(part))

    Packer(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(thing)
    return file.getvalue()


def unpack(data: bytes | memoryview, known: Sequence[object] = HEADER) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, number: int) -> object:
            return known[number]

    return Unpacker(io.BytesIO(data)).load()
