"""What a round prints, logs and warns: recorded in a worker, and replayed in the user's process."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from types import FrameType
from typing import Any, NoReturn, Protocol

from runner.cpython.retyping import retype
from runner.purity.alarm import Alarm
from runner.purity.traps import class_of_traps
from runner.reasons import Reason, Why

STREAMS = ("stdout", "stderr", "__stdout__", "__stderr__")
_SCALARS = (str, bytes, int, float, bool, type(None))
_WARNINGS: Any = warnings
# Python calls this whenever the filters change, and then shows each warning afresh.
_FORGET = "_filters_mutated" + "_lock_held" * (sys.version_info >= (3, 14))


class Aside(Protocol):
    """One that `is_silent` may be replayed for a round that is not yet known to be reached."""

    def replay(self) -> None: ...


def replay(asides: Iterable[Aside]) -> None:
    for aside in asides:
        aside.replay()


@dataclass(frozen=True)
class Printed:
    stream: str
    text: str | None
    """None for a flush."""

    def replay(self) -> None:
        stream = getattr(sys, self.stream)
        if self.text is None:
            stream.flush()
        else:
            stream.write(self.text)


@dataclass(frozen=True)
class Written:
    descriptor: int
    data: bytes

    def replay(self) -> None:
        os.write(self.descriptor, self.data)


@dataclass(frozen=True)
class Logged:
    logger: str
    record: logging.LogRecord

    def replay(self) -> None:
        logging.getLogger(self.logger).handle(self.record)


@dataclass(frozen=True)
class Warned:
    category: type[Warning]
    arguments: tuple[object, ...]
    file: str
    line: int
    module: str | None
    """None if the round's own filters have already decided to show it."""

    def replay(self) -> None:
        message = self.category(*self.arguments)
        if self.module is None:
            shown = warnings.WarningMessage(message, self.category, self.file, self.line)
            _WARNINGS._showwarnmsg(shown)
            return
        registry = vars(sys.modules[self.module]).setdefault("__warningregistry__", {})
        warnings.warn_explicit(message, self.category, self.file, self.line, self.module, registry)


@dataclass(frozen=True)
class FiltersTouched:
    is_silent = True

    def replay(self) -> None:
        _WARNINGS._filters_mutated()


_FILTERS_TOUCHED = FiltersTouched()


def loggers() -> list[logging.Logger]:
    known = [logging.root, *logging.root.manager.loggerDict.values()]
    return [logger for logger in known if isinstance(logger, logging.Logger)]


def logging_setup() -> list[object]:
    """A logger that nobody has set up is as good as none."""
    setup: list[object] = [logging.root.manager.disable]
    for each in loggers():
        if each.level or each.handlers or each.filters or each.disabled or not each.propagate:
            handlers = [(h, h.level, h.formatter, *h.filters) for h in each.handlers]
            setup.append((each, each.level, each.disabled, each.propagate, handlers, *each.filters))
    return setup


