"""When a real Ray cannot give a worker, the user reads why."""

import json
from collections.abc import Iterator
from contextlib import closing

import pytest

from runner.workers.cluster.calls import Timeouts
from runner.workers.cluster.client import Cluster
from runner.workers.cluster.quoting import one_line
from tests.workers.cluster.nodes import Nodes
from tests.workers.cluster.watching import eventually


@pytest.fixture(scope="module")
def nodes() -> Iterator[Nodes]:
    with Nodes(1) as nodes, pytest.MonkeyPatch.context() as patch:
        for name, value in nodes.environment.items():
            patch.setenv(name, value)
        yield nodes


@pytest.mark.long
def test_a_failed_environment(nodes: Nodes, monkeypatch: pytest.MonkeyPatch) -> None:
    job = {"runtime_env": {"working_dir": "gcs://never_uploaded.zip"}}
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", json.dumps(job))
    with closing(Cluster(nodes.address, 1)) as cluster:
        [complaint] = eventually(lambda: cluster.complaints or cluster.lost)
    assert complaint.startswith("Ray lost a worker: Failed to set up runtime environment")
    assert "never_uploaded" in complaint


@pytest.mark.long
def test_no_room_for_a_worker(nodes: Nodes) -> None:
    with closing(Cluster(nodes.address, 1)) as first:
        assert first.size() == 1
        with closing(Cluster(nodes.address, 1, Timeouts(any_worker=1.5))) as second:
            assert second.size() == 0
    assert second.lost.endswith("1.5 seconds: the cluster's CPUs or memory are all taken")


@pytest.mark.long
def test_a_node_out_of_memory(nodes: Nodes) -> None:
    nodes.add(RAY_memory_usage_threshold="0.001", RAY_min_memory_free_bytes="-1")
    with closing(Cluster(nodes.address, 2)) as cluster:
        [complaint] = eventually(lambda: cluster.complaints or cluster.lost)
    assert "low on memory" in complaint


def test_rays_words_become_one_plain_line_that_keeps_both_ends() -> None:
    assert one_line("\x1b[33m(raylet)\x1b[0m no\n  room\x07") == "(raylet) no room"
    line = one_line("first " + "x" * 9000 + " last")
    assert (line[:5], line[-4:], len(line) < 2000) == ("first", "last", True)
