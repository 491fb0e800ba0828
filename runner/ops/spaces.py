"""What is known so far about a loop's containers, and the joining of types that adds to it."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from runner.ir.layout import fields
from runner.ir.types import (
    NONE,
    UNSIGNED,
    Array,
    Container,
    Number,
    Optional,
    Space,
    Tuple,
    Type,
)
from runner.reasons import Reason, Why

_FLAGS = ("read", "changed", "written", "resized", "order_is_lost", "order_is_read")


class Unsupported(Exception):
    """No kernel can do this."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


class Spaces:
    """A union-find of spaces. Facts only grow, so repeated lowering reaches a fixed point."""

    def __init__(self) -> None:
        self.revision = 0
        self._spaces: list[Space] = []
        self._parents: list[int] = []
        self._by_origin: dict[Hashable, int] = {}

    def __getitem__(self, number: int) -> Space:
        space = self._spaces[self.find(number)]
        return replace(space, key=self._current(space.key), item=self._current(space.item))

    def all(self) -> tuple[Space, ...]:
        return tuple(self[number] for number in range(len(self._spaces)))

    def find(self, number: int) -> int:
        while self._parents[number] != number:
            number = self._parents[number]
        return number

    def named(self, origin: Hashable, space: Space) -> int:
        """The space of the containers that come from one place, which begins as `space`."""
        if origin not in self._by_origin:
            self._by_origin[origin] = len(self._spaces)
            self._parents.append(len(self._spaces))
            self._spaces.append(space)
        return self.find(self._by_origin[origin])

    def note(self, number: int, **facts: Any) -> None:
        old = self._spaces[self.find(number)]
        if (new := replace(old, **facts)) != old:
            self._spaces[self.find(number)] = new
            self.revision += 1

    def admit(self, number: int, part: str, type_: Type) -> Type:
        """Widen the space's "key" or "item" to hold the type, and return what it now is."""
        known: Type | None = getattr(self[number], part)
        joined = self.join(known or type_, type_)
        self.note(number, **{part: joined})
        return joined

    def admit_field(self, number: int, name: str, type_: Type) -> None:
        held = fields(self[number]).get(name)
        joined = self.join(held.type if held else type_, type_)
        types = {other: field.type for other, field in fields(self[number]).items()}
        types[name] = joined
        self.note(number, item=Tuple(tuple(types.values()), fields=tuple(types)))

    def _take_in(self, kept: int, other: Space) -> None:
        if other.is_record:
            for name, field in fields(other).items():
                self.admit_field(kept, name, field.type)
            return
        for part in ("key", "item"):
            if (type_ := getattr(other, part)) is not None:
                self.admit(kept, part, type_)

    def unify(self, one: int, other: int) -> int:
        kept, lost = sorted((self.find(one), self.find(other)))
        if kept == lost:
            return kept
        a, b = self[kept], self[lost]
        if (a.family, a.maker, a.default) != (b.family, b.maker, b.default):
            raise Unsupported(
                Why.MIXED("a container", a.name, f"{b.name}, which is of another kind")
            )
        self._parents[lost] = kept
        try:
            self._take_in(kept, b)
        except Unsupported:
            self._parents[lost] = lost
            raise
        self.revision += 1
        flags = {flag: getattr(a, flag) or getattr(b, flag) for flag in _FLAGS}
        self.note(kept, private=a.private and b.private, asked=a.asked | b.asked, **flags)
        return kept

    def join(self, a: Type, b: Type) -> Type:
        """The narrowest type that holds both."""
        match a, b:
            case Number(), Number() if not (a.unsigned or b.unsigned):
                return Number(a.classes | b.classes)
            case Number(), Number() if a.classes == b.classes:
                return UNSIGNED
            case Tuple(), Tuple() if (a.record, len(a.items)) == (b.record, len(b.items)):
                return replace(a, items=tuple(map(self.join, a.items, b.items)))
            case Container(), Container() if a.family is b.family:
                return Container(a.family, self.unify(a.space, b.space))
            case Array(), Array() if (a.scalar, a.dimensions) == (b.scalar, b.dimensions):
                space, depth = self.unify(a.space, b.space), max(a.depth, b.depth)
                return replace(a, space=space, dense=a.dense and b.dense, depth=depth)
        if a == b and not isinstance(a, Optional):
            return a
        if any(type_ == NONE or isinstance(type_, Optional) for type_ in (a, b)):
            inner = [t.inner if isinstance(t, Optional) else t for t in (a, b) if t != NONE]
            return Optional(self.join(inner[0], inner[-1]))
        raise Unsupported(Why.MIXED("a value", a, b))

    def _current(self, type_: Type | None) -> Type | None:
        return type_ and self.join(type_, type_)
