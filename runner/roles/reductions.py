"""Reductions whose order does not matter: sums of integers, bit operations, least and greatest."""

from collections.abc import Iterable

from runner.ir.builder import Builder
from runner.ir.nodes import Atom, Fold, Let, Statement, Var
from runner.ir.plan import Total
from runner.ir.primitives import IDENTITIES, identity
from runner.ir.stops import Stop
from runner.roles.cut import BatchCut, LaneCut, Role, RoundCut

_SUMS = {"add": 1, "add!": 1, "add~": 1, "sub": -1, "sub!": -1}
LARGEST_START = 2**61
"""A total below this cannot overflow on the way, whatever order its partials are added in."""


def updates(cut: RoundCut, var: Var, subtractions: Iterable[str]) -> list[Let]:
    """The statements `var = op var, term`, if nothing else assigns or reads the variable."""
    found = [
        s
        for s in cut.writers[var]
        if isinstance(s, Let)
        and len(s.args) == 2
        and s.args.count(var) == 1
        and (s.args[0] is var or s.op not in subtractions)
    ]
    return found if len(found) == len(cut.writers[var]) == len(cut.readers[var]) else []


def term_of(update: Let) -> Atom:
    return update.args[update.args[0] is update.target]


def _operation(cut: RoundCut, var: Var) -> str | None:
    ops = {update.op for update in updates(cut, var, ("sub", "sub!"))}
    if ops and ops <= _SUMS.keys():
        return "sum"
    return ops.pop() if len(ops) == 1 and ops <= IDENTITIES.keys() else None


def _claim(cut: RoundCut) -> None:
    for var in cut.unclaimed():
        if op := _operation(cut, var):
            may_be_large = op == "sum" and Stop.LARGE not in cut.hopes
            if not may_be_large or _is_partial(cut, var) or _is_unbounded(cut, var):
                cut.claims[var] = ROLE


def _is_partial(cut: RoundCut, var: Var) -> bool:
    return all(isinstance(s, Let) and s.op == "add~" for s in cut.writers[var])


def _is_unbounded(cut: RoundCut, var: Var) -> bool:
    silent = all(isinstance(s, Let) and s.op in ("add", "sub") for s in cut.writers[var])
    return isinstance(cut, BatchCut) and var in cut.unbounded and silent


def _gather(cut: RoundCut, var: Var, op: str, partial: Var, high: Var | None = None) -> None:
    def update(old: Let) -> Iterable[Statement]:
        b = Builder()
        term = b.term(term_of(old))
        if op != "sum":
            return (Let(partial, op, (partial, term.atom)),)
        parts = {partial: term & (2**32 - 1), high: term.op("shr", 32)} if high else {partial: term}
        for total, part in parts.items():
            b.add(Let(total, "add~", (total, (part if _SUMS[old.op] > 0 else -part).atom)))
        return b.body

    cut.replace(cut.writers[var], update)


def _split_in_lanes(cut: LaneCut, var: Var) -> None:
    op, partial = str(_operation(cut, var)), Var(var.kind, var.name)
    if op == "sum":
        cut.before.check(cut.before.term(var).outside(-LARGEST_START, LARGEST_START), Stop.LARGE)
    cut.folds.append(Fold(var, partial, "wadd" if op == "sum" else op))
    _gather(cut, var, op, partial)


def _split_in_batches(cut: BatchCut, var: Var) -> None:
    op, total = str(_operation(cut, var)), cut.merge.term(var)
    if op != "sum":
        partial = cut.partial(cut.before.term(identity(op, var.kind)), var.name)
        total.set(total.op(op, cut.returned(partial)))
        _gather(cut, var, op, partial)
    elif _is_unbounded(cut, var):
        cut.totals.append(kept := Total(var, cut.partial(0, var.name), cut.partial(0, var.name)))
        _gather(cut, var, op, kept.low, None if Stop.LARGE in cut.hopes else kept.high)
    else:
        cut.merge.check(total.outside(-LARGEST_START, LARGEST_START), Stop.LARGE)
        total.set(total + cut.returned(partial := cut.partial(0, var.name)))
        _gather(cut, var, op, partial)


ROLE = Role(
    "reduction",
    claim_in_batches=_claim,
    split_in_batches=_split_in_batches,
    claim_in_lanes=_claim,
    split_in_lanes=_split_in_lanes,
)
