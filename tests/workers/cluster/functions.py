"""Functions for the tests to call on workers. Files on the shared disk carry their signals."""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from runner.workers.cluster.calls import RemoteCall

Shared = Mapping[int, memoryview]
_calls_here: list[None] = []


def call(
    name: str, payload: object = None, shared: tuple[int, ...] = (), deadline: float | None = None
) -> RemoteCall:
    return RemoteCall(f"tests.workers.cluster.functions:{name}", payload, shared, deadline)


def echo(payload: object, shared: Shared, stop: ctypes.c_int64) -> object:
    return payload


def count_calls(payload: None, shared: Shared, stop: ctypes.c_int64) -> int:
    _calls_here.append(None)
    return len(_calls_here)


def describe_shared(payload: None, shared: Shared, stop: ctypes.c_int64) -> object:
    return {
        handle: (bytes(view), view.readonly, np.frombuffer(view, np.uint8).ctypes.data % 8)
        for handle, view in shared.items()
    }


def environment(payload: None, shared: Shared, stop: ctypes.c_int64) -> object:
    return dict(os.environ)


def divide(payload: int, shared: Shared, stop: ctypes.c_int64) -> float:
    return 1 / payload


def leave(payload: None, shared: Shared, stop: ctypes.c_int64) -> None:
    sys.exit(3)


def return_unpicklable(payload: None, shared: Shared, stop: ctypes.c_int64) -> object:
    return lambda: None


def crash(payload: None, shared: Shared, stop: ctypes.c_int64) -> None:
    os.kill(os.getpid(), signal.SIGKILL)


def hold(folder: Path, shared: Shared, stop: ctypes.c_int64) -> int:
    """Leave PID.held in `folder`, and wait for a file "go", or for `stop`: then leave "stopped"."""
    (folder / f"{os.getpid()}.held").touch()
    while not (folder / "go").exists():
        if stop.value:
            (folder / "stopped").touch()
            break
        time.sleep(0.01)
    return sum(view.nbytes for view in shared.values())


def holders(folder: Path) -> set[int]:
    """The workers that have begun to `hold` in `folder`."""
    return {int(path.stem) for path in folder.glob("*.held")}
