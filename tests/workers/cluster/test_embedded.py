"""Calls on one embedded Ray, shared by these tests, whose workers die, freeze and come back."""

import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from runner.workers.cluster.calls import Cancelled, Failed, Outcome, Timeouts
from runner.workers.cluster.client import Cluster
from tests.workers.cluster.functions import call, holders
from tests.workers.cluster.nodes import ROOT
from tests.workers.cluster.watching import (
    GIVE_UP_SECONDS,
    Submission,
    eventually,
    gateways,
    is_alive,
    session_members,
    socket_addresses,
)

WORKERS = 3


@pytest.fixture(scope="module")
def embedded() -> Iterator[Cluster]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT))
        patch.setenv("RUNNER_CACHE_DIR", "relative")
        patch.setenv("RAY_AUTH_MODE", "disabled")
        patch.setenv("RAY_ADDRESS", "not an address")
        # The product must keep Ray quiet even where the surroundings do not.
        patch.delenv("RAY_USAGE_STATS_ENABLED", raising=False)
        patch.delenv("RAY_USAGE_STATS_REPORT_URL", raising=False)
        patch.delenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", raising=False)
        cluster = Cluster("embedded", WORKERS, Timeouts(ping=3))
    yield cluster
    cluster.close()


@pytest.fixture
def cluster(embedded: Cluster) -> Iterator[Cluster]:
    """The shared cluster, at full strength before each test and after it."""
    assert embedded.size() == WORKERS, embedded.lost
    yield embedded
    eventually(lambda: embedded.lost or embedded.size() == WORKERS)
    assert embedded.lost is None


def test_calls_take_turns_on_workers_that_keep_their_state(cluster: Cluster) -> None:
    counts: dict[int, list[object]] = {}
    for _ in range(2 * WORKERS):
        result = Submission(cluster, call("count_calls")).finished()
        counts.setdefault(result.pid, []).append(result.value)
    assert list(counts.values()) == [[1, 2]] * WORKERS


def test_ray_is_private_and_quiet(cluster: Cluster) -> None:
    ((session, folder),) = gateways(os.getpid()).items()
    members = session_members(session)
    assert len(members) > WORKERS
    assert socket_addresses(members) == {"127.0.0.1"}
    assert folder.stat().st_mode & 0o077 == 0
    assert (folder / "ray_bootstrap_config.yaml").exists()
    started_with = Path(f"/proc/{session}/environ").read_text().split("\0")
    assert f"HOME={folder}" in started_with

    environment = Submission(cluster, call("environment")).finished().value
    assert environment["RAY_USAGE_STATS_ENABLED"] == "0"
    assert environment["RAY_USAGE_STATS_REPORT_URL"] == ""
    assert environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
    assert environment["RAY_AUTH_MODE"] == "token"
    assert len(environment["RAY_AUTH_TOKEN"]) == 64


def test_workers_find_the_users_kernel_cache(cluster: Cluster) -> None:
    environment = Submission(cluster, call("environment")).finished().value
    assert environment["HOME"] == str(Path.home())
    assert environment.get("XDG_CACHE_HOME") == os.environ.get("XDG_CACHE_HOME")
    assert environment["RUNNER_CACHE_DIR"] == os.path.abspath("relative")


def test_shared_data_is_a_snapshot_read_only_and_aligned(cluster: Cluster) -> None:
    sources = [bytearray(b"x" * size) for size in [1, 13, 1_000_003]]
    arrays = [*sources, np.arange(20.0)[::2], np.ones((3, 4)), np.empty(0)]
    expected = {cluster.share(data): (bytes(data), True, 0) for data in arrays}
    for source in sources:
        source[0] = 0
    submission = Submission(cluster, call("describe_shared", shared=tuple(expected)))
    assert submission.finished().value == expected


def test_released_data_serves_earlier_calls_but_not_later_ones(
    cluster: Cluster, tmp_path: Path
) -> None:
    handle = cluster.share(b"abc")
    earlier = [Submission(cluster, call("hold", tmp_path, (handle,))) for _ in range(3 * WORKERS)]
    cluster.release(handle)
    with pytest.raises(ValueError, match="no data is shared"):
        Submission(cluster, call("echo", shared=(handle,)))
    (tmp_path / "go").touch()
    assert {submission.finished().value for submission in earlier} == {3}


