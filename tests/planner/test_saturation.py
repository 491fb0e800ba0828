"""What saturation makes of whole rounds, and where it stops."""

import json
from dataclasses import replace
from random import Random
from textwrap import dedent

import pytest

from runner.ir.builder import Builder, Term
from runner.ir.nodes import Access, Call, Function, Kind, Let, Region, Var
from runner.ir.plan import Round
from runner.ir.printer import show
from runner.ir.stops import Stop
from runner.ir.walk import walk
from runner.planner.optimise.saturation import SearchLimits, saturate
from runner.planner.optimise.saturation.egraph import EGraph
from runner.planner.optimise.simplify import simplify
from tests.ir.programs import (
    assert_same_meaning,
    assert_well_formed,
    random_inputs,
    random_round,
)

ITEMS, HEADER, OUT = Region(0, "items"), Region(0, "header"), Region(9, "out")


class Writer(Builder):
    def __init__(self) -> None:
        super().__init__()
        self.i = self.term(Var(Kind.INT, "i"))
        self._given: list[Var] = []

    def given(self, name: str, kind: Kind = Kind.INT) -> Term:
        self._given.append(Var(kind, name))
        return self.term(self._given[-1])

    def output(self, *terms: Term) -> None:
        self.add(Access((), "output", 9, tuple(term.atom for term in terms), writes=True))

    def length(self, items: Term) -> Term:
        return self.load(HEADER, items).op("within", 0, 2**48)

    def item(self, items: Term, at: Term) -> Term:
        self.check(self.length(items).op("ule", at), Stop.INDEX)
        return self.load(ITEMS, self.load(HEADER, items + 8) + at * 8)

    def round(self) -> Round:
        return simplify(Round(self.i.var, self.body, tuple(self._given), frozenset(self._given)))

    def optimised(self) -> Round:
        result, counters = saturate(self.round())
        assert counters.stopped == "saturated"
        assert_well_formed(result)
        return simplify(result)

    def ops(self) -> list[str]:
        return [s.op for s in walk(self.optimised().body) if isinstance(s, Let)]

    def becomes(self, text: str) -> None:
        assert show(self.optimised().body) == dedent(text).strip()

    def stays(self) -> None:
        assert show(self.optimised().body) == show(self.round().body)


@pytest.fixture
def b() -> Writer:
    return Writer()


def test_congruence_follows_a_merge_and_ends_with_its_scope():
    graph = EGraph()
    x, y = (graph.leaf(Kind.INT, (0, 9), 0) for _ in "xy")
    left, right = (graph.build(("popcount", ("xor", leaf, 1))) for leaf in (x, y))
    with graph.scope():
        graph.merge(x, y)
        graph.rebuild()
        assert left.root is right.root
    assert left.root is not right.root


def test_unsigned_hash_never_overflows(b):
    state = b.given("state")
    wide = state.op("signed").op("mul", 6364136223846793005).op("add", 1442695040888963407)
    state.set(wide.op("low64"))
    b.becomes("""
        %0 = wmul state, 6364136223846793005
        state = wadd %0, 1442695040888963407
    """)


def test_32_bit_generator_never_overflows(b):
    state = b.given("state")
    state.set(state.op("mul", 1103515245).op("add", 12345).op("mod", 2**31))
    assert b.ops() == ["wmul", "wadd", "and"]


def test_polynomial_hash_never_overflows(b):
    h = b.given("h")
    h.set(h.op("mul", 131).op("add", b.i & 255).op("mod", 2**61 - 1))
    assert "mulmod" in b.ops()
    assert not {"mul", "add"} & set(b.ops())


def test_local_state_keeps_the_range_of_all_its_values(b):
    h = b.variable(0, "h")
    with b.count(b.given("n")) as j:
        h.set(h.op("mul", 31).op("add", j & 255).op("mod", 1_000_000_007))
    b.output(h)
    assert not {"mul", "add", "mulmod"} & set(b.ops())


def test_wide_product_with_another_user_still_stops(b):
    product = b.given("x").op("mul", b.i)
    b.output(product.op("low64"), product)
    assert sorted(b.ops()) == ["mul", "wmul"]


