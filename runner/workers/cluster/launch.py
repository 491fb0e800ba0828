"""Start and stop the gateway's process."""

import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path

from runner.errors import RunnerError
from runner.hidden.processes import HiddenProcess
from runner.workers.cluster.environment import embedded_environment, joining_environment
from runner.workers.cluster.messages import Notice, Open, Request

# Ray puts Unix sockets some 70 characters below its folder, and their paths end at 103.
_LONGEST_TMPDIR = 16
_CLEAN_UP_SECONDS = 10


class GatewayProcess:
    """A gateway, its keeper, and their private folder. `channel` leads to the gateway."""

    def __init__(self, *, embedded: bool) -> None:
        self.process_group: int | None = None
        self._folder = make_folder()
        try:
            self._keeper = HiddenProcess[Open | Request, Notice](
                "runner.workers.cluster.gateway",
                embedded_environment(self._folder) if embedded else joining_environment(),
                [str(os.getpid()), str(self._folder)],
            )
        except OSError as error:
            shutil.rmtree(self._folder)
            raise RunnerError(f"cannot start the process that connects to Ray: {error}") from None
        self.channel = self._keeper.channel

    def stop(self) -> None:
        """Return once the gateway, all that it started, and its files are gone."""
        self._keeper.send_signal(signal.SIGTERM)
        self._keeper.send_signal(signal.SIGCONT)
        if not self._keeper.wait(_CLEAN_UP_SECONDS):
            self._keeper.send_signal(signal.SIGKILL)
        # The keeper removes the folder last, unless it had not yet begun, or was itself killed.
        if self._folder.exists():
            group, self.process_group = self.process_group, None
            if group:
                with contextlib.suppress(OSError):
                    os.killpg(group, signal.SIGKILL)
            shutil.rmtree(self._folder, ignore_errors=True)


def make_folder() -> Path:
    """A private folder whose path is short enough for Ray."""
    chosen = os.path.abspath(os.environ.get("TMPDIR") or "/tmp")
    usable = len(os.fsencode(chosen)) <= _LONGEST_TMPDIR and os.access(chosen, os.W_OK)
    return Path(tempfile.mkdtemp(prefix="runner-", dir=chosen if usable else "/tmp"))
