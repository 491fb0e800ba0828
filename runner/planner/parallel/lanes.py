"""Choosing the loops of a program whose rounds run as lanes, and making them so."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from runner.ir.builder import Builder, Term
from runner.ir.header import START, STOP
from runner.ir.liveness import Liveness, live_across_rounds
from runner.ir.nodes import (
    RUNTIME,
    Access,
    Body,
    Call,
    Const,
    Fold,
    For,
    InOrder,
    Kind,
    Lanes,
    Loop,
    Statement,
    Var,
)
from runner.ir.plan import Program, Tally
from runner.ir.shapes import Shapes
from runner.ir.stops import Stop
from runner.ir.types import Space
from runner.ir.walk import (
    assigned,
    clone,
    escapes,
    fresh_names,
    map_bodies,
    rewrite,
    spaces_touched,
    used,
    walk,
)
from runner.planner.parallel import costs, gathers
from runner.planner.parallel.turning import Table, Turning
from runner.roles import extremes, filters, guarded_cells, positions, privates, reductions
from runner.roles.cut import LaneCut
from runner.roles.distances import Distances

_FOLDS: dict[str, Callable[[LaneCut, Var], None]] = {
    role.NAME: role.in_lanes for role in (privates, reductions)
}
_FEWEST_LANES = 4
"""Smaller groups are slower than scalar code."""
_MANY, _FEW_PENALTY = 128, 16
"""A loop of fewer rounds cannot fill the lanes of several workers, and yields to an inner one."""


class Laned(NamedTuple):
    """A loop as lanes, under names of its own."""

    round: Var
    body: Body
    width: int
    folds: tuple[Fold, ...]
    before: Body
    cap: Term | None
    border: Term | None
    cost: float


@dataclass
class Vectoriser:
    spaces: Sequence[Space]
    hopes: frozenset[Stop]
    hardware: int
    """The doubles in one of the host's vectors."""
    choose_width: Callable[[Body, Shapes], int]
    eager: bool
    rounds: int
    tables: Sequence[Table]
    spares_gathers: bool
    loose: frozenset[Var] = frozenset()
    tallies: list[Tally] | None = None
    """Given a list, inner loops count their rounds."""
    _turning: Turning = field(init=False)

    def program(self, program: Program) -> tuple[Program, Program | None]:
        """The program with lanes in its inner loops, and with its own rounds as lanes if better."""
        round_ = program.round
        self._turning = Turning(round_, self.tables, self.rounds)
        needed = round_.outputs | used(program.after_group + program.epilogue)
        liveness, crossing = live_across_rounds(round_.body, needed)
        inner = self._inside(round_.body, liveness)
        serial = replace(program, round=replace(round_, body=inner))
        b = Builder()
        outer = self._laned(
            round_.index, round_.body, crossing, b.term(START), b.term(STOP) - START
        )
        has_lanes = any(isinstance(s, Lanes) for s in walk(inner))
        bar = costs.scalar(inner) * (3 if self.eager and not has_lanes else 1)
        bar *= _FEW_PENALTY if has_lanes and costs.is_ragged(round_.body) else 1
        if (
            not outer
            or outer.cost * (_FEW_PENALTY if has_lanes and self.rounds < _MANY else 1) > bar
        ):
            return serial, None
        b.add(*outer.before)
        if outer.cap is not None:
            b.check(b.term(outer.cap) < _FEWEST_LANES, Stop.CONFLICT)
        return serial, replace(
            program,
            round=replace(round_, index=outer.round, body=outer.body),
            width=outer.width,
            folds=outer.folds,
            prologue=program.prologue + b.body,
            cap=None if outer.cap is None else outer.cap.var,
        )

    def _inside(self, body: Body, liveness: Liveness) -> Body:
        def statements() -> Iterator[Statement]:
            for old in body:
                new = map_bodies(old, lambda inner: self._inside(inner, liveness))
                laned = self._inner_loop(old, liveness) if isinstance(old, For) else None
                if (
                    isinstance(old, For)
                    and laned
                    and costs.looped(laned.cost) < costs.scalar((new,))
                ):
                    yield from self._in_place_of(old, laned)
                else:
                    yield new

        return tuple(statements())

    def _inner_loop(self, loop: For, liveness: Liveness) -> Laned | None:
        if escapes(loop.body) or (
            isinstance(loop.count, Const) and loop.count.bits < self.hardware
        ):
            return None
        b = Builder()
        return self._laned(
            loop.index, loop.body, liveness.at_head(loop), b.term(0), b.term(loop.count)
        )

    def _in_place_of(self, loop: For, laned: Laned) -> Body:
        b = Builder()
        b.add(*laned.before)
        cap = b.term(laned.width if laned.cap is None else laned.cap)
        with b.when(laned.cap is None or cap >= _FEWEST_LANES):
            lanes = Lanes(laned.round, loop.count, cap.atom, laned.width, laned.folds, laned.body)
            b.add(lanes if laned.border is None else replace(lanes, border=laned.border.atom))
            if self.tallies is not None and loop.place:
                self.tallies.append(tally := Tally(loop.place, Var(Kind.INT, "tally"), laned.width))
                b.term(tally.slot).set(b.term(loop.count).op("max", 0) + tally.slot)
        if laned.cap is not None:
            with b.otherwise():
                b.add(loop)
        return b.body

    def _laned(
        self, index: Var, body: Body, live: frozenset[Var], first: Term, count: Term
    ) -> Laned | None:
        if any(map(self._needs_one_lane, walk(body))):
            return None
        body = self._turning.along(index, body)
        cut = LaneCut(index, body, live & assigned(body), self.spaces, self.hopes, {RUNTIME})
        cut.folds = []
        cut.claims.update(dict.fromkeys(cut.crossing & self.loose, "loose"))
        distances = Distances(cut)
        # The cap is worked out from the body as it stands, once the width is known.
        original = LaneCut(index, body, cut.crossing, self.spaces, self.hopes, {RUNTIME})
        cut.changes.regions -= distances.cleared.keys()
        for role in (privates, reductions, guarded_cells, filters, extremes, positions):
            role.claim(cut)
        late = cut.stage().variables
        for var, claimed in sorted(cut.claims.items()):
            if var in late:
                cut.crossing |= {var}
                del cut.claims[var]
            elif claimed in _FOLDS:
                _FOLDS[claimed](cut, var)
            else:
                cut.folds.append(fold := Fold(var, Var(var.kind, var.name), "loose"))
                cut.body = clone(cut.body, {var: fold.partial})
        if (laned := _with_sites_in_order(cut, distances)) is None:
            return None
        partials = [fold.partial for fold in cut.folds]
        names = fresh_names({index} | assigned(laned) - cut.crossing - set(partials))
        laned = clone(laned, names)
        shapes = Shapes(laned, names[index], partials)
        if (width := self.choose_width(laned, shapes)) == 1:
            return None
        b = cut.before
        cap = border = None
        if distances.cleared:
            cap, border = Distances(original).limits(b, b.term(first), b.term(count), width)
        steady = gathers.steady(laned, shapes) if self.spares_gathers else {}
        spared = {id(load) for loads in steady.values() for load in loads}
        rest = rewrite(laned, lambda s: () if id(s) in spared else (s,))
        cost = costs.in_lanes(rest, shapes, self.hardware) + len(cut.folds) / self.hardware
        laned = gathers.kept(laned, steady) if steady else laned
        return Laned(names[index], laned, width, tuple(cut.folds), b.body, cap, border, cost)

    def _needs_one_lane(self, statement: Statement) -> bool:
        makes = isinstance(statement, Access) and statement.op == "new"
        return makes or isinstance(statement, Call)


def _with_sites_in_order(cut: LaneCut, distances: Distances) -> Body | None:
    """Sites run for one group of lanes at a time, so no two may share anything, nor one repeat."""
    staging = cut.stage()
    owned: list[Var | int] = []
    for site in staging.sites(cut.body):
        inside = walk(site)
        if any(getattr(s, "region", None) in distances.cleared for s in inside):
            return None
        owned += (used(site) | assigned(site)) & staging.variables
        owned += {space for s in inside if cut.changes.reach(s) for space in spaces_touched(s)}
    loops = (s for s in walk(cut.body) if isinstance(s, (Loop, For)) and not staging.is_late(s))
    if len(set(owned)) < len(owned) or any(staging.is_late(s) for x in loops for s in walk((x,))):
        return None
    return staging.with_sites(
        cut.body, lambda site: (InOrder(tuple(sorted(assigned(site) & cut.crossing)), site),)
    )
