"""The verifier names each way in which a body can be malformed."""

import pytest

from runner.ir.nodes import (
    Block,
    Check,
    Const,
    For,
    If,
    Kind,
    Label,
    Lanes,
    Leave,
    Let,
    Load,
    Region,
    Var,
)
from runner.ir.verifier import MalformedError, verify

N, X, J = (Var(Kind.INT, name) for name in "nxj")
P, ONE, DONE = Var(Kind.BOOL, "p"), Const.of(1), Label("done")
SET_X = Let(X, "copy", (ONE,))


def lanes(*body):
    return Lanes(Var(Kind.INT), N, N, 8, (), body)


MALFORMED = [
    ("two places", (SET_X, SET_X)),
    ("read before assigned: x", (If(P, (SET_X,)),)),
    ("another kind", (Let(X, "lt", (N, N)),)),
    ("does not take int, bool", (Let(X, "add", (N, P)),)),
    ("not a bool", (Check(N),)),
    ("wrong kind", (Load(X, Region(0, "items"), N, "d"),)),
    ("no such block", (Block(DONE, ()), Leave(DONE))),
    ("no such block", (Block(DONE, (lanes(Leave(DONE)),)),)),
    ("lanes inside lanes", (lanes(lanes()),)),
    ("assigns the index", (For(J, N, (Let(N, "copy", (ONE,)),)),)),
]


@pytest.mark.parametrize(("complaint", "body"), MALFORMED)
def test_malformed_body_is_refused(complaint, body):
    with pytest.raises(MalformedError, match=complaint):
        verify(body, (N, P), (X,))


def test_variable_assigned_in_both_arms_has_a_value():
    assert verify((If(P, (SET_X,), (Let(X, "copy", (N,)),)),), (N, P), (X,)) is None
