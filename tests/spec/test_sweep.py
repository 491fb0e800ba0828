"""Sweeps on local workers: the same for any number of them, through failures and resumes."""

import os
import pickle
import re
import shlex
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from runner.errors import RunnerError
from runner.spec.sweep import modules
from tests.loader.harness import RUNNER, lay_out
from tests.spec.sweeps import (
    HELD_OUTPUT,
    HELD_ROWS,
    held,
    lay_out_sweep,
    pids_at,
    release,
    report,
    submit,
)
from tests.workers.cluster.watching import eventually, is_alive


def test_no_point_sees_a_trace_of_another(tmp_path):
    script = """
        import os, random, sys, time
        import numpy
        from kit import state
        calls = []
        def main(data, n):
            calls.append(n), state.calls.append(n)
            data["x"] += 1
            os.environ["SEEN"] = os.environ.get("SEEN", "") + "x"
            time.sleep(0.2 if n == 1 else 0)
            print(n, end=" ")
            os.system(f"echo {n} >&2")
            seen = len(calls), len(state.calls), data.pop("x")[0], os.environ["SEEN"]
            drawn = random.random(), numpy.random.random(), hash("text")
            return {"rows": [(*seen, "ray" in sys.modules, *drawn)]}
    """
    lay_out_sweep(tmp_path, script, {"kit/state.py": "calls = []"})
    tables = set()
    for workers in ("1", "3"):
        assert submit(tmp_path, "--workers", workers) == (0, "1 2 3 4 5 6 ", "1\n2\n3\n4\n5\n6\n")
        tables.add((tmp_path / "rows.csv").read_text())
    [table] = tables
    [row] = {line.split(",", 1)[1] for line in table.splitlines()[1:]}
    assert row.startswith("1,1,1.5,x,False,")
    assert sum(worker["batches"] for worker in report(tmp_path)["workers"]) == 6


def test_rows_come_in_the_order_of_the_grid(tmp_path):
    script = """
        def main(data, n, word):
            return {"rows": [{"n": n, "half": i / 2 if i else 0} for i in range(n)]}
    """
    lay_out_sweep(tmp_path, script)
    assert submit(tmp_path, "--set", "sweep.n=[1, 0, 2]", "--set", "sweep.word=['b', 'a']")[0] == 0
    rows = ["n,word,half", "1,b,0.0", "1,a,0.0", "2,b,0.0", "2,b,0.5", "2,a,0.0", "2,a,0.5"]
    assert (tmp_path / "rows.csv").read_text().split() == rows


def test_failing_points_are_named_and_the_others_kept(tmp_path):
    script = """
        import os
        def main(data, n):
            for _ in range(99 if n == 5 else 9):
                pass
            if n == 3:
                os.kill(os.getpid(), 9)
            return {"rows": {n} if n == 4 else 6 // (n - 2)}
    """
    lay_out_sweep(tmp_path, script, {"rows.csv": "old"})
    status, _, errors = submit(tmp_path, "--max-rounds", "10", "--workers", "1")
    assert status == 1
    causes = ["ZeroDivisionError", "signal 9", "outputs.rows: a set", "BudgetExceeded"]
    for n, (cause, failure) in enumerate(
        zip(causes, errors.split("runner: point ")[1:], strict=True), 2
    ):
        assert failure.startswith(f"{n} of 6 (n={n}) failed")
        assert cause in failure
    assert errors.count("File ") == 2
    assert (tmp_path / "rows.csv").read_text() == "old"
    assert (tmp_path / "rows.partial.csv").read_text() == "n,rows\n1,-6\n6,1\n"
    assert report(tmp_path)["sweep"] == {"points": 6, "finished": 2, "resumed": 0, "failed": 4}


def test_a_sweep_that_only_fails_is_given_up(tmp_path):
    lay_out_sweep(tmp_path, "def main(data, n): raise SystemExit")
    status, _, errors = submit(tmp_path, "--set", f"sweep.n={list(range(999))}")
    assert (status, errors.count("SystemExit\n")) == (1, 40)
    assert "giving up after 20" in errors


def test_a_killed_worker_is_replaced(tmp_path):
    with held(tmp_path, 3, "--workers", "2") as process:
        os.kill(*pids_at(tmp_path, 3), signal.SIGKILL)
        assert release(tmp_path, process) == ""


