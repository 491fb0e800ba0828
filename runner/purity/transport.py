"""Brings a worker's results to the user's process, as the objects that Python would have made."""

import copy
import importlib
import io
import pickle
import struct
import sys
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable
from datetime import date
from enum import Enum
from functools import cache
from types import BuiltinFunctionType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, Self

from runner.cpython.sets import Arrangement, arrange, arrangement_of
from runner.purity.arrays import reduce_array
from runner.purity.obstacles import Stopped, Untransportable
from runner.purity.packages import LISTED_LIBRARIES, package_of, words
from runner.purity.storage import dict_descriptor, native_base, short_name

# C classes whose own way of pickling loses nothing.
_FAITHFUL = words(
    """
    object complex range slice ellipsis NotImplementedType array.array collections.deque
    decimal.Decimal datetime.date datetime.time datetime.datetime datetime.timedelta re.Pattern
    datetime.timezone zoneinfo.ZoneInfo types.SimpleNamespace time.struct_time os.stat_result
    random.Random pathlib.PosixPath pathlib.PurePosixPath logging.Logger logging.RootLogger
    """
)
_LARGEST_SHARED_INT = 256
_VALUES = (tuple, str, bytes, int, float)
_CONTAINERS = (list, dict, OrderedDict, defaultdict)


class Identities:
    """The objects that both sides have, each under a number that stands for it in a pickle."""

    def __init__(self, objects: dict[int, Any], numbers: dict[int, int] | None = None) -> None:
        """Without `numbers`, which maps addresses to them, an object's number is its address."""
        self._objects, self._numbers = objects, numbers

    @classmethod
    def of_copy(cls, objects: dict[int, Any]) -> Self:
        """For the objects of a pickle, by their numbers in its memo, which both sides have."""
        return cls(objects, {id(each): number for number, each in objects.items()})

    def __contains__(self, address: object) -> bool:
        return address in (self._objects if self._numbers is None else self._numbers)

    def among(self, addresses: Iterable[int]) -> list[Any]:
        """The objects that lie at any of these addresses, once each."""
        objects, numbers = self._objects, self._numbers
        if numbers is None:
            return [objects[each] for each in set(filter(objects.__contains__, addresses))]
        return [objects[numbers[each]] for each in set(filter(numbers.__contains__, addresses))]

    def dumps(self, value: object) -> bytes:
        file = io.BytesIO()
        try:
            IdentityPickler(file, self._objects, self._numbers).dump(value)
        except Untransportable:
            raise
        except (Exception, Stopped) as error:
            raise Untransportable(f"an object that cannot be pickled ({error})") from error
        return file.getvalue()

    def loads(self, data: bytes) -> Any:
        try:
            return _IdentityUnpickler(io.BytesIO(data), self._objects).load()
        except Exception as error:
            raise Untransportable(f"an object that cannot be unpickled ({error})") from error


class Reconstruction:
    """Stands in for an object that pickle would write by itself, and not faithfully."""

    def __init__(self, original: object, *reduced: Any) -> None:
        self.original, self.reduced = original, reduced


class _IdentityUnpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, objects: dict[int, Any]) -> None:
        super().__init__(file)
        self._objects = objects

    def persistent_load(self, token: Any) -> Any:
        return self._objects[token] if type(token) is int else token


class IdentityPickler(pickle.Pickler):
    def __init__(
        self, file: io.BytesIO, objects: dict[int, Any], numbers: dict[int, int] | None
    ) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._known, self._numbers = objects if numbers is None else numbers, numbers
        self._recipes: dict[int, Reconstruction] = {}

    def persistent_id(self, each: Any) -> object:
        if (cls := type(each)) is int and 0 <= each <= _LARGEST_SHARED_INT:
            return None
        if (address := id(each)) in self._known:
            return address if self._numbers is None else self._numbers[address]
        # A NaN equals only itself, so containers tell one from another.
        if cls is set or cls is frozenset or (cls is float and each != each):
            if address not in self._recipes:
                self._recipes[address] = (
                    Reconstruction(each, _float, (struct.pack("d", each),))
                    if cls is float
                    else Reconstruction(each, _set, (cls, list(each), arrangement_of(each)))
                )
            return self._recipes[address]
        return None

    def reducer_override(self, each: Any) -> Any:
        return reduction_of(each)


def reduction_of(each: Any) -> Any:
    """As `__reduce__` should have it, or NotImplemented if that has it right."""
    return _reducer(type(each))(each)  # type: ignore[arg-type]


def structure_of(each: object) -> Any:
    return _Structure(type(each))(each)


