"""Every rule against Python's own integers and floats."""

from contextlib import suppress
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.ir.builder import Builder
from runner.ir.nodes import INT_MAX, INT_MIN, Kind, Var
from runner.ir.plan import Round
from runner.ir.ranges import EITHER, FULL
from runner.planner.optimise.saturation import SearchLimits, saturate
from runner.planner.optimise.saturation.classes import EClass
from runner.planner.optimise.saturation.placement import Placeable
from runner.planner.optimise.saturation.rules import RULES
from runner.planner.optimise.saturation.search import Search
from runner.planner.optimise.simplify import simplify
from tests.ir.interpreter import NotAWord, Stopped, evaluate
from tests.ir.programs import FLOATS, LARGE, SMALL, assert_same_meaning, assert_well_formed

LEAVES = {
    **dict.fromkeys(("x", "y", "z"), (Kind.INT, FULL)),
    **dict.fromkeys(("s", "t"), (Kind.INT, (-1000, 1000))),
    **dict.fromkeys(("p", "q"), (Kind.BOOL, EITHER)),
    **dict.fromkeys(("f", "g"), (Kind.FLOAT, FULL)),
    "n": (Kind.INT, (0, INT_MAX)),
    "m": (Kind.INT, (1, INT_MAX)),
    "negative": (Kind.INT, (INT_MIN, -1)),
    "byte": (Kind.INT, (0, 255)),
    "count": (Kind.INT, (0, 63)),
}
PRIME = 2**61 - 1
XY = ("mul", "x", "y")
TAG = ("select", "p", 1, 3)
ADDRESS = ("wadd", "x", ("wmul", ("wadd", "y", 1), 8))

