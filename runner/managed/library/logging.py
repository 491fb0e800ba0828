"""Loggers, for the messages that are below their level. Any other message is left to Python."""

import logging
from typing import Any

from runner.managed.library.native import is_small, unsupported
from runner.managed.marks import stands_for

DEBUG, INFO, WARNING, ERROR = logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR


@stands_for("logging.Logger", "logging.RootLogger")
class Log:
    __slots__ = ("_cache", "_least")
    _cache: Any
    """A logger goes by the answers that it has kept, even if its level has been assigned since."""
    _least: Any

    def isEnabledFor(self, level: Any) -> Any:  # noqa: N802
        if not is_small(level):
            unsupported(level)
        return self._cache.setdefault(level, level >= self._least)

    def log(self, level: Any, msg: Any, /, *args: Any) -> None:
        if self.isEnabledFor(level):
            unsupported(self)

    def debug(self, msg: Any, /, *args: Any) -> None:
        self.log(DEBUG, msg)

    def info(self, msg: Any, /, *args: Any) -> None:
        self.log(INFO, msg)

    def warning(self, msg: Any, /, *args: Any) -> None:
        self.log(WARNING, msg)

    @staticmethod
    def host_fields(real: Any) -> tuple[object, int] | None:
        least = max(real.getEffectiveLevel(), real.manager.disable + 1)
        methods = ("isEnabledFor", "log", "debug", "info", "warning")
        homes = (getattr(getattr(real, name), "__globals__", None) for name in methods)
        is_usual = all(home is vars(logging) for home in homes) and not real.disabled
        return (real._cache, least) if is_usual and vars(real).keys().isdisjoint(methods) else None

    @staticmethod
    def host_object(*_: object) -> None:
        return None
