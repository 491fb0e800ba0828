"""All that some rounds can reach before they run, and what has become of it since.

A walk from the loop's variables numbers the objects in the order in which it meets them. Two runs
whose walks have the same digest give the same number to the same object, so a checkpoint can name
the objects that were there at the start, and holds only those that have changed or are new.
"""

import json
from array import array
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from itertools import chain, compress, count, filterfalse, repeat
from operator import is_
from typing import Any, NamedTuple

from runner.snapshots import arrays, containers, objects
from runner.snapshots.columns import Blob, EncodedColumn, encode
from runner.snapshots.forms import ObjectForm, Unsaveable, View, pieces

_GROUP = 4096
"""Small objects of one class are compared and saved this many at a time."""
_LONGEST_BY_VALUE, _DEEPEST_BY_VALUE = 64, 8
_FORMS = containers.FORMS | objects.FORMS
_BY_NAME = {
    form.name: form
    for form in (*_FORMS.values(), *arrays.ALL, containers.NAMED_TUPLE, objects.INSTANCE)
}
_MADE_ONLY_IN_C = 1 << 7
"""`Py_TPFLAGS_DISALLOW_INSTANTIATION`. Such a class seems to have the `__new__` of `object`."""
_UNMADE = object()


def form_of(class_: type) -> ObjectForm:
    if form := _FORMS.get(class_) or arrays.form_of(class_):
        return form
    if issubclass(class_, type):
        return objects.CLASS
    if issubclass(class_, tuple):
        return containers.NAMED_TUPLE
    is_plain = class_.__new__ is object.__new__ and not class_.__flags__ & _MADE_ONLY_IN_C
    return objects.INSTANCE if is_plain else objects.OTHER


def _digest(blobs: Iterable[Blob]) -> bytes:
    digest = sha256()
    for blob in blobs:
        digest.update(b"%d " % len(blob))
        digest.update(blob)
    return digest.digest()


class _StateWalk:
    """Breadth first, so that many objects of one class are taken apart together."""

    def __init__(self, view: View, earlier: "_StateWalk | None" = None) -> None:
        self.objects: list[Any] = earlier.objects.copy() if earlier else []
        self.numbers: dict[int, int] = earlier.numbers.copy() if earlier else {}
        self._view = view
        self._is_first = earlier is None
        self._visited = len(self.objects)
        self._depth = 0

    def encode(self, columns: list[Any]) -> list[Blob]:
        return [b for column in columns for b in encode(column, self._number, self._number_tuples)]

    def split(self, form: ObjectForm, group: list[Any]) -> list[Blob]:
        columns = form.split(group, self._view)
        return [json.dumps([form.name, len(columns)]).encode(), *self.encode(columns)]

    def groups(self) -> Iterator[tuple[ObjectForm, list[Any]]]:
        """The objects met so far, and those that splitting each group leads to."""
        while met := self.objects[self._visited :]:
            self._visited, self._depth = len(self.objects), self._depth + 1
            classes = list(map(type, met))
            for class_ in dict.fromkeys(classes):
                form, alike = (
                    form_of(class_),
                    list(compress(met, map(is_, classes, repeat(class_)))),
                )
                if form.is_large:
                    yield from ((form, [large]) for large in filter(form.is_large, alike))
                    alike = list(filterfalse(form.is_large, alike))
                yield from ((form, alike[n : n + _GROUP]) for n in range(0, len(alike), _GROUP))

    def numbers_of(self, known: list[Any]) -> list[int]:
        return list(map(self.numbers.__getitem__, map(id, known)))

    def _number(self, values: list[Any]) -> list[int]:
        new = dict(zip(map(id, values), values, strict=True))
        for known in new.keys() & self.numbers.keys():
            del new[known]
        self._add(list(new.values()))
        return self.numbers_of(values)

    def _number_tuples(self, tuples: list[Any]) -> list[int]:
        """Executors differ in which equal tuples are one object, so the digest must not tell.

        Long or deeply nested ones are excepted, since sharing may be all that keeps them small.
        """
        is_small = max(map(tuple.__len__, tuples)) <= _LONGEST_BY_VALUE
        if not (self._is_first and is_small and self._depth < _DEEPEST_BY_VALUE):
            return self._number(tuples)
        self._add(tuples)
        return list(range(len(self.objects) - len(tuples), len(self.objects)))

    def _add(self, new: list[Any]) -> None:
        self.numbers.update(zip(map(id, new), count(len(self.objects))))
        self.objects += new


