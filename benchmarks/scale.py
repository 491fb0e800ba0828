"""The coordinator's cost for a batch, the bytes of each role, and how many workers that can feed.

    python benchmarks/scale.py

The first tables are measured on an embedded Ray. The last is a SIMULATION: the coordinator's real
core, driven by a clock and by workers that only wait, at the measured cost for each batch.
"""

import heapq
import json
import random
import tempfile
from pathlib import Path

from measuring import HERE, heading, process, row, runner, timed

from runner.coordinator.execute.schedule import Schedule
from runner.coordinator.executors.kernels.batches import BATCHES_PER_WORKER
from runner.workers.remote import batch_seconds_for

ROUNDS = 10**9
ROLES = {
    "reduction": ("total = 0", "total += i * i % 7", ROUNDS),
    "float sum": ("total = 0.0", "total += 1 / (i + 1)", ROUNDS),
    "sparse append": ("out = []", "if i % 100_003 == 5: out.append(i)", ROUNDS),
    "cell sum": ("cells = [0.0] * 64", "cells[i % 64] += 0.5", ROUNDS // 100),
}
TRIP_SECONDS = 0.0025
"""From the coordinator to a worker and back, on one machine."""


def on_ray(before: str, body: str, rounds: int, *flags: str) -> tuple[dict, float]:
    """The loop's report, and its time once Ray has started and the kernels are compiled."""
    with tempfile.TemporaryDirectory() as folder:
        script, report = Path(folder, "job.py"), Path(folder, "report.json")
        script.write_text(
            f"import time\ndef job(rounds):\n    {before}\n"
            f"    for i in range(rounds):\n        {body}\n"
            f"job(1000)\nbegan = time.perf_counter()\njob({rounds})\n"
            "print(time.perf_counter() - began)\n"
        )
        flags = "--eager", "--cluster", "embedded", "--report", str(report), *flags
        seconds = float(process(runner(str(script), *flags)).output)
        return json.loads(report.read_text())["loops"][0], seconds


def efficiency(workers: int, cost: float) -> float:
    """The share of the workers' time that goes to batches, over a minute."""
    schedule, jitter = Schedule(0, 2**60), random.Random(1)
    free_at, answers = [0.0] * workers, []
    now = useful = 0.0
    while now < 60:
        if ready := schedule.take_next():
            schedule.merged += 1
            now, useful = now + cost / 2, useful + ready[1]
        elif schedule.in_flight < BATCHES_PER_WORKER * workers:
            now += cost / 2
            seconds = batch_seconds_for(workers) * jitter.uniform(0.8, 1.2)
            ends = max(heapq.heappop(free_at), now + TRIP_SECONDS / 2) + seconds
            heapq.heappush(free_at, ends)
            start = schedule.next_rounds().start
            schedule.opened(batch := [seconds], start, start + 1)
            heapq.heappush(answers, (ends + TRIP_SECONDS / 2, batch))
        else:
            at, batch = heapq.heappop(answers)
            now = max(now, at)
            schedule.answered(batch, batch[0])
    return useful / (now * workers)


def main() -> None:
    heading("mandelbrot at 230 times its size", "seconds")
    source = (HERE / "workloads" / "mandelbrot.py").read_text()
    source += "\njob(64, 256)\n"  # Ray starts and the kernels are compiled before the timing.
    for title, flags in ("threads", ()), ("embedded Ray", ("--cluster", "embedded")):
        row(title, f"{timed(runner('--eager', *flags), source, 230, 1).warm:.1f}")

    heading("role", "rounds", "bytes returned", "ms for an empty batch")
    costs = {}
    for role, (before, body, rounds) in ROLES.items():
        returned = on_ray(before, body, rounds)[0]["bytes_returned"]
        # Batches of 64 rounds are all cost. Ray's own processes share the cores, so this errs high.
        costs[role] = on_ray(before, body, 64 * 1000, "--batch-rounds", "64")[1] / 1000
        row(role, f"{rounds:,}", f"{returned:,}", f"{costs[role] * 1e3:.2f}")
    heading("simulated workers", *(roles := ("reduction", "sparse append")))
    for workers in (16, 64, 256, 1024):
        row(workers, *(f"{efficiency(workers, costs[role]):.0%}" for role in roles))


if __name__ == "__main__":
    main()
