"""Short NumPy arrays of floats with one axis, and `numpy.float64`.

A result that is not finite is left to NumPy, which may warn of it.
"""

import math
import sys
from typing import Any

from runner.managed.library.builtins import NOTHING
from runner.managed.library.native import is_float, is_small, unsupported
from runner.managed.marks import stands_for

np: Any = sys.modules["numpy"]
MOST_ITEMS, LANES = 128, 8
"""NumPy sums up to so many items in so many lanes. It is quicker than we are on longer arrays."""


def _checked(number: Any) -> Any:
    return number if number - number == 0.0 else unsupported(number)


def _plain(value: Any) -> Any:
    if isinstance(value, Float64):
        return value._number
    return value if is_float(value) else float(value) if is_small(value) else unsupported(value)


def _vector(items: Any) -> Any:
    return NdArray(items, NOTHING)


def _add(a: Any, b: Any) -> Any:
    return _checked(a + b)


def _subtract(a: Any, b: Any) -> Any:
    return _checked(a - b)


def _multiply(a: Any, b: Any) -> Any:
    return _checked(a * b)


def _divide(a: Any, b: Any) -> Any:
    return _checked(a / b) if b else unsupported(b)


def _combined(operation: Any, a: Any, b: Any) -> Any:
    if isinstance(a, NdArray):
        if not isinstance(b, NdArray):
            number = _plain(b)
            return _vector([operation(item, number) for item in a._items])
        if len(a._items) != len(b._items):
            unsupported(b)
        return _vector([operation(x, y) for x, y in zip(a._items, b._items)])  # noqa: B905
    if isinstance(b, NdArray):
        number = _plain(a)
        return _vector([operation(number, item) for item in b._items])
    return Float64(operation(_plain(a), _plain(b)))


