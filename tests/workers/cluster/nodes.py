"""A real Ray cluster of several nodes on loopback, for tests to join and to damage.

It is held by a process of its own, so that Ray stays out of the tests' process.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, Self

from runner.workers.cluster.environment import embedded_environment
from runner.workers.cluster.keeper import keep
from runner.workers.cluster.launch import make_folder

ROOT = Path(__file__).parents[3]
CLIENT_SETTINGS = [
    "RAY_AUTH_MODE",
    "RAY_AUTH_TOKEN",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER",
    "RAY_TMPDIR",
]
# Ray would take some 20 seconds to notice a killed node. A slow node has as long as ever to answer.
_QUICK_HEALTH_CHECKS = {
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "200",
}


class Nodes:
    """`count` nodes with one CPU each. Their workers have `variables`, and can import `tests`.

    A client joins at `address`, with `environment` added to its own. `ids` starts with the head,
    which is also the node that clients attach to.
    """

    def __init__(self, count: int = 3, **variables: str) -> None:
        folder = make_folder()
        environment = (
            embedded_environment(folder) | _QUICK_HEALTH_CHECKS | {"PYTHONPATH": str(ROOT)}
        )
        environment.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
        self.environment = {name: environment[name] for name in CLIENT_SETTINGS}
        self._process = subprocess.Popen(
            [sys.executable, "-m", "tests.workers.cluster.nodes", str(os.getpid()), folder],
            env=environment,
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.session = self._process.pid
        self.ids: list[str] = []
        for _ in range(count):
            self.add(**variables)
        self.address = self._ask("address")

    def add(self, **environment: str) -> str:
        """Start a node, with more environment variables for its workers, and return its id."""
        self.ids.append(self._ask("add", environment))
        return self.ids[-1]

    def kill(self, node: str) -> None:
        self._ask("kill", node)
        self.ids.remove(node)

    def kill_gcs(self) -> None:
        """Kill the head's control process alone, which leaves its clients waiting."""
        self._ask("kill_gcs")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.communicate()

    def _ask(self, *request: object) -> str:
        assert self._process.stdin
        assert self._process.stdout
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return str(json.loads(self._process.stdout.readline()))


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    from ray.cluster_utils import Cluster

    cluster = Cluster(shutdown_at_exit=False)
    nodes: dict[str, Any] = {}
    for line in sys.stdin:
        reply = None
        match json.loads(line):
            case ["add", environment]:
                node = cluster.add_node(
                    num_cpus=1, resources={"TPU": 0}, include_dashboard=False, env_vars=environment
                )
                nodes[node.node_id] = node
                reply = node.node_id
            case ["kill", node_id]:
                cluster.remove_node(nodes.pop(node_id), allow_graceful=False)
            case ["kill_gcs"]:
                cluster.head_node.kill_gcs_server()
            case ["address"]:
                reply = cluster.address
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    keep(_serve, int(sys.argv[1]), Path(sys.argv[2]))
