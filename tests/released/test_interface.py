"""What was written against release cb6afb6 still works: flags, specs, reports and the decorator.

That release wrote `schema.json`, the reports and `taxes.csv` in `interface/`, from the files
beside them. Only the folder was then taken off the reports' paths.
"""

import json
import shutil
import sys
from pathlib import Path

import pytest

from runner.cli import commands
from runner.cli.submission import read_quickly
from runner.spec.model import json_schema
from tests.loader.harness import RUNNER, lay_out, run

RELEASED = Path(__file__).with_name("interface")
PASSES = [
    *("static-arguments", "short-loops", "saturation", "promotion", "schedule"),
    *("gathers", "unroll", "ends", "compaction"),
]
FLAGS = {
    "--workers 3": ("workers", 3),
    "--cluster host:6379": ("cluster", "host:6379"),
    "--eager": ("eager", True),
    "--plain": ("plain", True),
    "--batch-rounds 1_001": ("batch_rounds", 1001),
    "--max-rounds 0": ("max_rounds", 0),
    "--max-memory 4GiB": ("max_memory", 2**32),
    "--checkpoint saved": ("checkpoint", "saved"),
    "--checkpoint-every 0.5": ("checkpoint_every", 0.5),
    "--lanes 4": ("lanes", 4),
    " ".join(f"--without {name}" for name in PASSES): ("passes_off", set(PASSES)),
    " ".join(f"--dump={name}" for name in PASSES): ("dump", set(PASSES)),
}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "job")


def stored(path):
    return json.loads(path.read_text())


def fields(value, path=()):
    """The path and the type of everything in a report that is not null or a pass's own counter."""
    if isinstance(value, dict) and path[-1:] != ("passes",):
        return {field for key, part in value.items() for field in fields(part, (*path, key))}
    inner = (field for part in value for field in fields(part, path)) if type(value) is list else ()
    return {(path, None), *inner, *([] if value is None else [(path, type(value))])}


@pytest.mark.parametrize("read", [read_quickly, commands.read])
@pytest.mark.parametrize("command", ["submit", "explain", "check"])
def test_flags_mean_what_they_meant_before_and_after_the_script(read, command):
    flags = [*" ".join(FLAGS).split(), "--report", "r.json", "--set", "params.a=1"]
    for words in ["a.toml", *flags], [*flags, "a.toml"]:
        got = read([command, *words, "x", "--", "--eager"])
        assert (got.command, got.script, got.arguments) == (command, "a.toml", ["x", "--eager"])
        assert (got.report, got.overrides) == ("r.json", ["params.a=1"])
        assert {name: getattr(got.settings, name) for name, _ in FLAGS.values()} == dict(
            FLAGS.values()
        )


def test_every_key_of_a_spec_is_still_known_and_no_other_is_required():
    def tables(schema):
        return {"": schema, **schema["$defs"]}

    now = tables(json_schema())
    for name, released in tables(stored(RELEASED / "schema.json")).items():
        assert released.get("properties", {}).keys() <= now[name].get("properties", {}).keys()
        assert set(now[name].get("required", ())) <= set(released.get("required", ()))


def test_a_spec_writes_the_same_file(folder):
    (folder / "taxes.csv").unlink()
    status, _, errors = run(folder, RUNNER, "submit", "job.toml", "--report", "sweep-report.json")
    assert status == 0, errors
    assert (folder / "taxes.csv").read_bytes() == (RELEASED / "taxes.csv").read_bytes()
    released, now = (stored(place / "sweep-report.json") for place in (RELEASED, folder))
    assert fields(released) <= fields(now)


def test_a_report_only_gains_fields_and_replaces_a_released_one(folder):
    flags = ["--eager", "--workers", "2", "--report", "report.json"]
    assert run(folder, RUNNER, "submit", "job.py", *flags) == (0, "main 332833500\n500\n", "")
    released, now = (stored(place / "report.json") for place in (RELEASED, folder))
    assert now["version"] == released["version"] == 1
    assert now["loops"][0]["file"] == str(folder / "job.py")
    assert fields(released) <= fields(now)
    for old, new in zip(released["loops"], now["loops"], strict=True):
        assert (old["line"], old["roles"]) == (new["line"], new["roles"])
        assert sum(old["rounds"].values()) == sum(new["rounds"].values())


def test_the_decorator_takes_the_same_arguments(tmp_path):
    source = """
        import runner
        def total(n, *, start=0.0):
            "Sums."
            for i in range(n):
                start += 1 / (i + 1)
            return start
        decorators = runner.batched, runner.batched(), runner.batched(workers=2, cluster=None)
        for decorated in [decorate(total) for decorate in decorators]:
            is_hooked = decorated.__code__ is not total.__code__
            print(is_hooked, decorated.__doc__, decorated(99, start=1.0) == total(99, start=1.0))
        print(callable(runner.batched(cluster="embedded")), runner.BudgetExceeded)
    """
    lay_out(tmp_path, {"main.py": source})
    expected = "True Sums. True\n" * 3 + "True <class 'runner.BudgetExceeded'>\n"
    assert run(tmp_path, sys.executable, "main.py") == (0, expected, "")
