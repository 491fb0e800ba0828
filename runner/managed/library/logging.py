"""Loggers, for the messages that are below their level. Any other message is left to Python."""

import logging
from typing import Any

from runner.managed.library.native import is_small, unsupported
from runner.managed.marks import stands_for

DEBUG, INFO, WARNING, ERROR = logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR


@stands_for("logging.Logger", "logging.RootLogger")
class Log:
    __slots__ = ("_least",)
    _least: Any

    def isEnabledFor(self, level: Any) -> Any:  # noqa: N802
        return level >= self._least if is_small(level) else unsupported(level)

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
    def host_fields(real: Any) -> tuple[int] | None:
        """A logger goes by answers that it has kept, even if its level has been assigned since."""
        least = max(real.getEffectiveLevel(), real.manager.disable + 1)
        is_current = all(is_on == (level >= least) for level, is_on in real._cache.items())
        methods = ("isEnabledFor", "log", "debug", "info", "warning")
        homes = (getattr(getattr(real, name), "__globals__", None) for name in methods)
        is_usual = all(home is vars(logging) for home in homes) and not real.disabled
        return (least,) if is_usual and is_current else None

    @staticmethod
    def host_object(least: int) -> None:
        return None
