"""The jobs that trials damage, what they must give, and how far one has got."""

import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from tests.loader.harness import RUNNER

JOBS = Path(__file__).with_name("jobs")
ROWS = {"rows": 600, "columns": 2_000_000}
"""Of the streamed inputs, whose progress has no total."""
KINDS = {
    # The rounds of a batch, and the seconds of pause that make a job last one second on one worker.
    "kernel": (1000, 0),
    "batches": (5, 1 / 600),
    "sweep": (1, 1 / 80),
    "rows": (10, 1 / 600),  # Python batches over streamed CSV
    "columns": (50, 0),  # a kernel over streamed Parquet, which stays on the submitting machine
}


def copy_jobs(folder, kind):
    shutil.copytree(JOBS, folder, dirs_exist_ok=True)
    if kind in ROWS:
        write_input(Path(folder, kind))


def write_input(folder):
    folder.mkdir()
    count = ROWS[folder.name] // 20
    for number in range(20):
        units = np.arange(count) + number * count
        regions = pa.array(["north", "south", "east", "west", "overseas"]).take(units % 5)
        table = pa.table({"units": units, "price": (units % 997 + 0.5) / 7, "region": regions})
        if folder.name == "rows":
            pyarrow.csv.write_csv(table, folder / f"{number:02}.csv")
        else:
            pyarrow.parquet.write_table(
                table, folder / f"{number:02}.parquet", row_group_size=50_000
            )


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
        copy_jobs(folder, kind)
        command = [RUNNER, "submit", "--plain", f"{kind}.toml"]
        printed = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
        return printed, Path(folder, "result.csv").read_bytes()


def percent_done(text, kind):
    """From a line of progress. None unless a loop is outside Python, or a sweep under way."""
    if found := re.search(r"\((\d+)%\)", text):
        return int(found[1])
    found = re.search(r"([\d,]+) rounds", text)
    return found and 100 * int(found[1].replace(",", "")) // ROWS[kind]


def progress_in(file, kind):
    return percent_done(file.read_text(), kind) if file.exists() else None
