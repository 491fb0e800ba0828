"""Jobs that are handed to a real job server, and what is refused before that."""

import json
import os
import socket
import subprocess
import zipfile

import pytest

from runner.cli.detached import arrival, bundle
from runner.cli.submission import read_quickly
from runner.cli.submit import carry_out
from runner.errors import RunnerError
from tests.loader.harness import RUNNER, lay_out, run
from tests.workers.cluster.head import Head
from tests.workers.cluster.watching import (
    GIVE_UP_SECONDS,
    eventually,
    session_members,
    socket_addresses,
)

SWEEP = {
    "my job/job.toml": """
        script = "main.py"
        entry = "main"
        env = ["PRICE", "ONLY_THERE"]
        inputs.rates = "../rates.csv"
        outputs.rows = "out/rows.csv"
        sweep.n = [1, 2, 3]
    """,
    "my job/main.py": """
        import os, time
        from token_words import WORD

        def main(n, rates, gate):
            while n == 3 and not os.path.exists(gate):
                time.sleep(0.02)
            os.write(1, b"point %d \\xff\\r\\n" % n)
            price, other = os.environ["PRICE"], os.environ.get("ONLY_THERE")
            return {"rows": [f"{WORD} {price} {other} {rates['rate'].sum() / n}"]}
    """,
    "my job/token_words.py": "WORD = 'net'",
    "my job/socket.py": "raise SystemExit('Ray has imported a file of the job')",
    "my job/.gitignore": "*",
    "rates.csv": "rate\n0.1\n0.2\n",
}


@pytest.fixture(scope="module")
def head():
    with Head(cpus=1, ONLY_THERE="set") as head:
        yield head


def test_jobs_are_followed_and_cancelled_with_their_submitter_gone(head, tmp_path):
    variables = head.environment | {"RAY_API_SERVER_ADDRESS": head.url, "PRICE": "$HOME ${X}"}

    def runner(*words, **changes):
        return run(tmp_path, RUNNER, *words, **variables | changes)

    lay_out(tmp_path, SWEEP | {"idle/idle.py": "import signal; signal.pause()"})
    gate = tmp_path / "gate"
    submit = "submit", "my job/job.toml", f"--set=params.gate={gate}"
    status, printed, said = runner(*submit, "--detach")
    assert status == 0, said
    job, rows = printed.strip(), "my job/out/rows.csv"
    assert f"outputs.rows will be in ~/runner-jobs/{job}/{rows} on the head" in said
    idle = runner("submit", "--detach", "--plain", "idle/idle.py")[1].strip()

    command = ["timeout", str(GIVE_UP_SECONDS), RUNNER, "logs", "--follow", job]
    with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE) as follower:
        assert "token is missing or wrong" in runner("status", RAY_AUTH_TOKEN="stale")[2]
        assert "there is no job '../x' at http://" in runner("cancel", "../x")[2]
        assert b"point 2 \xff\r\n" in follower.stdout
        eventually(lambda: "sweep 2/3 points (66%)" in runner("status")[1])
        assert socket_addresses(session_members(head.session)) == {"127.0.0.1"}
        gate.touch()
        assert runner("cancel", idle) == (0, f"{idle} cancelled\n", "")
        assert follower.stdout.read() == b"point 3 \xff\r\n"
    assert follower.returncode == 0
    landed = (head.folder / "runner-jobs" / job / rows).read_text()
    assert landed.splitlines()[1:] == [
        f"{n},net $HOME ${{X}} None {(0.1 + 0.2) / n}" for n in (1, 2, 3)
    ]