def test_large_arrays_travel_both_ways_and_arrive_writable(cluster: Cluster) -> None:
    arrays = [np.arange(3), np.arange(1e6), np.arange(1e6).reshape(500, -1).T]
    results = Submission(cluster, call("echo", arrays)).finished().value
    for result, array in zip(results, arrays, strict=True):
        assert np.array_equal(result, array)
        assert result.flags.writeable


@pytest.mark.parametrize(
    ("function", "words"),
    [
        ("divide", "ZeroDivisionError"),
        ("leave", "SystemExit: 3"),
        ("return_unpicklable", "local object"),
        ("missing", "has no attribute 'missing'"),
    ],
)
def test_a_failure_comes_back_as_a_traceback(cluster: Cluster, function: str, words: str) -> None:
    outcome = Submission(cluster, call(function, 0)).outcome()
    assert isinstance(outcome, Failed)
    assert words in outcome.traceback


def test_many_threads_can_submit(cluster: Cluster) -> None:
    def echo(number: int) -> object:
        return Submission(cluster, call("echo", number)).finished().value

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(echo, range(100))) == list(range(100))


def test_done_may_use_the_cluster(cluster: Cluster) -> None:
    second = Future[Outcome]()
    threads = []

    def first_done(outcome: Outcome) -> None:
        threads.append(threading.get_ident())
        handle = cluster.share(bytes(10_000_000))
        cluster.cancel(cluster.submit(call("echo"), lambda _: None))
        cluster.submit(call("echo", "second", (handle,)), second.set_result)
        cluster.release(handle)

    cluster.submit(call("echo"), first_done)
    assert second.result(GIVE_UP_SECONDS).value == "second"
    assert threads[0] not in [thread.ident for thread in threading.enumerate()]


def test_cancel_stops_running_calls_and_drops_queued_ones(cluster: Cluster, tmp_path: Path) -> None:
    folders = [tmp_path / str(number) for number in range(3 * WORKERS)]
    submissions = []
    for folder in folders:
        folder.mkdir()
        submissions.append(Submission(cluster, call("hold", folder)))
    running, waiting = folders[:WORKERS], folders[2 * WORKERS :]
    eventually(lambda: all(map(holders, running)))
    for submission in reversed(submissions):
        cluster.cancel(submission.ticket)
    assert {submission.outcome() for submission in submissions} == {Cancelled()}
    eventually(lambda: all((folder / "stopped").exists() for folder in running))
    assert not any(map(holders, waiting))


def test_a_killed_workers_call_runs_again(cluster: Cluster, tmp_path: Path) -> None:
    submission = Submission(cluster, call("hold", tmp_path))
    (victim,) = eventually(lambda: holders(tmp_path))
    os.kill(victim, signal.SIGKILL)
    (tmp_path / "go").touch()
    assert submission.finished().pid != victim


def test_a_slow_call_completes_and_its_worker_lives(cluster: Cluster, tmp_path: Path) -> None:
    submission = Submission(cluster, call("hold", tmp_path, deadline=0.05))
    eventually(lambda: len(holders(tmp_path)) == 2)
    (tmp_path / "go").touch()
    assert submission.finished().pid in holders(tmp_path)
    assert all(map(is_alive, holders(tmp_path)))


def test_a_frozen_worker_is_overtaken_and_killed(cluster: Cluster, tmp_path: Path) -> None:
    submission = Submission(cluster, call("hold", tmp_path, deadline=0.5))
    victim = min(eventually(lambda: holders(tmp_path)))
    os.kill(victim, signal.SIGSTOP)
    (tmp_path / "go").touch()
    assert submission.finished().pid != victim
    eventually(lambda: not is_alive(victim))


def test_a_call_that_kills_its_workers_is_abandoned_alone(cluster: Cluster) -> None:
    before = [Submission(cluster, call("echo", number)) for number in range(5)]
    poison = Submission(cluster, call("crash"))
    after = [Submission(cluster, call("echo", number)) for number in range(5, 10)]
    assert poison.outcome().reason.startswith("3 workers died while running it: Ray says: The")
    assert [submission.finished().value for submission in before + after] == list(range(10))
