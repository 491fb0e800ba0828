"""More programs of the workloads' kinds, beside numba: all that have been tried, good and bad.

    python benchmarks/others.py [NAME...]

Results are checked as in speed.py.
"""

import statistics
import tempfile
from pathlib import Path

from measuring import (
    HERE,
    PYTHON,
    SMALL,
    check_results,
    chosen,
    heading,
    row,
    runner,
    timed,
    under_numba,
)


def measure(path: Path, cache: str) -> float:
    source = path.read_text()
    serial = under_numba(source, parallel=False)
    peers = [timed(PYTHON, serial)]
    if "# prange" in source:
        peers.append(timed(PYTHON, under_numba(source, parallel=True)))
    ours = timed(runner(), source, RUNNER_CACHE_DIR=cache)
    check_results(path.stem, source, timed(PYTHON, source, SMALL, 1), peers[0], [ours])
    best = min(peer.warm for peer in peers)
    row(path.stem, f"{best / ours.warm:.1f}", f"{ours.warm * 1e3:.0f}", f"{best * 1e3:.0f}")
    return best / ours.warm


def main() -> None:
    for folder in ("others", "more"):
        if programs := chosen(sorted((HERE / folder).glob("*.py"))):
            heading("program", "ratio", "runner", "numba")
            with tempfile.TemporaryDirectory() as cache:
                ratios = [measure(path, cache) for path in programs]
            print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
