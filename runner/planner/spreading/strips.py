"""The pass: beside each loop that may be spread, the code that runs it as strips if it can.

The loop itself stays, for when there is no team, too little work, or no proof.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

from runner.ir import board
from runner.ir.affine import numbering
from runner.ir.builder import Builder, Term
from runner.ir.header import START, STOP, TEAM
from runner.ir.liveness import Live, Liveness, live_across_rounds
from runner.ir.nodes import (
    WORD,
    Access,
    Body,
    Call,
    Check,
    Const,
    For,
    Function,
    If,
    Kind,
    Lanes,
    Let,
    Spread,
    Statement,
    Store,
    Var,
)
from runner.ir.plan import Program, Round, Tally
from runner.ir.ranges import FULL, Ranges
from runner.ir.stops import Stop
from runner.ir.walk import ASSUMED_ROUNDS, assigned, escapes, map_bodies, rename, walk, weight
from runner.planner.draft import Draft, Planning
from runner.planner.optimise.simplify import without_dead
from runner.planner.parallel import costs
from runner.planner.parallel.extents import prove
from runner.planner.parallel.programs import widest
from runner.planner.spreading.carried import StripVariables, as_scalar
from runner.planner.spreading.scatters import is_one_to_one, scatter_in
from runner.planner.spreading.work import round_cycles
from runner.roles.staging import Changes

LEAST_CYCLES, STRIP_CYCLES = 10_000.0, 6_000.0
"""Handing a loop over takes a few microseconds, and each strip a part of one."""
CLEAR_GAIN = 3.0
"""A round must take this many times as long as what the leader does for it alone."""
_ADDITION_CYCLES, _PER_CYCLE = 3, 2
_OVER_STRIPS = 100
"""To beat strips, batches need this many times more work than merging. Weights count each check."""
_MOST_STATEMENTS = 800
"""Of all the loops of a program that are written out a second time."""


def spread(draft: Draft, planning: Planning) -> Draft:
    tallies: list[Tally] = []
    programs = list(draft.in_place.programs)
    for number, program in enumerate(programs[:]):
        if number == len(programs) - 1 or draft.in_place.has_rivals:  # The other seldom runs.
            programs[number] = _Spreader(draft, planning, program, tallies).program()
    if not tallies:
        return draft
    helping = Round(Var(Kind.INT), (), (), frozenset())
    helper = Program("help", helping, prologue=(Call((), "help", (TEAM, START)),))
    slots = (*draft.in_place.slots, *(tally.slot for tally in tallies))
    in_place = replace(draft.in_place, slots=slots, programs=(*programs, helper))
    draft = replace(draft, in_place=in_place, spread=tuple(tallies))
    if _is_better_in_strips(draft) and not planning.target.eager:
        return replace(draft, prefers_strips=True, lanes=widest(programs[-1]))
    return draft


def _is_better_in_strips(draft: Draft) -> bool:
    """Whether the loop's own rounds are spread, and their stores would keep a merge busy."""
    if not (draft.batching and draft.prefers_batches) or all(t.place for t in draft.spread):
        return False
    stores = any(isinstance(s, Store) for s in walk(draft.lowered.round.body))
    return stores and draft.batching.work < _OVER_STRIPS * draft.batching.merging