def test_overflow_of_state_is_not_lost_with_its_only_reader(b):
    x = b.variable(1, "x")
    with b.count(b.given("n")):
        x.set(x.op("mul", 3))
    b.output(x > 2**63 - 1)
    b.stays()


def test_unused_division_keeps_its_check(b):
    divisor = b.i.op("sub", 190_000)
    b.check(divisor.eq(0))
    b.output(b.op("floordiv", 1, divisor).op("mul", 0))
    assert "stop fault" in show(b.optimised().body)


def test_a_check_decides_later_ones_only(b):
    x = b.given("x")
    b.output(x.op("add", 1))
    b.check(x.outside(0, 100))
    b.check(x.outside(-(2**53), 2**53))
    b.check(x < 0)
    b.output(x.op("add", 2))
    assert b.ops() == ["add", "lt", "lt", "or", "wadd"]


def test_a_test_holds_in_its_arm_and_past_an_arm_that_leaves(b):
    x = b.given("x")
    with b.when(x.ne(0)):
        b.check(x.eq(0))
        b.output(x)
    b.check(x.eq(0), Stop.EXIT)
    with b.loop() as done:
        y = b.load(OUT, 0)
        b.leave(done, y < 0)
        b.check(y < -1)
        b.output(y)
    text = show(b.optimised().body)
    assert "stop exit" in text
    assert "stop fault" not in text


def test_index_within_the_length_is_not_checked(b):
    items = b.given("items")
    last = b.length(items) - 1
    with b.count(b.length(items)) as j:
        b.output(b.item(items, j.op("within", 0, last)))
    b.becomes("""
        %0 = load.q @0.header[items]
        %1 = within %0, 0, 281474976710656
        %2 = wsub %1, 1
        %3 = wadd items, 8
        %4 = load.q @0.header[%3]
        for %5 below %1:
          %6 = within %5, 0, %2
          %7 = wmul %6, 8
          %8 = wadd %4, %7
          %9 = load.q @0.items[%8]
          _ = output @9(%9)
    """)


@pytest.mark.parametrize(("reach", "checks"), [(1, 0), (2, 1)])
def test_neighbours_are_checked_only_past_the_margin(b, reach, checks):
    items = b.given("items")
    count = b.length(items).op("sub", 2).op("max", 0)
    with b.count(count) as at:
        j = (at + 1).op("within", 1, count)
        b.output(*(b.item(items, j.op("add", offset)) for offset in (-1, 0, reach)))
    assert show(b.optimised().body).count("stop index") == checks


def test_addresses_at_constant_offsets_share_their_product(b):
    base = b.given("base")
    b.output(*(b.load(ITEMS, base + (b.i + offset) * 8) for offset in (-1, 0, 1)))
    assert b.ops().count("wmul") == 1


@pytest.mark.parametrize(("written", "loads"), [(ITEMS, 2), (HEADER, 1), (OUT, 1)])
def test_loads_are_shared_between_writes_to_their_region(b, written, loads):
    first = b.load(ITEMS, b.i)
    b.store(written, 0, 1)
    b.output(first, b.load(ITEMS, b.i))
    assert show(b.optimised().body).count("load") == loads


def test_header_stays_in_a_loop_that_may_write_it(b):
    items = b.given("items")
    with b.count(b.i):
        b.add(Access((), "append", 0, (b.length(items).atom,), writes=True))
    b.stays()


def test_invariant_divisor_is_inverted_ahead_of_the_loop(b):
    with b.count(b.given("n")) as j:
        b.output(j.op("mod", b.i), b.i.op("floordiv", j))
    b.becomes("""
        %0 = to_float i
        %1 = fdiv 1.0, %0
        for %2 below n:
          %3 = mod_by %2, i, %1
          %4 = floordiv i, %2
          _ = output @9(%3, %4)
    """)


def test_the_round_counts_as_a_loop(b):
    d = b.given("d")
    b.output(b.i.op("floordiv", d), b.i.op("mod", d))
    assert b.ops() == ["to_float", "fdiv", "floordiv_by", "wmul", "wsub"]


