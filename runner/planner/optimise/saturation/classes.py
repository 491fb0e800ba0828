"""Classes of terms that are equal, and what is known of each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from runner.ir.nodes import INT_MAX, INT_MIN, Atom, Const, Kind
from runner.ir.ranges import Bounds

Node = tuple[str, tuple["EClass", ...]]
"""An operation and its operands."""


class Form(NamedTuple):
    """A sum of multiples of classes and a constant, modulo 2**64."""

    multiples: tuple[tuple[EClass, int], ...]
    offset: int


@dataclass(eq=False, slots=True)
class Computed:
    """An atom of the new code, with the operation that computed it."""

    atom: Atom
    eclass: EClass
    level: int
    """The depth of the innermost loop in which it varies. The round is at depth 1."""
    op: str = "copy"
    operands: tuple[Computed, ...] = ()
    risk: int = 0
    """The cost of the overflows that may stop a round which uses the value."""
    single_use: bool = False
    """Whether it has one use, and so dies if that use is rewritten."""


@dataclass(eq=False, repr=False)
class EClass:
    """A class of equal terms.

    Only a root is up to date, and only a class that `EGraph.edit` returned may be changed.
    """

    kind: Kind
    serial: int
    bounds: Bounds
    """The bounds of Python's value, which may not fit a word."""
    level: int
    nodes: tuple[Node, ...] = ()
    form: Form | None = None
    scope: int = -1
    constant: Const | None = None
    users: tuple[tuple[Node, EClass], ...] = ()
    ceilings: tuple[tuple[EClass, int], ...] = ()
    """Upper bounds that tests have shown, each a class plus a number."""
    holder: Computed | None = None
    merged_into: EClass | None = None

    @property
    def root(self) -> EClass:
        while self.merged_into is not None:
            self = self.merged_into
        return self

    @property
    def low(self) -> int:
        return self.bounds[0]

    @property
    def high(self) -> int:
        return self.bounds[1]

    @property
    def fits(self) -> bool:
        return self.bounds[0] >= INT_MIN and self.bounds[1] <= INT_MAX

    @property
    def number(self) -> int | None:
        """The value of an integer or a bool that can have only one."""
        low, high = self.bounds
        return low if low == high else None

    def made_by(self, op: str) -> tuple[EClass, ...]:
        """The operands of a node of the class with this operation. Empty if there is none."""
        for name, args in self.nodes:
            if name == op:
                return tuple([arg.root for arg in args])
        return ()


Term = EClass | Const | float | tuple[str, *tuple["Term", ...]]
"""What a rule makes: a class, a constant, or an operation followed by its operands."""
