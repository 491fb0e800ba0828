"""Seeded faults: processes are killed, paused and frozen, and no byte of output may change.

    python -m tests.trials.faults [FAULTS [FIRST_SEED]]

A seed fixes a run's job, its place, and each fault with the progress at which it strikes. A fault
counts only if it found a victim while the job's rounds were under way.
"""

import itertools
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

from runner.cli.tracking import PROGRESS_FILE
from tests.loader.harness import RUNNER
from tests.trials.work import KINDS, copy_jobs, expected, progress_in, words
from tests.workers.cluster.nodes import Nodes
from tests.workers.cluster.watching import command_line, gateways, is_alive, session_members

HANG_SECONDS = 240
SECONDS = {"kernel": 4, "columns": 2}
"""Of work in a run. The other kinds mostly sleep, and so can afford more."""
MARK = "RUNNER_TRIAL"
"""Only a process that has inherited this trial's value of it, or is in its Ray, is a victim."""
# By weight. What runner notices only after a timeout is rarer.
LOCAL = {"kill helper": 8, "pause helper": 3, "freeze helper": 1, "kill submitter": 4}
ON_RAY = LOCAL | {
    "kill actor": 8,
    "pause actor": 3,
    "freeze actor": 1,
    "kill node": 3,
    "pause gateway": 2,
    "kill gateway": 2,
    "kill cluster": 0.7,
}


class Ray:
    """Three nodes, which are kept from run to run unless a fault has destroyed them."""

    def __init__(self, mark):
        self._mark, self._stack, self._nodes = mark, ExitStack(), None

    @property
    def nodes(self):
        self._nodes = self._nodes or self._stack.enter_context(Nodes(3, **{MARK: self._mark}))
        return self._nodes

    def replace_node(self, draw):
        self.nodes.kill(draw.choice(self.nodes.ids[1:]))
        self.nodes.add(**{MARK: self._mark})

    def close(self):
        self._stack.close()
        self._nodes = None


class DamagedRun:
    def __init__(self, folder, kind, seconds, mark, ray=None, *, resumes):
        self._folder, self._kind, self._mark, self._ray = folder, kind, mark, ray
        if kind == "kernel" and not ray:
            seconds *= 20  # Threads take a batch that much faster.
        self._flags = [*words(kind, seconds), "--workers", "3" if ray else "2"]
        self._flags += ["--checkpoint=saved", "--checkpoint-every=0.2"] if resumes else []
        self._progress = folder / "progress"
        self._stopped, self._first_helpers = [], None
        self._give_up = time.monotonic() + HANG_SECONDS
        copy_jobs(folder, kind)
        self._start()

    def strike(self, fault, percent, draw):
        """Gives whether the fault found a victim."""
        while (done := progress_in(self._progress, self._kind)) is None or done < percent:
            assert time.monotonic() < self._give_up, "the job hangs"
            if self._process.poll() is not None:
                return False
            time.sleep(0.05)
        match fault.split():
            case ["kill", "submitter"]:
                self._process.kill()
                is_killed = self._process.wait() == -signal.SIGKILL
                if is_killed:
                    self._start()
                return is_killed
            case [_, "node" | "cluster" | "actor"] if not (self._ray and self._actors()):
                return False
            case ["kill", "node"]:
                self._ray.replace_node(draw)
            case ["kill", "cluster"]:
                self._ray.close()
                self._ray = None
            case [action, victim]:
                victims = {"helper": self._helpers, "actor": self._actors, "gateway": self._gateway}
                return self._signal(action, sorted(victims[victim]()), draw)
        return True

    def check(self):
        status = self._process.wait(self._give_up - time.monotonic())
        assert status == 0, (self._folder / "said").read_text()
        got = tuple((self._folder / name).read_bytes() for name in ["printed", "result.csv"])
        assert got == expected(self._kind)

    def close(self):
        self._process.kill()
        self._process.wait()
        for descriptor in self._stopped:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(descriptor, signal.SIGKILL)
            os.close(descriptor)

    def _start(self):
        self._progress.unlink(missing_ok=True)
        self._first_helpers = None
        variables = {MARK: self._mark, PROGRESS_FILE: str(self._progress)}
        variables |= self._ray.nodes.environment if self._ray else {}
        place = ["--cluster", self._ray.nodes.address] if self._ray else []
        with open(self._folder / "printed", "w") as out, open(self._folder / "said", "a") as said:
            self._process = subprocess.Popen(
                [RUNNER, "submit", *self._flags, *place],
                cwd=self._folder,
                env=os.environ | variables,
                stdout=out,
                stderr=said,
            )

    def _signal(self, action, pids, draw):
        if not pids:
            return False
        try:
            self._stopped.append(victim := os.pidfd_open(draw.choice(pids)))
            signal.pidfd_send_signal(victim, signal.SIGKILL if action == "kill" else signal.SIGSTOP)
            if action == "pause":
                self._stopped.pop()
                with open(victim):
                    time.sleep(draw.uniform(0.1, 1.5))
                    signal.pidfd_send_signal(victim, signal.SIGCONT)
        except ProcessLookupError:
            return False
        return True

    def _helpers(self):
        """Forks, hosts and the processes of points, on the nodes or here."""
        programs = {"submit", "runner.coordinator.host", "runner.spec.sweep.worker"}
        found = set()
        for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
            with suppress(OSError):
                if programs.intersection(command_line(pid)) and pid != self._process.pid:
                    variables = Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
                    found |= {pid} if f"{MARK}={self._mark}".encode() in variables else set()
        if self._kind != "sweep":
            return found
        # A point whose process dies twice is meant to fail, so a replacement is spared.
        self._first_helpers = self._first_helpers or found
        return found & self._first_helpers

    def _actors(self):
        members = session_members(self._ray.nodes.session)
        return {pid for pid in members if " ".join(command_line(pid)).startswith("ray::Actor")}

    def _gateway(self):
        keepers = gateways(self._process.pid)
        return {pid for keeper in keepers for pid in session_members(keeper) if is_alive(pid)}


