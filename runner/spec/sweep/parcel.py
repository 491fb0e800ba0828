"""The entry's keywords as one run of bytes, from which each point takes a private copy.

A parcel is the number of its parts, their sizes, and the parts: a pickle, then the memory of its
arrays. Mapped copy-on-write, the arrays cost a point only the pages that it changes.
"""

import mmap
import pickle
import struct
from typing import Any

_WORD = struct.Struct("<Q")
_ALIGNMENT = 64


def pack(keywords: dict[str, object]) -> bytearray:
    buffers: list[pickle.PickleBuffer] = []
    stream = pickle.dumps(keywords, protocol=5, buffer_callback=buffers.append)
    parts = [memoryview(stream), *(buffer.raw() for buffer in buffers)]
    parcel = bytearray().join(map(_WORD.pack, [len(parts), *map(len, parts)]))
    for part in parts:
        parcel += bytes(-len(parcel) % _ALIGNMENT)
        parcel += part
    return parcel


def unpack(descriptor: int) -> Any:
    """Load a private copy of the keywords from an open file."""
    parcel = memoryview(mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY))
    (count,) = _WORD.unpack_from(parcel)
    end = _WORD.size * (1 + count)
    parts = []
    for (size,) in _WORD.iter_unpack(parcel[_WORD.size : end]):
        start = end + -end % _ALIGNMENT
        end = start + size
        parts.append(parcel[start:end])
    return pickle.loads(parts[0], buffers=parts[1:])
