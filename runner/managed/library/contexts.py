"""`contextlib.suppress`."""

from typing import Any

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
