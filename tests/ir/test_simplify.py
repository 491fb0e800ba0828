"""Simplifying changes the form of a round and never its results."""

from random import Random

import pytest

from runner.ir.builder import Builder
from runner.ir.nodes import Kind, Var
from runner.ir.plan import Round
from runner.ir.printer import show
from runner.planner.optimise.simplify import simplify
from tests.ir.programs import assert_same_meaning, assert_well_formed, random_inputs, random_round


def test_temporaries_dead_code_and_needless_blocks_go():
    b, index, total = Builder(), Var(Kind.INT, "i"), Var(Kind.INT, "total")
    b.op("mul", index, index)
    b.op("mul!", index, 3)
    with b.block() as done:
        b.leave(done, b.op("eq", index, 0))
        b.term(total).set(b.op("add", total, b.variable(index)))
    assert show(simplify(Round(index, b.body, (total,), frozenset({total}))).body).split("\n") == [
        "%0 = mul! i, 3",
        "%1 = eq i, 0",
        "if %1:",
        "else:",
        "  total = add total, i",
    ]


@pytest.mark.parametrize("seed", range(5))
def test_random_rounds_keep_their_meaning(seed):
    random = Random(seed)
    for length in (4, 8, 14, 25) * 5:
        before = random_round(random, length)
        after = simplify(before)
        assert_well_formed(after)
        for _ in range(8):
            assert_same_meaning(before, after, random_inputs(random, before), 3)
