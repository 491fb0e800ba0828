"""Finds every object that some code can get at.

A module's variables are followed only where the code spells their names. That keeps the walk small
whatever is loaded. Each layer of objects is handled class by class, in bulk.
"""

import dis
import gc
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import chain
from math import inf
from types import CodeType, ModuleType
from typing import Any

from runner.cpython.retyping import is_from_class_statement
from runner.purity.obstacles import TooLarge
from runner.purity.packages import LISTED_LIBRARIES, Packages, Standing, package_of, words
from runner.purity.storage import Storage, dict_descriptor, native_base, storage_of

# Code that spells one of these may find any of its globals, or any module.
_FINDS_GLOBALS = words("globals eval exec __globals__ f_globals")
_FINDS_MODULES = words("modules import_module __import__")
_IMPORT = dis.opmap["IMPORT_NAME"]
_LOAD_GLOBAL = dis.opmap["LOAD_GLOBAL"]
_OPERATIONS_ON_GLOBALS = words(
    "LOAD_GLOBAL STORE_GLOBAL DELETE_GLOBAL LOAD_NAME STORE_NAME LOAD_FROM_DICT_OR_GLOBALS"
)
_ON_GLOBALS = re.compile(
    b"[%s]"
    % re.escape(bytes(dis.opmap[name] for name in _OPERATIONS_ON_GLOBALS & dis.opmap.keys()))
)
_MOST_NAMES_IN_A_BYTE = 128
_WORD = re.compile(r"[^\W\d]\w*")
_LONGEST_EXPRESSION = 200

_NEVER_FOLLOWED = words("__builtins__ __loader__ __spec__ __warningregistry__")

# What the listed libraries work out on first use, and keep on an instance.
CACHED_ATTRIBUTES = words(
    "_cache _item_cache _cacher _ufunc _has_sorted_indices _has_canonical_format"
)


@dataclass
class Namespace:
    """The variables of a module."""

    variables: dict[str, Any]
    name: str
    standing: Standing
    followed: set[str] = field(default_factory=set)
    is_held: bool = False
    """Whether the module itself is in reach, so that any code may take an attribute from it."""


