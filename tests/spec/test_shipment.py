"""A point on a cluster gives the numbers that it gives at home, and no secret goes with it."""

import os

import pytest

from runner.workers.cluster.numerics import numpy_traits, pins
from tests.loader.harness import lay_out
from tests.spec.sweeps import report, submit
from tests.workers.cluster.nodes import Nodes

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
    def main(year):
        rate = float(os.environ.get("RATE", "1"))
        offset = Path(__file__).with_name("offset.txt")
        return {"rows": year * rate + (float(offset.read_text()) if offset.exists() else 0)}
"""
ROWS = "year,rows\n1,3.5\n2,6.5\n"


@pytest.fixture(scope="module")
def nodes():
    """One node, whose NumPy is told to use other code than the submitter's."""
    traits = numpy_traits(os.environ)
    with Nodes(1, **other_numpy(traits), ON_NODE="node", NODES_OWN="7") as nodes:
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
    places, errors, rows = on_cluster(tmp_path, nodes, READER)
    assert (places, rows) == ({"home secret"}, ROWS)
    [notice] = errors.splitlines()
    assert "reads the file 'offset.txt', the variable 'RATE', which its node lacks" in notice


def test_what_is_named_travels_and_nothing_else(nodes, tmp_path):
    flags = "--set", "env=['RATE']", "--set", "files=['offset.txt']", "--checkpoint", "kept"
    assert on_cluster(tmp_path, nodes, READER, *flags) == ({"node"}, "", ROWS)
    assert submit(tmp_path, *flags, RATE="3")[0] == 0
    assert report(tmp_path)["sweep"]["resumed"] == 2


def test_named_folders_keep_their_place_and_unset_variables_are_unset(nodes, tmp_path):
    script = """
    def main(year):
        words = [path.read_text() for path in sorted(Path("../data").rglob("*.txt"))]
        for _ in range(year):
            words.append(os.getenv("NODES_OWN", "-"))
        return {"rows": "".join(words)}
    """
    lay_out(tmp_path, {"data/a.txt": "a", "data/deep/b.txt": "b"})
    flags = "--set", "env=['NODES_OWN']", "--set", "files=['../data']"
    rows = "year,rows\n1,ab-\n2,ab--\n"
    assert on_cluster(tmp_path / "job", nodes, script, *flags) == ({"node"}, "", rows)
    assert str(tmp_path / "job/job.py") in {
        loop["file"] for loop in report(tmp_path / "job")["loops"]
    }


def test_a_module_that_only_the_submitter_has_is_missed(nodes, tmp_path):
    script = """
    try:
        from tuning import RATE
    except ImportError:
        RATE = 1
    def main(year): return {"rows": year * RATE + 0.5}
    """
    lay_out(tmp_path, {"lib/tuning.py": "RATE = 3"})
    _, errors, rows = on_cluster(tmp_path / "job", nodes, script, PYTHONPATH=f"{tmp_path}/lib")
    assert (rows, "the module 'tuning'" in errors) == (ROWS, True)


def test_what_only_the_node_has_is_used_and_named(nodes, tmp_path):
    script = """
    def main(year): return {"rows": year * int(os.environ["NODES_OWN"])}
    """
    places, errors, rows = on_cluster(tmp_path, nodes, script)
    assert (places, rows) == ({"node"}, "year,rows\n1,7\n2,14\n")
    assert "the variable 'NODES_OWN' as its node has it" in errors


def test_numpy_on_a_node_computes_as_at_home(nodes, tmp_path):
    script = """
    import hashlib, numpy as np
    def main(year):
        x = np.random.default_rng(year).random(300_000)
        results = np.exp(x), np.exp(x.astype("f4")), x @ x, np.argsort(np.floor(9 * x))
        return {"rows": [hashlib.sha256(result.tobytes()).hexdigest() for result in results]}
    """
    places, errors, rows = on_cluster(tmp_path, nodes, script)
    assert (places, errors) == ({"node"}, "")
    assert submit(tmp_path)[0] == 0
    assert rows == (tmp_path / "rows.csv").read_text()


def test_a_wider_cpu_is_pinned_to_a_narrower_one():
    wide = numpy_traits(os.environ)
    home = os.environ | other_numpy(wide)
    assert numpy_traits(os.environ | pins(home)) == numpy_traits(home) != wide


def test_another_numpy_is_refused_for_points_and_not_for_batches(tmp_path):
    lay_out(tmp_path, {"node/sitecustomize.py": "import numpy; numpy.__version__ = '2.0.0'"})
    loop = "total = 0\nfor i in range(100_000):\n    total += i * i\nprint(total)"
    with Nodes(1, PYTHONPATH=str(tmp_path / "node"), ON_NODE="node") as nodes:
        script = "\n    def main(year): return {'rows': 3 * year + 0.5}"
        places, errors, rows = on_cluster(tmp_path, nodes, script)
        assert (places, rows) == ({"home secret"}, ROWS)
        assert "its NumPy version is 2.0.0, not" in errors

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
