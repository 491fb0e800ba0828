"""A loop over the lines or the CSV rows of a pipe, such as standard input.

What waits in the pipe is copied without being taken, and that copy is divided as a file would be.
The real lines are taken only once their rounds are done, so the loop is never read ahead of.
"""

import fcntl
import io
import os
import select
from contextlib import ExitStack, suppress

from runner.coordinator.sources.file_pieces import CopyReader, FileReader
from runner.coordinator.sources.files import CopiedSource, Layers, decoding_of, require_divisible
from runner.cpython.text_files import read_ahead_of
from runner.hidden.descriptors import is_written_elsewhere
from runner.hidden.libc import checked, libc

_CAPACITY = 2**20
"""The most that Linux gives a pipe by default."""
_WITHOUT_WAITING = 2


class PipeSource(CopiedSource):
    def likely_left(self, position: int) -> int | None:
        return None

    def _reader(self, layers: Layers) -> FileReader:
        ahead, descriptor = read_ahead_of(layers.text), layers.binary.fileno()
        require_divisible(not is_written_elsewhere(descriptor))
        decoding = decoding_of(layers.text, ahead, 0)
        data = ahead.pending.encode(decoding.encoding, decoding.errors)
        require_divisible(data.decode(decoding.encoding, decoding.errors) == ahead.pending)
        undecoded, flags = ahead.decoder.getstate()
        holds_return = isinstance(ahead.decoder, io.IncrementalNewlineDecoder) and flags & 1
        data += b"\r" * holds_return + undecoded
        require_divisible(not _is_buffered(layers.binary))
        is_complete, waiting = _has_no_writer(descriptor), _waiting_in(descriptor)
        # Python decodes whole chunks, and what is still to come in the last one may be invalid.
        known = len(data) + len(waiting) - (0 if is_complete else len(waiting) % decoding.chunk)
        decoding, data = decoding._replace(read_to=len(data)), data + waiting
        return CopyReader(data, data.rfind(b"\n", 0, known) + 1, decoding)


def _is_buffered(binary: io.BufferedReader) -> bool:
    """Asked with an empty file in the pipe's place, since `peek` would otherwise read from it."""
    descriptor, is_inherited = binary.fileno(), os.get_inheritable(binary.fileno())
    with ExitStack() as stack, open(os.devnull, "rb") as empty:
        stack.callback(os.close, pipe := os.dup(descriptor))
        stack.callback(os.dup2, pipe, descriptor, is_inherited)
        os.dup2(empty.fileno(), descriptor)
        return bool(binary.peek())


def _has_no_writer(descriptor: int) -> bool:
    (poll := select.poll()).register(descriptor)
    return any(events & select.POLLHUP for _, events in poll.poll(0))


def _waiting_in(descriptor: int) -> bytes:
    reading, writing = os.pipe()
    with open(reading, "rb") as copy:
        try:
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _CAPACITY)
            require_divisible(fcntl.fcntl(descriptor, fcntl.F_GETPIPE_SZ) <= _CAPACITY)
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _CAPACITY)  # for longer stays
            with suppress(BlockingIOError):
                checked(libc.tee(descriptor, writing, _CAPACITY, _WITHOUT_WAITING))
        finally:
            os.close(writing)
        return copy.read()
