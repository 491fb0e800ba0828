"""Tells whether the script has replaced a method of one of the standard library's classes."""

import functools
import os
from types import FunctionType

_OWN_FILES = os.path.dirname(os.__file__) + os.sep, "<frozen ", "<string>"
"""The last is where `namedtuple` says that its methods come from."""
_PLAIN_HOMES = ("builtins", "collections", "_collections", "enum", "operator", "types")
"""Of the descriptors that the library's classes have of themselves."""
_CACHE = type(functools.cache(print))
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8


def is_written_in_python(class_: type) -> bool:
    return class_.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE


def is_patched(class_: type) -> bool:
    bases = filter(is_written_in_python, class_.__mro__)
    return any(_is_foreign(member) for base in bases for member in vars(base).values())


def _is_foreign(member: object) -> bool:
    class_ = type(member)
    if class_ is FunctionType:
        return not member.__code__.co_filename.startswith(_OWN_FILES)  # type: ignore[attr-defined]
    if class_ in (property, classmethod, staticmethod):
        return _is_foreign(getattr(member, "fget" if class_ is property else "__func__"))
    if class_ in (_CACHE, functools.cached_property):
        return _is_foreign(vars(member).get("__wrapped__" if class_ is _CACHE else "func"))
    is_plain = class_.__module__ in _PLAIN_HOMES or issubclass(class_, type)
    return not is_plain and (callable(member) or hasattr(class_, "__get__"))
