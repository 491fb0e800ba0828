"""Whole scripts as people write them: Python's time over runner's, start-up included.

python benchmarks/scripts.py [NAME...]
"""

import shutil
import statistics
import subprocess
import sys
import tempfile

from measuring import EVERYDAY, PYTHON, chosen, heading, process, row, runner


def under_pypy(script: str, python_seconds: float) -> str:
    try:
        return f"{python_seconds / process(['pypy3', script]).seconds:.1f}"
    except subprocess.CalledProcessError:
        return "fails"


def main() -> None:
    heading("script", "Python, s", "empty cache", "cached", "PyPy")
    ratios = []
    for script in chosen(EVERYDAY):
        python = process([*PYTHON, str(script)])
        with tempfile.TemporaryDirectory() as cache:
            runs = [process(runner(str(script)), RUNNER_CACHE_DIR=cache) for _ in range(2)]
        if any(run.output != python.output for run in runs):
            sys.exit(f"{script.stem}: the results differ")
        first, second = (python.seconds / run.seconds for run in runs)
        pypy = under_pypy(str(script), python.seconds) if shutil.which("pypy3") else ""
        row(script.stem, f"{python.seconds:.1f}", f"{first:.2f}", f"{second:.2f}", pypy)
        ratios.append(second)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
