"""Signals wait until the script's variables stand at the boundary between two rounds."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_HELD = (signal.SIGINT, signal.SIGTERM, signal.SIGALRM, signal.SIGHUP, signal.SIGUSR1)


@contextmanager
def held_signals() -> Iterator[list[int]]:
    """Gives the signals that have come so far. Their own handlers run when the block ends."""
    arrived: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {n: h for n in _HELD if is_main and callable(h := signal.getsignal(n))}
    for number in handlers:
        signal.signal(number, lambda number, frame: arrived.append(number))
    try:
        yield arrived
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for held in dict.fromkeys(arrived):
            signal.raise_signal(held)
