"""NumPy arrays, which kernels use in place. NumPy is here only if the script has imported it."""

import sys
from typing import Any

from runner.ir.types import BY_NAME, Array, python_class


def array_type(array: Any, space: int) -> Array | None:
    if type(array) is not getattr(sys.modules.get("numpy"), "ndarray", None):
        return None
    scalar = BY_NAME.get(f"numpy.{array.dtype.type.__name__}")
    if scalar is None or not (array.ndim and array.dtype.isnative and array.flags.aligned):
        return None
    return Array(space, scalar, array.ndim, array.strides[-1] == scalar.size)


def copied(cells: memoryview, type_: Array) -> Any:
    return sys.modules["numpy"].frombuffer(cells, python_class(type_.scalar)).copy()


def all_true(length: int) -> Any:
    return sys.modules["numpy"].ones(length, bool)


def address(array: Any) -> int:
    return int(array.__array_interface__["data"][0])


def extent(array: Any) -> tuple[int, int]:
    """The address of its first byte, and the address just past its last."""
    low = high = address(array)
    if not array.size:
        return low, high
    for length, stride in zip(array.shape, array.strides, strict=True):
        low, high = low + min(0, (length - 1) * stride), high + max(0, (length - 1) * stride)
    return low, high + array.itemsize


def may_be_shared(array: Any) -> bool:
    """Whether NumPy did not allocate its memory, so that another process may be storing there."""
    while isinstance(array.base, sys.modules["numpy"].ndarray):
        array = array.base
    return not array.flags.owndata


def store_changes(array: Any, before: Any, after: Any) -> None:
    """Store only the cells whose bits have changed."""
    bits = f"u{array.itemsize}"
    sys.modules["numpy"].copyto(array, after, where=before.view(bits) != after.view(bits))


def overlap(one: Any, other: Any) -> bool:
    return bool(sys.modules["numpy"].may_share_memory(one, other))


def warnings_are_usual() -> bool:
    """Kernels stop wherever NumPy warns by default, which leaves out underflow."""
    return bool(sys.modules["numpy"].geterr()["under"] == "ignore")
