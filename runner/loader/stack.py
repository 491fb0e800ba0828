"""Keeps the frames that started the script out of its recursion depth and its traceback."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType, TracebackType

from runner.errors import drop_own_frame

_thread_state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))


@contextmanager
def depth_forgotten(frame: FrameType | None) -> Iterator[None]:
    """Let code that `frame` passes to `exec` recurse as if nothing were beneath it.

    A higher limit would not do: the script can read it and set it, and all threads share it.
    """
    depth = 1 if sys.version_info < (3, 12) else 0  # there the call of `exec` itself counts
    while frame is not None:
        depth, frame = depth + 1, frame.f_back
    # Soon after its three opening pointers, a `PyThreadState` has two ints side by side: the calls
    # that remain, and the limit. Their offset differs between versions.
    fields = (ctypes.c_int * 16).from_address(_thread_state())
    remaining = list(fields).index(sys.getrecursionlimit(), 6) - 1
    fields[remaining] += depth
    try:
        yield
    finally:
        fields[remaining] -= depth


def show_only(traceback: TracebackType | None) -> None:
    """Have the exception that is ending the process reported with this traceback.

    The exception itself goes on to the interpreter, which knows what exit status it stands for.
    """
    scripts_hook = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        sys.excepthook = scripts_hook
        sys.last_traceback = error.__traceback__ = traceback
        try:
            scripts_hook(kind, error, traceback)
        except BaseException as failure:
            drop_own_frame(failure)
            raise

    sys.excepthook = report
