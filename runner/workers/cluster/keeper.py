"""See that the gateway leaves no process and no file behind, however it or its client ends.

Ray's own shutdown takes over a second, and misses some processes when it is interrupted. Nothing
of Ray's needs to outlive the run, so its whole process group is killed instead.
"""

import contextlib
import ctypes
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from runner.hidden.status import status_of

_POLL_SECONDS = 0.05
_PR_SET_CHILD_SUBREAPER = 36


def keep(serve: Callable[[], None], client: int, folder: Path) -> None:
    """Run `serve` in a forked child until it ends, the client ends, or SIGTERM comes; clean up."""
    if sys.platform == "linux":
        # Orphans become our children, so that we can wait for the last of them.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    child = os.fork()
    if child == 0:
        _lead_group(serve)
    # Both sides make the group, so that it exists whichever of them runs first.
    with contextlib.suppress(OSError):
        os.setpgid(child, child)
    while status_of(client) and not signal.sigpending() and not _has_ended(child):
        time.sleep(_POLL_SECONDS)
    with contextlib.suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.waitpid(-child, 0)
    shutil.rmtree(folder, ignore_errors=True)


def _lead_group(serve: Callable[[], None]) -> None:
    os.setpgid(0, 0)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    try:
        serve()
    finally:
        os.killpg(0, signal.SIGKILL)  # in case it was the keeper that was killed


def _has_ended(child: int) -> bool:
    return os.waitpid(child, os.WNOHANG) != (0, 0)
