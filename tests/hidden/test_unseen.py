"""A script looks for runner's threads and processes in every way, and finds what CPython shows."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.workers.cluster.watching import compilers, eventually

LOOKS = '''
import faulthandler, os, signal, subprocess, sys, threading, time

def hot(rounds):
    total = 0
    for i in range(rounds):
        total += i * i % 1009
    return total

def work():
    """The same under Python, which has no compiler to wait for."""
    print(hot(300_000))
    library = sys.modules.get("runner.kernels.library")
    while "runner" in sys.modules and not (library and library.LIBRARY._known):
        eval("hot(300_000)")  # or this loop would be compiled, and keep the other from a kernel
        library = sys.modules.get("runner.kernels.library")

def settle():
    if library := sys.modules.get("runner.kernels.library"):
        while library.LIBRARY.is_compiling:
            time.sleep(0.01)
        hot(20_000_000)

def look():
    print(sorted(os.listdir("/proc/self/fd")), threading.active_count(), len(threading.enumerate()))
    try:
        print(os.waitpid(-1, os.WNOHANG))
    except ChildProcessError:
        print("no children")
    for number in signal.SIGTERM, signal.SIGUSR1, signal.SIGINT:
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [number])
        os.kill(os.getpid(), number)
        time.sleep(0.02)
        print(before, signal.sigpending(), signal.sigwait([number]))
        signal.pthread_sigmask(signal.SIG_SETMASK, before)

def fork():
    sys.stdout.flush()
    if (pid := os.fork()) == 0:
        print(hot(1000), signal.pthread_sigmask(signal.SIG_BLOCK, []))
        sys.exit(3)
    print("threads at the fork", counts.pop(), os.wait() == (pid, 3 << 8))

counts, ended = [], []
os.register_at_fork(after_in_parent=lambda: counts.append(len(os.listdir("/proc/self/task"))))
'''
SCRIPT = f"""{LOOKS}
signal.signal(signal.SIGCHLD, lambda *_: ended.append(1))
work()
look()
os.closerange(3, 4096)
print(ended)
fork()
settle()
look()
fork()
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
settle()
print(hot(50_000), ended, flush=True)
subprocess.run(["grep", "SigBlk", "/proc/self/status"])
"""
OTHER_LOOP = "\ntotal = 0\nfor i in range(5000):\n    total += i * 3\nprint(total)\n"


def run(folder, *words):
    done = subprocess.run(
        [sys.executable, "-W", "always", *words],
        cwd=folder,
        env=os.environ | {"RUNNER_CACHE_DIR": str(folder / "cache")},
        capture_output=True,
        text=True,
        timeout=200,
    )
    return done.returncode, done.stdout, done.stderr


def compare(folder, source, *flags):
    """Gives the report's loops."""
    (folder / "job.py").write_text(source)
    expected = run(folder, "job.py")
    assert (expected[0], expected[2]) == (0, "")
    assert run(folder, "-m", "runner", "submit", "job.py", "--report", "r.json", *flags) == expected
    return json.loads((folder / "r.json").read_text())["loops"]


@pytest.mark.parametrize("flags", [[], ["--eager"], ["--eager", "--cluster", "embedded"]], ids=str)
def test_signals_children_forks_and_descriptors_are_as_under_python(tmp_path, flags):
    loops = compare(tmp_path, SCRIPT, "--workers", "2", *flags)
    [hot] = [loop for loop in loops if loop["line"] == 6]
    assert hot["rounds"]["batched"] > 20_000_000
    assert bool(hot["bytes_returned"]) == ("--cluster" in flags)


def test_a_script_that_ignores_its_children_gets_a_kernel(tmp_path):
    source = "import signal\nsignal.signal(signal.SIGCHLD, signal.SIG_IGN)" + OTHER_LOOP
    [loop] = compare(tmp_path, source, "--eager")
    assert loop["rounds"]["batched"] == 5000


def test_the_threads_of_numpy_and_arrow_take_no_signals(tmp_path):
    (tmp_path / "job.py").write_text(f"{LOOKS}\ndef main(data=None):\n    look()\n")
    (tmp_path / "job.toml").write_text('script = "job.py"\nentry = "main"\ninputs.data = "d.csv"')
    (tmp_path / "d.csv").write_text("x\n1\n")
    expected = run(tmp_path, "-c", "import job; job.main()")
    assert run(tmp_path, "-m", "runner", "submit", "job.toml") == expected


def test_a_point_has_its_signals_and_children_to_itself(tmp_path):
    (tmp_path / "job.py").write_text(f"{LOOKS}\ndef main(n=0):\n    look()\n")
    (tmp_path / "job.toml").write_text('script = "job.py"\nentry = "main"\nsweep.n = [1]')
    commands = ["-c", "import job; job.main()"], ["-m", "runner", "submit", "job.toml"]
    results = [run(tmp_path, *command) for command in commands]
    expected, seen = (
        (status, output.partition("]")[2], errors) for status, output, errors in results
    )
    assert seen == expected  # but for the list of descriptors


def test_a_frozen_compiler_leaves_the_loop_to_python(tmp_path):
    (tmp_path / "job.py").write_text(
        "from runner.hidden import jobs\njobs.FROZEN_SECONDS = 0.2" + OTHER_LOOP
    )
    command = [sys.executable, "-m", "runner", "submit", "job.py", "--eager", "--report", "r.json"]
    environment = os.environ | {"RUNNER_CACHE_DIR": str(tmp_path)}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE) as job:
        [compiler] = eventually(lambda: compilers(tmp_path))
        # Until it has announced itself and let go of the script's output, it has not started.
        eventually(lambda: os.readlink(f"/proc/{compiler}/fd/1") == os.devnull)
        os.kill(compiler, signal.SIGSTOP)
        assert job.communicate(timeout=100)[0] == b"37492500\n"
    assert "its process was frozen" in (tmp_path / "r.json").read_text()
    eventually(lambda: not compilers(tmp_path))
