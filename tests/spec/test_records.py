"""A resumed sweep runs again just the points that read something which has changed."""

import os
import shutil
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest

from tests.loader.harness import lay_out
from tests.spec.sweeps import report, submit

FLAGS = "--workers", "1", "--checkpoint", "kept"
RELEASED = Path(__file__).parents[1] / "released" / "sweep"
SECRET = "correct horse battery"
# One worker runs these in order, so later points meet modules that earlier ones have loaded.
WAYS = {
    "helper": "__import__('helper').VALUE",
    "helper_again": "importlib.import_module('helper').VALUE",
    "through_helper": "__import__('outer').VALUE",
    "read_at_import": "__import__('eager').VALUE",
    "read_at_import_again": "__import__('eager').VALUE",
    "cached": "__import__('lazy').cached('cached.txt')",
    "cached_again": "__import__('lazy').cached('cached.txt')",
    "loaded": "__import__('plain').load('loaded.txt')",
    "loaded_other": "__import__('plain').load('steady.txt')",
    "library": "__import__('installed').VALUE",
    "library_again": "__import__('installed').VALUE",
    "beside": "__import__('kit.part').part.VALUE",
    "optional_module": "optional()",
    "own_path": "sys.path.append('extra') or __import__('far').VALUE",
    "file": "Path(__file__).with_name('file.txt').read_text()",
    "numpy": "__import__('numpy').loadtxt('numbers.txt')",
    "arrow": "importlib.import_module('pyarrow.parquet').read_table('t.parquet')['x'][0]",
    "thread": "ThreadPoolExecutor().submit(Path('thread.txt').read_text).result()",
    "child": "subprocess.check_output(['cat', 'child.txt'])",
    "missing": "os.path.exists('missing.txt')",
    "removed": "Path('removed.txt').is_file()",
    "listing": "sorted(Path('parts').glob('*.txt'))",
    "variable": "os.environ['TOKEN'][-1]",
    "unset": "os.getenv('UNSET')",
    "copied_environment": "dict(os.environ).get('COPIED')",
    "temporary": "temporary()",
    "nothing": "sum(i * i for i in range(10))",
}
UNCHANGED = {"loaded_other", "temporary", "nothing"}
SCRIPT = """
    import importlib, os, subprocess, sys, tempfile
    from concurrent.futures import ThreadPoolExecutor
    from pathlib import Path
    def optional():
        try:
            import newcomer
        except ImportError:
            return 0
        return newcomer.VALUE
    def temporary():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "own.txt").write_text("own")
            return Path(folder, "own.txt").read_text()
    def main(way):
        with open("ran.log", "a") as log:
            print(way, file=log)
        return {{"rows": str(eval({ways!r}[way]))}}
"""


def lay_out_job(folder, script, values, *more):
    spec = 'script = "job.py"', 'entry = "main"', 'outputs.rows = "rows.csv"'
    lines = *spec, f"sweep.way = {values}", *more
    lay_out(folder, {"job.toml": "\n".join(lines), "job.py": script})


def lay_out_values(root, value):
    modules = "lib/helper", "lib/inner", "site-packages/installed/part", "job/kit/part"
    texts = "eager", "cached", "loaded", "file", "numbers", "thread", "child", f"parts/{value}"
    lay_out(root, {f"{name}.py": f"VALUE = {value}" for name in (*modules, "job/extra/far")})
    lay_out(root / "job", {f"{name}.txt": str(value) for name in texts})
    pa.parquet.write_table(pa.table({"x": [value]}), root / "job/t.parquet")


def ran(folder):
    log = folder / "ran.log"
    ways = set(log.read_text().split()) if log.exists() else set()
    log.unlink(missing_ok=True)
    return ways


