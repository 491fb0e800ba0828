"""The workloads under runner, beside numba, CPython, PyPy and C.

    python benchmarks/speed.py [--ray] [--chart] [NAME...]

CPython and PyPy run a fiftieth of the size, and their times are multiplied by fifty. A result is
right if it equals CPython's at that size, and serial numba's at full size where numba equals
CPython at the small one.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import chart
from measuring import (
    HERE,
    PYTHON,
    SMALL,
    WORKLOADS,
    check_results,
    chosen,
    heading,
    row,
    runner,
    timed,
    under_numba,
)


def in_c(path: Path, source: str, folder: str) -> str | None:
    """The workload with its job replaced by a call of the same loops in C, if there are any."""
    twin = HERE / "c" / f"{path.stem}.c"
    if not (twin.exists() and shutil.which("gcc")):
        return None
    library = Path(folder, f"{path.stem}.so")
    flags = ["-O3", "-march=native", "-ffp-contract=off", "-shared", "-fPIC"]
    subprocess.run(["gcc", *flags, "-o", library, twin], check=True)
    calls = (HERE / "c" / "calls.py").read_text()
    return f"{source}\n{calls}\nlibrary = ctypes.CDLL({str(library)!r})\njob = {path.stem}\n"


def has_pypy() -> bool:
    probe = ["pypy3", "-c", "import numpy"]
    return bool(shutil.which("pypy3")) and not subprocess.run(probe, capture_output=True).returncode


def measure(path: Path, cache: str) -> float:
    source = path.read_text()
    serial = under_numba(source, parallel=False)
    python, njit = timed(PYTHON, source, SMALL, 1), timed(PYTHON, serial)
    ours = timed(runner(), source, RUNNER_CACHE_DIR=cache)
    alone = timed(runner("--workers", "1"), source, RUNNER_CACHE_DIR=cache)
    others = {
        "prange": "# prange" in source and timed(PYTHON, under_numba(source, parallel=True)),
        "c": (twin := in_c(path, source, cache)) and timed(PYTHON, twin),
        "ray": "--ray" in sys.argv and timed(runner("--cluster", "embedded", "--eager"), source),
    }
    exact = [alone, ours, *filter(None, (others["c"], others["ray"]))]
    right = check_results(path.stem, source, python, njit, exact)
    pypy = timed(["pypy3"], source, SMALL, 2).warm / SMALL if has_pypy() else None
    shown = {name: f"{timing.warm * 1e3:.0f}" if timing else "" for name, timing in others.items()}
    if others["prange"] and others["prange"].digests != right:
        shown["prange"] += " (differs)"
    ratio = min(timing.warm for timing in (njit, others["prange"]) if timing) / ours.warm
    milliseconds = (f"{seconds * 1e3:.0f}" for seconds in (ours.warm, alone.warm, ours.first))
    slow = (f"{seconds:.0f} s" if seconds else "" for seconds in (python.warm / SMALL, pypy))
    peers = f"{njit.warm * 1e3:.0f}", shown["prange"], shown["c"], *slow
    memory = f"{ours.megabytes:.0f} / {njit.megabytes:.0f}"
    row(path.stem, f"{ratio:.1f}", *milliseconds, shown["ray"], *peers, memory)
    return ratio


def main() -> None:
    ours = "runner", "1 thread", "first call", "Ray"
    heading("workload", "ratio", *ours, "njit", "prange", "C", "CPython", "PyPy", "MB, ours / njit")
    with tempfile.TemporaryDirectory() as cache:
        ratios = {path.stem: measure(path, cache) for path in chosen(WORKLOADS)}
    print(f"\nGeometric mean {statistics.geometric_mean(ratios.values()):.2f}")
    if "--chart" in sys.argv:
        (HERE.parent / "docs" / "speed.svg").write_text(chart.bars(ratios))


if __name__ == "__main__":
    main()
