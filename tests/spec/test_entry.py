"""A spec without a sweep: its script is run, or its entry is called once."""

import pickle

from tests.loader.harness import RUNNER, lay_out, run

SPEC = """
    script = "job.py"
    entry = "main"
    inputs.sales = "sales.csv"
    outputs = {doubled = "out/doubled.csv", count = "out/count.json"}
"""


def submit(folder, script, *flags, spec=SPEC):
    files = {"job.toml": spec, "job.py": script, "sales.csv": "amount\n1.5\n", "csv.py": "MINE = 1"}
    lay_out(folder / "job", files | {"out/doubled.csv": "old"})
    return run(folder, RUNNER, "submit", "job/job.toml", *flags)


def written(folder):
    return {path.name: path.read_text() for path in (folder / "job/out").iterdir()}


def test_without_an_entry_the_script_is_run(tmp_path):
    script = "import sys; print(__name__, sys.argv[1:])"
    done = submit(tmp_path, script, "--", "-x", spec='script = "job.py"')
    assert done == (0, "__main__ ['-x']\n", "")


def test_the_entry_gets_its_inputs_and_its_own_modules(tmp_path):
    script = """
        import csv, os
        def main(sales):
            os.chdir("/")
            return {"doubled": sales["amount"] * 2, "count": csv.MINE}
        if __name__ == "__main__":
            print("not now")
    """
    assert submit(tmp_path, script) == (0, "", "")
    assert written(tmp_path) == {"doubled.csv": "doubled\n3.0\n", "count.json": "1\n"}


def test_a_failure_shows_the_users_frames_and_leaves_the_old_files(tmp_path):
    status, _, errors = submit(tmp_path, "def main(sales): sales['price']")
    assert (status, errors.count("File "), errors.splitlines()[-1]) == (1, 1, "KeyError: 'price'")
    assert written(tmp_path) == {"doubled.csv": "old"}


def test_a_missing_output_does_not_cost_the_others(tmp_path):
    status, _, errors = submit(tmp_path, "def main(sales): return {'doubled': [1], 'counts': 1}")
    assert status == 1
    assert "outputs.count: the entry returned no 'count'; did you mean 'counts'?" in errors
    kept = tmp_path / "job/out/count.json.kept-1.pickle"
    assert (str(kept) in errors, pickle.loads(kept.read_bytes())["counts"]) == (True, 1)
    kept.unlink()
    assert written(tmp_path) == {"doubled.csv": "old", "doubled.partial.csv": "doubled\n1\n"}


def test_the_report_cannot_take_an_inputs_place(tmp_path):
    status, _, errors = submit(tmp_path, "def main(sales): pass", "--report", "job/sales.csv")
    assert (status, "would overwrite inputs.sales" in errors) == (2, True)
