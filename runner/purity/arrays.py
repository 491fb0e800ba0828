"""NumPy arrays as memory: what they overlap, and how one is rebuilt with its layout."""

import mmap
import sys
from collections.abc import Iterable
from typing import Any

from runner.purity.obstacles import Untransportable


def is_mapped(array: Any) -> bool:
    while isinstance(array, sys.modules["numpy"].ndarray | memoryview):
        array = array.obj if isinstance(array, memoryview) else array.base
    return issubclass(type(array), mmap.mmap)


def overlapping(target: Any, buffers: Iterable[Any]) -> list[Any]:
    """The arrays and memoryviews among `buffers` that may share memory with `target`."""
    if numpy := sys.modules.get("numpy"):
        return [each for each in buffers if numpy.may_share_memory(target, each)]
    owner = target.obj if type(target) is memoryview else target
    return [b for b in buffers if (b.obj if type(b) is memoryview else b) is owner]


def reduce_array(array: Any) -> tuple[Any, ...]:
    """A view travels as a view of its base, which may have existed at the fork."""
    numpy = sys.modules["numpy"]
    base, dtype, flags = array.base, array.dtype, array.flags
    layout = array.shape, dtype, array.strides, flags.writeable
    if base is not None and not issubclass(type(base), numpy.ndarray):
        # Only a capsule, by which an extension hands over its memory, has no other way in.
        if type(base).__name__ != "PyCapsule" and type(base) is not bytes:
            raise Untransportable(f"an array over a {type(base).__name__}")
        if type(base) is bytes:
            return _view, (base, _address(array) - _address(numpy.frombuffer(base, "u1")), *layout)
    elif base is not None:
        if dtype.hasobject or not base.flags.forc or (flags.writeable and not base.flags.writeable):
            raise Untransportable("a view of an unusual array")
        return _view, (base, _address(array) - _address(base), *layout)
    if dtype.hasobject:
        if not (flags.forc and flags.writeable):
            raise Untransportable("an unusual array of objects")
        return tuple(array.__reduce__())
    if not flags.forc and (base is not None or min(array.strides) <= 0):
        raise Untransportable("an array with an unusual layout")
    return _owner, (array.ravel("K").tobytes(), *layout)


def _address(array: Any) -> int:
    return int(array.__array_interface__["data"][0])


def _view(base: Any, offset: int, shape: Any, dtype: Any, strides: Any, writeable: bool) -> Any:
    array = sys.modules["numpy"].ndarray(shape, dtype, base, offset, strides)
    array.flags.writeable = writeable
    return array


def _owner(data: bytes, shape: Any, dtype: Any, strides: Any, writeable: bool) -> Any:
    numpy = sys.modules["numpy"]
    array = numpy.ndarray(shape, dtype, strides=strides)
    if data:
        array.ravel("K").view("u1")[:] = numpy.frombuffer(data, "u1")
    array.flags.writeable = writeable
    return array
