"""All that a finished program holds, as text that also shows which objects are the same."""

import contextvars
import decimal
import io
import os
import random
import re
import sys
from collections import deque
from itertools import islice
from pathlib import Path
from types import CellType, FunctionType, ModuleType
from weakref import WeakValueDictionary

_IMMUTABLE = (int, float, str, bytes, range, decimal.Decimal, type(None))


def final_state(variables):
    """Uses up iterators."""
    describe = _Describer()
    names = sorted(name for name in variables if not name.startswith("__"))
    state = {name: repr(describe(variables[name])) for name in names}
    state["the decimal context"] = repr(decimal.getcontext())
    state["the environment"] = os.environ.get("LAST")
    state["the files"] = [path.read_text() for path in sorted(Path().glob("*.txt"))]
    state["the next draws"] = [random.gauss(), random.random()]
    if "np" in variables:
        state["NumPy"] = [variables["np"].random.normal(), variables["np"].geterr()]
    return state


class _Describer:
    def __init__(self):
        self._seen = {}

    def __call__(self, value):
        if isinstance(value, _IMMUTABLE):
            return re.sub("0x[0-9a-f]+", "", repr(value))
        if isinstance(value, tuple):
            return type(value).__name__, *map(self, value)
        if id(value) in self._seen:
            return f"object {self._seen[id(value)][0]}"
        self._seen[id(value)] = len(self._seen), value
        return type(value).__name__, *map(self, self._contents(value))

    def _contents(self, value):
        match value:
            case io.TextIOWrapper():
                return [value.name]
            case ModuleType() if value.__name__ in sys.modules:
                return [value.__name__]
            case dict() if "total" in value:  # The order of `locals()` is the compiler's.
                return sorted(value.items())
            case dict() | WeakValueDictionary():
                return list(value.items())
            case list() | set() | deque():
                return list(value)
            case FunctionType():
                return [value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value)]
            case CellType():
                return [value.cell_contents]
            case type():
                return [each for each in vars(value).items() if type(each[1]) is int]
            case random.Random():
                return [value.gauss(), value.random()]
            case contextvars.ContextVar():
                return [value.get()]
            case memoryview():
                return [bytes(value)]
        if type(value).__name__ == "ndarray":
            return [str(value.dtype), value.strides, value.tolist(), value.base]
        if type(value).__name__ in ("DataFrame", "Series"):
            return [repr(value), repr(value.to_dict())]
        if hasattr(value, "estimators_"):
            return [repr(value), value.predict([[0, 1, 0], [-1, 0, 1]])]
        for method in ("getvalue", "digest", "random"):
            if hasattr(value, method):
                return [getattr(value, method)(), *islice(getattr(value, "__iter__", tuple)(), 9)]
        if hasattr(value, "__next__"):
            return list(islice(value, 9))
        if type(value).__module__ in ("__main__", "types", "_thread"):
            return [vars(value) if hasattr(value, "__dict__") else value.value]
        return [repr(value)]