class HeapWalk:
    def __init__(
        self, roots: Iterable[object], ends: Iterable[object], packages: Packages, most: float = inf
    ) -> None:
        """`ends` are objects to go no further than. Raises TooLarge past `most` objects."""
        self.packages = packages
        self.objects: dict[int, Any] = {id(end): end for end in ends}
        self.met_ends: set[int] = set()
        self.stored: defaultdict[Storage, list[Any]] = defaultdict(list)
        self.namespaces: dict[int, Namespace] = {}
        self.attributes: list[dict[str, Any]] = []
        """The `__dict__`s in which a listed library may keep caches."""
        self.foreign_classes: list[type] = []
        """Those whose instances hide their state in an extension that nobody has vouched for."""
        self.names: set[str] = set()
        """All that the code spells."""
        self.users_names: set[str] = set()
        self._ends = set(self.objects)
        self._codes: set[tuple[int, int]] = set()
        self._classes: dict[type, tuple[Storage, Any]] = {}
        self._modules = {
            id(vars(module)): module
            for module in list(sys.modules.values())
            if type(module) is ModuleType
        }
        self.objects[id(sys.modules)] = sys.modules
        self._next = list(roots)
        while self._next:
            while self._next:
                if len(self.objects) + len(self._next) > most:
                    raise TooLarge
                self._visit_layer()
            for namespace in list(self.namespaces.values()):
                if namespace.is_held:
                    self._follow_attributes(namespace)

    def _visit_layer(self) -> None:
        fresh = dict(zip(map(id, self._next), self._next, strict=True))
        self._next = []
        self.met_ends |= fresh.keys() & self._ends
        for address in fresh.keys() & self.objects.keys():
            del fresh[address]
        self.objects.update(fresh)
        for address in fresh.keys() & self._modules.keys():
            del fresh[address]
            self._next.append(self._modules[address])
        by_class = defaultdict(list)
        for each in fresh.values():
            by_class[type(each)].append(each)
        for cls, instances in by_class.items():
            self._visit(cls, instances)

    def _visit(self, cls: type, instances: list[Any]) -> None:
        if cls not in self._classes:
            self._classes[cls] = storage_of(cls, self.packages), dict_descriptor(cls)
            if self._classes[cls][0] is not Storage.NOTHING or is_from_class_statement(cls):
                self._next.append(cls)
        storage, descriptor = self._classes[cls]
        match storage:
            case Storage.NOTHING:
                if cls in (datetime, time):  # Arithmetic asks whether two zones are one object.
                    self._next += (each.tzinfo for each in instances)
                return
            case Storage.MODULE:
                for module in instances:
                    self._namespace(vars(module)).is_held = True
                return
            case Storage.CLASS:
                instances = list(filter(self._visit_class, instances))
            case Storage.FUNCTION:
                instances = list(filter(self._visit_function, instances))
            case Storage.BUILTIN:
                instances = list(filter(self._visit_builtin, instances))
            case Storage.CACHE:
                instances = list(filter(self._visit_cache, instances))
            case Storage.BITS:
                self._next += (bits.seed_seq for bits in instances)
            case Storage.HIDDEN | Storage.PRINTED:
                pass
            case _:
                if descriptor:
                    self._visit_attributes(cls, list(map(descriptor.__get__, instances)))
                self._next += gc.get_referents(*instances)
                self._next += _unreported(storage, cls, instances)
        self.stored[storage] += instances

    def _visit_attributes(self, cls: type, dicts: list[dict[str, Any]]) -> None:
        if package_of(cls.__module__) not in LISTED_LIBRARIES:
            self._next += dicts
            return
        self.attributes += dicts
        for attributes in dicts:
            self.objects[id(attributes)] = attributes
            for name, value in attributes.items():
                if name not in CACHED_ATTRIBUTES:
                    self._next.append(value)
                elif type(value) is dict:
                    self.objects[id(value)] = value

    def _visit_class(self, cls: type) -> bool:
        """Whether its attributes are to be compared."""
        standing = self.packages.standing(cls.__module__)
        if not standing.is_checked:
            return standing is Standing.LISTED and is_from_class_statement(cls)
        standing = self.packages.standing(native_base(cls).__module__)
        if standing in (Standing.LIBRARY, Standing.USER) and not issubclass(cls, BaseException):
            self.foreign_classes.append(cls)
        if not is_from_class_statement(cls):
            return False
        self._next += (*cls.__bases__, *vars(cls).values())
        return True

    def _visit_function(self, function: Any) -> bool:
        variables, code = function.__globals__, function.__code__
        standing = self.packages.standing(variables.get("__name__"))
        if standing.is_checked:
            if (id(code), id(variables)) not in self._codes:
                self._codes.add((id(code), id(variables)))
                self._read(code, self._namespace(variables))
                self._namespace(function.__builtins__).is_held = True
        elif not self.packages.standing(function.__module__).is_checked:
            if "<locals>" not in function.__qualname__:
                return False
        elif standing is Standing.RUNNER:
            self._next.append(vars(function).get("__wrapped__"))
            return False
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        if not standing.is_checked:
            cells.pop("repr_running", None)  # A guard against cycles, which is empty between calls.
        self._next += (*cells.values(), function.__defaults__, function.__kwdefaults__)
        self._next.append(vars(function))
        return True

    def _visit_builtin(self, function: Any) -> bool:
        """Whether it is a method, which is as safe as the object that it is bound to."""
        if function.__module__ is None:
            self._next.append(getattr(function, "__self__", None))
            return True
        if self.packages.standing(function.__module__) in (Standing.LIBRARY, Standing.USER):
            self.stored[Storage.HIDDEN].append(function)
        return False

    def _visit_cache(self, cached: Any) -> bool:
        wrapped = vars(cached).get("__wrapped__")
        standing = self.packages.standing(getattr(wrapped, "__module__", None))
        self._next.append(wrapped)
        if standing.is_checked:
            self._next += gc.get_referents(cached)
        return standing.is_checked or "cache_info" in self.users_names

    def _read(self, code: CodeType, namespace: Namespace) -> None:
        names: set[str] = set()
        variables: set[str] = set()
        texts: set[str] = set()
        imports = False
        codes = [code]
        for part in codes:
            names.update(part.co_names)
            variables.update(_globals_of(part))
            imports = imports or _IMPORT in part.co_code[::2]
            for constant in part.co_consts:
                if type(constant) is CodeType:
                    codes.append(constant)
                elif type(constant) is str and len(constant) < _LONGEST_EXPRESSION:
                    texts.add(constant)
        if imports or names & _FINDS_MODULES:
            self._visit_imports(names | texts, namespace)
        self._follow(namespace, variables)
        if names & _FINDS_GLOBALS:
            self._follow(namespace, [*namespace.variables, *texts])
        # Text may be a name for `getattr`, or an expression that a library evaluates.
        self.names |= names | texts
        if namespace.standing is Standing.USER:
            self.users_names |= names | texts
            expressions = " ".join(text for text in texts if "@" in text)
            self._follow(namespace, _WORD.findall(expressions))

    def _visit_imports(self, names: set[str], namespace: Namespace) -> None:
        parts = namespace.name.split(".")
        prefixes = ["", *(".".join(parts[: end + 1]) + "." for end in range(len(parts)))]
        wanted = {prefix + name for prefix in prefixes for name in names}
        wanted |= {name.partition(".")[0] for name in wanted}
        self._next += map(sys.modules.get, wanted & sys.modules.keys())

    def _namespace(self, variables: dict[str, Any]) -> Namespace:
        if id(variables) not in self.namespaces:
            name = str(variables.get("__name__", "__main__"))
            self.objects[id(variables)] = variables
            self.namespaces[id(variables)] = Namespace(
                variables, name, self.packages.standing(name)
            )
        return self.namespaces[id(variables)]

    def _follow_attributes(self, namespace: Namespace) -> None:
        spelled = namespace.variables.keys() & self.names
        if namespace.standing in (Standing.USER, Standing.LIBRARY):
            self._follow(namespace, namespace.variables)
        elif namespace.standing is not Standing.RUNNER:
            self._follow(namespace, (n for n in spelled if n[:1] != "_" or n in self.users_names))

    def _follow(self, namespace: Namespace, names: Iterable[str]) -> None:
        new = set(names) - namespace.followed - _NEVER_FOLLOWED
        namespace.followed |= new
        self._next += map(namespace.variables.get, new)


