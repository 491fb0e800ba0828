"""Control flow as LLVM IR. One emitter serves every width: scalar code is the case with no masks.

In lanes, code runs only while at least one lane is active. When none is left, control goes to the
nearest place where lanes are waiting, which is called the drain.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from runner.ir.layout import WINDOW
from runner.ir.liveness import Live
from runner.ir.nodes import (
    WORD,
    Block,
    Body,
    For,
    If,
    InOrder,
    Kind,
    Label,
    Lanes,
    Leave,
    Let,
    Load,
    Loop,
    Statement,
    Store,
)
from runner.ir.shapes import UNIFORM
from runner.ir.walk import escapes, has_loops, used, walk, weight
from runner.kernels import compaction
from runner.kernels.groups import Groups
from runner.kernels.machine import FUEL, Machine
from runner.kernels.simple_statements import SimpleEmitter
from runner.kernels.text import Reg, StackCell, literal

_CHEAP_ARM = 10
"""An arm of up to this weight runs under its mask, without asking whether any lane takes it."""
_SMALL_BODY, _SMALL_SCALAR, _FEW_OPERATIONS = 80, 160, 8
_CHECKED_SUMS = frozenset({"add", "sub", "add!", "sub!", "add~"})
_LIGHT = _CHECKED_SUMS | {"copy", "wadd", "wsub", "eq", "ne", "lt", "le", "min", "max", "select"}


class Emitter:
    def __init__(
        self, machine: Machine, body: Body, undone: Collection[int], *, polls: bool, compacts: bool
    ) -> None:
        self.m, self.w = machine, machine.w
        self._undone = undone
        self._simple = SimpleEmitter(machine, body, undone)
        self._polls = polls
        self._compacts = compacts
        self._ends: dict[Label, tuple[str, StackCell | None]] = {}
        self._drain = ""
        self._remainders = compaction.remainders(body)
        self._resumed: dict[int, Reg] = {}
        """The round from which the compacted copy of a loop goes on."""

    def body(self, body: Body) -> None:
        for statement in body:
            self._statement(statement)

    def _statement(self, statement: Statement) -> None:
        m, w = self.m, self.w
        match statement:
            case For() | Lanes() if self._is_worth_a_bare_copy(statement):
                self._with_and_without_log(statement)
            case If() if not m.group and (m.predicate or _only_counts(statement)):
                self._both_arms(statement)
            case If(test, then, orelse) if m.step(test) == UNIFORM:
                after = w.label()
                with w.when(m.read(test)):
                    self.body(then)
                    w.jump(after)
                self.body(orelse)
                w.start(after)
            case If():
                self._parting_if(statement)
            case Block():
                self._block(statement)
            case Leave(label):
                self._leave(label)
            case Loop(body):
                w.start(head := w.label())
                self._finish_if_few(statement)
                self.body(body)
                self._burn(literal(1))
                w.jump(head)
            case For(index, count, body) if m.step(count) == UNIFORM:
                first = self._resumed.get(id(statement), literal(0))
                with self._counting(first, m.read(count), literal(1)) as at:
                    self._finish_if_few(statement, at)
                    m.write(index, at)
                    self.body(body)
            case For():
                self._uneven_for(statement)
            case Lanes():
                self._lanes(statement)
            case InOrder(_, body):
                self._in_order(body)
            case _:
                self._simple.statement(statement)

    def _both_arms(self, branch: If) -> None:
        m, w = self.m, self.w
        outer, test = m.predicate, m.read(branch.test)
        for arm, holds in ((branch.then, test), (branch.orelse, w.invert(test))):
            m.predicate = w.op("and", outer, holds) if outer else holds
            self.body(arm)
        m.predicate = outer

    def _is_worth_a_bare_copy(self, loop: For | Lanes) -> bool:
        stores = (s for s in walk(loop.body) if isinstance(s, Store))
        logs = any(store.region.space in self._undone for store in stores)
        is_small = _is_small(loop.body, _SMALL_BODY if isinstance(loop, Lanes) else _SMALL_SCALAR)
        return logs and self._simple.may_log is None and not self.m.group and is_small

    def _with_and_without_log(self, loop: For | Lanes) -> None:
        """Write the loop twice, so that it tests once for a log and not at each store."""
        m, w, after = self.m, self.w, self.w.label()
        with w.when(w.compare("eq", w.get(m.shared["log_end"]), 0)):
            w.put(m.shared["log"], 0)
            self._simple.may_log = False
            self._statement(loop)
            w.jump(after)
        self._simple.may_log = True
        self._statement(loop)
        self._simple.may_log = None
        w.start(after)

    # Lanes that part ways

    @contextmanager
    def _draining(self, label: str) -> Iterator[None]:
        outer, self._drain = self._drain, label
        yield
        self._drain = outer
        self.w.start(label)

    def _go_on_with(self, mask: Reg, *, maybe_none: bool) -> None:
        self.m.set_mask(mask)
        if maybe_none:
            self.w.jump_if(self.w.invert(self.w.any(mask)), self._drain)

    def _parting_if(self, branch: If) -> None:
        m, w = self.m, self.w
        before, test = m.mask, m.read(branch.test)
        remaining = literal(False, m.width)
        for arm, holds in ((branch.then, test), (branch.orelse, w.invert(test))):
            m.set_mask(taken := w.op("and", before, holds))
            with self._draining(w.label()):
                if not self._is_cheap(arm):
                    self._go_on_with(taken, maybe_none=True)
                if m.group and self._is_worth_compacting(arm):
                    live = m.group.shapes.liveness
                    with w.when(compaction.are_few(m)):
                        self._compacted(arm, live.before(arm[0]), live.after(branch))
                        w.jump(self._drain)
                self.body(arm)
            remaining = w.op("or", remaining, m.mask)
        leaves = bool(escapes((branch,)))
        self._go_on_with(remaining if leaves else before, maybe_none=leaves)

    def _is_cheap(self, arm: Body) -> bool:
        def needs_no_lane(statement: Statement) -> bool:
            if isinstance(statement, Load):  # Cells in a row are loaded under the mask.
                is_in_a_row = statement.element in "qd" and self.m.step(statement.address) == WORD
                return is_in_a_row and statement.region != WINDOW
            return isinstance(statement, (Let, Leave, If))

        return weight(arm) <= _CHEAP_ARM and all(map(needs_no_lane, walk(arm)))

    def _is_worth_compacting(self, body: Body) -> bool:
        return self._compacts and compaction.is_worthwhile(self.m, body)

    def _compacted(self, body: Body, entering: Live, leaving: Live) -> None:
        """Run a copy of the body on the active lanes alone."""
        ends = dict(self._ends)
        with compaction.compacted(self.m, body, entering, leaving), self._draining(self.w.label()):
            self.body(body)
        self._ends = ends

    def _finish_if_few(self, loop: Loop | For, at: Reg | None = None) -> None:
        """Once most lanes have left a loop, the rest go on in one vector, from round `at`."""
        m, rest = self.m, self._remainders.get(id(loop))
        if not (rest and m.group and m.width and m.group.shapes.parts_ways(rest.label)):
            return
        if self._is_worth_compacting((rest,)):
            live = m.group.shapes.liveness
            with self.w.when(compaction.are_few(m)):
                m.test_residue()
                m.test_flags()
                self._resumed[id(loop)] = at or literal(0)
                self._compacted((rest,), live.at_head(loop), live.at_label(rest.label))
                del self._resumed[id(loop)]
                self._leave(rest.label)

    def _block(self, block: Block) -> None:
        m, w, end = self.m, self.w, self.w.label()
        if not (m.group and m.width and m.group.shapes.parts_ways(block.label)):
            self._ends[block.label] = end, None
            self.body(block.body)
            w.start(end)
            return
        before, leaves = m.mask, bool(escapes((block,)))
        self._ends[block.label] = end, (left := w.spill(literal(False, m.width)))
        with self._draining(end):
            self.body(block.body)
        self._go_on_with(w.op("or", m.mask, w.get(left)) if leaves else before, maybe_none=leaves)

    def _leave(self, label: Label) -> None:
        end, left = self._ends[label]
        if left:
            self.w.put(left, self.w.op("or", self.w.get(left), self.m.mask))
            self.m.set_mask(False)
        self.w.jump(self._drain if left else end)

    # Loops

    def _burn(self, rounds: Reg) -> None:
        if self._polls:
            self.m.burn(rounds)

    @contextmanager
    def _counting(self, start: Reg, count: Reg, step: Reg) -> Iterator[Reg]:
        """A counted loop. It burns fuel for many rounds at once, which keeps the loop tight."""
        w = self.w
        at, outer, inner, done = w.spill(start), w.label(), w.label(), w.label()
        w.start(outer)
        w.jump_if(w.compare("sge", first := w.get(at), count), done)
        end = w.intrinsic("smin", w.op("add", first, FUEL), count) if self._polls else count
        self._burn(w.op("sub", end, first))
        w.start(inner)
        yield (now := w.get(at))
        w.put(at, onward := w.op("add", now, step))
        w.jump_if(w.compare("slt", onward, end), inner)
        w.jump(outer)
        w.start(done)

    def _uneven_for(self, loop: For) -> None:
        m, w = self.m, self.w
        before, count, leaves = m.mask, m.read_wide(loop.count), bool(escapes((loop,)))
        at = w.spill(self._resumed.get(id(loop), literal(0)))
        finished = w.spill(literal(False, m.width))
        with self._draining(w.label()):
            w.start(head := w.label())
            more, mask = w.compare("sgt", count, now := w.get(at)), m.mask
            w.put(finished, w.op("or", w.get(finished), w.op("and", mask, w.invert(more))))
            self._go_on_with(w.op("and", mask, more), maybe_none=True)
            self._finish_if_few(loop, now)
            m.write(loop.index, now)
            self.body(loop.body)
            w.put(at, w.op("add", now, 1))
            self._burn(literal(1))
            w.jump(head)
        self._go_on_with(w.get(finished) if leaves else before, maybe_none=leaves)

    def _lanes(self, lanes: Lanes) -> None:
        m, w = self.m, self.w
        count, width = m.read(lanes.count), lanes.width
        groups = Groups(m, lanes, is_inner=True)
        step = w.intrinsic("smin", m.read(lanes.cap), literal(width))
        start, end = w.spill(literal(0)), w.spill(m.read(lanes.border or lanes.count))
        w.start(head := w.label())
        rest, last = w.get(start), w.get(end)
        if self._has_full_copy(lanes):
            left = w.intrinsic("smax", w.op("sub", last, rest), literal(0))
            whole = w.op("sub", left, w.op("urem", left, width))
            whole = w.select(w.compare("eq", step, width), whole, 0)
            with (
                self._counting(rest, rest := w.op("add", rest, whole), literal(width)) as first,
                groups.one(first, literal(width)),
                self._draining(w.label()),
                groups.full(first),
            ):
                self.body(lanes.body)
        with self._counting(rest, last, step) as first:
            size = w.intrinsic("smin", w.op("sub", last, first), step)
            with groups.one(first, size), self._draining(w.label()):
                self.body(lanes.body)
        if lanes.border:
            w.put(start, last)
            w.put(end, count)
            w.jump_if(w.compare("slt", last, count), head)
        groups.fold()

    def _has_full_copy(self, lanes: Lanes) -> bool:
        """Whether full groups get code of their own, which needs no masks."""
        return _is_small(lanes.body) and not self._simple.may_log

    def group(self, groups: Groups, first: Reg, size: Reg) -> None:
        w, body = self.w, groups.lanes.body
        with groups.one(first, size), self._draining(w.label()):
            if self._has_full_copy(groups.lanes):
                with w.when(w.compare("eq", size, groups.lanes.width)), groups.full(first):
                    self.body(body)
                    w.jump(self._drain)
            self.body(body)

    def _in_order(self, body: Body) -> None:
        m, w, group = self.m, self.w, self.m.group
        assert group is not None
        differing = sorted(var for var in used(body) if m.step(var) != UNIFORM)
        values = {var: m.read_wide(var) for var in differing}
        spills = {var: w.spill(value) for var, value in values.items() if value.element != "i1"}
        with w.each_lane(m.mask) as lane:
            taken = {
                var: w.get(w.lane_cell(spills[var], lane)) if var in spills else w.lane(value, lane)
                for var, value in values.items()
            }
            m.group = replace(group, lane=lane, taken=taken)
            self.body(body)
            m.group = group


def _is_small(body: Body, limit: int = _SMALL_BODY) -> bool:
    return len(walk(body)) < limit and not has_loops(body)


def _only_counts(branch: If) -> bool:
    """Whether scalar code should run both arms. LLVM would too, but for a check of overflow."""
    lets = [s for s in walk((branch,)) if not isinstance(s, If)]
    ops = [s.op for s in lets if isinstance(s, Let) and s.target.kind is not Kind.FLOAT]
    is_light = len(ops) == len(lets) <= _FEW_OPERATIONS and _LIGHT.issuperset(ops)
    return is_light and not _CHECKED_SUMS.isdisjoint(ops)
