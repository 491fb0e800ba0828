"""A kernel set as an LLVM module: a kernel for each program, and the functions that they call.

A kernel is `why = name(base, frame)`. It runs the rounds from the frame's START towards its STOP,
and leaves in REACHED the first that did not happen. A group with a fault is taken back, and run
again with only the lanes before the fault, so the good prefix is exact.
"""

from runner.ir import board, header
from runner.ir.nodes import WORD, Const, Emit, For, Function, Kind, Lanes, Spread, Var
from runner.ir.plan import KernelSet, Program
from runner.ir.stops import Stop
from runner.ir.walk import assigned, used, walk
from runner.kernels import support, teams
from runner.kernels.convention import symbol
from runner.kernels.emitter import Emitter
from runner.kernels.groups import Groups
from runner.kernels.machine import FUEL, SHARED, Machine
from runner.kernels.text import ELEMENTS, LlvmModule, Reg, StackCell, literal


def module_text(kernel_set: KernelSet, key: str) -> str:
    module = LlvmModule()
    found = {f.name: f for program in kernel_set.programs for f in program.round.functions}
    functions = [support.undo(), support.reorder(), *found.values()]
    callable_ = [*functions, teams.HELP]
    spreads = []
    for program in kernel_set.programs:
        _Kernel(Machine(module, callable_, program.round.body), kernel_set, program).write(
            symbol(key, program.name)
        )
        spreads += [s for s in walk(program.prologue + program.round.body) if isinstance(s, Spread)]
    strips, proofs = {s.strip for s in spreads}, {s.proof for s in spreads}
    if spreads:
        teams.write_routines(module)
    compacts = any(program.compacts for program in kernel_set.programs)
    for function in functions:
        if function.name in strips | proofs:
            m, polls = Machine(module, functions, function.body), function.name in strips
            _function_on_board(m, function, polls=polls, compacts=compacts)
        elif (
            any(f'@"{function.name}"(' in text for text in module.functions)
            or function.name in found
        ):
            _function(
                Machine(module, functions, function.body), function, kernel_set.programs[0].undone
            )
    return str(module)


def _function(m: Machine, function: Function, undone: frozenset[int]) -> None:
    w = m.w
    area = StackCell("%area", literal(0, 1))
    places = [w.lane_cell(area, literal(n)) for n in range(len(SHARED) + len(function.results))]
    passed = list(zip(places, m.shared.values(), strict=False)) if function.users else []
    params = [Reg(f"%a{n}", ELEMENTS[var.kind]) for n, var in enumerate(function.params)]
    for var, param in zip(function.params, params, strict=True):
        m.write(var, param)
    for place, cell in passed:
        w.put(cell, w.get(place))
    if function.users:
        m.burn(literal(1))
    logged = undone if function.users else ()
    Emitter(m, function.body, logged, polls=function.users, compacts=False).body(function.body)
    for place, var in zip(places[len(SHARED) :], function.results, strict=True):
        w.put(StackCell(place.pointer, Reg("", ELEMENTS[var.kind])), m.read(var))
    if not function.users:
        w.line("fence release")  # What it has built is whole before another thread can find it.
    w.start(m.abort)
    for place, cell in passed:
        w.put(place, w.get(cell))
    w.line(f"ret {w.get(m.why)}")
    listed = ", ".join(["ptr %base", "ptr %area", *map(str, params)])
    w.finish(f'internal i64 @"{function.name}"({listed})' + " noinline" * (not function.users))


def _function_on_board(m: Machine, function: Function, *, polls: bool, compacts: bool) -> None:
    """The strip or the proof of a spread loop."""
    w, (one, other, *rest) = m.w, function.params
    m.write(one, Reg("%a0", "i64"))
    m.write(other, Reg("%a1", "i64"))
    for number, var in enumerate(rest):
        place = teams.word(w, board.ARGUMENTS + WORD * number, element=ELEMENTS[var.kind])
        m.write(var, w.get(place))
    for name, offset in (("flag", board.FLAG), ("polls", board.POLLS)):
        w.put(m.shared[name], w.get(teams.word(w, offset)))
    # With no fuel it polls at once, so that even short strips are cancelled. That poll is free.
    w.put(m.shared["waited"], -1)
    Emitter(m, function.body, (), polls=polls, compacts=compacts).body(function.body)
    teams.add_polls(w, w.get(m.shared["waited"]))
    for number, var in enumerate(function.results):
        value = w.cast("zext", m.read(var), "i64") if var.kind is Kind.BOOL else m.read(var)
        w.put(teams.word(w, WORD * number, Reg("%results", "ptr"), value.element), value)
    w.start(m.abort)
    w.line(f"ret {w.get(m.why)}")
    w.finish(f'internal i64 @"{function.name}"({teams.STRIP_PARAMETERS})')