class _Mutable(NamedTuple):
    form: ObjectForm
    group: list[Any]
    digest: bytes


class _SavedGroup(NamedTuple):
    form: ObjectForm
    numbers: list[int]
    columns: list[EncodedColumn]

    def values(self, known: list[Any]) -> list[list[Any]]:
        return [column.values(known) for column in self.columns]


class Baseline:
    """Keeps every object of the start alive, so that no new one can take its address."""

    def __init__(self, variables: Mapping[str, object], others: list[object], view: View) -> None:
        """`others` are values that the rounds use and that have no variable."""
        self._variables = dict(variables)
        self._view = view
        self._walk = walk = _StateWalk(view)
        self._mutable: list[_Mutable] = []
        names = sorted(variables)
        digests = [_digest(walk.encode([names, [variables[name] for name in names], others]))]
        for form, group in walk.groups():
            digests.append(_digest(walk.split(form, group)))
            if form.fill:
                self._mutable.append(_Mutable(form, group, digests[-1]))
        found = [group[0] for form, group, _ in self._mutable if form is arrays.ARRAY]
        view.anchors.update((id(arrays.owner_of(each)), each) for each in reversed(found))
        numpy = json.dumps([arrays.overlaps(found), arrays.unusual_settings()])
        self.digest = _digest([*digests, numpy.encode()]).hex()

    def changes(self, variables: Mapping[str, object]) -> list[Blob]:
        """What `apply` needs, given the variables as they are now."""
        if gone := self._variables.keys() - variables.keys():
            raise Unsaveable(f"the deletion of {min(gone)}")
        walk, before = _StateWalk(self._view, self._walk), self._variables
        assigned = {n: v for n, v in variables.items() if n not in before or v is not before[n]}
        blobs = walk.encode([list(assigned), list(assigned.values())])

        def keep(group: list[Any], parts: list[Blob]) -> None:
            blobs.extend([array("q", walk.numbers_of(group)).tobytes(), *parts])

        for form, group, digest in self._mutable:
            if _digest(parts := walk.split(form, group)) != digest:
                keep(group, parts)
        for found, group in walk.groups():
            form = arrays.NEW_ARRAY if found is arrays.ARRAY else found
            if form.make is None:
                raise Unsaveable(f"a new {type(group[0]).__name__}")
            keep(group, walk.split(form, group))
        return blobs

    def apply(self, blobs: Iterable[bytes]) -> dict[str, object]:
        """Change the objects as the saved rounds did. Gives the variables to be assigned."""
        rest, groups = iter(blobs), []
        names, values = EncodedColumn(rest), EncodedColumn(rest)
        for numbers in rest:
            name, width = json.loads(next(rest))
            columns = [EncodedColumn(rest) for _ in range(width)]
            groups.append(_SavedGroup(_BY_NAME[name], array("q", numbers).tolist(), columns))
        known = self._with_new_objects(groups)
        # The hash of a key may rest on its attributes, so instances come first.
        for group in sorted(groups, key=lambda group: group.form is not objects.INSTANCE):
            if group.form.fill:
                group.form.fill([known[number] for number in group.numbers], group.values(known))
        return dict(zip(names.values(known), values.values(known), strict=True))

    def _with_new_objects(self, groups: list[_SavedGroup]) -> list[Any]:
        """Containers are created empty, which breaks cycles. Tuples are made after their items."""
        old = self._walk.objects
        new = [group for group in groups if group.numbers[0] >= len(old)]
        known = old + [_UNMADE] * sum(len(group.numbers) for group in new)
        waiting = new[::-1]
        while waiting:
            waiting = [group for group in waiting if not _make(group, known)]
        return known


def _make(group: _SavedGroup, known: list[Any]) -> bool:
    """Make those of the objects that can be made by now. Gives whether that is all of them."""
    assert group.form.make is not None
    columns = group.values(known)
    ready: Iterable[bool] = repeat(True)
    is_whole = bool(group.form.fill) or not _lacks(chain.from_iterable(columns))
    if not is_whole:
        ready = (not _lacks(items) for items in pieces(*columns[-2:]))
    for number, made in compress(zip(group.numbers, group.form.make(columns), strict=True), ready):
        if known[number] is _UNMADE:
            known[number] = made
    return is_whole


def _lacks(values: Iterable[object]) -> bool:
    return any(map(is_, values, repeat(_UNMADE)))