def _globals_of(code: CodeType) -> Iterable[str]:
    """Those of its names that are not only attributes."""
    operations, arguments = code.co_code[::2], code.co_code[1::2]
    if len(code.co_names) > _MOST_NAMES_IN_A_BYTE:
        return code.co_names
    return (
        code.co_names[arguments[found.start()] >> (operations[found.start()] == _LOAD_GLOBAL)]
        for found in _ON_GLOBALS.finditer(operations)
    )


def _unreported(storage: Storage, cls: type, instances: list[Any]) -> Iterable[object]:
    """What the instances hold, and do not show to the garbage collector."""
    match storage:
        case Storage.MAPPING:
            return chain.from_iterable(map(dict.keys, instances))
        case Storage.WEAK:
            return map(native_base(cls).__call__, instances)
        case Storage.VARIABLE:
            return (variable.get(None) for variable in instances)
        case Storage.BUFFER if cls is memoryview:
            return chain.from_iterable(map(gc.get_referents, gc.get_referents(*instances)))
        case Storage.BUFFER if package_of(cls.__module__) == "numpy":
            return (record.base for record in instances)
        case Storage.ARRAY:
            return chain.from_iterable(map(inside_array, instances))
    return ()


def inside_array(array: Any) -> list[object]:
    ndarray = sys.modules["numpy"].ndarray
    inside = [array.base] if isinstance(array.base, ndarray | bytearray | memoryview) else []
    if array.dtype.hasobject:
        inside += ndarray.view(array, ndarray).ravel().tolist()
    return inside
