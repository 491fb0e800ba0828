"""Work in a hidden fork gives its answer, and the script cannot tell that there was a fork."""

import os
import signal
import subprocess
import sys
import time

import pytest

from runner.hidden.jobs import JobFailed, SideJob

SCRIPT = """
import os, random, signal, sys, threading
from runner.hidden.jobs import SideJob
from runner.hidden.libc import libc

seen = []
signal.signal(signal.SIGCHLD, lambda *_: seen.append("SIGCHLD"))
for when in ("before", "after_in_parent", "after_in_child"):
    os.register_at_fork(**{when: lambda when=when: seen.append(when)})
random.seed(1)
in_fork = SideJob(lambda: (seen, random.random(), os.getpid())).result()
assert in_fork[:2] == ([], random.random()) and in_fork[2] != os.getpid()
assert (seen, len(os.listdir("/proc/self/task"))) == ([], 1)
try:
    os.wait()
except ChildProcessError:
    print("no children")

# Like `daemon` when the system grants no process, this returns in its caller.
libc.daemon = libc.getpid
try:
    SideJob(int).result()
except Exception as error:
    print(error)
"""


def test_the_script_sees_no_child_signal_or_handler():
    done = subprocess.run([sys.executable, "-W", "error", "-c", SCRIPT], capture_output=True)
    assert done.stderr == b""
    assert done.stdout.decode().splitlines() == [
        "no children",
        "it could not be started: the system grants no more processes",
    ]


def test_the_job_sees_values_as_they_were_and_changes_none():
    values = [1]
    job = SideJob(lambda: (time.sleep(0.05), values.append(2), values * 2**20)[2])
    values.append(3)
    assert job.result() == [1, 2] * 2**20
    assert values == [1, 3]


@pytest.mark.parametrize(
    ("work", "message"),
    [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: os.kill(os.getpid(), signal.SIGKILL), "ended")],
)
def test_a_failure_is_named(work, message):
    with pytest.raises(JobFailed, match=message):
        SideJob(work).result()


def test_a_fork_starts_although_another_thread_had_asked_for_the_gil():
    script = """if True:
        import sys, threading
        from runner.hidden.jobs import SideJob
        def spin():
            while True: pass
        sys.setswitchinterval(1e-5)
        threading.Thread(target=spin, daemon=True).start()
        print([SideJob(int).result() for _ in range(10)])
    """
    assert subprocess.check_output([sys.executable, "-c", script]) == b"%a\n" % ([0] * 10)
