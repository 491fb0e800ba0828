"""`--report` replaces nothing but an earlier report."""

import json
import subprocess

import pytest

from tests.loader.harness import RUNNER, lay_out, run


@pytest.mark.parametrize("command", ["submit", "explain", "check"])
def test_another_file_is_refused_before_the_script_runs(tmp_path, command):
    lay_out(tmp_path, {"main.py": "print('ran')", "keep.txt": "precious"})
    status, output, errors = run(tmp_path, RUNNER, command, "main.py", "--report", "keep.txt")
    assert (status, output) == (2, "")
    assert "keep.txt, which is not a report" in errors
    assert "`--`" in errors
    assert (tmp_path / "keep.txt").read_text() == "precious"


@pytest.mark.parametrize(
    "content", [b'{"version": 1}', b'{"version": 1, "loops": [', b"[1]", b"\xff\x00", b"\n"]
)
def test_what_only_resembles_a_report_is_kept_also_behind_a_link(tmp_path, content):
    lay_out(tmp_path, {"main.py": "", "keep.json": content})
    (tmp_path / "link").symlink_to("keep.json")
    assert run(tmp_path, RUNNER, "submit", "main.py", "--report", "link")[0] == 2
    assert (tmp_path / "keep.json").read_bytes() == content


def test_an_empty_file_and_an_earlier_report_are_replaced(tmp_path):
    source = "import sys\nfor i in range(int(sys.argv[1])): pass"
    lay_out(tmp_path, {"main.py": source, "out": ""})
    for rounds in 3, 5:
        assert run(tmp_path, RUNNER, "submit", "main.py", str(rounds), "--report", "out")[0] == 0
        [loop] = json.loads((tmp_path / "out").read_text())["loops"]
        assert loop["rounds"]["python"] == rounds


def test_what_the_script_writes_there_is_kept(tmp_path):
    lay_out(tmp_path, {"main.py": "with open('out', 'w') as file: file.write('results')"})
    _, _, errors = run(tmp_path, RUNNER, "submit", "main.py", "--report", "out")
    assert "something else was written there" in errors
    assert (tmp_path / "out").read_text() == "results"


def test_on_standard_output_it_follows_what_is_there(tmp_path):
    lay_out(tmp_path, {"main.py": "print('ran')", "log": "earlier\n"})
    with (tmp_path / "log").open("a") as log:
        command = [RUNNER, "submit", "main.py", "--report", "/dev/stdout"]
        subprocess.run(command, cwd=tmp_path, stdout=log, check=True, timeout=60)
    *lines, report = (tmp_path / "log").read_text().split("\n", 2)
    assert (lines, json.loads(report)["version"]) == (["earlier", "ran"], 1)
