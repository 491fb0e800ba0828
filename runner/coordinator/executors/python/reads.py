"""The files and variables that rounds have read, for rounds that ran elsewhere or long ago."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable
from functools import cache
from types import FrameType
from typing import Any

from runner.coordinator.executors.messages import OutsideInput
from runner.purity.packages import package_of


def _digest(read: OutsideInput) -> bytes:
    name = read.name
    if not read.is_file:
        variables = vars(os.environ)["_data"]
        found = variables.get(os.fsencode(name)) if name else sorted(variables.items())
    elif os.path.isfile(name) and os.access(name, os.R_OK):
        with open(name, "rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    else:
        is_listed = os.path.isdir(name) and os.access(name, os.R_OK)
        found = os.listdir(name) if is_listed else os.path.exists(name)
    return hashlib.sha256(ascii(found).encode()).digest()


class InputsHere:
    """As they are in this process during one stay, in which its rounds change none."""

    def __init__(self) -> None:
        self.digest: Callable[[OutsideInput], bytes] = cache(_digest)

    def first_difference(self, theirs: Iterable[tuple[OutsideInput, bytes]]) -> OutsideInput | None:
        return next((read for read, digest in theirs if self.digest(read) != digest), None)


class InputRecorder:
    """For a worker, since it cannot be undone. Copies of the user's files lie below `root`."""

    def __init__(self, root: str = "") -> None:
        self.root, self._here = root, InputsHere()
        self._variables: set[str] = set()
        environment: Any = type(os.environ)
        for method in ("__getitem__", "__iter__", "__len__"):
            setattr(environment, method, self._noting(getattr(environment, method)))

    def _noting(self, method: Callable[..., object]) -> Callable[..., object]:
        def noted(environment: object, *key: Any) -> object:
            if not _is_runners(sys._getframe(1)):
                is_named = key and isinstance(key[0], str | bytes)
                self._variables.add(os.fsdecode(key[0]) if is_named else "")
            return method(environment, *key)

        return noted

    def take(self, files: Iterable[str]) -> tuple[tuple[OutsideInput, bytes], ...]:
        """Of these files, and of the variables that have been read since the last call."""
        reads = [OutsideInput(True, f) for f in files] + [
            OutsideInput(False, name) for name in self._variables
        ]
        self._variables = set()
        return tuple(
            (read._replace(name=read.name.removeprefix(self.root)), self._here.digest(read))
            for read in sorted(reads)
        )


def _is_runners(frame: FrameType | None) -> bool:
    """Whether runner made the call, or had the standard library or its compiler's libraries."""
    while frame:
        package = package_of(frame.f_globals.get("__name__"))
        if package not in sys.stdlib_module_names and package not in ("llvmlite", "numpy"):
            return package == "runner"
        frame = frame.f_back
    return False