@pytest.mark.parametrize(("count", "hoisted"), [(None, False), (3, True)])
def test_what_may_stop_leaves_only_a_loop_that_is_sure_to_run_it(b, count, hoisted):
    x = b.given("x")
    with b.count(count or b.given("n")) as j:
        b.check(x.eq(5))
        square = x.op("mul", x)
        with b.when(j.eq(2)):
            b.output(square, x.op("add", b.i))
    ahead, inside = show(b.optimised().body).split("for ")
    assert ("stop" in ahead, "mul" in ahead) == (hoisted, hoisted)
    assert "add" in inside


def test_forms_of_roles_are_kept(b):
    total, best, base = b.given("total"), b.given("best"), b.given("base")
    b.check(total.outside(0, 9))
    total.set(total.op("add", 1))
    e = b.load(OUT, b.i)
    with b.when(e < best):
        best.set(e)
    cell = base + b.i
    b.store(ITEMS, cell, b.load(ITEMS, cell, "B").op("add", 1), "B")
    b.stays()


def test_only_the_end_of_a_loud_chain_is_checked(b):
    x, y = b.given("x", Kind.FLOAT), b.given("y", Kind.FLOAT)
    b.output(x.op("fmul!", y).op("fadd!", y).op("fdiv!", x.op("fsub!", y)))
    assert b.ops() == ["fmul", "fadd", "fsub!", "fdiv!"]


def test_loud_operation_stays_if_its_follower_may_be_skipped(b):
    x = b.given("x", Kind.FLOAT)
    with b.loop() as done:
        x.set(x.op("fmul!", x))
        b.leave(done, x > 2.0)
        b.output(x.op("fadd!", 1.0))
    b.stays()


def test_functions_are_treated_and_their_parameters_vary(b):
    inner, (x, d, result) = Builder(), (Var(Kind.INT, name) for name in ("x", "d", "result"))
    inner.term(result).set(inner.op("floordiv", x, 4).op("mod", d))
    b.add(Call((), "f", (b.i.var, b.i.var)))
    round_ = replace(b.round(), functions=(Function("f", (x, d), (result,), inner.body),))
    (function,) = simplify(saturate(round_)[0]).functions
    assert show(function.body) == "%0 = shr x, 2\nresult = mod %0, d"


@pytest.mark.parametrize(
    ("limits", "reason"),
    [
        (SearchLimits(), "saturated"),
        (SearchLimits(iterations=2), "iteration limit"),
        (SearchLimits(rewrites=3), "rewrite limit"),
        (SearchLimits(nodes=20), "node limit"),
        (SearchLimits(work=10), "work bound"),
    ],
)
def test_a_limit_is_reported_and_leaves_a_correct_round(b, limits, reason):
    x = wide = b.given("x")
    for factor in range(3, 9):
        wide = wide.op("mul", factor).op("add", b.i)
    x.set(wide.op("low64"))
    b.output(b.i ^ 1)
    result, counters = saturate(b.round(), limits)
    assert json.loads(json.dumps(counters._asdict()))["stopped"] == reason
    assert sum(counters.hits.values()) == counters.rewrites <= limits.rewrites
    for value in (5, 2**62):
        assert_same_meaning(b.round(), simplify(result), {x.var: value}, 2)


def test_work_grows_in_step_with_a_long_round(b):
    x = b.given("x")
    for step in range(500):
        x.set((x.op("mul", 31).op("add", b.i ^ step) & 2**32 - 1) ^ 5)
    counters = saturate(b.round())[1]
    assert counters.stopped == "saturated"
    assert counters.nodes < 5 * len(b.round().body)


@pytest.mark.parametrize("seed", range(10))
def test_random_rounds_keep_their_meaning(seed):
    random = Random(seed)
    for length in (4, 8, 14, 25) * 4:
        before = simplify(random_round(random, length))
        after, _ = saturate(before)
        assert_well_formed(after)
        assert str(after) == str(saturate(before)[0])
        after = simplify(after)
        for _ in range(8):
            assert_same_meaning(before, after, random_inputs(random, before), 2)
