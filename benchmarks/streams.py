"""A filter and group-by over streamed Parquet and CSV, beside `--plain`, DuckDB and Dask.

    python benchmarks/streams.py [GIGABYTES] [FOLDER]

The data is invented, and is kept if a folder is given. Dask applies the job's own Python function
to each partition, in one process for each core, and reads only the columns that it needs.
"""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import PYTHON, heading, row, runner

ROWS_IN_GROUP, FILES = 500_000, 8
JOB = """
def revenue_by_region(sales):
    revenue = {}
    for sale in sales:
        if sale["units"] >= 3 and sale["price"] < 80.0:
            region = sale["region"]
            revenue[region] = revenue.get(region, 0.0) + sale["units"] * sale["price"]
    return revenue


def main(sales):
    return {"revenue": revenue_by_region(sales)}
"""
SPEC = """
script = "job.py"
entry = "main"
inputs.sales = {{ path = "{0}/*.{0}", stream = true }}
outputs.revenue = "revenue.json"
"""
DUCKDB = """
import duckdb, json, sys
database = duckdb.connect(config={"autoinstall_known_extensions": False})
database.execute("set enable_progress_bar = false")
query = f'''select region, sum(units * price) from '{sys.argv[1]}/*.{sys.argv[1]}'
            where units >= 3 and price < 80 group by region'''
json.dump(dict(database.execute(query).fetchall()), open("revenue.json", "w"))
"""
DASK = """
import collections, itertools, json, sys
import dask, dask.dataframe
from job import revenue_by_region

def of_partition(frame):
    names = list(frame)
    rows = zip(*(frame[name].tolist() for name in names))
    return revenue_by_region(map(dict, map(zip, itertools.repeat(names), rows)))

if __name__ == "__main__":
    path, names = f"{sys.argv[1]}/*.{sys.argv[1]}", ["region", "units", "price"]
    if sys.argv[1] == "csv":
        frame = dask.dataframe.read_csv(path, usecols=names)
    else:
        frame = dask.dataframe.read_parquet(path, columns=names, split_row_groups=True)
    total = collections.Counter()
    parts = map(dask.delayed(of_partition), frame.to_delayed())
    for part in dask.compute(*parts, scheduler="processes"):
        total.update(part)
    json.dump(total, open("revenue.json", "w"))
"""


def make_data(folder: Path, ending: str, size: float, files: int = FILES) -> None:
    """A child's peak memory starts at its parent's, so a fork does this."""
    if (maker := os.fork()) == 0:
        _write_data(folder, ending, size, files)
        os._exit(0)
    os.waitpid(maker, 0)


def _write_data(folder: Path, ending: str, size: float, files: int) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv
    import pyarrow.parquet

    rng, count = np.random.default_rng(1), ROWS_IN_GROUP
    regions = pa.array([f"region {n}" for n in range(200)])

    def group() -> pa.Table:
        customers = pa.array(rng.integers(10**12, size=count)).cast(pa.string())
        return pa.table(
            {
                "order": rng.integers(2**60, size=count),
                "customer": pc.binary_join_element_wise("customer", customers, "-"),
                "region": regions.take(rng.integers(len(regions), size=count)),
                "units": rng.integers(1, 10, size=count),
                "price": rng.integers(100, 10_000, size=count) / 100,
                "weight": rng.random(count),
            }
        )

    folder.mkdir(parents=True)
    for number in range(files):
        path, first = folder / f"part-{number}.{ending}", group()
        kind = pyarrow.csv.CSVWriter if ending == "csv" else pyarrow.parquet.ParquetWriter
        with kind(path, first.schema) as writer:
            writer.write_table(first)
            while path.stat().st_size < size / files:
                writer.write_table(group())


def measure(command: list[str], folder: Path) -> tuple[float, float, bytes]:
    """The seconds, the megabytes of its largest process, and the file that it wrote."""
    (output := folder / "revenue.json").unlink(missing_ok=True)
    environment, began = os.environ | {"RUNNER_CACHE_DIR": str(folder / "cache")}, time.monotonic()
    child = subprocess.Popen(command, cwd=folder, env=environment)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    if status:
        sys.exit(f"{command} failed")
    return time.monotonic() - began, usage.ru_maxrss / 1024, output.read_bytes()


def are_close(ours: bytes, theirs: bytes) -> bool:
    """The others add in another order, so their last digits differ."""
    one, other = json.loads(ours), json.loads(theirs)
    return one.keys() == other.keys() and all(math.isclose(one[k], other[k]) for k in one)


def compare(folder: Path, gigabytes: float) -> None:
    (folder / "job.py").write_text(JOB)
    (folder / "with_dask.py").write_text(DASK)
    heading("format", "engine", "seconds", "largest process, MB")
    for ending in ("parquet", "csv"):
        if not (folder / ending).exists():
            make_data(folder / ending, ending, gigabytes * 1e9)
        (folder / "job.toml").write_text(SPEC.format(ending))
        shutil.rmtree(folder / "cache", ignore_errors=True)
        engines = {
            "runner --plain": runner("--plain", "job.toml"),
            "runner, first run": runner("job.toml"),
            "runner": runner("job.toml"),
            "DuckDB": [*PYTHON, "-c", DUCKDB, ending],
            "Dask": [*PYTHON, "with_dask.py", ending],
        }
        expected = b""
        for name, command in engines.items():
            seconds, megabytes, written = measure(command, folder)
            expected = expected or written
            if not (written == expected if "runner" in name else are_close(expected, written)):
                sys.exit(f"{name}: the results differ")
            row(ending, name, f"{seconds:.1f}", f"{megabytes:.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        place = Path(sys.argv[2] if sys.argv[2:] else scratch).absolute()
        place.mkdir(exist_ok=True)
        compare(place, float(sys.argv[1]) if sys.argv[1:] else 2.0)
