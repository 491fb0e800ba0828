"""Lays out a sweep, runs it, and holds it at a point of the test's choosing."""

import json
import os
import subprocess
from contextlib import contextmanager

from tests.loader.harness import RUNNER, lay_out, run
from tests.workers.cluster.watching import eventually

SPEC = """
    script = "job.py"
    entry = "main"
    inputs.data = "data.csv"
    sweep.n = [1, 2, 3, 4, 5, 6]
    outputs.rows = "rows.csv"
"""
HELD = """
    import os, pathlib, time
    def main(data, n):
        folder = pathlib.Path({folder!r})
        (folder / f"ran-{{n}}-{{os.getpid()}}").touch()
        while n >= {first} and not (folder / "go").exists():
            time.sleep(0.02)
        print("point", n)
        return {{"rows": n * data["x"]}}
"""
HELD_OUTPUT = "".join(f"point {n}\n" for n in range(1, 7))
HELD_ROWS = "n,rows\n" + "".join(f"{n},{n / 2}\n" for n in range(1, 7))
COMMAND = RUNNER, "submit", "job.toml", "--report", "report.json"


def lay_out_sweep(folder, script, files=None):
    lay_out(folder, {"job.toml": SPEC, "job.py": script, "data.csv": "x\n0.5\n"} | (files or {}))


def submit(folder, *flags, **environment):
    return run(folder, *COMMAND, *flags, **environment)


def report(folder):
    return json.loads((folder / "report.json").read_text())


def pids_at(folder, n):
    """The processes that have begun point `n` of a held sweep."""
    return [int(path.name.split("-")[2]) for path in folder.glob(f"ran-{n}-*")]


@contextmanager
def held(folder, first, *flags, **environment):
    """A run whose points from `first` on wait for a file named go."""
    lay_out_sweep(folder, HELD.format(folder=str(folder), first=first))
    with subprocess.Popen(
        [*COMMAND, *flags],
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            eventually(lambda: pids_at(folder, first))
            yield process
        finally:
            process.kill()


def release(folder, process):
    """Let a held run finish, check its results, and return its error output."""
    (folder / "go").touch()
    output, errors = process.communicate(timeout=120)
    assert (process.returncode, output) == (0, HELD_OUTPUT), errors
    assert (folder / "rows.csv").read_text() == HELD_ROWS
    return errors
