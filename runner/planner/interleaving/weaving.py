"""The pass: beside each nest that waits for a chain, the code that interleaves its rounds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from runner.ir.affine import numbering
from runner.ir.builder import Builder, Term
from runner.ir.header import STOP
from runner.ir.liveness import Live, Liveness, live_across_rounds
from runner.ir.nodes import (
    Block,
    Body,
    Check,
    Const,
    For,
    Function,
    If,
    Kind,
    Label,
    Lanes,
    Statement,
    Store,
    Var,
)
from runner.ir.plan import KernelSet, Program
from runner.ir.stops import Stop
from runner.ir.types import Space
from runner.ir.walk import (
    assigned,
    bodies,
    clone,
    fresh_names,
    map_bodies,
    rename,
    size,
    used,
    walk,
)
from runner.planner.draft import Draft, Planning
from runner.planner.interleaving.chains import slack
from runner.planner.interleaving.hazards import Hazards, Unprovable, prove
from runner.planner.interleaving.nests import nests, without_steady
from runner.planner.optimise.simplify import without_dead
from runner.planner.parallel import costs

LEAST_SLACK, LEAST_TOGETHER = 1.25, 12
_MOST_WAYS, _REGISTERS, _MOST_PAIRS = 4, 12, 96
_LAG = 3
"""Inner rounds. It leaves a store the time to reach the load that the next round makes of it."""
_MOST_STATEMENTS = 2500
"""That the pass may add to a program."""


def interleave(draft: Draft, planning: Planning) -> Draft:
    def changed(kernel_set: KernelSet) -> KernelSet:
        has_spare = not kernel_set.has_rivals and any(
            program.width > 1 and not program.cap for program in kernel_set.programs
        )
        wanted = ("batch", "narrow") if has_spare else ("batch", "narrow", "serial")
        programs = (
            _Weaver(draft.lowered.spaces, old).program() if old.name in wanted else old
            for old in kernel_set.programs
        )
        return replace(kernel_set, programs=tuple(programs))

    return draft.with_kernel_sets(changed)


class _Weaver:
    def __init__(self, spaces: Sequence[Space], program: Program) -> None:
        self._spaces, self._program, self._room = spaces, program, _MOST_STATEMENTS
        self._rivalries = costs.rivalries(program.round.with_functions)

    def program(self) -> Program:
        program, round_ = self._program, self._program.round
        if program.width > 1:
            return program
        needed = round_.outputs | used(program.after_group + program.epilogue)
        liveness, live = live_across_rounds(round_.body, needed)
        functions = tuple(map(self._function, round_.functions))
        round_, b, first = replace(round_, functions=functions), Builder(), Var(Kind.INT, "first")
        hope = b.variable(True, "may_interleave")
        # A round that finds the loop to be over would have the ones before it taken back.
        ends = any(isinstance(s, Check) and s.stop is Stop.OVER for s in walk(round_.body))
        own = For(round_.index, STOP, round_.body)
        if ends or program.after_group or not (woven := self._woven(own, first, hope.var, live)):
            body = tuple(self._inside(round_.body, liveness))
            return replace(program, round=replace(round_, body=body))
        round_ = replace(round_, index=first, body=woven[0])
        return replace(program, round=round_, prologue=program.prologue + b.body, stride=woven[1])

    def _function(self, function: Function) -> Function:
        liveness = Liveness(function.body, frozenset(function.results))
        return replace(function, body=tuple(self._inside(function.body, liveness)))

    def _inside(self, body: Body, liveness: Liveness) -> Iterator[Statement]:
        def within(inner: Body) -> Body:
            return tuple(self._inside(inner, liveness))

        for old in body:
            b = Builder()
            if isinstance(old, If) and costs.has_twin(old):
                yield (
                    replace(old, orelse=within(old.orelse)) if old.test in self._rivalries else old
                )
                continue
            first, hope = b.variable(0, "first"), b.variable(True, "may_interleave")
            if isinstance(old, For) and (
                woven := self._woven(old, first.var, hope.var, liveness.at_head(old))
            ):
                with b.loop() as done:
                    b.leave(done, first >= old.count)
                    b.add(*woven[0])
                    first.set(first + woven[1])
                yield from b.body
            else:
                yield old if isinstance(old, Lanes) else map_bodies(old, within)

    def _woven(self, loop: For, first: Var, hope: Var, live: Live) -> tuple[Body, Var] | None:
        """A body for one or more rounds from `first` on, and the variable that says how many."""
        steady, loop = without_steady(loop, live)
        for nest in nests(loop.body, loop.index, live, self._rivalries):
            if (ways := _ways(hazards := Hazards(nest))) < 2:
                continue
            weave = _Weave(loop, hazards, first, ways)
            try:
                body = weave.body(hope, self._spaces)
            except Unprovable:
                continue
            if (added := size(body) - size(loop.body)) <= self._room:
                self._room -= added
                return (*steady, *body), weave.stride.var
        return None


def _ways(hazards: Hazards) -> int:
    """How many rounds to interleave."""
    nest, idle = hazards.nest, slack(hazards.nest.inner)
    if idle < LEAST_SLACK:
        return 1
    words = sum(var.kind is Kind.INT for var in used(nest.inner.body).intersection(nest.own))
    ways = min(_MOST_WAYS, max(2, math.ceil(idle) + 1), max(2, _REGISTERS // max(words, 1)))
    while math.comb(ways, 2) * len(hazards.pairs) > _MOST_PAIRS:
        ways -= 1
    return ways


class _Weave:
    def __init__(self, loop: For, hazards: Hazards, first: Var, ways: int) -> None:
        self._loop, self._hazards, self._nest = loop, hazards, hazards.nest
        self._b = b = Builder()
        self._first, self._ways = b.term(first), ways
        self._lag = _LAG if any(isinstance(s, Store) for s in walk((self._nest.inner,))) else 0
        self._kept = [fresh_names(self._nest.own) for _ in range(ways)]
        """The variables of each round, in a queue from which the first is taken."""
        self.stride, self._together = b.variable(1, "stride"), b.variable(0, "together")
        for var in (var for names in self._kept for var in names.values()):
            b.term(var).set(Const(var.kind, 0))

    def body(self, hope: Var, spaces: Sequence[Space]) -> Body:
        b, nest = self._b, self._nest
        with b.block("alone") as alone:
            is_wanted = (self._first + self._ways <= self._loop.count) & hope & nest.is_narrow
            b.leave(alone, ~is_wanted)
            self._prove(alone, hope, spaces)
            self._begin()
            self._go_together()
            self.stride.set(self._ways)
        with b.count(self.stride) as number:
            self._number(number)
            with b.when(self.stride.eq(1)):
                b.add(*nest.usual)
            with b.otherwise():
                self._end(number)
            b.add(*nest.closing, *nest.swaps)
        return b.body

    def _prove(self, alone: Label, hope: Var, spaces: Sequence[Space]) -> None:
        def is_short(b: Builder, test: Term) -> None:
            b.leave(alone, test)

        def is_tangled(b: Builder, test: Term) -> None:
            with b.when(test):  # The later rounds would most likely fail too.
                b.term(hope).set(False)
                b.leave(alone)

        b, index, ways = Builder(), Var(Kind.INT), self._ways
        heads = [self._lag * number for number in reversed(range(ways))]
        least = LEAST_TOGETHER * (1 + math.comb(ways, 2) * len(self._hazards.pairs) // 24)
        together = prove(
            b, self._hazards, self._loop.index, heads, least, spaces, (is_short, is_tangled)
        )
        b.term(self._together).set(together)
        self._b.term(index).set(self._first)
        (proof,) = without_dead((Block(alone, b.body),), frozenset({hope, self._together.var}))
        self._b.add(*rename(bodies(proof)[0], {self._loop.index: index}))

    def _number(self, number: Term) -> None:
        self._b.add(numbering(self._loop.index, (self._first + number).atom))

    def _head(self, number: Term) -> Term:
        return (self._ways - 1 - number) * self._lag

    def _begin(self) -> None:
        b, nest = self._b, self._nest
        with b.count(self._ways) as number:
            self._number(number)
            b.add(*self._copy(nest.opening))
            if self._lag:
                with b.count(self._head(number)) as at:
                    self._inner_round(at, {})
            self._move_up()
            for var, kept in self._kept[-1].items():
                b.term(kept).set(var)
            b.add(*self._copy(nest.swaps))

    def _go_together(self) -> None:
        with self._b.count(self._together) as at:
            for number, names in enumerate(self._kept):
                self._inner_round(at + self._head(self._b.term(number)), names)

    def _end(self, number: Term) -> None:
        b, nest = self._b, self._nest
        for var, kept in self._kept[0].items():
            b.term(var).set(kept)
        self._move_up()
        done = self._together + self._head(number)
        with b.count(nest.inner.count - done) as at:
            self._inner_round(at + done, {})
        b.add(*self._copy(nest.after))

    def _move_up(self) -> None:
        for names, following in pairwise(self._kept):
            for var, kept in names.items():
                self._b.term(kept).set(following[var])

    def _inner_round(self, at: Term, names: dict[Var, Var]) -> None:
        inner = self._nest.inner
        self._b.add(*self._copy((numbering(inner.index, at.atom), *inner.body), names))

    def _copy(self, body: Body, names: dict[Var, Var] | None = None) -> Body:
        """What only the copy reads gets a name of its own, and so keeps its range."""
        return clone(body, fresh_names(assigned(body) - self._nest.lasting) | (names or {}))
