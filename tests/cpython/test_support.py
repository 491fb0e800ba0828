"""On an interpreter that runner does not know, scripts run plain, and are told so once."""

import json
import runpy
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from runner.cpython.support import untested
from tests.loader.harness import lay_out, run

# Each changes this interpreter as far as runner can tell, before runner is imported.
DISGUISES = {
    "pypy": "sys.implementation.name = 'pypy'",
    "Python 3.99": "sys.version_info = Version(3, 99, 0, 'final', 0)",
    "pre-release": "sys.version_info = Version(*sys.version_info[:3], 'beta', 1)",
    "free-threaded": "sys.abiflags = 't'",
    "debug": "sys.gettotalrefcount = int",
    "32-bit": "sys.maxsize = 2**31 - 1",
}
DISGUISED = """
import collections, ctypes, sys
Version = collections.namedtuple("Version", "major minor micro releaselevel serial")
{}
del ctypes.pythonapi, sys.getrefcount
sys.modules.update(dict.fromkeys(["llvmlite", "numba", "pyarrow", "ray"]))
"""
LAUNCH = "from runner.cli import main; sys.exit(main())"
SCRIPT = """
import runner
@runner.batched(cluster="embedded")
def total(n):
    return sum(i * i for i in range(n))
@runner.batched
def count(n):
    while n % 7: n += 1
    return n
for n in range(1, 3): print(total(10 * n), count(n))
"""
OUTPUT = "285 7\n2470 7\n"


def run_disguised(folder, disguise, code, *words):
    lay_out(folder, {"main.py": SCRIPT, "disguised.py": DISGUISED.format(disguise) + code})
    return run(folder, sys.executable, "disguised.py", *words)


def test_this_interpreter_is_a_tested_one():
    assert untested() is None


@pytest.mark.parametrize("name", DISGUISES)
def test_a_submitted_script_runs_plain(tmp_path, name):
    words = ["submit", "main.py", "--eager", "--cluster", "embedded", "--report", "report.json"]
    status, output, errors = run_disguised(tmp_path, DISGUISES[name], LAUNCH, *words)
    assert (status, output) == (0, OUTPUT)
    [notice] = errors.splitlines()
    assert notice.startswith("runner: every loop stays in Python")
    assert name in notice
    assert json.loads((tmp_path / "report.json").read_text())["loops"] == []


def test_decorated_functions_run_plain(tmp_path):
    status, output, errors = run_disguised(tmp_path, DISGUISES["debug"], "import main")
    assert (status, output) == (0, OUTPUT)
    [notice] = errors.splitlines()
    assert "a debug build" in notice


def test_a_budget_still_holds(tmp_path):
    words = ["submit", "main.py", "--max-rounds", "20"]
    status, output, errors = run_disguised(tmp_path, DISGUISES["debug"], LAUNCH, *words)
    assert (status, output) == (1, "285 7\n")
    assert errors.splitlines()[-1].startswith("runner.BudgetExceeded")


def test_a_spec_names_the_library_that_it_lacks(tmp_path):
    lay_out(tmp_path, {"job.toml": 'script = "main.py"'})
    status, _, errors = run_disguised(tmp_path, DISGUISES["debug"], LAUNCH, "submit", "job.toml")
    assert status == 2
    assert "a spec needs pyarrow" in errors


def test_pip_is_asked_for_native_libraries_only_where_they_are_used(monkeypatch):
    def required(**environment):
        found = {}
        monkeypatch.setitem(sys.modules, "setuptools", type(sys)("setuptools"))
        sys.modules["setuptools"].setup = found.update
        runpy.run_path("setup.py")
        needs = map(Requirement, found["install_requires"])
        return {need.name for need in needs if not need.marker or need.marker.evaluate(environment)}

    monkeypatch.chdir(Path(__file__).parents[2])
    everywhere = required(python_version="3.15")
    assert required() - everywhere == {"llvmlite", "pyarrow", "ray"}
    assert required(implementation_name="pypy") == everywhere
    monkeypatch.setattr(sys, "abiflags", "t")
    assert required() == everywhere
