"""Finding, in a loop's body, an inner loop that several rounds could go through together."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from runner.ir.header import NARROW
from runner.ir.liveness import Live, Liveness
from runner.ir.nodes import (
    TRUE,
    Access,
    Atom,
    Block,
    Body,
    Call,
    Check,
    Emit,
    For,
    If,
    Leave,
    Let,
    Load,
    Statement,
    Store,
    Var,
)
from runner.ir.primitives import PRIMITIVES, Manner
from runner.ir.ranges import settled
from runner.ir.walk import assigned, escapes, spaces_touched, used, uses, walk
from runner.planner.optimise.simplify import without_dead

_PLAIN = (Let, Check, Load, Store, If, Block, Leave)


class Nest(NamedTuple):
    """A body as `opening`, `inner`, `after`, `closing` and `swaps`, which run in that order."""

    opening: Body
    inner: For
    after: Body
    closing: Body
    swaps: tuple[Let, ...]
    """Copies of values that the rest leaves alone, as in `a, b = b, a`."""
    usual: Body
    """What the first three stand for. It has lanes for the inner loop, unless `is_narrow`."""
    is_narrow: Atom
    own: tuple[Var, ...] = ()
    """The variables of which each round has its own, when it is in the midst of the inner loop."""
    lasting: Live = frozenset()
    """Those that carry a value from one of the parts to another."""


def nests(body: Body, index: Var, live: Live, rivalries: Collection[Var]) -> Iterator[Nest]:
    """`live` is what matters between rounds, and `rivalries` choose between lanes and a rival."""
    if escapes(body):
        return
    for number, statement in enumerate(body):
        is_rivalled = isinstance(statement, If) and statement.test in rivalries
        scalar = statement.orelse if isinstance(statement, If) and is_rivalled else (statement,)
        for at, inner in enumerate(scalar):
            opening, after = (*body[:number], *scalar[:at]), scalar[at + 1 :]
            if isinstance(inner, For) and _is_plain((*opening, *inner.body, *after)):
                closing, swaps = _apart(body, number + 1)
                usual, is_narrow = body[: number + 1], NARROW if is_rivalled else TRUE
                nest = Nest(opening, inner, after, closing, swaps, usual, is_narrow)
                if _may_begin_early(nest, live):
                    yield _pruned(nest, index, live)


def without_steady(loop: For, live: Live) -> tuple[Body, For]:
    """The operations that give the same in every round and cannot fail, and the loop's rest."""
    changing, once, steady = assigned((loop,)), settled(loop.body) - live, list[Statement]()
    for let in (s for s in loop.body if isinstance(s, Let) and s.target in once):
        if PRIMITIVES[let.op].manner is Manner.PLAIN and changing.isdisjoint(uses(let)):
            changing.discard(let.target)
            steady.append(let)
    return tuple(steady), replace(loop, body=tuple(s for s in loop.body if s not in steady))


def _is_plain(body: Body) -> bool:
    return all(isinstance(statement, _PLAIN) for statement in walk(body))


def _apart(body: Body, first: int) -> tuple[Body, tuple[Let, ...]]:
    """The statements from `first` on, and the swaps with which they end."""
    for end in range(first, len(body)):
        swaps = tuple(s for s in body[end:] if isinstance(s, Let) and s.op == "copy")
        named = {atom for swap in swaps for atom in (swap.target, *swap.args)}
        if swaps == body[end:] and named.isdisjoint(assigned(body[:end])):
            return body[first:end], swaps
    return body[first:], ()


def _may_begin_early(nest: Nest, live: Live) -> bool:
    """Whether a round needs no variable from the inner loop or the closing of the one before."""
    early, late = (*nest.opening, nest.inner), (*nest.after, *nest.closing)
    read = Liveness(early, frozenset(), every_read=True).at_start
    # The inner loop is sure to have a round.
    kept = Liveness((*nest.opening, *nest.inner.body, *late, *nest.swaps), live).at_start
    shared = assigned(nest.inner.body) | (assigned(nest.opening) & assigned(late))
    touched = {space for statement in walk(early) for space in spaces_touched(statement)}
    return (
        read.isdisjoint(assigned((nest.inner, *late)))
        and kept.isdisjoint(shared)
        and not any(_is_opaque(s, touched) for s in walk(late))
    )


def _is_opaque(statement: Statement, spaces: set[int]) -> bool:
    """Whether it uses those spaces in a way that no proof could follow."""
    is_whole = isinstance(statement, (Access, Call, Emit))
    return is_whole and not spaces.isdisjoint(spaces_touched(statement))


def _pruned(nest: Nest, index: Var, live: Live) -> Nest:
    whole = (*nest.opening, nest.inner, *nest.after, *nest.closing, *nest.swaps)
    liveness = Liveness(whole, live)
    midst = liveness.at_head(nest.inner)
    lasting = midst.union(live, liveness.at_start, used((*nest.closing, *nest.swaps)))
    own = midst & ({index} | assigned((*nest.opening, *nest.inner.body, *nest.swaps)))
    return nest._replace(
        opening=without_dead(nest.opening, midst),
        inner=replace(nest.inner, body=without_dead(nest.inner.body, midst)),
        own=tuple(sorted(own)),
        lasting=lasting,
    )
