"""The user's variables: their types along the current path, and the slots that hold them."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from runner.ir.builder import Term
from runner.ir.nodes import Atom, Const, Kind, Var
from runner.ir.plan import Path
from runner.ir.types import Type
from runner.ops.spaces import Unsupported
from runner.ops.values import Context, Value, blank, coerce
from runner.reasons import Reason, Why


@dataclass(frozen=True)
class LexicalScope:
    """The loop's own frame, or one inlined call."""

    chain: tuple[Hashable, ...]
    """The calls that lead here."""
    file: str = field(compare=False)
    names: frozenset[str] = field(compare=False)
    outer: LexicalScope | Path | None = field(compare=False)
    """Where other names are found: an enclosing scope, a function's object, or the frame."""


class Name(NamedTuple):
    scope: LexicalScope
    text: str


class Bound(IntEnum):
    MAYBE = 0
    LIKELY = 1
    """Bound unless an inner loop had no rounds."""
    SURELY = 2


class Binding(NamedTuple):
    type: Type | Reason
    """A reason says why the types that meet here cannot be joined."""
    bound: Bound = Bound.SURELY
    constant: tuple[Atom, ...] | None = None


Bindings = dict[Name, Binding]


class JoinPoints:
    """The bindings at each join point, kept from one attempt to the next."""

    def __init__(self) -> None:
        self.revision = 0
        self.at: dict[Hashable, Bindings] = {}


class VariableTable:
    def __init__(self, b: Context, join_points: JoinPoints) -> None:
        self.now: Bindings | None = {}
        """The bindings on the current path. None in unreachable code."""
        self._b = b
        self._join_points = join_points
        self._slots: dict[tuple[Name, int, Kind], Var] = {}
        self._reached: set[Hashable] = set()

    @property
    def bindings(self) -> Bindings:
        assert self.now is not None
        return self.now

    def slots(self, name: Name, type_: Type) -> tuple[Var, ...]:
        return tuple(self._slot(name, number, kind) for number, kind in enumerate(type_.words))

    def is_bound(self, name: Name) -> Term:
        return self._b.term(self._slot(name, -1, Kind.BOOL))

    def _slot(self, name: Name, number: int, kind: Kind) -> Var:
        if (name, number, kind) not in self._slots:
            self._slots[name, number, kind] = Var(kind, name.text)
        return self._slots[name, number, kind]

    def read(self, name: Name) -> Value:
        type_, _, constant = self.bindings[name]
        if isinstance(type_, Reason):
            raise Unsupported(type_)
        return Value(
            type_, tuple(self._b.op("copy", w) for w in constant or self.slots(name, type_))
        )

    def write(self, name: Name, value: Value) -> None:
        self._fill(name, value)
        self.is_bound(name).set(True)
        atoms = tuple(word.atom for word in value.words)
        constant = all(isinstance(atom, Const) for atom in atoms)
        self.bindings[name] = Binding(value.type, Bound.SURELY, atoms if constant else None)

    def _fill(self, name: Name, value: Value) -> None:
        for slot, word in zip(self.slots(name, value.type), value.words, strict=True):
            self._b.term(slot).set(word)

    def forget(self, scope: LexicalScope) -> None:
        """Drop the scope's variables, and those of any scopes inside that a jump has left."""
        self.forget_inner(scope)
        self.now = {name: known for name, known in self.bindings.items() if name.scope != scope}

    def forget_inner(self, scope: LexicalScope, kept: Collection[Name] = ()) -> None:
        def is_inner(other: LexicalScope) -> bool:
            return other != scope and other.chain[: len(scope.chain)] == scope.chain

        bindings = self.bindings.items()
        self.now = {
            name: known for name, known in bindings if name in kept or not is_inner(name.scope)
        }

    def arrive(self, place: Hashable) -> None:
        """End the current path at a join point, converting each variable to its type there."""
        if self.now is None:
            return
        before = self._join_points.at.get(place)
        met = dict(self.now) if before is None else self._joined(before)
        if met != before:
            self._join_points.at[place] = met
            self._join_points.revision += 1
        for name, (type_, _, _) in met.items():
            if name not in self.now:
                self.is_bound(name).set(False)
            if isinstance(type_, Reason):
                continue
            if name not in self.now:
                self._fill(name, blank(self._b, type_))
            elif self.now[name].type != type_:
                self._fill(name, coerce(self._b, self.read(name), type_))
        self._reached.add(place)
        self.now = None

    def resume(self, place: Hashable) -> None:
        self.now = dict(self._join_points.at[place]) if place in self._reached else None

    def _joined(self, before: Bindings) -> Bindings:
        met = {}
        for name in {**before, **self.bindings}:
            one, other = before.get(name), self.bindings.get(name)
            if one and other:
                met[name] = one if one == other else self._join(name, one, other)
            elif either := one or other:
                met[name] = Binding(either.type, Bound.MAYBE)
        return met

    def _join(self, name: Name, one: Binding, other: Binding) -> Binding:
        bound = min(one.bound, other.bound)
        if isinstance(one.type, Reason) or isinstance(other.type, Reason):
            return Binding(one.type if isinstance(one.type, Reason) else other.type, bound)
        try:
            type_ = self._b.spaces.join(one.type, other.type)
        except Unsupported:
            return Binding(Why.MIXED(name.text, one.type, other.type), bound)
        same = (one.type, one.constant) == (other.type, other.constant)
        return Binding(type_, bound, one.constant if same else None)

    def after_loop(self, at_end_of_round: Bindings) -> None:
        """Expect that what each round of an inner loop assigns has been assigned."""
        for name, known in at_end_of_round.items() if self.now is not None else ():
            here = self.bindings.get(name, Binding(known.type, Bound.MAYBE))
            if here.bound is Bound.MAYBE and known.bound is not Bound.MAYBE:
                self.bindings[name] = here._replace(bound=Bound.LIKELY)