@cache
def _reducer(cls: type) -> Callable[[Any], Any]:
    native, name = native_base(cls), short_name(cls)
    is_listed = package_of(cls.__module__) in LISTED_LIBRARIES
    ancestors = set(map(short_name, cls.__mro__))
    if cls is Reconstruction:
        return lambda recipe: recipe.reduced
    if issubclass(cls, type) or cls is FunctionType:
        return _by_name
    if cls is BuiltinFunctionType or name.endswith(("method_descriptor", "_or_method")):
        return _as_usual
    if name == "datetime.IsoCalendarDate":  # It would pickle itself as a plain tuple.
        return lambda week: (_calendar_date, tuple(week))
    if cls is ModuleType:
        return _by_import
    if cls is MethodType:
        return lambda method: (_method, (method.__func__, method.__self__))
    if name == "numpy.ndarray":
        return reduce_array
    if hasattr(cls, "__next__") or hasattr(cls, "__del__") or "numpy.ndarray" in ancestors:
        return _refuse
    if name == "sklearn.Tree":
        return _without_views
    if is_listed and package_of(cls.__module__) == "pandas" and native is not tuple:
        return _by_copy
    if name in _FAITHFUL or issubclass(cls, Enum) or (is_listed and name != "numpy.void"):
        return _as_usual
    if native is object or native in _VALUES or native in _CONTAINERS:
        return _Structure(cls)
    return _refuse


def _as_usual(each: object) -> Any:
    return NotImplemented


def _refuse(each: object) -> Any:
    raise Untransportable(f"a `{short_name(type(each))}`")


def _by_name(each: Any) -> Any:
    if "<" in each.__qualname__:
        raise Untransportable(f"`{each.__qualname__}`, made in the round")
    return NotImplemented


def _by_import(module: ModuleType) -> Any:
    """The results of SciPy's tests hold the module of their arrays."""
    if sys.modules.get(module.__name__) is not module:
        return _refuse(module)
    return importlib.import_module, (module.__name__,)


def _without_views(tree: Any) -> Any:
    """A fitted tree gives its state as arrays over its own memory."""
    cls, arguments, state = tree.__reduce__()
    return cls, arguments, {name: copy.copy(value) for name, value in state.items()}


def _by_copy(table: Any) -> Any:
    """pandas copies on write, so a script cannot tell a view of a table from a copy."""
    if int(sys.modules["pandas"].__version__.partition(".")[0]) < 3:
        return _refuse(table)
    file = io.BytesIO()
    (pickler := _TablePickler(file)).dump(table)
    return _table, (file.getvalue(), pickler.cells)


class _TablePickler(pickle.Pickler):
    """Leaves the objects in a table's cells to the pickler outside, which keeps their identity."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.cells: dict[int, Any] = {}

    def persistent_id(self, each: Any) -> int | None:
        if type(each) is sys.modules["numpy"].ndarray and each.dtype.hasobject:
            self.cells[len(self.cells)] = each.copy("K")
            return len(self.cells) - 1
        return None


def _table(data: bytes, cells: dict[int, Any]) -> Any:
    return _IdentityUnpickler(io.BytesIO(data), cells).load()


class _Structure:
    """Sends what an instance really holds, and runs none of its class's code on either side."""

    def __init__(self, cls: type) -> None:
        self._class, self._native = cls, native_base(cls)
        self._dict = dict_descriptor(cls)
        self._slots = _slots(cls)

    def __call__(self, each: Any) -> Any:
        native: Any = self._native
        value = native.__getnewargs__(each) if native in _VALUES else ()
        items = None
        if native in _CONTAINERS:
            items = list.copy(each) if native is list else list(native.items(each))
        slots = {}
        for index, slot in enumerate(self._slots):
            try:
                slots[index] = slot.__get__(each)
            except AttributeError:
                continue
        state = self._dict.__get__(each) if self._dict else None, slots, items
        return _blank, (self._class, *value), state, None, None, _fill


@cache
def _slots(cls: type) -> list[Any]:
    members = (member for base in cls.__mro__ for member in vars(base).values())
    return [member for member in members if type(member) is MemberDescriptorType]


@cache
def _layout(cls: type) -> tuple[Any, Any]:
    return native_base(cls), dict_descriptor(cls)


def _blank(cls: Any, *value: object) -> Any:
    return _layout(cls)[0].__new__(cls, *value)


def _fill(each: Any, state: tuple[Any, dict[int, Any], Any]) -> None:
    attributes, slots, items = state
    cls: Any = type(each)
    native, descriptor = _layout(cls)
    if attributes is not None:
        descriptor.__set__(each, attributes)
    for index, value in slots.items():
        _slots(cls)[index].__set__(each, value)
    if native is list:
        list.extend(each, items)
    elif items:
        for key, value in items:
            native.__setitem__(each, key, value)


def _method(function: Any, owner: object) -> MethodType:
    return MethodType(function, owner)


def _calendar_date(year: int, week: int, day: int) -> object:
    return date.fromisocalendar(year, week, day).isocalendar()


def _float(packed: bytes) -> float:
    return float(struct.unpack("d", packed)[0])


def _set(cls: Any, keys: list[Any], arrangement: Arrangement) -> Any:
    arrange(items := cls(keys), keys, arrangement)
    return items
