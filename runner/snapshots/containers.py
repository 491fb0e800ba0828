"""The forms of Python's own containers and values."""

import struct
from collections import Counter, defaultdict, deque
from contextlib import suppress
from itertools import chain
from operator import attrgetter
from typing import Any

from runner.cpython.sets import Arrangement, arrangement_of, refill
from runner.snapshots.forms import Columns, ObjectForm, View, flat, pieces

_LARGE = 1024
_NUMBERS = {int, float, bool}


def _is_long(container: Any) -> bool:
    return len(container) >= _LARGE


def _fill_lists(lists: list[Any], columns: Columns) -> None:
    for target, items in zip(lists, pieces(*columns), strict=True):
        target[:] = items


def _fill_deques(queues: list[Any], columns: Columns) -> None:
    for target, items in zip(queues, pieces(*columns[1:]), strict=True):
        target.clear()
        target.extend(items)


def _fill_bytearrays(buffers: list[Any], columns: Columns) -> None:
    for target, content in zip(buffers, columns[0], strict=True):
        target[:] = content


def _split_dicts(tables: list[Any], _: View) -> Columns:
    return [*flat(tables), list(chain.from_iterable(map(dict.values, tables)))]


def _fill_dicts(tables: list[Any], columns: Columns) -> None:
    lengths, all_keys, all_values = columns[:3]
    contents = pieces(lengths, all_keys), pieces(lengths, all_values)
    for table, keys, values in zip(tables, *contents, strict=True):
        # A dict that has only grown keeps its entries in place, for whatever is going through it.
        old, kept = list(table), keys[: len(table)]
        if old != kept or list(map(type, old)) != list(map(type, kept)):
            table.clear()
        dict.update(table, zip(keys, values, strict=True))


def _split_sets(sets: list[Any], view: View) -> Columns:
    members, arrangements = [], []
    for each in sets:
        arrangement, items = arrangement_of(each), list(each)
        if not (view.footprint.set_order or _NUMBERS.issuperset(map(type, items))):
            # Text hashes differently in each process, so nothing of this order can be kept.
            with suppress(TypeError):
                arrangement, items = Arrangement(b"", 0, -1), sorted(items)
        members.append(items)
        arrangements.append(arrangement)
    return [*flat(members), *map(list, zip(*arrangements, strict=True))]


def _fill_sets(sets: list[Any], columns: Columns) -> None:
    arrangements = map(Arrangement, *columns[2:])
    for target, members, arrangement in zip(sets, pieces(*columns[:2]), arrangements, strict=True):
        refill(target, members, arrangement)


def _empty(class_: type) -> Any:
    return lambda columns: [class_() for _ in columns[0]]


def _split_ranges(ranges: list[Any], _: View) -> Columns:
    return [list(map(attrgetter(part), ranges)) for part in ("start", "stop", "step")]


NAMED_TUPLE = ObjectForm(
    "namedtuple",
    lambda tuples, _: [list(map(type, tuples)), *flat([(*tuple.__iter__(t),) for t in tuples])],
    lambda columns: list(map(tuple.__new__, columns[0], pieces(*columns[1:]))),
)

FORMS: dict[type, ObjectForm] = {
    list: ObjectForm("list", lambda lists, _: flat(lists), _empty(list), _fill_lists, _is_long),
    # Refilling a deque that has not changed would stop an outer loop that goes through it.
    deque: ObjectForm(
        "deque",
        lambda queues, _: [[queue.maxlen for queue in queues], *flat(queues)],
        lambda columns: [deque(maxlen=most) for most in columns[0]],
        _fill_deques,
        lambda queue: True,
    ),
    bytearray: ObjectForm(
        "bytearray",
        lambda buffers, _: [list(map(bytes, buffers))],
        _empty(bytearray),
        _fill_bytearrays,
        _is_long,
    ),
    dict: ObjectForm("dict", _split_dicts, _empty(dict), _fill_dicts, _is_long),
    Counter: ObjectForm("Counter", _split_dicts, _empty(Counter), _fill_dicts, _is_long),
    defaultdict: ObjectForm(
        "defaultdict",
        lambda tables, view: [*_split_dicts(tables, view), [t.default_factory for t in tables]],
        lambda columns: list(map(defaultdict, columns[3])),
        _fill_dicts,
        _is_long,
    ),
    set: ObjectForm("set", _split_sets, _empty(set), _fill_sets, _is_long),
    frozenset: ObjectForm("frozenset", _split_sets),
    tuple: ObjectForm(
        "tuple", lambda tuples, _: flat(tuples), lambda columns: list(map(tuple, pieces(*columns)))
    ),
    range: ObjectForm("range", _split_ranges, lambda columns: list(map(range, *columns))),
    complex: ObjectForm(
        "complex",
        lambda numbers, _: [[struct.pack("dd", z.real, z.imag) for z in numbers]],
        lambda columns: [complex(*struct.unpack("dd", bits)) for bits in columns[0]],
    ),
    float: ObjectForm(
        "nan",
        lambda nans, _: [[struct.pack("d", nan) for nan in nans]],
        lambda columns: [struct.unpack("d", bits)[0] for bits in columns[0]],
    ),
}
