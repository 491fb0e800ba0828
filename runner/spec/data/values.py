"""Says what a Python value is in plain types, as text or as a float, and when two are the same."""

import dataclasses
import datetime
import json
import math
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from runner.errors import RunnerError

SEQUENCES = (list, tuple, range, np.ndarray)
COARSE = 2.0**46
"""From here on, floats are more than a cent apart."""
_OTHER_FRAMES = {"pandas": ("NDFrame", "Index", "ExtensionArray"), "polars": ("LazyFrame",)}
"""Classes that may lack Arrow's interface."""
FRAME_IN_A_CELL = "a frame or a series cannot be one cell; give it an output of its own"
_PANDAS_GAPS = ("NAType", "NaTType")


def library_of(value: object) -> str | None:
    """Whether it is of a class of pandas or Polars, or of a subclass of one."""
    packages = map(_package, type(value).__mro__)
    return next((package for package in packages if package in ("pandas", "polars")), None)


def is_frame(value: object) -> bool:
    """Whether it is a table or a column of some library's."""
    kind: type = type(value)
    return is_frame_class(kind)


@lru_cache(maxsize=256)
def is_frame_class(kind: type) -> bool:
    if hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "__arrow_c_array__"):
        return True
    return any(base.__name__ in _OTHER_FRAMES.get(_package(base), ()) for base in kind.__mro__)


def _package(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def fields_of(value: Any) -> Mapping[Any, object] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def plain(value: object) -> Any:
    """The value in Python's own types, as far as they hold it. What is masked becomes None."""
    # NumPy's float64 is a float too, but rounds an int that it is compared with.
    if value is None or type(value) is float or isinstance(value, int | str):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return _from_numpy(value)
    if (fields := fields_of(value)) is not None:
        keys = [plain(key) if isinstance(key, np.generic) else key for key in fields]
        return dict(zip(keys, map(plain, fields.values()), strict=True))
    if isinstance(value, SEQUENCES):
        return [plain(item) for item in value]
    return None if type(value).__name__ in _PANDAS_GAPS and library_of(value) else value


def _from_numpy(value: Any) -> object:
    if value.dtype.kind not in "mMOV" and value.dtype.type is not np.longdouble:
        return value.tolist()
    if value.ndim:
        return [plain(item) for item in (value.A if isinstance(value, np.matrix) else value)]
    if value.dtype.names:
        return [plain(value[name]) for name in value.dtype.names]
    item = value.tolist()
    if isinstance(item, np.longdouble):
        return float(item) if float(item) == item or np.isnan(item) else item
    if value.dtype.kind in "mM" and isinstance(item, int):
        return value[()]  # NumPy gives a bare count for a time that Python's types cannot hold.
    return plain(item)


def is_number(value: object) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool | np.timedelta64)


def same(one: Any, other: Any) -> bool:
    """Of plain values. 1 is 1.0 and NaN is NaN, but True is not 1, and a time keeps its offset."""
    if isinstance(one, list):
        return isinstance(other, list) and len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, dict):
        fits = isinstance(other, dict) and one.keys() == other.keys()
        return fits and all(same(cell, other[key]) for key, cell in one.items())
    if isinstance(one, np.longdouble) or isinstance(other, np.longdouble):
        return type(one) is type(other) and bool(one == other)
    if is_number(one) or isinstance(one, complex):
        fits = is_number(other) or isinstance(other, complex)
        return fits and bool(one == other or (one != one and other != other))
    if isinstance(one, datetime.date | datetime.time):
        # Aware times in a repeated hour never compare equal across zones, but their texts do.
        fits = isinstance(other, datetime.date | datetime.time)
        return fits and one.isoformat() == other.isoformat()
    return not is_number(other) and bool(one == other)


def as_text(value: object) -> str:
    """A plain value in full: a list or a record as JSON, and all else as Python prints it."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    if isinstance(value, set | frozenset):
        raise RunnerError("a set has no order; return sorted(...) of it")
    if is_frame(value):  # It prints only some of its rows.
        raise RunnerError(FRAME_IN_A_CELL)
    if isinstance(value, bytes | bytearray):
        try:
            return value.decode()
        except UnicodeError:
            raise RunnerError(f"{brief(value)} is not UTF-8, so it has no form as text") from None
    return value if isinstance(value, str) else str(value)


def as_float(value: Any) -> float:
    """The nearest float, for a column that `types` makes "float"."""
    if not (is_number(value) or isinstance(value, bool)):
        raise RunnerError(f'{brief(value)} is not a number, so `types` cannot make it "float"')
    return float(Decimal(value) if isinstance(value, int) else value)


def float_reads(text: str) -> bool:
    """Whether the nearest float stands for a number in a text file.

    It does for any ordinary fraction, as in Python. A whole number has to be met exactly, and one
    that is large, or out of range, has to be what that float prints as.
    """
    nearest = float(text)
    if 0 < abs(nearest) < COARSE or text.lstrip("+-").isalpha():
        return True
    if not nearest or math.isinf(nearest):
        return not text.lower().partition("e")[0].strip("+-0.")
    written = Decimal(text)
    if text.lstrip("+-").isdigit():
        return written == Decimal(nearest)
    places = len(written.as_tuple().digits) - 1
    return written in (Decimal(repr(nearest)), Decimal(f"{nearest:.{places}e}"))


def brief(value: object) -> str:
    text = str(value) if isinstance(value, datetime.date | datetime.time) else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def set_types(column: str, kind: str) -> str:
    """The advice that ends a refusal, in a form that can be pasted into the spec."""
    return f'set `types` to {{ {json.dumps(column, ensure_ascii=False)} = "{kind}" }}'
