"""The program that runs points, one at a time. Its arguments: CONNECTION PARCEL OUTBOX."""

import os
import select
import signal
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from runner.hidden.threads import HiddenThread, resume_threads
from runner.spec.sweep.messages import Answer, Work
from runner.spec.sweep.outbox import Outbox, drain

_POLL_SECONDS = 0.05


def main() -> None:
    channel, parcel, answers = map(int, sys.argv[1:])
    connection, outbox = Connection(channel), Outbox(answers)
    for descriptor in channel, answers:
        os.set_inheritable(descriptor, False)
    work: Work = connection.recv()
    if work.is_followed:
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    run: Callable[[Any], Answer]
    if work.entry is None:
        from runner.spec.sweep.script_points import ScriptPoints

        run = ScriptPoints(work, channel, parcel).run
    else:
        _exit_with_owner(connection)
        from runner.spec.sweep.entry_points import EntryPoints

        run = EntryPoints(work, parcel).run
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    # What is followed stays in its files until the owner, who is reading them, takes it.
    printouts = [] if work.is_followed else [os.dup(1), os.dup(2)]
    while True:
        points, deadline = _or_exit(connection.recv)
        for point in points:
            answer = run(point)
            if printouts:
                answer = answer._replace(stdout=drain(printouts[0]), stderr=drain(printouts[1]))
            outbox.put(answer)
            if time.monotonic() > deadline:
                break
        _or_exit(lambda: connection.send_bytes(b""))


def _or_exit(talk: Callable[[], Any]) -> Any:
    try:
        return talk()
    except (EOFError, OSError):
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
