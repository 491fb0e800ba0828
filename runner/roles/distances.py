"""Stores to cells, in lanes: cleared by their dependence distance as the loop begins.

Lanes run each statement for all their rounds before the next. That differs from Python only
where a later statement of an earlier round meets a cell that an earlier statement of a later round
meets. With affine addresses that is a fixed number of rounds apart, which caps the group.
"""

from itertools import combinations, takewhile
from typing import NamedTuple

from runner.ir.affine import AffineSteps, can_precompute
from runner.ir.builder import Builder, Term
from runner.ir.nodes import (
    WORD,
    Atom,
    Check,
    For,
    Let,
    Load,
    Loop,
    Region,
    Statement,
    Store,
    Var,
)
from runner.ir.primitives import WRAPPING
from runner.ir.walk import escapes, walk
from runner.roles.cut import RoundCut

_MOST_ACCESSES = 24
_LINE, _WORTH_ALIGNING = 64, 256


class _Progression(NamedTuple):
    first: Term
    step: Term
    access: Load | Store

    @property
    def stores(self) -> bool:
        return isinstance(self.access, Store)


class GroupLimits(NamedTuple):
    cap: Term
    """The most rounds that may run side by side."""
    border: Term | None
    """A round that must begin a group.

    If all rounds read one cell, it is the first round that must see a store to that cell. Otherwise
    it is the first round whose store is aligned.
    """


class Distances:
    def __init__(self, cut: RoundCut) -> None:
        self._cut = cut
        self._steps = AffineSteps(cut.index, self._definition)
        statements = walk(cut.body)
        loops = (s for s in statements if isinstance(s, (Loop, For)))
        repeated = {id(s) for loop in loops for s in walk((loop,))}
        self._checks = [s for s in statements if isinstance(s, Check)]
        self._certain = set(map(id, takewhile(lambda s: not escapes((s,)), cut.body)))
        self.cleared: dict[Region, list[Load | Store]] = {}
        """The written regions whose every access is affine, and made at most once a round."""
        for region in sorted(cut.changes.regions):
            found = [s for s in statements if isinstance(s, (Load, Store)) and s.region == region]
            if (
                region.space not in cut.changes.whole
                and len(found) <= _MOST_ACCESSES
                and len({s.element for s in found}) == 1
                and all(id(s) not in repeated and self._is_affine(s.address) for s in found)
                and not any(self._is_invariant(s.address) for s in found if isinstance(s, Store))
            ):
                self.cleared[region] = found

    def _is_affine(self, atom: Atom) -> bool:
        return self._steps.of(atom) is not None

    def _is_invariant(self, atom: Atom) -> bool:
        return self._steps.of(atom) == 0

    def _definition(self, var: Var) -> Let | int | None:
        """Only what can be computed before the loop is followed."""
        match self._cut.writers[var]:
            case []:
                return 0
            case _ if var in self._cut.crossing:
                return None
            case [Let() as let] if can_precompute(let):
                return let
            case [Load() as load] if self._is_invariant(load.address):
                is_fixed = not self._cut.changes.reach(load) and self._may_run_early(load)
                return 0 if is_fixed else None
        return None

    def _may_run_early(self, load: Load) -> bool:
        """Whether the load is safe before the loop. It is not if only a branch guards it."""
        if load.region.part == "header" or id(load) in self._certain:
            return True
        indexes = self._sources(load.address, depth=2)
        return any(
            indexes & self._sources(check.failed, depth=1) and self._is_invariant(check.failed)
            for check in self._checks
        )

    def _sources(self, atom: Atom, depth: int) -> set[Var]:
        """The variables that the atom is computed from, up to some operations back."""
        match self._cut.writers[atom] if isinstance(atom, Var) and depth else []:
            case [Let(args=args)]:
                nearest = {arg for arg in args if isinstance(arg, Var)}
                return nearest.union(*(self._sources(arg, depth - 1) for arg in nearest))
        return set()

    def _is_guard(self, check: Check) -> bool:
        """Whether the check can be made before the loop, for its first round."""
        if self._is_invariant(check.failed):
            return True
        match self._cut.writers[check.failed] if isinstance(check.failed, Var) else []:
            case [Let(_, "ule", args)] if id(check) in self._certain:
                return all(map(self._is_affine, args))
        return False

    def _fixed_read(self) -> tuple[Statement, ...]:
        """A read of one cell in every round, and a later store that may pass over that cell."""
        pairs = (pair for found in self.cleared.values() for pair in combinations(found, 2))
        fixed = (pair for pair in pairs if self._is_invariant(pair[0].address))
        return next((pair for pair in fixed if isinstance(pair[1], Store)), ())

    def limits(self, b: Builder, first: Term, count: Term, width: int) -> GroupLimits:
        """Compute the limits for `count` rounds from `first`. Only inner loops get a border."""
        cap, parted = b.variable(1, "cap"), self._fixed_read() if first.constant == 0 else ()
        border = b.variable(0, "border") if first.constant == 0 else None
        with b.block("uncleared") as uncleared:
            values = _Forecaster(self._cut, b, self._steps)
            # These checks guard the loads that are made here, such as that of a row's address.
            b.leave(uncleared, count <= 0)
            for check in filter(self._is_guard, self._checks):
                b.leave(uncleared, values.at(check.failed, first))
            most, second = b.term(width), first + 1
            for found in self.cleared.values():
                starts = [values.at(s.address, first) for s in found]
                lines = [
                    _Progression(start, values.at(s.address, second) - start, s)
                    for s, start in zip(found, starts, strict=True)
                ]
                for line in lines:
                    most = line.step.eq(0).choose(1, most) if line.stores else most
                if border is not None and not parted:
                    border.set(_until_aligned(next(line for line in lines if line.stores), count))
                for earlier, later in combinations(lines, 2):
                    if border is not None and parted and (earlier.access, later.access) == parted:
                        meeting = (earlier.first - later.first).op("floordiv", later.step)
                        border.set((meeting + 1).op("max", 0).op("min", count))
                    elif earlier.stores or later.stores:
                        most = most.op("min", _distance(earlier, later, count, width))
            cap.set(most)
        return GroupLimits(cap, border)


