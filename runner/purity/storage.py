"""Where the instances of a class keep their state, which decides how it is checked."""

from enum import Enum, auto
from types import GetSetDescriptorType
from typing import Any

from runner.cpython.retyping import is_from_class_statement
from runner.purity.packages import LISTED_LIBRARIES, Packages, Standing, package_of, words


class Storage(Enum):
    NOTHING = auto()
    """Immutable, a cache, or watched in another way."""
    FIXED = auto()
    """Referents that never change."""
    REFERENTS = auto()
    SEQUENCE = auto()
    MAPPING = auto()
    VIEW = auto()
    """Reads its one referent directly, whatever class that has by then."""
    BUFFER = auto()
    ARRAY = auto()
    FIELDS = auto()
    """Referents, and the C fields of the object itself."""
    PRINTED = auto()
    """What `repr` shows."""
    BITS = auto()
    """A bit generator of NumPy's."""
    FRAME_PART = auto()
    """One of the C objects inside a pandas table."""
    CACHE = auto()
    WEAK = auto()
    VARIABLE = auto()
    FUNCTION = auto()
    BUILTIN = auto()
    CLASS = auto()
    MODULE = auto()
    HIDDEN = auto()


# C classes, by package and name. Those of the standard library that are missing here are hidden.
_CLASSES = {
    Storage.NOTHING: """
        NoneType NotImplementedType ellipsis bool int float complex str bytes range code object
        getset_descriptor member_descriptor method_descriptor wrapper_descriptor fortran PyCapsule
        classmethod_descriptor abc._abc_data collections._tuplegetter re.Pattern struct.Struct
        decimal.Decimal datetime.date datetime.time datetime.datetime datetime.timedelta
        datetime.timezone datetime.tzinfo zoneinfo.ZoneInfo csv.Dialect json.Scanner json.Encoder
        typing.TypeVar typing.ParamSpec typing.TypeVarTuple typing.Generic typing.TypeAliasType
        typing.Union typing.NoDefaultType types.GenericAlias types.UnionType
        numpy._ArrayFunctionDispatcher pandas.BlockValuesRefs
        """,
    Storage.FIXED: """
        tuple frozenset slice method mappingproxy property classmethod staticmethod super re.Match
        operator.itemgetter operator.attrgetter operator.methodcaller functools.KeyWrapper
        numpy.ufunc
        """,
    Storage.REFERENTS: "ast.AST cell functools.partial types.SimpleNamespace thread._local",
    Storage.SEQUENCE: "list set collections.deque",
    Storage.MAPPING: "dict collections.OrderedDict collections.defaultdict",
    Storage.VIEW: """
        dict_keys dict_values dict_items odict_keys odict_values odict_items method-wrapper
        """,
    Storage.BUFFER: "bytearray memoryview array.array",
    Storage.ARRAY: "numpy.ndarray",
    Storage.FIELDS: "random.Random",
    Storage.PRINTED: "decimal.Context thread.lock thread.RLock",
    Storage.CACHE: "functools._lru_cache_wrapper",
    Storage.WEAK: "weakref.ReferenceType",
    Storage.VARIABLE: "contextvars.ContextVar",
    Storage.FUNCTION: "function",
    Storage.BUILTIN: "builtin_function_or_method builtin_method",
    Storage.CLASS: "type",
    Storage.MODULE: "module",
}
_BY_NAME = {name: storage for storage, names in _CLASSES.items() for name in names.split()}

# Written in Python, and immutable but for caches, or else watched in another way.
_SEALED = words("pathlib.PurePath logging.Logger logging.Manager")
# Immutable. pandas keeps its text in these.
_ARROW_DATA = words("pyarrow.Array pyarrow.ChunkedArray pyarrow.DataType pyarrow.Scalar")


def short_name(cls: type) -> str:
    package = package_of(cls.__module__)
    return cls.__name__ if package == "builtins" else f"{package}.{cls.__name__}"


def native_base(cls: type) -> type:
    """The C class that lays out the instances."""
    while is_from_class_statement(cls) and cls.__base__:
        cls = cls.__base__
    return cls


def dict_descriptor(cls: type) -> Any:
    """What gives an instance's `__dict__` without running any of the user's code, if it has one."""
    found = (vars(base).get("__dict__") for base in cls.__mro__)
    return next((each for each in found if type(each) is GetSetDescriptorType), None)


def storage_of(cls: type, packages: Packages) -> Storage:
    native = native_base(cls)
    name = short_name(native)
    standing = packages.standing(cls.__module__)
    ancestors = set(map(short_name, cls.__mro__))
    if issubclass(cls, type):
        return Storage.CLASS
    if standing is Standing.RUNNER or (standing is Standing.LISTED and ancestors & _SEALED):
        return Storage.NOTHING
    storage = _BY_NAME.get(name) or _by_family(native, ancestors, packages)
    if cls is not native and storage in (Storage.NOTHING, Storage.FIXED):
        return Storage.REFERENTS
    return storage


def _by_family(native: type, ancestors: set[str], packages: Packages) -> Storage:
    package = package_of(native.__module__)
    if issubclass(native, tuple):
        return Storage.FIXED
    if issubclass(native, BaseException):
        return Storage.REFERENTS
    if hasattr(native, "__next__"):
        return Storage.HIDDEN
    if native.__name__ in ("cython_function_or_method", "fused_cython_function"):
        return Storage.BUILTIN
    if package in packages.trusted and package not in LISTED_LIBRARIES:
        return Storage.NOTHING
    if ancestors & _ARROW_DATA:
        return Storage.NOTHING
    if package not in LISTED_LIBRARIES:
        return Storage.HIDDEN
    if "numpy.BitGenerator" in ancestors:
        return Storage.BITS
    if "numpy.void" in ancestors:  # A record may be a view, and its fields can be assigned.
        return Storage.BUFFER
    if ancestors & {"numpy.generic", "numpy.dtype"}:
        return Storage.NOTHING
    return Storage.FRAME_PART if package == "pandas" else Storage.FIELDS
