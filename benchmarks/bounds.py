"""How near each workload runs to the limit that binds it.

    python benchmarks/bounds.py [NAME...]

A probe measures each limit: a loop under numba that does nothing else. A workload's bound is the
work that its source asks of that limit, at the probe's rate.
"""

import tempfile
from collections.abc import Callable
from functools import cache
from time import perf_counter
from typing import NamedTuple

import numba
import numpy as np
from measuring import WORKLOADS, chosen, heading, row, runner, timed

CORES, CELLS = numba.get_num_threads(), 512


@numba.njit(parallel=True)
def _add_and_multiply(cells, times):
    for core in numba.prange(len(cells)):
        own = cells[core]
        for _ in range(times):
            for at in range(CELLS):
                own[at] = (((own[at] * 0.5 + 1.0) * 0.6 + 1.0) * 0.7 + 1.0) * 0.8 + 1.0


@numba.njit(parallel=True, error_model="numpy")
def _divide(cells, times):
    for core in numba.prange(len(cells)):
        own = cells[core]
        for _ in range(times):
            for at in range(CELLS):
                own[at] = 3.0 / own[at]


@numba.njit
def _raise_cells(cells, others, times):
    for step in range(times):
        for at in range(CELLS):
            taken, held = others[at] + step, cells[at]
            cells[at] = max(held, taken)


@numba.njit(parallel=True)
def _read(words):
    total = 0
    for at in numba.prange(len(words)):
        total += words[at]
    return total


@numba.njit(parallel=True)
def _look_up(table, times):
    total = 0
    for at in numba.prange(times):
        total += table[(np.int64(at) * 2654435761 >> 7) & (len(table) - 1)]
    return total


@numba.njit(parallel=True)
def _remainders(times):
    total = 0
    for at in numba.prange(times):
        total += np.int64(at) * 48271 % 2147483647
    return total


@numba.njit
def _twist(words, following, times):
    for _ in range(times):
        for at in range(len(following)):
            mixed = np.uint32(words[at] & 0x80000000 | words[at + 1] & 0x7FFFFFFF)
            following[at] = words[at + 397] ^ mixed >> 1 ^ (mixed & 1) * 0x9908B0DF


def _rate(count: float, probe: Callable[..., object], *arguments: object) -> float:
    times = []
    for _ in range(5):
        began = perf_counter()
        probe(*arguments)
        times.append(perf_counter() - began)
    return count / min(times)


def _rows():
    return np.full((CORES, CELLS), 1.5)


PROBES: dict[str, Callable[[], float]] = {
    "float operations": lambda: _rate(8e5 * CELLS * CORES, _add_and_multiply, _rows(), 10**5),
    "divisions": lambda: _rate(1e5 * CELLS * CORES, _divide, _rows(), 10**5),
    "cells on one core": lambda: _rate(1e5 * CELLS, _raise_cells, *np.ones((2, CELLS), int), 10**5),
    "bytes": lambda: _rate(8 * 2**26, _read, np.ones(2**26, int)),
    "lookups in 4 MB": lambda: _rate(3e7, _look_up, np.ones(2**19, int), 3 * 10**7),
    "lookups in 16 MB": lambda: _rate(3e7, _look_up, np.ones(2**21, int), 3 * 10**7),
    "remainders": lambda: _rate(3e7, _remainders, 3 * 10**7),
    "random words on one core": lambda: _rate(
        624e5, _twist, np.ones(1022, np.uint32), np.ones(624, np.uint32), 10**5
    ),
}


class Bound(NamedTuple):
    limit: str
    work: float
    unit: str


BOUNDS = {
    "bfs": Bound("latency", 10e6, "lookups in 16 MB"),
    "close_pairs": Bound("arithmetic", 450e6 * 6, "float operations"),
    "dedupe": Bound("latency", 30e6, "lookups in 4 MB"),
    "group_sums": Bound("memory", 720e6, "bytes"),
    "integrate": Bound("arithmetic", 400e6, "divisions"),
    "join": Bound("arithmetic", 20e6 * 2, "remainders"),
    "knapsack": Bound("arithmetic", 400e6, "cells on one core"),
    "mandelbrot": Bound("arithmetic", 233e6 * 8, "float operations"),
    "matmul": Bound("arithmetic", 343e6 * 2, "float operations"),
    "monte_carlo": Bound("arithmetic", 160e6, "random words on one core"),
    "roots": Bound("arithmetic", 8e6 * 16.5, "divisions"),
    "sweep": Bound("arithmetic", 200e6 * 10, "float operations"),
}


@cache
def rate_of(unit: str) -> float:
    return PROBES[unit]()


def main() -> None:
    heading("workload", "limit", "work, in millions", "bound, ms", "runner, ms", "how near")
    with tempfile.TemporaryDirectory() as folder:
        for path in chosen(WORKLOADS):
            limit, work, unit = BOUNDS[path.stem]
            ours = timed(runner(), path.read_text(), RUNNER_CACHE_DIR=folder).warm
            bound = work / rate_of(unit)
            milliseconds = (f"{seconds * 1e3:.0f}" for seconds in (bound, ours))
            row(path.stem, limit, f"{work / 1e6:,.0f} {unit}", *milliseconds, f"{bound / ours:.0%}")


if __name__ == "__main__":
    main()
