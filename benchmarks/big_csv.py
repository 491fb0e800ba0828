"""An unchanged script that filters and groups one CSV file, beside CPython and DuckDB.

python benchmarks/big_csv.py [GIGABYTES...]
"""

import sys
import tempfile
from pathlib import Path

from measuring import PYTHON, heading, row, runner
from streams import DUCKDB, are_close, make_data, measure

SCRIPT = """
import csv, json
revenue = {}
with open("csv/part-0.csv", newline="") as file:
    rows = csv.reader(file)
    next(rows)
    for order, customer, region, units, price, weight in rows:
        if int(units) >= 3 and float(price) < 80.0:
            revenue[region] = revenue.get(region, 0.0) + int(units) * float(price)
json.dump(revenue, open("revenue.json", "w"))
"""
ENGINES = {
    "CPython": [*PYTHON, "script.py"],
    "runner, first run": runner("script.py"),
    "runner": runner("script.py"),
    "DuckDB": [*PYTHON, "-c", DUCKDB, "csv"],
}

heading("GB", "engine", "seconds", "peak memory, MB")
for gigabytes in sys.argv[1:] or ["0.1", "1"]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        make_data(folder / "csv", "csv", float(gigabytes) * 1e9, files=1)
        (folder / "script.py").write_text(SCRIPT)
        outputs = {}
        for name, command in ENGINES.items():
            seconds, megabytes, outputs[name] = measure(command, folder)
            row(gigabytes, name, f"{seconds:.1f}", f"{megabytes:.0f}")
        if not are_close(outputs["CPython"], outputs.pop("DuckDB")) or len({*outputs.values()}) > 1:
            sys.exit("the results differ")
