"""Python batches of a stream: workers foretell its items, and the real ones are held to that."""

from collections.abc import Iterator, Sequence
from functools import partial

from runner.coordinator.executors.messages import RoundsAnswer, RoundsRequest
from runner.coordinator.executors.python.serving import BatchServer
from runner.coordinator.session.session import Session
from runner.coordinator.sources.rounds import LiveItems
from runner.purity import Identities, Reach, Watch
from runner.purity.streams import StreamCopy, fingerprint
from runner.python_batches.early import EarlyPart, Packed
from runner.reasons import Why


class StreamServer(BatchServer):
    def __init__(
        self, session: Session, early: EarlyPart, stream: LiveItems, start: int, reach: Reach
    ) -> None:
        super().__init__(session, early, (), reach)
        self._copy = None
        # A later fork would find objects and open files in the iterator that nobody has looked at.
        if reach.stream and stream.reached() == start:
            self._copy = StreamCopy(stream.iterable, start, reach.stream, reach.checked)

    def __call__(self, request: RoundsRequest) -> RoundsAnswer:
        if (copy := self._copy) is None:
            return RoundsAnswer(self._pid, obstacle=Why.WORKER_LOST("its process ended"))
        answer = super().__call__(request)
        obstacle = answer.obstacle or copy.obstacle
        # No worker can go back to run the first rounds alone, so an obstacle voids them too.
        return answer._replace(
            obstacle=obstacle,
            is_void=obstacle is not None,
            fingerprints=copy.fingerprints,
            has_ended=copy.has_ended and obstacle is None,
        )

    def _run_rounds(self, request: RoundsRequest, watch: Watch) -> Packed:
        assert self._copy
        items = self._copy.between(request.start, request.stop, watch.unrecorded)
        dumps = partial(self._copy.dumps, identities=self._reach.identities)
        return self._early.run(items, dumps, watch, is_lean=request.is_lean)


def foretold(
    stream: LiveItems, fingerprints: Sequence[int], checked: Identities
) -> Iterator[object]:
    """The real items, for as long as they are those that a worker has had."""
    for expected, item in zip(fingerprints, stream.take(), strict=False):
        if fingerprint(item, checked) != expected:
            stream.put_back(item)
            return
        yield item
