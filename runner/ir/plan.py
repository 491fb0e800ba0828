"""What the planner knows of a loop: immutable, and made once for each set of entry types."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from runner import cache
from runner.ir.header import HEADER
from runner.ir.immutable import immutable
from runner.ir.nodes import Body, Buffer, Fold, Function, SourceLine, Var
from runner.ir.packing import pack, unpack
from runner.ir.printer import Printer
from runner.ir.stops import Stop
from runner.ir.types import Space, Type
from runner.reasons import Reason


@immutable()
class Round:
    """One round of a loop, as passes see it."""

    index: Var
    """The number of the round, from 0."""
    body: Body
    given: tuple[Var, ...]
    """The variables that have a value before the first round."""
    outputs: frozenset[Var]
    """Those of them whose value after the last round matters."""
    functions: tuple[Function, ...] = ()

    @property
    def with_functions(self) -> Body:
        """Its body and then theirs, to be looked at and not to be run."""
        return sum((function.body for function in self.functions), self.body)

    def lines(self, printer: Printer) -> Iterator[str]:
        yield f"round {printer.name(self.index)} -> ({printer.names(sorted(self.outputs))}):"
        yield from printer.body(self.body)
        for function in self.functions:
            yield from printer.function(function)

    def __str__(self) -> str:
        return "\n".join(self.lines(Printer()))


@immutable()
class Program:
    """What one kernel does: a stretch of rounds, in groups that each happen whole or not at all."""

    name: str
    round: Round
    width: int = 1
    folds: tuple[Fold, ...] = ()
    prologue: Body = ()
    after_group: Body = ()
    epilogue: Body = ()
    cap: Var | None = None
    """Set by the prologue to the most rounds that a group may have."""
    stride: Var | None = None
    """Set by a body that interleaves rounds to how many it has run, which then make a group."""
    undone: frozenset[int] = frozenset()
    """The spaces whose stores are logged, so that a group can be taken back."""
    sticky: frozenset[Var] = frozenset()
    """Outputs that keep their value when a group is taken back."""
    compacts: bool = False
    """Whether a heavy arm that few lanes take runs on those lanes alone."""

    def lines(self, printer: Printer) -> Iterator[str]:
        yield f"program {self.name} by {self.width}, undoing {sorted(self.undone)}"
        if self.compacts:
            yield "compacting"
        yield f"sticky ({printer.names(sorted(self.sticky))})"
        if self.cap:
            yield f"cap {printer.name(self.cap)}"
        if self.stride:
            yield f"stride {printer.name(self.stride)}"
        for fold in self.folds:
            yield f"fold {printer.name(fold.total)} {fold.op}= {printer.name(fold.partial)}"
        for title in ("prologue", "after_group", "epilogue"):
            if body := getattr(self, title):
                yield f"{title}:"
                yield from printer.body(body)
        yield from self.round.lines(printer)


@immutable()
class KernelSet:
    """Programs that are compiled together, and the layout of the frame that they share."""

    slots: tuple[Var, ...]
    programs: tuple[Program, ...]
    has_rivals: bool = False
    """Whether some of its lanes may be slower than scalar code, which the slot NARROW asks for."""

    @cached_property
    def text(self) -> str:
        printer = Printer()
        slots = f"slots {printer.declared(self.slots)}"
        return "\n".join([slots, *(line for p in self.programs for line in p.lines(printer))])

    @cached_property
    def digest(self) -> str:
        """The text has the helpers inlined, and spells out all that the machine code depends on."""
        return cache.digest(self.text)

    @cached_property
    def widths(self) -> dict[str, int]:
        """Of each program, by its name and in order."""
        return {program.name: program.width for program in self.programs}

    @cached_property
    def _packed(self) -> bytes:
        return pack(self.programs, (*HEADER, *self.slots))

    def __getstate__(self) -> dict[str, object]:
        """The programs stay packed until they are read, which a cached kernel never needs."""
        kept = "slots", "has_rivals", "digest", "widths", "_packed"
        return {name: getattr(self, name) for name in kept}

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name != "programs":
                raise AttributeError(name)
            return vars(self).setdefault(name, unpack(self._packed, (*HEADER, *self.slots)))


class Step(NamedTuple):
    """One step from the loop's frame towards a value: a name, an attribute, a default..."""

    how: str
    key: "str | int | type | Path"
    """With a path, the step "is" asks whether both lead to one object."""


