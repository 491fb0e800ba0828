"""The ways to name a cluster, and what a job asks of its workers."""

from typing import NamedTuple

from runner.errors import RunnerError

EMBEDDED = "embedded"
AUTO = "auto"


class WorkerNeeds(NamedTuple):
    cpus: int = 1
    memory: int | None = None
    """In bytes. Like `cpus`, it is reserved for each worker, and not enforced."""
    wait: float | None = None
    """In place of `Timeouts.any_worker`."""


class AddressWithNeeds(str):
    """Stands where an address would, for a job whose spec says more of its workers."""

    needs = WorkerNeeds()

    @staticmethod
    def of(address: str, needs: WorkerNeeds) -> str:
        named = AddressWithNeeds(address)
        named.needs = needs
        return named


def needs_of(address: str) -> WorkerNeeds:
    return address.needs if isinstance(address, AddressWithNeeds) else WorkerNeeds()


def split_address(address: str) -> tuple[str, int]:
    """Split HOST:PORT, where an IPv6 host stands in brackets."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise RunnerError(
            f'"{address}" is not a cluster: give "{EMBEDDED}", "{AUTO}", or the head\'s HOST:PORT'
        )
    return host.strip("[]"), int(port)
