"""The script's own classes: making their instances, their attributes and their methods."""

import dataclasses
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

from runner.ir.plan import Step
from runner.ir.types import NONE, Container, Static, Tuple
from runner.marshal import objects
from runner.ops.containers import records
from runner.ops.spaces import Unsupported
from runner.ops.values import Value, present, tuple_of
from runner.planner.inputs.entry import ScriptObject
from runner.planner.lowering.state import Lowering
from runner.reasons import Why

_PLAIN_DEFAULTS = (bool, int, float, str, type(None))


def class_of(b: Lowering, value: Value) -> type | None:
    """The script's class, if the value is an instance that kernels hold."""
    match value.type:
        case Tuple(record=record):
            return record
        case Container(_, number) if (space := b.spaces[number]).is_record:
            return None if space.maker is dict else space.maker
    return None


def can_make(b: Lowering, class_: object) -> bool:
    return objects.is_plain_namedtuple(class_) or (
        b.entry.types.records and objects.is_plain_class(class_)
    )


def make(
    b: Lowering,
    class_: Any,
    args: list[Value],
    keywords: dict[str, Value],
    invoke: Callable[[Lowering, Value, list[Value], dict[str, Value]], Value],
) -> Value:
    """Make an instance. `invoke` lowers the call of an `__init__` that the user wrote."""
    if objects.is_plain_namedtuple(class_):
        b.entry.types.rely_on(class_)
        fields = _bound(b, class_, "__new__", args, keywords)
        plain = tuple_of(list(fields.values()))
        return Value(Tuple(tuple(v.type for v in fields.values()), class_, (*fields,)), plain.words)
    b.entry.types.hold(class_)
    made = records.new_record(b, class_)
    if _only_sets_fields(class_):
        for name, value in _bound(b, class_, "__init__", args, keywords).items():
            records.set_field(b, made, name, value)
    elif invoke(b, _member(b, class_, "__init__"), [made, *args], keywords).type != NONE:
        raise Unsupported(Why.CONSTRUCT("an __init__ that returns a value"))
    return made


def _only_sets_fields(class_: Any) -> bool:
    """Whether `dataclass` wrote its `__init__`, and it does nothing but store each argument."""
    code = getattr(class_.__init__, "__code__", None)
    if not (hasattr(class_, "__dataclass_fields__") and code and code.co_filename == "<string>"):
        return False
    names = [field.name for field in dataclasses.fields(class_)]
    return (
        not hasattr(class_, "__post_init__")
        and (_is_frozen(class_) or _sets_plainly(class_))
        and names == list(inspect.signature(class_.__init__).parameters)[1:]
        and all(objects.is_stored(class_, name) for name in names)
    )


def _is_frozen(class_: Any) -> bool:
    return bool(class_.__dataclass_params__.frozen)


def _sets_plainly(class_: Any) -> bool:
    return class_.__setattr__ is object.__setattr__


def _bound(
    b: Lowering, class_: type, maker: str, args: list[Value], keywords: dict[str, Value]
) -> dict[str, Value]:
    """The fields that a generated `__new__` or `__init__` is given."""
    function = Step("constant", class_), Step("attribute", maker)
    b.entry.fixed((*function, Step("code", "")))
    try:
        bound = inspect.signature(b.entry.object_at(function)).bind(None, *args, **keywords)
    except TypeError:
        raise Unsupported(Why.MISMATCH(class_.__name__)) from None
    bound.apply_defaults()
    _, *given = bound.arguments.items()
    if not all(type(value) in (Value, *_PLAIN_DEFAULTS) for _, value in given):
        raise Unsupported(
            Why.FOREIGN_FORM(f"a default of {class_.__name__}", "no number, string or None")
        )

    def default(name: str) -> Value:
        return b.constant(b.entry.fixed((*function, Step("default", name))))

    return {name: v if isinstance(v, Value) else default(name) for name, v in given}


def _member(b: Lowering, class_: type, name: str) -> Value:
    return b.entry.value(b, (Step("constant", class_), Step("attribute", name)))


def method(b: Lowering, owner: Value, name: str) -> Value | None:
    """The function that a call of the attribute passes the owner to."""
    class_ = class_of(b, owner)
    if class_ is None or type(objects.in_class(class_, name)) is not FunctionType:
        return None
    if isinstance(owner.type, Container) and objects.is_stored(class_, name):
        b.check(records.has_field(b, owner, name))
    return _member(b, class_, name)


def get_attribute(b: Lowering, owner: Value, class_: type, name: str) -> Value:
    if not objects.is_stored(class_, name):
        raise Unsupported(Why.FOREIGN_FORM(f"{class_.__name__}.{name}", "not a plain attribute"))
    return records.get_field(b, owner, name)


def set_attribute(b: Lowering, owner: Value, name: str, value: Value) -> None:
    owner = present(b, owner)
    match owner.type:
        case Static(ScriptObject(path)) if can_make(b, class_ := type(b.entry.object_at(path))):
            b.entry.types.hold(class_)
    held = class_of(b, owner) if isinstance(owner.type, Container) else None
    if not (held and _sets_plainly(held) and objects.is_stored(held, name)):
        raise Unsupported(Why.OPERANDS(f"assigning to .{name}", owner.type))
    records.set_field(b, owner, name, value)
