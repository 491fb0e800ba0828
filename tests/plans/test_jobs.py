"""Planning in a fork, stored refusals, and what a process that does neither has to import."""

import ast
import json
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

from runner import cache
from runner.hidden.jobs import SideJob
from runner.ir.stops import HOPES, Stop
from runner.kernels.library import LIBRARY
from runner.plans import (
    PlanJob,
    PlanRequest,
    Refusal,
    descriptions,
    plan_now,
    stored_plans,
    stored_refusal,
)
from runner.source import GLOBALS, ITERABLE, LoopSource, Sources


def request_for(term, file="job.py", **names):
    (node,) = ast.parse(f"for i in range(999):\n    total += {term}").body
    loop = LoopSource(node, file, frozenset({"i", "total"}), frozenset({"i"}))
    names |= {"total": 0.0, ITERABLE: range(999), GLOBALS: {}}
    none = frozenset()
    return PlanRequest(loop, Sources(), names, HOPES, True, False, none, 999, None, False, none, 0)


def test_a_job_stores_its_plan_and_compiles_its_first_kernels():
    request = request_for("f(i * 0.0321, 7.0)", f=max)
    job = PlanJob(request)
    plan = job.outcome(request.names)
    assert job.wait()
    assert LIBRARY.kernels(plan.batching.kernel_set).wait()
    assert "programs" not in vars(plan.batching.kernel_set)
    [(key, stored)] = stored_plans(request)
    assert str(stored) == str(plan) == str(plan_now(request._replace(eager=False)))
    assert key not in dict(stored_plans(request, known={key}))
    assert job.outcome({**request.names, "f": min}) is None


def test_a_plan_is_offered_only_for_its_hopes_and_its_size():
    request = request_for("i")
    plan_now(request._replace(hopes=HOPES - {Stop.LARGE}))
    assert list(stored_plans(request._replace(rounds_left=10**9)))
    assert not list(stored_plans(request._replace(rounds_left=20)))
    assert not list(stored_plans(request._replace(hopes=HOPES - {Stop.INDEX})))


def test_a_job_delivers_a_plan_that_cannot_be_stored(monkeypatch):
    def refuse(*_):
        raise descriptions.Indescribable

    monkeypatch.setattr(descriptions.Describer, "describe", refuse)
    request = request_for("f(i)", f=abs)
    plan = PlanJob(request).outcome(request.names)
    assert any(getattr(given.type, "value", None) is abs for given in plan.inputs)
    assert not list(stored_plans(request))


def test_a_refusal_holds_for_the_same_types_arguments_and_files(tmp_path, monkeypatch):
    (script := tmp_path / "job.py").write_text("")
    request = request_for("xs[i]", str(script), xs=[Decimal(1)])
    assert stored_refusal(request) is None
    refusal = PlanJob(request).outcome(request.names)
    assert isinstance(refusal, Refusal)
    assert stored_refusal(request) == refusal
    assert stored_refusal(request_for("xs[i]", str(script), xs=[Decimal(2)] * 3)) == refusal
    assert stored_refusal(request_for("xs[i]", str(script), xs=[1.0])) is None
    with monkeypatch.context() as patch:
        patch.setattr(sys, "argv", ["job.py", "other.csv"])
        assert stored_refusal(request) is None
    script.write_text("# edited")
    assert stored_refusal(request) is None


def test_a_plan_that_leaves_rounds_to_python_is_made_again_after_an_edit(tmp_path):
    (script := tmp_path / "job.py").write_text("")
    request = request_for("i if i else f(i)", str(script), f=id)
    assert plan_now(request).exits
    assert list(stored_plans(request))
    script.write_text("# edited")
    assert not list(stored_plans(request))


def test_a_fork_finishes_a_compilation_that_its_parent_began(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "FOLDER", str(tmp_path))
    compilation = LIBRARY.kernels(plan_now(request_for("i * 0.0654")).serial)
    if (pid := os.fork()) == 0:
        try:
            os._exit(7 if "serial" in compilation.result() else 1)
        finally:
            os._exit(2)
    assert os.waitpid(pid, 0)[1] == 7 << 8
    assert "serial" in compilation.result()


def test_a_hidden_fork_can_plan_and_compile(monkeypatch, tmp_path):
    def work():
        request = request_for("i * 0.0987")
        return list(LIBRARY.kernels(PlanJob(request).outcome(request.names).serial).result())

    monkeypatch.setattr(cache, "FOLDER", str(tmp_path))
    assert "serial" in SideJob(work).result()


ASKS = """
import ast, sys
from runner.plans import *
from runner.source import LoopSource, Sources
none, names = frozenset(), frozenset("x")
loop = LoopSource(ast.parse("while x < 99: x += 1").body[0], "job.py", names, none)
def ask(x):
    return PlanRequest(loop, Sources(), dict(x=x), none, True, False, none, 9, None, False, none, 0)
def loaded(*prefixes):
    return [name for name in sys.modules if name.startswith(prefixes)]

refusal = PlanJob(ask(1j)).outcome(dict(x=1j))
assert stored_refusal(ask(2j)) == refusal and not list(stored_plans(ask(2j)))
print(loaded("runner.ir", "runner.marshal", "llvmlite"))
assert PlanJob(ask(1)).outcome(dict(x=1)).serial.widths and list(stored_plans(ask(2)))
print(loaded("runner.planner", "runner.ops", "runner.ir.builder"))
"""


def test_the_process_that_asks_imports_little():
    assert subprocess.check_output([sys.executable, "-c", ASKS], text=True) == "[]\n[]\n"


HEAVY = (
    *("runner.planner", "runner.ops", "runner.roles", "runner.kernels.emitter"),
    *("runner.ir.builder", "llvmlite.binding", "numba", "numpy"),
)
SCRIPT = f"""
import math, os, random, sys
from helper import Point, score
os.chdir("/")
os.environ["RUNNER_CACHE_DIR"] = "/nowhere"
def main():
    points, counts, total, rng = [Point(n, n / 3) for n in range(999)], {{}}, 0.0, random.Random(1)
    for point in points:
        total += score(point) + math.sqrt(point.x) + rng.random()
        counts[point.x % 3] = counts.get(point.x % 3, 0) + 1
    print(total, counts)
main()
print(sorted(sys.modules.keys() & {HEAVY}))
"""
HELPER = """
from typing import NamedTuple
class Point(NamedTuple):
    x: int
    y: float
def score(point):
    return point.x * point.y
"""


def test_a_warm_run_imports_no_compiler_and_notices_an_edited_module(tmp_path):
    def run(*words):
        environment = os.environ | {"RUNNER_CACHE_DIR": "cache", "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, *words]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    def submit():
        report = tmp_path / "report.json"
        output = run("-m", "runner", "submit", "job.py", "--eager", "--report", str(report))
        loops = json.loads(report.read_text())["loops"]
        assert [loop["rounds"]["python"] for loop in loops if loop["line"] == 8] == [0]
        return output

    Path(tmp_path, "job.py").write_text(SCRIPT)
    Path(tmp_path, "helper.py").write_text(HELPER)
    expected = run("job.py")
    assert submit().splitlines()[0] == expected.splitlines()[0]
    assert submit() == expected
    Path(tmp_path, "helper.py").write_text(HELPER.replace("x * point", "x + point"))
    assert submit().splitlines()[0] == run("job.py").splitlines()[0] != expected.splitlines()[0]
