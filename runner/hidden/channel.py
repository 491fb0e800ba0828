"""Carries messages between two processes, with each `memoryview` in them sent as it lies in memory.

A message travels in parts: a pickle, then its memoryviews.
"""

import io
import pickle
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from time import monotonic, sleep
from typing import Generic, TypeVar

from runner.hidden.segment import CHUNK, Segment
from runner.hidden.threads import HiddenThread, resume_threads

Out = TypeVar("Out")
In = TypeVar("In")

_POLL_SECONDS = 0.05


class Channel(Generic[Out, In]):
    """One end. Any thread may send; one at a time may receive.

    `may_join` says whether a process that has not attached yet may still do so.
    """

    def __init__(self, segment: Segment, may_join: Callable[[], bool] = lambda: True) -> None:
        self.silence = 0.0
        """The seconds that `receive` has waited since anything came, not those between calls."""
        self._segment = segment
        self._may_join = may_join
        self._unsent: deque[deque[memoryview]] = deque()
        self._bytes_sent = 0
        self._parts: list[memoryview] = []
        self._unfilled = memoryview(b"")
        self._news = SimpleQueue[None]()
        self._has_writer = False

    def send(self, message: Out) -> None:
        """Queue a message, whose memoryviews must not change afterwards.

        This never blocks, so two ends that both send cannot deadlock, and Ctrl-C cannot cut a
        message in half.
        """
        pickler = _ViewPickler(stream := io.BytesIO())
        pickler.dump(message)
        self._unsent.append(deque([stream.getbuffer(), *pickler.views]))
        if not self._has_writer:
            self._has_writer = True
            HiddenThread(self._write, self._wake)
        self._wake()
        resume_threads()

    def flush(self, seconds: float) -> bool:
        """Wait until every queued message is in shared memory. Returns False if one is not."""
        give_up = monotonic() + seconds
        while self._unsent or not self._segment.is_joined:
            if self._is_over() or monotonic() > give_up:
                return False
            sleep(0.001)
        return True

    def receive(self, seconds: float = _POLL_SECONDS) -> list[In]:
        """The next message, or none after a short wait. Raises EOFError when no more can come."""
        ring = self._segment.incoming
        if not self._segment.is_open:
            raise EOFError
        if not (slot := ring.filled_slot(seconds)):
            self.silence += seconds
            if not self._is_over():
                return []
            # The other process may have written a last message just before it ended.
            if not (slot := ring.filled_slot(0)):
                raise EOFError
        self.silence = 0.0
        if not self._unfilled:
            self._parts.append(memoryview(bytearray(slot.part_size)))
            self._unfilled = self._parts[-1]
        size, is_last_part = min(len(self._unfilled), CHUNK), not slot.later_parts
        self._unfilled[:size] = memoryview(slot.data).cast("B")[:size]
        self._unfilled = self._unfilled[size:] or memoryview(b"")
        ring.mark_free()
        if self._unfilled or not is_last_part:
            return []
        (stream, *views), self._parts = self._parts, []
        return [_ViewUnpickler(io.BytesIO(stream), views).load()]

    def __iter__(self) -> Iterator[In]:
        """Receive until either end hangs up or dies."""
        with suppress(EOFError):
            while True:
                yield from self.receive()

    def hang_up(self) -> None:
        """End the receiving at both ends, dropping what has not arrived."""
        self._segment.hang_up()
        self._wake()

    def _is_over(self) -> bool:
        segment = self._segment
        return (
            not segment.is_open
            or segment.is_deserted
            or not (segment.is_joined or self._may_join())
        )

    def _wake(self) -> None:
        self._news.put(None)

    def _write(self) -> bool:
        ring = self._segment.outgoing
        if not self._segment.is_open:
            return False
        if not self._unsent:
            self._news.get()
            return True
        if not (slot := ring.free_slot(_POLL_SECONDS)):
            return not self._is_over()
        parts = self._unsent[0]
        chunk = parts[0][self._bytes_sent :][:CHUNK]
        slot.part_size, slot.later_parts = len(parts[0]), len(parts) - 1
        memoryview(slot.data).cast("B")[: len(chunk)] = chunk
        ring.mark_filled()
        self._bytes_sent += len(chunk)
        if self._bytes_sent == len(parts[0]):
            self._bytes_sent = 0
            parts.popleft()
        if not parts:
            self._unsent.popleft()
        return True


class _ViewPickler(pickle.Pickler):
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, protocol=5)
        self.views: list[memoryview] = []

    def persistent_id(self, obj: object) -> int | None:
        if not isinstance(obj, memoryview):
            return None
        self.views.append(obj.cast("B") if obj.nbytes else memoryview(b""))
        return len(self.views) - 1


class _ViewUnpickler(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, views: list[memoryview]) -> None:
        super().__init__(stream)
        self._views = views

    def persistent_load(self, pid: int) -> memoryview:
        return self._views[pid]
