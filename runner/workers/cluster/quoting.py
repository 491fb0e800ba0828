"""Makes what Ray raises and prints fit to quote in a message."""

import io
import re
from collections.abc import Callable

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_KEPT_AT_EACH_END = 600
"""Ray gives the cause first, or last if it quotes a traceback."""


def one_line(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in _COLOUR.sub("", text))
    line = " ".join(printable.split())
    if len(line) <= 2 * _KEPT_AT_EACH_END:
        return line
    return f"{line[:_KEPT_AT_EACH_END]} ... {line[-_KEPT_AT_EACH_END:]}"


class Overhearing(io.StringIO):
    """Stands for standard output, where Ray prints the errors that belong to no call."""

    def __init__(self, hear: Callable[[str], None]) -> None:
        super().__init__()
        self._hear = hear

    def write(self, text: str) -> int:
        if line := one_line(text):
            self._hear(line)
        return len(text)
