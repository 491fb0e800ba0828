"""A sweep of many short points beside process pools, and its memory as the points grow.

    python benchmarks/sweeps.py [POINTS]

A point is one library call of about a millisecond, which runner cannot speed up. Every time is
that of a whole command, which starts Python, runs the points on all cores, and writes a CSV file.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from typing import NamedTuple

from measuring import PYTHON, heading, row, runner

POINT = """
import hashlib

def main(n):
    key = hashlib.pbkdf2_hmac("sha256", b"%d" % n, b"salt", {rounds})
    return {{"rows": {{"key": int.from_bytes(key[:4]), "share": key[4] / 255}}}}
"""
POOL = """
import csv, os, sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import Pool
from point import main

if __name__ == "__main__":
    points = range(int(sys.argv[2]))
    with globals()[sys.argv[1]](len(os.sched_getaffinity(0))) as pool:
        with open("rows.csv", "w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["n", "key", "share"])
            for n, result in zip(points, pool.map(main, points)):
                writer.writerow([n, *result["rows"].values()])
"""
SPEC = """
script = "point.py"
entry = "main"
outputs.rows = "rows.csv"
"""
SCRIPT = """
import sys
from point import main
print("key:", main(int(sys.argv[2]))["rows"]["key"])
"""
PROCESSES = """
import os, subprocess, sys
from concurrent.futures import ThreadPoolExecutor

def run(n):
    return subprocess.check_output([sys.executable, "script.py", "--n", str(n)])

list(ThreadPoolExecutor(len(os.sched_getaffinity(0))).map(run, range(int(sys.argv[1]))))
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the largest process."""


def cost(command: list[str]) -> Cost:
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(errors.decode())
    seconds = time.perf_counter() - began
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def sweep(points: int, *flags: str) -> list[str]:
    return runner("job.toml", "--sweep", f"n=0..{points - 1}", *flags)


def lay_out(milliseconds: float) -> None:
    trials = timeit.repeat(lambda: hashlib.pbkdf2_hmac("sha256", b"", b"salt", 1000), number=5)
    rounds = max(1, round(5 * milliseconds / min(trials)))
    files = {"point.py": POINT.format(rounds=rounds), "pool.py": POOL, "job.toml": SPEC}
    for name, text in (files | {"script.py": SCRIPT, "processes.py": PROCESSES}).items():
        Path(name).write_text(text)


def compare(title: str, commands: dict[str, list[str]]) -> set[bytes]:
    """Gives the tables that the commands wrote."""
    heading(title, "seconds", "times the first", "CPU seconds")
    costs, tables, table = [], set(), Path("rows.csv")
    for name, command in commands.items():
        costs.append(last := cost(command))
        ratio = last.seconds / costs[0].seconds
        row(name, f"{last.seconds:.2f}", f"{ratio:.2f}", f"{last.cpu_seconds:.2f}")
        if table.exists():
            tables.add(table.read_bytes())
            table.unlink()
    return tables


def main(points: int = 10_000) -> None:
    lay_out(milliseconds=1)
    pools = {
        name: [*PYTHON, "pool.py", name, str(points)] for name in ("Pool", "ProcessPoolExecutor")
    }
    ours = {
        "runner, with no store": sweep(points, "--set", "store=false"),
        "runner, storing each point": sweep(points),
        "runner, taking all from the store": sweep(points),
    }
    if len(compare(f"{points:,} points of an entry", pools | ours)) != 1:
        sys.exit("the tables differ")

    few = points // 20
    scripts = {
        "a Python for each point": [*PYTHON, "processes.py", str(few)],
        "runner, storing each point": runner("script.py", "--sweep", f"n=0..{few - 1}"),
    }
    compare(f"{few:,} points of a script", scripts)

    lay_out(milliseconds=0)
    heading("points", "peak MB")
    for count in points // 10, points, points * 10:
        row(f"{count:,}", f"{cost(sweep(count)).megabytes:.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(*map(int, sys.argv[1:]))