def suffer(kind, faults, seconds, draw, mark, ray=None):
    """Runs a job through faults, each at its percentage, and gives those that found a victim."""
    resumes = any(fault == "kill submitter" for _, fault in faults)
    with tempfile.TemporaryDirectory() as folder:
        run = DamagedRun(Path(folder), kind, seconds, mark, ray, resumes=resumes)
        try:
            struck = [fault for percent, fault in faults if run.strike(fault, percent, draw)]
            run.check()
        finally:
            run.close()
    return struck


def main(wanted=200, first_seed=0):
    mark, tally = uuid.uuid4().hex, Counter()
    ray = Ray(mark)
    try:
        for seed in itertools.count(first_seed):
            draw, kind = random.Random(seed), list(KINDS)[seed % len(KINDS)]
            is_on_ray = draw.random() < 0.75 and kind != "columns"
            weights = ON_RAY if is_on_ray else LOCAL
            if kind in ("kernel", "columns"):  # Its batches run in the actor itself, or in threads.
                weights = {name: w for name, w in weights.items() if "helper" not in name}
            count = 2 if len(weights) == 1 else 7
            chosen = draw.choices(list(weights), list(weights.values()), k=count)
            # Once the cluster is lost, most others would find no victim.
            chosen.sort(key=lambda fault: fault in ("kill gateway", "kill cluster"))
            faults = list(zip(sorted(draw.sample(range(1, 70), count)), chosen, strict=True))
            print(f"seed {seed}: {kind}, {'Ray' if is_on_ray else 'local'}:", end=" ", flush=True)
            began = time.monotonic()
            struck = suffer(
                kind, faults, SECONDS.get(kind, 15), draw, mark, ray if is_on_ray else None
            )
            print(f"{', '.join(struck)} ({time.monotonic() - began:.0f} s)", flush=True)
            tally.update((kind, fault) for fault in struck)
            if tally.total() >= wanted:
                break
    finally:
        ray.close()
    print(f"\n{'':16}", *(f"{kind:>8}" for kind in KINDS))
    for fault in ON_RAY:
        print(f"{fault:16}", *(f"{tally[kind, fault]:8}" for kind in KINDS))
    print(f"{tally.total()} faults in {seed - first_seed + 1} runs changed no byte")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
