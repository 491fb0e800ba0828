"""Spells an object as the user would. This is slow, and runs only once something is in the way."""

import gc
from collections import deque
from collections.abc import Iterator
from types import FunctionType, MemberDescriptorType
from typing import Any

from runner.purity.packages import Standing, package_of
from runner.purity.storage import dict_descriptor, short_name
from runner.purity.walk import HeapWalk, Namespace

_LONGEST_KEY = 30


def spell(target: object, walk: HeapWalk, roots: dict[str, object]) -> tuple[str, str | None]:
    """Its shortest name, and the package that keeps it, unless the user's own code does."""
    queue: deque[tuple[object, str, str | None]] = deque()
    seen = set(walk.namespaces)
    # Rounds may have put a new object between a variable and the target. Older ones are frozen.
    passable = walk.objects.keys() | map(id, gc.get_objects())
    users = [each for each in walk.namespaces.values() if each.standing is Standing.USER]
    others = [each for each in walk.namespaces.values() if each.standing is not Standing.USER]
    starts = (
        [entry for namespace in users for entry in _variables(namespace)]
        + [(value, name, None) for name, value in roots.items()],
        [entry for namespace in others for entry in _variables(namespace)],
    )
    for start in starts:
        queue += start
        while queue:
            each, name, package = queue.popleft()
            if each is target:
                return name, package
            if id(each) in seen or id(each) not in passable:
                continue
            seen.add(id(each))
            if type(each) is FunctionType or issubclass(type(each), type):
                checked = walk.packages.standing(each.__module__)
                package = package_of(each.__module__) if checked is Standing.LIBRARY else package
            queue += ((part, label, package) for part, label in _parts(each, name))
    return "an unnamed object", None


def spell_variable(namespace: Namespace, name: str) -> tuple[str, str | None]:
    if namespace.name == "__main__":
        return name, None
    can_trust = namespace.standing.can_be_trusted
    return f"{namespace.name}.{name}", package_of(namespace.name) if can_trust else None


def spell_key(name: str, key: object) -> str:
    plain = type(key) in (str, int) and len(repr(key)) < _LONGEST_KEY
    return f"{name}[{key!r}]" if plain else f"{name}[...]"


def _variables(namespace: Namespace) -> Iterator[tuple[object, str, str | None]]:
    for name, value in list(namespace.variables.items()):
        if type(name) is str and name in namespace.followed:
            yield value, *spell_variable(namespace, name)


def _parts(each: Any, name: str) -> Iterator[tuple[object, str]]:
    cls = type(each)
    if cls is FunctionType:
        code = each.__code__
        positional = reversed(code.co_varnames[: code.co_argcount])
        yield from zip(reversed(each.__defaults__ or ()), positional, strict=False)
        yield from ((value, key) for key, value in (each.__kwdefaults__ or {}).items())
        yield from zip(each.__closure__ or (), code.co_freevars, strict=True)
    if issubclass(cls, type):
        name = each.__name__
        yield from ((value, f"{name}.{key}") for key, value in vars(each).items())
    elif descriptor := dict_descriptor(cls):
        yield descriptor.__get__(each), name
        yield from ((value, f"{name}.{key}") for key, value in descriptor.__get__(each).items())
    if issubclass(cls, dict):
        yield from ((value, spell_key(name, key)) for key, value in dict.items(each))
    elif cls in (list, tuple):
        yield from ((value, f"{name}[{index}]") for index, value in enumerate(each))
    elif short_name(cls) == "numpy.ndarray":
        yield each.base, name
        if each.dtype.hasobject:
            yield from ((cell, f"{name}[...]") for cell in each.flat)
    elif "__slots__" in vars(cls):
        for key, slot in vars(cls).items():
            if type(slot) is MemberDescriptorType and hasattr(each, key):
                yield slot.__get__(each), f"{name}.{key}"
    yield from ((part, name) for part in gc.get_referents(each))
