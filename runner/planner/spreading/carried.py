"""The variables that outlive a round of a spread loop: each strip has its own, and they are joined.

A private keeps the value from the last strip that assigned it, and a reduction is folded. A float
sum leaves its term for each round in memory, and the leader adds those in order.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from runner.ir.builder import Builder, Term
from runner.ir.header import LOG
from runner.ir.liveness import Live, Liveness
from runner.ir.nodes import (
    RECORDS,
    TRUE,
    WORD,
    Body,
    Check,
    Const,
    Fold,
    For,
    InOrder,
    Kind,
    Lanes,
    Let,
    Loop,
    Statement,
    Var,
)
from runner.ir.primitives import IDENTITIES, LOUD, identity
from runner.ir.stops import Stop
from runner.ir.walk import assigned, rename, rewrite, targets, uses, walk
from runner.planner.optimise.simplify import without_dead
from runner.roles.reductions import LARGEST_START, term_of

_SUMS = ("add", "add!", "add~")
_NO_TERM = {"fadd": -0.0, "fadd!": -0.0, "fsub": 0.0, "fsub!": 0.0}
"""For each way to update a float sum, the term that changes nothing."""
_MOST_TERMS = 2**22
"""They lie in the memory of the log, which a call with a team does not use."""


def as_scalar(loop: For | Lanes) -> For:
    (plain,) = without_lanes((loop,))
    assert isinstance(plain, For)
    return plain


def without_lanes(body: Body) -> Body:
    """A body that means the same, to be looked at and not to be run."""

    def scalar(statement: Statement) -> Iterable[Statement]:
        match statement:
            case InOrder(_, body):
                return body
            case Lanes(index, count, _, _, folds, body):
                return (For(index, count, rename(body, {f.partial: f.total for f in folds})),)
        return (statement,)

    return rewrite(body, scalar)


class StripVariables:
    def __init__(self, loop: For | Lanes) -> None:
        self.loop = loop
        """As a strip runs it."""
        self.first: dict[Var, Const] = {}
        """The results of a strip, each with its value as the strip begins."""
        self._folds: dict[Var, str] = {}
        self._flags: dict[Var, Var] = {}
        """For each private: whether the strip has assigned it."""
        self._float_sums: list[Let] = []

    @staticmethod
    def of(loop: For | Lanes, live: Live) -> "StripVariables | None":
        """None if some round needs what an earlier one has assigned."""
        # What guards a sum against overflow does so for a strip's own sum just as well.
        body = rewrite(as_scalar(loop).body, lambda s: () if _guards_a_sum(s) else (s,))
        body = without_dead(body, live)
        read_first = Liveness(body, frozenset(), every_read=True).at_start
        carried, statements = StripVariables(loop), walk(body)
        for var in sorted(live & assigned(body)):
            writers = [s for s in statements if var in targets(s)]
            if var not in read_first:
                carried._keep_latest(var, writers)
            elif not carried._gather(var, writers, body):
                return None
        return carried

    def conditions(self, b: Builder) -> Iterator[Term]:
        """What must hold as the loop begins."""
        for update in self._float_sums:
            yield b.op("eq", update.target, update.target)
        if self._float_sums:
            yield b.term(self.loop.count) <= _MOST_TERMS // len(self._float_sums)

    @property
    def in_order(self) -> int:
        """The additions for each round that the leader makes alone."""
        return len(self._float_sums)

    def join(self, b: Builder, result: Callable[[Var], Term]) -> None:
        """Take in the results of one strip."""
        for var, op in self._folds.items():
            if op == "sum":
                b.check(b.term(var).outside(-LARGEST_START, LARGEST_START), Stop.UNLOGGED)
            b.term(var).set(b.op("wadd" if op == "sum" else op, var, result(var)))
        for var, flag in self._flags.items():
            with b.when(result(flag)):
                b.term(var).set(result(var))

    def add_terms(self, b: Builder) -> None:
        """The strips have made their stores, so a sum that stops must have the call undone."""
        if self._float_sums:
            with b.count(self.loop.count) as at:
                for number, (total, op) in enumerate((s.target, s.op) for s in self._float_sums):
                    term = b.load(RECORDS, self._term(b, number, at), "d")
                    b.add(Let(total, op.removesuffix("!"), (total, term.atom)))
        for total in (s.target for s in self._float_sums if s.op in LOUD):
            b.check(~b.op("finite", total), Stop.UNLOGGED)

    def _term(self, b: Builder, number: int, at: Term) -> Term:
        return (b.term(self.loop.count) * number + at) * WORD + LOG

    def _change(self, change: Callable[[Statement], Iterable[Statement]]) -> None:
        (loop,) = rewrite((self.loop,), change)
        assert isinstance(loop, (For, Lanes))
        self.loop = loop

    def _keep_latest(self, var: Var, writers: list[Statement]) -> None:
        self.first[var] = Const(var.kind, 0)
        if all(s == Let(var, "copy", (TRUE,)) for s in writers):
            self._folds[var] = "or"
            return
        self._flags[var] = flag = Var(Kind.BOOL, "assigned")
        self.first[flag] = Const.of(False)

        def flagged(s: Statement) -> Iterable[Statement]:
            if not isinstance(s, Lanes):
                return _noting(s, var, flag)
            for partial in (fold.partial for fold in s.folds if fold.total is var):
                own = Fold(flag, Var(Kind.BOOL), "latest")
                body = rewrite(s.body, lambda t: _noting(t, partial, own.partial))  # noqa: B023
                return (replace(s, folds=(*s.folds, own), body=body),)
            return (s,)

        self._change(flagged)

    def _gather(self, var: Var, writers: list[Statement], body: Body) -> bool:
        updates = [s for s in writers if isinstance(s, Let) and s.args.count(var) == 1]
        readers = [s for s in walk(body) if var in uses(s)]
        if not len(updates) == len(writers) == len(readers):
            return False
        ops = {"sum" if update.op in _SUMS else update.op for update in updates}
        if len(ops) > 1:
            return False
        if (op := ops.pop()) in _NO_TERM:
            return len(updates) == 1 and self._leave_terms(updates[0], body)
        if op != "sum" and op not in IDENTITIES:
            return False
        self._folds[var], self.first[var] = op, identity("wadd" if op == "sum" else op, var.kind)
        self._change(lambda s: (_partial(s) if var in targets(s) else s,))
        return True

    def _leave_terms(self, update: Let, body: Body) -> bool:
        repeated = (
            s for loop in walk(body) if isinstance(loop, (For, Loop)) for s in walk((loop,))
        )
        if update in repeated or (update.op.startswith("fsub") and update.args[1] is update.target):
            return False
        b = Builder()
        place = self._term(b, len(self._float_sums), b.term(self.loop.index))
        b.store(RECORDS, place, _NO_TERM[update.op])

        def stored(s: Statement) -> Iterable[Statement]:
            if not (isinstance(s, Let) and s.target is update.target):
                return (s,)
            (store := Builder()).store(RECORDS, place, term_of(s))
            return store.body

        self._change(stored)
        self.loop = replace(self.loop, body=(*b.body, *self.loop.body))
        self._float_sums.append(update)
        return True


def _guards_a_sum(statement: Statement) -> bool:
    return isinstance(statement, Check) and statement.stop is Stop.LARGE


def _noting(statement: Statement, var: Var, flag: Var) -> Body:
    return (statement, Let(flag, "copy", (TRUE,))) if var in targets(statement) else (statement,)


def _partial(statement: Statement) -> Statement:
    is_sum = isinstance(statement, Let) and statement.op in _SUMS
    return replace(statement, op="add~") if isinstance(statement, Let) and is_sum else statement
