"""What emitted code keeps as it runs: variables, the mask, flags of faults, fuel and the log."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from runner.ir.nodes import Atom, Body, Buffer, Const, Function, Var
from runner.ir.shapes import UNIFORM, LaneStep, Shapes
from runner.ir.stops import Stop
from runner.kernels.avx2 import Avx2Writer
from runner.kernels.avx512 import Avx512Writer, has_few_masks
from runner.kernels.host import host
from runner.kernels.memory import MemoryWriter
from runner.kernels.text import (
    ELEMENTS,
    SCALAR,
    LlvmModule,
    Reg,
    StackCell,
    Writer,
    literal,
    vector,
)

FUEL = 2**14
"""The rounds that loops may run between two polls of the cancel flag."""
PATIENCE = 2**12
"""The polls for which some lanes of an inner loop may keep others of their group waiting."""
SHARED = ("log", "log_end", "fuel", "waited", "polls", "flag")
"""The words that a kernel shares with the user's functions that it calls."""


@dataclass
class Group:
    """The lanes that the code being emitted runs in."""

    width: int
    shapes: Shapes
    mask: StackCell
    flags: dict[Stop, StackCell] = field(default_factory=dict)
    residue: StackCell | None = None
    """The bits of `x - x`, or-ed together, for each float that must be finite. One vector wide."""
    assigned: dict[Var, StackCell] = field(default_factory=dict)
    """For each partial that keeps the latest value: the lanes that have assigned it."""
    unordered: frozenset[Buffer] = frozenset()
    dense: frozenset[int] = frozenset()
    """The statements that every lane of the group runs."""
    read_by_all: frozenset[tuple[Atom, str]] = frozenset()
    """The address and the element of each cell that those statements load."""
    in_step: dict[Atom, tuple[Atom, Atom]] = field(default_factory=dict)
    """The addresses that move in step through a loop: where each lane starts, and a shift."""
    down_columns: dict[int, Atom] = field(default_factory=dict)
    """The loads whose later cells are fetched ahead, each with the count of its loop."""
    streamed: frozenset[int] = frozenset()
    """The loads that go along an array, and whose later cells are fetched ahead too."""
    divider_bound: frozenset[int] = frozenset()
    """The divisions of which half the lanes are computed by multiplying: see `quotients`."""
    whole: "tuple[Group, Reg] | None" = None
    """For compacted lanes: the group that they came from, and their mask in it."""
    is_full: bool = False
    """Whether every lane began the group active."""
    lane: Reg | None = None
    """Inside `InOrder`: the one lane that runs."""
    taken: dict[Var, Reg] = field(default_factory=dict)
    """Inside `InOrder`: the values of that lane."""
    began: tuple[Reg, Reg] | None = None
    """In an inner loop: how many lanes the group has, and the polls made before it."""


def _writer_for(body: Body) -> type[Writer]:
    if host().is_avx2:
        return Avx2Writer
    return Avx512Writer if host().doubles == Writer.piece and has_few_masks(body) else Writer


