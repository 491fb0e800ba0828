"""A point on a cluster gives the numbers that it gives at home, and no secret goes with it."""

import os

import pytest

from runner.workers.cluster.numerics import numpy_traits, pins
from tests.loader.harness import RUNNER, lay_out, run
from tests.spec.sweeps import report, submit
from tests.workers.cluster.nodes import ROOT, Nodes

SPEC = """
    script = "job.py"
    entry = "main"
    sweep.year = [1, 2]
    outputs.rows = "rows.csv"
"""
# Each point prints where it is: only the node's environment has ON_NODE.
WHERE = """
    import os
    from pathlib import Path
    os.system("echo ${ON_NODE:-home} ${SECRET:-}")
"""
READER = """
    try:
        from tuning import SCALE
    except ImportError:
        SCALE = 1
    def main(year):
        rate = float(os.environ.get("RATE", "1"))
        offset = Path(__file__).with_name("offset.txt")
        return {"rows": SCALE * year * rate + (float(offset.read_text()) if offset.exists() else 0)}
"""


@pytest.fixture(scope="module")
def nodes_library(tmp_path_factory):
    """A folder on the node's PYTHONPATH."""
    return tmp_path_factory.mktemp("node")


@pytest.fixture(scope="module")
def nodes(nodes_library):
    """One node, whose NumPy is told to use other code than the submitter's."""
    path = f"{nodes_library}{os.pathsep}{ROOT}"
    variables = {"ON_NODE": "node", "NODES_OWN": "7", "PYTHONPATH": path}
    with Nodes(1, **other_numpy(numpy_traits(os.environ)), **variables) as nodes:
        yield nodes


def other_numpy(traits):
    return {
        "NPY_DISABLE_CPU_FEATURES": traits["NumPy vector set"].split()[-1],
        "OPENBLAS_CORETYPE": "Nehalem",
        "OPENBLAS_NUM_THREADS": "2",
    }


def on_cluster(folder, nodes, script, *flags, **variables):
    lay_out(folder, {"job.toml": SPEC, "job.py": WHERE + script, "offset.txt": "0.5"})
    variables |= nodes.environment | {"RATE": "3", "SECRET": "secret"}
    status, printed, errors = submit(folder, "--cluster", nodes.address, *flags, **variables)
    assert status == 0, errors
    return set(printed.splitlines()), errors, (folder / "rows.csv").read_text()


def test_a_point_that_lacks_something_runs_at_home(nodes, tmp_path):
    lay_out(tmp_path, {"lib/tuning.py": "SCALE = 10"})
    places, errors, rows = on_cluster(tmp_path / "job", nodes, READER, PYTHONPATH=f"{tmp_path}/lib")
    assert (places, rows) == ({"home secret"}, "year,rows\n1,30.5\n2,60.5\n")
    [notice] = errors.splitlines()
    lacking = "the file 'offset.txt', the module 'tuning', the variable 'RATE'"
    assert f"reads {lacking}, which its node lacks" in notice


def test_what_is_named_travels_and_nothing_else(nodes, tmp_path):
    """A named folder keeps its place, and a named variable that is unset here is unset there."""
    script = """
    def main(year):
        words = [os.environ["RATE"], Path(__file__).with_name("offset.txt").read_text()]
        words += [path.read_text() for path in sorted(Path("../data").rglob("*.txt"))]
        for _ in range(year):
            words.append(os.getenv("NODES_OWN", "-"))
        return {"rows": " ".join(words)}
    """
    lay_out(tmp_path, {"data/a.txt": "a", "data/deep/b.txt": "b"})
    job = tmp_path / "job"
    named = "--set", "env=['RATE', 'NODES_OWN']", "--set", "files=['offset.txt', '../data']"
    flags = *named, "--checkpoint", "kept"
    rows = "year,rows\n1,3 0.5 a b -\n2,3 0.5 a b - -\n"
    assert on_cluster(job, nodes, script, *flags) == ({"node"}, "", rows)
    assert str(job / "job.py") in {loop["file"] for loop in report(job)["loops"]}
    assert submit(job, *flags, RATE="3")[0] == 0
    assert report(job)["sweep"]["resumed"] == 2


def test_numpy_computes_as_at_home_and_what_only_the_node_has_is_named(nodes, tmp_path):
    script = """
    import hashlib, numpy as np
    def main(year):
        x = np.random.default_rng(year * int(os.environ["NODES_OWN"])).random(300_000)
        results = np.exp(x), np.exp(x.astype("f4")), x @ x, np.argsort(np.floor(9 * x))
        return {"rows": [hashlib.sha256(result.tobytes()).hexdigest() for result in results]}
    """
    places, errors, rows = on_cluster(tmp_path, nodes, script)
    [notice] = errors.splitlines()
    assert places == {"node"}
    assert "the variable 'NODES_OWN' as its node has it" in notice
    assert submit(tmp_path, "--workers", "1", NODES_OWN="7")[0] == 0
    assert rows == (tmp_path / "rows.csv").read_text()


def test_a_wider_cpu_is_pinned_to_a_narrower_one():
    wide = numpy_traits(os.environ)
    home = os.environ | other_numpy(wide)
    assert numpy_traits(os.environ | pins(home)) == numpy_traits(home) != wide


def test_another_numpy_is_refused_for_points_and_not_for_batches(
    nodes, nodes_library, tmp_path, request
):
    lay_out(nodes_library, {"sitecustomize.py": "import numpy; numpy.__version__ = '2.0.0'"})
    request.addfinalizer((nodes_library / "sitecustomize.py").unlink)
    places, errors, rows = on_cluster(tmp_path, nodes, READER)
    assert (places, rows) == ({"home secret"}, "year,rows\n1,3.5\n2,6.5\n")
    assert "its NumPy version is 2.0.0, not" in errors

    loop = "total = 0\nfor i in range(100_000):\n    total += i * i\nprint(total)"
    lay_out(tmp_path, {"job.toml": "script = 'job.py'", "job.py": loop})
    done = submit(tmp_path, "--cluster", nodes.address, "--eager", **nodes.environment)
    assert done == (0, f"{sum(i * i for i in range(100_000))}\n", "")
    assert report(tmp_path)["workers"]


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("files=['absent.txt']", "files: there is no file or folder"),
        ("files=['rows.csv']", "files: outputs.rows would overwrite"),
        ("env=['RATE=3']", "env.0: should be the name of a variable"),
    ],
)
def test_a_mistake_in_what_is_named_is_refused(setting, complaint, tmp_path):
    lay_out(tmp_path, {"job.toml": SPEC, "job.py": WHERE + READER})
    status, _, errors = submit(tmp_path, "--set", setting)
    assert (status, complaint in errors) == (2, True), errors


def test_a_scripts_points_stay_on_the_node_and_are_stored_for_home(nodes, tmp_path):
    script = """
        import argparse, os, helper
        parser = argparse.ArgumentParser()
        parser.add_argument("--n", type=int)
        os.system(f"echo where=${{ON_NODE:-home}} value={parser.parse_args().n * helper.SCALE}")
    """
    lay_out(tmp_path, {"job.py": script, "helper.py": "SCALE = 3"})
    command = RUNNER, "submit", "job.py", "--workers", "1", "--sweep"
    assert run(tmp_path, *command, "n=1", "--cluster", nodes.address, **nodes.environment)[0] == 0
    table = run(tmp_path, *command, "n=1,2", **nodes.environment)[1]
    assert [row.split()[2:] for row in table.splitlines()[1:]] == [["node", "3"], ["home", "6"]]
