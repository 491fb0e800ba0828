"""A bad spec is refused before any work, in one message that names the file and the key."""

import json

import pytest

from runner.cli import commands
from runner.coordinator.session.settings import Settings
from runner.errors import RunnerError
from runner.spec.loading import load_job
from tests.loader.harness import lay_out

SCRIPT = "1 / 0\ndef main(rate=1, sales=None, year=0): pass\ndef needy(*, seed): pass"
MAIN = 'script = "job.py"\nentry = "main"\n'
MANY = list(range(1000))


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(spec, *overrides, **flags):
        lay_out(tmp_path, {"job.toml": spec, "job.py": SCRIPT, "a.csv": "amount\n1\n"})
        return load_job("job.toml", [], overrides, Settings(**flags))

    return load


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("", "script: is required"),
        ("script = ", "not valid TOML: Invalid value"),
        (b"\xff", "not valid TOML: 'utf-8' codec"),
        ('scrip = "job.py"', "scrip: unknown key; did you mean 'script'?"),
        ('script = "gone.py"', "script: cannot open gone.py: No such file"),
        ('script = "a\\u0000"', "script: 'a\\x00' is not a path"),
        ('script = "job.py"\nparams.rate = 1', "params.rate: needs `entry`"),
        ('script = "job.py"\nentry = "mian"', "entry: job.py has no 'mian'; did you mean 'main'?"),
        ('script = "job.py"\nentry = "needy"', "entry: needy() needs 'seed'"),
        (MAIN + "version = 2", "version: should be 1, not 2"),
        (MAIN + "params.rat = 1", "params.rat: main() has no such parameter; did you mean 'rate'?"),
        (MAIN + "cluster = 3", "cluster: should be a table, not 3"),
        (MAIN + "cluster.worker = 2", "cluster.worker: unknown key; did you mean 'workers'?"),
        (MAIN + 'cluster.workers = "2"', "cluster.workers: should be a valid integer, not '2'"),
        (MAIN + 'cluster.address = "head"', 'cluster.address: "head" is not a cluster'),
        (MAIN + 'budget.max_memory = "lots"', "budget.max_memory: 'lots' is not a size"),
        (MAIN + 'inputs.sales = "gone.csv"', "inputs.sales: gone.csv: No such file"),
        (MAIN + 'inputs.sales = "a.xlsx"', "inputs.sales: a.xlsx: No such file"),
        (MAIN + 'inputs.sales = {path = "a.csv", decimals = ","}', "inputs.sales.decimals: unk"),
        (MAIN + 'inputs.sales = {path = "a.csv", encoding = "hex"}', "inputs.sales.encoding: "),
        (MAIN + 'inputs.sales = {path = "a.npy", decimal = ","}', "inputs.sales: `decimal` appl"),
        (
            MAIN + 'inputs.sales = {path = "a.csv", columns = ["Amount"]}',
            "inputs.sales: a.csv: it has no column 'Amount'; did you mean 'amount'?",
        ),
        (MAIN + 'outputs.x = "job.py/x.csv"', "outputs.x: cannot write "),
        (MAIN + 'inputs.sales = "a.csv"\noutputs.x = "./a.csv"', "outputs.x: "),
        (MAIN + 'outputs = {x = "x.csv", y = "x.csv"}', "outputs.y: "),
        (MAIN + "sweep.year = []", "sweep.year: should be a list of one value or more"),
        (MAIN + 'sweep.year = [1, "2"]', "sweep.year: should hold only numbers"),
        (MAIN + "sweep.year = [1]\nparams.year = 1", "sweep.year: is also given as params.year"),
        (MAIN + 'sweep.year = [1]\noutputs.x = "x.npy"', "outputs.x: .npy has no columns"),
        pytest.param(
            MAIN + f"[sweep]\na = {MANY}\nb = {MANY}\nc = {MANY}",
            "sweep: 1,000 x 1,000 x 1,000 points are more than the limit of 100,000",
            id="too many points",
        ),
    ],
)
def test_a_bad_spec(load, spec, message):
    with pytest.raises(RunnerError) as refusal:
        load(spec)
    assert str(refusal.value).startswith(f"job.toml: {message}")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("rate", "--set rate: should be KEY=VALUE"),
        ("params.rate=0,2", "'0,2' cannot replace 0.5"),
        ("script.name=a", "script is not a table"),
        ("param.rate=1", "param: unknown key; did you mean 'params'?"),
    ],
)
def test_a_bad_override(load, override, message):
    with pytest.raises(RunnerError, match=message):
        load(MAIN + "params.rate = 0.5", override)


def test_overrides_change_the_file(load):
    spec = MAIN + 'params = {rate = 0.5, year = "any"}\ninputs.sales = "gone.csv"'
    overrides = ["params.rate=0.2", "params.year=2024", "inputs.sales.types.amount=float"]
    keywords = load(spec, *overrides, "inputs.sales=a.csv").keywords
    assert (keywords["rate"], keywords["year"]) == (0.2, "2024")
    assert keywords["sales"]["amount"].dtype == float


def test_flags_change_both(load):
    spec = '\ufeffscript = "job.py"\r\n[budget]\r\nmax_rounds = 9\r\nmax_memory = "1KiB"'
    job = load(spec, "cluster.workers=3", "cluster.address=auto", workers=5, max_rounds=0)
    assert job.settings == Settings(workers=5, cluster="auto", max_rounds=0, max_memory=1024)


def test_the_schema_describes_the_spec(capsys):
    assert commands.read(["schema"]) is None
    schema = json.loads(capsys.readouterr().out)
    assert schema["required"] == ["script"]
    assert {"type": "string"} in schema["properties"]["inputs"]["additionalProperties"]["anyOf"]
