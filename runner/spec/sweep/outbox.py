"""A file in memory where a worker leaves its answers, without waking its owner for each."""

import os
import pickle
import struct
from collections.abc import Iterator

from runner.spec.sweep.messages import Answer
from runner.spec.sweep.reads import Record

_SIZE = struct.Struct("<Q")


class Outbox:
    """Each of the two processes has one for the same file. A record is sent only if it is new."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._taken = 0
        self._record: Record | None = None

    def put(self, answer: Answer) -> None:
        is_same = answer.record is self._record or answer.record == self._record
        self._record = answer.record
        content = pickle.dumps((is_same, *(answer._replace(record=None) if is_same else answer)))
        rest = memoryview(_SIZE.pack(len(content)) + content)
        while rest:
            rest = rest[os.write(self.descriptor, rest) :]

    def take(self) -> Iterator[Answer]:
        """Those that are whole by now."""
        end = os.fstat(self.descriptor).st_size
        while (start := self._taken + _SIZE.size) <= end:
            (size,) = _SIZE.unpack(read_at(self.descriptor, self._taken, start))
            if start + size > end:
                break
            self._taken = start + size
            is_same, *fields = pickle.loads(read_at(self.descriptor, start, self._taken))
            answer = Answer(*fields)
            self._record = self._record if is_same else answer.record
            yield answer._replace(record=self._record)

    def empty(self) -> None:
        """Only while the worker is waiting."""
        self._taken = 0
        drain(self.descriptor, keep=False)


def read_at(descriptor: int, start: int, end: int) -> bytes:
    """It leaves alone the file's offset, which the two processes share."""
    parts = []
    while start < end and (part := os.pread(descriptor, end - start, start)):
        parts.append(part)
        start += len(part)
    return b"".join(parts)


def drain(descriptor: int, *, keep: bool = True) -> bytes:
    """Empty a file, and give what it held."""
    if not (size := os.fstat(descriptor).st_size):
        return b""
    content = read_at(descriptor, 0, size if keep else 0)
    os.ftruncate(descriptor, os.lseek(descriptor, 0, os.SEEK_SET))
    return content
