"""The settings that the interpreter and the listed packages keep where no walk looks."""

import decimal
import gc
import locale
import logging
import os
import sys
import warnings
from collections.abc import Callable
from contextvars import copy_context
from operator import attrgetter
from typing import Any

from runner.purity.asides import STREAMS, loggers, logging_setup
from runner.purity.native_threads import thread_counts
from runner.purity.snapshot import are_same


class _Same:
    """Equal only for the very same object, which it keeps alive and never touches."""

    def __init__(self, target: object) -> None:
        self._target = target

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other._target is self._target


def _decimal_context(context: decimal.Context) -> str:
    copy = context.copy()
    copy.clear_flags()
    return repr(copy)


def _nested(options: dict[str, Any]) -> dict[str, object]:
    return {key: _nested(v) if type(v) is dict else v for key, v in options.items()}


_ALWAYS: dict[str, Callable[[], object]] = {
    "the decimal context": lambda: (
        _Same(decimal.getcontext()),
        _decimal_context(decimal.getcontext()),
        _decimal_context(decimal.DefaultContext),
    ),
    "`os.environ`": lambda: dict(vars(os.environ)["_data"]),
    "the current directory": lambda: os.stat(os.curdir)[1:3],
    "the locale": lambda: locale.setlocale(locale.LC_ALL),
    "the warning filters": lambda: (list(warnings.filters), warnings.showwarning),
    "the setup of `logging`": logging_setup,
    "a standard stream": lambda: [_Same(getattr(sys, name)) for name in STREAMS],
    "`sys.path`": lambda: list(sys.path),
    "a limit of the interpreter": lambda: (sys.get_int_max_str_digits(), sys.getrecursionlimit()),
    "the garbage collector": gc.isenabled,
}

# For each module, if it is loaded.
_LOADED: dict[str, tuple[str, Callable[[Any], object]]] = {
    "_csv": ("the settings of `csv`", lambda csv: (csv.field_size_limit(), dict(csv._dialects))),
    "numpy": (
        "the settings of NumPy",
        lambda numpy: (numpy.geterr(), numpy.geterrcall(), numpy.get_printoptions()),
    ),
    "scipy.special": ("the settings of SciPy", lambda special: special.geterr()),
    "pandas._config.config": ("the options of pandas", lambda c: _nested(c._global_config)),
    "threadpoolctl": ("the number of BLAS or OpenMP threads", lambda _: thread_counts()),
    "sklearn": ("the settings of scikit-learn", lambda sklearn: sklearn.get_config()),
}


def settings() -> dict[str, object]:
    """Each setting by its description. Two results are equal if nothing has changed."""
    found = {name: read() for name, read in _ALWAYS.items()}
    for module, (name, read) in _LOADED.items():
        if module in sys.modules:
            found[name] = read(sys.modules[module])
    return found


_ARITHMETIC = attrgetter("prec", "rounding", "Emin", "Emax", "capitals", "clamp")
_PRINTING = "numpy._core.printoptions"
_STREAMS, _LEVEL = attrgetter(*STREAMS), attrgetter("level")


class StepSettings:
    """The few that a late statement can depend on, which are quick to compare."""

    def __init__(self) -> None:
        self._loggers, self._numpy = loggers(), sys.modules.get("numpy")
        self._context, self._filters = decimal.getcontext().copy(), list(warnings.filters)
        self._variables: list[object] | None = None
        self._of_numpy: object = None
        self._before = self._read()

    def first_changed(self) -> str | None:
        if (now := self._read()) == self._before:
            return None
        return next(name for name, before in self._before.items() if now[name] != before)

    def _read(self) -> dict[str, object]:
        context = decimal.getcontext()
        return {
            "the decimal context": (_ARITHMETIC(context), context.traps == self._context.traps),
            "the warning filters": warnings.filters == self._filters,
            "the setup of `logging`": (logging.root.manager.disable, *map(_LEVEL, self._loggers)),
            "a standard stream": [*map(id, _STREAMS(sys))],
            "the settings of NumPy": self._numpy and self._numpys_settings(self._numpy),
        }

    def _numpys_settings(self, numpy: Any) -> object:
        """From 2.1 they are all in context variables, which are quicker to compare."""
        variables, before = [*copy_context().values()], self._variables
        if before is None or not (are_same(before, variables) and _PRINTING in sys.modules):
            self._variables = variables
            self._of_numpy = numpy.geterr(), numpy.get_printoptions()
        return self._of_numpy
