"""No point is computed twice: not when the grid changes, and not after edits that it never saw."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from runner.errors import RunnerError
from runner.spec.sweep.upkeep import look_after
from tests.loader.harness import RUNNER, lay_out, run

STORE = Path(".runner/points.sqlite")
SCRIPT = """
    import sys
    def value(n):
        with open("ran.log", "a") as log:
            print(n, file=log)
        if n in (1, 2):
            import helper
            return helper.VALUE
        return int(open("value.txt").read()) if n == 3 else n
    def main(n):
        yield {"value": value(n)}
    def entry(n):
        return {"rows": main(n)}
    if __name__ == "__main__":
        print("value:", value(int(sys.argv[2])))
"""
FILES = {
    "job.py": SCRIPT,
    "job.toml": 'script = "job.py"\nentry = "entry"\noutputs.rows = "job.results.csv"',
    "helper.py": "VALUE = 10",
    "value.txt": "30",
}


@pytest.fixture(autouse=True)
def _files(tmp_path):
    lay_out(tmp_path, FILES)


def ran():
    log = Path("ran.log")
    points = sorted(map(int, log.read_text().split())) if log.exists() else []
    log.unlink(missing_ok=True)
    return points


def values():
    header, *rows = (line.split(",") for line in Path("job.results.csv").read_text().splitlines())
    return [int(row[header.index("value")]) for row in rows]


def prune(**limits):
    asked = {"old_versions": False, "days": None, "most_bytes": None} | limits
    return "\n".join(look_after("job.py", **asked))


@pytest.mark.parametrize("job", ["job.py", "job.toml"])
def test_only_new_points_and_those_that_read_a_change_run(job, sweep, tmp_path):
    def up_to(last):
        status, _, errors = sweep(f"{job} --sweep n=1..{last}")
        assert status == 0, errors
        return ran(), values()

    assert up_to(6) == ([1, 2, 3, 4, 5, 6], [10, 10, 30, 4, 5, 6])
    assert up_to(8) == ([7, 8], [10, 10, 30, 4, 5, 6, 7, 8])
    lay_out(tmp_path, {"unused.py": "", "unused.txt": ""})
    assert up_to(6) == ([], [10, 10, 30, 4, 5, 6])

    lay_out(tmp_path, {"helper.py": "VALUE = 111", "value.txt": "33"})
    assert sweep(f"{job} --sweep n=2..4,9 --dry-run")[1].splitlines() == [
        "point 1 of 4 (n=2): a change in the module 'helper'",
        "point 2 of 4 (n=3): a change in the file 'value.txt'",
        "point 4 of 4 (n=9): new",
        "3 of 4 points would run",
    ]
    assert up_to(8) == ([1, 2, 3], [111, 111, 33, 4, 5, 6, 7, 8])
    lay_out(tmp_path, FILES)
    assert up_to(6) == ([], [10, 10, 30, 4, 5, 6])


def test_a_dry_run_leaves_nothing(sweep, tmp_path):
    assert sweep("job.py --sweep n=1,2 --dry-run")[1].endswith("2 of 2 points would run\n")
    assert {path.name for path in tmp_path.iterdir()} == FILES.keys()


def test_what_all_points_depend_on_is_named(sweep, tmp_path):
    sweep("job.py --sweep n=4")
    assert "a change in the script's arguments" in sweep("job.py --sweep n=4 --dry-run -- x")[1]
    assert sweep("job.py --sweep n=4 --rerun")[0] == 0
    assert ran() == [4, 4]
    lay_out(tmp_path, {"job.py": SCRIPT + "\n    pass"})
    assert "a change in the script\n" in sweep("job.py --sweep n=4 --dry-run")[1]


def test_a_scripts_points_are_not_tied_to_where_it_ran(sweep, tmp_path):
    script = """
        import argparse, sysconfig
        argparse.ArgumentParser().parse_known_args(), sysconfig.get_paths()
    """
    lay_out(tmp_path, {"old/job.py": script})
    assert sweep("old/job.py --sweep n=1")[0] == 0
    Path("old").rename("new")
    assert sweep("new/job.py --sweep n=1 --dry-run")[1] == "0 of 1 points would run\n"


def test_inputs_count_by_what_points_can_have_read(sweep, tmp_path):
    spec = """
        script = "job.py"
        entry = "main"
        store = true
        inputs = { texts = "texts/", events = { path = "events.jsonl", stream = true } }
        sweep.name = ["a", "b"]
    """
    script = "def main(texts, events, name): print((texts / f'{name}.txt').read_text())"
    files = {"job.toml": spec, "job.py": script, "events.jsonl": json.dumps({"x": 1})}
    lay_out(tmp_path, files | {"texts/a.txt": "one", "texts/b.txt": "two"})
    assert sweep("job.toml --workers 1") == (0, "one\ntwo\n", "")
    lay_out(tmp_path, {"texts/b.txt": "six", "texts/c.txt": "ten"})
    # In a process with another hash seed.
    assert run(tmp_path, RUNNER, "submit", "job.toml", "--dry-run")[1].splitlines() == [
        "point 2 of 2 (name='b'): a change in the file 'texts/b.txt'",
        "1 of 2 points would run",
    ]
    lay_out(tmp_path, {"texts/for_c.bin": "", "events.jsonl": json.dumps({"x": 22})})
    assert "the file 'texts/for_c.bin', the input 'events'\n" in sweep("job.toml --dry-run")[1]


def test_a_named_folder_may_hold_the_store(sweep, tmp_path):
    spec = 'script = "empty.py"\nsweep.n = [1]\nfiles = ["."]\noutputs.t = "../t.csv"'
    lay_out(tmp_path, {"inner/job.toml": spec, "inner/empty.py": ""})
    assert sweep("inner/job.toml")[0] == 0
    assert sweep("inner/job.toml --dry-run")[1] == "0 of 1 points would run\n"


def test_pruning_removes_what_was_asked(sweep, tmp_path):
    with pytest.raises(RunnerError, match="no store of points"):
        prune()
    sweep("job.py --sweep n=3..5")
    lay_out(tmp_path, {"value.txt": "33"})
    sweep("job.py --sweep n=3..5")
    assert "job.py: points 3, older versions 1," in prune()
    assert "removed 1 of" in prune(old_versions=True)
    assert sweep("job.py --sweep n=3..5 --dry-run")[1] == "0 of 3 points would run\n"
    with closing(sqlite3.connect(STORE)) as database, database:
        database.execute("UPDATE points SET used = used - 3 * 86400")
    sweep("job.py --sweep n=3,4")
    assert "removed 1 of" in prune(days=2)
    assert sweep("job.py --sweep n=3..5 --dry-run")[1].startswith("point 3 of 3 (n=5): new\n")
    assert "removed 2 of" in prune(most_bytes=0)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        ("UPDATE answers SET content = x'00'", "the store, which is damaged"),
        ("PRAGMA user_version = 2", "a newer runner wrote it"),
        (None, "points.sqlite.unused-1"),
    ],
)
def test_a_store_that_cannot_be_used_costs_only_a_rerun(harm, message, sweep):
    sweep("job.py --sweep n=4")
    if harm:
        with closing(sqlite3.connect(STORE)) as database, database:
            database.execute(harm)
    else:
        STORE.write_text("no database")
    status, _, errors = sweep("job.py --sweep n=4")
    assert (status, ran(), values()) == (0, [4, 4], [4])
    assert message in errors