EXAMPLES = {
    "single_value": [("lt", "s", 2**53), ("mul", XY, 0), ("floordiv", "byte", 256)],
    "constant_operands": [("fmul", ("to_float", ("mul", "x", 0)), -1.0)],
    "known_order": [
        ("lt", "x", ("add", "x", 1)),
        ("le", XY, ("sub", XY, 1)),
        ("ule", "m", ("mod", "x", "m")),
        ("le", ("min", "x", "y"), "y"),
    ],
    "opposite_test": [("xor", ("ne", a, b), ("eq", a, b)) for a, b in ("xy", "fg")],
    "known_extreme": [("min", "byte", 255), ("max", "n", "negative")],
    "same_operands": [(op, "x", "x") for op in ("and", "or", "xor", "eq", "ne", "sub")],
    "no_choice": [("select", "p", "f", "f"), ("select", ("lt", "n", 0), "x", "y")],
    "double_negation": [("not", ("not", "p")), ("fneg", ("fneg", "f"))],
    "needless_mask": [("and", "byte", 255), ("and", XY, -1)],
    "neutral_operand": [("mul", "x", ("add", ("mul", "y", 0), 1)), ("or", "x", ("and", "y", 0))],
    "converted_is_finite": [("finite", ("to_float", "x"))],
    "already_a_word": [("low64", "x"), ("signed", "n")],
    "low_bits": [
        ("low64", ("add", ("mul", ("signed", "x"), 6364136223846793005), "y")),
        ("low64", ("sub", ("xor", XY, "z"), ("or", XY, ("and", XY, "z")))),
        ("low64", ("select", "p", XY, "z")),
        ("low64", ("add", ("floordiv", XY, 3), "z")),
    ],
    "low_bits_of_shift": [("low64", ("shl", "x", by)) for by in (13, 64, "count", "byte")],
    "masked_wide": [("and", ("add", XY, 1), 2**32 - 1), ("and", "n", XY), ("mod", XY, 2**31)],
    "unsigned_operand": [("shr", ("signed", "x"), 1), ("mod", ("signed", "x"), "m")],
    "wide_product": [("mod", XY, PRIME), ("mod", XY, "m"), ("mod", ("mul", XY, "z"), PRIME)],
    "wide_sum": [
        ("mod", ("add", XY, "z"), PRIME),
        ("mod", ("sub", "s", XY), 2**62 - 1),
        ("mod", ("add", ("add", XY, 7), ("mul", "z", "z")), "m"),
    ],
    "power_of_two_divisor": [
        (op, "x", by) for op in ("floordiv", "mod", "udiv", "umod") for by in (8, 2**62)
    ],
    "small_dividend": [("mod", "byte", 256 + 1), ("mod", "byte", 129), ("mod", "n", 2**62 + 1)],
    "remainder_from_quotient": [
        ("xor", ("floordiv", "x", by), ("mod", "x", by)) for by in (10, "m", "negative")
    ],
    "exact_reciprocal": [
        (op, "f", by) for op in ("fdiv", "fdiv!") for by in (2.0, -0.25, 2.0**1023, 2.0**-1023)
    ],
    "invariant_divisor": [("floordiv", "x", "m"), ("mod", "x", "negative")],
    "unsigned_division": [("udiv", "n", "m"), ("umod", "n", "m")],
    "narrow_product": [("mulmod", "s", "t", 7)],
    "exact_that_fits": [
        *((op, "s", "t") for op in ("add", "sub", "mul")),
        ("add", "n", "negative"),
        ("shl", "byte", 55),
        ("add", ("mul", "n", "n"), -1),
    ],
    "loud_that_fits": [(op, "s", "t") for op in ("add!", "sub!", "mul!")],
    "converted_zero": [("eq", ("to_float", "x"), 0.0), ("ne", ("to_float", "x"), -0.0)],
    "linear_form": [
        ("wsub", ADDRESS, ("wshl", "y", 3)),
        ("wmul", ("wshl", ("wsub", 5, "x"), 62), 6),
        ("wsub", "x", ("wadd", "y", INT_MIN)),
    ],
    "constant_offset": [ADDRESS, ("wadd", ("wadd", "x", "y"), INT_MIN)],
    "choice_of_constants": [("eq", ("and", ("or", TAG, 4), 2), 0), ("ne", ("widen", "p"), 0)],
    "choice_of_truths": [
        *(("select", "p", *arms) for arms in ((1, 0), (False, True), (True, "q"), ("q", False))),
        *(("select", "p", *arms) for arms in (("p", "q"), ("q", "p"))),
    ],
    "negated_choice": [("select", ("not", "p"), "f", "g")],
    "compared_truth": [
        ("eq", "p", True),
        ("eq", "p", False),
        ("ne", "p", True),
        ("xor", "p", True),
    ],
    "negated_comparison": [
        *(("not", (op, "x", "y")) for op in ("lt", "le", "ult", "ule", "eq", "ne")),
        ("not", ("eq", "f", "g")),
    ],
    "masked_bits": [("and", ("or", "x", 6), 2), ("and", ("or", "x", 4), 3)],
    "joined_constants": [(op, (op, "x", 12), 10) for op in ("and", "or", "xor")],
}

TEMPTING = [
    *((op, "f", by) for op in ("fadd", "fmul", "fdiv") for by in (0.0, -0.0, 10.0, 5e-324)),
    *((op, "f", "f") for op in ("fsub", "fdiv", "eq", "ne", "le", "lt")),
    ("fadd", ("fadd", "f", 0.1), 0.2),
    ("fadd", ("fmul", "f", 3.0), ("fmul", "f", 4.0)),
    ("not", ("lt", "f", "g")),
    ("mul", ("floordiv", "x", 4), 4),
    ("floordiv", ("mul", "x", 4), 4),
    ("floordiv", "x", -8),
    ("le", XY, INT_MAX),
    ("lt", ("shr", XY, 40), 2**30),
    ("lt", "x", ("wadd", "x", 1)),
    ("lt", ("bit_length", ("mul", "n", "n")), 65),
    ("xor", ("low64", XY), XY),
    ("xor", ("wmul", "x", "y"), XY),
    ("and", XY, "negative"),
    ("mod", XY, "negative"),
    ("low64", ("shr", XY, 3)),
    ("low64", ("mul!", "x", "y")),
    ("mul", ("add!", "x", "y"), 0),
]


def leaves_of(term) -> list[str]:
    if isinstance(term, tuple):
        return sorted({leaf for operand in term[1:] for leaf in leaves_of(operand)})
    return [term] if isinstance(term, str) else []


def edges(leaf: str) -> list[float]:
    kind, (low, high) = LEAVES[leaf]
    if kind is Kind.INT:
        return sorted({v for v in (low, high, *SMALL, *LARGE) if low <= v <= high})
    return list(FLOATS) if kind is Kind.FLOAT else [False, True]