class Recorder:
    def __init__(self, alarm: Alarm, objection: Callable[[], Reason] | None) -> None:
        """With an `objection`, the user's handlers change what rounds read, so output stops one."""
        self.asides: list[Aside] = []
        self.terminals: dict[int, os.terminal_size | OSError] = {}
        """The size behind each stream's descriptor. pandas asks whenever it shows a table."""
        self.has_strays = False
        """Whether there was output between two rounds, as from a finalizer."""
        self._alarm, self._objection = alarm, objection
        self._record_logging()
        self._record_warnings()
        streams = {id(getattr(sys, name)): name for name in reversed(STREAMS)}
        for name in streams.values():
            if getattr(sys, name) is not None:
                self._record_stream(name)

    def add(self, aside: Aside) -> None:
        if self._alarm.in_round:
            self.asides.append(aside)

    def _output(self, aside: Aside) -> None:
        if self._objection and self._alarm.in_round:
            self._alarm.stop(self._objection)
        self.has_strays |= not self._alarm.in_round
        self.add(aside)

    def _refuse(self, what: str) -> NoReturn:
        self._alarm.stop(Why.OUTSIDE(what))

    def _record_stream(self, name: str) -> None:
        stream = getattr(sys, name)
        known = {
            key: getattr(stream, key) for key in ("encoding", "errors") if hasattr(stream, key)
        }
        encoding, errors = known.get("encoding") or "utf-8", known.get("errors") or "strict"

        def refuse(*arguments: object) -> NoReturn:
            self._refuse(f"it does more with `sys.{name}` than print")

        def write(text: str) -> int:
            if type(text) is not str:
                refuse()
            try:
                text.encode(encoding, errors)
            except UnicodeError:
                refuse()
            self._output(Printed(name, text))
            return len(text)

        known.update(write=write, flush=lambda: self._output(Printed(name, None)))
        if type(stream) is io.TextIOWrapper:
            with suppress(OSError, ValueError):
                descriptor, is_terminal = stream.fileno(), stream.isatty()
                self.terminals[descriptor] = _terminal_size(descriptor)
                known.update(fileno=lambda: descriptor, isatty=lambda: is_terminal)
        known["__class__"] = type(stream)
        retype(
            stream,
            class_of_traps(
                refuse,
                __getattribute__=lambda _, key: known[key] if key in known else refuse(),
                __bool__=lambda _: True,
            ),
        )

    def _record_logging(self) -> None:
        setup = logging_setup()
        handlers = [handler for logger in loggers() for handler in logger.handlers]
        readers = [*handlers, *(handler.formatter or logging.Formatter() for handler in handlers)]
        only_text_shows = all(type(each).__module__ == "logging" for each in readers) and not any(
            each.filters for each in (*handlers, *loggers())
        )

        def handle(logger: logging.Logger, record: logging.LogRecord) -> None:
            if not self._alarm.is_rounds_doing():
                self.has_strays |= not self._alarm.in_round
                return
            if logging_setup() != setup:
                self._alarm.stop(Why.SETTING("the setup of `logging`"))
            arguments = record.args if type(record.args) is tuple else [record.args]
            # The round may yet change an argument, and a traceback cannot travel.
            if record.exc_info or any(type(a) not in _SCALARS for a in (record.msg, *arguments)):
                if not only_text_shows:
                    self._refuse("it logs an object to a handler or filter of the script's own")
                self._reduce_to_text(record)
            if record.stack_info or record.pathname.startswith(_RUNNER):
                self._refuse("it logs its callers")
            self._output(Logged(logger.name, record))

        logging.Logger.handle = handle  # type: ignore[assignment]

    def _reduce_to_text(self, record: logging.LogRecord) -> None:
        try:
            record.msg, record.args = record.getMessage(), ()
        except Exception:
            self._refuse("it logs a message that cannot be formatted")
        if record.exc_info:
            record.exc_text = logging.Formatter().formatException(record.exc_info)
            record.exc_info = None

    def _record_warnings(self) -> None:
        filters, show = list(warnings.filters), _WARNINGS._showwarnmsg
        showers = warnings.showwarning, _WARNINGS._showwarnmsg_impl
        tell_python = getattr(warnings, _FORGET)

        def forget() -> None:
            with getattr(warnings, "_lock", nullcontext()):
                tell_python()

        def touched() -> None:
            tell_python()
            if not self.asides or self.asides[-1] is not _FILTERS_TOUCHED:
                self.add(_FILTERS_TOUCHED)

        def record(warning: warnings.WarningMessage) -> None:
            if showers != (warnings.showwarning, _WARNINGS._showwarnmsg_impl):
                show(warning)  # The round is catching its own warnings.
                return
            module = _module_at(warning.filename, warning.lineno)
            message: Any = warning.message
            rebuilt = type(message).__init__ is not Warning.__init__ and vars(message)
            if module is None or rebuilt:
                self._refuse("it gives a warning that cannot be replayed")
            decided = warnings.filters != filters
            place = warning.filename, warning.lineno, None if decided else module
            self._output(Warned(type(message), message.args, *place))
            if not decided:
                # Whether it is shown again is for the user's process to say.
                forget()

        setattr(warnings, _FORGET, touched)
        _WARNINGS._showwarnmsg = record
        forget()


_RUNNER = os.path.dirname(os.path.dirname(__file__)) + os.sep


def _terminal_size(descriptor: int) -> os.terminal_size | OSError:
    try:
        return os.get_terminal_size(descriptor)
    except OSError as error:
        return error


def _module_at(file: str, line: int) -> str | None:
    """The module whose registry a warning went to, unless only a worker's stack has its frame."""
    frame: FrameType | None = sys._getframe(1)
    while frame and (frame.f_code.co_filename, frame.f_lineno) != (file, line):
        frame = frame.f_back
    if frame is None or file.startswith(_RUNNER):
        return None
    name = frame.f_globals.get("__name__", "")
    return name if getattr(sys.modules.get(name), "__dict__", None) is frame.f_globals else None
