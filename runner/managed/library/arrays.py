"""`bytearray` and `array.array`, as lists that check what they are given."""

from array import array
from typing import Any

from runner.cpython.layouts import has_views
from runner.managed.library.native import is_float, is_instance, is_small, unsupported
from runner.managed.marks import stands_for


class _Checked:
    __slots__ = ()
    _items: Any
    _least: Any
    _most: Any

    def _fit(self, item: Any) -> Any:
        if self._most is None:
            return item if is_float(item) else float(item) if is_small(item) else unsupported(item)
        if not is_small(item):
            item = int(item) if isinstance(item, bool) else unsupported(item)
        return item if self._least <= item <= self._most else unsupported(item)

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Any:
        return (item for item in self._items)

    def __contains__(self, item: Any) -> bool:
        return self._sought(item) in self._items

    def append(self, item: Any, /) -> None:
        self._items.append(self._fit(item))

    def pop(self, index: Any = -1, /) -> Any:
        return self._items.pop(index)

    def count(self, item: Any, /) -> Any:
        return self._items.count(self._sought(item))

    def __getitem__(self, index: Any) -> Any:
        return (
            self._items[index] if not isinstance(index, slice) else self._with(self._items[index])
        )

    def __setitem__(self, index: Any, item: Any) -> None:
        if is_small(index):
            self._items[index] = self._fit(item)
        elif isinstance(index, slice) and self._takes_slice(item):
            items = self._all(item)
            if len(items) != len(self._items[index]):
                unsupported(item)
            self._items[index] = items
        else:
            unsupported(index)

    def __mul__(self, times: Any) -> Any:
        return self._with(self._items * times)

    def _with(self, items: Any) -> Any:
        return unsupported(items)

    def _takes_slice(self, source: Any) -> bool:
        return True

    def _all(self, source: Any) -> Any:
        if isinstance(source, str) or (is_instance(source) and type(source) is not type(self)):
            unsupported(source)
        return [self._fit(item) for item in source]

    def _sought(self, item: Any) -> Any:
        return item if self._fit(item) == item else unsupported(item)


@stands_for("bytearray")
class ByteArray(_Checked):
    __slots__ = ("_items", "_least", "_most")

    def __init__(self, source: Any = 0) -> None:
        self._least, self._most = 0, 255
        self._items = [0] * source if is_small(source) and source >= 0 else self._all(source)

    def _with(self, items: Any) -> Any:
        result: Any = bytearray()
        result._items = items
        return result

    def extend(self, source: Any, /) -> None:
        self._items.extend(self._all(source))

    def decode(self, encoding: Any = "utf-8", errors: Any = "strict") -> Any:
        """The error's `object` is `bytes` in either case."""
        return bytes(self._items).decode(encoding, errors)

    def copy(self) -> Any:
        return self._with(self._items[:])

    @staticmethod
    def host_fields(real: bytearray) -> tuple[object, ...] | None:
        return None if has_views(real) else ([*real], 0, 255)

    @staticmethod
    def host_object(*_: object) -> object:
        return bytearray()

    @staticmethod
    def host_restore(real: bytearray, items: list[int], *_: object) -> None:
        real[:] = items


_SIGNED_BITS = {code: 8 * array(code).itemsize for code in "bhilq"}
_LIMITS: dict[str, tuple[int | None, int | None]] = {
    **{code: (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for code, bits in _SIGNED_BITS.items()},
    **{code.upper(): (0, 2**bits - 1) for code, bits in _SIGNED_BITS.items()},
    "d": (None, None),
}


@stands_for("array.array")
class Array(_Checked):
    __slots__ = ("_items", "_least", "_most", "typecode")

    def __init__(self, typecode: Any, source: Any = (), /) -> None:
        if typecode not in _LIMITS or isinstance(source, (bytes, bytearray)):
            unsupported(source)
        self.typecode, (self._least, self._most) = typecode, _LIMITS[typecode]
        self._items = self._all(source)

    def _with(self, items: Any) -> Any:
        result: Any = array(self.typecode)
        result._items = items
        return result

    def _takes_slice(self, source: Any) -> bool:
        return isinstance(source, array) and source.typecode == self.typecode

    def tolist(self) -> Any:
        return self._items[:]

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...] | None:
        limits = _LIMITS.get(real.typecode)
        return None if has_views(real) or not limits else (real.tolist(), *limits, real.typecode)

    @staticmethod
    def host_object(*fields: Any) -> object:
        return array(fields[-1])

    @staticmethod
    def host_restore(real: Any, items: list[Any], *_: object) -> None:
        real[:] = array(real.typecode, items)
