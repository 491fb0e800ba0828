"""A loop that calls SciPy: unchanged under runner, and rewritten by hand for three other engines.

    python benchmarks/python_batches.py [--seconds 30]

Each figure is a whole process, with its imports and the start of its workers.
"""

import argparse
import shutil
import sys

from measuring import PYTHON, heading, process, row, runner

from runner.workers.cluster.environment import embedded_environment
from runner.workers.cluster.launch import make_folder
from runner.workers.cores import usable_cores

JOB = """
import hashlib
import sys

import numpy as np
from scipy.optimize import curve_fit

TIMES = np.linspace(0, 4, 200)


def decay(t, height, rate, floor):
    return height * np.exp(-rate * t) + floor


def fit(seed):
    noise = np.random.default_rng(seed).normal(0, 0.2, TIMES.size)
    found, _ = curve_fit(decay, TIMES, decay(TIMES, 2.5, 1.3, 0.5) + noise)
    return found.tolist()


def main(seeds):
{loop}
    print(hashlib.sha256(repr(fits).encode()).hexdigest())


if __name__ == "__main__":
    main(range(int(sys.argv[1])))
"""
PLAIN = """
    fits = []
    for seed in seeds:
        fits.append(fit(seed))
"""
POOL = """
    from multiprocessing import Pool

    with Pool({cores}) as pool:
        fits = pool.map(fit, seeds)
"""
JOBLIB = """
    from joblib import Parallel, delayed

    fits = Parallel(n_jobs={cores})(delayed(fit)(seed) for seed in seeds)
"""
# A task for each fit would cost more than the fit does, so each worker gets some sixteen.
RAY = """
    import ray
    from runner.workers.cluster.connect import start

    start({cores}, 1)
    task = ray.remote(lambda part: [fit(seed) for seed in part])
    size = 1 + len(seeds) // (16 * {cores})
    parts = [task.remote(seeds[first : first + size]) for first in range(0, len(seeds), size)]
    fits = [found for part in ray.get(parts) for found in part]
"""
PROBE = """
    import time

    fit(0)
    began = time.perf_counter()
    fits = [fit(seed) for seed in seeds]
    print((time.perf_counter() - began) / len(seeds))
"""
PROBED_ROUNDS = 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="for the loop in CPython")
    seconds, cores = parser.parse_args().seconds, usable_cores()
    folder = make_folder()

    def command(engine: list[str], loop: str, rounds: int) -> list[str]:
        (script := folder / "job.py").write_text(JOB.format(loop=loop.format(cores=cores)))
        return [*engine, str(script), str(rounds)]

    try:
        round_seconds = float(process(command(PYTHON, PROBE, PROBED_ROUNDS)).output.split()[0])
        rounds, cache = int(seconds / round_seconds), {"RUNNER_CACHE_DIR": str(folder / "cache")}
        engines = {
            "CPython": (PYTHON, PLAIN, {}),
            "runner, unchanged": (runner(), PLAIN, cache),
            "multiprocessing.Pool": (PYTHON, POOL, {}),
            "joblib": (PYTHON, JOBLIB, {}),
            "Ray tasks": (PYTHON, RAY, embedded_environment(folder)),
        }
        heading(f"{rounds:,} fits on {cores} cores", "seconds", "times as fast as CPython")
        first = None
        for name, (engine, loop, variables) in engines.items():
            done = process(command(engine, loop, rounds), **variables)
            first = first or done
            if done.output != first.output:
                sys.exit(f"{name}: the results differ")
            row(name, f"{done.seconds:.1f}", f"{first.seconds / done.seconds:.2f}")
    finally:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
