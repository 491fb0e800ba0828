"""Wait for outcomes and conditions, and look at processes and their sockets through /proc."""

import contextlib
import ipaddress
import os
import struct
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

from runner.workers.cluster.calls import Finished, Outcome, RemoteCall
from runner.workers.cluster.client import Cluster

T = TypeVar("T")

GIVE_UP_SECONDS = 90
"""Turns a hang into a failure. No test depends on anything being quick."""


def eventually(condition: Callable[[], T]) -> T:
    give_up = time.monotonic() + GIVE_UP_SECONDS
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.02)
    return result


class Submission:
    """A submitted call. A second outcome would raise in `done`, and so lose the cluster."""

    def __init__(self, cluster: Cluster, call: RemoteCall) -> None:
        self._future = Future[Outcome]()
        self.ticket = cluster.submit(call, self._future.set_result)

    def outcome(self) -> Outcome:
        return self._future.result(GIVE_UP_SECONDS)

    def finished(self) -> Finished:
        outcome = self.outcome()
        assert isinstance(outcome, Finished), outcome
        return outcome


def is_alive(pid: int) -> bool:
    fields = _status(pid)
    return bool(fields) and fields[0] != "Z"


def session_members(session: int) -> set[int]:
    return {pid for pid in _pids() if _status(pid)[3:4] == [str(session)] and is_alive(pid)}


def parent(pid: int) -> int:
    return int(_status(pid)[1])


def children(parent: int) -> set[int]:
    return {pid for pid in _pids() if _status(pid)[1:2] == [str(parent)]}


def command_line(pid: int) -> list[str]:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text().split("\0")[:-1]
    return []


def gateways(client: int) -> dict[int, Path]:
    """The session and the folder of each gateway that the process `client` has started."""
    commands = {pid: command_line(pid) for pid in _pids() if _status(pid)[3:4] == [str(pid)]}
    return {
        pid: Path(command[-1])
        for pid, command in commands.items()
        if "runner.workers.cluster.gateway" in command and command[-2] == str(client)
    }


def compilers(cache: Path) -> set[int]:
    """The hidden forks of the runs that were given this cache. Each leads its own session."""
    found = set()
    for pid in _pids():
        if "submit" in command_line(pid) and _status(pid)[3:4] == [str(pid)]:
            with contextlib.suppress(OSError):
                if f"RUNNER_CACHE_DIR={cache}\0" in Path(f"/proc/{pid}/environ").read_text():
                    found.add(pid)
    return found


def socket_addresses(pids: Iterable[int]) -> set[str]:
    """The address to which each TCP or UDP socket of these processes is bound."""
    links = set()
    for pid in pids:
        for descriptor in Path(f"/proc/{pid}/fd").glob("*"):
            with contextlib.suppress(OSError):
                links.add(os.readlink(descriptor))
    tables = [Path("/proc/net", name) for name in ["tcp", "tcp6", "udp", "udp6"]]
    rows = [
        line.split() for table in tables if table.exists() for line in table.read_text().split("\n")
    ]
    return {_decode(row[1]) for row in rows if row and f"socket:[{row[9]}]" in links}


def _decode(endpoint: str) -> str:
    words = struct.iter_unpack(">I", bytes.fromhex(endpoint.partition(":")[0]))
    address = ipaddress.ip_address(b"".join(struct.pack("=I", word) for (word,) in words))
    return str(getattr(address, "ipv4_mapped", None) or address)


def _pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdecimal()]


def _status(pid: int) -> list[str]:
    """A process's state, parent, group, session and so on; nothing if it is gone."""
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return []
