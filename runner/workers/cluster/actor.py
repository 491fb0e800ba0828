"""The Ray actor that runs calls in a worker's process.

This module travels to the workers by value, and only builtin types pass in and out of the actor.
A node with another version of runner, or with none, can therefore still say so.
"""

import ctypes
import os
import pickle
import pkgutil
import socket
import threading
import traceback

import ray

CONTROL = "control"
"""The concurrency group whose thread answers while a call runs."""
_LARGE_BUFFER = 1 << 16

Introduction = tuple[str, int, str, dict[str, str]]
"""A worker's host, process id, node id and fingerprint."""
Reply = list[pickle.PickleBuffer] | str
"""The pickled result followed by its large buffers, or a traceback."""


class Actor:
    def __init__(self, environment: dict[str, str]) -> None:
        os.environ.update(environment)
        self._lock = threading.Lock()
        self._stops: dict[int, ctypes.c_int64] = {}

    def introduce(self) -> Introduction:
        try:
            traits = pkgutil.resolve_name("runner.workers.cluster.fingerprint:fingerprint")()
        except Exception as error:
            traits = {"runner version": f"unknown ({error})"}
        return socket.gethostname(), os.getpid(), ray.get_runtime_context().get_node_id(), traits

    def run(
        self,
        attempt: int,
        function: str,
        payload: memoryview,
        shared: "dict[int, ray.ObjectRef[memoryview]]",
    ) -> Reply:
        stop = self._begin(attempt)
        if stop.value:
            return "stopped before it began"
        try:
            views = {
                handle: memoryview(ray.get(ref)).toreadonly() for handle, ref in shared.items()
            }
            return _pickle(pkgutil.resolve_name(function)(pickle.loads(payload), views, stop))
        except BaseException:  # SystemExit too, which would end the worker
            return traceback.format_exc()

    @ray.method(concurrency_group=CONTROL)
    def stop(self, attempt: int) -> None:
        with self._lock:
            self._stops.setdefault(attempt, ctypes.c_int64()).value = 1

    @ray.method(concurrency_group=CONTROL)
    def ping(self) -> None:
        """Does nothing: that the call returns shows that the worker is alive."""

    def _begin(self, attempt: int) -> ctypes.c_int64:
        """A request to stop may arrive before or after its attempt. Attempt numbers only rise."""
        with self._lock:
            self._stops = {later: flag for later, flag in self._stops.items() if later >= attempt}
            return self._stops.setdefault(attempt, ctypes.c_int64())


def _pickle(value: object) -> list[pickle.PickleBuffer]:
    large: list[pickle.PickleBuffer] = []

    def keep_in_stream(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _LARGE_BUFFER:
            return True
        large.append(pickle.PickleBuffer(buffer.raw()))
        return False

    stream = pickle.dumps(value, protocol=5, buffer_callback=keep_in_stream)
    return [pickle.PickleBuffer(stream), *large]
