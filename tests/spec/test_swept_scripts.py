"""A script with its own flags is swept as it is, and what it prints becomes a table."""

import signal
import subprocess
from pathlib import Path

import pyarrow.parquet
import pytest

from runner.cli.submission import command_for_point
from runner.loader import Script
from runner.spec.sweep.arguments import ScriptArguments
from runner.spec.sweep.printed import results_in
from tests.loader.harness import RUNNER, lay_out
from tests.workers.cluster.watching import eventually, is_alive


@pytest.mark.parametrize(
    ("source", "template", "value", "words"),
    [
        ("p.add_argument('--step-size')", "", "-1e-3", "--step-size=-1e-3"),
        ("p.add_argument('--step_size')", "fit -- x", "1", "fit --step_size 1 -- x"),
        ("p.add_argument('--step-size', action='store_true')", "", "false", ""),
        ("click.option('--step-size/--fixed')", "", "false", "--fixed"),
        ("click.option('--step-size')", "{step_size:02d}.png", "1", "01.png --step-size 1"),
        ("def f(step_size: bool = True): pass\ntyper.run(f)", "", "false", "--no-step-size"),
        ("sys.argv[1]", "{step_size} {{step_size}}", "007", "007 {step_size}"),
        ("import settings", "model.step={step_size}", "1", "model.step=1"),
        ("import settings", "", "1", "--step_size 1"),
    ],
)
def test_a_value_is_passed_as_the_script_takes_it(source, template, value, words, tmp_path):
    lay_out(tmp_path, {"job.py": source})
    script = Script.read(str(tmp_path / "job.py"), template.split())
    assert ScriptArguments(script, ["step_size"]).of({"step_size": value}) == words.split()


@pytest.mark.parametrize(
    ("printed", "results"),
    [
        ("loss=2 acc=0.1\nloss=1, acc=0.5\n", {"loss": "1", "acc": "0.5"}),
        ("\x1b[1mfinal size\x1b[0m: 3\ndone\n", {"final size": "3", "output": "done"}),
        ('go\n{\n "a": [1],\n "b": true\n}\n', {"a": "[1]", "b": "true"}),
        ("Note: this is only prose\n", {"output": "Note: this is only prose"}),
        ("", {}),
    ],
)
def test_results_are_found_in_what_was_printed(printed, results):
    assert results_in(printed.encode()) == results


def test_each_point_keeps_its_output_and_its_exit_status(sweep, tmp_path):
    script = """
        import atexit, os, sys
        word = sys.argv[1]
        atexit.register(print, "length:", len(word))
        print(word, file=sys.stderr)
        if word == "killed":
            os.kill(os.getpid(), 9)
        sys.exit(3 if word == "exit" else 0)
    """
    lay_out(tmp_path, {"job.py": script})
    status, _, errors = sweep("job.py --sweep w=../a,exit,killed,007 --results t.parquet -- {w}")
    assert status == 1
    assert "point 3 of 4 (w=killed) failed:\nkilled\nit was ended by signal 9" in errors
    assert pyarrow.parquet.read_table("t.parquet").to_pydict() == {
        "w": ["../a", "exit", "killed", "007"],
        "exit_status": [0, 3, -9, 0],
        "length": [4, None, None, 3],
        "command": ["job.py ../a", "job.py exit", "job.py killed", "job.py 007"],
    }
    assert Path("t.logs/w=exit.out").read_text() == "length: 4\n"
    assert Path("t.logs/w=%2E.%2Fa.err").read_text() == "../a\n"


def test_text_stays_text_on_the_terminal_and_in_a_spreadsheet(sweep, tmp_path):
    lay_out(tmp_path, {"job.py": r"print('=1+1\a')"})
    assert r"=1+1\x07" in sweep("job.py --sweep n=1")[1]
    assert ",'=1+1" in Path("job.results.csv").read_text()
    assert sweep("job.py --sweep n=1 --set outputs.results.escape_formulas=false")[0] == 0
    assert ",=1+1" in Path("job.results.csv").read_text()


def test_a_script_that_takes_no_flags_gets_advice(sweep, tmp_path):
    lay_out(tmp_path, {"job.py": "import sys\nint(sys.argv[1])"})
    assert "show where it goes, as in: -- '{n}'" in sweep("job.py --sweep n=1")[2]


def test_written_files_are_watched(sweep, tmp_path):
    lay_out(tmp_path, {"job.py": "import sys\nopen(sys.argv[1], 'w').close()"})
    command = "job.py --sweep a=1,2 --sweep b=1,2 --workers 1 {} -- {{b}}.txt"
    errors = sweep(command.format(""))[2]
    assert errors.count("several points write") == errors.count("a path with {a} after") == 1
    Path("2.txt").unlink()
    lines = sweep(command.format("--dry-run"))[1].splitlines()
    assert lines[0] == "point 2 of 4 (a=1, b=2): a change in the written file '2.txt'"
    assert lines[-1] == "2 of 4 points would run"


WAITING = """
    import os, sys, time
    print(os.getpid())
    if sys.argv[2] == "2":
        sys.exit("it is broken")
    time.sleep(120)
"""


@pytest.mark.parametrize("flags", [(), ("--follow",)])
def test_output_can_be_followed_and_ctrl_c_hides_no_failure(flags, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    lay_out(tmp_path, {"job.py": WAITING})
    command = RUNNER, "submit", "job.py", "--sweep", "n=1..3", "--workers", "2", *flags
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    logs = [tmp_path / "job.logs" / f"n={n}.out" for n in (1, 2, 3)]
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        try:
            eventually(lambda: all(log.exists() and log.read_text() for log in logs))
            pids = [int(log.read_text()) for log in logs]
            if flags:
                followed = sorted(process.stdout.readline() for _ in logs)
                assert followed == [f"[n={n}] {pid}\n" for n, pid in enumerate(pids, 1)]
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert "it is broken" in errors
    assert "works: runner submit job.py --sweep n=1..3 --point 2\n" in errors
    eventually(lambda: not any(map(is_alive, pids)))


def test_the_command_for_a_point_keeps_only_what_decides_its_result():
    words = ["submit", "--cluster", "auto", "a b.py", "--sweep=n=1,2", "--rerun", "--", "--follow"]
    expected = "runner submit 'a b.py' --sweep=n=1,2 --point 2 -- --follow"
    assert command_for_point(words, 2) == expected
