"""Runs a script under runner and under CPython, or holds it at rounds of the test's choosing."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.loader.harness import RUNNER, lay_out, run
from tests.workers.cluster.watching import command_line, eventually, is_alive

FLAGS = "--eager", "--without=managed", "--workers=2", "--max-memory=1GiB", "--report=report.json"


def loops_of(folder):
    loops = json.loads((folder / "report.json").read_text())["loops"]
    assert not [loop["failure"] for loop in loops if loop["failure"]]
    return {loop["line"]: loop for loop in loops if loop["file"].endswith("main.py")}


def same_output(folder, *flags, job="main.py", **environment):
    """Gives the report's loops by line, and what runner itself said."""
    environment = {"PYTHONHASHSEED": "5"} | environment
    status, output, errors = run(folder, RUNNER, "submit", job, *FLAGS, *flags, **environment)
    lines = errors.splitlines(keepends=True)
    said = [line for line in lines if line.startswith("runner: ")]
    others = "".join(line for line in lines if line not in said)
    assert (status, output, others) == run(folder, sys.executable, "main.py", **environment)
    return loops_of(folder), "".join(said)


ROUNDS, BATCH, GATES = 100, 3, (25, 49, 73)
GATED = f"""
    import hashlib, os, time
    from decimal import Decimal

    def work(n):
        while n in {GATES} and not os.path.exists(f"go-{{n}}"):
            time.sleep(0.01)
        room = bytearray(2**27 if n in {GATES} else 0)
        return Decimal(hashlib.md5(b"%d" % n).digest()[0]) / 7, {{f"a{{n}}", "b", "c"}}, len(room)

    total, kept = Decimal(0), []
    for n in range({ROUNDS}):
        share, names, size = work(n)
        total += share
        kept.append(names)
        print(n, share, flush=True)
    print(total, sorted(map(sorted, kept)), size)
"""
LINE = 11
_FORKED_WITHOUT_EXEC = 0x40


class GatedRun:
    """Each gate is the first round of a batch, which waits until the gate is opened."""

    def __init__(self, folder, process):
        self.folder, self.process, self._lines = folder, process, []

    def reach(self, gate):
        while len(self._lines) < gate:
            self._lines.append(self.process.stdout.readline())
            assert self._lines[-1], self.process.stderr.read()

    def open(self, gate):
        (self.folder / f"go-{gate}").touch()

    def helpers(self, word, *, are_workers):
        """The run's processes with this word in their command."""
        found = set()
        for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
            with suppress(OSError):
                flags = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[6]
                is_worker = bool(int(flags) & _FORKED_WITHOUT_EXEC) and _goes_first(pid)
                is_ours = word in command_line(pid) and Path(f"/proc/{pid}/cwd").samefile(
                    self.folder
                )
                if is_ours and is_worker == are_workers:
                    found.add(pid)
        return found

    def finish(self):
        """Checks the output, and gives the loop's report and the error output."""
        for gate in GATES:
            self.open(gate)
        output, errors = (
            "".join(self._lines) + self.process.stdout.read(),
            self.process.stderr.read(),
        )
        assert (self.process.wait(), output) == run(self.folder, sys.executable, "main.py")[:2]
        return loops_of(self.folder)[LINE], errors


@contextmanager
def gated(folder, *flags, **environment):
    lay_out(folder, {"main.py": GATED})
    command = RUNNER, "submit", "main.py", *FLAGS, "--batch-rounds", str(BATCH), *flags
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=os.environ | environment, **pipes) as process:
        try:
            yield GatedRun(folder, process)
        finally:
            process.kill()


def _goes_first(pid):
    """If memory runs out."""
    return Path(f"/proc/{pid}/oom_score_adj").read_text() == "1000\n"


def kill(pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, pids)))
