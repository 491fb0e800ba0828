"""The forms of instances, and of the code that rounds can reach. None runs any of the user's."""

import ast
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import chain
from random import Random
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from runner.snapshots.forms import Columns, ObjectForm, View, flat, pieces


def _members(class_: type, names: Collection[str]) -> dict[str, Any]:
    """The descriptors of those attributes that an instance keeps in slots."""
    found = {name: value for base in class_.__mro__[::-1] for name, value in vars(base).items()}
    return {n: found[n] for n in sorted(names) if type(found.get(n)) is MemberDescriptorType}


def _split_instances(instances: list[Any], view: View) -> Columns:
    """The classes, the names of each one's attributes in their order, and all the values."""
    class_, wanted = type(instances[0]), view.footprint.attributes
    members, names = _members(class_, wanted), []
    values: list[object] = []
    for instance in instances:
        own = object.__getattribute__(instance, "__dict__") if class_.__dictoffset__ else {}
        found = {name: value for name, value in own.items() if name in wanted}
        for name, member in members.items():
            with suppress(AttributeError):
                found[name] = member.__get__(instance)
        names.append(" ".join(found))
        values += found.values()
    return [[class_] * len(instances), names, values]


def _fill_instances(instances: list[Any], columns: Columns) -> None:
    values = iter(columns[2])
    for instance, names in zip(instances, columns[1], strict=True):
        for name in names.split():
            object.__setattr__(instance, name, next(values))


def _split_others(others: list[Any], view: View) -> Columns:
    """One of NumPy's functions, say, is told from another of its class only by its name."""
    class_ = type(others[0])
    name = next((vars(c)["__name__"] for c in class_.__mro__ if "__name__" in vars(c)), None)
    if type(name) in (GetSetDescriptorType, MemberDescriptorType):
        return [*_split_instances(others, view), [getattr(o, "__name__", None) for o in others]]
    footprint = view.footprint._replace(attributes=view.footprint.attributes | {"__name__"})
    return _split_instances(others, view._replace(footprint=footprint))


def _described(name: str, parts: Callable[[Any, View], Any]) -> ObjectForm:
    """The form of objects that rounds neither make nor change."""
    return ObjectForm(
        name, lambda objects, view: flat([list(parts(each, view)) for each in objects])
    )


def _named(namespace: Any, names: Collection[str]) -> Iterator[object]:
    return chain.from_iterable((n, namespace[n]) for n in sorted(names) if n in namespace)


def _function(function: Any, view: View) -> Iterator[object]:
    code, variables = function.__code__, view.footprint.variables
    cells = {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            cells[name] = cell.cell_contents
    yield from (function.__defaults__, function.__kwdefaults__)
    if syntax := view.syntax_of(code):
        used = variables & {node.id for node in ast.walk(syntax) if isinstance(node, ast.Name)}
        yield from (ast.unparse(syntax), function.__globals__ is view.namespace)
        yield from _named(function.__builtins__ | function.__globals__ | cells, used)
    else:
        yield from (function.__module__, function.__qualname__, code)
        yield from _named(cells, cells)


def _class(class_: Any, view: View) -> Iterator[object]:
    own = vars(class_)
    special = {
        name
        for name, value in own.items()
        if type(value) in (FunctionType, staticmethod)
        and name.startswith("__")
        and name.endswith("__")
        and not name.startswith("__annotate")
    }
    yield from (class_.__module__, class_.__qualname__, *class_.__bases__)
    yield from _named(own, special | view.footprint.attributes | {"_fields"})


def _module(module: Any, view: View) -> Iterator[object]:
    return _named(vars(module), view.footprint.attributes | {"__name__"})


def _split_randoms(generators: list[Any], _: View) -> Columns:
    """A generator's methods call each other, so one that the loop never names may matter."""
    methods = [v for v in vars(Random).values() if type(v) in (FunctionType, BuiltinFunctionType)]
    states = [Random.getstate(generator) for generator in generators]
    return [
        *flat([(*words, spare) for _, words, spare in states]),
        [" ".join(vars(generator)) for generator in generators],
        [f"{method.__module__}.{method.__qualname__}" for method in methods],
    ]


def _fill_randoms(generators: list[Any], columns: Columns) -> None:
    for generator, (*words, spare) in zip(generators, pieces(*columns[:2]), strict=True):
        Random.setstate(generator, (Random.VERSION, tuple(words), spare))


INSTANCE = ObjectForm(
    "instance",
    _split_instances,
    lambda columns: [class_.__new__(class_) for class_ in columns[0]],
    _fill_instances,
)
CLASS = _described("class", _class)
OTHER = ObjectForm("other", _split_others)
"""Nothing is known of its contents, so no executor may let saved rounds look into it."""

FORMS: dict[type, ObjectForm] = {
    SimpleNamespace: INSTANCE,
    Random: ObjectForm(
        "Random", _split_randoms, lambda columns: [Random(0) for _ in columns[0]], _fill_randoms
    ),
    FunctionType: _described("function", _function),
    ModuleType: _described("module", _module),
    CodeType: _described("code", lambda code, _: (code.co_code, *code.co_names, *code.co_consts)),
    MethodType: _described("method", lambda method, _: (method.__func__, method.__self__)),
    BuiltinFunctionType: _described("builtin", lambda f, _: (f.__qualname__, f.__self__)),
    staticmethod: _described("staticmethod", lambda method, _: [method.__func__]),
    classmethod: _described("classmethod", lambda method, _: [method.__func__]),
    property: _described("property", lambda attribute, _: (attribute.fget, attribute.fset)),
}