class _Kernel:
    def __init__(self, machine: Machine, kernel_set: KernelSet, program: Program) -> None:
        self._m, self._w = machine, machine.w
        self._slots = kernel_set.slots
        self._program = program
        round_ = program.round
        self._lanes = None
        if program.width > 1:
            width = Const.of(program.width)
            self._lanes = Lanes(
                round_.index, width, width, program.width, program.folds, round_.body
            )
        rounds = (self._lanes,) if self._lanes else (For(round_.index, header.STOP, round_.body),)
        self._all = (*program.prologue, *rounds, *program.after_group, *program.epilogue)
        self._cursors = {s.buffer.cursor for s in walk(self._all) if isinstance(s, Emit)}
        self._emitter = Emitter(
            machine, self._all, program.undone, polls=True, compacts=program.compacts
        )

    def write(self, name: str) -> None:
        m, w, program = self._m, self._w, self._program
        outputs = (program.round.outputs & assigned(self._all)) | self._cursors
        wanted = outputs | used(self._all) | set(header.HEADER)
        for slot in (slot for slot in self._slots if slot in wanted):
            word = w.get(self._in_frame(slot))
            m.write(slot, w.compare("ne", word, 0) if slot.kind is Kind.BOOL else word)
        for shared, slot in (
            ("log_end", header.LOG_END),
            ("polls", header.POLLS),
            ("flag", header.FLAG),
        ):
            w.put(m.shared[shared], m.read(slot))
        w.put(m.shared["fuel"], FUEL)
        w.put(self._in_frame(header.REACHED), m.read(header.START))
        self._emitter.body(program.prologue)
        reached = self._rounds()
        why = w.get(m.why)
        m.write(header.REACHED, reached)
        self._emitter.body(program.epilogue)
        for slot in sorted(outputs):
            value = m.read(slot)
            w.put(
                self._in_frame(slot),
                w.cast("zext", value, "i64") if slot.kind is Kind.BOOL else value,
            )
        w.put(self._in_frame(header.REACHED), reached)
        w.end(f"ret {why}")
        w.start(m.abort)  # Outside the rounds: nothing has happened.
        w.line(f"ret {w.get(m.why)}")
        w.finish(f'i64 @"{name}"(ptr %base, ptr %frame)')

    def _in_frame(self, slot: Var) -> StackCell:
        offset = WORD * self._slots.index(slot)
        pointer = self._w.value(Reg("", "ptr"), f"getelementptr i8, ptr %frame, i64 {offset}")
        return StackCell(pointer.name, Reg("", "double" if slot.kind is Kind.FLOAT else "i64"))

    def _rounds(self) -> Reg:
        m, w, program, round_ = self._m, self._w, self._program, self._program.round
        if not (round_.body or program.after_group):
            return m.read(header.STOP)
        groups = Groups(m, self._lanes, is_inner=False) if self._lanes else None
        step = literal(program.width)
        step = w.intrinsic("smin", m.read(program.cap), step) if program.cap else step
        lasting = {*self._slots, *assigned(program.prologue)} - program.sticky
        state = [m.cell(var) for var in sorted(assigned(round_.body) & lasting | self._cursors)]
        state += groups.partials if groups else ()
        at, stop = w.spill(m.read(header.START)), w.spill(m.read(header.STOP))
        head, done, outer_abort, m.abort = w.label(), w.label(), m.abort, w.label()

        w.start(head)
        w.jump_if(w.compare("sge", first := w.get(at), w.get(stop)), done)
        size = w.intrinsic("smin", w.op("sub", w.get(stop), first), step) if groups else step
        saved = [w.get(cell) for cell in state]
        w.put(m.shared["log"], m.read(header.LOG))
        w.put(m.shared["waited"], 0)
        m.burn(step)
        if groups:
            self._emitter.group(groups, first, size)
        else:
            m.write(round_.index, first)
            self._emitter.body(round_.body)
            size = m.read(program.stride) if program.stride else size
        taking_back, m.abort = m.abort, outer_abort
        m.write(header.REACHED, onward := w.op("add", first, size))
        self._emitter.body(program.after_group)
        w.put(at, onward)
        w.jump(head)

        w.start(taking_back)
        for cell, value in zip(state, saved, strict=True):
            w.put(cell, value)
        if program.undone:
            with w.when(w.compare("eq", w.get(m.shared["log"]), 0)):
                w.end(f"ret {literal(int(Stop.UNLOGGED))}")
            m.call("undo", (m.read(header.LOG), w.get(m.shared["log"])))
        if groups:
            w.put(stop, w.op("add", first, w.lowest(w.get(m.culprits))))
            w.jump(head)

        w.start(done)
        if groups:
            groups.fold()
        return w.get(at)
