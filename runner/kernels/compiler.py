"""The compiler process: it answers each module of LLVM IR with object code, and caches that.

It is a process of its own so that the script never imports numba, runs on while a kernel is
compiled, and survives a crash of LLVM.
"""

import os
import queue
import signal
import threading
from pathlib import Path

from runner.hidden.channel import Channel
from runner.hidden.processes import channel_to_starter
from runner.kernels import cache

Request = tuple[Path, str] | None
"""A file of the cache and its module; or None when the script has ended before its answer."""
Answer = bytes | str
"""Object code, or why there is none."""
_LAST_SECONDS = 30


def _listen(channel: Channel[Answer, Request], requests: "queue.SimpleQueue[Request]") -> None:
    """A script that goes without a word ends the process at once, even in mid-compilation."""
    for request in channel:
        requests.put(request)
        if request is None:
            signal.alarm(_LAST_SECONDS)
            return
    os._exit(0)


def main() -> None:
    channel, requests = channel_to_starter(), queue.SimpleQueue[Request]()
    threading.Thread(target=_listen, args=(channel, requests), daemon=True).start()
    from runner.kernels.codegen import object_code  # The script need not wait for numba.

    while request := requests.get():
        file, text = request
        answer: Answer
        try:
            cache.keep(file, answer := object_code(text))
        except RuntimeError as error:
            answer = str(error)
        channel.send(answer)


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)
