"""What Python's data model asks of a value: truth, length, items, membership, iteration, order.

Each type answers in a subclass of `TypeOps`, which lies beside the rest of its operations.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from runner.ir.builder import Term
from runner.ir.nodes import Kind
from runner.ir.stops import Stop
from runner.ir.types import Container, Family, Number, Optional, Static
from runner.ops.numbers.classes import as_index
from runner.ops.values import Context, Subscripted, Value, Walk, present, refuse

Comparison = Callable[[Any, Any], Any]
"""One of the six in `operator`."""


class TypeOps:
    """Lowers the protocols of one type. Whatever a subclass does not define is refused."""

    def truth(self, b: Context, value: Value) -> Term:
        raise refuse("the truth", value)

    def compare(self, b: Context, how: Comparison, left: Value, right: Value) -> Value | None:
        """`==`, `<` or `<=` of two values of this type, if it defines them."""
        return None

    def length(self, b: Context, value: Value) -> Term:
        raise refuse("len", value)

    def item_at(self, b: Context, value: Value, at: Term) -> Value:
        """The item at a position that is known to be in bounds."""
        raise refuse("an item", value)

    def get_item(self, b: Context, value: Value, index: Value) -> Value:
        return self.item_at(b, value, position(b, index, self.length(b, value)))

    def set_item(self, b: Context, value: Value, index: Value, item: Value) -> None:
        raise refuse("assigning to an item", value)

    def delete_item(self, b: Context, value: Value, index: Value) -> None:
        raise refuse("deleting an item", value)

    def contains(self, b: Context, value: Value, item: Value) -> Term:
        raise refuse("in", item, value)

    def slice(self, b: Context, value: Value, *bounds: Value) -> Value:
        raise refuse("a slice", value)

    def is_sliced_in_place(self, b: Context, value: Value) -> bool:
        """Whether a loop over a slice may read the value itself, because no item can change."""
        return False

    def walk(self, b: Context, value: Value) -> Walk:
        """The items, for a loop whose body may do anything."""
        raise refuse("going through the items", value)

    def drain(self, b: Context, value: Value, *, any_order: bool) -> Walk:
        """The items, for a consumer that runs none of the user's code between them."""
        return self.walk(b, value)


_BY_TYPE: dict[type | Family, TypeOps] = {Family.GENERATOR: TypeOps()}
_Ops = TypeVar("_Ops", bound=TypeOps)


def implements(key: type | Family) -> Callable[[type[_Ops]], type[_Ops]]:
    """Register the class for a class of `runner.ir.types`, or for a family of containers."""

    def register(class_: type[_Ops]) -> type[_Ops]:
        _BY_TYPE[key] = class_()
        return class_

    return register


def ops_of(value: Value) -> TypeOps:
    type_ = value.type
    return _BY_TYPE[type_.family if isinstance(type_, Container) else type(type_)]


def truth(b: Context, value: Value) -> Term:
    return ops_of(value).truth(b, value)


def length(b: Context, value: Value) -> Term:
    value = present(b, value)
    return ops_of(value).length(b, value)


def item_at(b: Context, value: Value, at: Term) -> Value:
    return ops_of(value).item_at(b, value, at)


def walk_of(b: Context, value: Value) -> Walk:
    value = present(b, value)
    return ops_of(value).walk(b, value)


def position(b: Context, index: Value, count: Term, *, wraps: bool = True) -> Term:
    """The index, checked, and counted from the end if it is negative."""
    at = as_index(b, index)
    hopeful = Stop.INDEX in b.hopes and at.constant is None
    if wraps and not hopeful:
        at = (at < 0).choose(at + count, at)
    b.check(count.op("ule", at), Stop.INDEX if hopeful else Stop.FAULT)
    return at


@implements(Number)
class NumberOps(TypeOps):
    def truth(self, b: Context, value: Value) -> Term:
        term = value.term
        return term if term.kind is Kind.BOOL else term.ne(0.0 if term.kind is Kind.FLOAT else 0)


@implements(Optional)
class OptionalOps(TypeOps):
    def truth(self, b: Context, value: Value) -> Term:
        return value.term & truth(b, value.inner)


@implements(Static)
class StaticOps(TypeOps):
    def truth(self, b: Context, value: Value) -> Term:
        match value.type:
            case Static(None | int() as constant):
                return b.term(bool(constant))
        return super().truth(b, value)

    def get_item(self, b: Context, value: Value, index: Value) -> Value:
        match value.type:
            case Static(Subscripted() as holder):
                return holder.get_item(b, index)
        return super().get_item(b, value, index)

    def walk(self, b: Context, value: Value) -> Walk:
        match value.type:
            case Static(Walk() as walk):
                return walk
        return super().walk(b, value)
