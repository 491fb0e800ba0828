"""The program that runs Python batches on a node. It forks a worker for each loop's copy."""

import os
import pickle
import socket
import tempfile
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.executors.messages import RoundsAnswer, RoundsRequest
from runner.coordinator.executors.python.copies.cargo import unpack
from runner.coordinator.executors.python.copies.libraries import import_all
from runner.coordinator.executors.python.dividing import PieceServer
from runner.coordinator.executors.python.nodes import Manifest
from runner.coordinator.executors.python.reads import InputRecorder
from runner.coordinator.executors.python.serving import BatchServer
from runner.coordinator.sources.pieces import PieceReader
from runner.hidden.processes import channel_to_starter
from runner.purity import Untransportable
from runner.purity.asides import FiltersTouched
from runner.reasons import Why
from runner.workers.forks import ForkPlace
from runner.workers.hosts import HostLoad, Interruption

_POLL_SECONDS = 0.01


def main(scratch: str) -> None:
    channel, request = channel_to_starter(), None
    place: ForkPlace[RoundsRequest, RoundsAnswer] | None = None
    with suppress(EOFError):
        while True:
            for message in channel.receive(_POLL_SECONDS):
                if isinstance(message, HostLoad):
                    if place:
                        place.close()
                    place = _place_for(pickle.loads(message.parts[0]), message.parts[1], scratch)
                elif place and isinstance(message, RoundsRequest):
                    place.submit(request := message, lambda _, answer: channel.send(answer))
                elif place and request and isinstance(message, Interruption):
                    place.cancel(request)
            if place:
                place.tend()


def _place_for(
    manifest: Manifest, data: memoryview, scratch: str
) -> ForkPlace[RoundsRequest, RoundsAnswer]:
    import_all(manifest.label.modules)
    root = enter_folder(manifest.folder, manifest.files, scratch)
    return ForkPlace(1, partial(_start, manifest, data, root), nullcontext)


def enter_folder(folder: str, files: dict[str, bytes], scratch: str) -> str:
    """Enter the script's working folder, or a copy. Gives what stands for the root, if anything."""
    with suppress(OSError):
        if all(Path(name).read_bytes() == content for name, content in files.items()):
            os.chdir(folder)
            return ""
    root = os.path.realpath(tempfile.mkdtemp(dir=scratch))
    for name, content in files.items():
        Path(root + name).parent.mkdir(parents=True, exist_ok=True)
        Path(root + name).write_bytes(content)
    os.makedirs(root + folder, exist_ok=True)
    os.chdir(root + folder)
    return root


class _NodeServer:
    """A library that fills a cache may touch the warning filters, so that warnings show afresh.

    The script's caches are full, so a first batch that did so runs again.
    """

    def __init__(self, server: BatchServer) -> None:
        self._server, self._is_warm = server, False

    def __call__(self, request: RoundsRequest) -> RoundsAnswer:
        answer, was_warm, self._is_warm = self._server(request), self._is_warm, True
        if was_warm or FiltersTouched.__name__.encode() not in answer.recording:
            return answer
        again = self._server(request)
        return again._replace(inputs=answer.inputs + again.inputs)


def _start(
    manifest: Manifest, data: memoryview, root: str
) -> Callable[[RoundsRequest], RoundsAnswer]:
    session = Coordinator(manifest.settings, reports=manifest.reports)
    session.become_worker()
    try:
        copy = unpack(session, manifest.label, data, root)
        kind = PieceServer if isinstance(copy.shown, PieceReader) else BatchServer
        return _NodeServer(kind(session, *copy, InputRecorder(root)))
    except Exception as error:
        cause = (
            error if isinstance(error, Untransportable) else f"the copy cannot be loaded: {error!r}"
        )
        obstacle = Why.UNFIT_NODE(socket.gethostname(), cause)
        return lambda _: RoundsAnswer(os.getpid(), obstacle=obstacle, is_void=True, is_last=True)


if __name__ == "__main__":
    # Under its own name, since the checks know runner's code by that, and a copy takes this one.
    with tempfile.TemporaryDirectory(prefix="runner-") as scratch:
        import_module("runner.coordinator.host").main(scratch)