class _Spreader:
    def __init__(
        self, draft: Draft, planning: Planning, program: Program, tallies: list[Tally]
    ) -> None:
        self._spaces, self._hardware = draft.lowered.spaces, planning.target.hardware
        self._program, self._tallies = program, tallies
        self._functions: list[Function] = []
        self._ranges = Ranges(program.round.body)
        self._rivalries = costs.rivalries(program.round.body)
        self._room = _MOST_STATEMENTS
        self._changes, self._once = Changes(program.round.body), Builder()

    def program(self) -> Program:
        program, round_, known = self._program, self._program.round, len(self._tallies)
        needed = round_.outputs.union(fold.partial for fold in program.folds)
        liveness, crossing = live_across_rounds(round_.body, needed)
        before = self._own_rounds(crossing)
        body = round_.body
        if program.width == 1:
            body = tuple(self._inside(body, liveness, descends=not before))
        outputs = round_.outputs.union(tally.slot for tally in self._tallies[known:])
        functions = (*round_.functions, *self._functions)
        round_ = replace(round_, body=body, outputs=outputs, functions=functions)
        return replace(program, round=round_, prologue=program.prologue + self._once.body + before)

    def _own_rounds(self, live: Live) -> Body:
        """Code for the prologue, which leaves the program no rounds if it has spread them."""
        program, b = self._program, Builder()
        index, count = Var(Kind.INT), (b.term(STOP) - START).atom
        body = (Let(program.round.index, "wadd", (index, START)), *program.round.body)
        loop: For | Lanes = For(index, count, body)
        if program.width > 1:
            cap = program.cap or Const.of(program.width)
            loop = Lanes(index, count, cap, program.width, program.folds, body)
        if (done := self._attempt(b, loop, live - {program.round.index})) is None:
            return ()
        b.term(START).set(done.choose(STOP, START))
        return b.body

    def _inside(self, body: Body, liveness: Liveness, *, descends: bool) -> Iterator[Statement]:
        """The outermost loops that can be spread are. It `descends` into those that cannot."""

        def within(inner: Body) -> Body:
            return tuple(self._inside(inner, liveness, descends=descends))

        for old in body:
            b = Builder()
            if isinstance(old, If) and costs.has_twin(old) and old.test not in self._rivalries:
                yield replace(old, then=within(old.then))
            elif not isinstance(old, (For, Lanes)):
                yield map_bodies(old, within)
            elif old.place and (done := self._attempt(b, old, liveness.at_head(old))) is not None:
                with b.when(~done):
                    b.add(old)
                yield from b.body
            else:
                yield map_bodies(old, within) if descends and isinstance(old, For) else old

    def _attempt(self, b: Builder, loop: For | Lanes, live: Live) -> Term | None:
        """Gives whether the loop has run, or None if it could never be spread."""
        inside = walk(loop.body)
        if len(inside) > self._room or escapes((loop,)) or any(map(_needs_the_leader, inside)):
            return None
        if not (carried := StripVariables.of(loop, live)):
            return None
        count, size = Var(Kind.INT, "count"), Var(Kind.INT, "size")
        plain = replace(as_scalar(loop), count=count)
        if is_by_rounds := (proof := prove(plain, self._spaces, 0, size, Builder.check)) is None:
            proof = prove(plain, self._spaces, 0, None, Builder.check)
        scatter = None
        if proof is None and loop.place and (scatter := scatter_in(plain, self._changes)):
            proof = prove(plain, self._spaces, 0, size, Builder.check, scatter.addresses)
            is_by_rounds = False
        if proof is None:
            return None
        strip = self._strip(carried)
        proving = self._function("proof", (count, size), without_dead(proof, frozenset()), ())
        extra = sorted({*strip.params[2:], *proving.params[2:]})
        if len(extra) > board.MOST_ARGUMENTS or len(strip.results) > board.MOST_RESULTS:
            return None
        alone: float = _ADDITION_CYCLES * carried.in_order
        alone += weight(proving.body) / ASSUMED_ROUNDS / _PER_CYCLE * is_by_rounds
        each = round_cycles(b, loop, self._hardware)
        if each.constant is not None and each.constant < CLEAR_GAIN * alone:
            return None
        self._room -= len(inside)
        self._functions += (replace(f, params=(*f.params[:2], *extra)) for f in (strip, proving))

        done, cycles = b.variable(False, "spread"), b.op("to_float", loop.count) * each
        conditions = [b.op("ne", TEAM, 0), b.term(loop.count) > 1, cycles >= LEAST_CYCLES]
        conditions += [each >= CLEAR_GAIN * alone, *carried.conditions(b)]
        is_wanted = b.variable(reduce(Term.__and__, conditions))
        if scatter:
            with b.when(is_wanted):
                is_wanted.set(is_one_to_one(b, self._once, as_scalar(loop), scatter))
        with b.when(is_wanted):
            rounds = _strip_size(b, loop, cycles)
            b.add(Spread(done.var, proving.name, strip.name, (loop.count, rounds.atom, *extra)))
            with b.when(done):
                self._join(b, carried, rounds)
        return done

    def _strip(self, carried: StripVariables) -> Function:
        b, loop = Builder(), carried.loop
        first, stop, index = (Var(Kind.INT, name) for name in ("first", "stop", ""))
        for var, value in carried.first.items():
            b.term(var).set(value)
        count, at = b.term(stop) - first, Var(Kind.INT)
        opening = Let(at, "wadd", (index, first)), numbering(loop.index, at)
        own = replace(loop, index=index, count=count.atom, body=(*opening, *loop.body))
        if isinstance(own, Lanes) and own.border:
            # Strips are whole groups, so the same number of rounds aligns each.
            own = replace(own, border=count.op("min", own.border).atom)
        b.add(own)
        return self._function("strip", (first, stop), b.body, tuple(carried.first))

    def _function(
        self, kind: str, own: tuple[Var, Var], body: Body, results: tuple[Var, ...]
    ) -> Function:
        """Its further parameters are what it reads of the kernel's variables, with their ranges."""
        read = sorted(Liveness(body, frozenset(results), every_read=True).at_start.difference(own))
        ranges = {var: self._ranges.of(var) for var in read if var.kind is Kind.INT}
        known = {var: Var(var.kind) for var, bounds in ranges.items() if bounds != FULL}
        known = {var: new for var, new in known.items() if var not in assigned(body)}
        promises = (Let(known[var], "within", (var, *map(Const.of, ranges[var]))) for var in known)
        name = f"{kind}_{len(self._tallies)}"
        return Function(name, (*own, *read), results, (*promises, *rename(body, known)))

    def _join(self, b: Builder, carried: StripVariables, size: Term) -> None:
        loop, order = carried.loop, list(carried.first)
        with b.count((size + loop.count - 1).op("floordiv", size) if order else 0) as strip:
            results = strip * board.RESULTS_BYTES + board.RESULTS + TEAM

            def result(var: Var) -> Term:
                return b.load_word(board.BOARD, results + WORD * order.index(var), var.kind)

            carried.join(b, result)
        carried.add_terms(b)
        width = loop.width if isinstance(loop, Lanes) else 1
        self._tallies.append(tally := Tally(loop.place, Var(Kind.INT, "tally"), width))
        b.term(tally.slot).set(b.term(tally.slot) + loop.count)


def _needs_the_leader(statement: Statement) -> bool:
    match statement:
        case Call() | Access(writes=True) | Check(stop=Stop.OVER):
            return True
    return False


def _strip_size(b: Builder, loop: For | Lanes, cycles: Term) -> Term:
    most = b.load(board.BOARD, b.term(TEAM) + board.MEMBERS) * board.STRIPS_PER_MEMBER
    wanted = cycles * (1 / STRIP_CYCLES)
    strips = (wanted < most.op("to_float")).choose(wanted.op("to_int"), most).op("max", 2)
    size = (strips + loop.count - 1).op("floordiv", strips)
    return (size + loop.width - 1) & -loop.width if isinstance(loop, Lanes) else size
