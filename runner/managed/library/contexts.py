"""`contextlib.suppress`, and what a function under `contextlib.contextmanager` gives."""

from typing import Any

from runner.managed.library.builtins import NOTHING
from runner.managed.library.native import entered_by, next_or, unsupported
from runner.managed.marks import stands_for


@stands_for("contextlib.suppress")
class Suppressing:
    __slots__ = ("_exceptions",)

    def __init__(self, *exceptions: Any) -> None:
        self._exceptions = exceptions

    def __enter__(self) -> None:
        pass

    def __exit__(self, class_: Any, error: Any, traceback: Any) -> Any:
        return error is not None and isinstance(error, self._exceptions)

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...]:
        return (real._exceptions,)

    @staticmethod
    def host_object(exceptions: object) -> None:
        return None


@stands_for("contextlib._GeneratorContextManager")
class GeneratorContext:
    """An exception in its block is left to Python, which throws it into the generator."""

    __slots__ = ("_generator",)

    def __init__(self, function: Any, arguments: Any, keywords: Any) -> None:
        self._generator = function(*arguments, **keywords)

    def __enter__(self) -> Any:
        value = next_or(entered_by(self._generator, self), NOTHING)
        return unsupported(self) if value is NOTHING else value

    def __exit__(self, class_: Any, error: Any, traceback: Any) -> None:
        if error is not None or next_or(self._generator, NOTHING) is not NOTHING:
            unsupported(self)

    @staticmethod
    def host_fields(real: object) -> None:
        return None

    @staticmethod
    def host_object(generator: object) -> None:
        return None
