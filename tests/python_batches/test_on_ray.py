"""Python batches on a real cluster of two nodes give CPython's result, or say why they left it."""

import os
import re
from pathlib import Path

import pytest

from runner.coordinator.host import enter_folder
from tests.loader.harness import RUNNER, lay_out, run
from tests.python_batches.jobs import FLAGS, GATES, ROUNDS, gated, kill, loops_of, same_output
from tests.workers.cluster.nodes import Nodes
from tests.workers.cluster.watching import (
    command_line,
    eventually,
    session_members,
    socket_addresses,
)

LOOPS = Path(__file__).with_name("on_nodes.py").read_text()
MARKS = {
    number: mark[1]
    for number, line in enumerate(LOOPS.splitlines(), 1)
    if (mark := re.search("  # (.*)", line))
}


@pytest.fixture(scope="module")
def nodes():
    with Nodes(2) as nodes:
        yield nodes


def on(nodes, folder, *flags, **more):
    flags = "--cluster", nodes.address, "--batch-rounds", "3", *flags
    return same_output(folder, *flags, **nodes.environment, **more)


@pytest.fixture(scope="module")
def marked(nodes, tmp_path_factory):
    files = {
        "main.py": LOOPS,
        "helpers.py": "RATE = 2\ndef scaled(n): return n * RATE",
        "rates.txt": "1 2 3",
        "job.toml": 'script = "main.py"\nenv = ["REGION"]\nfiles = ["rates.txt"]',
    }
    lay_out(folder := tmp_path_factory.mktemp("marked"), files)
    return on(nodes, folder, job="job.toml", REGION="north", UNSENT="secret")


@pytest.mark.parametrize("line", MARKS)
def test_a_loop_runs_where_it_is_marked_to(marked, line):
    loops, said = marked
    loop, (place, _, reason) = loops[line], MARKS[line].partition(": ")
    if place == "compiled":
        assert loop["rounds"]["scalar"] + loop["rounds"]["batched"] > 30 * 500
        return
    assert loop["in_python_batches"] >= 19
    if place == "nodes":
        assert loop["local_reason"] is None
        assert loop["bytes_returned"]
    else:
        assert reason in loop["local_reason"]
        assert f"main.py line {line} runs on this machine: {loop['local_reason']}" in said


def test_the_cluster_listens_on_loopback_alone(nodes):
    assert socket_addresses(session_members(nodes.session)) == {"127.0.0.1"}


def test_tables_models_and_threaded_products(nodes, tmp_path):
    source = """
        import numpy as np, pandas as pd
        from scipy import optimize
        from threadpoolctl import threadpool_limits

        threadpool_limits(3)
        pd.set_option("display.precision", 2)
        long = np.random.default_rng(0).normal(size=300_000)
        sales = pd.DataFrame({"shop": list("abcabc"), "sold": long[:6]})

        def fit(n):
            root = optimize.brentq(lambda x: x**3 - n - 1, -1, 5)
            totals = (sales.sold * n).groupby(sales.shop).sum()
            return root, totals, pd.get_option("display.precision"), (long * n) @ long

        print([fit(n) for n in range(20)])
    """
    lay_out(tmp_path, {"main.py": source})
    loops, said = on(nodes, tmp_path)
    [loop] = loops.values()
    assert (loop["serial_reason"], loop["local_reason"], said) == (None, None, "")
    assert loop["in_python_batches"] > 15


def test_a_budget_ends_the_run_at_the_same_round_with_any_hash_seed(nodes, tmp_path):
    source = """
        import hashlib, os
        def work(n):
            return [hashlib.md5(b"%d" % (n + k)).hexdigest()[:2] for k in range(3)]
        print(os.environ.get("PYTHONHASHSEED"))
        for n in range(100):
            print(n, work(n))
    """
    lay_out(tmp_path, {"main.py": source})
    command = RUNNER, "submit", "main.py", *FLAGS, "--max-rounds", "202"
    expected = run(tmp_path, *command, "--plain")
    assert "BudgetExceeded" in expected[2]
    assert run(tmp_path, *command, "--cluster", nodes.address, **nodes.environment) == expected
    loop = loops_of(tmp_path)[5]
    assert loop["local_reason"] is None
    assert loop["bytes_returned"]


@pytest.mark.long
def test_a_killed_worker_host_or_actor_costs_only_its_batch(nodes, tmp_path):
    def actors():
        members = session_members(nodes.session)
        return {pid for pid in members if " ".join(command_line(pid)).startswith("ray::Actor")}

    with gated(tmp_path, "--cluster", nodes.address, **nodes.environment) as job:
        victims = [
            lambda: job.helpers("runner.coordinator.host", are_workers=True),
            lambda: job.helpers("runner.coordinator.host", are_workers=False),
            actors,
        ]
        for gate, find in zip(GATES, victims, strict=True):
            job.reach(gate)
            kill(eventually(find))
            job.open(gate)
        loop, errors = job.finish()
    assert (loop["in_python_batches"], loop["local_reason"], errors) == (ROUNDS - 1, None, "")
    eventually(lambda: not victims[0]() | victims[1]())


def test_a_node_that_lacks_the_specs_files_works_among_copies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lay_out(tmp_path, {"job/rates.txt": "1"})
    folder, rates = str(tmp_path / "job"), str(tmp_path / "job/rates.txt")
    assert (enter_folder(folder, {rates: b"1"}, str(tmp_path)), os.getcwd()) == ("", folder)
    root = enter_folder(folder, {rates: b"2", f"{tmp_path}/up.txt": b"3"}, str(tmp_path))
    assert os.getcwd() == root + folder
    assert (Path("rates.txt").read_text(), Path("../up.txt").read_text()) == ("2", "3")
