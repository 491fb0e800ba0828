"""Joining a cluster: bad addresses, and three real nodes that die, join and differ."""

import os
import socket
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from runner.errors import RunnerError
from runner.workers.cluster.calls import Abandoned, Timeouts
from runner.workers.cluster.client import Cluster
from tests.workers.cluster.functions import call, holders
from tests.workers.cluster.nodes import ROOT, Nodes
from tests.workers.cluster.watching import (
    Submission,
    eventually,
    gateways,
    is_alive,
    session_members,
    socket_addresses,
)

Join = Callable[..., Cluster]

SLOPPY_LIBM = "import math; exact = math.tan; math.tan = lambda x: math.nextafter(exact(x), 0)"
NO_RUNNER = "import sys; sys.modules['runner'] = None"


@pytest.fixture(scope="module")
def nodes() -> Iterator[Nodes]:
    """Shared by the tests below, which do it ever more damage."""
    with Nodes(3) as nodes:
        yield nodes


@pytest.fixture
def join(nodes: Nodes, monkeypatch: pytest.MonkeyPatch) -> Iterator[Join]:
    for name, value in nodes.environment.items():
        monkeypatch.setenv(name, value)
    clusters = []

    def join(where: str = nodes.address, workers: int | None = None, **timeouts: float) -> Cluster:
        clusters.append(Cluster(where, workers, Timeouts(**timeouts)))
        return clusters[-1]

    yield join
    for cluster in clusters:
        cluster.close()


def nodes_at_work(cluster: Cluster) -> set[str]:
    return {Submission(cluster, call("echo")).finished().node for _ in range(cluster.size())}


@pytest.mark.parametrize("where", ["", "head", ":6379", "head:port", "head:70000", "ray://head:1"])
def test_a_malformed_address_is_refused(where: str) -> None:
    with pytest.raises(RunnerError, match=r"is not a cluster: give .* HOST:PORT"):
        Cluster(where, None)


@pytest.mark.parametrize(
    ("listening", "cause"), [(False, "Connection refused"), (True, "the head's GCS port")]
)
def test_a_port_without_ray_is_named(
    listening: bool, cause: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        address = f"127.0.0.1:{port.getsockname()[1]}"
        with pytest.raises(RunnerError, match=f"{address}.*{cause}"):
            Cluster(address, None, Timeouts(join=0.5))
    assert gateways(os.getpid()) == {}


def test_a_wrong_token_is_named(join: Join, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("RAY_AUTH_TOKEN", "stale")
    with pytest.raises(RunnerError, match="token"):
        join()


def test_auto_finds_the_cluster_and_close_frees_its_workers(
    nodes: Nodes, join: Join, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("RAY_ADDRESS", nodes.address)
    cluster = join("auto", workers=2)
    assert cluster.size() == 2
    ((session, folder),) = gateways(os.getpid()).items()
    members = session_members(session) | session_members(nodes.session)
    assert socket_addresses(members) == {"127.0.0.1"}
    assert "RAY_USAGE_STATS_ENABLED=0" in Path(f"/proc/{session}/environ").read_text()
    workers = {Submission(cluster, call("echo")).finished().pid for _ in range(2)}
    cluster.close()
    assert not session_members(session)
    assert not folder.exists()
    eventually(lambda: not any(map(is_alive, workers)))


@pytest.mark.long
def test_calls_outlive_a_node_and_reach_one_that_joins(
    nodes: Nodes, join: Join, tmp_path: Path
) -> None:
    cluster = join()
    assert nodes_at_work(cluster) == set(nodes.ids)
    handle = cluster.share(bytes(1_000_000))
    submissions = [Submission(cluster, call("hold", tmp_path, (handle,))) for _ in range(9)]
    eventually(lambda: len(holders(tmp_path)) == 3)

    nodes.kill(nodes.ids[-1])
    eventually(lambda: cluster.size() == 2)
    nodes.add()
    eventually(lambda: len(holders(tmp_path)) == 4)
    (tmp_path / "go").touch()
    results = [submission.finished() for submission in submissions]
    assert {result.value for result in results} == {1_000_000}
    assert {result.node for result in results} == set(nodes.ids)
    assert (cluster.size(), cluster.refused, cluster.lost) == (3, [], None)


def test_nodes_that_differ_are_refused_by_name(nodes: Nodes, join: Join, tmp_path: Path) -> None:
    fit = set(nodes.ids)
    cluster = join()
    for number, oddity in enumerate([SLOPPY_LIBM, NO_RUNNER]):
        folder = tmp_path / str(number)
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(oddity)
        nodes.add(PYTHONPATH=f"{folder}{os.pathsep}{ROOT}")
    eventually(lambda: len(cluster.refused) >= 2 and cluster.size() == len(fit))
    refusals = "\n".join(cluster.refused)
    assert f" on {socket.gethostname()}: its libm tan digest is " in refusals
    assert f" on {socket.gethostname()}: its runner version is unknown (" in refusals
    assert nodes_at_work(cluster) == fit


def test_a_dead_head_loses_the_cluster(nodes: Nodes, join: Join, tmp_path: Path) -> None:
    cluster = join(workers=1, head=2)
    pending = Submission(cluster, call("hold", tmp_path))
    eventually(lambda: holders(tmp_path))
    nodes.kill_gcs()
    assert pending.outcome() == Abandoned("the head node has not answered for 2 seconds")
    assert Submission(cluster, call("echo")).outcome() == Abandoned(cluster.lost)
    eventually(lambda: not gateways(os.getpid()))
