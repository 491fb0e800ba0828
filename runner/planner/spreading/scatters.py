"""Stores through an index, as in `a[order[i]] = ...`, are apart if no index comes twice.

Finding that out takes a pass over the indexes, so the answer is kept for the loop's later entries.
"""

from dataclasses import replace
from typing import NamedTuple

from runner.ir.builder import Builder, Term
from runner.ir.header import LOG
from runner.ir.linear import linear_sum
from runner.ir.liveness import Liveness
from runner.ir.nodes import (
    RECORDS,
    WORD,
    Atom,
    Body,
    Check,
    Const,
    For,
    Kind,
    Let,
    Load,
    Statement,
    Store,
    Var,
)
from runner.ir.ranges import settled, settled_lets
from runner.ir.walk import assigned, clone, fresh_names, rewrite, targets, uses, walk
from runner.planner.optimise.simplify import without_dead
from runner.planner.parallel.extents import cell_bytes
from runner.roles.staging import Changes

_MOST_MARKS, _SPARSEST = 2**26, 64
"""A byte for each cell lies in the memory of the log, which a call with a team does not use."""
_FARTHEST, _MOST_PASSES = 2**48, 2


class Scatter(NamedTuple):
    addresses: frozenset[Atom]
    """In each round they all name one cell."""
    cell: Var
    """That cell's index."""
    finding: Body
    """What a round does to find it, which reads no memory that the kernel writes."""


def scatter_in(loop: For, changes: Changes) -> Scatter | None:
    """`changes` are those of the whole kernel."""
    changing, lets = assigned((loop,)), settled_lets(loop.body)
    accesses = [s for s in walk(loop.body) if isinstance(s, (Load, Store))]
    for store in (s for s in accesses if isinstance(s, Store) and s.address in lets):
        form = linear_sum(store.address, lets)
        same = (s for s in accesses if s.element == store.element and s.address in lets)
        addresses = frozenset(s.address for s in same if linear_sum(s.address, lets) == form)
        if any(isinstance(s, Load) and s.address in addresses for s in accesses):
            continue  # A loop that updates its cells nearly always has an index twice.
        match [pair for pair in form.multiples if pair[0] in changing]:
            case [(cell, factor)] if factor == cell_bytes(store) and cell is not loop.index:
                if finding := _finding(loop, cell, changes):
                    return Scatter(addresses, cell, finding)
    return None


def _finding(loop: For, cell: Var, changes: Changes) -> Body:
    """Empty unless every check on the way can be made too, since any may guard a load."""
    unknown, once, found = assigned(loop.body), settled(loop.body), list[Statement]()
    for statement in loop.body:
        is_known = unknown.isdisjoint(uses(statement)) and not changes.reach(statement)
        if isinstance(statement, (Let, Load)):
            if is_known and statement.target in once:
                unknown.discard(statement.target)
                found.append(statement)
        elif isinstance(statement, Check) and is_known:
            found.append(statement)
        elif not isinstance(statement, Store):
            break
        if cell in targets(statement) and cell not in unknown:
            return without_dead(rewrite(tuple(found), _quiet), frozenset({cell}))
    return ()


def _quiet(statement: Statement) -> Body:
    """Arithmetic on floats that NumPy would warn of is left for the round itself to find."""
    if isinstance(statement, Let) and statement.target.kind is Kind.FLOAT:
        return (replace(statement, op=statement.op.removesuffix("!")),)
    return (statement,)


def is_one_to_one(b: Builder, before: Builder, loop: For, scatter: Scatter) -> Term:
    """The code goes to `b`, and `before` is run once in each call of the kernel."""
    holds, passes = before.variable(False, "one_to_one").var, before.variable(0, "passes").var
    whole = For(loop.index, loop.count, scatter.finding)
    inputs = Liveness((whole,), frozenset(), every_read=True).at_start
    is_same = b.term(passes) > 0
    for var, kept in (names := fresh_names(inputs)).items():
        before.term(kept).set(Const(var.kind, 0))
        is_same &= b.term(var).as_word().eq(b.term(kept).as_word())
    with b.when(~is_same):
        b.term(holds).set(False)
        with b.when(b.term(passes) < _MOST_PASSES):
            b.term(passes).set(b.term(passes) + 1)
            for var, kept in names.items():
                b.term(kept).set(var)
            _mark(b, loop, scatter, b.term(holds))
    return b.term(holds)


def _mark(b: Builder, loop: For, scatter: Scatter, holds: Term) -> None:
    with b.block("repeated") as repeated:

        def cell_of(number: Term) -> Term:
            names = fresh_names({loop.index, *assigned(scatter.finding)})
            b.term(names[loop.index]).set(number)
            for statement in clone(scatter.finding, names):
                if isinstance(statement, Check):
                    b.leave(repeated, statement.failed)
                else:
                    b.add(statement)
            return b.term(names[scatter.cell])

        low, high = b.variable(_FARTHEST), b.variable(-_FARTHEST)
        with b.count(loop.count) as number:
            low.set(low.op("min", cell := cell_of(number)))
            high.set(high.op("max", cell))
        b.leave(repeated, (low < -_FARTHEST) | (high > _FARTHEST))
        b.leave(repeated, high - low >= (b.term(loop.count) * _SPARSEST).op("min", _MOST_MARKS))
        with b.count(((high - low) >> 3) + 1) as word:
            b.store(RECORDS, word * WORD + LOG, 0)
        with b.count(loop.count) as number:
            # Another process may be storing to the indexes.
            mark = (cell_of(number) - low & _MOST_MARKS - 1) + LOG
            b.leave(repeated, b.load(RECORDS, mark, "B").ne(0))
            b.store(RECORDS, mark, 1, "B")
        holds.set(True)
