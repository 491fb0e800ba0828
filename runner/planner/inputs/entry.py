"""The script's values as a loop finds them: their types, and the inputs that stand for them."""

import sys
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from random import Random
from types import BuiltinFunctionType, MethodType, ModuleType
from typing import Any

from runner.cpython.layouts import has_views
from runner.ir.nodes import Var
from runner.ir.plan import Input, Path, Step
from runner.ir.types import (
    INTEGER,
    NONE,
    UNSIGNED,
    Array,
    Container,
    Family,
    Number,
    Space,
    Static,
    Text,
    Tuple,
    Type,
    fits_int,
)
from runner.marshal.arrays import array_type, overlap
from runner.marshal.objects import MISSING, field_column, is_plain_class, is_plain_namedtuple
from runner.marshal.paths import GLOBALS, Absent, follow, follow_or_absent, spell
from runner.ops.containers.sequences import make_range
from runner.ops.numbers.classes import scalar_of
from runner.ops.spaces import Spaces, Unsupported
from runner.ops.values import Context, Value
from runner.runtime.generators import algorithm_of

_FAMILIES: dict[type, Family] = {
    list: Family.LIST,
    deque: Family.LIST,
    bytearray: Family.LIST,
    set: Family.SET,
    frozenset: Family.SET,
    **dict.fromkeys((dict, defaultdict, Counter), Family.DICT),
}
_LONGEST_TUPLE = 24
"""A longer tuple is mirrored like a list."""
_MOST_RECORD_GROUPS = 256
_ITEM = "an item"
"""How the name of a value begins if it lies in a container or a record, and not in a variable."""
_GLOBALS = (Step("name", GLOBALS),)
_SMALL = (0, 2**31 - 1), (-(2**31), 2**31 - 1)


@dataclass(frozen=True)
class Outside:
    """A module, function or other object of the script's, of which only parts are used."""

    path: Path

    def __str__(self) -> str:
        return spell(self.path)


class Held(Exception):
    """Instances of a class must all be records, and one has been taken for an `Outside`."""