def test_each_way_of_reading_is_recorded(tmp_path):
    job = tmp_path / "job"
    lay_out_job(job, SCRIPT.format(ways=WAYS), list(WAYS))
    lay_out_values(tmp_path, 1)
    others = {
        "lib/outer.py": "from inner import VALUE",
        "lib/eager.py": "VALUE = open('eager.txt').read()",
        "lib/lazy.py": "import functools\ncached = functools.cache(lambda f: open(f).read())",
        "lib/plain.py": "def load(name): return open(name).read()",
        "site-packages/installed/__init__.py": "from .part import VALUE",
    }
    lay_out(tmp_path, others | {"job/steady.txt": "0", "job/removed.txt": ""})
    path = f"{tmp_path}/lib{os.pathsep}{tmp_path}/site-packages"
    variables = {"PYTHONPATH": path, "TOKEN": f"{SECRET} 1"}
    assert submit(job, *FLAGS, **variables) == (0, "", "")
    assert ran(job) == set(WAYS)
    assert SECRET.encode() not in b"".join(map(Path.read_bytes, (job / "kept").iterdir()))
    before = (job / "rows.csv").read_text()

    lay_out(tmp_path, {"job/unused.py": "", "lib/unused.py": ""})
    assert submit(job, *FLAGS, **variables)[0] == 0
    assert (ran(job), (job / "rows.csv").read_text()) == (set(), before)

    lay_out_values(tmp_path, 22)
    lay_out(tmp_path, {"job/missing.txt": "", "lib/newcomer.py": "VALUE = 22"})
    (job / "removed.txt").unlink()
    variables |= {"TOKEN": f"{SECRET} 2", "UNSET": "22", "COPIED": "22"}
    status, _, errors = submit(job, *FLAGS, **variables)
    assert (status, ran(job)) == (0, set(WAYS) - UNCHANGED)
    assert f"running {len(WAYS) - len(UNCHANGED)} of the saved points again" in errors
    resumed = (job / "rows.csv").read_text()
    assert submit(job, "--workers", "1", **variables)[0] == 0
    assert resumed == (job / "rows.csv").read_text()
    assert len(set(resumed.splitlines()) & set(before.splitlines())) == 1 + len(UNCHANGED)


def test_a_change_is_named_also_in_a_project_that_has_moved(tmp_path):
    script = "def main(way): return {'rows': open(f'{way}.txt').read()}"
    lay_out_job(old := tmp_path / "old", script, ["a", "b"])
    lay_out(old, {"a.txt": "one", "b.txt": "two"})
    assert submit(old, *FLAGS)[0] == 0
    lay_out(new := shutil.copytree(old, tmp_path / "new"), {"b.txt": "six"})
    assert submit(new, *FLAGS)[2].splitlines() == [
        "runner: running 1 of the saved points again, after a change in the file 'b.txt'",
        "runner: resuming with 1 of 2 points finished",
    ]
    assert (new / "rows.csv").read_text() == "way,rows\na,one\nb,six\n"


def test_a_named_file_that_is_read_unseen_counts_for_every_point(tmp_path):
    script = """
        import os
        def main(way): return {"rows": os.popen("cat < data/word.txt").read()}
    """
    lay_out_job(tmp_path, script, [1, 2], 'files = ["data"]')
    for word in ("one", "two"):
        lay_out(tmp_path, {"data/word.txt": word})
        assert submit(tmp_path, *FLAGS)[0] == 0
        assert (tmp_path / "rows.csv").read_text() == f"way,rows\n1,{word}\n2,{word}\n"


def test_rows_saved_for_json_are_not_written_to_parquet_as_text(tmp_path):
    lay_out_job(tmp_path, "def main(way): return {'rows': [{'pair': [way, 2]}]}", [1])
    for ending in ("jsonl", "parquet"):
        assert submit(tmp_path, *FLAGS, "--set", f"outputs.rows=rows.{ending}")[0] == 0
    assert pa.parquet.read_table(tmp_path / "rows.parquet")["pair"].to_pylist() == [[1, 2]]


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="a checkpoint is tied to its Python")
def test_a_checkpoint_of_version_1_resumes(tmp_path):
    job = shutil.copytree(RELEASED, tmp_path / "job")
    flags = "--workers", "1", "--checkpoint", "saved"
    printed = "1 ran then\n2 ran then\n3 ran then\n4 ran now\n5 ran now\n"
    rows = "n,rows\n" + "".join(f"{n},{0.1 * n}\n" for n in range(1, 6))
    for count in (3, 5):
        notice = f"runner: resuming with {count} of 5 points finished\n"
        assert submit(job, *flags) == (0, printed, notice)
        assert (job / "rows.csv").read_text() == rows

    lay_out(job, {"scaling.py": "def scale(rate, n): return n"})
    assert submit(job, *flags)[1] == printed.replace("then", "now")


@pytest.mark.parametrize("flags", [(), ("--eager",)])
def test_the_report_adds_up_the_loops_of_all_points(flags, tmp_path):
    script = """
        def main(way):
            total = 0
            for i in range(way):
                total += i * i
            return {"rows": total}
    """
    lay_out_job(tmp_path, script, [1000, 2000, 4000])
    assert submit(tmp_path, "--workers", "2", *flags)[0] == 0
    [loop] = report(tmp_path)["loops"]
    assert (loop["file"], loop["line"]) == (str(tmp_path / "job.py"), 3)
    assert sum(loop["rounds"].values()) == 7000
    assert (loop["rounds"]["python"] < 7000) == bool(flags)
