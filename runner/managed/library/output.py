"""`print`, and feeding a hash."""

import io
import sys
from typing import Any

from runner.managed.library.native import (
    add_unseen_output,
    is_exact_text,
    unsupported,
)
from runner.managed.marks import stands_for


@stands_for("print")
def print_(
    *values: Any, sep: Any = None, end: Any = None, file: Any = None, flush: Any = False
) -> None:
    file, sep, end = (
        sys.stdout if file is None else file,
        " " if sep is None else sep,
        "\n" if end is None else end,
    )
    if not (is_exact_text(sep) and is_exact_text(end)):
        unsupported(sep)
    is_simple = isinstance(file, io.TextIOWrapper)
    for value in values:
        is_simple = is_simple and isinstance(value, (str, int, float))
    if is_simple:
        file.write(sep.join([str(value) for value in values]) + end)
    else:
        for at, value in enumerate(values):
            if at:
                file.write(sep)
            file.write(str(value))
        file.write(end)
    if flush:
        file.flush()


@stands_for("_hashlib.HASH")
class RunningHash:
    """One that Python has made. What it is fed waits as output does."""

    __slots__ = ()

    def update(self, data: Any, /) -> None:
        add_unseen_output(self, data if type(data) is bytes else unsupported(data))

    @staticmethod
    def host_fields(real: object) -> tuple[()]:
        return ()
