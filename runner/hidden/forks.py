"""Forks a copy of this process that is no child of it, and that runs none of the script's handlers.

The go-between calls `daemon`, which forks and ends its caller. The copy then jumps back to where
the calling thread waits, and so goes on in Python on its own stack.
"""

import ctypes
import os
import signal
from collections.abc import Callable
from functools import partial

from runner.cpython.forking import fork_by
from runner.hidden.contexts import BORROWING_MEMORY, WAIT_FOR_CLONES, UContext, chained
from runner.hidden.libc import libc, libc_with_gil
from runner.hidden.threads import signals_blocked

_NOTE_CHILDS_ID = 0x100000
"""`CLONE_PARENT_SETTID`."""


def fork_orphan(job: Callable[[], object]) -> None:
    """The copy runs `job` with all signals blocked, and ends. Raises OSError if there is none."""
    parent = os.getpid()
    with signals_blocked():
        try:
            go_between = _fork_through_go_between()
            if os.getpid() != parent:
                job()
        finally:
            if os.getpid() != parent:
                os._exit(0)
        if not go_between or os.waitpid(go_between, WAIT_FOR_CLONES)[1]:
            raise OSError("the system grants no more processes")


def _fork_through_go_between() -> int:
    """Returns in this process and in the copy."""
    here, room, go_between = UContext(), UContext(), ctypes.c_int()
    # If `daemon` cannot fork it returns in the go-between, which must not run Python. So the
    # go-between first sends itself a blocked fatal signal. A fork inherits no pending signal.
    deadly = int(signal.SIGRTMAX)
    libc_with_gil.sigemptyset(signals := (ctypes.c_uint64 * 16)())
    libc_with_gil.sigaddset(signals, deadly)
    unblock = chained(libc.sigprocmask, [int(signal.SIG_UNBLOCK), signals, None], then=here)
    fork = chained(libc.daemon, [1, 1], then=unblock)
    leave_signal = chained(libc["raise"], [deadly], then=fork)
    first = chained(libc.signal, [deadly, None], then=leave_signal)
    top, flags = ctypes.c_void_p(room.stack_top), BORROWING_MEMORY | _NOTE_CHILDS_ID
    arguments = libc.setcontext, top, flags, ctypes.byref(first), ctypes.byref(go_between)
    clone = chained(libc.clone, arguments, then=here)
    fork_by(partial(libc_with_gil.swapcontext, ctypes.byref(here), ctypes.byref(clone)))
    return go_between.value
