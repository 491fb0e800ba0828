"""A frozen point is run again even with no other worker, and a slow one is left to finish."""

import sys

import pytest

from tests.spec import sweeps
from tests.spec.sweeps import HELD_ROWS, lay_out_sweep, pids_at, submit

WITH_SHORT_TIMEOUTS = """
import runpy, sys
from runner.hidden import status
status.FROZEN_SECONDS = 0.2
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
SCRIPT = """
    import ctypes, glob, os, pathlib, signal
    def main(data, n):
        pathlib.Path(f"ran-{{n}}-{{os.getpid()}}").touch()
        if n == 2 and {condition}:
            os.kill(os.getpid(), signal.SIGSTOP)
        if n == 3:
            ctypes.PyDLL(None).sleep(1)  # It uses no processor, and none of its threads can answer.
        return {{"rows": n * data["x"]}}
"""


@pytest.fixture(autouse=True)
def _short_timeouts(monkeypatch):
    monkeypatch.setattr(
        sweeps, "COMMAND", (sys.executable, "-c", WITH_SHORT_TIMEOUTS, *sweeps.COMMAND)
    )


def test_a_frozen_point_runs_again_and_a_slow_one_does_not(tmp_path):
    lay_out_sweep(tmp_path, SCRIPT.format(condition="len(glob.glob('ran-2-*')) == 1"))
    assert submit(tmp_path, "--workers", "1") == (0, "", "")
    assert (tmp_path / "rows.csv").read_text() == HELD_ROWS
    assert [len(pids_at(tmp_path, n)) for n in (1, 2, 3)] == [1, 2, 1]


def test_a_point_that_always_freezes_fails_alone(tmp_path):
    lay_out_sweep(tmp_path, SCRIPT.format(condition="True"))
    status, _, errors = submit(tmp_path, "--workers", "1")
    assert status == 1
    assert "its process was frozen" in errors
    assert "only 5 of 6 points finished" in errors
