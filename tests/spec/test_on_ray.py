"""The example jobs, and sweeps that lose nodes, on a real Ray cluster of three."""

import os
import shutil
import signal
import sys
from contextlib import suppress

import pytest

from tests.loader.harness import RUNNER, lay_out, run
from tests.spec import sweeps
from tests.spec.sweeps import held, lay_out_sweep, pids_at, release, report, submit
from tests.workers.cluster.nodes import ROOT, Nodes
from tests.workers.cluster.watching import eventually, gateways, is_alive, parent

WITH_SHORT_TIMEOUTS = """
import runpy, sys
from runner.spec.sweep import pools
pools._LEAST_DEADLINE = 3
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture(scope="module")
def nodes():
    with Nodes(3) as nodes:
        yield nodes


@pytest.mark.parametrize("job", ["pricing", "backtest", "routes", "sales"])
def test_an_example_writes_the_same_bytes_here_and_on_ray(job, nodes, tmp_path):
    fewer = ["--set", "params.paths=20_000"] if job == "pricing" else []
    workers = "3" if job == "pricing" else "1"  # Each takes a second to start.
    on_ray = ["--cluster", nodes.address, "--eager", "--workers", workers]
    results = []
    for place, flags in {"here": [], "ray": on_ray}.items():
        folder = shutil.copytree(ROOT / "jobs", tmp_path / place, ignore=lambda *_: ["out"])
        done = run(folder, RUNNER, "submit", f"{job}.toml", *fewer, *flags, **nodes.environment)
        [output] = (folder / "out").iterdir()
        results.append((done, output.read_bytes()))
    assert results[0] == results[1]
    (status, printed, errors), content = results[0]
    assert (status, errors) == (0, "")
    assert printed
    assert content


def test_nodes_read_their_own_parts_of_a_streamed_input(nodes, tmp_path):
    script = """
        def main(rows):
            seen = {}
            for row in rows:
                seen[row["word"].title()] = row["n"]
            print(seen)
    """
    spec = "script = 'job.py'\nentry = 'main'\ninputs.rows = { path = 'parts', stream = true }"
    rows = "n,word\n" + "".join(f"{n},w{n % 7}\n" for n in range(3000))
    lay_out(
        tmp_path, {"job.toml": spec, "job.py": script, "parts/a.csv": rows, "parts/b.csv": rows}
    )
    flags = "--cluster", nodes.address, "--eager", "--workers", "1", "--batch-rounds", "1000"
    done = submit(tmp_path, *flags, **nodes.environment)
    (loop,) = report(tmp_path)["loops"]
    assert (loop["in_python_batches"], loop["local_reason"]) == (5999, None)
    assert loop["bytes_returned"] > 6000
    assert done == submit(tmp_path, "--plain")


def test_a_worker_has_its_own_copy_of_the_modules(nodes, tmp_path):
    script = """
        import importlib
        def main(data, n):
            print(__file__)
            return {"rows": importlib.import_module("kit.part").share(n)}
    """
    lay_out_sweep(tmp_path, script, {"kit/part.py": "def share(n): return 1 / (n - 6)"})
    status, output, errors = submit(
        tmp_path, "--cluster", nodes.address, "--workers", "1", **nodes.environment
    )
    [copy] = set(output.split())
    assert (status, copy.startswith(str(tmp_path))) == (1, False)
    assert f'File "{tmp_path}/kit/part.py", line 1' in errors
    assert report(tmp_path)["sweep"]["finished"] == 5
    eventually(lambda: not os.path.exists(copy))


def test_a_sweep_is_finished_here_when_the_cluster_is_lost(nodes, tmp_path):
    flags = "--cluster", nodes.address, "--workers", "1"
    with held(tmp_path, 3, *flags, **nodes.environment) as process:
        [gateway] = gateways(process.pid)
        os.kill(gateway, signal.SIGTERM)
        eventually(lambda: len(pids_at(tmp_path, 3)) == 2)
        assert "the cluster is lost" in release(tmp_path, process)


@pytest.mark.long
def test_a_sweep_outlives_a_frozen_worker_and_a_frozen_point(nodes, tmp_path, monkeypatch):
    monkeypatch.setattr(
        sweeps, "COMMAND", (sys.executable, "-c", WITH_SHORT_TIMEOUTS, *sweeps.COMMAND)
    )
    with held(tmp_path, 1, "--cluster", nodes.address, **nodes.environment) as process:
        eventually(lambda: pids_at(tmp_path, 2))
        frozen = parent(pids_at(tmp_path, 1)[0]), pids_at(tmp_path, 2)[0]
        try:
            for pid in frozen:
                os.kill(pid, signal.SIGSTOP)
            assert release(tmp_path, process) == ""
        finally:
            for pid in frozen:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGCONT)


@pytest.mark.long
def test_a_sweep_outlives_a_node(nodes, tmp_path):
    with held(tmp_path, 1, "--cluster", nodes.address, **nodes.environment) as process:
        eventually(lambda: len(list(tmp_path.glob("ran-*"))) == 3)
        workers = [pid for n in range(1, 7) for pid in pids_at(tmp_path, n)]
        nodes.kill(nodes.ids[-1])
        eventually(lambda: sum(map(is_alive, workers)) == 2)
        assert release(tmp_path, process) == ""
    assert len(report(tmp_path)["workers"]) == 2
