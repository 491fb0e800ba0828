"""Carry messages over a socket, with each `memoryview` in them sent as it lies in memory.

A message is the number of its parts, their sizes, and the parts: a pickle, then its memoryviews.
"""

import contextlib
import io
import pickle
import queue
import socket
import struct
import threading
from collections.abc import Iterator
from typing import Generic, TypeVar

Out = TypeVar("Out")
In = TypeVar("In")

_WORD = struct.Struct("=Q")
# A script may have given SIGPIPE its default action, which ends the process.
_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)


class Channel(Generic[Out, In]):
    """One end of a socket pair. Any thread may send; one at a time may receive."""

    def __init__(self, end: socket.socket) -> None:
        end.settimeout(None)
        self._socket = end
        self._incoming = end.makefile("rb")
        self._outgoing: queue.SimpleQueue[list[memoryview] | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, name="runner-send", daemon=True)
        self._writer.start()

    def send(self, message: Out) -> None:
        """Queue a message, whose memoryviews must not change afterwards.

        This never blocks, so two ends that both send cannot deadlock, and Ctrl-C cannot cut a
        message in half.
        """
        stream = io.BytesIO()
        pickler = _Pickler(stream)
        pickler.dump(message)
        parts = [stream.getbuffer(), *pickler.views]
        sizes = b"".join(map(_WORD.pack, [len(parts), *(part.nbytes for part in parts)]))
        self._outgoing.put([memoryview(sizes + parts[0]), *pickler.views])

    def __iter__(self) -> Iterator[In]:
        """Receive messages until either end hangs up."""
        with contextlib.suppress(EOFError, OSError):
            while True:
                (count,) = self._read_words(1)
                stream, *views = [self._read(size) for size in self._read_words(count)]
                yield _Unpickler(io.BytesIO(stream), views).load()

    def hang_up(self) -> None:
        """End the receiving at both ends, dropping what has not been sent."""
        self._outgoing.put(None)
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """Hang up and free the socket. Nothing may be receiving."""
        self.hang_up()
        self._writer.join()
        self._incoming.close()
        self._socket.close()

    def _write(self) -> None:
        with contextlib.suppress(OSError):
            while parts := self._outgoing.get():
                while parts:
                    self._socket.sendall(parts.pop(0), _NO_SIGPIPE)

    def _read(self, size: int) -> memoryview:
        view = memoryview(bytearray(size))
        if self._incoming.readinto(view) < size:
            raise EOFError
        return view

    def _read_words(self, count: int) -> list[int]:
        return [word for (word,) in _WORD.iter_unpack(self._read(count * _WORD.size))]


class _Pickler(pickle.Pickler):
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, protocol=5)
        self.views: list[memoryview] = []

    def persistent_id(self, obj: object) -> int | None:
        if not isinstance(obj, memoryview):
            return None
        self.views.append(obj)
        return len(self.views) - 1


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, views: list[memoryview]) -> None:
        super().__init__(stream)
        self._views = views

    def persistent_load(self, pid: int) -> memoryview:
        return self._views[pid]
