"""The commands of docs/clusters.md, as written, on three nodes and a laptop, and what may go wrong.

Run by `make test-hosts`. Only the host that submits a job has its files.
"""

import json
import os
import re
import shutil
import time
import zipfile
from contextlib import closing, contextmanager
from importlib import import_module

import pytest

from runner.cli.tracking import PROGRESS_FILE
from tests.loader.harness import lay_out
from tests.trials.network import ADDRESSES, Network
from tests.trials.work import copy_jobs, expected, percent_done, progress_in, words, write_input
from tests.workers.cluster.nodes import ROOT
from tests.workers.cluster.watching import eventually

KINDS = "kernel", "batches", "sweep", "rows"
GIGABYTES = float(os.environ.get("RUNNER_TRIAL_GIGABYTES", 2))
HEAD = ADDRESSES["head"]
PAGE = (ROOT / "docs/clusters.md").read_text()
STARTING, DETACHING, SBATCH = (
    block.replace("HEAD", HEAD).replace("SECRET", os.urandom(16).hex())
    for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
)
EVERYWHERE, ON_HEAD, ON_NODE, SUBMIT = re.split(r"# On .*\n", STARTING)[1:]
SERVER = DETACHING.partition("\n")[0]


class Site(Network):
    def __init__(self, folder):
        super().__init__(folder)
        self.head, self.one, self.two, self.laptop = self.hosts.values()
        self.nodes = self.head, self.one, self.two
        for host in self.hosts.values():
            host.profile = EVERYWHERE

    def start_ray(self):
        self.head.run(ON_HEAD)
        self.one.run(ON_NODE)
        self.two.run(ON_NODE)

    def restart_ray(self):
        for host in self.nodes:
            self.restart(host)
        self.start_ray()

    def living(self):
        count = "import ray; ray.init('auto'); print(sum(n['Alive'] for n in ray.nodes()))"
        return int(self.head.run(f'python -c "{count}"'))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with closing(Site(tmp_path_factory.mktemp("hosts"))) as site:
        for host in site.hosts.values():
            assert "default" not in host.run("ip route")
        write_input(site.shared / "rows")
        site.start_ray()
        yield site


def fresh_jobs(host, kind):
    shutil.rmtree(folder := host.home / "job", ignore_errors=True)
    copy_jobs(folder, kind)
    shutil.copy(folder / f"{kind}.toml", folder / "job.toml")
    return folder


@contextmanager
def under_way(site, kind, seconds=30):
    """The block starts once every node has a worker. Gives the file of what runner says."""
    folder = fresh_jobs(site.one, kind)
    command = " ".join([SUBMIT.strip(), *words(kind, seconds)[1:]])
    command += " --set inputs.sales=/tmp/shared/rows" if kind == "rows" else ""
    job = site.one.start(f"cd job; {PROGRESS_FILE}=progress {command} >printed 2>said")
    eventually(lambda: job.poll() is not None or progress_in(folder / "progress", kind))
    eventually(lambda: job.poll() is not None or all(host.has_worker() for host in site.nodes))
    assert job.poll() is None, (folder / "said").read_text()
    yield folder / "said"
    assert job.wait(600) == 0, (folder / "said").read_text()
    assert tuple((folder / n).read_bytes() for n in ["printed", "result.csv"]) == expected(kind)


def test_the_command_as_written(site):
    folder = fresh_jobs(site.one, "sweep")
    status, printed, said = site.one.attempt(f"cd job; {SUBMIT}")
    assert (status, said) == (0, "")
    assert (printed.encode(), (folder / "result.csv").read_bytes()) == expected("sweep")


def test_a_stream_that_the_nodes_lack_is_read_by_the_submitter(site):
    folder = fresh_jobs(site.one, "rows")
    flags = " ".join(words("rows", 6)[1:])
    status, printed, said = site.one.attempt(f"cd job; {SUBMIT.strip()} {flags}")
    assert status == 0, said
    assert "runs on this machine" in said
    assert (printed.encode(), (folder / "result.csv").read_bytes()) == expected("rows")


