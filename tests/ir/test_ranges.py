"""Bounds hold for every value that a variable takes."""

from contextlib import suppress
from functools import partial
from itertools import product
from random import Random

import pytest

from runner.ir.builder import Builder
from runner.ir.nodes import INT_MAX, Const, Fold, Kind, Lanes, Let, Region, Var
from runner.ir.primitives import PRIMITIVES
from runner.ir.ranges import FULL, Ranges, bounds_of
from runner.ir.walk import uses
from tests.ir.interpreter import ANY_SIZE, GARBAGE, Interpreter, Stopped, evaluate
from tests.ir.programs import LARGE, SMALL, random_inputs, random_round

ON_INTEGERS = [op for op, p in PRIMITIVES.items() if set(p.params) <= set("i*") and p.result != "f"]


@pytest.mark.parametrize("op", sorted(set(ON_INTEGERS) - {"within"}))
def test_bounds_of_an_operation_hold_for_pythons_values(op):
    random = Random(op)
    ends = SMALL + LARGE + ((2**63, -(2**64), 2**100) if op in ANY_SIZE else ())
    for _ in range(150):
        bounds = [tuple(sorted(random.choices(ends, k=2))) for _ in PRIMITIVES[op].params]
        if op == "shl":
            bounds[1] = tuple(sorted(random.choices((0, 1, 20, 64), k=2)))
        low, high = bounds_of(op, bounds)
        samples = [(a, b, random.randint(a, b), min(max(-1, a), b)) for a, b in bounds]
        for args in product(*samples):
            with suppress(Stopped):
                value = evaluate(op, list(args), Kind.INT, unbounded=True)
                assert value == GARBAGE or low <= value <= high, (bounds, args)


def test_bounds_follow_promises_cells_and_indexes():
    b = Builder()
    size = b.op("within", Var(Kind.INT), 0, 100)
    with b.count(size) as index:
        cell = b.load(Region(0, "items"), index, "b")
        scaled, wide = cell.op("mul", index), size.op("shl", 63)
    ranges = Ranges(b.body)
    assert ranges.of(index.atom) == (0, 99)
    assert ranges.of(scaled.atom) == (-128 * 99, 127 * 99)
    assert ranges.of(wide.atom) == (0, INT_MAX)
    assert ranges.of(Const.of(7)) == (7, 7)


def test_nothing_is_known_of_what_may_hold_an_older_value():
    b = Builder()
    carried, sometimes = (b.term(Var(Kind.INT)) for _ in range(2))
    b.add(Let(carried.var, "and", (carried.var, Const.of(7))))
    with b.when(carried.eq(0)):
        sometimes.set(1)
    twice = b.variable(sometimes & 1)
    twice.set(2)
    assert [Ranges(b.body).of(term.atom) for term in (carried, sometimes, twice)] == [FULL] * 3


def test_lanes_bound_their_index_and_not_their_folds():
    index, total, part = (Var(Kind.INT) for _ in range(3))
    body = (Let(part, "and", (index, Const.of(1))),)
    ranges = Ranges((Lanes(index, Const.of(10), Const.of(8), 8, (Fold(total, part, "or"),), body),))
    assert [ranges.of(var) for var in (index, total, part)] == [(0, 9), FULL, FULL]


def assert_reads_in_bounds(ranges, statement, values):
    for var in uses(statement):
        low, high = ranges.of(var)
        assert var.kind is Kind.FLOAT or low <= values[var] <= high


@pytest.mark.parametrize("seed", range(3))
def test_bounds_hold_in_random_rounds(seed):
    random = Random(seed)
    for _ in range(30):
        round_ = random_round(random)
        watch = partial(assert_reads_in_bounds, Ranges(round_.body))
        for _ in range(6):
            with suppress(Stopped):
                Interpreter(round_, watch=watch).run(random_inputs(random, round_), 2)
