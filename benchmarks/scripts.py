"""Whole scripts as people write them, start-up included.

    python benchmarks/scripts.py [--steady] [NAME...]

With --steady each time is the best of three.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from measuring import HERE, PYTHON, chosen, heading, process, row, runner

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
        # A compiler may outlive its script, and still be writing there.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
            commands = [*PYTHON, str(script)], *[runner(str(script), *flags)] * 2
            runs = [process(command, RUNNER_CACHE_DIR=cache) for command in commands]
        if len({run.output for run in runs}) > 1:
            sys.exit(f"{script.stem}: the results differ")
        tries.append([run.seconds for run in runs])
    return [min(times) for times in zip(*tries, strict=True)]


def seconds_in_pypy(script: Path) -> float | None:
    """None if it is not installed, or lacks the script's syntax or libraries."""
    try:
        return process(["pypy3", str(script)]).seconds
    except (FileNotFoundError, subprocess.CalledProcessError):
        return None


def compare(scripts: list[Path]) -> None:
    heading("script", "Python, s", "empty cache", "cached", "PyPy")
    ours, theirs = {}, {}
    for script in scripts:
        python, first, second = seconds(script)
        ours[script] = python / second
        if pypy := seconds_in_pypy(script):
            theirs[script] = python / pypy
        ratios = (f"{python / time:.2f}" if time else "" for time in (first, second, pypy))
        row(script.stem, f"{python:.1f}", *ratios)
    print(f"\nGeometric mean {geometric_mean(ours.values()):.2f}")
    if theirs:
        means = geometric_mean(map(ours.get, theirs)), geometric_mean(theirs.values())
        print("Of those that PyPy runs: runner {:.2f}, PyPy {:.2f}".format(*means))


def main() -> None:
    for folder in ("everyday", "objects", "text"):
        if scripts := chosen(sorted((HERE / folder).glob("*.py"))):
            compare(scripts)
    heading("seconds added to", "empty cache", "cached")
    with tempfile.TemporaryDirectory() as folder:
        for title, (source, flags) in START_UP.items():
            (script := Path(folder, "script.py")).write_text(source)
            python, *ours = seconds(script, *flags)
            row(title, *(f"{time - python:.2f}" for time in ours))


if __name__ == "__main__":
    main()
