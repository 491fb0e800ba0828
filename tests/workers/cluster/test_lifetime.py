"""However an embedded Ray ends, it leaves nothing behind and says nothing."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from runner.workers.cluster.calls import Abandoned, Outcome, Timeouts
from runner.workers.cluster.client import Cluster
from tests.workers.cluster.functions import call
from tests.workers.cluster.watching import (
    Submission,
    children,
    command_line,
    eventually,
    gateways,
    session_members,
)

CLIENT = """
import os, sys
from runner.workers.cluster.client import Cluster

cluster = Cluster("embedded", 1)
if sys.argv[1] == "ready":
    print(cluster.size(), cluster.lost, {"ray", "numpy"} & sys.modules.keys(), flush=True)
    if os.fork() == 0:  # outlives the client
        cluster.close()
        print(cluster.lost, flush=True)
sys.stdin.read()
"""


def start_client(stage: str, folder: Path) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", CLIENT, stage],
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def find_gateway(client: int) -> tuple[int, Path]:
    ((session, folder),) = eventually(lambda: gateways(client)).items()
    return session, folder


def await_process(session: int, name: str) -> None:
    eventually(lambda: any(name in "".join(command_line(pid)) for pid in session_members(session)))


def is_gone(session: int, folder: Path) -> bool:
    return not session_members(session) and not folder.exists()


@pytest.fixture
def cluster() -> Iterator[Cluster]:
    cluster = Cluster("embedded", 1)
    yield cluster
    cluster.close()


@pytest.mark.parametrize("running", ["gateway", "gcs_server", "ray::RuntimeEnvAgent"])
@pytest.mark.long
def test_close_during_start_up(cluster: Cluster, running: str) -> None:
    session, folder = find_gateway(os.getpid())
    await_process(session, running)
    cluster.close()
    assert is_gone(session, folder)
    assert (cluster.size(), cluster.lost) == (0, None)


def test_close_abandons_pending_and_later_calls(cluster: Cluster) -> None:
    pending = Submission(cluster, call("echo"))
    cluster.close()
    assert pending.outcome() == Abandoned("the cluster was closed")
    assert Submission(cluster, call("echo")).outcome() == Abandoned("the cluster was closed")


@pytest.mark.long
def test_a_done_that_raises_does_not_keep_other_calls_from_ending(cluster: Cluster) -> None:
    def fail(outcome: Outcome) -> None:
        raise ZeroDivisionError

    ticket = cluster.submit(call("echo"), fail)
    other = Submission(cluster, call("echo"))
    cluster.cancel(ticket)
    assert "ZeroDivisionError" in other.outcome().reason


def test_a_killed_client_leaves_nothing_and_ray_never_touched_it(tmp_path: Path) -> None:
    (tmp_path / "statistics.py").write_text("raise SystemExit('shadowed')")
    with start_client("ready", tmp_path) as client:
        assert client.stdout.readline() == "1 None set()\n"
        assert client.stdout.readline() == "None\n"
        session, folder = find_gateway(client.pid)
        client.kill()
        eventually(lambda: is_gone(session, folder))
        assert client.communicate() == ("", "")


@pytest.mark.long
def test_ctrl_c_during_start_up_leaves_nothing(tmp_path: Path) -> None:
    with start_client("starting", tmp_path) as client:
        session, folder = find_gateway(client.pid)
        await_process(session, "raylet")
        os.killpg(client.pid, signal.SIGINT)
        assert client.wait() == -signal.SIGINT
        eventually(lambda: is_gone(session, folder))


@pytest.mark.parametrize("with_keeper", [False, True])
@pytest.mark.long
def test_a_killed_gateway_loses_the_cluster(cluster: Cluster, with_keeper: bool) -> None:
    assert cluster.size() == 1
    keeper, folder = find_gateway(os.getpid())
    (gateway,) = children(keeper)
    os.kill(gateway, signal.SIGSTOP)
    pending = Submission(cluster, call("echo"))
    for pid in [keeper, gateway] if with_keeper else [gateway]:
        os.kill(pid, signal.SIGKILL)
    assert pending.outcome() == Abandoned("the process that held the connection to Ray has died")
    assert Submission(cluster, call("echo")).outcome() == Abandoned(cluster.lost)
    assert cluster.size() == 0
    eventually(lambda: is_gone(keeper, folder))


@pytest.mark.long
def test_a_frozen_gateway_loses_the_cluster_and_leaves_nothing() -> None:
    with closing(cluster := Cluster("embedded", 1, Timeouts(gateway=2))):
        assert cluster.size() == 1
        session, folder = find_gateway(os.getpid())
        for pid in [session, *children(session)]:
            os.kill(pid, signal.SIGSTOP)
        reason = Submission(cluster, call("echo")).outcome().reason
        assert reason.endswith("has been silent for 2 seconds")
        eventually(lambda: is_gone(session, folder))


@pytest.mark.long
def test_a_ray_that_does_not_start_in_time_loses_the_cluster() -> None:
    with closing(cluster := Cluster("embedded", 1, Timeouts(ray=0.1))):
        assert (cluster.size(), cluster.lost) == (0, "Ray has not answered for 0.1 seconds")
