"""The beginning and the end of each group of lanes, and of a loop of them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import permutations, takewhile

from runner.ir.nodes import (
    Atom,
    Body,
    Buffer,
    Check,
    Emit,
    For,
    InOrder,
    Lanes,
    Let,
    Load,
    Loop,
    Store,
)
from runner.ir.primitives import identity
from runner.ir.ranges import FULL, settled
from runner.ir.shapes import UNIFORM, Shapes
from runner.ir.stops import Stop
from runner.ir.walk import assigned, escapes, walk
from runner.kernels import quotients, strides
from runner.kernels.instructions import Operands, instruction
from runner.kernels.machine import Group, Machine
from runner.kernels.text import Reg, StackCell, literal

_REDUCTIONS = {"wadd": "add", "min": "smin", "max": "smax", "and": "and", "or": "or", "xor": "xor"}


def _unordered(body: Body) -> frozenset[Buffer]:
    """The buffers whose records may leave a group in another order than that of the rounds."""
    repeated = [s for loop in walk(body) if isinstance(loop, (Loop, For)) for s in walk((loop,))]
    emits = Counter(s.buffer for s in (*walk(body), *repeated) if isinstance(s, Emit))
    return frozenset(buffer for buffer, count in emits.items() if count > 1)


def _is_better_reversed(lanes: Lanes, shapes: Shapes) -> bool:
    """Whether the rounds go down through memory, and nothing cares which lane has which."""
    inside = walk(lanes.body)
    steps = [shapes.step(s.address) or 0 for s in inside if isinstance(s, (Load, Store))]
    ordered = any(isinstance(s, (InOrder, Emit)) for s in inside)
    ordered |= any(fold.op in ("latest", "firstprivate") for fold in lanes.folds)
    return not ordered and sum(step < 0 for step in steps) > sum(step > 0 for step in steps)


def _in_step(body: Body, shapes: Shapes) -> Iterator[tuple[Atom, tuple[Atom, Atom]]]:
    """In loops that keep all their lanes: the sums of a part for each lane and a uniform one."""
    lasting = settled(body)
    for loop in walk(body):
        if isinstance(loop, For) and shapes.step(loop.count) == UNIFORM and not escapes((loop,)):
            changing = assigned((loop,))
            for let in (s for s in loop.body if isinstance(s, Let) and s.op == "wadd"):
                for start, shift in permutations(let.args):
                    is_fixed = start not in changing and shapes.step(start) is None
                    is_shared = shapes.step(shift) == UNIFORM and shift in lasting
                    if is_fixed and is_shared and let.target in lasting:
                        yield let.target, (start, shift)


class Groups:
    def __init__(self, machine: Machine, lanes: Lanes, *, is_inner: bool) -> None:
        """With `is_inner`, a fault in any lane takes back the whole round around the loop."""
        self.lanes = lanes
        self._is_inner = is_inner
        self._m = m = machine
        w, none = m.w, literal(False, lanes.width)
        stops = {Stop.FAULT, Stop.NONFINITE, Stop.LARGE}
        stops |= {s.stop for s in walk(lanes.body) if isinstance(s, Check)}
        partials = [fold.partial for fold in lanes.folds]
        shapes = Shapes(lanes.body, lanes.index, partials)
        self._is_reversed = is_inner and _is_better_reversed(lanes, shapes)
        if self._is_reversed:
            shapes = Shapes(lanes.body, lanes.index, partials, step=-1)
        shares = quotients.can_share(lanes.width)
        dense = list(takewhile(lambda s: not escapes((s,)), lanes.body))
        self._group = Group(
            lanes.width,
            shapes,
            w.cell(none),
            flags={stop: w.cell(none) for stop in sorted(stops)},
            residue=w.spill(literal(0, min(lanes.width, w.piece))),
            assigned={fold.partial: w.cell(none) for fold in lanes.folds if fold.op == "latest"},
            unordered=_unordered(lanes.body),
            dense=frozenset(map(id, dense)),
            read_by_all=frozenset((s.address, s.element) for s in dense if isinstance(s, Load)),
            in_step=dict(_in_step(lanes.body, shapes)),
            down_columns=dict(strides.down_columns(lanes.body, shapes)),
            streamed=frozenset(() if is_inner else strides.streamed(lanes.body, shapes)),
            divider_bound=frozenset(quotients.divider_bound(lanes.body, shapes) if shares else ()),
        )
        with self._inside():
            self.partials: list[StackCell] = [m.cell(fold.partial) for fold in lanes.folds]
        for (total, _, op), cell in zip(lanes.folds, self.partials, strict=True):
            w.put(cell, literal(identity(op, total.kind)) if op in _REDUCTIONS else m.read(total))

    @contextmanager
    def _inside(self) -> Iterator[None]:
        self._m.group = self._group
        yield
        self._m.group = None

    @contextmanager
    def one(self, first: Reg, size: Reg) -> Iterator[None]:
        m, w, group = self._m, self._m.w, self._group
        marks = {buffer: m.read(buffer.cursor) for buffer in sorted(group.unordered)}
        with self._inside():
            m.set_mask(w.first_lanes(size, group.width))
            for cell in (*group.flags.values(), *group.assigned.values()):
                w.put(cell, False)
            self._number(first, size)
            if self._is_inner:
                group.began = size, w.get(m.shared["waited"])
            if group.residue and not self._is_inner:
                w.put(group.residue, 0)
            yield
            if not self._is_inner:
                m.test_residue()
            m.test_flags()
        for (total, partial, op), cell in zip(self.lanes.folds, self.partials, strict=True):
            if op == "latest":
                with w.when(w.compare("ne", lanes := w.bits(w.get(group.assigned[partial])), 0)):
                    m.write(total, w.lane(w.get(cell), w.highest(lanes)))
        for buffer, mark in marks.items():
            with w.when(w.compare("sgt", end := m.read(buffer.cursor), w.op("add", mark, 1))):
                start, capacity = m.read(buffer.start), m.read(buffer.capacity)
                m.call("reorder", (start, capacity, literal(buffer.columns), mark, end))

    @contextmanager
    def full(self, first: Reg) -> Iterator[None]:
        """Inside `one`: tell LLVM that every lane is active."""
        self._m.set_mask(True)
        self._number(first, literal(self.lanes.width))
        self._group.is_full = True
        yield
        self._group.is_full = False

    def _number(self, first: Reg, size: Reg) -> None:
        w = self._m.w
        in_first_lane = w.op("add", first, w.op("sub", size, 1)) if self._is_reversed else first
        self._m.write(self.lanes.index, in_first_lane)

    def fold(self) -> None:
        m, w = self._m, self._m.w
        if self._is_inner:
            with self._inside():
                m.test_residue()
        for (total, _, op), cell in zip(self.lanes.folds, self.partials, strict=True):
            if op in _REDUCTIONS:
                args = m.read(total), w.reduce(_REDUCTIONS[op], w.get(cell))
                m.write(total, instruction(op, Operands(w, literal(True), args, [FULL] * 2)).value)
