"""Sums of rows of floats in NumPy's own order, and the statistics that it makes of them."""

from collections.abc import Callable
from functools import partial

from runner.ir.builder import Term
from runner.ir.types import FLOAT64, Array, Number
from runner.ops.numpy.vectors import numpy_function, row_type
from runner.ops.protocols import item_at, length
from runner.ops.table import Method, operation
from runner.ops.values import Context, Value, refuse

_STRANDS, _BLOCK = 8, 128
_LONGEST, _DEEPEST = 8192, 8
"""The longest row that is summed here, and the most times that it is halved."""

Cells = Callable[[Term], Term]


def _block_sum(b: Context, cell: Cells, start: Term, count: Term) -> Term:
    strands = [b.variable(0.0) for _ in range(_STRANDS)]
    with b.count(count >> 3) as group:
        for number, strand in enumerate(strands):
            strand.set(strand + cell(start + group * _STRANDS + number))
    while strands[1:]:
        strands = [x + y for x, y in zip(strands[::2], strands[1::2], strict=True)]
    total = b.variable(strands[0])
    with b.count(count & (_STRANDS - 1)) as at:
        total.set(total + cell(start + (count & -_STRANDS) + at))
    return total


class _Stack:
    """A few values in variables, the top one first."""

    def __init__(self, b: Context, blank: float) -> None:
        self._levels = [b.variable(blank) for _ in range(_DEEPEST)]
        self.top = self._levels[0]

    def push(self, value: Term | float) -> None:
        for deeper, level in zip(self._levels[:0:-1], self._levels[-2::-1], strict=True):
            deeper.set(level)
        self.top.set(value)

    def pop(self) -> None:
        for level, deeper in zip(self._levels, self._levels[1:], strict=False):
            level.set(deeper)


def _pairwise(b: Context, cell: Cells, length: Term) -> Term:
    """Halve down to blocks. The stacks hold each second half to come, or its first half's sum."""
    waiting, sums = _Stack(b, -1), _Stack(b, 0.0)
    start, count, total = b.variable(0), b.variable(length), b.variable(0.0)
    with b.loop() as done:
        with b.loop() as small:
            b.leave(small, count <= _BLOCK)
            half = (count >> 1) & -_STRANDS
            waiting.push(count - half)
            sums.push(0.0)
            count.set(half)
        total.set(_block_sum(b, cell, start, count))
        start.set(start + count)
        with b.loop() as joined:
            b.leave(joined, waiting.top.ne(0))
            total.set(sums.top + total)
            waiting.pop()
            sums.pop()
        b.leave(done, waiting.top < 0)
        count.set(waiting.top)
        waiting.top.set(0)
        sums.top.set(total)
    return total


def _mean(b: Context, cell: Cells, count: Term) -> Term:
    return _pairwise(b, cell, count) / count.op("to_float")


def _variance(b: Context, cell: Cells, count: Term) -> Term:
    mean = _mean(b, cell, count)

    def square(at: Term) -> Term:
        deviation = cell(at) - mean
        return deviation * deviation

    return _mean(b, square, count)


def _statistic(compute: Callable[[Context, Cells, Term], Term], b: Context, row: Value, /) -> Value:
    if row_type(row).scalar is not FLOAT64:
        raise refuse("a NumPy sum", row)
    count, stride = length(b, row), row.words[3]
    # NumPy may cut a longer row into buffers, and add up the sums of those.
    b.check((count > min(_LONGEST, b.numpy_buffer_size())) | (stride <= 0))
    result = compute(b, lambda at: item_at(b, row, at).term, count)
    b.check(~result.op("finite"))
    return Value(Number.of(FLOAT64), (result,))


_STATISTICS: dict[str, Callable[[Context, Cells, Term], Term]] = {
    "sum": _pairwise,
    "mean": _mean,
    "var": _variance,
    "std": lambda b, cell, count: _variance(b, cell, count).op("sqrt"),
}
for _name, _compute in _STATISTICS.items():
    numpy_function(_name)(partial(_statistic, _compute))
    operation(Method(Array, _name), f"ndarray.{_name}")(partial(_statistic, _compute))
