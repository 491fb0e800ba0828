"""Checks that hold in every round of an inner loop if they hold at its two ends are made there.

That is so for an index that moves by a fixed step. The loop must have no way out, so that a round
which fails is sure to be reached. This comes after the roles, which look for checks beside loads.
"""

from collections.abc import Iterator
from dataclasses import replace

from runner.ir.builder import Builder, Term
from runner.ir.nodes import Atom, Body, Check, Const, For, Lanes, Let, Statement, Var
from runner.ir.primitives import PRIMITIVES, SIGNS, WRAPPING, Manner
from runner.ir.ranges import settled
from runner.ir.walk import assigned, escapes, rewrite

_LONGEST_STEP = 2**10
"""A loop has at most 2**48 rounds, so such steps cannot go all the way round a word."""


def checked_at_ends(body: Body) -> Body:
    def changed(s: Statement) -> Body:
        return _Ends(s).statements() if isinstance(s, (For, Lanes)) and not escapes((s,)) else (s,)

    return rewrite(body, changed)


class _Ends:
    def __init__(self, loop: For | Lanes) -> None:
        self._loop = loop
        self._changing = assigned((loop,))
        self._steps: dict[Atom, int] = {loop.index: 1}
        self._lets: dict[Atom, Let] = {}
        self._moved: list[Let | Check] = []

    def statements(self) -> Body:
        loop, b = self._loop, Builder()
        body = tuple(self._unchecked())
        if not self._moved:
            return (loop,)
        with b.when(b.term(loop.count) > 0):
            for round_ in (b.term(0), b.term(loop.count) - 1):
                known: dict[Atom, Term] = {loop.index: round_}
                for moved in self._moved:
                    if isinstance(moved, Check):
                        b.check(self._at(b, moved.failed, known), moved.stop)
                    else:
                        self._at(b, moved.target, known)
        return *b.body, replace(loop, body=body)

    def _unchecked(self) -> Iterator[Statement]:
        lasting = settled(self._loop.body)
        for statement in self._loop.body:
            if isinstance(statement, Check) and self._is_decided_at_ends(statement.failed):
                self._moved.append(statement)
            elif isinstance(statement, Let) and statement.target in lasting:
                yield self._followed(statement)
            else:
                yield statement

    def _followed(self, let: Let) -> Let:
        self._lets[let.target] = let
        if (step := self._step_of(let)) is not None and abs(step) <= _LONGEST_STEP:
            self._steps[let.target] = step
            if (plain := WRAPPING.get(let.op, let.op)) != let.op:
                self._moved.append(let)
                return replace(let, op=plain)
        return let

    def _step(self, atom: Atom) -> int | None:
        return self._steps.get(atom) if atom in self._changing else 0

    def _step_of(self, let: Let) -> int | None:
        op = WRAPPING.get(let.op, let.op)
        match op, [self._step(arg) for arg in let.args]:
            case "copy" | "within", [step, *_]:
                return step
            case _, [int(one), int(other)] if op in SIGNS:
                return one + SIGNS[op] * other
            case _, [int(one), int(other)] if op == "wmul" and (one or other):
                factor = let.args[bool(one)]
                return (one or other) * factor.bits if isinstance(factor, Const) else None
            case _, steps if set(steps) == {0} and PRIMITIVES[let.op].manner is Manner.PLAIN:
                return 0
        return None

    def _is_decided_at_ends(self, failed: Atom) -> bool:
        match self._lets.get(failed):
            case Let(_, "ule", (length, index)) if self._step(length) == 0:
                return self._step(index) is not None
        return isinstance(failed, Var) and self._step(failed) == 0

    def _at(self, b: Builder, atom: Atom, known: dict[Atom, Term]) -> Term:
        if atom not in known:
            match self._lets.get(atom):
                case Let(_, "within", (source, *_)):
                    known[atom] = self._at(b, source, known)
                case Let(_, op, args):
                    known[atom] = b.op(op, *(self._at(b, arg, known) for arg in args))
                case _:
                    known[atom] = b.term(atom)
        return known[atom]
