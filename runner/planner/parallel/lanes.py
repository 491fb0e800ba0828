"""Choosing the loops of a program whose rounds run as lanes, and making them so."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from runner.ir.builder import Builder, Term
from runner.ir.header import NARROW, START, STOP
from runner.ir.liveness import Liveness, live_across_rounds
from runner.ir.nodes import (
    Access,
    Body,
    Call,
    Const,
    Fold,
    For,
    InOrder,
    Kind,
    Lanes,
    Let,
    Loop,
    Region,
    Statement,
    Var,
)
from runner.ir.plan import Program, Tally
from runner.ir.shapes import Shapes
from runner.ir.stops import Stop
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
from runner.planner.draft import Draft, Planning
from runner.planner.optimise.simplify import without_dead
from runner.planner.parallel import costs, extents, gathers
from runner.planner.parallel.transposing import Transposer
from runner.roles import firstprivates
from runner.roles.cut import LaneCut
from runner.roles.distances import Distances
from runner.roles.table import ROLES

_FEWEST_LANES = 4
"""Smaller groups are slower than scalar code."""
_MANY, _FEW_PENALTY = 128, 16
"""A loop of fewer rounds cannot fill the lanes of several workers, and yields to an inner one."""


class LoopInLanes(NamedTuple):
    """A loop as lanes. Its variables are renamed, so that the scalar loop can stand beside it."""

    round: Var
    body: Body
    width: int
    folds: tuple[Fold, ...]
    before: Body
    cap: Term | None
    border: Term | None
    cost: float
    is_doubtful: bool
    """Whether scalar code may be faster, so that both must be timed."""


class Vectoriser:
    def __init__(
        self, draft: Draft, planning: Planning, program: Program, tallies: list[Tally] | None
    ) -> None:
        """Given a list of `tallies`, inner loops count their rounds, and are added to it."""
        self._draft = draft
        self._planning = planning
        self._target = planning.target
        self._program = program
        self._tallies = tallies
        self.doubts_own_lanes = False
        """Whether the program with its own rounds as lanes may be the slower of the two."""
        matrices = draft.matrices if planning.is_on("gathers") else ()
        self._transposer = Transposer(program.round, matrices, planning.target.rounds)

    def programs(self) -> tuple[Program, Program | None]:
        """The program with lanes in its inner loops, and with its own rounds as lanes if better."""
        program, round_ = self._program, self._program.round
        needed = round_.outputs | used(program.after_group + program.epilogue)
        liveness, crossing = live_across_rounds(round_.body, needed)
        inner = self._inside(round_.body, liveness)
        serial = replace(program, round=replace(round_, body=inner))
        b = Builder()
        outer = self._laned(
            round_.index, round_.body, crossing, b.term(START), b.term(STOP) - START
        )
        has_lanes = any(isinstance(s, Lanes) for s in walk(inner))
        bar = costs.scalar(inner, self._target.hardware)
        bar *= 3 if self._target.eager and not has_lanes else 1
        bar *= _FEW_PENALTY if has_lanes and costs.is_ragged(round_.body) else 1
        if (
            not outer
            or outer.cost * (_FEW_PENALTY if has_lanes and self._target.rounds < _MANY else 1) > bar
        ):
            return serial, None
        self.doubts_own_lanes = outer.is_doubtful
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
                    and costs.looped(laned.cost) < costs.scalar((new,), self._target.hardware)
                ):
                    yield from self._in_place_of(old, laned, new)
                else:
                    yield new

        return tuple(statements())

    def _inner_loop(self, loop: For, liveness: Liveness) -> LoopInLanes | None:
        if escapes(loop.body) or (
            isinstance(loop.count, Const) and loop.count.bits < self._target.hardware
        ):
            return None
        b = Builder()
        return self._laned(
            loop.index, loop.body, liveness.at_head(loop), b.term(0), b.term(loop.count)
        )

    def _in_place_of(self, loop: For, laned: LoopInLanes, rival: Statement) -> Body:
        b = Builder()
        b.add(*laned.before)
        cap = b.term(laned.width if laned.cap is None else laned.cap)
        is_wide = b.term(laned.cap is None or cap >= _FEWEST_LANES)
        with b.when(b.term(NARROW).choose(False, is_wide) if laned.is_doubtful else is_wide):
            border = None if laned.border is None else laned.border.atom
            shape = cap.atom, laned.width, laned.folds
            b.add(Lanes(laned.round, loop.count, *shape, laned.body, border, loop.place))
            if self._tallies is not None and loop.place:
                self._tallies.append(
                    tally := Tally(loop.place, Var(Kind.INT, "tally"), laned.width)
                )
                b.add(Let(tally.slot, "wadd", (tally.slot, b.op("max", loop.count, 0).atom)))
        if laned.is_doubtful or laned.cap is not None:
            with b.otherwise():
                b.add(rival if laned.is_doubtful else loop)
        return b.body

    def _laned(
        self, index: Var, body: Body, live: frozenset[Var], first: Term, count: Term
    ) -> LoopInLanes | None:
        if any(map(_needs_one_lane, walk(body))):
            return None
        body = self._transposer.along(index, body)
        cut = self._cut(index, body, live & assigned(body))
        cut.claims |= dict.fromkeys(cut.crossing & self._draft.firstprivate, firstprivates.ROLE)
        distances = Distances(cut)
        # The cap is worked out from the body as it stands, once the width is known.
        original = self._cut(index, body, cut.crossing)
        proof = self._proof(original, first, count) if _is_uncleared(cut, distances) else None
        cleared = set(distances.cleared if proof is None else cut.changes.regions)
        cut.changes.regions -= cleared
        _apply_roles(cut)
        if (laned := _with_sites_in_order(cut, cleared)) is None:
            return None
        partials = [fold.partial for fold in cut.folds]
        names = fresh_names({index} | assigned(laned) - cut.crossing - set(partials))
        laned = clone(laned, names)
        shapes = Shapes(laned, names[index], partials)
        if (width := self._width(laned, shapes)) == 1:
            return None
        b = cut.before
        cap = border = None
        if proof is not None:
            b.add(*proof.builder.body)
            cap = b.term(proof.atom).choose(width, 1)
        elif distances.cleared:
            cap, border = Distances(original).limits(b, b.term(first), b.term(count), width)
        invariant = gathers.invariant(laned, shapes) if self._planning.is_on("gathers") else {}
        spared = {id(load) for loads in invariant.values() for load in loads}
        rest = rewrite(laned, lambda s: () if id(s) in spared else (s,))
        hardware = self._target.hardware
        cost = costs.in_lanes(rest, shapes, hardware) + len(cut.folds) / hardware
        laned = gathers.made_once(laned, invariant) if invariant else laned
        may_choose = self._planning.is_on("rivals") and not self._target.lanes
        doubt = may_choose and costs.is_doubtful(rest, shapes)
        folds = tuple(cut.folds)
        return LoopInLanes(names[index], laned, width, folds, b.body, cap, border, cost, doubt)

    def _proof(self, cut: LaneCut, first: Term, count: Term) -> Term | None:
        """Whether each round has cells of its own, in a builder that holds the code for that."""
        b = Builder()
        holds = b.variable(False, "apart")
        with b.block("unproved") as unproved:
            loop, spaces = For(cut.index, count.atom, cut.body), cut.spaces
            proof = extents.prove(loop, spaces, first, None, lambda b, t: b.leave(unproved, t))
            if proof is None:
                return None
            b.add(*proof)
            holds.set(True)
        b.statements = list(without_dead(b.body, frozenset({holds.var})))
        return holds

    def _cut(self, index: Var, body: Body, crossing: frozenset[Var]) -> LaneCut:
        spaces, hopes = self._draft.lowered.spaces, self._planning.assumptions.hopes
        return LaneCut(index, body, crossing, spaces, hopes)

    def _width(self, body: Body, shapes: Shapes) -> int:
        if self._target.lanes:
            return self._target.lanes
        hardware, unrolls = self._target.hardware, self._planning.is_on("unroll")
        return costs.unrolled_width(body, shapes, hardware) if unrolls else hardware


def _needs_one_lane(statement: Statement) -> bool:
    makes = isinstance(statement, Access) and statement.op == "new"
    return makes or isinstance(statement, Call)


def _is_uncleared(cut: LaneCut, distances: Distances) -> bool:
    """Whether only a proof could let the rounds of a nest store side by side."""
    is_nest = any(isinstance(s, For) for s in walk(cut.body))
    return (
        is_nest and not cut.changes.whole and bool(cut.changes.regions - distances.cleared.keys())
    )


def _apply_roles(cut: LaneCut) -> None:
    for role in ROLES:
        role.claim_in_lanes(cut)
    late = cut.stage().variables
    for var, role in sorted(cut.claims.items()):
        if var in late:
            cut.crossing |= {var}
            del cut.claims[var]
        else:
            role.split_in_lanes(cut, var)


def _with_sites_in_order(cut: LaneCut, cleared: set[Region]) -> Body | None:
    """The body with its late statements run lane by lane, or None if that would reorder them.

    Each site runs for a whole group of lanes before the next site does. So no two sites may share
    a variable or a space, and none may be inside a loop.
    """
    staging = cut.stage()
    owned: list[Var | int] = []
    for site in staging.sites(cut.body):
        inside = walk(site)
        if any(getattr(s, "region", None) in cleared for s in inside):
            return None
        owned += (used(site) | assigned(site)) & staging.variables
        owned += {space for s in inside if cut.changes.reach(s) for space in spaces_touched(s)}
    loops = (s for s in walk(cut.body) if isinstance(s, (Loop, For)) and not staging.is_late(s))
    if len(set(owned)) < len(owned) or any(staging.is_late(s) for x in loops for s in walk((x,))):
        return None
    return staging.with_sites(
        cut.body, lambda site: (InOrder(tuple(sorted(assigned(site) & cut.crossing)), site),)
    )
