"""Start a Ray on this machine, or join the user's, or say quickly why not."""

import os
import socket

import ray

from runner.errors import RunnerError
from runner.workers.cluster.address import AUTO, split_address
from runner.workers.cluster.waiting import within
from runner.workers.cores import usable_cores

_REACH_SECONDS = 3


def start(workers: int | None, cpus_each: int) -> None:
    """This is quiet and private only together with `embedded_environment`."""
    ray.init(
        address="local",
        num_cpus=workers * cpus_each if workers else max(usable_cores(), cpus_each),
        num_gpus=0,
        resources={"TPU": 0},  # or a node with TPUs asks a metadata service about them
        include_dashboard=False,
        log_to_driver=False,
    )


def join(where: str, seconds: float) -> None:
    address = (os.environ.get("RAY_ADDRESS") or AUTO) if where == AUTO else where
    if address != AUTO:
        _check_reachable(address)
    try:
        within(seconds, lambda: ray.init(address=address, log_to_driver=False))
    except TimeoutError as error:
        raise RunnerError(
            f"cannot join a Ray cluster at {address} in {seconds:g} seconds: check that this "
            "is the head's GCS port, and that this machine is one of the cluster's nodes"
        ) from error
    except Exception as error:
        if address == AUTO and isinstance(error, ConnectionError):
            raise RunnerError(
                "found no running Ray cluster: start one with `ray start --head`, or give "
                f"HOST:PORT ({error})"
            ) from error
        raise RunnerError(f"cannot join the Ray cluster at {address}: {error}") from error


def _check_reachable(address: str) -> None:
    host_and_port = split_address(address)
    try:
        within(_REACH_SECONDS, lambda: socket.create_connection(host_and_port).close())
    except OSError as error:
        cause = error.strerror or f"no answer in {_REACH_SECONDS} seconds"
        raise RunnerError(f"cannot reach a Ray cluster at {address}: {cause}") from error
