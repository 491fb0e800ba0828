"""Prints what the commands found as plain text, in which nothing can steer a terminal."""

import sys
from collections.abc import Iterable
from contextlib import suppress


def show(lines: Iterable[str]) -> None:
    """On the process's own standard output, after all that the script has written there."""
    text = "".join(visible(line) + "\n" for line in lines)
    # The script may have closed or replaced `sys.stdout`.
    with suppress(OSError, ValueError, AttributeError):
        sys.stdout.flush()
    with suppress(OSError), open(1, "w", errors="backslashreplace", closefd=False) as output:
        output.write(text)


def visible(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
