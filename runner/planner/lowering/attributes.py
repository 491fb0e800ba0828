"""Reading an attribute of a value of any type."""

from dataclasses import dataclass

from runner.ir.plan import Step
from runner.ir.types import FLOAT, INT, Array, Container, Number, Static, Tuple
from runner.ops.catalogue import OPERATIONS
from runner.ops.containers.records import DictRecord
from runner.ops.spaces import Unsupported
from runner.ops.table import Attribute, Method
from runner.ops.values import SecondClass, Value, present
from runner.planner.inputs.entry import ScriptObject
from runner.planner.lowering import objects
from runner.planner.lowering.state import Lowering
from runner.reasons import Why
from runner.runtime.generators import stand_in


@dataclass(frozen=True, eq=False)
class BoundMethod(SecondClass):
    method: Method
    owner: Value

    def __str__(self) -> str:
        return f"the method {self.method.name}"


def attribute(b: Lowering, owner: Value, name: str) -> Value:
    owner = present(b, owner)
    match owner.type:
        case Static(ScriptObject(path)):
            return b.entry.value(b, (*path, Step("attribute", name)))
        case Tuple(fields=fields) if name in fields:
            return owner.items[fields.index(name)]
        case Container() if class_ := objects.class_of(b, owner):
            return objects.get_attribute(b, owner, class_, name)
        case Array() | Number() if (key := Attribute(type(owner.type), name)) in OPERATIONS:
            return OPERATIONS[key].lower(b, owner)
    if (method := Method(method_class(b, owner), name)) in OPERATIONS:
        return Value(Static(BoundMethod(method, owner)))
    raise Unsupported(Why.OPERANDS(f".{name}", owner.type))


def method_class(b: Lowering, value: Value) -> type:
    """The class whose methods in the table apply to the value."""
    match value.type:
        case Container(_, space) if b.spaces[space].is_record:
            return DictRecord if b.spaces[space].maker is dict else object
        case Container(_, space):
            maker = b.spaces[space].maker or object
            return dict if issubclass(maker, dict) else stand_in(maker)
        case Number(only=only) if only in (INT, FLOAT):
            return int if only is INT else float
    return type(value.type)