@pytest.mark.parametrize("ending", ["parquet", "csv"])
def test_a_large_input_passes_through_no_large_process(site, ending, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    streams = import_module("streams")
    streams.make_data(site.shared / ending, ending, GIGABYTES * 1e9)
    spec = streams.SPEC.format(ending).replace(f'"{ending}/', f'"/tmp/shared/{ending}/')
    # The method changes no region's name, but leaves the loop to Python batches, on the nodes.
    on_nodes = streams.JOB.replace('sale["region"]', 'sale["region"].lower()')
    lay_out(site.laptop.home, {"job.toml": spec, "job.py": streams.JOB})
    plain, written = site.laptop.start("runner submit --plain job.toml"), set()
    for script, flags in (streams.JOB, ""), (on_nodes, "--eager"):
        lay_out(site.one.home, {"job.toml": spec, "job.py": script})
        job, peak = site.one.start(f"{SUBMIT.strip()} --report report.json {flags}"), 0
        while job.poll() is None:
            peak = max(peak, *(host.largest_process() for host in site.nodes))
            time.sleep(1)
        assert job.returncode == 0
        report = json.loads((site.one.home / "report.json").read_text())
        (loop,) = report["loops"]
        print(f"\n{ending}: {peak / 1e6:.0f} MB, {loop['rounds']}, {report['workers']}")
        assert peak < 500e6
        if script is on_nodes:
            assert loop["local_reason"] is None
            assert loop["bytes_returned"]
            assert loop["in_python_batches"] > 0.9 * loop["rounds"]["python"]
        written.add((site.one.home / "revenue.json").read_bytes())
    assert plain.wait() == 0
    shutil.rmtree(site.shared / ending)
    assert written == {(site.laptop.home / "revenue.json").read_bytes()}


@pytest.mark.parametrize("kind", KINDS)
def test_a_node_is_killed(site, kind):
    with under_way(site, kind, 15) as said:
        site.two.crash()
    assert said.read_text() == ""
    site.restart(site.two)
    site.two.run(ON_NODE)


@pytest.mark.parametrize("kind", KINDS)
def test_a_node_is_cut_off_for_a_while(site, kind):
    with under_way(site, kind, 15) as said:
        site.cut_off(site.two)
        time.sleep(12)
        site.reconnect(site.two)
    assert said.read_text() == ""


def test_a_node_that_ray_gave_up_returns_to_the_same_run(site):
    with under_way(site, "sweep", 300) as said:
        site.cut_off(site.two)
        eventually(lambda: time.sleep(5) or site.living() == 2)
        site.reconnect(site.two)
        eventually(lambda: not site.two.has_worker())
        site.two.run(ON_NODE)
        eventually(site.two.has_worker)
    assert said.read_text() == ""


def test_links_are_slow(site):
    for host in site.head, site.two:
        site.delay(host, 25, 5)
    connect = f"import socket; socket.create_connection(('{HEAD}', 6379), 30)"
    timing = f'python -m timeit -n 1 -r 3 -u msec "{connect}"'
    assert float(re.search(r"3: (\S+) msec", site.two.run(timing))[1]) > 80
    try:
        for kind in KINDS:
            with under_way(site, kind, 3 if kind == "kernel" else 15) as said:
                pass
            assert said.read_text() == ""
    finally:
        for host in site.head, site.two:
            site.reconnect(host)


def test_the_head_dies_under_an_attached_job(site):
    with under_way(site, "batches", 80) as said:
        site.head.crash()
    site.restart_ray()
    assert "the head node has not answered" in said.read_text()


def detach(site, *flags):
    return site.laptop.run(f"{SERVER}; cd job; runner submit --detach {' '.join(flags)}").strip()


def ask(site, command):
    return site.laptop.attempt(f"{SERVER}; runner {command}")


def test_detaching_as_written(site):
    fresh_jobs(site.laptop, "sweep")
    status, printed, said = site.laptop.attempt(f"cd job; {DETACHING}")
    assert status == 0, printed + said
    landed = site.head.home / re.search("will be in ~/(.*) on the head", said)[1]
    assert printed.encode().endswith(expected("sweep")[0])
    assert landed.read_bytes() == expected("sweep")[1]


@pytest.mark.parametrize("kind", ["sweep", "batches"])
def test_a_detached_job_outlives_its_submitter_and_resumes_after_all_else(site, kind):
    fresh_jobs(site.laptop, kind)
    flags = *words(kind, 60), f"--checkpoint saved-{kind} --checkpoint-every 1"

    def start_and_reach(percent):
        job = detach(site, *flags)
        site.restart(site.laptop)
        eventually(lambda: (percent_done(ask(site, f"status {job}")[1], kind) or 0) >= percent)
        return job

    job = start_and_reach(10)
    again = site.laptop.attempt(f"{SERVER}; cd job; runner submit --detach {' '.join(flags)}")
    assert again == (2, "", f"runner: the job {job} has this checkpoint, and is still running\n")
    assert ask(site, f"cancel {job}") == (0, f"{job} cancelled\n", "")
    eventually(lambda: not any(host.has_worker() for host in site.nodes))

    job = start_and_reach(50)
    follower = site.laptop.start(f"{SERVER}; runner logs --follow {job} >{job} 2>&1")
    followed = site.laptop.home / job
    eventually(lambda: followed.exists() and "entrypoint" in followed.read_text())
    site.head.crash()
    assert follower.wait(10) == 2
    site.restart_ray()
    assert "there is no job" in ask(site, f"status {job}")[2]

    home = site.head.home / "runner-jobs" / job.rpartition("-")[0]
    assert list(home.glob("saved-*/*.sqlite" if kind == "sweep" else "saved-*/*.checkpoint"))
    status, log, _ = ask(site, f"logs --follow {detach(site, *flags)}")
    assert status == 0, log
    assert not list(home.glob("saved-*/*.unused-*")), log
    assert kind != "sweep" or int(re.search(r"resuming with (\d+) of 80", log)[1]) >= 35
    assert log.encode().endswith(expected(kind)[0])
    assert (home / "result.csv").read_bytes() == expected(kind)[1]


def test_requirements_reach_every_node_and_a_missing_one_is_named(site):
    folder = fresh_jobs(site.laptop, "sweep")
    with zipfile.ZipFile(folder / "own-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("own.py", "RATE = 7")
        wheel.writestr("own-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: own\nVersion: 1\n")
        wheel.writestr("own-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("own-1.dist-info/RECORD", "")
    script = """
        import own, socket, time
        def point(a, b, pause):
            time.sleep(1)
            print(own.RATE, "on", socket.gethostname())
            return {"result": a}
    """
    lay_out(folder, {"loops.py": script})
    job = detach(site, "job.toml", """--set 'requirements=["own-1-py3-none-any.whl"]'""")
    status, log, said = ask(site, f"logs --follow {job}")
    assert status == 0, log + said
    assert set(re.findall(r"7 on (\w+)", log)) == {"head", "one", "two"}

    job = detach(site, "job.toml", """--set 'requirements=["not-to-be-had"]'""")
    status, _, said = ask(site, f"logs --follow {job}")
    assert status == 1
    assert "No matching distribution found for not-to-be-had" in said


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("runner status nothing", "there is no job 'nothing'"),
        ("RAY_AUTH_TOKEN=stale runner status", "token is missing or wrong"),
        ("unset RAY_AUTH_TOKEN; runner logs any", "token is missing or wrong"),
        ("runner status --cluster head:6379", "dashboard port"),
        ("runner cancel any --cluster two:8265", "dashboard port"),
    ],
)
def test_a_mistake_is_named_within_ten_seconds(site, command, cause):
    site.cut_off(site.two)
    status, _, said = site.laptop.attempt(f"{SERVER}; {command}", seconds=10)
    site.reconnect(site.two)
    assert (status, said.count("\n")) == (2, 1)
    assert cause in said


SLURM = """
ClusterName=trial
SlurmctldHost=head
AuthInfo=socket=/tmp/munge.socket
StateSaveLocation=/tmp/slurm
SlurmdSpoolDir=/tmp/slurmd
SlurmctldPidFile=/tmp/slurmctld.pid
SlurmdPidFile=/tmp/slurmd.pid
SlurmctldLogFile=/tmp/slurmctld.log
SlurmdLogFile=/tmp/slurmd.log
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
NodeName=head,one,two CPUs=1
PartitionName=all Nodes=ALL Default=YES
"""


def test_the_slurm_recipe(site):
    key = os.urandom(64)
    for host in site.nodes:
        site.restart(host)
        lay_out(host.disk, {"slurm.conf": SLURM, "munge.key": key})
        host.profile = "export SLURM_CONF=/tmp/slurm.conf"
        files = [f"--{name}-file=/tmp/munge.{name}" for name in ["key", "pid", "log", "seed"]]
        host.run(f"munged --force --socket=/tmp/munge.socket {' '.join(files)}")
        host.run(
            "mkdir /tmp/slurmd; slurmctld; slurmd"
            if host is site.head
            else "mkdir /tmp/slurmd; slurmd"
        )
    folder = fresh_jobs(site.head, "sweep")
    shutil.copytree(ROOT / "deploy", folder / "deploy")
    waiting = "SBATCH_WAIT=1 SBATCH_OUTPUT=printed SBATCH_ERROR=said"
    job = site.head.start(f"cd job; {waiting} {SBATCH.strip()} --set params.pause=0.5")
    eventually(lambda: job.poll() is not None or all(host.has_worker() for host in site.nodes))
    assert job.poll() is None, (folder / "said").read_text()
    assert job.wait(300) == 0, (folder / "said").read_text()
    assert tuple((folder / n).read_bytes() for n in ["printed", "result.csv"]) == expected("sweep")
    for host in site.nodes:
        eventually(lambda host=host: "raylet" not in host.run("ps -eo comm"))
