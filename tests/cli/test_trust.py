"""`--trust` and the spec's `trust` let Python batches call a package that the check refuses."""

import json
import sys

import pytest

from tests.loader.harness import RUNNER, lay_out, run

JOB = """
    import sqlite3

    def squared(n):
        return sqlite3.connect(":memory:").execute("select ? * ?", (n, n)).fetchone()[0]

    def main(size=40):
        total = 0
        for n in range(size):
            total += squared(n)
        print(total)

    if __name__ == "__main__":
        main()
"""
FILES = {
    "job.py": JOB,
    "job.toml": 'script = "job.py"\ntrust = ["sqlite3"]',
    "sweep.toml": 'script = "job.py"\nentry = "main"\nsweep.size = [40]',
}


@pytest.mark.parametrize(
    ("words", "is_trusted"),
    [
        ("job.py --trust lxml", False),
        ("job.py --trust sqlite3 --trust lxml", True),
        ("job.toml --trust lxml", True),
        ("sweep.toml --trust sqlite3", True),
    ],
)
def test_rounds_that_call_a_package_run_in_workers_only_if_it_is_trusted(
    tmp_path, words, is_trusted
):
    lay_out(tmp_path, FILES)
    flags = "--eager", "--workers", "2", "--report", "report.json"
    got = run(tmp_path, RUNNER, "submit", *words.split(), *flags)
    assert got == run(tmp_path, sys.executable, "job.py")
    [loop] = json.loads((tmp_path / "report.json").read_text())["loops"]
    assert (loop["in_python_batches"] > 30) == is_trusted
    assert is_trusted or "sqlite3" in loop["serial_reason"]


def test_a_spec_names_packages_as_they_are_imported(tmp_path):
    lay_out(tmp_path, FILES | {"job.toml": 'script = "job.py"\ntrust = ["scikit-image"]'})
    status, _, errors = run(tmp_path, RUNNER, "submit", "job.toml")
    assert status == 2
    assert "trust" in errors
    assert "top-level package" in errors
