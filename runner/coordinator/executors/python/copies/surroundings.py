"""The settings of the interpreter and the listed packages, as a copy takes them along."""

import decimal
import io
import locale
import logging
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from runner.purity import Reach, Untransportable
from runner.purity.asides import STREAMS, loggers
from runner.purity.native_threads import set_thread_counts, thread_counts

_OF_CONTEXTS = ("prec", "rounding", "Emin", "Emax", "capitals", "clamp")
_OF_DIALECTS = (
    *("delimiter", "doublequote", "escapechar", "lineterminator"),
    *("quotechar", "quoting", "skipinitialspace", "strict"),
)


class _Setting(NamedTuple):
    """Both are given the module first."""

    read: Callable[[Any], Any]
    write: Callable[[Any, Any], object]


def _read_decimal(_: object) -> object:
    return [
        {name: getattr(context, name) for name in _OF_CONTEXTS}
        | {"traps": dict(context.traps), "flags": dict(context.flags)}
        for context in (decimal.getcontext(), decimal.DefaultContext)
    ]


def _write_decimal(_: object, contexts: list[dict[str, object]]) -> None:
    for context, wanted in zip(
        (decimal.getcontext(), decimal.DefaultContext), contexts, strict=True
    ):
        for name, value in wanted.items():
            setattr(context, name, value)


def _read_logging(_: object) -> object:
    """A worker only records, so it needs to know no more of handlers than whether any is custom."""
    if logging.getLogRecordFactory() is not logging.LogRecord:
        raise Untransportable("the script's own factory of log records")
    handlers = [handler for logger in loggers() for handler in logger.handlers]
    readers = [*handlers, *filter(None, (handler.formatter for handler in handlers))]
    is_custom = any(type(each).__module__ != "logging" for each in readers)
    is_custom |= any(each.filters for each in (*handlers, *loggers()))
    states = {each.name: (each.level, each.disabled, bool(each.handlers)) for each in loggers()}
    set_up = {name: state for name, state in sorted(states.items()) if any(state)}
    return set_up, is_custom, logging.root.manager.disable, logging.getLevelNamesMapping()


def _write_logging(_: object, setup: Any) -> None:
    set_up, is_custom, disabled_up_to, levels = setup
    for name, (level, is_disabled, has_handlers) in set_up.items():
        logger = logging.getLogger(name)
        logger.level, logger.disabled = level, is_disabled
        logger.handlers = [logging.NullHandler()] if has_handlers else []
    logging.root.filters = [logging.Filter()] if is_custom else []
    logging.disable(disabled_up_to)
    for name in levels.keys() - logging.getLevelNamesMapping().keys():
        logging.addLevelName(levels[name], name)


def _write_interpreter(_: object, values: Any) -> None:
    sys.argv[:], digits, depth = values
    sys.set_int_max_str_digits(digits)
    sys.setrecursionlimit(depth)


def _read_csv(csv: Any) -> object:
    dialects = csv._dialects.items()
    options = {name: {key: getattr(each, key) for key in _OF_DIALECTS} for name, each in dialects}
    return csv.field_size_limit(), options


def _write_csv(csv: Any, values: Any) -> None:
    csv.field_size_limit(values[0])
    for name, options in values[1].items():
        csv.register_dialect(name, **options)


def _read_numpy(numpy: Any) -> object:
    printing = numpy.get_printoptions()
    if numpy.geterrcall() or printing["formatter"] or printing.get("override_repr"):
        raise Untransportable("the callbacks in the settings of NumPy")
    return numpy.geterr(), numpy.getbufsize(), printing


def _write_numpy(numpy: Any, values: Any) -> None:
    numpy.seterr(**values[0])
    numpy.setbufsize(values[1])
    numpy.set_printoptions(**values[2])


def _nested(options: dict[str, Any]) -> dict[str, object]:
    return {key: _nested(v) if type(v) is dict else v for key, v in options.items()}


# For each module, if it is loaded.
_SETTINGS = {
    "decimal": _Setting(_read_decimal, _write_decimal),
    "logging": _Setting(_read_logging, _write_logging),
    "locale": _Setting(
        lambda _: locale.setlocale(locale.LC_ALL),
        lambda _, names: locale.setlocale(locale.LC_ALL, names),
    ),
    "sys": _Setting(
        lambda _: (list(sys.argv), sys.get_int_max_str_digits(), sys.getrecursionlimit()),
        _write_interpreter,
    ),
    "_csv": _Setting(_read_csv, _write_csv),
    "numpy": _Setting(_read_numpy, _write_numpy),
    "scipy.special": _Setting(lambda m: m.geterr(), lambda m, values: m.seterr(**values)),
    "pandas._config.config": _Setting(
        lambda m: _nested(m._global_config), lambda m, values: m._global_config.update(values)
    ),
    "sklearn": _Setting(lambda m: m.get_config(), lambda m, values: m.set_config(**values)),
}


class ModuleSettings(NamedTuple):
    by_module: dict[str, object]
    filters: list[Any]
    threads: dict[tuple[str, str], int]

    @classmethod
    def of(cls, reach: Reach, is_library: Callable[[object], bool]) -> "ModuleSettings":
        loaded = [name for name in _SETTINGS if name in sys.modules]
        filters = [
            each
            for each in warnings.filters
            if is_library(each[2].__module__) or id(each[2]) in reach.walk.objects
        ]
        by_module = {name: _SETTINGS[name].read(sys.modules[name]) for name in loaded}
        return cls(by_module, filters, thread_counts())

    def adopt(self) -> None:
        for name, value in self.by_module.items():
            _SETTINGS[name].write(sys.modules[name], value)
        warnings.resetwarnings()
        vars(warnings)["filters"].extend(self.filters)
        set_thread_counts(self.threads)


Stream = tuple[str, str | None, str | None] | None
"""The first name that `sys` has for it, its encoding, and its way with errors."""


def streams() -> dict[str, Stream]:
    found: dict[int, Stream] = {id(None): None}
    for name in STREAMS:
        stream = getattr(sys, name)
        coding = getattr(stream, "encoding", None), getattr(stream, "errors", None)
        found.setdefault(id(stream), (name, *coding))
    return {name: found[id(getattr(sys, name))] for name in STREAMS}


def imitate(streams: dict[str, Stream]) -> None:
    """What a round prints is recorded, and is checked against the stream's encoding."""
    made = {
        stream: io.TextIOWrapper(io.BytesIO(), stream[1] or "utf-8", stream[2])
        for stream in filter(None, streams.values())
    }
    for name, stream in streams.items():
        setattr(sys, name, stream and made[stream])
