"""Which of the script's classes behave as plain records, and access to fields that runs no hook."""

from collections import deque, namedtuple
from collections.abc import Callable, Sequence
from itertools import repeat
from types import MemberDescriptorType
from typing import Any

MISSING = object()
_INHERITED = ("__new__", "__getattribute__")
_HOOKS = ("__getattr__", "__del__")
_CACHES = ("__slotnames__", "__annotations__", "__annotations_cache__")
"""What Python itself adds to a class that is in use."""
_Reference = namedtuple("_Reference", "first")
_OF_A_CLASS_BODY = (
    *("__annotations__", "__orig_bases__", "__firstlineno__", "__static_attributes__"),
    *("__annotate_func__", "__annotations_cache__", "__classdictcell__"),
)
_OF_A_NAMEDTUPLE = {*vars(_Reference), *_OF_A_CLASS_BODY}


def is_plain_namedtuple(class_: Any) -> bool:
    if type(class_) is not type or class_.__bases__ != (tuple,):
        return False
    own = vars(class_)
    return (
        bool(own.get("_fields"))
        and getattr(class_.__new__, "__globals__", {}).get("_tuple_new") is tuple.__new__
        and all(type(own.get(name)) is type(vars(_Reference)["first"]) for name in own["_fields"])
        and all(name in _OF_A_NAMEDTUPLE for name in own if name.startswith("__"))
    )


def is_plain_class(class_: Any) -> bool:
    """Whether instances are only their attributes, with no hook on creation, lookup or death."""
    return (
        type(class_) is type
        and class_ is not object
        and all(in_class(class_, name) is vars(object)[name] for name in _INHERITED)
        and not any(hasattr(class_, hook) for hook in _HOOKS)
    )


def outline(class_: type) -> str:
    """The special names and the descriptors of a class and its bases, each with its type."""
    return " ".join(
        f"{base.__name__}.{name}:{type(member).__name__}"
        for base in class_.__mro__
        if base.__module__ != "builtins"
        for name, member in vars(base).items()
        if hasattr(type(member), "__get__") or (name.startswith("__") and name not in _CACHES)
    )


def in_class(class_: type, name: str) -> object:
    return next((vars(c)[name] for c in class_.__mro__ if name in vars(c)), MISSING)


def is_stored(class_: type, name: str) -> bool:
    """Whether an instance keeps the attribute itself, as opposed to a property's computing it."""
    found = type(in_class(class_, name))
    if found is MemberDescriptorType:
        return True
    intercepts = hasattr(found, "__set__") or hasattr(found, "__delete__")
    return class_.__dictoffset__ != 0 and not intercepts


def field_column(records: Sequence[Any], class_: type, name: str) -> list[Any]:
    """Each record's own value of the field, or MISSING."""
    if class_ is dict:
        return list(map(dict.get, records, repeat(name), repeat(MISSING)))
    found = in_class(class_, name)
    if found is MISSING or type(found) is MemberDescriptorType:
        return list(map(getattr, records, repeat(name), repeat(MISSING)))
    return [vars(record).get(name, MISSING) for record in records]


def field_reader(class_: type, name: str) -> Callable[[Any], Any]:
    """Like `field_column`, for one record at a time."""
    found = in_class(class_, name)
    if class_ is not dict and (found is MISSING or type(found) is MemberDescriptorType):
        return lambda record: getattr(record, name, MISSING)
    return lambda record: (record if class_ is dict else vars(record)).get(name, MISSING)


def put_field(records: Sequence[Any], name: str, values: Sequence[object]) -> None:
    class_ = type(records[0])
    put: Any = dict.__setitem__ if class_ is dict else object.__setattr__
    if class_ is not dict and in_class(class_, "__setattr__") is put:
        put = setattr  # The same function, without the cost of a slot wrapper.
    deque(map(put, records, repeat(name), values), maxlen=0)
