"""The threads of BLAS and OpenMP in a worker.

A sum that is split among threads depends on their number, so a worker keeps the script's numbers.
The cores are spared by running fewer batches at once.
"""

import ctypes
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from runner.hidden.threads import hidden_tasks

_MAPS = Path("/proc/self/maps")
_LIBRARY = re.compile(rb"lib(\w*openblas\w*|[gi]?omp\d*)\b.*\.so[.\d]*")
_DECORATIONS = ("scipy_{}64_", "scipy_{}", "{}64_", "{}")
_COUNTS = (
    ("openblas_get_num_threads", "openblas_set_num_threads"),
    ("omp_get_max_threads", "omp_set_num_threads"),
)
_SOFT_PAUSE = 1
_SPINNING, _BRIEFLY = "OPENBLAS_THREAD_TIMEOUT", "16"
"""An idle thread of OpenBLAS spins for two to this power of cycles, and by default for 2**28."""


def _functions(name: str) -> Iterator[tuple[str, Any]]:
    """In each loaded library that has it, by the library's file name."""
    lines = _MAPS.read_bytes().splitlines() if _MAPS.exists() else []
    files = {line[line.find(b"/") :] for line in lines if b"omp" in line or b"openblas" in line}
    for path in sorted(os.fsdecode(f) for f in files if _LIBRARY.fullmatch(os.path.basename(f))):
        with suppress(OSError):
            library = ctypes.CDLL(path, os.RTLD_NOLOAD)
            found = (getattr(library, form.format(name), None) for form in _DECORATIONS)
            if function := next(filter(None, found), None):
                yield os.path.basename(path), function


def blas_kernels() -> dict[str, str]:
    kernels = {}
    for library, ask in _functions("openblas_get_corename"):
        ask.restype = ctypes.c_char_p
        kernels[library] = os.fsdecode(ask())
    return kernels


def thread_counts() -> dict[tuple[str, str], int]:
    """By library, and by the function that sets the count."""
    return {(library, tell): ask() for name, tell in _COUNTS for library, ask in _functions(name)}


def set_thread_counts(counts: Mapping[tuple[str, str], int]) -> None:
    for (library, tell), count in thread_counts().items():
        if (wanted := counts.get((library, tell), count)) != count:
            dict(_functions(tell))[library](wanted)


def end_idle_threads() -> None:
    """GNU OpenMP would wait in a fork for threads that are gone. It starts as many again."""
    for library, pause in _functions("omp_pause_resource_all"):
        if library.startswith("libgomp"):
            pause(_SOFT_PAUSE)


def let_idle_threads_sleep() -> None:
    """In a fresh fork. OpenBLAS ends its threads at a fork, and starts them when next needed."""
    if _SPINNING not in os.environ:
        os.putenv(_SPINNING, _BRIEFLY)
        for _, read_environment in _functions("openblas_read_env"):
            read_environment()
        os.unsetenv(_SPINNING)


class LoadMeter:
    """How many cores this process keeps busy when it has them, since it was made."""

    def __init__(self) -> None:
        self._all, self._own = time.process_time(), _own_seconds()

    def cores(self) -> float:
        """The calling thread takes its share of a library's work, so its time is the span."""
        own = _own_seconds() - self._own
        return max(1.0, (time.process_time() - self._all) / own) if own > 0 else 1.0


def _own_seconds() -> float:
    seconds = time.thread_time()
    for task in hidden_tasks():
        with suppress(OSError):
            seconds += time.clock_gettime(~task << 3 | 6)  # Linux's name for a thread's CPU clock.
    return seconds
