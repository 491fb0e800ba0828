"""The compiler process: it answers each module of LLVM IR with object code, and caches that.

It is a process of its own so that the script never imports numba, runs on while a kernel is
compiled, and survives a crash of LLVM.
"""

import os
import pickle
import queue
import signal
import sys
import threading
from pathlib import Path

from runner.kernels import cache

Request = tuple[Path, str] | None
"""A file of the cache and its module; or None when the script has ended before its answer."""
_LAST_SECONDS = 30


def _listen(requests: "queue.SimpleQueue[Request]") -> None:
    """A parent that goes without a word ends the process at once, even in mid-compilation."""
    try:
        while request := pickle.load(sys.stdin.buffer):
            requests.put(request)
    except BaseException:
        os._exit(0)
    signal.alarm(_LAST_SECONDS)
    requests.put(None)


def main() -> None:
    requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    from runner.kernels.codegen import object_code  # The parent need not wait for numba.

    while request := requests.get():
        file, text = request
        answer: bytes | str
        try:
            cache.keep(file, answer := object_code(text))
        except RuntimeError as error:
            answer = str(error)
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)
