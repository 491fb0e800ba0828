"""A compiled loop on three real nodes gives Python's result, whatever befalls them midway."""

import os
import signal
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pytest

from runner.coordinator.session.tallies import LoopTally
from runner.workers import remote
from runner.workers.cluster import client
from runner.workers.cluster.calls import RemoteCall, Timeouts
from tests.harness import same_as_python
from tests.workers.cluster.nodes import Nodes
from tests.workers.cluster.watching import eventually, is_alive, session_members, socket_addresses

ROUNDS, BATCH = 120_000, 2_000
LOOP = f"""
    total, roots, rare = 0.0, [], []
    for i in range({ROUNDS}):
        x = (i * 7919 % 10007) / 3.0
        total += x * 1.1
        roots.append(x / (i + 1))
        if i % 97 == 3 and x > 1000:
            rare.append(i)
    print(total, sum(roots), len(rare))
"""


@pytest.fixture(scope="module")
def nodes():
    """Shared by the tests below, which do it ever more damage."""
    with Nodes(3) as nodes:
        yield nodes


@pytest.fixture
def survive(nodes, monkeypatch):
    """Runs the loop, and calls `damage` with the process whose batch is the tenth to be merged."""
    for name, value in nodes.environment.items():
        monkeypatch.setenv(name, value)

    def survive(damage=lambda pid: None):
        merged_batch, pids = LoopTally.merged_batch, []

        def merged(tally, pid):
            merged_batch(tally, pid)
            pids.append(pid)
            if len(pids) == 10:
                damage(pid)

        monkeypatch.setattr(LoopTally, "merged_batch", merged)
        [loop] = same_as_python(LOOP, cluster=nodes.address, workers=3, batch_rounds=BATCH).values()
        assert os.getpid() not in pids[:10]
        assert (loop["rounds"]["python"], loop["reason"]) == (0, None)
        return loop["rounds"], pids

    return survive


def assert_all_ran_on_the_cluster(rounds, pids):
    assert rounds["batched"] == ROUNDS
    assert os.getpid() not in pids


def test_a_killed_worker(survive, nodes):
    assert_all_ran_on_the_cluster(*survive(lambda pid: os.kill(pid, signal.SIGKILL)))
    assert socket_addresses(session_members(nodes.session)) == {"127.0.0.1"}


@pytest.mark.long
def test_a_frozen_worker(survive, monkeypatch):
    monkeypatch.setattr(remote, "_LEAST_DEADLINE", 2)
    rounds, pids = survive(lambda pid: os.kill(pid, signal.SIGSTOP))
    assert_all_ran_on_the_cluster(rounds, pids)
    eventually(lambda: not is_alive(pids[9]))


@pytest.mark.long
def test_a_batch_that_kills_every_worker(survive, monkeypatch, capfd):
    submit = remote.RemoteWorkers.submit

    def crash(*arguments):
        return replace(RemoteCall(*arguments), function="tests.workers.cluster.functions:crash")

    def submit_with_a_fatal_round(workers, batch, done):
        is_fatal = batch.start <= ROUNDS - 3 * BATCH // 2 < batch.stop
        monkeypatch.setattr(remote, "RemoteCall", crash if is_fatal else RemoteCall)
        submit(workers, batch, done)

    monkeypatch.setattr(remote.RemoteWorkers, "submit", submit_with_a_fatal_round)
    rounds, pids = survive()
    assert rounds["scalar"] + rounds["batched"] == ROUNDS
    assert len(pids) == ROUNDS // BATCH - 1
    assert os.getpid() not in pids
    assert "could not run a batch, so it runs here: 3 workers died" in capfd.readouterr().err


def test_a_killed_node(survive, nodes):
    assert_all_ran_on_the_cluster(*survive(lambda _: nodes.kill(nodes.ids[-1])))


def test_a_lost_cluster(survive, nodes, monkeypatch, capfd):
    def destroy(_):
        nodes.kill_gcs()
        for pid in session_members(nodes.session) - {nodes.session}:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    monkeypatch.setattr(client, "Cluster", partial(client.Cluster, timeouts=Timeouts(head=3)))
    _, pids = survive(destroy)
    assert pids[-1] == os.getpid()
    [message] = [line for line in capfd.readouterr().err.split("\n") if line.startswith("runner:")]
    assert message.startswith("runner: the cluster is lost: ")
    assert message.endswith("; finishing on this machine")