Path = tuple[Step, ...]


class Input(NamedTuple):
    """A value that the plan takes from the script, and what it assumes of it."""

    path: Path
    type: Type
    slots: tuple[Var, ...]
    bounds: tuple[int, int] | None = None


class Output(NamedTuple):
    """A variable that the loop assigns and that may be read afterwards."""

    name: str
    type: Type
    slots: tuple[Var, ...]
    assigned: Var | None
    """Whether any round has assigned it. None if the slots begin with its value on entry."""


class Total(NamedTuple):
    """A sum of Python ints, which the coordinator keeps so that it may be of any size."""

    slot: Var
    low: Var
    high: Var
    """A batch adds low + (high << 32)."""


class Guess(NamedTuple):
    """A float sum. Each batch is given a prediction of the total at the time of its merge."""

    total: Var
    guess: Var


class Snapshot(NamedTuple):
    """A word of a growing list's header, which a batch is given as it stands when it opens."""

    slot: Var
    container: Var
    offset: int


@immutable()
class Batching:
    """A loop as up to three programs: "ahead" in order, "batch" side by side, "merge" in order."""

    kernel_set: KernelSet
    buffers: tuple[Buffer, ...]
    tape: Buffer | None
    """What the program "ahead" hands to a batch."""
    ahead: tuple[Var, ...]
    """The slots that "ahead" advances."""
    totals: tuple[Total, ...]
    guesses: tuple[Guess, ...]
    snapshots: tuple[Snapshot, ...]
    reads_changes: bool
    """Whether a batch reads memory that merges write."""
    work: float
    """The estimated cycles of a round in a batch."""
    merging: float
    """The estimated cycles of a round outside its batch: ahead and in the merge."""
    words: int
    """The words that every round puts on the tape and in records, a float sum's terms aside."""
    narrow_lanes: int = 1
    """The widest lanes that a narrow batch still has."""


class Tally(NamedTuple):
    """A slot that counts the rounds that a loop ran in strips, or in lanes under a serial loop."""

    place: SourceLine | None
    """None for the plan's own loop."""
    slot: Var
    width: int


class Transposed(NamedTuple):
    """A slot for the address of a transposed copy of one of the inputs."""

    input: int
    slot: Var
    most_bytes: int


@immutable()
class Plan:
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    spaces: tuple[Space, ...]
    slots: tuple[Var, ...]
    """The loop's state, with which the frame of every kernel set begins."""
    transposed: tuple[Transposed, ...]
    serial: KernelSet
    tallies: tuple[Tally, ...]
    spread: tuple[Tally, ...]
    """For the loops that the serial kernels may run in strips."""
    sweeps: bool
    """Whether a log would cost those kernels much: their team, or a good part of their time."""
    batching: Batching | None
    prefers_batches: bool
    prefers_threads: bool
    """Whether it does so on threads too, where it might run in strips."""
    roles: tuple[tuple[str, str], ...]
    """The user's name for each thing that crosses rounds, and its role."""
    lanes: int
    reason: Reason | None
    """What keeps the loop from a faster tier."""
    exits: tuple[Reason, ...]
    """What makes a round go to Python, where only some rounds reach it."""
    hopes: frozenset[Stop]
    ends_itself: bool
    """Whether a round finds out that the loop is over, as when its list may grow."""
    recurses: bool
    """Whether it reads the slot DEPTH."""
    makes_garbage: bool
    """Whether rounds may leave more dead memory in the heap than live."""
    makes_objects: bool
    """Whether rounds make records that outlive them."""
    budget: Var | None
    """The slot that counts the rounds spent, at any depth."""
    notes: tuple[tuple[str, object], ...]
    """What the passes have to report."""

    def __str__(self) -> str:
        kernel_sets = [self.serial, *([self.batching.kernel_set] if self.batching else [])]
        return "\n\n".join(kernel_set.text for kernel_set in kernel_sets)