class Entry:
    """Lives through all the passes of one lowering."""

    def __init__(
        self, names: Mapping[str, object], spaces: Spaces, *, specialise: bool, records: bool
    ) -> None:
        """With `specialise`, plans assume that small ints stay small and CONSTANTS constant.

        With `records`, objects and dicts that look like them are mirrored field by field.
        """
        self.records = records
        self.held: set[type] = set()
        """The classes of the records."""
        self.inputs: dict[Path, Input] = {}
        self._names = names
        self._spaces = spaces
        self._specialise = specialise
        self._space_of: dict[int, int] = {}
        self._unread: list[tuple[int, Any]] = []
        self._arrays: list[tuple[int, Any]] = []
        self._records: list[tuple[int, list[Any], set[str]]] = []
        """Each group of records, with its space and the fields whose types are known."""
        self._outside: set[type] = set()
        self._classes: dict[type, None] = {}

    def object_at(self, path: Path) -> Any:
        if not self.has(path):
            raise Unsupported(f"{spell(path)} has no plain value when the loop begins")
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

    def rely_on(self, class_: type) -> None:
        """The class must keep the special methods and the descriptors that it has now."""
        self._classes[class_] = None

    def fix_classes(self) -> None:
        """For the last pass, which need not meet again the classes that earlier ones met."""
        for class_ in self._classes:
            self.fixed((Step("constant", class_), Step("outline", "")))

    def let_go(self) -> None:
        """The planner's cycles would keep the script's objects alive until a collection."""
        self._unread, self._arrays, self._records = [], [], []

    def type_at(self, path: Path) -> Type:
        """The type of a variable that the loop assigns. An int of any size may be a sum."""
        value = self.object_at(path)
        if type(value) is int and not 0 <= value < 2**64:
            return INTEGER
        return self._describe([value], path, spell(path))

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
            raise Unsupported("a method of random.Random has been replaced")
        if is_draw(value):
            return Value(Static(Outside(path)))
        if value is None or isinstance(value, type) or _is_builtin_function(value):
            return Value(Static(self.fixed(path)))
        if self._is_link(path, value):
            self.hold(type(value))
        if not self._is_data(value):
            self._outside.add(type(value))
            self.fixed((*path, Step("class", "")))
            return Value(Static(Outside(path)))
        if path not in self.inputs:
            self.fixed((*path, Step("class", "")))
            type_ = self._describe([value], path, spell(path))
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
        if not (self.records and path[-1].how == "attribute" and is_plain_class(type(value))):
            return False
        return type(self.object_at(path[:-1])) is type(value)

    def _is_data(self, value: object) -> bool:
        class_ = type(value)
        if algorithm_of(class_) or class_ in self.held or is_plain_namedtuple(class_):
            return True
        return class_ in (str, tuple, *_FAMILIES, _ndarray()) or bool(scalar_of(class_))

    def _range(self, b: Context, path: Path, value: range) -> Value:
        start, stop, step = ((*path, Step("attribute", part)) for part in ("start", "stop", "step"))
        self.fixed((*path, Step("class", "")))
        if max(map(abs, (value.start, value.stop, value.step))) > 2**61:
            raise Unsupported("a range reaches past 61 bits")
        by = b.constant(self.fixed(step)) if abs(value.step) == 1 else self.value(b, step)
        return make_range(b, self.value(b, start), self.value(b, stop), by)

    def read(self, space: int) -> None:
        """Learn the types of what the space's containers hold."""
        spaces = self._spaces
        spaces.note(space, read=True)
        found = [c for number, c in self._unread if spaces.find(number) == spaces.find(space)]
        if not found:
            return
        name, family = spaces[space].name, spaces[space].family
        columns = {"item" if family is Family.LIST else "key": list(chain.from_iterable(found))}
        if family is Family.DICT:
            columns["item"] = list(chain.from_iterable(map(dict.values, found)))
        for part, column in columns.items():
            if column:
                spaces.admit(
                    space, part, self._describe(column, (space, part), f"{_ITEM} of {name}")
                )
        done = set(map(id, found))
        self._unread = [pair for pair in self._unread if id(pair[1]) not in done]

    def hold(self, class_: type) -> None:
        """A store to a record would be missed by a read of the same object as an `Outside`."""
        if class_ not in self.held:
            self.held.add(class_)
            self.rely_on(class_)
            if class_ in self._outside:
                raise Held

    def read_field(self, space: int, field: str) -> None:
        """Learn the type of one field of the space's records."""
        spaces = self._spaces
        spaces.note(space, read=True, asked=spaces[space].asked | {field})
        for number, group, known in self._records:
            if len(self._records) > _MOST_RECORD_GROUPS:
                raise Unsupported(f"{spaces[space].name} leads to a long chain of objects")
            if field not in known and spaces.find(number) == spaces.find(space):
                column = [v for v in field_column(group, type(group[0]), field) if v is not MISSING]
                if column:
                    origin, name = (spaces.find(space), "field", field), f"{_ITEM}'s {field}"
                    spaces.admit_field(space, field, self._describe(column, origin, name))
                known.add(field)

    def _are_records(self, column: list[Any], name: str) -> bool:
        """A dict of few string keys is one if it is an item, or mixes text with other values."""
        if not self.records:
            return False
        if type(first := column[0]) is not dict:
            return is_plain_class(type(first))
        if not (0 < len(first) <= _LONGEST_TUPLE and set(map(type, first)) == {str}):
            return False
        texts = sum(type(value) is str for value in first.values())
        return name.startswith(_ITEM) or 0 < texts < len(first)

    def _record_space(self, column: list[Any], origin: Hashable, name: str) -> Type:
        self.hold(class_ := type(column[0]))
        spaces, facts = self._spaces, Space(Family.RECORD, name, maker=class_)
        space = spaces.named((origin, class_.__name__, "record"), facts)
        for other in {self._space_of.get(id(record), space) for record in column}:
            space = spaces.unify(space, other)
        if new := [record for record in column if id(record) not in self._space_of]:
            self._space_of.update(dict.fromkeys(map(id, new), space))
            self._records.append((space, new, set()))
        return Container(Family.RECORD, space)

    def _describe(self, column: list[Any], origin: Hashable, name: str) -> Type:
        """One type for a column: all the values that one variable, item or field stands for."""
        classes = sorted(set(map(type, column)), key=lambda class_: class_.__name__)
        groups = [[v for v in column if type(v) is c] for c in classes] if classes[1:] else [column]
        return reduce(self._spaces.join, (self._of_one_class(g, origin, name) for g in groups))

    def _of_one_class(self, column: list[Any], origin: Hashable, name: str) -> Type:
        class_ = type(first := column[0])
        if class_ is int:
            low, high = min(column), max(column)
            if fits_int(low) and fits_int(high):
                return INTEGER
            if low >= 0 and high < 2**64:
                return UNSIGNED
            raise Unsupported(f"{name} needs more than 64 bits")
        if scalar := scalar_of(class_):
            return Number.of(scalar)
        if class_ is str or first is None:
            return NONE if first is None else Text()
        if class_ is tuple and len(set(map(len, column))) == 1 and len(first) <= _LONGEST_TUPLE:
            return Tuple(self._of_tuples(column, origin, name))
        if is_plain_namedtuple(class_) and set(map(len, column)) == {len(first._fields)}:
            self.rely_on(class_)
            return Tuple(self._of_tuples(column, origin, name), class_, first._fields)
        if self._are_records(column, name):
            return self._record_space(column, origin, name)
        if class_ is _ndarray() and len(column) == 1 and not name.startswith(_ITEM):
            return self._array(first, origin, name)
        if algorithm := algorithm_of(class_):
            if name.endswith(".__self__"):
                name = f"the generator of {name.removesuffix('.__self__')}"
            if not all(map(algorithm.pack, column)):
                raise Unsupported(f"{name} is a generator of another kind, or has been patched")
            return self._containers(column, origin, name)
        if class_ in _FAMILIES or class_ is tuple:
            return self._containers(column, origin, name)
        raise Unsupported(f"{name} is of type {class_.__name__}, which kernels cannot hold")

    def _of_tuples(self, column: list[Any], origin: Hashable, name: str) -> tuple[Type, ...]:
        places = enumerate(zip(*column, strict=True))
        return tuple(self._describe(list(items), (origin, n), name) for n, items in places)

    def _containers(self, column: list[Any], origin: Hashable, name: str) -> Type:
        class_, spaces = type(column[0]), self._spaces
        family, default = _FAMILIES.get(class_, Family.LIST), None
        if algorithm_of(class_):
            family = Family.GENERATOR
        if class_ is defaultdict and not isinstance(default := column[0].default_factory, type):
            raise Unsupported(f"the default of {name} is made by a function")
        if class_ is deque and any(queue.maxlen is not None for queue in column):
            raise Unsupported(f"{name} is a deque with a maxlen")
        if class_ is bytearray and any(map(has_views, column)):
            raise Unsupported(f"{name} is a bytearray whose memory another object shares")
        space = spaces.named(
            (origin, class_.__name__), Space(family, name, maker=class_, default=default)
        )
        for container in column:
            if id(container) not in self._space_of:
                self._space_of[id(container)] = space
                if family is not Family.GENERATOR:
                    self._unread.append((space, container))
            elif self._space_of[id(container)] != space:
                space = spaces.unify(space, self._space_of[id(container)])
        return Container(family, space)

    def _array(self, array: Any, origin: Hashable, name: str) -> Array:
        space = self._spaces.named(origin, Space(Family.ARRAY, name))
        for other_space, other in self._arrays:
            if overlap(array, other):
                space = self._spaces.unify(space, other_space)
        self._arrays.append((space, array))
        if (type_ := array_type(array, space)) is None:
            raise Unsupported(f"{name} is an array of {array.dtype} with {array.ndim} dimensions")
        return type_


def is_draw(value: object) -> bool:
    """Whether it is a method bound to a random generator, as the functions of `random` are."""
    bound = isinstance(value, (MethodType, BuiltinFunctionType))
    return bound and algorithm_of(type(getattr(value, "__self__", None))) is not None


def _is_builtin_function(value: object) -> bool:
    """As opposed to a method such as `file.write`, whose owner a plan must not keep alive."""
    return type(value) is BuiltinFunctionType and isinstance(value.__self__, ModuleType | None)


def _ndarray() -> type | None:
    return getattr(sys.modules.get("numpy"), "ndarray", None)
