"""The functions of `statistics` that are worth compiling. CPython is asked for the exact ones."""

from math import fsum
from typing import Any

from runner.managed.library.native import unsupported
from runner.managed.marks import stands_for


@stands_for("statistics.fmean")
def fmean(data: Any) -> Any:
    items = list(data)
    return fsum(items) / len(items) if items else unsupported(data)


@stands_for("statistics.median")
def median(data: Any) -> Any:
    items = sorted(data) or unsupported(data)
    middle = len(items) // 2
    return items[middle] if len(items) % 2 else (items[middle - 1] + items[middle]) / 2
