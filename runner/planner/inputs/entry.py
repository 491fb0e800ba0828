"""The inputs of a plan: the script's values that a loop reads, and what is assumed of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from random import Random
from types import BuiltinFunctionType, MethodType, ModuleType
from typing import Any

from runner.ir.nodes import Var
from runner.ir.plan import Input, Path, Step
from runner.ir.types import (
    INTEGER,
    Static,
    Type,
    fits_int,
)
from runner.marshal.objects import is_plain_class
from runner.marshal.paths import Absent, follow, follow_or_absent, spell
from runner.ops.containers.ranges import make_range
from runner.ops.spaces import Spaces, Unsupported
from runner.ops.values import Context, Value
from runner.planner.inputs.origins import origin_at
from runner.planner.inputs.type_finder import TypeFinder
from runner.reasons import Why
from runner.runtime.generators import algorithm_of
from runner.source import GLOBALS

_GLOBALS = (Step("name", GLOBALS),)
_SMALL = (0, 2**31 - 1), (-(2**31), 2**31 - 1)


@dataclass(frozen=True)
class ScriptObject:
    """A module, function or other object of the script's, of which only parts are used."""

    path: Path

    def __str__(self) -> str:
        return spell(self.path)


class Entry:
    """The script's state as the loop is entered. It serves every attempt at lowering."""

    def __init__(
        self, names: Mapping[str, object], spaces: Spaces, *, specialise: bool, records: bool
    ) -> None:
        """With `specialise`, plans assume that small ints stay small and CONSTANTS constant."""
        self.types = TypeFinder(spaces, records=records)
        self.inputs: dict[Path, Input] = {}
        self._names = names
        self._specialise = specialise

    def object_at(self, path: Path) -> Any:
        if not self.has(path):
            raise Unsupported(Why.NO_VALUE(spell(path)))
        return follow(self._names, path)

    def has(self, path: Path) -> bool:
        if follow_or_absent(self._names, path) is Absent:
            self.inputs[path] = Input(path, Static(Absent), ())
            return False
        return True

    def has_global(self, name: str) -> bool:
        """A plan that binds a global in the right order also serves once the global exists."""
        path = *_GLOBALS, Step("has", name)
        return bool(self.object_at(path) and self.fixed(path))

    def shares_globals(self, function: Path) -> bool:
        """Whether the function's globals are the loop's."""
        return bool(self.fixed((*function, Step("globals", ""), Step("is", _GLOBALS))))

    def fix_classes(self) -> None:
        """Make inputs of the classes that any attempt relied on, not just the last attempt."""
        for class_ in self.types.relied_on:
            self.fixed((Step("constant", class_), Step("outline", "")))

    def type_at(self, path: Path) -> Type:
        """The type of a variable that the loop assigns. An int of any size may be a sum."""
        value = self.object_at(path)
        if type(value) is int and not 0 <= value < 2**64:
            return INTEGER
        return self.types.describe([value], origin_at(path))

    def fixed(self, path: Path) -> Any:
        """The object, which must be this very one, or an equal int or str, on every entry."""
        self.inputs[path] = Input(path, Static(value := self.object_at(path)), ())
        return value

    def value(self, b: Context, path: Path) -> Value:
        """A value that no round assigns."""
        value = self.object_at(path)
        if type(value) is range:
            return self._range(b, path, value)
        if type(value) is int and (not fits_int(value) or self._is_constant(path)):
            return b.constant(self.fixed(path))
        if value is Random and not self.fixed((*path, Step("unpatched", ""))):
            raise Unsupported(Why.PATCHED("a method of random.Random"))
        if is_draw(value):
            return Value(Static(ScriptObject(path)))
        if value is None or isinstance(value, type) or is_builtin_function(value):
            return Value(Static(self.fixed(path)))
        if self._is_link(path, value):
            self.types.hold(type(value))
        if not self.types.is_data(value):
            self.types.opaque.add(type(value))
            self.fixed((*path, Step("class", "")))
            return Value(Static(ScriptObject(path)))
        if path not in self.inputs:
            self.fixed((*path, Step("class", "")))
            type_ = self.types.describe([value], origin_at(path))
            slots = tuple(Var(kind, spell(path)) for kind in type_.words)
            small = _SMALL if type_ == INTEGER and self._specialise else ()
            bounds = next((pair for pair in small if pair[0] <= value <= pair[1]), None)
            self.inputs[path] = Input(path, type_, slots, bounds)
        _, type_, slots, bounds = self.inputs[path]
        words = (b.op("within", slot, *bounds) if bounds else b.term(slot) for slot in slots)
        return Value(type_, tuple(words))

    def _is_constant(self, path: Path) -> bool:
        return self._specialise and str(path[-1].key).isupper()

    def _is_link(self, path: Path, value: object) -> bool:
        """Whether an object leads to another of its class, as the nodes of a list or tree do."""
        if not (self.types.records and path[-1].how == "attribute" and is_plain_class(type(value))):
            return False
        return type(self.object_at(path[:-1])) is type(value)

    def _range(self, b: Context, path: Path, value: range) -> Value:
        start, stop, step = ((*path, Step("attribute", part)) for part in ("start", "stop", "step"))
        self.fixed((*path, Step("class", "")))
        if max(map(abs, (value.start, value.stop, value.step))) > 2**61:
            raise Unsupported(Why.WIDE_INTEGER("a range", 61))
        by = b.constant(self.fixed(step)) if abs(value.step) == 1 else self.value(b, step)
        return make_range(b, self.value(b, start), self.value(b, stop), by)


def is_draw(value: object) -> bool:
    """Whether it is a method bound to a random generator, as the functions of `random` are."""
    bound = isinstance(value, (MethodType, BuiltinFunctionType))
    return bound and algorithm_of(type(getattr(value, "__self__", None))) is not None


def is_builtin_function(value: object) -> bool:
    """False for a method such as `file.write`, whose owner a plan must not keep alive."""
    return type(value) is BuiltinFunctionType and isinstance(value.__self__, ModuleType | None)
