"""A cell that each round of an inner loop stores, and the next one reads, is kept in a variable.

In `x[j] = f(x[j - 1])`, the way through memory would add to the chain that every round waits for.
"""

from collections.abc import Mapping
from dataclasses import replace

from runner.ir.builder import Builder
from runner.ir.layout import LOSSLESS_ELEMENTS
from runner.ir.linear import linear_sum
from runner.ir.liveness import Liveness
from runner.ir.nodes import (
    Atom,
    Block,
    Body,
    Check,
    Const,
    For,
    If,
    Leave,
    Let,
    Load,
    Statement,
    Store,
    Var,
)
from runner.ir.plan import Round
from runner.ir.ranges import settled, settled_lets
from runner.ir.walk import (
    assigned,
    clone,
    escapes,
    fresh_names,
    rewrite,
    spaces_written,
    targets,
    uses,
    walk,
)
from runner.planner.optimise.simplify import without_dead
from runner.roles.staging import Changes


def forward(round_: Round) -> Round:
    return replace(round_, body=rewrite(round_.body, _forwarded))


def _forwarded(loop: Statement) -> Body:
    if not isinstance(loop, For) or escapes(loop.body):
        return (loop,)
    b, body = Builder(), list(loop.body)
    lets, steady = settled_lets(loop.body), _steady(loop)
    for store in (s for s in loop.body if isinstance(s, Store) and _is_alone(s, loop)):
        for load in loop.body[: loop.body.index(store)]:
            if isinstance(load, Load) and _follows(load, store, loop.index, lets, steady):
                if not _can_rehearse(opening := tuple(body[: body.index(load)])):
                    continue
                held = b.variable(LOSSLESS_ELEMENTS[load.element], "held").var
                with b.when(b.term(loop.count) > 0):
                    _read_first(b, loop.index, opening, load, held)
                body[body.index(load)] = Let(load.target, "copy", (held,))
                body.insert(body.index(store), Let(held, "copy", (store.value,)))
    return *b.body, replace(loop, body=tuple(body))


def _can_rehearse(opening: Body) -> bool:
    """Whether the statements do the same without their stores, and change nothing else."""
    stored = set()
    for statement in walk(opening):
        if isinstance(statement, Store):
            stored.add(statement.region)
        elif not isinstance(statement, (Let, Check, If, Block, Leave)) and (
            not isinstance(statement, Load) or statement.region in stored
        ):
            return False
    return True


def _read_first(b: Builder, index: Var, opening: Body, load: Load, held: Var) -> None:
    """Rehearse the first round up to the read, so that every check before it still guards it."""
    first = (*rewrite(opening, lambda s: () if isinstance(s, Store) else (s,)), load)
    names = fresh_names({index, *assigned(first)})
    given = Liveness(first, frozenset(), every_read=True).at_start
    steps = [Let(names[index], "copy", (Const.of(0),))]
    steps += (Let(names[var], "copy", (var,)) for var in sorted(given & assigned(first)))
    ending = Let(held, "copy", (names[load.target],))
    b.add(*without_dead((*steps, *clone(first, names), ending), frozenset({held})))


def _steady(loop: For) -> set[Var]:
    """The variables that the loop reads and that have one value in all its rounds."""
    changing, changes, lasting = assigned((loop,)), Changes(loop.body), settled(loop.body)
    found = {var for s in walk(loop.body) for var in uses(s)} - changing
    for s in loop.body:
        if isinstance(s, (Let, Load)) and not changes.reach(s) and found.issuperset(uses(s)):
            found |= lasting.intersection(targets(s))
    return found


def _is_alone(store: Store, loop: For) -> bool:
    others = (s for s in walk(loop.body) if s is not store)
    return not any(
        s.region == store.region
        if isinstance(s, Store)
        else store.region.space in spaces_written(s)
        for s in others
    )


def _follows(
    load: Load, store: Store, index: Var, lets: Mapping[Atom, Let], steady: set[Var]
) -> bool:
    """Whether the load reads what the round before has stored."""
    if (load.region, load.element) != (store.region, store.element):
        return False
    read, written = linear_sum(load.address, lets), linear_sum(store.address, lets)
    factors = dict(written.multiples)
    step = factors.pop(index, 0)
    is_next = read.multiples == written.multiples and written.offset - read.offset == step != 0
    return is_next and steady.issuperset(factors) and load.element in LOSSLESS_ELEMENTS
