"""Every numeric operation in the table against CPython, over edge values, in lanes and alone.

A kernel may leave a row to Python. If it does not, it must give Python's value and class, and
Python must neither raise nor warn. An operation that is added to the table is tested unasked.
"""

import inspect
import math
import operator
import warnings
from itertools import product

import numpy as np
import pytest

from runner.ir.stops import HOPES
from runner.ir.types import UNSIGNED, Number, python_class, scalar_of
from runner.ops.catalogue import OPERATIONS
from runner.ops.numbers.arithmetic import OPERATORS
from runner.ops.table import Method
from tests.ops.bench import STOPPED, Bench, Call

WIDTHS = (1, 8)
_ON_NUMBERS = tuple(
    f"runner.ops.{name}" for name in ("numbers", "comparisons", "operators", "text")
)
_EDGES = (2**31, 3037000500, 2**53, 2**53 + 1, 2**62, 2**63 - 1)
_INTS = (0, 1, 2, 3, 7, 20, 63, 64, 255, -1, -2, -7, *_EDGES, -(2**53) - 1, 1 - 2**63, -(2**63))
_SIZES = (0.0, 0.1, 0.5, 1.0, 2.5, 3.0, 5e-324, 1e-200, 710.0, 2.0**53, 2.0**63, 1.7e308, math.inf)
_FLOATS = (*_SIZES, *(-size for size in _SIZES), 2.675, 2.0, math.nan)
_CONSTANTS = (True, 0, 2, 3, -1, -7, 64, 2**63, 2**64 - 1, 2**64, 10**30, 0.5, 2.0, -0.0)


def _narrow(class_):
    low, high = np.iinfo(class_).min, np.iinfo(class_).max
    return [class_(v) for v in (0, 1, 2, 3, 7, 8, 31, 100, -1, -7, low, high) if low <= v <= high]


def _column(values):
    return Number(frozenset(scalar_of(type(value)) for value in values)), values


_SMALL = [0, 1, 2, 3, -1, -7, 2**31, 2**53, -(2**53)]
_FEW_FLOATS = [0.0, -0.0, 0.5, 3.0, -2.5, 1.7e308, math.inf, math.nan]
_NARROW_INTS = (np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32)
COLUMNS = {
    "bool": _column([False, True]),
    "int": _column(_INTS),
    "unsigned": (UNSIGNED, [0, 1, 3, 64, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1]),
    "float": _column(_FLOATS),
    "mixed": _column([True, *_SMALL, *_FEW_FLOATS]),
    "np.bool": _column([np.False_, np.True_]),
    "int64": _column([*map(np.int64, _INTS)]),
    "float64": _column([*map(np.float64, _FLOATS)]),
    "float32": _column([*map(np.float32, (0.0, -0.0, 0.1, 3, -2.5, 2**24, 3e38, "inf", "nan"))]),
    "any": _column([*_SMALL, *map(np.int64, _SMALL), *_FEW_FLOATS, *map(np.float64, _FEW_FLOATS)]),
    **{class_.__name__: _column(_narrow(class_)) for class_ in _NARROW_INTS},
}
SIGNATURES = (
    *("bool", "int", "unsigned", "float", "mixed", "int64", "float64", "float32", "uint8"),
    *("int int", "float float", "int float", "mixed mixed", "bool bool", "unsigned int"),
    *(
        "int64 int",
        "int64 float",
        "float64 int64",
        "float32 float",
        "int32 int",
        "uint8 int8",
        "int int int",
    ),
)


def _function(key, first):
    """What Python calls for an entry of the table, or None if the entry is not for this type."""
    if isinstance(key, Method):
        applies = first.only and python_class(first.only) is key.owner
        return getattr(key.owner, key.name) if applies else None
    lower = OPERATIONS[key].lower
    numeric = getattr(lower, "func", lower).__module__.startswith(_ON_NUMBERS) or key in (min, max)
    return key if numeric else None


def _takes(key, count):
    try:
        inspect.signature(OPERATIONS[key].lower).bind(*[None] * (count + 1))
    except TypeError:
        return False
    return True


def _calls(*operands):
    keys = [key for key in OPERATIONS if _function(key, operands[0]) and _takes(key, len(operands))]
    return [Call(key, operands) for key in keys]


def _in_python(function, row):
    try:
        return repr(function(*row))
    except (ArithmeticError, TypeError, ValueError, AttributeError, Warning) as error:
        return repr(error)


def _differences(calls, hopes=HOPES):
    bench, values = Bench(calls, WIDTHS, hopes), dict(COLUMNS.values())
    found, finished, tried = [], 0, 0
    for number, ((key, operands), _) in enumerate(bench.compiled):
        rows = list(product(*(values[o] if isinstance(o, Number) else [o] for o in operands)))
        function = _function(key, operands[0])
        for width in WIDTHS:
            results = zip(rows, bench.results(number, rows, width), strict=True)
            done = [(row, repr(result)) for row, result in results if result is not STOPPED]
            finished, tried = finished + len(done), tried + len(rows)
            with warnings.catch_warnings(action="error"):
                wrong = [(row, got) for row, got in done if got != _in_python(function, row)]
                found += (
                    f"{OPERATIONS[key].name} of {row} at width {width} is {got}, "
                    f"not {_in_python(function, row)}"
                    for row, got in wrong[:2]
                )
    assert finished >= tried / 3
    return found


pytestmark = pytest.mark.usefixtures("compiles_here")


def test_every_operator_is_among_those_tried():
    whole = COLUMNS["int"][0]
    assert {op.function for op in OPERATORS} <= {call.key for call in _calls(whole, whole)}


def test_keywords_are_parameters_of_their_lowering():
    for name, lower, _, keywords in OPERATIONS.values():
        assert keywords <= inspect.signature(lower).parameters.keys(), name


@pytest.mark.parametrize("signature", SIGNATURES)
def test_operands_that_vary(signature):
    assert _differences(_calls(*(COLUMNS[name][0] for name in signature.split()))) == []


def test_numpy_floats_once_some_are_not_finite():
    assert _differences(_calls(COLUMNS["float64"][0], COLUMNS["float"][0]), frozenset()) == []


@pytest.mark.parametrize("name", ["int", "float"])
def test_constant_operands(name):
    special = (operator.truediv, operator.mod, operator.pow, operator.mul, operator.lt, round)
    calls = [c for k in _CONSTANTS for c in _calls(COLUMNS[name][0], k) if c.key in special]
    assert _differences(calls) == []
