"""A forked worker that is killed, or runs out of memory, costs only its batch."""

import resource

from tests.python_batches.jobs import BATCH, GATES, ROUNDS, gated, kill
from tests.workers.cluster.watching import eventually


def both_workers(job):
    return eventually(lambda: len(pids := job.helpers("submit", are_workers=True)) == 2 and pids)


def test_the_batch_of_a_killed_worker_runs_in_another(tmp_path):
    with gated(tmp_path) as job:
        job.reach(GATES[0])
        kill(both_workers(job))
        loop, errors = job.finish()
    assert (loop["in_python_batches"], errors) == (ROUNDS - 1, "")


def test_a_batch_that_loses_two_workers_is_left_to_python(tmp_path):
    with gated(tmp_path, "--workers", "1") as job:
        job.reach(GATES[0])
        for _ in range(2):
            kill(eventually(lambda: job.helpers("submit", are_workers=True)))
        loop, errors = job.finish()
    assert (loop["batches"]["replayed"], errors) == (1, "")
    assert ROUNDS - 4 * BATCH < loop["in_python_batches"] < ROUNDS - BATCH


def test_a_round_that_finds_no_memory_in_a_worker_is_left_to_python(tmp_path):
    with gated(tmp_path) as job:
        job.reach(GATES[0])
        for pid in both_workers(job):
            resource.prlimit(pid, resource.RLIMIT_DATA, (2**27, 2**27))
        loop, errors = job.finish()
    assert (loop["in_python_batches"], loop["batches"]["replayed"], errors) == (ROUNDS - 2, 1, "")
