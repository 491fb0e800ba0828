"""Where things lie in the heap: the facts that kernels and mirrors must agree on."""

from typing import NamedTuple

from runner.ir.nodes import RUNTIME, WORD, Kind, Region
from runner.ir.types import Number, Optional, Space, Tuple, Type

# An arena begins with the address of its first free byte and of its end. The heap is the arena
# at address 0, and the words after those two stay zero: they read as an empty container.
HEAP, TOP, LIMIT = 0, 0, WORD
NOWHERE = 2 * WORD
ARENA_HEADER = 8 * WORD
ARENA = Region(RUNTIME, "arena")

# A list is a header and a row of items. A dict or a set is a list of its entries in the order of
# insertion, with an index. A string is a list of code points of four bytes each.
LENGTH, DATA, CAPACITY, INDEX = 0, WORD, 2 * WORD, 3 * WORD
ROOM_BEFORE = INDEX
"""Of a deque: how many items would fit before its first."""
CONTAINER_HEADER = 4 * WORD
TEXT = Region(RUNTIME, "text")

WINDOW = Region(RUNTIME, "window")
"""The random words that a batch will draw. It is padded, so that idle lanes may load too."""
SPARSEST_WINDOW = 6
"""Cells of a window that lie up to this many apart are read whole and shuffled, not gathered."""

MOST_ENTRY_WORDS = 24

LOSSLESS_ELEMENTS = {"q": 0, "d": 0.0}
"""The element codes for which a load gives back exactly what was stored, each with its zero."""

# A record is a count of the fields assigned so far, then a stamp and a value for each field.
# A positive stamp is that count when the field was first assigned, which gives Python's order.
UNSET, AS_FOUND = 0, -1


class Field(NamedTuple):
    offset: int
    type: Type


def fields(space: Space) -> dict[str, Field]:
    found, offset = {}, WORD
    if isinstance(space.item, Tuple):
        for name, type_ in zip(space.item.fields, space.item.items, strict=True):
            found[name] = Field(offset, type_)
            offset += WORD * (1 + len(type_.words))
    return found


def record_size(space: Space) -> int:
    return WORD * (1 + len(fields(space)) + len(entry_words(space)))


def header(space: int) -> Region:
    return Region(space, "header")


def items(space: int) -> Region:
    return Region(space, "items")


def field(space: int, name: str) -> Region:
    return Region(space, f"field {name}")


def entry_words(space: Space) -> tuple[Kind, ...]:
    return tuple(kind for part in (space.key, space.item) if part for kind in part.words)


def compared_words(key: Type) -> list[bool]:
    """For each word of a key, whether equality depends on it. It never depends on a tag."""
    match key:
        case Number():
            return [True, False][: len(key.words)]
        case Tuple():
            return [flag for item in key.items for flag in compared_words(item)]
        case Optional():
            return [True, *compared_words(key.inner)]
    return [True] * len(key.words)