class Machine:
    def __init__(self, module: LlvmModule, functions: Sequence[Function], body: Body) -> None:
        self.w = w = _writer_for(body)(module)
        self.memory = MemoryWriter(w)
        self.group: Group | None = None
        self.predicate: Reg | None = None
        """In scalar code that runs whether or not its arm is taken: whether it is."""
        self.shared = {name: w.cell(literal(0)) for name in SHARED}
        self.why, self.culprits = w.cell(literal(0)), w.cell(literal(0))
        """Why the code stops, and a mask of the lanes at fault. Both are set before `abort`."""
        self.abort = w.label()
        self._functions = {function.name: function for function in functions}
        self._cells: dict[tuple[Var, int], StackCell] = {}

    @property
    def width(self) -> int:
        return self.group.width if self.group and self.group.lane is None else SCALAR

    @property
    def mask(self) -> Reg:
        return self.w.get(self.group.mask) if self.group and self.width else literal(True)

    def set_mask(self, mask: Reg | bool) -> None:
        assert self.group is not None
        self.w.put(self.group.mask, mask)

    # Variables

    def step(self, atom: Atom) -> LaneStep:
        if not (self.group and self.width):
            return UNIFORM
        step = self.group.shapes.step(atom)
        return None if self.group.whole and step != UNIFORM else step

    def cell(self, var: Var) -> StackCell:
        key = var, self.width if self.step(var) is None else SCALAR
        if key not in self._cells:
            self._cells[key] = self.w.cell(Reg("", ELEMENTS[var.kind], key[1]))
        return self._cells[key]

    def read(self, atom: Atom) -> Reg:
        """The value, as a scalar unless it is varying. An affine value gives its first lane."""
        if isinstance(atom, Const):
            return literal(atom)
        if self.group and atom in self.group.taken:
            return self.group.taken[atom]
        return self.w.get(self.cell(atom))

    def read_wide(self, atom: Atom) -> Reg:
        if isinstance(atom, Const):
            return literal(atom, self.width)
        if step := self.step(atom):
            return self.w.op("add", vector([step * n for n in range(self.width)]), self.read(atom))
        return self.w.splat(self.read(atom), self.width)

    def write(self, var: Var, value: Reg, *, masked: bool = False) -> None:
        w, cell = self.w, self.cell(var)
        if self.predicate:
            value = w.select(self.predicate, value, w.get(cell))
        if masked:
            value = w.select(self.mask, w.splat(value, self.width), w.get(cell))
        w.put(cell, value)
        if self.group and (assigned := self.group.assigned.get(var)):
            w.put(assigned, w.op("or", w.get(assigned), self.mask))

    # Stopping

    def fail(self, failed: Reg, stop: Stop, *, at_once: bool, pinned: bool = False) -> None:
        """Stop if the condition holds in any active lane. If not at once, it may be `pinned`."""
        w, group = self.w, self.group
        if not (group and self.width):
            failed = w.op("and", failed, self.predicate) if self.predicate else failed
            with w.when(failed, rare=True):
                self.stop(literal(int(stop)), None)
            return
        if not failed.width:
            with w.when(failed, rare=True):
                self.fail(self.mask, stop, at_once=True)
            return
        failed = w.op("and", self.mask, failed)
        if at_once or group.whole:
            with w.when(w.any(failed), rare=True):
                self.stop(literal(int(stop)), failed)
        else:
            w.put(group.flags[stop], flag := w.op("or", w.get(group.flags[stop]), failed))
            if pinned:
                w.pin(flag)

    def stop(self, why: Reg, lanes: Reg | None) -> None:
        w, group = self.w, self.group
        if group and group.lane is not None:
            culprits = w.op("shl", literal(1), group.lane)
        elif group and lanes:
            culprits = w.bits(self.spread(lanes, literal(False)) if group.whole else lanes)
        else:
            culprits = literal(1)
        w.put(self.why, why)
        w.put(self.culprits, culprits)
        w.jump(self.abort)

    def spread(self, narrow: Reg, others: Reg) -> Reg:
        """A value of compacted lanes, back in the lanes that they came from."""
        assert self.group is not None
        assert self.group.whole is not None
        w, chosen = self.w, self.group.whole[1]
        if narrow.element == "i1":
            words = (w.cast("zext", reg, "i64") for reg in (narrow, others))
            return w.compare("ne", self.spread(*words), 0)
        return w.expanded(narrow, chosen, w.splat(others, chosen.width))

    def require_finite(self, value: Reg) -> None:
        """This costs about an operation for each vector and no test, which light loops feel."""
        assert self.group is not None
        assert self.group.residue is not None
        w, cell = self.w, self.group.residue
        value, size = w.select(self.mask, value, 0.0), cell.holds.width
        joined, *others = (
            w.shuffle(value, [lane % value.width for lane in range(first, first + size)])
            for first in range(0, value.width, size)
        )
        for piece in others:  # Zero times a float is zero, or else a NaN.
            joined = w.intrinsic("fmuladd", piece, literal(0.0, size), joined)
        w.put(cell, w.op("or", w.get(cell), w.cast("bitcast", w.op("fsub", joined, joined), "i64")))

    def test_residue(self) -> None:
        """The first lane is blamed. A broken hope ends the plan, so little is lost by that."""
        if self.group and self.group.residue and self.width:
            w = self.w
            with w.when(w.any(w.compare("ne", w.get(self.group.residue), 0)), rare=True):
                self.stop(literal(int(Stop.NONFINITE)), None)

    def test_flags(self) -> None:
        w = self.w
        for stop, flag in self.group.flags.items() if self.group and self.width else ():
            with w.when(w.any(failed := w.get(flag)), rare=True):
                self.stop(literal(int(stop)), failed)

    def burn(self, rounds: Reg) -> None:
        """Use fuel. When it runs out, poll the cancel flag and the limit on polls."""
        w, shared = self.w, self.shared
        w.put(shared["fuel"], left := w.op("sub", w.get(shared["fuel"]), rounds))
        with w.when(w.compare("slt", left, 0), rare=True):
            w.put(shared["fuel"], FUEL)
            flag = w.value(left, f"load volatile i64, {self.memory.pointer(w.get(shared['flag']))}")
            with w.when(w.compare("ne", flag, 0), rare=True):
                w.put(self.why, int(Stop.CANCELLED))
                w.put(self.culprits, 1)
                w.jump(self.abort)
            self.test_residue()
            self.test_flags()
            w.put(shared["waited"], waited := w.op("add", w.get(shared["waited"]), 1))
            with w.when(w.compare("sgt", waited, w.get(shared["polls"])), rare=True):
                self.stop(literal(int(Stop.FUEL)), self.mask if self.width else None)
            self._test_patience(waited)

    def _test_patience(self, polls: Reg) -> None:
        """A waiting lane may have a fault ahead, so that Python would never come to the others.

        The lanes of an inner loop cannot be taken back one by one, so Python gets the whole round.
        """
        w, group = self.w, self.group
        if group and (began := (group.whole[0] if group.whole else group).began):
            size, before = began
            some_wait = w.compare("slt", w.count(self.mask) if self.width else literal(1), size)
            is_long = w.compare("sgt", w.op("sub", polls, before), PATIENCE)
            with w.when(w.op("and", some_wait, is_long), rare=True):
                self.stop(literal(int(Stop.FAULT)), None)

    # Calls

    def call(self, name: str, args: Sequence[Reg]) -> tuple[Reg, list[Reg]]:
        """Gives why the function stopped, or 0, and its results."""
        w, function = self.w, self._functions[name]
        area = w.cell(literal(0, len(SHARED) + len(function.results)))
        places = [w.lane_cell(area, literal(n)) for n in range(area.holds.width)]
        passed = list(zip(places, self.shared.values(), strict=False)) if function.users else []
        for place, cell in passed:
            w.put(place, w.get(cell))
        listed = ", ".join(["ptr %base", f"ptr {area.pointer}", *map(str, args)])
        why = w.value(literal(0), f'call i64 @"{name}"({listed})')
        for place, cell in passed:
            w.put(cell, w.get(place))
        results = zip(places[len(SHARED) :], function.results, strict=True)
        return why, [w.get(StackCell(p.pointer, Reg("", ELEMENTS[v.kind]))) for p, v in results]
