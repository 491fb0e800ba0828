"""The affine step of each kind of expression, and the checks that are moved because of it."""

import pytest

from runner.ir.affine import AT_RUN_TIME, AffineSteps
from runner.ir.builder import Builder
from runner.ir.nodes import Kind, Var
from tests.harness import same_as_python


def step(expression, **options):
    b, index = Builder(), Var(Kind.INT)
    result = expression(b.term(index), b.term(Var(Kind.INT)))
    lets = {let.target: let for let in b.body}
    return AffineSteps(index, lambda var: lets.get(var, 0), **options).of(result.atom)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (lambda i, n: n.op("max", 3) * n, 0),
        (lambda i, n: n - i * 8, -8),
        (lambda i, n: (i + n).op("shl", 4) - i, 15),
        (lambda i, n: i.op("within", 0, i * i), 1),
        (lambda i, n: n * i + i, AT_RUN_TIME),
        (lambda i, n: i.op("wshl", n), AT_RUN_TIME),
        (lambda i, n: n.op("wshl", i), None),
        (lambda i, n: i * (i + 1), None),
        (lambda i, n: i.op("mod", n) + i, None),
    ],
)
def test_steps(expression, expected):
    assert step(expression) == expected


def test_a_step_that_is_too_long_on_the_way_is_not_affine():
    assert step(lambda i, n: i * 101 - i * 100, longest=100) is None


def test_a_chain_may_be_longer_than_the_stack():
    assert step(lambda i, n: sum([i] * 5000, n)) == 5000


@pytest.mark.parametrize("term", ["big * big", "big + j << 31"])
def test_an_overflow_that_is_checked_at_the_ends_is_still_seen(term):
    same_as_python(f"""
        out = []
        for i in range(60):
            big, x = 2**32 - 20 if i % 20 == 19 else i, 0.0
            for j in range(i % 3 * 15):
                x += {term}
            out.append(x)
    """)