def test_ctrl_c_keeps_what_is_finished(tmp_path):
    with held(tmp_path, 3, "--workers", "1") as process:
        assert [process.stdout.readline() for _ in range(2)] == ["point 1\n", "point 2\n"]
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert not is_alive(*pids_at(tmp_path, 3))
    assert (tmp_path / "rows.partial.csv").read_text() == "n,rows\n1,0.5\n2,1.0\n"


def test_a_killed_run_resumes(tmp_path):
    flags = "--workers", "1", "--checkpoint", "kept", "--checkpoint-every", "0"
    with held(tmp_path, 5, *flags) as process:
        assert [process.stdout.readline() for _ in range(4)][-1] == "point 4\n"
    eventually(lambda: not is_alive(*pids_at(tmp_path, 5)))
    (tmp_path / "go").touch()
    resumed = "runner: resuming with 4 of 6 points finished\n"
    assert submit(tmp_path, *flags) == (0, HELD_OUTPUT, resumed)
    assert (tmp_path / "rows.csv").read_text() == HELD_ROWS
    assert [len(pids_at(tmp_path, n)) for n in range(1, 7)] == [1, 1, 1, 1, 2, 1]


def test_only_what_could_be_imported_is_shipped(tmp_path, monkeypatch):
    kept = {"a.py": b"a", "kit/b.py": b"b"}
    others = ["data.csv", ".git/c.py", "env/pyvenv.cfg", "env/d.py", "a copy.py"]
    lay_out(tmp_path, kept | dict.fromkeys(others, ""))
    (tmp_path / "kit/loop").symlink_to(tmp_path)
    assert modules.gather_modules(str(tmp_path)) == kept
    monkeypatch.setattr(modules, "MOST_BYTES", 1)
    with pytest.raises(RunnerError, match="a folder of their own"):
        modules.gather_modules(str(tmp_path))


def test_paths_with_names_get_the_rows_and_arrays_of_their_points(sweep, tmp_path):
    script = "def main(data, n, word, k): return {'rows': [n * k], 'array': [[n, k]]}"
    lay_out_sweep(tmp_path, script)
    changes = "params.k=10", "param_columns=true", "outputs.rows={word}-{k}.csv"
    flags = " ".join(f"--set {change}" for change in (*changes, "outputs.array={word}/{n:02d}.npy"))
    assert sweep(f"job.toml --sweep n=1,2 --sweep word=a,.. --workers 1 {flags}") == (0, "", "")
    assert (tmp_path / "%2E.-10.csv").read_text() == "n,word,k,rows\n1,..,10,10\n2,..,10,20\n"
    assert np.load(tmp_path / "a/02.npy").tolist() == [[2, 10]]


def test_what_the_outputs_cannot_hold_is_kept(sweep, tmp_path):
    lay_out_sweep(tmp_path, "def main(data, n): return {'rows': [1, 'a', {3}][n]}")
    status, _, errors = sweep("job.toml --sweep n=0..2 --workers 1")
    paths = re.findall(r"is kept in (.+), for `pickle.load`", errors)
    assert status == 1
    assert [pickle.loads(Path(path).read_bytes()) for path in paths] == [
        {"rows": {3}},
        [({"n": 0}, {"rows": 1}), ({"n": 1}, {"rows": "a"})],
    ]


def test_a_failed_point_is_debugged_by_its_command_as_it_ran(tmp_path):
    script = """
        import random
        def main(data, n):
            state = hash("text"), random.random(), data["x"][0]
            print(state)
            breakpoint()
            return {"rows": n}
    """
    lay_out_sweep(tmp_path, script)
    status, output, errors = submit(tmp_path, "--set", "params.n=4", "--follow")
    state = output.splitlines()[0].removeprefix("[n=4] ")
    assert status == 1
    words = shlex.split(re.search(r"works: runner (.+)", errors)[1])
    typed = "p 'state is', state\ncontinue\n"
    alone = subprocess.run(
        [RUNNER, *words], cwd=tmp_path, input=typed, capture_output=True, text=True, timeout=120
    )
    assert f"(Pdb) ('state is', {state})\n" in alone.stdout
    assert (alone.returncode, alone.stderr.endswith("it returned {'rows': 4}\n")) == (0, True)
    assert not (tmp_path / "rows.csv").exists()
