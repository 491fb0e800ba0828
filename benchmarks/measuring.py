"""Running one engine on one program in a process of its own, and timing it."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
WORKLOADS = sorted((HERE / "workloads").glob("*.py"))
PYTHON = [sys.executable]
SMALL = 0.02
"""The scale at which CPython runs a workload."""

_DRIVER = """

def _drive():
    import hashlib, json, resource, sys, time
    import numpy

    def digest(result):
        parts = map(numpy.asarray, result if isinstance(result, tuple) else (result,))
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()

    arguments, seconds, digests = inputs(float(sys.argv[1])), [], set()
    for _ in range(int(sys.argv[2])):
        began = time.perf_counter()
        result = job(*arguments)
        seconds.append(time.perf_counter() - began)
        digests.add(digest(result))
        del result
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps([seconds, sorted(digests), peak]))


_drive()
"""


class Process(NamedTuple):
    output: str
    seconds: float


class Timing(NamedTuple):
    first: float
    warm: float
    """The best of the calls after the first."""
    digests: list[str]
    megabytes: float
    """The peak of the script's own process."""


def runner(*flags: str) -> list[str]:
    return [sys.executable, "-m", "runner", "submit", *flags]


def process(command: list[str], **environment: str) -> Process:
    began = time.perf_counter()
    output = subprocess.check_output(command, text=True, env=os.environ | environment)
    return Process(output, time.perf_counter() - began)


def timed(
    engine: list[str], source: str, scale: float = 1, calls: int = 4, **environment: str
) -> Timing:
    """A workload has `inputs(scale)` and `job(*inputs)`. Only the job is timed."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "workload.py")
        script.write_text(source + _DRIVER)
        separator = ["--"] if "submit" in engine else []
        done = process([*engine, str(script), *separator, str(scale), str(calls)], **environment)
    seconds, digests, peak = json.loads(done.output.splitlines()[-1])
    return Timing(seconds[0], min(seconds[1:] or seconds), digests, peak)


def under_numba(source: str, *, parallel: bool) -> str:
    if parallel:
        source = re.sub(r" in range(\(.*\):  # prange)", r" in numba.prange\1", source)
    return f"import numba\n{source}\njob = numba.njit(parallel={parallel})(job)\n"


def check_results(
    name: str, source: str, python: Timing, njit: Timing, ours: list[Timing]
) -> list[str]:
    """Exit unless runner's results are right. Gives the right digests at full size.

    `python` ran at the small size, where runner must equal it. `njit` and `ours` ran at full size,
    where all of `ours` must agree, and must equal numba if numba equals CPython at the small size.
    """
    with tempfile.TemporaryDirectory() as cache:
        small = timed(runner("--eager"), source, SMALL, 1, RUNNER_CACHE_DIR=cache)
    right = ours[0].digests
    if right != njit.digests:
        small_njit = timed(PYTHON, under_numba(source, parallel=False), SMALL, 1)
        right = njit.digests if small_njit.digests == python.digests else right
    if small.digests != python.digests or any(timing.digests != right for timing in ours):
        sys.exit(f"{name}: the results differ")
    return right


def chosen(programs: list[Path]) -> list[Path]:
    """Those named on the command line, or all."""
    names = [argument for argument in sys.argv[1:] if not argument.startswith("-")]
    return [path for path in programs if path.stem in names or not names]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
