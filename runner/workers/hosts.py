"""In a Ray actor: the process that runs its Python batches.

The actor has Ray's threads, hash seed and environment, so it only passes messages to a *host*. The
host lasts from loop to loop, which keeps its libraries loaded, and answers each request once.
"""

import ctypes
import signal
import time
from collections.abc import Mapping
from typing import NamedTuple

from runner.hidden.processes import HiddenProcess
from runner.hidden.status import FROZEN_SECONDS, FreezeWatch
from runner.isolation import clean_environment

_ATTEMPTS = 2
_POLL_SECONDS = 0.02


class HostCall(NamedTuple):
    program: str
    """The host's module."""
    variables: dict[str, str | None]
    """To be set in its environment as it starts, or, with None, not to be."""
    load: tuple[int, ...]
    """The handles of what it needs for this loop."""
    request: object


class HostLoad(NamedTuple):
    parts: list[memoryview]


class Interruption:
    """The request under way is no longer wanted."""


class _HostProcess:
    def __init__(self, call: HostCall) -> None:
        self.kind = call.program, call.variables
        variables = {**clean_environment(), **call.variables}
        environment = {name: value for name, value in variables.items() if value is not None}
        self._process = HiddenProcess[object, object](call.program, environment)
        self._loaded: tuple[int, ...] = ()

    def ask(self, call: HostCall, shared: Mapping[int, memoryview], stop: ctypes.c_int64) -> object:
        """Raises EOFError if the host has died, or has been frozen."""
        channel, watch = self._process.channel, FreezeWatch(self._process.pid)
        if call.load != self._loaded:
            channel.send(HostLoad([shared[handle] for handle in call.load]))
            self._loaded = call.load
        channel.send(call.request)
        is_wanted = True
        while not (answers := channel.receive(_POLL_SECONDS)):
            if stop.value and is_wanted:
                is_wanted = False
                channel.send(Interruption())
            if channel.silence > FROZEN_SECONDS:
                channel.silence = 0
                if watch.is_frozen():
                    raise EOFError
        return answers[0]

    def end(self) -> None:
        self._process.send_signal(signal.SIGCONT)
        self._process.channel.hang_up()


_hosts: list[_HostProcess] = []


def run(
    call: HostCall, shared: Mapping[int, memoryview], stop: ctypes.c_int64
) -> tuple[object, float]:
    """Gives the host's answer, or None if there is none to be had, and the seconds taken."""
    began = time.perf_counter()
    if _hosts and _hosts[0].kind != (call.program, call.variables):
        _hosts.pop().end()
    for _ in range(_ATTEMPTS):
        _hosts[:] = _hosts or [_HostProcess(call)]
        try:
            return _hosts[0].ask(call, shared, stop), time.perf_counter() - began
        except EOFError:
            _hosts.pop().end()
    return None, time.perf_counter() - began
