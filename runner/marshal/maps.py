"""The files and blocks of shared memory that are mapped into this process."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

Extent = tuple[int, int]
"""The address of the first byte, and the address just past the last."""


class Map(NamedTuple):
    low: int
    high: int
    file: tuple[bytes, bytes]
    """Its device and inode."""
    origin: int
    """The address at which the file would begin."""


def file_maps() -> list[Map]:
    with open("/proc/self/maps", "rb") as listing:
        rows = [line.split()[:5] for line in listing]
    found = []
    for addresses, _, offset, device, inode in rows:
        low, high = (int(address, 16) for address in addresses.split(b"-"))
        if inode != b"0":
            found.append(Map(low, high, (device, inode), low - int(offset, 16)))
    return found


def are_mapped_twice(maps: Sequence[Map], one: Extent, other: Extent) -> bool:
    """Whether two extents cover the same bytes of a file, through different mappings of it."""
    return any(
        a.file == b.file
        and a.origin != b.origin
        and one[0] - a.origin < other[1] - b.origin
        and other[0] - b.origin < one[1] - a.origin
        for a in _under(maps, one)
        for b in _under(maps, other)
    )


def _under(maps: Sequence[Map], extent: Extent) -> Iterator[Map]:
    return (found for found in maps if found.low < extent[1] and extent[0] < found.high)
