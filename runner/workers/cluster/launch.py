"""Start and stop the gateway's process."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from runner.workers.cluster.environment import embedded_environment, joining_environment

# Ray puts Unix sockets some 70 characters below its folder, and their paths end at 103.
_LONGEST_TMPDIR = 16


class GatewayProcess:
    """A gateway, its keeper, and their private folder. `socket` leads to the gateway."""

    def __init__(self, *, embedded: bool) -> None:
        self.process_group: int | None = None
        self._folder = make_folder()
        self.socket, theirs = socket.socketpair()
        with theirs:
            arguments = map(str, [theirs.fileno(), os.getpid(), self._folder])
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "runner.workers.cluster.gateway", *arguments],
                env=embedded_environment(self._folder) if embedded else joining_environment(),
                # Ray puts this on the workers' sys.path, where the user's files would shadow.
                cwd=self._folder,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def stop(self) -> None:
        """Return once the gateway, all that it started, and its files are gone."""
        self._process.terminate()
        # The keeper cleans up, unless it had not yet begun, or was itself killed.
        if self._process.wait() == -signal.SIGKILL and (group := self.process_group):
            self.process_group = None
            with contextlib.suppress(OSError):
                os.killpg(group, signal.SIGKILL)
        shutil.rmtree(self._folder, ignore_errors=True)


def make_folder() -> Path:
    """A private folder whose path is short enough for Ray."""
    chosen = os.path.abspath(os.environ.get("TMPDIR") or "/tmp")
    usable = len(os.fsencode(chosen)) <= _LONGEST_TMPDIR and os.access(chosen, os.W_OK)
    return Path(tempfile.mkdtemp(prefix="runner-", dir=chosen if usable else "/tmp"))
