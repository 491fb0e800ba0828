"""Pickles what rounds can reach as it really is, and runs none of the script's code to do so.

Data goes as results do on their way back. cloudpickle writes code objects and descriptors. Its
functions and classes would lose shared cells and `__slots__`, so those are taken apart here.
"""

import abc
import decimal
import gc
import io
import sys
from collections.abc import Callable, Collection
from enum import Enum
from types import (
    CellType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import cloudpickle

from runner.coordinator.executors.python.copies import rebuilding
from runner.coordinator.executors.python.copies.libraries import Libraries
from runner.cpython.retyping import is_from_class_statement
from runner.purity import Reach, Untransportable
from runner.purity.arrays import is_mapped, overlapping
from runner.purity.asides import STREAMS
from runner.purity.packages import Standing, words
from runner.purity.storage import Storage, short_name
from runner.purity.transport import IdentityPickler, Reconstruction, reduction_of, structure_of

Reducer = Callable[[Any], Any]

_VALUES = frozenset({int, float, complex, bool, tuple, frozenset, range, type(None), CodeType})
_PICKLED_WELL = words(
    """
    property classmethod staticmethod getset_descriptor member_descriptor wrapper_descriptor
    method-wrapper collections._tuplegetter dataclasses._FIELD_BASE decimal.Context
    functools.partial operator.attrgetter operator.itemgetter operator.methodcaller
    types.GenericAlias types.UnionType typing.TypeVar typing.Union
    """
)
_LAYOUT = words("__module__ __slots__ __orig_bases__")
_MADE_WITH_CLASS = words("_abc_impl __slotnames__")
_OF_FUNCTIONS = ("__name__", "__qualname__", "__module__", "__doc__", "__dict__", "__defaults__")
_ANNOTATIONS = "__annotate__" if sys.version_info >= (3, 14) else "__annotations__"
_OTHERS: dict[str, Reducer] = {
    "mappingproxy": lambda proxy: (rebuilding.proxy, tuple(gc.get_referents(proxy))),
    "struct.Struct": lambda packer: (rebuilding.packer, (packer.format,)),
}


class CopyPickler(IdentityPickler):
    """Writes a value, and then each module's variables, since those lead back to everything.

    What a round must not touch goes as a blank stand-in, for the other side to trap.
    """

    dispatch_table = cloudpickle.Pickler.dispatch_table

    def __init__(
        self,
        file: io.BytesIO,
        reach: Reach,
        libraries: Libraries,
        reduce_own: Reducer,
        unbound: Collection[tuple[int, str | None]],
        merges_equals: bool,
    ) -> None:
        """`unbound` has the addresses of cells, and of namespaces with a name, to be left empty.

        If it `merges_equals`, the bytes do not depend on which equal texts are one object.
        """
        super().__init__(file, {}, None)
        self._reach, self._libraries, self._reduce_own = reach, libraries, reduce_own
        self._unbound = unbound
        self._equals: dict[object, object] | None = {} if merges_equals else None
        self._unfilled: list[dict[str, Any]] = []
        self._stand_ins: list[tuple[str, object]] = []
        hidden = reach.walk.stored[Storage.HIDDEN]
        self._barred = {id(each): short_name(type(each)) for each in hidden}
        self._barred |= {id(each): name for name, each in reach.forbidden}
        self._special: dict[int, Reconstruction] = {}
        self._substitute(decimal.getcontext(), decimal.getcontext)
        for name in reversed(STREAMS):
            if (stream := getattr(sys, name)) is not None:
                self._substitute(stream, rebuilding.library_variable, "sys", name)
        for module in list(sys.modules.values()):
            if isinstance(module, ModuleType):
                self._substitute(vars(module), vars, module)

    def dump_all(self, value: object) -> None:
        """The last pickle is of the stand-ins, with their names."""
        self.dump(value)
        while self._unfilled:
            self.dump(self._variables_of(self._unfilled.pop()))
        self.dump(self._stand_ins)

    def existing(self) -> dict[int, object]:
        """The script's objects that have been written, by their numbers in the memo."""
        found = {}
        for number, each in self.memo.copy().values():
            original = each.original if type(each) is Reconstruction else each
            if id(original) in self._reach.walk.objects or _is_code(original):
                found[number] = original
        return found

    def persistent_id(self, each: Any) -> object:
        cls, address = type(each), id(each)
        if cls is str or cls is bytes:
            return None if self._equals is None else self._equals.setdefault((cls, each), each)
        if (cls not in _VALUES or (cls is float and each != each)) and address not in self._special:
            if name := self._barred.get(address):
                self._substitute(each, SimpleNamespace)
                self._stand_ins.append((name, each))
            elif _is_plain_dtype(each):
                each = sys.modules["numpy"].dtype(each.char)
                return self._special.get(id(each)) or self._substitute(each, type(each))
            elif not self._is_for_reducer(each) and (at := self._libraries.variable_holding(each)):
                self._substitute(each, rebuilding.library_variable, *at)
        return self._special.get(address) or super().persistent_id(each)

    def reducer_override(self, each: Any) -> Any:
        cls = type(each)
        if (own := self._reduce_own(each)) is not NotImplemented:
            return own
        if issubclass(cls, type):
            return self._class(each)
        if cls is FunctionType:
            return self._function(each)
        if cls is CellType:
            return self._cell(each)
        if issubclass(cls, ModuleType):
            return self._module(each)
        name, standing = short_name(cls), self._reach.packages.standing(cls.__module__)
        if name in _PICKLED_WELL:
            return NotImplemented
        if standing in (Standing.RUNNER, Standing.TRUSTED):
            return reduction_of(each) if cls is Reconstruction else NotImplemented
        if name == "functools._lru_cache_wrapper":
            return _cache(each)
        if name in _OTHERS:
            return _OTHERS[name](each)
        if name in ("thread.lock", "thread.RLock") and repr(each).startswith("<unlocked"):
            return rebuilding.lock, (name == "thread.RLock",)
        if issubclass(cls, Enum) and not self._libraries.has(cls.__module__):
            return structure_of(each)
        return reduction_of(self._owning(each) if name == "numpy.ndarray" else each)

    def _substitute(self, original: object, make: object, *arguments: object) -> Reconstruction:
        self._special[id(original)] = recipe = Reconstruction(original, make, arguments)
        return recipe

    def _is_for_reducer(self, each: Any) -> bool:
        """Whether it goes by its own name or by value, whichever library holds it."""
        if _is_code(each):
            owner = each.__globals__.get("__name__") if type(each) is FunctionType else None
            is_theirs = self._libraries.has(owner or getattr(each, "__module__", None))
            return not is_theirs or self._libraries.is_found_by_name(each)
        return issubclass(type(each), ModuleType)

    def _owning(self, array: Any) -> Any:
        """An array over another library's memory, as Arrow gives, goes with cells of its own."""
        ndarray = type(array)
        is_foreign = array.base is not None and not isinstance(array.base, ndarray | bytes)
        if not is_foreign or not array.flags.forc or is_mapped(array):
            return array
        buffers = [e for _, e in self._reach.forbidden if isinstance(e, ndarray | bytearray)]
        if overlapping(array, buffers):
            return array
        copy = array.copy("K")
        copy.flags.writeable = array.flags.writeable
        return copy

    def _module(self, module: ModuleType) -> Any:
        name = vars(module).get("__name__", "")
        is_imported = sys.modules.get(name) is module
        if is_imported and self._libraries.has(name):
            return rebuilding.library, (name,)
        if type(module) is not ModuleType or not is_imported:
            raise Untransportable(f"the module `{name}`, which was not made by `import`")
        self._unfilled.append(vars(module))
        return rebuilding.module, (name,)

    def _variables_of(self, variables: dict[str, Any]) -> tuple[Any, dict[str, Any], list[str]]:
        """The namespace, the variables that the code spells, and the names of the others."""
        known = self._reach.walk.namespaces.get(id(variables))
        sent, others = {}, []
        for name, value in variables.items():
            is_special = name.startswith("__")
            if (id(variables), name) in self._unbound:
                continue
            if (known and name in known.followed) or (is_special and type(value) is str):
                sent[name] = value
            elif not is_special:
                others.append(name)
        return variables, sent, others

    def _function(self, function: Any) -> Any:
        variables = function.__globals__
        is_theirs = self._libraries.has(variables.get("__name__"))
        if is_theirs and self._libraries.is_found_by_name(function):
            return NotImplemented
        if id(variables) not in self._special:
            self._substitute(variables, rebuilding.namespace)
            self._unfilled.append(variables)
        names = (*_OF_FUNCTIONS, "__kwdefaults__", _ANNOTATIONS)
        state = {name: getattr(function, name) for name in names}
        parts = function.__code__, variables, function.__closure__
        return rebuilding.function, parts, state, None, None, rebuilding.set_attributes

    def _cell(self, cell: CellType) -> Any:
        is_empty = (id(cell), None) in self._unbound or not gc.get_referents(cell)
        state = {} if is_empty else {"cell_contents": cell.cell_contents}
        return rebuilding.cell, (), state, None, None, rebuilding.set_attributes

    def _class(self, cls: Any) -> Any:
        if self._libraries.is_found_by_name(cls) or cls is type(None):
            return NotImplemented
        if not is_from_class_statement(cls):
            raise Untransportable(f"the compiled class `{short_name(cls)}`")
        for base in cls.__mro__[1:]:
            if "__init_subclass__" in vars(base) and not self._libraries.has(base.__module__):
                raise Untransportable(f"`{cls.__name__}`, whose base has `__init_subclass__`")
        members = {
            name: value
            for name, value in vars(cls).items()
            if name not in _MADE_WITH_CLASS and not _is_slot_of(cls, value)
        }
        layout = {name: members.pop(name) for name in sorted(_LAYOUT & members.keys())}
        layout["__qualname__"] = cls.__qualname__
        references = vars(abc)["_get_dump"](cls)[0] if isinstance(cls, abc.ABCMeta) else ()
        state = members, [reference() for reference in references]
        parts = type(cls), cls.__name__, cls.__bases__, layout
        return rebuilding.blank_class, parts, state, None, None, rebuilding.fill_class


def _cache(cached: Any) -> Any:
    """A bounded one goes empty, since any use of it makes a batch unclean."""
    size, is_typed = cached.cache_parameters().values()
    state = vars(cached), rebuilding.calls_in(cached) if size is None else {}
    parts = cached.__wrapped__, size, is_typed
    return rebuilding.cache, parts, state, None, None, rebuilding.fill_cache


def _is_code(each: object) -> bool:
    return type(each) is FunctionType or issubclass(type(each), type)


def _is_slot_of(cls: type, member: Any) -> bool:
    is_slot = type(member) in (GetSetDescriptorType, MemberDescriptorType)
    return is_slot and member.__objclass__ is cls


def _is_plain_dtype(each: Any) -> bool:
    """NumPy has one object for each of these, but pickle makes others."""
    if type(each).__module__ != "numpy.dtypes":
        return False
    return each.kind in "biufc" and each.isnative and each.metadata is None
