"""The functions that are done with an iterable by the time they return, and run no code of the
script's between two of its items. Rounds may be run ahead of them."""

import builtins
import collections
import math
import os
from types import FunctionType, ModuleType
from typing import NamedTuple

JOIN, STAR = "join", "*"
BUILTINS = frozenset(
    {"sum", "min", "max", "any", "all", "list", "set", "frozenset", "dict", "tuple", "sorted"}
)
TESTING = ("any", "all")
KEEPING_ALL = ("list", "tuple", "sorted", JOIN, STAR)
"""These take every item before they look at one."""
WITH_KEY = ("min", "max", "sorted")

_OBJECTS: dict[str, object] = {
    **{name: getattr(builtins, name) for name in BUILTINS},
    "fsum": math.fsum,
    "prod": math.prod,
    "Counter": collections.Counter,
}
_STATISTICS = frozenset(
    {"mean", "fmean", "geometric_mean", "harmonic_mean", "median", "median_low", "median_high"}
    | {"mode", "multimode", "stdev", "pstdev", "variance", "pvariance", "quantiles"}
)
_STATISTICS_FILE = os.path.join(os.path.dirname(collections.__path__[0]), "statistics.py")
NAMES = frozenset({*_OBJECTS, *_STATISTICS, JOIN})


class Consumer(NamedTuple):
    """A consumer's name as the script spells it. The script may have rebound that name."""

    name: str
    is_attribute: bool = False

    def is_found_in(self, value: object) -> bool:
        """Whether the name really means this consumer. This runs none of the script's code.

        `value` is the function itself, or the object of which it is an attribute.
        """
        if self.is_attribute:
            if self.name == JOIN:
                return type(value) in (str, bytes)
            value = vars(value).get(self.name) if type(value) is ModuleType else None
        if type(value) is FunctionType:
            code = value.__code__
            return (code.co_name, code.co_filename) == (self.name, _STATISTICS_FILE)
        return value is not None and value is _OBJECTS.get(self.name)
