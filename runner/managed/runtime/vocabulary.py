"""The numbers that the runtime, the compiler and the host all use for names, classes and stops."""

import math
import operator
from collections import Counter, OrderedDict, defaultdict
from enum import IntEnum
from types import CellType, FunctionType, GeneratorType, MethodType, NoneType
from typing import Any

OPERATORS = (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"),
    *("lshift", "rshift", "and", "or", "xor", "matmul"),
)
ADD, SUB, MUL, DIV, FLOOR_DIV, MOD, POW, LEFT, RIGHT, AND, OR, XOR, MATMUL = range(len(OPERATORS))
REFLECTED, IN_PLACE = len(OPERATORS), 2 * len(OPERATORS)
LT, LE, EQ, NE, GE, GT = range(3 * len(OPERATORS), 3 * len(OPERATORS) + 6)
"""In this order, so that the reflection of an ordering is as far from the other end."""

SPECIAL_NAMES = (
    *(f"__{form}{name}__" for form in ("", "r", "i") for name in OPERATORS),
    *(f"__{name}__" for name in ("lt", "le", "eq", "ne", "ge", "gt", "neg", "pos", "invert")),
    *(f"__{name}__" for name in ("abs", "bool", "len", "hash", "index", "int", "float", "round")),
    *(f"__{name}__" for name in ("getitem", "setitem", "delitem", "contains", "iter", "next")),
    *(f"__{name}__" for name in ("call", "new", "init", "str", "repr", "format")),
    *("_member_map_", "<members>"),
)
"""The attributes that the runtime looks up by itself. A program's own names follow them."""


def special(name: str) -> int:
    return SPECIAL_NAMES.index(name)


class Unknown:
    """The class of values that stand for objects of many classes, such as opaque ones."""


KEYS, VALUES, ITEMS = (type(getattr({}, view)()) for view in ("keys", "values", "items"))
CLASSES: tuple[type, ...] = (
    *(Unknown, object, type, NoneType, bool, int, float, list, tuple, str, bytes, set, frozenset),
    *(dict, defaultdict, Counter, OrderedDict, KEYS, VALUES, ITEMS, range, slice),
    *(FunctionType, MethodType, CellType, GeneratorType),
    *(ValueError, KeyError, IndexError, StopIteration, AttributeError, AssertionError, TypeError),
)
"""Those that the runtime makes values of. A program's own classes follow them."""


def number_of(class_: type) -> int:
    return CLASSES.index(class_)


def _special_function(name: str) -> Any:
    return getattr(operator, name, None) or getattr(operator, f"__{name[3:]}", None)


class_name = operator.attrgetter("__class__.__name__")
reduced = operator.methodcaller("__reduce_ex__", 4)
MODULE_KEY, FROM_ISO = "__builtins__", "fromisoformat"
HELPERS: tuple[Any, ...] = (
    *map(_special_function, SPECIAL_NAMES[: special("__abs__") + 1]),
    *(operator.getitem, operator.contains, getattr, format, repr, str, int, float, bool, len),
    *(divmod, round, list, hash, math.fsum, math.dist, class_name, MODULE_KEY),
    *(reduced, FROM_ISO),
)
"""What the runtime leaves rare cases to. An operator's helper has the number of its name."""


def helper(function: object) -> int:
    return HELPERS.index(function)


class Request(IntEnum):
    """What the runtime asks of its host. These follow the helpers, and are methods of `Host`."""

    TICK = len(HELPERS)
    DESCRIBE = TICK + 1
    MAKE = TICK + 2
    RESTORE = TICK + 3
    IS_PURE = TICK + 4
    MEMBERS = TICK + 5
    IS_SUBCLASS = TICK + 6
    IS_IN_CLASS = TICK + 7
    FIELDS = TICK + 8


class Halt(IntEnum):
    """Why managed code gave up in the middle of a round."""

    NONE = 0
    CONSTRUCT = 1
    OPERANDS = 2
    OPAQUE = 3
    ATTRIBUTE = 4
    UNCOMPILED = 5
    ARGUMENTS = 6
    RAISED = 7
    UNBOUND = 8
    DEPTH = 9
    IDENTITY = 10
    CHANGED = 11
    MEMORY = 12
    CANCELLED = 13
    FRAGILE = 14
    UNEXPORTABLE = 15
    HOST = 16
    ENTANGLED = 17
    UNCLAIMED = 18


class Ending(IntEnum):
    """How a run of whole rounds ended."""

    HALTED = 0
    PAUSED = 1
    EXHAUSTED = 2
    BROKE = 3
    RETURNED = 4
