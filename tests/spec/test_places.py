"""Jobs whose inputs, outputs and checkpoints are at URLs, compressed, or written as they come.

The tests of S3 need MinIO's server on the PATH, which `make test-s3` sees to.
"""

import json
import pickle
import shutil
import socket
import subprocess

import pyarrow as pa
import pyarrow.csv
import pyarrow.fs
import pyarrow.parquet as pq
import pytest

from runner.spec.data import streamed_output
from runner.spec.data.outputs import Outputs
from runner.spec.model import OutputFile
from tests.loader.harness import RUNNER, lay_out, run
from tests.workers.cluster.nodes import ROOT
from tests.workers.cluster.watching import eventually

KEY, SECRET = "a-test-key", "a-test-secret"
SCRIPT = """
    import os
    def main(sales, rates):
        total, words = 0.0, set()
        for row in sales:
            total += row["amount"] * row["n"]
        for row in sales:
            words.add(f"{row['amount']:.0e}")
        def lines():
            for row in sales:
                yield {"n": row["n"], "tax": row["amount"] * rates["rate"][0]}
            os.environ.get("FAIL") and 1 / 0
        return {"lines": lines(), "total": [total, len(words)]}
"""


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """The variables that name the server, its region and its keys, so nothing looks elsewhere."""
    if not shutil.which("minio"):
        pytest.skip("MinIO is not installed")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    folder, address = tmp_path_factory.mktemp("minio"), f"127.0.0.1:{port}"
    quiet = dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
    own = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "HOME": str(folder), **quiet}
    command = shutil.which("minio"), "server", "--quiet", "--address", address, folder / "data"
    with subprocess.Popen(command, env=own, stdout=subprocess.DEVNULL) as server:
        try:
            system = pyarrow.fs.S3FileSystem(
                access_key=KEY,
                secret_key=SECRET,
                region="us-east-1",
                endpoint_override=f"http://{address}",
                allow_bucket_creation=True,
            )
            eventually(lambda: _makes_bucket(system))
            yield (
                system,
                {
                    "AWS_ENDPOINT_URL": f"http://{address}",
                    "AWS_DEFAULT_REGION": "us-east-1",
                    "AWS_ACCESS_KEY_ID": KEY,
                    "AWS_SECRET_ACCESS_KEY": SECRET,
                    "AWS_EC2_METADATA_DISABLED": "true",
                },
            )
        finally:
            server.kill()


def _makes_bucket(system):
    try:
        system.create_dir("bucket")
    except OSError:
        return False
    return True


