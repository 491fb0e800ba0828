"""The program that owns the connection to Ray. Its arguments: CHANNEL CLIENT_PID FOLDER."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from queue import SimpleQueue

from runner.errors import RunnerError
from runner.hidden.channel import Channel
from runner.hidden.processes import channel_to_starter
from runner.workers.cluster.address import EMBEDDED
from runner.workers.cluster.events import Event
from runner.workers.cluster.keeper import keep
from runner.workers.cluster.messages import Connected, Lost, Notice, Open, Pulse, Request

_PULSE_SECONDS = 0.5


def main() -> None:
    client, folder = int(sys.argv[2]), Path(sys.argv[3])
    # Ray puts this folder on each worker's sys.path, so it must hold no user's files.
    os.chdir(folder)
    keep(lambda: _serve(channel_to_starter()), client, folder)


def _serve(channel: Channel[Notice, Open | Request]) -> None:
    """Listen until the client hangs up. Ray runs on another thread, since it may hang."""
    inbox = SimpleQueue[Request | Event]()
    last_progress = time.monotonic()

    def tell_client(opening: Open) -> None:
        nonlocal last_progress
        try:
            for notice in _run_cluster(opening, inbox):
                last_progress = time.monotonic()
                if not isinstance(notice, Pulse):
                    channel.send(notice)
        except RunnerError as error:
            channel.send(Lost(str(error)))
        except Exception as error:
            channel.send(Lost(f"Ray failed with {type(error).__name__}: {error}"))

    def keep_pulse(opening: Open) -> None:
        while time.monotonic() - last_progress < opening.timeouts.ray:
            channel.send(Pulse())
            time.sleep(_PULSE_SECONDS)
        channel.send(Lost(f"Ray has not answered for {opening.timeouts.ray:g} seconds"))

    for request in channel:
        if isinstance(request, Open):
            for task in tell_client, keep_pulse:
                threading.Thread(target=task, args=[request], daemon=True).start()
        else:
            inbox.put(request)


def _run_cluster(opening: Open, inbox: SimpleQueue[Request | Event]) -> Iterator[Notice]:
    # These import Ray, which starts threads, and so must come after the keeper's fork.
    from runner.workers.cluster import connect, relay

    if opening.where == EMBEDDED:
        connect.start(opening.workers, opening.needs.cpus)
    else:
        connect.join(opening.where, opening.timeouts.join)
    yield Connected(os.getpgrp())
    yield from relay.Relay(opening, inbox).notices()


if __name__ == "__main__":
    main()
