"""Where the scheduler puts statements."""

from random import Random

import pytest

from runner.ir.builder import Builder
from runner.ir.nodes import Access, Kind, Let, Region, Var
from runner.ir.plan import Round
from runner.ir.walk import bodies
from runner.planner.optimise.schedule import REGISTERS, schedule
from runner.planner.optimise.simplify import simplify
from tests.ir.programs import assert_same_meaning, assert_well_formed, random_inputs, random_round

ITEMS, OUT = Region(0, "items"), Region(1, "out")
INDEX, N = Var(Kind.INT, "i"), Var(Kind.INT, "n")


def outline(body) -> list:
    """The name of each statement, and a list for each body."""
    names: list = []
    for statement in body:
        names.append(statement.op if isinstance(statement, Let) else type(statement).__name__)
        names += [outline(inner) for inner in bodies(statement) if inner]
    return names


def scheduled(b: Builder) -> list:
    result = schedule(simplify(Round(INDEX, b.body, (N,), frozenset({N}))))
    assert_well_formed(result)
    return outline(result.body)


@pytest.fixture
def b() -> Builder:
    return Builder()


def test_chain_sinks_into_the_one_arm_that_needs_it(b):
    both = b.op("xor", INDEX, 1)
    one = b.load(ITEMS, INDEX).op("mul", both)
    with b.when(b.op("lt", INDEX, N)):
        b.store(OUT, 0, both)
    with b.otherwise(), b.when(b.op("eq", INDEX, 9)):
        b.store(OUT, 0, one)
    inner = ["eq", "If", ["Load", "mul", "Store"]]
    assert scheduled(b) == ["xor", "lt", "If", ["Store"], inner]


def test_nothing_sinks_into_a_loop(b):
    value = b.op("xor", INDEX, 1)
    b.store(OUT, 0, 0)
    with b.count(N) as j:
        b.store(OUT, j, value)
    assert scheduled(b) == ["Store", "xor", "For", ["Store"]]


def test_loud_operation_does_not_sink(b):
    value = b.op("add!", INDEX, N)
    with b.when(b.op("lt", INDEX, N)):
        b.store(OUT, 0, value)
    assert scheduled(b) == ["add!", "lt", "If", ["Store"]]


def test_nothing_sinks_past_a_change_to_what_it_reads(b):
    old, cell = b.op("xor", N, 1), b.load(ITEMS, 0)
    b.term(N).set(b.op("or", N, INDEX))
    b.add(Access((), "clear", ITEMS.space, (), writes=True))
    with b.when(b.op("lt", INDEX, 5)):
        b.store(OUT, old, cell)
    assert scheduled(b) == ["xor", "or", "Load", "Access", "lt", "If", ["Store"]]


def test_slow_work_starts_early_but_no_load_passes_its_check(b):
    b.store(OUT, 0, b.op("xor", INDEX, 1))
    b.check(b.op("ule", N, INDEX))
    b.store(OUT, 8, b.load(ITEMS, INDEX).op("mod", 7))
    order = ["ule", "Check", "Load", "mod", "xor", "Store", "Store"]
    assert scheduled(b) == order


def test_early_work_is_bounded_by_the_registers(b):
    for divisor in range(3, 60):
        b.store(OUT, divisor, b.op("floordiv", INDEX, divisor))
    assert scheduled(b).index("Store") == REGISTERS


@pytest.mark.parametrize("seed", range(5))
def test_random_rounds_keep_their_meaning(seed):
    random = Random(seed)
    for length in (4, 8, 14, 25) * 5:
        before = simplify(random_round(random, length))
        after = schedule(before)
        assert_well_formed(after)
        assert str(after) == str(schedule(before))
        for _ in range(8):
            assert_same_meaning(before, after, random_inputs(random, before), 2)
