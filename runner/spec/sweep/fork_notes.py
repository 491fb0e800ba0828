"""Carries what a point's forks have read back to the process that makes its record."""

import fcntl
import json
import os
import tempfile
from collections.abc import Iterator

from runner.spec.sweep.reads import Read, Subject


class ForkNotes:
    def __init__(self) -> None:
        self._owner = os.getpid()
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        fcntl.fcntl(self._file, fcntl.F_SETFL, os.O_APPEND)
        self._identity = os.fstat(self._file.fileno())

    def note(self, read: Read, state: str) -> None:
        if os.getpid() == self._owner:
            return
        # A fork may have closed all its descriptors, and opened others.
        if os.path.samestat(os.fstat(self._file.fileno()), self._identity):
            self._file.write(json.dumps([*read, state]).encode() + b"\n")

    def take(self) -> Iterator[tuple[Read, str]]:
        if size := self._file.tell():
            lines = os.pread(self._file.fileno(), size, 0).split(b"\n")[:-1]
            self._file.truncate(self._file.seek(0))
            for subject, name, state in map(json.loads, lines):
                yield Read(Subject(subject), name), state
