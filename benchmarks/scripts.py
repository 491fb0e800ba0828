"""Whole scripts as people write them, start-up included.

    python benchmarks/scripts.py [--steady] [NAME...]

With --steady each time is the best of three.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import EVERYDAY, PYTHON, chosen, heading, process, row, runner

START_UP = {
    "no loop": ("print(1)", ()),
    "one small loop, compiled": (
        "total = 0.0\nfor i in range(1, 1000):\n    total += 1 / (i * i)\nprint(total)",
        ("--eager",),
    ),
}


def seconds(script: Path, *flags: str) -> list[float]:
    """Under Python, under runner with an empty kernel cache, and with what that run cached."""
    tries = []
    for _ in range(3 if "--steady" in sys.argv else 1):
        with tempfile.TemporaryDirectory() as cache:
            commands = [*PYTHON, str(script)], *[runner(str(script), *flags)] * 2
            runs = [process(command, RUNNER_CACHE_DIR=cache) for command in commands]
        if len({run.output for run in runs}) > 1:
            sys.exit(f"{script.stem}: the results differ")
        tries.append([run.seconds for run in runs])
    return [min(times) for times in zip(*tries, strict=True)]


def under_pypy(script: Path, python_seconds: float) -> str:
    try:
        return f"{python_seconds / process(['pypy3', str(script)]).seconds:.1f}"
    except subprocess.CalledProcessError:
        return "fails"


def main() -> None:
    heading("script", "Python, s", "empty cache", "cached", "PyPy")
    ratios = []
    for script in chosen(EVERYDAY):
        python, first, second = seconds(script)
        pypy = under_pypy(script, python) if shutil.which("pypy3") else ""
        row(script.stem, f"{python:.1f}", f"{python / first:.2f}", f"{python / second:.2f}", pypy)
        ratios.append(python / second)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}")

    heading("seconds added to", "empty cache", "cached")
    with tempfile.TemporaryDirectory() as folder:
        for title, (source, flags) in START_UP.items():
            (script := Path(folder, "script.py")).write_text(source)
            python, *ours = seconds(script, *flags)
            row(title, *(f"{time - python:.2f}" for time in ours))


if __name__ == "__main__":
    main()
