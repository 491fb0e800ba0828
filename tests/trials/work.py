"""The jobs that trials damage, what they must give, and how far one has got."""

import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from tests.loader.harness import RUNNER

JOBS = Path(__file__).with_name("jobs")
KINDS = {
    # The rounds of a batch, and the seconds of pause that make a job last one second on one worker.
    "kernel": (1000, 0),
    "batches": (5, 1 / 600),
    "sweep": (1, 1 / 80),
}


def copy_jobs(folder):
    shutil.copytree(JOBS, folder, dirs_exist_ok=True)


def words(kind, seconds):
    """For a run of about so many seconds of work, in many batches."""
    rounds, pause = KINDS[kind]
    if not pause:  # A kernel cannot pause, so its time goes into the number of its batches.
        rounds = round(rounds * 6 / seconds)
    flags = f"--eager --batch-rounds {rounds} --set params.pause={pause * seconds}"
    return [f"{kind}.toml", *flags.split()]


@cache
def expected(kind):
    """What CPython prints and writes."""
    with tempfile.TemporaryDirectory() as folder:
        copy_jobs(folder)
        command = [RUNNER, "submit", "--plain", f"{kind}.toml"]
        printed = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
        return printed, Path(folder, "result.csv").read_bytes()


def percent_done(text):
    """From a line of progress. None unless a loop is outside Python, or a sweep under way."""
    found = re.search(r"\((\d+)%\)", text)
    return found and int(found[1])


def progress_in(file):
    return percent_done(file.read_text()) if file.exists() else None
