"""The statements that have no body, as LLVM IR at any width."""

from collections.abc import Collection

from runner.ir import board
from runner.ir.header import TEAM
from runner.ir.nodes import (
    WORD,
    Access,
    Atom,
    Body,
    Call,
    Check,
    Emit,
    Let,
    Load,
    Spread,
    Statement,
    Store,
)
from runner.ir.ranges import Ranges
from runner.ir.shapes import UNIFORM
from runner.ir.stops import Stop
from runner.ir.walk import assignment_counts
from runner.kernels import strides, teams
from runner.kernels.convention import SLACK
from runner.kernels.guards import guards
from runner.kernels.host import host
from runner.kernels.instructions import Operands, Outcome, instruction
from runner.kernels.machine import Machine
from runner.kernels.memory import Where
from runner.kernels.text import Reg, literal, vector


class SimpleEmitter:
    def __init__(self, machine: Machine, body: Body, undone: Collection[int]) -> None:
        self.m, self.w = machine, machine.w
        self.may_log: bool | None = None
        """Inside a loop that is written twice: whether this is the copy that logs stores."""
        self._undone = undone
        self._ranges = Ranges(body)
        self._guards = guards(body)
        self._assigned_once = {var for var, n in assignment_counts(body).items() if n == 1}
        self._may_hold: dict[Atom, Reg] = {}
        """For the test of an affine index: a scalar that is false if no lane is out of bounds."""

    def statement(self, statement: Statement) -> None:
        m, w = self.m, self.w
        match statement:
            case Let():
                self._let(statement)
            case Check(failed, stop) if failed in self._may_hold and m.width:
                with w.when(self._may_hold.pop(failed), rare=True):
                    m.fail(m.read(failed), stop, at_once=True)
            case Check(failed, stop):
                m.fail(m.read(failed), stop, at_once=id(statement) in self._guards)
            case Access((target,), _, _, args):
                read = m.read if all(m.step(arg) == UNIFORM for arg in args) else m.read_wide
                found = m.memory.scan(read(args[0]), read(args[1]), m.mask)
                m.write(target, found, masked=self._is_masked(statement))
            case Load(target, region, address, element):
                self._fetch_ahead(statement)
                value = m.memory.load(region, self._where(address), element)
                m.write(target, value, masked=self._is_masked(statement))
            case Store():
                self._store(statement)
            case Emit():
                self._emit(statement)
            case Spread():
                self._spread(statement)
            case Call(targets, name, args):
                why, results = m.call(name, [m.read(arg) for arg in args])
                with w.when(w.compare("ne", why, 0), rare=True):
                    m.stop(why, None)
                for target, result in zip(targets, results, strict=True):
                    m.write(target, result)

    def _fetch_ahead(self, load: Load) -> None:
        m, w = self.m, self.w
        if m.group and m.width and id(load) in m.group.streamed:
            m.memory.fetch_along(m.read(load.address), (m.step(load.address) or 0) * m.width)
        if m.group and m.width and (count := m.group.down_columns.get(id(load))):
            with w.when(w.compare("sgt", m.read(count), strides.LONG_COLUMN)):
                m.memory.fetch_ahead(m.read(load.address), WORD * m.width)

    def _spread(self, spread: Spread) -> None:
        m, w = self.m, self.w
        on = m.memory.pointer(m.read(TEAM))
        count, size, *rest = map(m.read, spread.args)
        waited = w.get(m.shared["waited"])
        posted = {
            board.FUNCTION: Reg(f'@"{spread.strip}"', "ptr"),
            board.COUNT: count,
            board.SIZE: size,
            board.FLAG: w.get(m.shared["flag"]),
            board.POLLS: w.op("sub", w.get(m.shared["polls"]), waited),
            board.WAITED: literal(1),
            **{board.ARGUMENTS + WORD * number: value for number, value in enumerate(rest)},
        }
        for offset, value in posted.items():
            w.put(teams.word(w, offset, on, value.element), value)
        why = w.value(count, f'call i64 @lead(ptr %base, {on}, ptr @"{spread.proof}")')
        with w.when(w.compare("sgt", why, 0), rare=True):
            w.end(f"ret {literal(int(Stop.UNLOGGED))}")
        w.put(m.shared["waited"], w.op("add", waited, w.get(teams.word(w, board.WAITED, on))))
        m.write(spread.done, done := w.compare("ne", why, teams.UNPROVED))
        w.put(m.shared["log"], w.select(done, literal(0), w.get(m.shared["log"])))

    def _is_masked(self, statement: Statement) -> bool:
        return bool(self.m.group and self.m.width and self.m.group.shapes.is_masked(statement))

    def _let(self, let: Let) -> None:
        m, w = self.m, self.w
        if all(m.step(arg) == UNIFORM for arg in let.args):
            value = self._checked(let, literal(True), [m.read(arg) for arg in let.args])
        elif m.step(let.target) is None:
            value = self._checked(let, m.mask, [m.read_wide(arg) for arg in let.args])
        else:
            # An affine value is kept as its first lane, and overflows only if one of its ends does.
            first, last = (
                self._instruction(let, literal(True), [self._end(arg, lane) for arg in let.args])
                for lane in (0, m.width - 1)
            )
            if first.failed and last.failed:
                with w.when(
                    w.op("or", w.op("or", first.failed, last.failed), self._wraps(let)), rare=True
                ):
                    self._checked(let, m.mask, [m.read_wide(arg) for arg in let.args])
            value = first.value
        if let.op == "ule" and let.target in self._assigned_once:
            self._test_ends(let.target, *let.args)
        m.write(let.target, value, masked=self._is_masked(let))

    def _instruction(self, let: Let, mask: Reg, args: list[Reg]) -> Outcome:
        bounds = [self._ranges.of(arg) for arg in let.args]
        uniform = [n for n, arg in enumerate(let.args) if self.m.step(arg) == UNIFORM]
        divider_bound = bool(self.m.group and mask.width and id(let) in self.m.group.divider_bound)
        return instruction(let.op, Operands(self.w, mask, args, bounds, uniform, divider_bound))

    def _checked(self, let: Let, mask: Reg, args: list[Reg]) -> Reg:
        value, failed, stop = self._instruction(let, mask, args)
        if stop is Stop.NONFINITE and value.width and self.m.group and self.m.group.residue:
            self.m.require_finite(value)
        elif failed:
            at_once = self._guards.get(id(let), False) and stop is Stop.FAULT
            self.m.fail(failed, stop, at_once=at_once, pinned=id(let) in self._guards)
        return value

    def _wraps(self, let: Let) -> Reg:
        """Whether an operand's idle lanes pass the last integer, so that its ends mislead."""
        w, wraps = self.w, literal(False)
        for arg in let.args:
            if step := self.m.step(arg):
                ends = self._end(arg, 0), self._end(arg, self.m.width - 1)
                wraps = w.op("or", wraps, w.compare("sgt" if step > 0 else "slt", *ends))
        return wraps

    def _end(self, atom: Atom, lane: int) -> Reg:
        step, first = self.m.step(atom), self.w.lane(self.m.read(atom), literal(0))
        return self.w.op("add", first, step * lane) if step else first

    def _test_ends(self, test: Atom, length: Atom, index: Atom) -> None:
        m, w = self.m, self.w
        self._may_hold.pop(test, None)
        if m.step(length) == UNIFORM and m.step(index):
            ends = self._end(index, 0), self._end(index, m.width - 1)
            self._may_hold[test] = w.compare("ule", m.read(length), w.intrinsic("umax", *ends))

    def _where(self, address: Atom) -> Where:
        m, step = self.m, self.m.step(address)
        if step is None and m.group and not m.group.whole and address in m.group.in_step:
            start, shift = map(m.read, m.group.in_step[address])
            return Where(start, None, m.mask, shift)
        return Where(m.read(address), step, None if step == UNIFORM else m.mask)

    def _store(self, store: Store) -> None:
        m, w = self.m, self.w
        where = self._where(store.address)._replace(mask=m.mask if m.width else None)
        if store.region.space in self._undone and self.may_log is not False:
            cursor, end = w.get(m.shared["log"]), w.get(m.shared["log_end"])
            w.put(m.shared["log"], 0)  # A cursor of zero shows that a store was not logged.
            with w.when(w.compare("ne", end, 0)):
                w.put(m.shared["log"], cursor)
                m.fail(w.compare("sgt", cursor, end), Stop.FULL, at_once=True)
                w.put(m.shared["log"], m.memory.log(cursor, store.region, where, store.element))
        value = m.read_wide(store.value)
        if self._may_rewrite(store):
            whole = where._replace(mask=literal(True, m.width))
            value = w.select(m.mask, value, m.memory.load(store.region, whole, store.element))
            where = whole
        m.memory.store(store.region, where, value, store.element)

    def _may_rewrite(self, store: Store) -> bool:
        """Whether idle lanes should store what their cells hold, since AVX2 is slow to skip them.

        Every lane must have read its cell. Memory that another process may share is always logged.
        """
        group, is_bare = self.m.group, self.may_log is False or not self._undone
        if not (group and group.is_full and self.m.width and is_bare and host().is_avx2):
            return False
        is_in_a_row = self.m.step(store.address) in (WORD, -WORD) and store.element in "qd"
        is_read = (store.address, store.element) in group.read_by_all
        return is_in_a_row and is_read and id(store) not in group.dense

    def _emit(self, emit: Emit) -> None:
        m, w, buffer = self.m, self.w, emit.buffer
        cursor, capacity = m.read(buffer.cursor), m.read(buffer.capacity)
        m.fail(w.compare("sgt", cursor, w.op("sub", capacity, SLACK)), Stop.FULL, at_once=True)
        values = dict(enumerate(map(m.read_wide, emit.values)))
        if m.group and buffer in m.group.unordered:
            values[buffer.columns] = m.group.lane or vector(range(m.width))
        start, size = m.read(buffer.start), w.op("mul", capacity, WORD)
        columns = [(w.op("add", start, w.op("mul", size, n)), value) for n, value in values.items()]
        if m.width and m.group and id(emit) in m.group.dense:
            m.memory.record(columns, cursor, None)
            after = w.op("add", cursor, w.count(m.mask))
        else:
            after = m.memory.record(columns, cursor, m.mask if m.width else None)
        m.write(buffer.cursor, after)
