"""Loops' checkpoints that earlier runners wrote.

`loops/format_1` is from commit cb6afb6, killed in the second loop of `walk.py 4000`.
`loops/format_2` is the same after `runner upgrade`. Neither may ever be made anew.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

DATA = Path(__file__).with_name("loops")
RESUMED = [3999, 3000]

as_written = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the files are from 3.11")


@pytest.fixture(scope="module")
def old_python(tmp_path_factory):
    """This Python, with the released source in place of ours."""
    folder = tmp_path_factory.mktemp("released")
    export = "git archive cb6afb6 runner | tar -xC " + shlex.quote(str(folder))
    subprocess.run(export, shell=True, cwd=DATA.parents[2], capture_output=True)
    if not (folder / "runner").exists():
        pytest.skip("the released commit is not in this copy's history")
    python = folder / "python"
    command = shlex.join(["env", f"PYTHONPATH={folder}", sys.executable])
    python.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    python.chmod(0o755)
    return str(python)


def lay_out(folder, version):
    shutil.copy(DATA / "walk.py", folder)
    shutil.copytree(DATA / f"format_{version}", folder / "saved")
    return contents(folder)


def contents(folder):
    return {file.read_bytes() for file in (folder / "saved").iterdir()}


def python(folder, *words):
    command = [sys.executable, *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=200)


def submit(folder):
    """What runner said, and the rounds that each loop skipped."""
    flags = "--checkpoint", "saved", "--report", "report.json"
    run = python(folder, "-m", "runner", "submit", "walk.py", "4000", *flags)
    assert (run.returncode, run.stdout) == (0, python(folder, "walk.py", "4000").stdout)
    loops = json.loads((folder / "report.json").read_text())["loops"]
    return run.stderr, [loop["resumed"] for loop in loops]


def upgrade(folder, old, rounds="4000"):
    flags = "--checkpoint", "saved", "--from", old
    return python(folder, "-m", "runner", "upgrade", "walk.py", rounds, *flags)


@as_written
def test_format_2_goes_on(tmp_path):
    lay_out(tmp_path, 2)
    assert submit(tmp_path) == ("", RESUMED)


@as_written
def test_format_1_goes_on_after_an_upgrade(tmp_path, old_python):
    before = lay_out(tmp_path, 1)
    wrong = upgrade(tmp_path, old_python, "3200")
    assert (wrong.returncode, contents(tmp_path)) == (2, before)
    assert "could not upgrade" in wrong.stderr
    right = upgrade(tmp_path, old_python)
    assert (right.returncode, right.stdout) == (0, "")
    assert "nothing in saved needs upgrading" in upgrade(tmp_path, old_python).stderr
    assert submit(tmp_path) == ("", RESUMED)
    assert before < contents(tmp_path)


def test_submit_keeps_format_1_and_names_the_command(tmp_path, request):
    before = lay_out(tmp_path, 1)
    said, resumed = submit(tmp_path)
    assert f"`runner upgrade SCRIPT --checkpoint {tmp_path / 'saved'} --from PYTHON`" in said
    assert resumed == [0, 0]
    assert before <= contents(tmp_path)
    if sys.version_info[:2] == (3, 11):
        assert upgrade(tmp_path, request.getfixturevalue("old_python")).returncode == 0
        assert all(got >= least for got, least in zip(submit(tmp_path)[1], RESUMED, strict=True))


@pytest.mark.parametrize(
    ("old", "cause"),
    [(sys.executable, "is not the Python of a runner"), (os.devnull, "cannot run")],
)
def test_an_unfit_install_is_refused(tmp_path, old, cause):
    before = lay_out(tmp_path, 1)
    run = upgrade(tmp_path, old)
    assert (run.returncode, contents(tmp_path)) == (2, before)
    assert cause in run.stderr
