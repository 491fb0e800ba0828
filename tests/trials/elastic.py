"""Ray's autoscaler, with its fake provider, starts nodes for a job and takes them away again.

Run by `make test-elastic`.
"""

import json
import os
import subprocess
import time
import urllib.request

import pytest

from tests.loader.harness import RUNNER, lay_out
from tests.trials.work import copy_jobs, expected, words
from tests.workers.cluster.head import Head
from tests.workers.cluster.watching import eventually, session_members, socket_addresses

GIB = 2**30


@pytest.fixture(scope="module")
def head():
    """It has no CPU, so every worker needs a new node."""
    node = {"CPU": 2, "TPU": 0, "object_store_memory": GIB // 4}
    with Head(cpus=0, node_type=node) as head:
        yield head


def listed(head, what):
    token = {"Authorization": f"Bearer {head.environment['RAY_AUTH_TOKEN']}"}
    request = urllib.request.Request(f"{head.url}/api/v0/{what}?detail=1&limit=1000", headers=token)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        return json.load(answer)["data"]["result"]["result"]


def census(head):
    """The nodes beside the head, and the workers."""
    time.sleep(0.5)
    nodes, workers = (
        sum(item["state"] == "ALIVE" for item in listed(head, what)) for what in ["nodes", "actors"]
    )
    return nodes - 1, workers


def submit(head, folder, *flags, **options):
    command = [RUNNER, "submit", "--cluster", head.address, *flags]
    return subprocess.Popen(command, cwd=folder, env=os.environ | head.environment, **options)


@pytest.mark.parametrize(
    ("kind", "seconds", "flags", "most"),
    [
        ("sweep", 5, "--workers 8", range(1, 5)),
        ("sweep", 100, "--workers 5", [5]),
        ("batches", 80, "--workers 2 --set cluster.worker_cpus=2", [2]),
    ],
)
def test_a_job_gets_the_nodes_that_it_can_use(head, tmp_path, kind, seconds, flags, most):
    copy_jobs(tmp_path, kind)
    seen = set()
    with open(tmp_path / "printed", "w") as printed:
        job = submit(head, tmp_path, *words(kind, seconds), *flags.split(), stdout=printed)
        while job.poll() is None:
            seen.add(census(head))
            assert socket_addresses(session_members(head.session)) == {"127.0.0.1"}
    nodes, workers = map(max, zip(*seen, strict=True))
    print(f"\n{kind} {flags}: {workers} workers on {nodes} nodes")
    # The autoscaler may start a node for a worker that has only just found room.
    assert (job.returncode, workers in most) == (0, True)
    assert nodes <= workers + 1
    assert tuple((tmp_path / n).read_bytes() for n in ["printed", "result.csv"]) == expected(kind)
    eventually(lambda: census(head) == (0, 0))


def test_nodes_go_between_loops_and_after_a_kill(head, tmp_path):
    script = """
        import time
        def slowly(n):
            time.sleep(0.1)
            return str(n)
        for rounds in 20, 10_000:
            input()
            print(len([slowly(n) for n in range(rounds)]), flush=True)
    """
    lay_out(tmp_path, {"main.py": script})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with submit(head, tmp_path, "main.py", "--eager", "--workers", "4", **pipes) as job:
        try:
            job.stdin.write(b"\n")
            assert job.stdout.readline() == b"20\n"
            assert census(head)[1]
            eventually(lambda: census(head) == (0, 0))
            job.stdin.write(b"\n")
            eventually(lambda: census(head) == (2, 4))
        finally:
            job.kill()
    eventually(lambda: census(head) == (0, 0))


def test_memory_limits_the_workers_of_a_node(tmp_path):
    """The fake provider's nodes cannot declare their memory, so this head stands alone."""
    copy_jobs(tmp_path, "sweep")
    flags = *words("sweep", 5), "--report", "report.json", "--set", "cluster.worker_wait=5"
    with Head(cpus=3, RAY_OVERRIDE_RESOURCES=json.dumps({"memory": 4 * GIB})) as head:
        assert submit(head, tmp_path, *flags, "--set=cluster.worker_memory=2GiB").wait() == 0
        assert len(json.loads((tmp_path / "report.json").read_text())["workers"]) == 2
        too_much = "--set=cluster.worker_memory=5GiB"
        said = submit(head, tmp_path, *flags, too_much, stderr=subprocess.PIPE).communicate()[1]
    assert b"5 seconds: no usable node has the CPUs and memory for one" in said
    assert (tmp_path / "result.csv").read_bytes() == expected("sweep")[1]