@pytest.fixture(params=["file", "s3"])
def store(request, tmp_path, monkeypatch):
    """A file system with a job's data in it, and a function that runs the job."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")  # before Arrow's S3 client starts
    if request.param == "s3":
        (system, variables), root = request.getfixturevalue("s3"), f"bucket/{tmp_path.name}"
    else:
        system, variables, root = pyarrow.fs.LocalFileSystem(), {}, f"{tmp_path}/a store"
    system.create_dir(f"{root}/sales")
    files = pyarrow.fs.SubTreeFileSystem(root, system)
    for part in range(3):
        numbers = range(1000 * part, 1000 * part + 1000)
        table = pa.table({"n": numbers, "amount": [n / 7 for n in numbers]})
        pq.write_table(table, f"sales/part-{part}.parquet", 400, filesystem=files)
    with files.open_output_stream("rates.csv.zst") as file:
        file.write(b"rate\n0.5\n")
    url = f"{request.param}://{root}"
    spec = f"""
        script = "job.py"
        entry = "main"
        inputs.sales = {{ path = "{url}/sales/part-*.parquet", stream = true }}
        inputs.rates = "{url}/rates.csv.zst"
        outputs.lines = "{url}/out/lines.csv.gz"
        outputs.total = "{url}/out/total.json"
    """
    lay_out(tmp_path, {"job.toml": spec, "job.py": SCRIPT})

    def submit(*flags, **environment):
        return run(tmp_path, RUNNER, "submit", "job.toml", *flags, **variables | environment)

    return files, url, submit


def outputs(files):
    found = files.get_file_info(pyarrow.fs.FileSelector("out"))
    return {file.base_name: files.open_input_stream(file.path).read() for file in found}


def test_a_job_at_urls_resumes_and_keeps_its_old_outputs_if_it_fails(store, tmp_path):
    files, url, submit = store
    assert submit("--plain") == (0, "", "")
    expected = outputs(files)
    assert expected.keys() == {"lines.csv.gz", "total.json"}
    assert expected["lines.csv.gz"].splitlines()[-1] == f"2999,{2999 / 14}".encode()

    saving = "--workers", "2", "--checkpoint", f"{url}/saved", "--checkpoint-every", "0"
    status, _, errors = submit(*saving, FAIL="1")
    assert status == 1
    assert errors.endswith("ZeroDivisionError: division by zero\n")
    assert "runner" not in errors.replace(str(tmp_path), "")
    assert outputs(files) == expected

    files.delete_dir("out")
    assert submit(*saving, "--report", "report.json") == (0, "", "")
    assert outputs(files) == expected
    loops = json.loads((tmp_path / "report.json").read_text())["loops"]
    assert {loop["line"]: loop["resumed"] for loop in loops}[6] == 2999


def test_what_is_missing_at_a_url_is_refused(store):
    _, url, submit = store
    status, _, errors = submit("--set", f"inputs.rates={url}/none.csv")
    assert status == 2
    assert errors == f"runner: job.toml: inputs.rates: {url}/none.csv: there is no such file\n"


def test_wrong_keys_are_refused_and_not_shown(s3, tmp_path):
    spec = f"script='job.py'\nentry='main'\noutputs.x='s3://{KEY}:wrong-secret@bucket/x.csv'"
    lay_out(tmp_path, {"job.toml": spec, "job.py": "def main(): print('ran')"})
    status, output, errors = run(tmp_path, RUNNER, "submit", "job.toml", **s3[1])
    assert (status, output) == (2, "")
    assert "outputs.x: cannot write s3://bucket/x.csv" in errors
    assert "wrong-secret" not in errors


def test_the_streamed_example(tmp_path):
    folder = shutil.copytree(ROOT / "jobs", tmp_path / "jobs", ignore=lambda *_: ["out"])
    status, output, errors = run(folder, RUNNER, "submit", "shares.toml")
    assert (status, len(output.splitlines()), errors) == (0, 4, "")
    shares = pyarrow.csv.read_csv(folder / "out/shares.csv.gz")["share"].to_pylist()
    assert (len(shares), sum(shares)) == (500, pytest.approx(4))


def write(folder, name, value, **options):
    outputs = Outputs({"x": OutputFile(path=name, **options)}, str(folder))
    return outputs.write_returned({"x": value}, lambda: None)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "json"])
@pytest.mark.parametrize("count", [0, 8, 10])
def test_an_iterator_gives_the_file_that_a_list_does(tmp_path, monkeypatch, ending, count):
    monkeypatch.setattr(streamed_output, "ROWS_AT_ONCE", 4)
    rows = [{"n": n, "x": n / 3, "w": f"a,{n}" if n < 4 else None} for n in range(count)]
    assert write(tmp_path, f"whole.{ending}", rows)
    assert write(tmp_path, f"streamed.{ending}", iter(rows))
    read = pq.read_table if ending == "parquet" else lambda path: path.read_bytes()
    assert read(tmp_path / f"streamed.{ending}") == read(tmp_path / f"whole.{ending}")


def test_rows_that_do_not_fit_the_first_leave_the_old_file(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(streamed_output, "ROWS_AT_ONCE", 2)
    (tmp_path / "x.parquet").write_text("old")
    assert not write(tmp_path, "x.parquet", iter([1, 2, 2.5]))
    assert 'set `types` to { "x" = "float" }' in capfd.readouterr().err
    assert pq.read_table(tmp_path / "x.partial.parquet")["x"].to_pylist() == [1, 2]
    assert pickle.loads((tmp_path / "x.parquet.kept-1.pickle").read_bytes()) == [2.5]
    assert (tmp_path / "x.parquet").read_text() == "old"
    assert write(tmp_path, "x.parquet", iter([None, None, 2, 2.5]), types={"x": "float"})
    assert pq.read_table(tmp_path / "x.parquet")["x"].to_pylist() == [None, None, 2.0, 2.5]


def test_an_input_that_changes_or_has_a_bad_row_keeps_the_outputs_back(tmp_path):
    script = """
        def main(rows):
            total = sum(row["n"] for row in rows)
            with open("rows.csv", "a") as file:
                file.write("3\\n")
            return {"total": total}
    """
    spec = """
        script = "job.py"
        entry = "main"
        inputs.rows = { path = "rows.csv", stream = true }
        outputs.total = "total.json"
    """
    lay_out(tmp_path, {"job.toml": spec, "job.py": script, "rows.csv": "n\n1\n2\n"})
    expected = "runner: inputs.rows: rows.csv: it has changed during the run\n"
    assert run(tmp_path, RUNNER, "submit", "job.toml") == (1, "", expected)
    assert not (tmp_path / "total.json").exists()

    (tmp_path / "rows.csv").write_text("n\n" + "1\n" * 200_000 + "x\n")
    status, _, errors = run(tmp_path, RUNNER, "submit", "job.toml")
    assert status == 1
    assert "inputs.rows: rows.csv: line 200002, column 'n': 'x' is not a number" in errors
    assert errors.count("File") == errors.count('job.py", line 2')
