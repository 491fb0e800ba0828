"""What each pass is worth: a program's warm time with it off, over its time with all on.

    python benchmarks/passes.py [NAME...]

A cell is empty if the pass makes no difference to the kernels, which the cache shows.
"""

import os
import sys
import tempfile

from measuring import HERE, WORKLOADS, chosen, heading, row, runner, timed

from runner.planner.pipeline import PASS_NAMES


def kernels_in(cache: str) -> int:
    return len(os.listdir(os.path.join(cache, "kernels")))


def ratios(source: str, cache: str) -> list[str]:
    whole, found = timed(runner("--eager"), source, calls=1, RUNNER_CACHE_DIR=cache), []
    for name in PASS_NAMES:
        kernels = kernels_in(cache)
        without = timed(runner("--eager", "--without", name), source, RUNNER_CACHE_DIR=cache)
        if without.digests != whole.digests:
            sys.exit(f"the results differ without {name}")
        if kernels_in(cache) == kernels:
            found.append("")
        else:
            whole = timed(runner("--eager"), source, RUNNER_CACHE_DIR=cache)
            found.append(f"{without.warm / whole.warm:.1f}")
    return found


def main() -> None:
    heading("workload", *PASS_NAMES)
    chained = HERE / "others" / "seidel.py"
    for path in chosen([*WORKLOADS, chained, *sorted((HERE / "for_passes").glob("*.py"))]):
        with tempfile.TemporaryDirectory() as cache:
            row(path.stem, *ratios(path.read_text(), cache))


if __name__ == "__main__":
    main()