def test_a_port_that_is_closed_is_named(tmp_path):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{port.getsockname()[1]}"
        status, _, said = run(tmp_path, RUNNER, "status", "--cluster", url, RAY_AUTH_TOKEN="any")
    assert status == 2
    assert f"cannot reach Ray's job server at {url}" in said


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("submit --detach a.py", "name Ray's job server"),
        ("submit --detach a.py --cluster embedded", "'embedded' is not the address of a job"),
        ("status --cluster ray://localhost:1", "is not the address of a job server"),
        ("status --cluster localhost:port", "is not the address of a job server"),
        ("check --detach a.py", "--detach goes with submit"),
        ("submit --detach b.py", "b.py: No such file"),
        ("submit --detach a.py --set a=1", "--set changes a spec"),
        ("submit --detach a.toml --set inputs.x=x.csv", "inputs.x: there is no x.csv here"),
        ("submit --detach a.toml --set params.y=1", "main() has no such parameter"),
    ],
)
def test_what_cannot_work_is_refused_at_once(line, cause, tmp_path, monkeypatch, capsys):
    lay_out(tmp_path, {"a.py": "def main(x=0): pass", "a.toml": "script='a.py'\nentry='main'"})
    monkeypatch.chdir(tmp_path)
    for name in "RAY_ADDRESS", "RAY_API_SERVER_ADDRESS":
        monkeypatch.delenv(name, raising=False)
    assert carry_out(line.split()) == 2
    assert cause in capsys.readouterr().err


def packed(folder, monkeypatch, *words):
    monkeypatch.chdir(folder)
    made = bundle.Bundle(read_quickly(["submit", *words]))
    made.write(archive := folder.parent / "bundle.zip", "id", "id", [])
    with zipfile.ZipFile(archive) as opened:
        files = {name.removeprefix("job-files/") for name in opened.namelist() if name[-1] != "/"}
        return made, files - {"manifest.json"}, json.loads(opened.read("manifest.json"))


def test_the_folder_travels_with_what_the_spec_names_and_nothing_else(tmp_path, monkeypatch):
    spec = """
        script = "../src/main.py"
        entry = "main"
        files = [".settings", "../tables"]
        requirements = ["lxml==6", "own-1-py3-none-any.whl"]
        inputs = { near = "a[1].csv", far = "/data/b.csv" }
        outputs = { here = "old.csv", there = "/data/c.csv" }
    """
    sent = {"job/.settings", "job/a[1].csv", "job/own-1-py3-none-any.whl", "src/helper.py"}
    sent |= {"tables/deep/t.txt"}
    left = ["job/.env", "job/old.csv", "job/env/pyvenv.cfg", "job/__pycache__/x", "work/notes"]
    lay_out(tmp_path, dict.fromkeys([*sent, *left], ""))
    lay_out(tmp_path, {"job/job.toml": spec, "src/main.py": "def main(near, far): pass"})
    (tmp_path / "job/circle").symlink_to(".")
    made, files, manifest = packed(tmp_path / "work", monkeypatch, "../job/job.toml")
    assert files == {*sent, "job/job.toml", "src/main.py"}
    assert (manifest["start"], made.script) == ("work", "../job/job.toml")
    assert made.requirements[0] == "lxml==6"
    assert made.requirements[1].endswith("}/job-files/job/own-1-py3-none-any.whl")
    assert list(made.destinations("id"))[1:] == [
        "outputs.here will be in ~/runner-jobs/id/job/old.csv on the head",
        "outputs.there will be in /data/c.csv on the head",
    ]


def test_a_folder_that_is_too_large_is_refused_with_its_largest_file(tmp_path, monkeypatch):
    lay_out(tmp_path, {"job/a.py": "", "job/huge.bin": ""})
    os.truncate(tmp_path / "job/huge.bin", bundle.MOST_BYTES + 1)
    with pytest.raises(RunnerError, match=r"over 95 MiB, with .*huge.bin"):
        packed(tmp_path / "job", monkeypatch, "a.py")


def test_a_resumed_job_keeps_what_was_written_but_no_file_that_is_no_longer_sent(tmp_path):
    lay_out(tmp_path, {"1/a.py": "old", "1/data/part-1.csv": "", "2/a.py": "new"})
    home = tmp_path / "home"
    arrival.move_in(str(tmp_path / "1"), {"a.py": 1, "data/part-1.csv": 1}, str(home))
    lay_out(home, {"saved/loop": "kept"})
    arrival.move_in(str(tmp_path / "2"), {"a.py": 2 * 10**9}, str(home))
    assert (home / "a.py").stat().st_mtime == 2
    found = {path.name: path.read_text() for path in home.rglob("[!.]*") if path.is_file()}
    assert found == {"a.py": "new", "loop": "kept"}
