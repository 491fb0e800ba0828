"""Whether two workers gave the same results for the same rounds."""

import logging
import struct
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from runner.purity import Untransportable
from runner.purity.transport import reduction_of

_OF_ITS_MAKING = {"created", "msecs", "relativeCreated", "thread", "threadName", "processName"}


def are_alike(first: object, second: object) -> bool:
    """Bit for bit, in the same order, and of the same classes. It runs none of the user's code."""
    pending: list[tuple[Any, Any]] = [(first, second)]
    seen = {}
    while pending:
        a, b = pair = pending.pop()
        if a is b or (id(a), id(b)) in seen:
            continue
        seen[id(a), id(b)] = pair
        cls = type(a)
        if cls is not type(b) or issubclass(cls, type | FunctionType | ModuleType):
            return False
        if cls in (int, str, bytes, bytearray, bool):
            if a != b:
                return False
        elif len(ours := _parts(a)) != len(theirs := _parts(b)):
            return False
        else:
            pending += zip(ours, theirs, strict=True)
    return True


def _parts(value: Any) -> list[object]:
    cls = type(value)
    if cls is float:
        return [struct.pack("d", value)]
    if cls in (list, tuple, set, frozenset):
        return list(value)
    if cls is dict:
        return [*value, *value.values()]
    if cls is logging.LogRecord:
        return [item for item in vars(value).items() if item[0] not in _OF_ITS_MAKING]
    reduced = NotImplemented
    if not cls.__module__.startswith("pandas"):
        with suppress(Untransportable):  # The parts of a table pickle in their own way.
            reduced = reduction_of(value)
    if reduced is NotImplemented:
        reduced = value.__reduce_ex__(4)
    if type(reduced) is str:
        return [reduced]
    return [list(part) if hasattr(part, "__next__") else part for part in reduced]