class _Arithmetic:
    __slots__ = ()

    def __add__(self, other: Any) -> Any:
        return _combined(_add, self, other)

    def __sub__(self, other: Any) -> Any:
        return _combined(_subtract, self, other)

    def __rsub__(self, other: Any) -> Any:
        return _combined(_subtract, other, self)

    def __mul__(self, other: Any) -> Any:
        return _combined(_multiply, self, other)

    def __truediv__(self, other: Any) -> Any:
        return _combined(_divide, self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return _combined(_divide, other, self)

    __radd__, __rmul__ = __add__, __mul__


@stands_for("numpy.bool")
class Truth:
    __slots__ = ("_holds",)

    def __init__(self, holds: Any) -> None:
        self._holds = bool(holds)

    def __bool__(self) -> Any:
        return self._holds

    @staticmethod
    def host_fields(real: object) -> tuple[bool]:
        return (bool(real),)

    @staticmethod
    def host_object(holds: bool) -> object:
        return np.bool(holds)


@stands_for("numpy.float64")
class Scalar(_Arithmetic):
    __slots__ = ("_number",)

    def __init__(self, number: Any) -> None:
        self._number = _plain(number)

    def __float__(self) -> Any:
        return self._number

    def __int__(self) -> Any:
        return int(_checked(self._number))

    def __bool__(self) -> bool:
        return bool(self._number)

    def __neg__(self) -> Any:
        return Float64(-self._number)

    def __abs__(self) -> Any:
        return Float64(abs(self._number))

    def __lt__(self, other: Any) -> Any:
        return Bool(self._number < _plain(other))

    def __le__(self, other: Any) -> Any:
        return Bool(self._number <= _plain(other))

    def __gt__(self, other: Any) -> Any:
        return Bool(self._number > _plain(other))

    def __ge__(self, other: Any) -> Any:
        return Bool(self._number >= _plain(other))

    @staticmethod
    def host_fields(real: float) -> tuple[float]:
        return (float(real),)

    @staticmethod
    def host_object(number: float) -> object:
        return np.float64(number)


@stands_for("numpy.ndarray")
class Vector(_Arithmetic):
    __slots__ = ("_items",)

    def __init__(self, items: Any, marker: Any) -> None:
        self._items = (
            items if marker is NOTHING and len(items) <= MOST_ITEMS else unsupported(items)
        )

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Any:
        return (Float64(item) for item in self._items)

    def __getitem__(self, index: Any) -> Any:
        return Float64(self._items[index]) if is_small(index) else unsupported(index)

    def __setitem__(self, index: Any, value: Any) -> None:
        self._items[index if is_small(index) else unsupported(index)] = _plain(value)

    def __iadd__(self, other: Any) -> Any:
        return self._become(self + other)

    def __isub__(self, other: Any) -> Any:
        return self._become(self - other)

    def __imul__(self, other: Any) -> Any:
        return self._become(self * other)

    def __itruediv__(self, other: Any) -> Any:
        return self._become(self / other)

    def _become(self, other: Any) -> Any:
        self._items[:] = other._items
        return self

    def __neg__(self) -> Any:
        return _vector([-item for item in self._items])

    def __abs__(self) -> Any:
        return _vector([abs(item) for item in self._items])

    def copy(self) -> Any:
        return _vector(self._items[:])

    def sum(self) -> Any:
        items, total = self._items, 0.0
        whole = len(items) - len(items) % LANES
        if whole:
            a = items[:LANES]
            for at in range(LANES, whole):
                a[at % LANES] += items[at]
            total = ((a[0] + a[1]) + (a[2] + a[3])) + ((a[4] + a[5]) + (a[6] + a[7]))
        for at in range(whole, len(items)):
            total += items[at]
        return Float64(_checked(total) or _zero(items))

    def max(self) -> Any:
        return Float64(max(_checked(item) for item in self._items) or _zero(self._items))

    def min(self) -> Any:
        return Float64(min(_checked(item) for item in self._items) or _zero(self._items))

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...] | None:
        """A view shares its items with another array, so it stays opaque."""
        is_plain = real.dtype == float and real.ndim == 1 and real.base is None
        is_usual = real.flags.writeable and np.geterr()["under"] == "ignore"
        return (real.tolist(),) if is_plain and is_usual and len(real) <= MOST_ITEMS else None

    @staticmethod
    def host_object(items: list[float]) -> object:
        return np.empty(len(items))

    @staticmethod
    def host_restore(real: Any, items: list[float]) -> None:
        real[:] = items


def _zero(items: Any) -> Any:
    """Which zero NumPy gives for items that include a negative one depends on the processor."""
    for item in items:
        if not item and math.copysign(1.0, item) < 0:
            unsupported(item)
    return 0.0


NdArray, Float64, Bool = np.ndarray, np.float64, np.bool


@stands_for("numpy.array")
def array(source: Any, /) -> Any:
    if isinstance(source, NdArray):
        return source.copy()
    if not (isinstance(source, (list, tuple)) and any(isinstance(item, float) for item in source)):
        unsupported(source)
    return _vector([_plain(item) for item in source])


@stands_for("numpy.zeros")
def zeros(size: Any, /) -> Any:
    return (
        _vector([0.0] * size) if is_small(size) and 0 <= size <= MOST_ITEMS else unsupported(size)
    )


@stands_for("numpy.absolute")
def absolute(value: Any, /) -> Any:
    if isinstance(value, NdArray):
        return abs(value)
    return unsupported(value) if is_small(value) else Float64(abs(_plain(value)))


@stands_for("numpy.sqrt")
def sqrt(value: Any, /) -> Any:
    if isinstance(value, NdArray):
        return _vector([_root(item) for item in value._items])
    return Float64(_root(_plain(value)))


def _root(number: Any) -> Any:
    return math.sqrt(number) if number >= 0.0 else unsupported(number)


@stands_for("numpy.sum")
def sum_(vector: Any, /) -> Any:
    return vector.sum() if isinstance(vector, NdArray) else unsupported(vector)