def values(leaf: str) -> st.SearchStrategy[float]:
    kind, bounds = LEAVES[leaf]
    anything = {Kind.INT: st.integers(*bounds), Kind.FLOAT: st.floats(), Kind.BOOL: st.booleans()}
    return st.sampled_from(edges(leaf)) | anything[kind]


class Subject:
    """A term, both saturated in a graph of its own and optimised as a round."""

    def __init__(self, term) -> None:
        self.search = Search(SearchLimits())
        self.leaves = {leaf: self.search.graph.leaf(*LEAVES[leaf], 0) for leaf in leaves_of(term)}
        self.classes: list[tuple[EClass, str, list[EClass]]] = []
        self._add(term)
        self.variables = {leaf: Var(LEAVES[leaf][0], leaf) for leaf in self.leaves}
        b = Builder()
        result = b.term(self._write(b, term))
        output = b.variable(result, "result").var
        variables = (*self.variables.values(), output)
        self.before = Round(Var(Kind.INT), b.body, variables, frozenset({output}))
        self.after = simplify(saturate(simplify(self.before))[0])
        assert_well_formed(self.after)

    def _add(self, term) -> EClass:
        if not isinstance(term, tuple):
            return self.leaves[term] if isinstance(term, str) else self.search.graph.build(term)
        operands = [self._add(operand) for operand in term[1:]]
        eclass = self.search.graph.add(term[0], operands)
        self.classes.append((eclass, term[0], operands))
        self.search.run()
        return eclass

    def _write(self, b: Builder, term) -> Placeable:
        if isinstance(term, tuple):
            return b.op(term[0], *(self._write(b, operand) for operand in term[1:]))
        if not isinstance(term, str):
            return term
        kind, bounds = LEAVES[term]
        variable = self.variables[term]
        return b.op("within", variable, *bounds) if kind is Kind.INT else variable

    def check(self, inputs: dict[str, float]) -> None:
        assert_same_meaning(
            self.before, self.after, {self.variables[k]: v for k, v in inputs.items()}
        )
        known = {self.leaves[leaf].root: value for leaf, value in inputs.items()}
        with suppress(NotAWord, Stopped):
            for eclass, op, operands in self.classes:
                self._agree(eclass.root, op, operands, known)
            for eclass, _, _ in self.classes:
                for op, operands in eclass.root.nodes:
                    with suppress(NotAWord):
                        self._agree(eclass.root, op, operands, known)

    def _agree(self, eclass: EClass, op: str, operands, known: dict[EClass, float]) -> None:
        """Every node of a class has the class's value, whichever of them extraction would pick."""
        for operand in (operand.root for operand in operands):
            if operand.constant:
                known[operand] = operand.constant.value
            elif operand not in known:
                self._agree(operand, *operand.nodes[0], known)
        value = evaluate(op, [known[o.root] for o in operands], eclass.kind, unbounded=True)
        expected = eclass.constant.value if eclass.constant else known.get(eclass, value)
        assert repr(value) == repr(expected), op
        assert eclass.kind is Kind.FLOAT or eclass.low <= value <= eclass.high
        known[eclass] = value


def holds_everywhere(subject: Subject) -> None:
    names = list(subject.leaves)
    corners = list(product(*map(edges, names)))
    for corner in corners[:: 1 if len(corners) < 600 else 37]:
        subject.check(dict(zip(names, corner, strict=True)))

    @settings(derandomize=True, database=None, deadline=None, max_examples=15)
    @given(st.fixed_dictionaries({name: values(name) for name in names}))
    def at_random(inputs: dict[str, float]) -> None:
        subject.check(inputs)

    at_random()


def test_every_rule_has_examples():
    assert sorted(EXAMPLES) == sorted(rule.name for rule in RULES)


@pytest.mark.parametrize("rule", EXAMPLES)
def test_rule_fires_and_keeps_the_meaning(rule):
    for term in EXAMPLES[rule]:
        subject = Subject(term)
        assert subject.search.hits[rule], term
        holds_everywhere(subject)


@pytest.mark.parametrize("term", TEMPTING, ids=str)
def test_identity_of_algebra_is_not_applied(term):
    holds_everywhere(Subject(term))
