"""Names for functions and classes that hold between runs, and the stand-ins of CPython's own."""

import functools
import os
import sys
import time
from importlib import import_module
from types import (
    BuiltinFunctionType,
    ClassMethodDescriptorType,
    CodeType,
    FunctionType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any

from runner import cache
from runner.isolation import unseen
from runner.managed.marks import STAND_INS
from runner.managed.runtime.layout import FALSE, NONE, TRUE
from runner.managed.runtime.subset import Value
from runner.managed.storage import Key
from runner.patches import is_written_in_python

OWN = __package__
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_LIBRARY_FILES = STANDARD_LIBRARY, "<frozen posixpath>", "<frozen _collections_abc>"
DESCRIPTORS = (MethodDescriptorType, WrapperDescriptorType, ClassMethodDescriptorType)
_LIBRARY = {
    **{name: name for name in ("collections", "itertools", "functools", "random", "enum", "copy")},
    **{name: name for name in ("decimal", "fractions", "json", "statistics")},
    "_functools": "functools",
    "operator": "functools",
    "_operator": "operator",
    "_random": "random",
    "_bisect": "searching",
    "heapq": "searching",
    "_heapq": "searching",
    "_collections": "collections",
    "array": "arrays",
    "dataclasses": "copy",
    "numpy": "vectors",
    "_csv": "csv",
    "csv": "csv",
    "re": "patterns",
    "queue": "queues",
    "logging": "logging",
    "contextlib": "contexts",
    "_hashlib": "output",
}
"""For a real module, the one of ours that has its stand-ins."""
_BUILTINS = ("builtins", "files", "buffers", "output", "arrays", "complex_numbers", "enum", "views")
_PLAIN_MODULES = ("collections.abc", "colorsys", "difflib", "textwrap", "urllib.parse")
"""These are compiled from their own source, classes and all."""
_PLAIN_FUNCTIONS = (
    "contextlib.contextmanager.",
    "csv.",
    "functools.",
    "html.escape",
    "random.",
    "statistics.median_",
    "typing.cast",
)
_CACHE = type(functools.cache(print))
_loaded: set[str] = set()
_fingerprints: dict[int, tuple[CodeType, str]] = {}


class Marker:
    """The class of the markers that stand for the runtime's `MISSING` and `UNSUPPORTED`."""


ABSENT, UNUSABLE = Marker(), Marker()


def is_own(function: FunctionType) -> bool:
    return str(function.__globals__.get("__name__")).startswith(f"{OWN}.")


def listed_name(namespace: dict[str, Any]) -> str | None:
    """The name in `sys.modules` of the module that has these globals."""
    name = str(namespace.get("__name__"))
    names = (name, "_collections_abc") if name == "collections.abc" else (name,)
    return next(
        (n for n in names if getattr(sys.modules.get(n), "__dict__", None) is namespace), None
    )


def library_name(value: Any) -> str | None:
    """The qualified name of a function or a class that comes with Python or NumPy."""
    class_ = type(value)
    module: str | None
    if class_ in DESCRIPTORS:
        return f"{library_name(value.__objclass__)}.{value.__name__}"
    if class_ is BuiltinFunctionType and isinstance(value.__self__, type):
        return f"{library_name(value.__self__)}.{value.__name__}"
    if class_ is BuiltinFunctionType and type(value.__self__) is ModuleType:
        module, name = value.__self__.__name__, value.__name__
        module = "numpy" if module.startswith("numpy.") else module
    elif class_ is FunctionType and value.__code__.co_filename.startswith(_LIBRARY_FILES):
        module, name = value.__globals__.get("__name__"), value.__code__.co_qualname
    elif issubclass(class_, type) and _comes_with_python(value):
        module, name = value.__module__, value.__qualname__
    elif class_.__module__ == "numpy" and class_.__name__ in ("ufunc", "_ArrayFunctionDispatcher"):
        module, name = getattr(value, "__module__", "numpy"), value.__name__
    else:
        return None
    return name if module == "builtins" else f"{module}.{name}"


def is_from_plain_module(value: object) -> bool:
    owners = tuple(f"{name}." for name in (*_PLAIN_MODULES, "statistics.NormalDist"))
    return f"{library_name(value)}.".startswith(owners)


def has_plain_source(function: FunctionType) -> bool:
    name = library_name(function) or ""
    return name.startswith(_PLAIN_FUNCTIONS) or is_from_plain_module(function)


def _comes_with_python(class_: type) -> bool:
    module = str(class_.__module__)  # It may be a descriptor that serves the instances.
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    is_ours = module.startswith(f"{OWN}.library.")
    is_builtin = not is_written_in_python(class_) or class_ is time.struct_time
    return is_ours or is_builtin or file.startswith(STANDARD_LIBRARY)


def stand_in_for(value: object) -> Any:
    is_typed_dict = type(value) is getattr(sys.modules.get("typing"), "_TypedDictMeta", None)
    if (name := "typing.TypedDict" if is_typed_dict else library_name(value)) is None:
        return None
    if name == "decimal.Decimal" and is_written_in_python(value):  # type: ignore[arg-type]
        return None  # `_pydecimal` borrows the name, and has a context of its own.
    if not _loaded:
        _load(*_BUILTINS)
    _load(_LIBRARY.get(name.partition(".")[0], "builtins"))
    found = STAND_INS.get(name)
    if isinstance(found, type) and not isinstance(value, type):
        return STAND_INS.get(f"{name}()")  # A function that has the name of the class it makes.
    return found


def _load(*modules: str) -> None:
    for module in modules:
        if module not in _loaded:
            _loaded.add(module)
            with unseen():
                import_module(f"{OWN}.library.{module}")


def function_for(value: object) -> FunctionType | None:
    """The Python function or routine that runs when this is called."""
    stand_in = stand_in_for(value) or value
    if type(value) is _CACHE and is_from_plain_module(inner := vars(value).get("__wrapped__")):
        stand_in = inner  # A library's own cache only saves time.
    return stand_in if type(stand_in) is FunctionType else None


def method_parts(value: Any) -> tuple[object, object] | None:
    if type(value) is MethodType:
        return value.__func__, value.__self__
    if issubclass(type(value), BuiltinFunctionType | MethodWrapperType) and not isinstance(
        value.__self__, ModuleType | type | None
    ):
        bases = (vars(base).get(value.__name__) for base in type(value.__self__).__mro__)
        return next((found for found in bases if type(found) in DESCRIPTORS), None), value.__self__
    return None


def is_routine_module(function: FunctionType) -> bool:
    return function.__module__.startswith(f"{OWN}.runtime.") if is_own(function) else False


def defaults_of(function: FunctionType) -> tuple[tuple[object, ...] | None, dict[str, Any] | None]:
    """Those of a routine are words, and are given here as the values that they stand for."""
    if not is_routine_module(function):
        return function.__defaults__, function.__kwdefaults__
    values = {0: ABSENT, NONE: None, FALSE: False, TRUE: True}
    code, given = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[code.co_argcount - len(given) : code.co_argcount]
    kinds = function.__annotations__
    positional = (values[d] if kinds[n] is Value else d for n, d in zip(names, given, strict=True))
    keywords = {name: values[word] for name, word in (function.__kwdefaults__ or {}).items()}
    return tuple(positional) or None, keywords or None


def default_names(function: FunctionType) -> tuple[int, tuple[str, ...]]:
    return len(function.__defaults__ or ()), tuple(function.__kwdefaults__ or ())


def fingerprint(code: CodeType) -> str:
    if id(code) not in _fingerprints:
        names = (
            code.co_names,
            code.co_varnames,
            code.co_cellvars,
            code.co_freevars,
            code.co_qualname,
        )
        counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
        described = repr((names, counts, code.co_firstlineno, [*map(_literal, code.co_consts)]))
        tables = code.co_code, code.co_exceptiontable, code.co_linetable
        _fingerprints[id(code)] = code, cache.digest(described, *tables)
    return _fingerprints[id(code)][1]


def _literal(constant: object) -> object:
    match constant:
        case CodeType():
            return fingerprint(constant)
        case frozenset():
            return sorted(map(repr, constant))
        case bool() | None | float() | complex() | str() | bytes() | tuple() | slice():
            return constant
        case int():
            return hex(constant)
    return type(constant).__name__


def is_generated(function: FunctionType) -> bool:
    """Whether `dataclasses` or `namedtuple` may have written it."""
    inner = vars(function).get("__wrapped__", function)
    is_wrapped_by_library = function.__code__.co_filename.startswith(STANDARD_LIBRARY)
    code = getattr(inner if is_wrapped_by_library else function, "__code__", None)
    return code is not None and code.co_filename == "<string>" and "." in function.__qualname__


def key_of_code(code: CodeType, namespace: dict[str, Any]) -> Key:
    module = str(namespace.get("__name__"))
    is_ours = module.startswith(f"{OWN}.")
    return module, code.co_qualname, str(code.co_firstlineno) if is_ours else fingerprint(code)


def key_of_function(function: FunctionType) -> Key:
    if is_generated(function):
        inner = vars(function).get("__wrapped__", function)
        return str(function.__module__), function.__qualname__, fingerprint(inner.__code__), "made"
    return key_of_code(function.__code__, function.__globals__)


def key_of_class(class_: type) -> Key:
    return str(class_.__module__), class_.__qualname__


def token_of(value: object) -> object:
    """What code may assume of a global that it does not assign, or None."""
    if type(value) is ModuleType:
        return "module", value.__name__
    if function := function_for(value):
        return "function", key_of_function(function), default_names(function)
    if isinstance(value, type):
        return "class", key_of_class(value)
    if (parts := method_parts(value)) and function_for(parts[0]):
        return "method", token_of(parts[0])
    if type(value) is int:
        return "int", value
    return None


def is_data(value: object) -> bool:
    """Whether a round might change it."""
    is_code = isinstance(value, ModuleType | type | FunctionType) or library_name(value)
    return not (is_code or value is None or type(value) in (bool, int, float, str, bytes, Marker))
