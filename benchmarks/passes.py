"""What each pass is worth: a program's warm time with it off, over its time with all on.

python benchmarks/passes.py [NAME...]
"""

import sys

from measuring import HERE, WORKLOADS, chosen, heading, row, runner, timed

from runner.planner.passes import PASS_NAMES


def main() -> None:
    heading("workload", *PASS_NAMES)
    for path in chosen([*WORKLOADS, *sorted((HERE / "for_passes").glob("*.py"))]):
        source = path.read_text()
        whole = timed(runner("--eager"), source)
        without = [timed(runner("--eager", "--without", name), source) for name in PASS_NAMES]
        if any(timing.digests != whole.digests for timing in without):
            sys.exit(f"{path.stem}: the results differ")
        row(path.stem, *(f"{timing.warm / whole.warm:.2f}" for timing in without))


if __name__ == "__main__":
    main()