def _until_aligned(line: _Progression, count: Term) -> Term:
    """The rounds to peel off, so that no vector of those that follow straddles two cache lines."""
    short = (line.step > 0).choose(-line.first, line.first + WORD) & (_LINE - 1)
    return (abs(line.step).eq(WORD) & (count > _WORTH_ALIGNING)).choose(short >> 3, 0)


def _distance(earlier: _Progression, later: _Progression, count: Term, width: int) -> Term:
    gap, step = later.first - earlier.first, earlier.step
    rounds = gap.op("floordiv", step)
    in_step = (gap.op("mod", step).eq(0) & (rounds > 0)).choose(rounds, width)
    ends = [(line.first, line.first + (count - 1) * line.step) for line in (earlier, later)]
    (low, high), (other_low, other_high) = ((a.op("min", z), a.op("max", z)) for a, z in ends)
    apart = ((high < other_low) | (other_high < low)).choose(width, 1)
    return step.eq(later.step).choose(in_step, apart)


class _Forecaster:
    """Computes, before the loop, what an atom will be in some round."""

    def __init__(self, cut: RoundCut, b: Builder, steps: AffineSteps) -> None:
        self._cut = cut
        self._b = b
        self._steps = steps
        self._known: dict[tuple[Atom, Atom | None], Term] = {}

    def at(self, atom: Atom, round_: Term) -> Term:
        if atom is self._cut.index:
            return round_
        if not isinstance(atom, Var) or not self._cut.writers[atom]:
            return self._b.term(atom)
        key = atom, None if self._steps.of(atom) == 0 else round_.atom
        if key not in self._known:
            (writer,) = self._cut.writers[atom]
            if isinstance(writer, Let) and writer.op == "within":
                self._known[key] = self.at(writer.args[0], round_)
            elif isinstance(writer, Let):
                args = [self.at(arg, round_) for arg in writer.args]
                self._known[key] = self._b.op(WRAPPING.get(writer.op, writer.op), *args)
            else:
                assert isinstance(writer, Load)
                address = self.at(writer.address, round_)
                self._known[key] = self._b.load(writer.region, address, writer.element)
        return self._known[key]
