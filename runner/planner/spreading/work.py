"""About how many cycles a loop will take, worked out as it begins."""

from runner.ir.builder import Builder, Term
from runner.ir.nodes import Body, For, If, InOrder, Lanes, Loop, Statement
from runner.ir.walk import ASSUMED_ROUNDS, assigned, bodies, weight
from runner.planner.parallel import costs

_OPERATIONS_PER_CYCLE = 4
"""Weights count checks and addresses, most of which are hoisted or run beside the rest."""
_OPEN_ROUNDS = 64
"""The rounds that a `while` loop is taken to have."""


def round_cycles(b: Builder, loop: For | Lanes, hardware: int) -> Term:
    changing, is_ragged = assigned((loop,)), costs.is_ragged(loop.body)

    def rounds(inner: For | Lanes) -> Term:
        if inner.count not in changing:
            return b.op("to_float", inner.count)
        # A length that depends on the round, and is not looked up, mostly makes a triangle.
        triangle = b.term(0 if is_ragged else loop.count) >> 1
        return triangle.op("max", ASSUMED_ROUNDS).op("to_float")

    def cycles(body: Body, lanes: int) -> Term:
        plain = weight(s for s in body if not bodies(s))
        total = b.term(plain / lanes / _OPERATIONS_PER_CYCLE)
        for statement in filter(bodies, body):
            total += compound(statement, lanes)
        return total

    def compound(statement: Statement, lanes: int) -> Term:
        match statement:
            case Lanes():
                return rounds(statement) * cycles(statement.body, hardware)
            case For():
                return rounds(statement) * cycles(statement.body, lanes)
            case Loop(body):
                return cycles(body, lanes) * float(_OPEN_ROUNDS)
            case InOrder(_, body):
                return cycles(body, 1)
            case If(_, then, _) if costs.has_twin(statement):
                return cycles(then, lanes)
            case If(_, then, orelse):
                return cycles(then, lanes) + cycles(orelse, lanes)
        return cycles(bodies(statement)[0], lanes)

    return cycles(loop.body, hardware if isinstance(loop, Lanes) else 1)
