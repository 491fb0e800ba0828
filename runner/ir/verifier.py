"""Checks that a pass has left the IR well formed."""

from collections.abc import Iterable

from runner.ir.liveness import Liveness
from runner.ir.nodes import (
    Block,
    Body,
    Check,
    For,
    If,
    InOrder,
    Kind,
    Label,
    Lanes,
    Leave,
    Let,
    Load,
    Statement,
    Store,
    Var,
)
from runner.ir.primitives import result_kind
from runner.ir.printer import Printer, show
from runner.ir.walk import assigned, bodies, walk


class MalformedError(Exception):
    """A fault of the planner, never of the user's program."""


def verify(body: Body, given: Iterable[Var], outputs: Iterable[Var] = ()) -> None:
    """Raise MalformedError unless the body is well typed and reads only what has a value."""
    statements = walk(body)
    if len(set(map(id, statements))) < len(statements):
        raise MalformedError("one statement object stands in two places")
    _verify_body(body, frozenset(), in_lanes=False)
    if unset := Liveness(body, frozenset(outputs)).at_start.difference(given):
        raise MalformedError(f"read before assigned: {Printer().names(sorted(unset))}")


def _verify_body(body: Body, labels: frozenset[Label], *, in_lanes: bool) -> None:
    for statement in body:
        try:
            complaint = _complaint(statement, labels, in_lanes=in_lanes)
        except TypeError as error:
            complaint = str(error)
        if complaint:
            raise MalformedError(f"{complaint}: {show((statement,))}")
        visible = labels | {statement.label} if isinstance(statement, Block) else labels
        if isinstance(statement, (Lanes, InOrder)):
            visible = frozenset()
        for inner in bodies(statement):
            _verify_body(inner, visible, in_lanes=in_lanes or isinstance(statement, Lanes))


def _complaint(statement: Statement, labels: frozenset[Label], *, in_lanes: bool) -> str | None:
    match statement:
        case Let(target, op, args) if result_kind(op, [a.kind for a in args]) is not target.kind:
            return "the result is of another kind"
        case Check(test) | If(test) if test.kind is not Kind.BOOL:
            return "the test is not a bool"
        case Load(value, _, address, element) | Store(_, address, value, element):
            expected = Kind.FLOAT if element in "df" else Kind.INT
            if address.kind is not Kind.INT or value.kind is not expected:
                return "the address or the cell is of the wrong kind"
        case Leave(label) if label not in labels:
            return "there is no such block to leave"
        case Lanes() if in_lanes:
            return "lanes inside lanes"
        case For() | Lanes() if {statement.index, statement.count} & assigned(statement.body):
            return "the body assigns the index or the count"
    return None
