"""Flags are read the same way with and without typer, and bad ones get one short message."""

import shlex
from importlib.metadata import version

import pytest
import typer

from runner.cli import commands
from runner.cli.submission import VALUE_READERS, read_quickly
from runner.coordinator.session.settings import Settings
from runner.spec.job import NO_SWEEP
from runner.spec.sizes import size
from tests.loader.harness import RUNNER, lay_out, run


@pytest.mark.parametrize(
    "line",
    [
        "a.py",
        "--eager a.py --workers 2 --workers=3 x y",
        "a.py --cluster host:1 --batch-rounds 1_001 --report=r=1.json -- --eager -- -x ''",
        "a.py --max-rounds 0 --max-memory '1.5 GiB' --lanes 4 --report --eager",
        "a.toml --set a.b=1 --set=c=2 --set a.b=3 --checkpoint c --checkpoint-every 0.5",
        "a.py --trust sqlite3 --trust=lxml",
        "-- -a.py",
        "--eager -m a.b x --workers 2 -- -m y",
        "-ma.b",
        "a.py --sweep a=1,2 --sweep=b=0..3 --results r.csv --dry-run --rerun --follow --point 2",
        "--detach a.py --cluster http://head:8265",
    ],
)
def test_the_quick_reading_is_typers(line):
    words = ["submit", *shlex.split(line)]
    assert read_quickly(words) == commands.read(words) is not None


def test_the_quick_reading_knows_every_flag():
    submit = typer.main.get_command(commands.app).commands["submit"]
    flags = {flag for parameter in submit.params for flag in parameter.opts if flag[0] == "-"}
    assert flags == {
        *VALUE_READERS,
        "--eager",
        "--plain",
        "--detach",
        "--dry-run",
        "--rerun",
        "--follow",
    }


def test_flags_become_settings():
    words = shlex.split("submit a.py --eager --max-memory 2KiB --workers 3 --report r -- x")
    settings = Settings(workers=3, eager=True, max_memory=2048)
    assert read_quickly(words) == ("a.py", ["x"], settings, "r", [], "submit", False, NO_SWEEP)


def test_passes_can_be_named_more_than_once():
    from runner.planner.pipeline import PASS_NAMES

    words = ["submit", "a.py", *(f"--dump={name}" for name in PASS_NAMES)]
    words += ["--without", next(iter(PASS_NAMES))]
    assert read_quickly(words) == commands.read(words)
    assert read_quickly(words).settings.dump == set(PASS_NAMES)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("4GiB", 4 << 30), ("500MB", 500 * 10**6), ("1.5k", 1536), ("12", 12), ("2 tb", 2 * 10**12)],
)
def test_sizes(text, expected):
    assert size(text) == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("submit '[red]missing.py'", "[red]missing.py: No such file"),
        ("submit .", "Is a directory"),
        ("submit", "Missing argument"),
        ("summit main.py", "summit"),
        ("submit main.py --wokers 2", "--wokers"),
        ("submit main.py a --size 3 --eager -- b", "submit main.py --eager -- a --size 3 b)"),
        ("check -m main -v 'a b'", "runner check -m main -- -v 'a b')"),
        ("submit --size 3 main.py", "runner submit SCRIPT -- --size)"),
        ("submit main.py -m fast", "runner submit main.py -- -m fast)"),
        ("submit main.py -mode", "runner submit main.py -- -mode)"),
        ("submit -m main --set params.a=1", "does not end in .toml"),
        ("submit -m main --report main.py", "would overwrite the script"),
        ("submit main.py --workers", "--workers"),
        ("submit main.py --workers 0", "'--workers': '0' is not a whole number of 1 or more"),
        ("submit main.py --max-rounds [/b]", "'[/b]' is not a whole number"),
        ("submit main.py --max-memory 4GiBs", "is not a size"),
        ("submit main.py --max-memory 0", "is not a size"),
        ("submit main.py --checkpoint-every soon", "is not a number of seconds"),
        ("submit main.py --checkpoint main.py", "checkpoints in main.py: it is a file"),
        ("submit main.py --set params.a=1", "main.py does not end in .toml"),
        ("submit main.py --trust scikit-image", "'scikit-image' is not the name under which"),
        ("submit main.py --dump nothing", "'nothing' is not a pass"),
        ("submit main.py --report missing/report.json", "cannot write the report"),
        ("submit main.py --report ./main.py", "would overwrite the script"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, line, cause):
    lay_out(tmp_path, {"main.py": "print('ran')"})
    status, output, errors = run(tmp_path, RUNNER, *shlex.split(line))
    assert (status, output) == (2, "")
    [message] = errors.splitlines()
    assert message.startswith("runner: ")
    assert cause in message


def test_help(tmp_path):
    status, output, _ = run(tmp_path, RUNNER, "submit", "--help")
    assert status == 0
    assert "--batch-rounds N" in output


def test_version(tmp_path):
    assert run(tmp_path, RUNNER, "--version") == (0, f"runner {version('runner')}\n", "")


PARSER = "import argparse; p = argparse.ArgumentParser(); p.add_argument('-w', '--workers')"


@pytest.mark.parametrize(
    ("source", "line", "warned"),
    [
        (PARSER, "main.py --workers 2", ["--workers"]),
        (PARSER, "-m main --eager --workers=2 -- -x", ["--workers"]),
        (PARSER, "--workers 2 main.py", []),
        (PARSER, "main.py --workers 2 -- --workers=3", []),
        ("import sys; '--report' in sys.argv", "main.py --report r.json", ["--report"]),
        ("command = ['make', '--workers']  # or --plain", "main.py --workers 2 --plain", []),
    ],
)
def test_a_flag_that_the_script_defines_too_gets_a_warning(tmp_path, source, line, warned):
    lay_out(tmp_path, {"main.py": f"{source}\nprint('ran')"})
    status, output, errors = run(tmp_path, RUNNER, "submit", *shlex.split(line))
    assert (status, output) == (0, "ran\n")
    assert [message.split()[2] for message in errors.splitlines()] == warned
