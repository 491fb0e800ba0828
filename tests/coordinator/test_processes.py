"""Whole runs: the kernel cache, Ctrl-C, checkpoints, what is imported, and Ray."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from runner.kernels.host import host
from tests.roles.test_roles import PROGRAMS
from tests.workers.cluster.watching import compilers, eventually

SUM = """
import sys
total = 0.0
for i in range(100_000):
    total += 1 / (i + 1)
print(total, [name for name in ("numba", "ray", "numpy") if name in sys.modules])
"""


@pytest.fixture
def submit(tmp_path, request):
    def start(source, *flags, cache=os.environ["RUNNER_CACHE_DIR"]):
        (tmp_path / "job.py").write_text(source)
        command = [sys.executable, "-m", "runner", "submit", str(tmp_path / "job.py"), "--eager"]
        process = subprocess.Popen(
            [*command, "--without=managed", "--report", str(tmp_path / "report.json"), *flags],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, "RUNNER_CACHE_DIR": str(cache)},
        )
        request.addfinalizer(process.kill)
        return process

    return start


def finished(process):
    """The report of a run that printed what Python prints."""
    script = Path(process.args[4])
    expected = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert process.communicate(timeout=200) == (expected.stdout, "")
    report = json.loads(script.with_name("report.json").read_text())
    assert not any(loop["failure"] for loop in report["loops"])
    return report


def test_the_cache_is_used_and_a_damaged_or_unwritable_one_is_survived(submit, tmp_path):
    cache = tmp_path / "cache"
    finished(submit(SUM, cache=cache))
    (kernel,) = cache.glob("kernels/*")
    whole, written = kernel.read_bytes(), kernel.stat().st_mtime_ns
    finished(submit(SUM, cache=cache))
    assert kernel.stat().st_mtime_ns == written
    kernel.write_bytes(whole[: len(whole) // 2])
    finished(submit(SUM, cache=cache))
    assert len(kernel.read_bytes()) == len(whole)
    report = finished(submit(SUM, cache=kernel / "not a folder"))
    assert report["loops"][0]["rounds"]["batched"] == 100_000


def test_a_compilation_that_the_script_outruns_is_cached_all_the_same(tmp_path):
    (script := tmp_path / "job.py").write_text(
        "import sys\n"
        "for _ in iter(lambda: 'runner.hidden.jobs' in sys.modules, True):\n"
        "    total = 0\n"
        "    for i in range(200_000):\n"
        "        total += i * i\n"
    )
    done = subprocess.run(
        [sys.executable, "-X", "dev", "-m", "runner", "submit", script],
        capture_output=True,
        env={**os.environ, "RUNNER_CACHE_DIR": str(tmp_path / "cache")},
        timeout=60,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    eventually(lambda: list(tmp_path.glob("cache/kernels/*")))


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="it names an x86 processor")
def test_another_processor_gets_its_own_kernel_and_width(submit, tmp_path, monkeypatch):
    cache, doubles = tmp_path / "cache", host().doubles
    wide = finished(submit(SUM, cache=cache))["loops"][0]["lanes"]
    monkeypatch.setenv("NUMBA_CPU_NAME", "x86-64")
    monkeypatch.setenv("NUMBA_CPU_FEATURES", "+sse2")
    assert finished(submit(SUM, cache=cache))["loops"][0]["lanes"] == wide * 2 // doubles
    assert len(list(cache.glob("kernels/*"))) == 2


@pytest.mark.skipif(host().doubles < 8, reason="the other tests use narrower vectors already")
def test_floats_are_compacted_without_avx512(submit, monkeypatch):
    monkeypatch.setenv("NUMBA_CPU_NAME", "haswell")
    monkeypatch.setenv("NUMBA_CPU_FEATURES", "+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt")
    source = (
        "total = 0.0\n"
        "for i in range(8000):\n"
        "    low, high, small = 0.0, 30.0, 10.0 ** -(i % 9)\n"
        "    while high - low > small:\n"
        "        x = (low + high) / 2\n"
        "        low, high = (low, x) if x * x * x > i else (x, high)\n"
        "    total += x\n"
        "print(total)\n"
    )
    report = finished(submit(source))
    assert report["loops"][0]["rounds"]["batched"] == 8000


@pytest.mark.parametrize("body", ["count += 1", "while i == 70: spin = (spin * 3 + 1) % 7"])
def test_ctrl_c_comes_between_two_rounds_and_leaves_no_process(submit, tmp_path, body):
    process = submit(
        "def run(rounds):\n"
        "    count = spin = 0\n"
        "    try:\n"
        "        for i in range(rounds):\n"
        f"            {body}\n"
        "    except KeyboardInterrupt:\n"
        "        print(count in (0, i + 1))\n"
        "        raise\n"
        "run(50)\nprint(flush=True)\nrun(10**14)\n",
        cache=tmp_path,
    )
    process.stdout.readline()
    time.sleep(2)
    process.send_signal(signal.SIGINT)
    output, errors = process.communicate(timeout=20)
    assert (output, process.returncode) == ("True\n", -signal.SIGINT)
    assert errors.endswith("KeyboardInterrupt\n")
    eventually(lambda: not compilers(tmp_path))


def test_a_killed_run_resumes_from_its_checkpoint(submit, tmp_path):
    source = (
        "total, kept = 0.0, []\n"
        "for i in range(1_500_000_000):\n"
        "    total += 1 / (i + 1)\n"
        "    if i % 100_000_000 == 7:\n"
        "        kept.append(i)\n"
        "print(total, kept)\n"
    )
    folder = tmp_path / "saved"
    flags = "--checkpoint", str(folder), "--checkpoint-every", "0.05", "--workers", "1"
    with submit(source, *flags) as killed:
        eventually(lambda: any(not f.name.startswith(".") for f in folder.glob("*")))
        killed.kill()
    resumed = submit(source, *flags).communicate(timeout=200)
    (loop,) = json.loads((tmp_path / "report.json").read_text())["loops"]
    assert 0 < loop["resumed"] == 1_500_000_000 - loop["rounds"]["batched"]
    assert resumed == submit(source).communicate(timeout=200)


def test_every_role_runs_on_ray_workers(submit):
    parts = [
        f"def part{number}():{body}\n        return locals()\nprint(part{number}())"
        for number, body in enumerate(PROGRAMS.values())
    ]
    source = "\n".join(parts).replace("print(part", "show(part")
    show = "def show(found): print(sorted((k, v) for k, v in found.items() if k != 'math'))\n"
    process = submit(show + source, "--cluster", "embedded", "--workers", "2")
    report = finished(process)
    roles = {
        role["role"] for loop in report["loops"] if loop["bytes_returned"] for role in loop["roles"]
    }
    assert roles >= PROGRAMS.keys()
    assert len({worker["pid"] for worker in report["workers"]} - {process.pid}) == 2
