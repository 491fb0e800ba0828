"""Finds the types of the script's values, and which containers share a space."""

import sys
from collections import Counter, defaultdict, deque
from dataclasses import replace
from functools import reduce
from itertools import chain
from typing import Any

from runner.cpython.layouts import has_views
from runner.ir.types import (
    INTEGER,
    NONE,
    UNSIGNED,
    Array,
    Container,
    Family,
    Number,
    Space,
    Text,
    Tuple,
    Type,
    fits_int,
    scalar_of,
)
from runner.marshal.arrays import array_type, overlap
from runner.marshal.generators import PACKINGS
from runner.marshal.objects import MISSING, field_column, is_plain_class, is_plain_namedtuple
from runner.ops.spaces import Spaces, Unsupported
from runner.planner.inputs.origins import Origin
from runner.reasons import Why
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


class NeedsRecords(Exception):
    """A class must now be held as records, but an instance was taken for a `ScriptObject`."""


class TypeFinder:
    """Finds types on demand: a container's contents are looked at only if the loop reads them."""

    def __init__(self, spaces: Spaces, *, records: bool) -> None:
        """With `records`, objects and dicts that look like them are mirrored field by field."""
        self.records = records
        self.held: set[type] = set()
        """The classes whose instances are records."""
        self.opaque: set[type] = set()
        """The classes of which an instance has been taken for a `ScriptObject`."""
        self.relied_on: dict[type, None] = {}
        self._spaces = spaces
        self._space_of: dict[int, int] = {}
        self._unread: list[tuple[int, Any]] = []
        self._arrays: list[tuple[int, Any]] = []
        self._records: list[tuple[int, list[Any], set[str]]] = []
        """Each group of records, with its space and the fields whose types are known."""

    def rely_on(self, class_: type) -> None:
        """The class must keep the special methods and the descriptors that it has now."""
        self.relied_on[class_] = None

    def let_go(self) -> None:
        """Drop the script's objects, which the planner's cycles would keep alive."""
        self._unread, self._arrays, self._records = [], [], []

    def is_data(self, value: object) -> bool:
        class_ = type(value)
        if algorithm_of(class_) or class_ in self.held or is_plain_namedtuple(class_):
            return True
        return class_ in (str, tuple, *_FAMILIES, _ndarray()) or bool(scalar_of(class_))

    def read(self, space: int) -> None:
        """Learn the types of what the space's containers hold."""
        spaces = self._spaces
        spaces.note(space, read=True)
        found = [c for number, c in self._unread if spaces.find(number) == spaces.find(space)]
        if not found:
            return
        facts = spaces[space]
        columns = {"item" if facts.is_list else "key": list(chain.from_iterable(found))}
        if facts.is_dict:
            columns["item"] = list(chain.from_iterable(map(dict.values, found)))
        for part, column in columns.items():
            if column:
                origin = Origin((space, part), f"an item of {facts.name}", is_item=True)
                spaces.admit(space, part, self.describe(column, origin))
        done = set(map(id, found))
        self._unread = [pair for pair in self._unread if id(pair[1]) not in done]

    def hold(self, class_: type) -> None:
        """Make all instances of the class records: a `ScriptObject` would miss stores to one."""
        if class_ not in self.held:
            self.held.add(class_)
            self.rely_on(class_)
            if class_ in self.opaque:
                raise NeedsRecords

    def read_field(self, space: int, field: str) -> None:
        """Learn the type of one field of the space's records."""
        spaces = self._spaces
        spaces.note(space, read=True, asked=spaces[space].asked | {field})
        for number, group, known in self._records:
            if len(self._records) > _MOST_RECORD_GROUPS:
                raise Unsupported(Why.LONG_CHAIN(spaces[space].name))
            if field not in known and spaces.find(number) == spaces.find(space):
                column = [v for v in field_column(group, type(group[0]), field) if v is not MISSING]
                if column:
                    key = spaces.find(space), "field", field
                    origin = Origin(key, f"an item's {field}", is_item=True)
                    spaces.admit_field(space, field, self.describe(column, origin))
                known.add(field)

    def _are_records(self, column: list[Any], origin: Origin) -> bool:
        """A dict of few string keys is a record if it is an item, or only some values are text."""
        if not self.records:
            return False
        if type(first := column[0]) is not dict:
            return is_plain_class(type(first))
        if not (0 < len(first) <= _LONGEST_TUPLE and set(map(type, first)) == {str}):
            return False
        texts = sum(type(value) is str for value in first.values())
        return origin.is_item or 0 < texts < len(first)

    def _record_space(self, column: list[Any], origin: Origin) -> Type:
        self.hold(class_ := type(column[0]))
        spaces, facts = self._spaces, Space(Family.RECORD, origin.name, maker=class_)
        space = spaces.named((origin.key, class_.__name__, "record"), facts)
        for other in {self._space_of.get(id(record), space) for record in column}:
            space = spaces.unify(space, other)
        if new := [record for record in column if id(record) not in self._space_of]:
            self._space_of.update(dict.fromkeys(map(id, new), space))
            self._records.append((space, new, set()))
        return Container(Family.RECORD, space)

    def describe(self, column: list[Any], origin: Origin) -> Type:
        """One type for all the values that one variable, item or field stands for."""
        classes = sorted(set(map(type, column)), key=lambda class_: class_.__name__)
        groups = [[v for v in column if type(v) is c] for c in classes] if classes[1:] else [column]
        return reduce(self._spaces.join, (self._of_one_class(g, origin) for g in groups))

    def _of_one_class(self, column: list[Any], origin: Origin) -> Type:
        class_, name = type(first := column[0]), origin.name
        if class_ is int:
            low, high = min(column), max(column)
            if fits_int(low) and fits_int(high):
                return INTEGER
            if low >= 0 and high < 2**64:
                return UNSIGNED
            raise Unsupported(Why.WIDE_INTEGER(name, 64))
        if scalar := scalar_of(class_):
            return Number.of(scalar)
        if class_ is str or first is None:
            return NONE if first is None else Text()
        if class_ is tuple and len(set(map(len, column))) == 1 and len(first) <= _LONGEST_TUPLE:
            return Tuple(self._of_tuples(column, origin))
        if is_plain_namedtuple(class_) and set(map(len, column)) == {len(first._fields)}:
            self.rely_on(class_)
            return Tuple(self._of_tuples(column, origin), class_, first._fields)
        if self._are_records(column, origin):
            return self._record_space(column, origin)
        if class_ is _ndarray() and len(column) == 1 and not origin.is_item:
            return self._array(first, origin)
        if algorithm := algorithm_of(class_):
            if origin.method:
                name = f"the generator of {origin.method}"
                origin = replace(origin, name=name)
            if not all(map(PACKINGS[algorithm].pack, column)):
                raise Unsupported(Why.PATCHED(f"the generator {name}"))
            return self._containers(column, origin, Family.GENERATOR)
        if class_ in _FAMILIES or class_ is tuple:
            return self._containers(column, origin, _FAMILIES.get(class_, Family.LIST))
        raise Unsupported(Why.FOREIGN_TYPE(name, class_.__name__))

    def _of_tuples(self, column: list[Any], origin: Origin) -> tuple[Type, ...]:
        places = enumerate(zip(*column, strict=True))
        return tuple(
            self.describe(list(items), replace(origin, key=(origin.key, n))) for n, items in places
        )

    def _containers(self, column: list[Any], origin: Origin, family: Family) -> Type:
        class_, spaces, name = type(column[0]), self._spaces, origin.name
        default = None
        if class_ is defaultdict and not isinstance(default := column[0].default_factory, type):
            raise Unsupported(Why.FACTORY(name))
        if class_ is deque and any(queue.maxlen is not None for queue in column):
            raise Unsupported(Why.FOREIGN_FORM(name, "a deque with a maxlen"))
        if class_ is bytearray and any(map(has_views, column)):
            raise Unsupported(
                Why.FOREIGN_FORM(name, "a bytearray whose memory another object shares")
            )
        space = spaces.named(
            (origin.key, class_.__name__), Space(family, name, maker=class_, default=default)
        )
        for container in column:
            if id(container) not in self._space_of:
                self._space_of[id(container)] = space
                if not spaces[space].is_generator:
                    self._unread.append((space, container))
            elif self._space_of[id(container)] != space:
                space = spaces.unify(space, self._space_of[id(container)])
        return Container(family, space)

    def _array(self, array: Any, origin: Origin) -> Array:
        name = origin.name
        space = self._spaces.named(origin.key, Space(Family.ARRAY, name))
        for other_space, other in self._arrays:
            if overlap(array, other):
                space = self._spaces.unify(space, other_space)
        self._arrays.append((space, array))
        if (type_ := array_type(array, space)) is None:
            raise Unsupported(
                Why.FOREIGN_FORM(name, f"an array of {array.dtype} with {array.ndim} dimensions")
            )
        return type_


def _ndarray() -> type | None:
    return getattr(sys.modules.get("numpy"), "ndarray", None)
