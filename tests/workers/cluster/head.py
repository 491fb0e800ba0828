"""A head that `ray start` makes on loopback, with its job server and, if asked, an autoscaler."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from runner.workers.cluster.environment import embedded_environment
from runner.workers.cluster.keeper import keep
from runner.workers.cluster.launch import make_folder
from tests.workers.cluster.nodes import CLIENT_SETTINGS, ROOT
from tests.workers.cluster.watching import eventually

BIN = Path(sys.executable).parent


class Head:
    """`folder` is its HOME. A client adds `environment` to its own.

    With a `node_type`, Ray's fake provider starts such nodes as processes on this machine.
    """

    def __init__(self, cpus, node_type=None, **variables):
        self.folder = make_folder()
        environment = embedded_environment(self.folder) | variables
        environment.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
        environment |= {"PATH": f"{BIN}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}
        self.environment = {name: environment[name] for name in CLIENT_SETTINGS}
        gcs, jobs, client = _free_ports(3)
        self.address, self.url = f"127.0.0.1:{gcs}", f"http://127.0.0.1:{jobs}"
        flags = [
            *(f"--port={gcs}", f"--dashboard-port={jobs}", f"--ray-client-server-port={client}"),
            *("--dashboard-agent-listen-port=0", "--min-worker-port=0", "--max-worker-port=0"),
            *(f"--num-cpus={cpus}", "--num-gpus=0", '--resources={"TPU": 0}'),
        ]
        if node_type:
            config = self.folder / "autoscaler.json"
            config.write_text(json.dumps(_autoscaler(self.address, cpus, node_type)))
            flags.append(f"--autoscaling-config={config}")
            environment |= {"RAY_FAKE_CLUSTER": "1", "AUTOSCALER_UPDATE_INTERVAL_S": "1"}
        log = self.folder / "start.log"
        with log.open("w") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(os.getpid()), self.folder, *flags],
                env=environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            self.session = self._process.pid
        with log.open() as said:  # The keeper removes the file if Ray fails.
            lines = []
            eventually(
                lambda: (
                    lines.extend(said)
                    or "--block" in "".join(lines)
                    or self._process.poll() is not None
                )
            )
            assert self._process.poll() is None, "".join(lines)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()


def _free_ports(count):
    with ExitStack() as held:
        ports = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [port.getsockname()[1] for port in ports]


def _autoscaler(address, cpus, node_type):
    return {
        "cluster_name": "fake",
        "max_workers": 8,
        "idle_timeout_minutes": 0.1,
        "upscaling_speed": 10,
        "provider": {
            "type": "fake_multinode",
            "gcs_address": address,
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
        },
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": {"resources": {"CPU": cpus}, "node_config": {}, "max_workers": 0},
            "node": {"resources": node_type, "node_config": {}, "min_workers": 0, "max_workers": 8},
        },
        **{name: {} for name in ["auth", "docker", "file_mounts"]},
        **{
            name: []
            for name in [
                *("initialization_commands", "setup_commands", "cluster_synced_files"),
                *("head_setup_commands", "worker_setup_commands"),
                *("head_start_ray_commands", "worker_start_ray_commands"),
            ]
        },
    }


if __name__ == "__main__":
    command = [BIN / "ray", "start", "--head", "--block", *sys.argv[3:]]
    keep(lambda: subprocess.run(command), int(sys.argv[1]), Path(sys.argv[2]))
