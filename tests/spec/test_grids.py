"""The points that axes, flags and lists stand for, and the mistakes that are found beforehand."""

import re

import pytest

from runner.errors import RunnerError
from runner.spec.axes import axis_of_text
from runner.spec.job import SweepFlags
from runner.spec.placeholders import filled_path
from runner.spec.reading import read_spec
from tests.loader.harness import lay_out

SPEC = """
    script = "job.py"
    entry = "main"
    params.rate = 0.5
    points = [{ name = "a", size = 1 }, { name = "b", size = 2 }]
    sweep.seed = { from = 0, to = 1 }
    outputs.rows = "rows.csv"
"""


@pytest.fixture(autouse=True)
def _files(tmp_path):
    lay_out(tmp_path, {"job.toml": SPEC, "job.py": "def main(**values): 1 / 0"})


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0..3,10", [0, 1, 2, 3, 10]),
        ("5..-1:-3", [5, 2, -1]),
        ("0..0.35:0.1", [0.0, 0.1, 0.2, 0.3]),
        ("0..2:1.0", [0.0, 1.0, 2.0]),
        ("0..1:lin3", [0.0, 0.5, 1.0]),
        ("1e-4..1e-1:log4", [0.0001, 0.001, 0.01, 0.1]),
        ("1..64:log4", [1, 4, 16, 64]),
        ("true, false", [True, False]),
        ("007,'a,b',\"\",../x", ["007", "a,b", "", "../x"]),
    ],
)
def test_the_values_of_a_flag(text, values):
    assert repr(axis_of_text(text, typed=True)) == repr(values)


@pytest.mark.parametrize(
    ("axes", "overrides", "points", "params"),
    [
        ((), (), ["a 1 0", "a 1 1", "b 2 0", "b 2 1"], {"rate": 0.5}),
        ((), ["params.seed=7"], ["a 1 7", "b 2 7"], {"rate": 0.5}),
        (["seed=3", "name=9"], (), ["1 3 9", "2 3 9"], {"rate": 0.5}),
        (["seed=3"], ["sweep.rate=1,2"], ["a 1 3 1", "a 1 3 2", "b 2 3 1", "b 2 3 2"], {}),
    ],
)
def test_keys_move_between_the_params_and_the_sweep(axes, overrides, points, params, tmp_path):
    spec = read_spec(str(tmp_path / "job.toml"), overrides, SweepFlags(tuple(axes)))
    assert [" ".join(map(str, point.values())) for point in spec.grid] == points
    assert (spec.params, spec.store) == (params, True if axes else None)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("""job.toml --set 'sweep.seed=[1, "a"]'""", "sweep.seed: should hold only numbers"),
        ("job.toml --sweep seed=1,a", "'a' cannot replace 0"),
        ("job.toml --set params.seed=1,2", "pins it to one value"),
        ("job.toml --set 'sweep.seed={ from = 0, too = 1 }'", "did you mean 'to'?"),
        ("job.toml --set 'points=[{ a = 1 }, { b = 1 }]'", "only one of points 1 and 2 has 'a'"),
        ("job.toml --set 'outputs.rows={sed}.csv'", "did you mean 'seed'?"),
        ("job.toml --set 'outputs.rows={name:03d}.csv'", "'a' does not fit the format '03d'"),
        ("job.toml --set 'outputs.rows={seed}.npy'", "put each swept key in its path"),
        ("job.toml --set 'outputs.rows=job.py/{seed}.csv'", "outputs.rows: cannot write"),
        ("job.toml --sweep rate=0.1,0.2 --set 'outputs.rows={rate:.0f}.csv'", "both be written"),
        ("job.toml --results t.csv", "--results is for a script's sweep"),
        ("job.toml --point 5", "there is no point 5"),
        ("job.py --dry-run", "--dry-run is for a sweep"),
        ("job.py --sweep n", "should be NAME=VALUES"),
        ("job.py --sweep n=1,,2", "a value is missing"),
        ("job.py --sweep n=0..2,1", "1 is there twice"),
        ("job.py --sweep n=1 --sweep n=2", "n is swept twice"),
        ("job.py --sweep n=0.1..0.5", "needs a step or a count"),
        ("job.py --sweep n=0..1:log3", "needs ends above 0"),
        ("job.py --sweep n=3..1", "do not lead from 3 to 1"),
        ("job.py --sweep n=1...3", "is none of 0..9"),
        ("job.py --sweep n=0..999999", "more than the limit"),
        ("job.py --sweep seed=1 -- '{sed}'", "did you mean 'seed'?"),
    ],
)
def test_a_mistake_is_found_before_any_point_runs(command, message, sweep):
    with pytest.raises(RunnerError, match=re.escape(message)):
        sweep(command)


def test_no_value_leads_out_of_its_folder_or_shares_a_name():
    values = ["..", "../x", "/etc", ".hidden", "a b", "a%20b", "", "é"]
    names = [filled_path("{v}", {"v": value}) for value in values]
    assert names == ["%2E.", "%2E.%2Fx", "%2Fetc", "%2Ehidden", "a%20b", "a%2520b", "%", "é"]
