"""The program that runs points, one at a time. Its arguments: CONNECTION_FD PARCEL_FD."""

import os
import select
import signal
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from runner.hidden.threads import HiddenThread, resume_threads
from runner.spec.sweep.messages import Answer, Work

_POLL_SECONDS = 0.05


def main() -> None:
    connection, parcel = Connection(int(sys.argv[1])), int(sys.argv[2])
    os.set_inheritable(connection.fileno(), False)
    work: Work = connection.recv()
    if work.is_followed:
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    run: Callable[[Any], Answer]
    if work.entry is None:
        from runner.spec.sweep.script_points import ScriptPoints

        run = ScriptPoints(work, connection.fileno(), parcel).run
    else:
        _exit_with_owner(connection)
        from runner.spec.sweep.entry_points import EntryPoints

        run = EntryPoints(work, parcel).run
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    record = None
    while True:
        try:
            point = connection.recv()
        except (EOFError, OSError):
            os._exit(0)
        answer = run(point)
        is_same, record = answer.record == record, answer.record
        try:
            connection.send((answer._replace(record=None) if is_same else answer, is_same))
        except OSError:
            os._exit(0)


def _exit_with_owner(connection: Connection) -> None:
    """End the process when its owner hangs up or dies, in the middle of a point too."""
    worker, hangup = os.getpid(), select.poll()
    hangup.register(connection, select.POLLRDHUP)

    def watch() -> bool:
        if os.getpid() == worker and hangup.poll(1000 * _POLL_SECONDS):
            os._exit(0)
        return os.getpid() == worker

    HiddenThread(watch)
    os.register_at_fork(after_in_parent=resume_threads)


if __name__ == "__main__":
    main()
