"""Signals wait until the script's variables stand at the boundary between two rounds."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from types import FrameType

from runner.hidden.libc import Opaque, libc_with_gil

_POLL_SECONDS = 0.02
_NUMBERS = sorted(map(int, signal.valid_signals()))
_handler_of = import_module("_signal").getsignal
"""`signal.getsignal` makes an enum of its answer, which is too slow for every entry of a loop."""


class Signals(list[int]):
    """The numbers of the signals that have arrived and are being held."""

    may_interrupt = True
    """While nothing has changed yet, a plain Ctrl-C need not wait."""
    has_own_handlers = False
    """Whether the script handles any signal itself."""

    def wait_for(self, wait: Callable[[float], bool]) -> bool:
        """Call `wait` with a time limit until it is true, or a signal comes. Gives its answer."""
        while not (wait(0.0) or self):
            wait(_POLL_SECONDS)
        return wait(0.0)


def _set_handler(number: int, handler: Callable[[int, FrameType | None], object]) -> None:
    """`signal.signal` alone would undo `siginterrupt`, and unseat a handler written in C."""
    libc_with_gil.sigaction(number, None, action := Opaque())
    signal.signal(number, handler)
    libc_with_gil.sigaction(number, action, None)


@contextmanager
def held_signals() -> Iterator[Signals]:
    """The script's own handlers run when the block ends, each even if one before it raises."""
    arrived = Signals()
    numbers = _NUMBERS if threading.current_thread() is threading.main_thread() else []
    handlers = {n: h for n in numbers if callable(h := _handler_of(n))}

    arrived.has_own_handlers = any(h is not signal.default_int_handler for h in handlers.values())

    def hold(number: int, frame: FrameType | None) -> None:
        if arrived.may_interrupt and handlers[number] is signal.default_int_handler:
            raise KeyboardInterrupt
        arrived.append(number)

    try:
        for number in handlers:
            _set_handler(number, hold)
        yield arrived
    finally:
        for number, handler in handlers.items():
            _set_handler(number, handler)
        # Raising a signal anew would write it to the wake-up file a second time.
        with ExitStack() as calls:
            for held in reversed(dict.fromkeys(arrived)):
                calls.callback(handlers[held], held, sys._getframe())
