"""The proof, made before some rounds are interleaved, that no two accesses to a cell change order.

Each round runs its opening and the head of its inner loop, in order. Then all go on together, each
a fixed lag behind the one before. Last, each ends its inner loop and runs its closing, in order.
So the early accesses of a round overtake the late ones of every round before it.
"""

from collections.abc import Mapping, Sequence
from functools import cache, reduce
from itertools import combinations, product
from typing import NamedTuple

from runner.ir.builder import Builder, Term
from runner.ir.nodes import Atom, Body, Const, For, Let, Load, Store, Var
from runner.ir.types import Space
from runner.ir.walk import rewrite, substitute, walk
from runner.planner.interleaving.chains import steps_in
from runner.planner.interleaving.nests import Nest
from runner.planner.parallel.extents import Doubt, Extent, Finder, cell_bytes
from runner.planner.spreading.carried import without_lanes
from runner.roles.staging import Changes


class Unprovable(Exception):
    """An address, or the length of the inner loop, cannot be worked out ahead."""


class _Touched(NamedTuple):
    """The first and the last byte that one statement may touch in one round."""

    low: Term
    high: Term
    start: Term | None = None
    """In the inner loop: the address in its first round."""
    step: int = 0
    size: int = 0


class Hazards:
    """The accesses that might meet, by their places among all those to memory that is written."""

    def __init__(self, nest: Nest) -> None:
        self.nest, self.late = nest, without_lanes((*nest.after, *nest.closing))
        parts = nest.opening, nest.inner.body, self.late
        changes = Changes(sum(parts, ()))
        opening, inner, late = (
            [s for s in walk(part) if isinstance(s, (Load, Store)) and changes.reach(s)]
            for part in parts
        )
        self.accesses = found = [*opening, *inner, *late]
        self.in_inner = range(len(opening), len(opening) + len(inner))
        self.pairs = [
            (overtaken, overtaking)
            for overtaken in range(self.in_inner.start, len(found))
            for overtaking in range(self.in_inner.stop)
            if found[overtaken].region == found[overtaking].region
            and Store in (type(found[overtaken]), type(found[overtaking]))
        ]


def prove(
    b: Builder,
    hazards: Hazards,
    index: Var,
    heads: Sequence[int],
    least: int,
    spaces: Sequence[Space],
    doubts: tuple[Doubt, Doubt],
) -> Term:
    """For a round with each of the `heads`, from `index` on. Raises Unprovable.

    Gives how many inner rounds they run together. The first doubt is that those are fewer than
    `least`, and the second that the order would change.
    """
    rounds, names = [], dict[Var, Atom]()
    for number in range(len(heads)):
        rounds.append(_RoundAhead(b, hazards, index, number, dict(names), spaces, doubts[1]))
        for swap in hazards.nest.swaps:
            names[swap.target] = _renamed(swap.args[0], names)
    left = (each.count - head for each, head in zip(rounds, heads, strict=True))
    together = reduce(lambda a, z: a.op("min", z), left)
    doubts[0](b, together < least)

    @cache
    def late(number: int, place: int) -> _Touched:
        return rounds[number].cells(place, b.term(heads[number]), rounds[number].count)

    @cache
    def early(number: int, place: int) -> _Touched:
        return rounds[number].cells(place, b.term(0), together + heads[number])

    holds = b.term(True)
    for (one, other), pair in product(combinations(range(len(heads)), 2), hazards.pairs):
        holds &= _keep_order(late(one, pair[0]), early(other, pair[1]), heads[one] - heads[other])
    doubts[1](b, ~holds)
    return together


def _keep_order(late: _Touched, early: _Touched, lag: int) -> Term:
    are_apart = (late.high < early.low) | (early.high < late.low)
    is_in_step = late.step == early.step and abs(late.step) >= max(late.size, early.size)
    if late.start is None or early.start is None or not is_in_step:
        return are_apart
    lead = early.start - late.start if late.step > 0 else late.start - early.start
    return are_apart | (lead <= abs(late.step) * lag)


def _renamed(atom: Atom, names: Mapping[Var, Atom]) -> Atom:
    return names.get(atom, atom) if isinstance(atom, Var) else atom


class _RoundAhead:
    def __init__(
        self,
        b: Builder,
        hazards: Hazards,
        index: Var,
        number: int,
        names: Mapping[Var, Atom],
        spaces: Sequence[Space],
        doubt: Doubt,
    ) -> None:
        """`names` gives what the swaps of the rounds before it will have left in each variable."""
        nest, at = hazards.nest, (b.term(index) + number).atom

        def finder(inner: Body) -> Finder:
            body = (*nest.opening, *inner, *hazards.late)
            loop = For(index, Const.of(1), rewrite(body, lambda s: (substitute(s, names),)))
            return Finder(b, loop, spaces, Extent(at, at), doubt)

        self._b, self._hazards, self._steps = b, hazards, steps_in(nest.inner)
        self._whole = finder((nest.inner,))
        self._first = finder((Let(nest.inner.index, "copy", (Const.of(0),)), *nest.inner.body))
        self.count = self._point(self._whole, _renamed(nest.inner.count, names)).op("max", 0)

    def cells(self, place: int, first: Term, stop: Term) -> _Touched:
        """Of the inner loop, only the rounds from `first` to `stop` count."""
        if place not in self._hazards.in_inner:
            if not (found := self._whole.bytes(*self._whole.accesses[place])):
                raise Unprovable
            return _Touched(self._b.term(found.low), self._b.term(found.high))
        access = self._hazards.accesses[place]
        if not isinstance(step := self._steps.of(access.address), int):
            raise Unprovable
        start = self._point(self._first, self._first.accesses[place][0].address)
        low, high = (start + first * step, start + (stop - 1) * step)[:: -1 if step < 0 else 1]
        size = cell_bytes(access)
        return _Touched(low, high + (size - 1), start, step, size)

    def _point(self, finder: Finder, atom: Atom) -> Term:
        if not (found := finder.value(atom)) or not found.is_point:
            raise Unprovable
        return self._b.term(found.low)
