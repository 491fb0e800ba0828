"""The usual functions of `statistics`. Its exact sums are sums of ints over a power of two."""

import statistics
from math import fsum, gcd
from typing import Any

from runner.managed.iterators import Feeder
from runner.managed.library.native import is_float, is_int
from runner.managed.marks import stands_for

_by_python = Feeder(list, lambda name, *given: getattr(statistics, name)(*given))


@stands_for("statistics.fmean")
def fmean(data: Any) -> Any:
    items = list(data)
    return fsum(items) / len(items) if items else _by_python(("fmean", items))


@stands_for("statistics.median")
def median(data: Any) -> Any:
    if not (items := sorted(data)):
        return _by_python(("median", items))
    middle = len(items) // 2
    return items[middle] if len(items) % 2 else (items[middle - 1] + items[middle]) / 2


def _sums(items: Any, has_squares: Any) -> Any:
    """Of the items and of their squares, each item doubled so many times. None for odd items."""
    total = squares = doublings = 0
    has_floats = False
    for item in items:
        if is_int(item):
            top, own = item, 0
        elif is_float(item) and item - item == 0.0:
            top, bottom = item.as_integer_ratio()
            own, has_floats = bottom.bit_length() - 1, True
        else:
            return None
        if own > doublings:
            more, doublings = own - doublings, own
            total, squares = total << more, squares << 2 * more
        total += top << doublings - own
        if has_squares:
            squares += top * top << 2 * (doublings - own)
    return total, squares, doublings, has_floats


def _quotient(top: Any, bottom: Any, has_floats: Any) -> Any:
    return top / bottom if has_floats or top % bottom else top // bottom


@stands_for("statistics.mean")
def mean(data: Any) -> Any:
    items = list(data)
    if not (items and (sums := _sums(items, False))):
        return _by_python(("mean", items))
    return _quotient(sums[0], len(items) << sums[2], sums[3])


def _spread(name: Any, data: Any, centre: Any, lost: Any, is_root: Any) -> Any:
    """`lost` is the number of degrees of freedom that the mean takes."""
    items = list(data)
    count = len(items)
    if not (centre is None and count > lost and (sums := _sums(items, True))):
        return _by_python((name, items, centre))
    total, squares, doublings, has_floats = sums
    top, bottom = count * squares - total * total, count * (count - lost) << 2 * doublings
    if not is_root:
        return _quotient(top, bottom, has_floats)
    common = gcd(top, bottom)
    return _by_python(("_float_sqrt_of_frac", top // common, bottom // common))


@stands_for("statistics.variance")
def variance(data: Any, xbar: Any = None) -> Any:
    return _spread("variance", data, xbar, 1, False)


@stands_for("statistics.pvariance")
def pvariance(data: Any, mu: Any = None) -> Any:
    return _spread("pvariance", data, mu, 0, False)


@stands_for("statistics.stdev")
def stdev(data: Any, xbar: Any = None) -> Any:
    return _spread("stdev", data, xbar, 1, True)


@stands_for("statistics.pstdev")
def pstdev(data: Any, mu: Any = None) -> Any:
    return _spread("pstdev", data, mu, 0, True)
