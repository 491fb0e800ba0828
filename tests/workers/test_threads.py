"""How many threads a pool has, and where they run."""

import os
import time
from contextlib import closing

import pytest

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


@pytest.mark.parametrize("spare", [0, 1])
def test_threads_get_a_core_each_only_if_there_is_one_for_each(spare):
    cores = os.sched_getaffinity(0)
    with closing(Pool(len(cores) + spare)) as pool:
        while not all(thread.task for thread in pool._threads):
            time.sleep(0.001)
        pool.seat()
        seats = [os.sched_getaffinity(thread.task) for thread in pool._threads]
    assert seats == ([cores] * pool.size if spare else [{core} for core in sorted(cores)])
    assert os.sched_getaffinity(0) == cores
