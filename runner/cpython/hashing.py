"""The seed of the hashes of text, which decides the order of sets and is fixed at start-up."""

import os
import sys
from contextlib import suppress

_VARIABLE = "PYTHONHASHSEED"
_OURS = "+"
"""Python reads a signed number too. The sign tells a seed of runner's from the user's."""


def hash_seed() -> str | None:
    """With which another process hashes as this one does, if there is such a seed."""
    with suppress(OSError), open("/proc/self/environ", "rb") as file:
        for variable in file.read().split(b"\0"):
            name, _, value = os.fsdecode(variable).partition("=")
            if name == _VARIABLE and (seed := value.removeprefix(_OURS)).isdigit():
                return None if sys.flags.ignore_environment else seed
    return None


def restart_with_seed(seed: int) -> None:
    """Run this process's command anew in its place, unless a seed has been chosen."""
    if not (_VARIABLE in os.environ or sys.flags.ignore_environment or hash_seed()):
        with suppress(OSError):
            os.execve(sys.executable, sys.orig_argv, {**os.environ, _VARIABLE: f"{_OURS}{seed}"})


def hide_seed() -> None:
    """After a restart, give the script and its children the environment that they would have."""
    if os.environ.get(_VARIABLE, "").startswith(_OURS):
        del os.environ[_VARIABLE]
