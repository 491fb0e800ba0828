"""Unchanged scripts whose rounds over a file's lines take microseconds, beside CPython."""

import json
import random
import sys
import tempfile
from pathlib import Path

from measuring import PYTHON, heading, process, row, runner

SCRIPTS = {
    "`json.loads(line)`, then a count by key": """
import collections, json, sys
counts = collections.Counter()
with open(sys.argv[1] + "/events.jsonl") as file:
    for line in file:
        counts[json.loads(line)["kind"]] += 1
print(counts)
""",
    "`csv.DictReader`, a filter, then a sum by key": """
import csv, sys
totals = {}
with open(sys.argv[1] + "/events.csv", newline="") as file:
    for row in csv.DictReader(file):
        if int(row["user"]) % 5:
            totals[row["kind"]] = totals.get(row["kind"], 0.0) + float(row["x"])
print(totals)
""",
}
BLOCK, BLOCKS = 20_000, 200


def make_data(folder: Path) -> None:
    rng, kinds = random.Random(1), ["view", "click", "buy", "leave"]
    events = [
        {"id": n, "kind": rng.choice(kinds), "user": rng.randrange(5000), "x": rng.random()}
        for n in range(BLOCK)
    ]
    (folder / "events.jsonl").write_text("".join(f"{json.dumps(e)}\n" for e in events) * BLOCKS)
    rows = "".join(",".join(map(str, event.values())) + "\n" for event in events)
    (folder / "events.csv").write_text("id,kind,user,x\n" + rows * BLOCKS)


with tempfile.TemporaryDirectory() as scratch:
    make_data(Path(scratch))
    heading(f"{BLOCK * BLOCKS:,} lines", "CPython, s", "runner, s", "times as fast")
    for name, source in SCRIPTS.items():
        (script := Path(scratch, "script.py")).write_text(source)
        python = process([*PYTHON, str(script), scratch])
        ours = process(runner(str(script), "--", scratch), RUNNER_CACHE_DIR=f"{scratch}/cache")
        if ours.output != python.output:
            sys.exit(f"{name}: the results differ")
        times = (f"{run.seconds:.1f}" for run in (python, ours))
        row(name, *times, f"{python.seconds / ours.seconds:.2f}")
