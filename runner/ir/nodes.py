"""The statements of the IR.

Control flow is nested regions with forward exits, so the same program reads as scalar code or,
with masks, as lanes. Variables may be assigned many times; most are assigned once. An address is
a byte offset from the base of the heap, which lets a heap move between processes unchanged.
"""

from __future__ import annotations

import struct
from dataclasses import field
from enum import Enum
from itertools import count
from typing import NamedTuple

from runner.ir.immutable import immutable
from runner.ir.stops import Stop

WORD = 8
INT_MIN, INT_MAX = -(2**63), 2**63 - 1

_serials = count()


class Kind(Enum):
    BOOL = "bool"
    INT = "int"
    FLOAT = "float"


PARTIAL_LIMIT = 2**55


@immutable(eq=False, slots=True)
class Var:
    kind: Kind
    name: str = ""
    serial: int = field(default_factory=_serials.__next__)
    """Orders sets of variables, so that equal sources give equal plans."""

    def __lt__(self, other: Var) -> bool:
        return self.serial < other.serial


@immutable(slots=True)
class Const:
    """Held as bits, so that 0.0 differs from -0.0 and a NaN equals itself."""

    kind: Kind
    bits: int

    @staticmethod
    def of(value: float) -> Const:
        if isinstance(value, bool):
            return Const(Kind.BOOL, int(value))
        if isinstance(value, int):
            return Const(Kind.INT, (value - INT_MIN) % 2**64 + INT_MIN)
        return Const(Kind.FLOAT, struct.unpack("q", struct.pack("d", value))[0])

    @property
    def value(self) -> float:
        if self.kind is Kind.FLOAT:
            return float(struct.unpack("d", struct.pack("q", self.bits))[0])
        return bool(self.bits) if self.kind is Kind.BOOL else self.bits


Atom = Var | Const
TRUE, FALSE = Const.of(True), Const.of(False)


@immutable(eq=False, slots=True)
class Label:
    name: str


class Region(NamedTuple):
    """Memory that no other region overlaps: one part of the containers of one space."""

    space: int
    part: str


RUNTIME = -1
"""The space of a kernel's own buffers, which hold nothing of the user's."""
RECORDS = Region(RUNTIME, "records")
"""The buffers that `Emit` writes, and the frame of a batch as its merge reads it."""


@immutable(slots=True)
class Let:
    target: Var
    op: str
    args: tuple[Atom, ...]


@immutable(slots=True)
class Check:
    """Take the round back and stop if `failed` holds."""

    failed: Atom
    stop: Stop = Stop.FAULT


@immutable(slots=True)
class Load:
    target: Var
    region: Region
    address: Atom
    element: str
    """The `struct` code of the cell."""


@immutable(slots=True)
class Store:
    region: Region
    address: Atom
    value: Atom
    element: str


@immutable(slots=True)
class Access:
    """An operation on a whole container, kept opaque until roles have been recognised."""

    targets: tuple[Var, ...]
    op: str
    space: int
    args: tuple[Atom, ...]
    writes: bool


@immutable(slots=True)
class Call:
    """A real call, made for each lane in turn. The callee may touch the spaces named."""

    targets: tuple[Var, ...]
    function: str
    args: tuple[Atom, ...]
    reads: frozenset[int] = frozenset()
    writes: frozenset[int] = frozenset()


@immutable(slots=True)
class Spread:
    """Run a loop in strips on the kernel's team, unless the function `proof` stops.

    The arguments are the number of rounds, the size of a strip, and those that both functions take
    after their first two. `proof` is given the two numbers, and `strip` its first round and its
    end. Nothing is logged, so if a strip stops, the kernel's caller must put all memory back.
    """

    done: Var
    proof: str
    strip: str
    args: tuple[Atom, ...]


class Buffer(NamedTuple):
    """A buffer of records, a column for each field. Its variables are slots of the frame."""

    start: Var
    capacity: Var
    cursor: Var
    columns: int


@immutable(slots=True)
class Emit:
    """Add a record to a buffer. Records leave a group of lanes in round order."""

    buffer: Buffer
    values: tuple[Atom, ...]


@immutable(slots=True)
class If:
    test: Atom
    then: Body
    orelse: Body = ()


@immutable(slots=True)
class Block:
    label: Label
    body: Body


@immutable(slots=True)
class Leave:
    """Go to the end of the enclosing block with this label."""

    label: Label


@immutable(slots=True)
class Loop:
    """Repeat until a `Leave`."""

    body: Body


class SourceLine(NamedTuple):
    file: str
    line: int


@immutable(slots=True)
class For:
    """Run the body with `index` from 0 up to `count`, which the body does not assign."""

    index: Var
    count: Atom
    body: Body
    place: SourceLine | None = None


class Fold(NamedTuple):
    """Each lane gathers into its own `partial`; `total` takes them in by `op` afterwards.

    The op "latest" takes the value from the last round that assigned it. With "firstprivate",
    each partial starts as a copy of the total, and the total stays as it is.
    """

    total: Var
    partial: Var
    op: str


@immutable(slots=True)
class Lanes:
    """A `For` whose rounds run side by side, in groups of at most `width` and at most `cap`."""

    index: Var
    count: Atom
    cap: Atom
    width: int
    folds: tuple[Fold, ...]
    body: Body
    border: Atom | None = None
    """A round that must be the first of its group."""
    place: SourceLine | None = None


@immutable(slots=True)
class InOrder:
    """Inside lanes: run the body for each active lane in turn, as scalar code.

    The variables in `shared` have one value, which passes from each lane to the next.
    """

    shared: tuple[Var, ...]
    body: Body


Simple = Let | Check | Load | Store | Access | Call | Spread | Emit | Leave
Compound = If | Block | Loop | For | Lanes | InOrder
Statement = Simple | Compound
Body = tuple[Statement, ...]


@immutable(slots=True)
class Function:
    name: str
    params: tuple[Var, ...]
    results: tuple[Var, ...]
    body: Body
    users: bool = False
    """Whether it is the user's code, which may run for ever and whose stores may be taken back."""
