"""Workers keep the script's numbers of BLAS and OpenMP threads, and share the cores out."""

import numpy
import pytest
from threadpoolctl import threadpool_limits

from runner.coordinator.executors import flow as flows
from runner.coordinator.executors.messages import RoundsAnswer
from runner.purity.native_threads import LoadMeter
from tests.loader.harness import lay_out
from tests.python_batches.jobs import same_output

SOURCE = """
    import numpy as np
    from scipy.linalg import blas
    from sklearn.metrics import pairwise_distances_argmin
    from threadpoolctl import threadpool_limits

    random = np.random.default_rng(0)
    long, square = random.normal(size=200_000), random.normal(size=(300, 300))

    def products(n):
        nearest = pairwise_distances_argmin(square * n, square[:40]).sum()
        return (long * n) @ long, blas.ddot(long * n, long), (square @ (square * n)).sum(), nearest

    found = []
    for threads in (1, 1, 2):
        threadpool_limits(threads)
        found.append([products(n) for n in range(1, 5)])
    print(found, long @ long)
    assert found[0] != found[2], "these products do not depend on the number of threads"
"""


def test_threaded_products_are_those_of_the_script(tmp_path):
    lay_out(tmp_path, {"main.py": SOURCE})
    loops, said = same_output(tmp_path)
    assert (said, loops[16]["serial_reason"]) == ("", None)
    assert loops[16]["in_python_batches"] >= 7
    assert "the number of BLAS or OpenMP threads" in loops[14]["serial_reason"]


def test_the_meter_sees_the_work_of_a_librarys_threads():
    square = numpy.ones((600, 600))
    with threadpool_limits(4):
        meter = LoadMeter()
        for _ in range(5):
            square @ square
        assert meter.cores() > 1.2


class HeldPlace:
    count, batch_seconds = 8, 1.0

    def __init__(self):
        self.running = []

    def submit(self, batch, done):
        self.running.append((batch, done))

    def tend(self):
        pass


@pytest.mark.parametrize(
    ("each", "cores", "at_once"), [(1.05, 8, 8), (4, 8, 2), (30, 8, 1), (4, 64, 8)]
)
def test_fewer_batches_run_at_once_if_each_takes_several_cores(monkeypatch, each, cores, at_once):
    monkeypatch.setattr(flows, "usable_cores", lambda: cores)
    monkeypatch.setattr(flows, "_LOOK_UP_SECONDS", 0)
    place = HeldPlace()
    flow = flows.BatchFlow(place, flows.sizing_for(1, None, 8, 1), None, {}, 0, 1000)
    flow.next_answer()
    for _ in range(30):
        batch, done = place.running.pop(0)
        done(batch, RoundsAnswer(1, rounds=1, cores=each))
        flow.next_answer()
        flow.advance(1)
    assert len(place.running) == at_once
