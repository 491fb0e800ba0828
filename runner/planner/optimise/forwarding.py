"""A cell that each round of an inner loop stores, and the next one reads, is kept in a variable.

In `x[j] = f(x[j - 1])`, the way through memory would add to the chain that every round waits for.
"""

from collections.abc import Mapping
from dataclasses import replace

from runner.ir.builder import Builder
from runner.ir.layout import LOSSLESS_ELEMENTS
from runner.ir.linear import linear_sum
from runner.ir.nodes import Atom, Body, For, Let, Load, Statement, Store, Var
from runner.ir.plan import Round
from runner.ir.ranges import settled, settled_lets
from runner.ir.walk import assigned, escapes, rewrite, spaces_written, targets, uses, walk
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
                held, reading = b.variable(LOSSLESS_ELEMENTS[load.element], "held").var, Builder()
                with reading.when(reading.op("eq", loop.index, 0)):
                    reading.add(replace(load, target=held))
                reading.term(load.target).set(held)
                body[body.index(load) : body.index(load) + 1] = reading.body
                body.insert(body.index(store), Let(held, "copy", (store.value,)))
    return *b.body, replace(loop, body=tuple(body))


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
