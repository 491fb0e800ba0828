"""Runs a program's rounds in a watched worker and under plain Python. A watch needs a process."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

HERE = Path(__file__).parent


class Rounds:
    def __init__(self, folder):
        self.folder = folder

    def run(self, program, mode="worker"):
        path = self.folder / "job.py"
        path.write_text(textwrap.dedent(program))
        done = subprocess.run(
            [sys.executable, "-u", HERE / "rounds.py", mode, path],
            cwd=self.folder,
            env=os.environ | {"PYTHONHASHSEED": "1", "PYTHONPATH": str(HERE.parents[1])},
            input="typed\n" * 9,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    def obstacle(self, program):
        """As `kind|name|package`."""
        return self.run(program).splitlines()[-1].removeprefix("obstacle|")

    def assert_same_as_python(self, program):
        assert self.run(program) == self.run(program, "python")


@pytest.fixture
def rounds(tmp_path):
    return Rounds(tmp_path)
