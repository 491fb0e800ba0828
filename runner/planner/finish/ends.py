"""Moves a bounds or overflow check out of an inner loop, to its first and last rounds.

That is enough for a value that moves by a fixed step. The loop must have no early exit, so that a
round which fails is sure to be reached. A float sum that has met an infinity or a NaN never
recovers, so it is checked once, after the loop. This pass comes after the roles, which look for
checks beside loads.
"""

from collections.abc import Iterator
from dataclasses import replace

from runner.ir.affine import LONGEST_STEP, AffineSteps, can_precompute
from runner.ir.builder import Builder, Term
from runner.ir.nodes import Atom, Body, Check, Const, For, Kind, Lanes, Let, Statement, Var
from runner.ir.plan import Program
from runner.ir.primitives import WRAPPING
from runner.ir.ranges import settled
from runner.ir.stops import Stop
from runner.ir.walk import (
    assigned,
    assignment_counts,
    escapes,
    has_loops,
    rewrite,
    use_counts,
    walk,
)
from runner.planner.draft import Draft, Planning

_LOUD_FLOATS = ("fadd!", "fsub!", "fmul!", "fdiv!")


def check_at_ends(draft: Draft, planning: Planning) -> Draft:
    return draft.with_programs(_checked_at_ends)


def _checked_at_ends(program: Program) -> Program:
    round_ = program.round
    everything = walk(round_.with_functions)
    in_lanes = assigned(s for s in everything if isinstance(s, Lanes) or program.width > 1)

    def changed(s: Statement) -> Body:
        if not isinstance(s, (For, Lanes)) or escapes((s,)):
            return (s,)
        # A merge must stop at the record that is at fault.
        defers = isinstance(s, For) and program.name != "merge"
        return _Ends(s, defers=defers).statements(has_witness=defers and s.index not in in_lanes)

    functions = tuple(replace(f, body=rewrite(f.body, changed)) for f in round_.functions)
    round_ = replace(round_, body=rewrite(round_.body, changed), functions=functions)
    return replace(program, round=round_)


def _with_witness(body: Body, before: Builder, after: Builder) -> Body:
    """The floats that must be finite are added up, since an addition costs less than a test."""
    if not any(isinstance(s, Let) and s.op in _LOUD_FLOATS for s in walk(body)):
        return body
    witness, own = before.variable(0.0, "witness").var, Var(Kind.FLOAT)
    after.check(~after.op("finite", witness), Stop.NONFINITE)

    def quiet(s: Statement) -> Body:
        if not (isinstance(s, Let) and s.op in _LOUD_FLOATS):
            return (s,)
        return replace(s, op=s.op.removesuffix("!")), Let(own, "fadd", (own, s.target))

    opening = Let(own, "copy", (Const.of(-0.0),))
    return opening, *rewrite(body, quiet), Let(witness, "fadd", (witness, own))


class _Ends:
    def __init__(self, loop: For | Lanes, *, defers: bool) -> None:
        """It `defers` the checks of float sums, or leaves them."""
        self._loop, self._defers = loop, defers
        self._changing = assigned((loop,))
        lasting = settled(loop.body)
        self._lets: dict[Atom, Let] = {
            s.target: s for s in loop.body if isinstance(s, Let) and s.target in lasting
        }
        self._steps = AffineSteps(loop.index, self._definition, LONGEST_STEP)
        self._moved: list[Let | Check] = []
        self._sums: list[Var] = []
        self._counts = assignment_counts(loop.body) + use_counts(loop.body)

    def statements(self, *, has_witness: bool) -> Body:
        """Lanes need no witness, since they have a cheap test of their own."""
        loop, b = self._loop, Builder()
        body, after = tuple(self._unchecked()), Builder()
        if has_witness and not has_loops(body):
            body = _with_witness(body, b, after)
        for total in self._sums:
            after.check(~after.op("finite", total) & (after.term(loop.count) > 0), Stop.NONFINITE)
        if not self._moved:
            return *b.body, replace(loop, body=body), *after.body
        with b.when(b.term(loop.count) > 0):
            for round_ in (b.term(0), b.term(loop.count) - 1):
                known: dict[Atom, Term] = {loop.index: round_}
                for moved in self._moved:
                    if isinstance(moved, Check):
                        b.check(self._at(b, moved.failed, known), moved.stop)
                    else:
                        self._at(b, moved.target, known)
        return *b.body, replace(loop, body=body), *after.body

    def _unchecked(self) -> Iterator[Statement]:
        for statement in self._loop.body:
            if isinstance(statement, Check) and self._is_decided_at_ends(statement.failed):
                self._moved.append(statement)
            elif isinstance(statement, Let) and self._overflows_only_at_ends(statement):
                self._moved.append(statement)
                yield replace(statement, op=WRAPPING[statement.op])
            elif isinstance(statement, Let) and self._is_loud_sum(statement):
                self._sums.append(statement.target)
                yield replace(statement, op=statement.op.removesuffix("!"))
            else:
                yield statement

    def _is_loud_sum(self, let: Let) -> bool:
        is_update = let.target in let.args and self._counts[let.target] == 2
        return self._defers and let.op in ("fadd!", "fsub!") and is_update

    def _definition(self, var: Var) -> Let | int | None:
        if var not in self._changing:
            return 0
        let = self._lets.get(var)
        return let if let and can_precompute(let) else None

    def _step(self, atom: Atom) -> int | None:
        return step if isinstance(step := self._steps.of(atom), int) else None

    def _overflows_only_at_ends(self, let: Let) -> bool:
        is_checked = WRAPPING.get(let.op, let.op) != let.op
        return is_checked and self._step(let.target) is not None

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
