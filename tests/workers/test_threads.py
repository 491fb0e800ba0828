"""A pool makes do with fewer threads than it is asked for."""

from contextlib import closing

from runner.workers import threads
from runner.workers.threads import MOST_THREADS, Pool, usable_cores


def test_a_pool_does_not_swamp_the_machine(monkeypatch):
    started = []
    monkeypatch.setattr(threads, "HiddenThread", lambda step, wake: started.append(step))
    with closing(Pool(100_000)) as pool:
        assert pool.size == len(started) == max(MOST_THREADS, usable_cores())


def test_a_pool_keeps_the_threads_that_the_system_grants(monkeypatch):
    started = []

    def start(step, wake):
        if len(started) == 2:
            raise RuntimeError("can't start new thread")
        started.append(step)

    monkeypatch.setattr(threads, "HiddenThread", start)
    with closing(Pool(8)) as pool:
        assert pool.size == 2
