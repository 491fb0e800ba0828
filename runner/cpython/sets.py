"""A set's hash table, which decides its order now and after later additions.

No method tells where the members lie, and that follows from the order in which they came.
3.11 to 3.14 agree on the layout.
"""

import ctypes
from array import array
from functools import cache
from itertools import compress
from typing import NamedTuple
from zlib import crc32

_SMALL_SLOTS = 8
_ENTRY_BYTES = 2 * ctypes.sizeof(ctypes.c_void_p)
_EMPTY, _MEMBER, _REMOVED = range(3)
_HASH_OF_REMOVED = -1
_allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(("PyMem_Malloc", ctypes.pythonapi))
_free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_Free", ctypes.pythonapi))


class _SetObject(ctypes.Structure):
    _fields_ = (
        ("head", ctypes.c_char * object.__basicsize__),
        *((name, ctypes.c_ssize_t) for name in ("fill", "used", "mask", "table", "hash", "finger")),
        ("small_table", ctypes.c_char * (_SMALL_SLOTS * _ENTRY_BYTES)),
    )


class Arrangement(NamedTuple):
    slots: bytes
    """Whether each is empty, has a member, or once had one."""
    finger: int
    """Where `pop` goes on."""
    hashes: int
    """A checksum of the members' hashes, since those of text differ between processes."""


def arrangement_of(members: set[object] | frozenset[object]) -> Arrangement:
    header = _SetObject.from_address(id(members))
    keys, hashes = _entries(header)
    slots = bytes(map(bool, keys))
    if header.fill != header.used:
        pairs = zip(slots, hashes, strict=True)
        slots = bytes(_REMOVED if hash_ == _HASH_OF_REMOVED else slot for slot, hash_ in pairs)
    live = array("q", compress(hashes, map(_MEMBER.__eq__, slots)))
    return Arrangement(slots, header.finger, crc32(live))


def refill(target: set[object], members: list[object], arrangement: Arrangement) -> None:
    """Make a set hold these members, given in its order."""
    target.clear()
    target.update(members)
    arrange(target, members, arrangement)


def arrange(
    target: set[object] | frozenset[object], members: list[object], arrangement: Arrangement
) -> None:
    """Put the members of a set where they lay in another, if they hash as they did then."""
    slots, hashes = arrangement.slots, array("q", map(hash, members))
    if crc32(hashes) != arrangement.hashes or len(target) != slots.count(_MEMBER):
        return
    # The new table has the same members as the old, so no reference count changes.
    entries, live = array("q", bytes(len(slots) * _ENTRY_BYTES)), zip(members, hashes, strict=True)
    removed = removed_key() if _REMOVED in slots else 0
    for place in compress(range(len(slots)), slots):
        if slots[place] == _MEMBER:
            member, entries[2 * place + 1] = next(live)
            entries[2 * place] = id(member)
        else:
            entries[2 * place], entries[2 * place + 1] = removed, _HASH_OF_REMOVED
    header = _SetObject.from_address(id(target))
    small = id(target) + _SetObject.small_table.offset
    table = small if len(slots) == _SMALL_SLOTS else _allocate(len(slots) * _ENTRY_BYTES)
    if not table:
        raise MemoryError
    ctypes.memmove(table, entries.buffer_info()[0], len(slots) * _ENTRY_BYTES)
    old, header.table, header.mask = header.table, table, len(slots) - 1
    header.fill, header.finger = len(slots) - slots.count(_EMPTY), arrangement.finger
    if old != small:
        _free(old)


def _entries(header: _SetObject) -> tuple["array[int]", "array[int]"]:
    """The address of each slot's member, and its hash."""
    words = array("q", ctypes.string_at(header.table, (header.mask + 1) * _ENTRY_BYTES))
    return words[::2], words[1::2]


@cache
def removed_key() -> int:
    """The address that marks a slot whose member has gone."""
    sample = {0}
    sample.remove(0)
    return _entries(_SetObject.from_address(id(sample)))[0][0]
