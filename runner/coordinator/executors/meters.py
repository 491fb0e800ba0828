"""Shows how far a stay outside Python has got, on the script's own bar or on runner's line."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from runner.coordinator.session.session import Session
from runner.coordinator.session.tallies import LoopTally
from runner.coordinator.sources.rounds import ENDLESS, RoundSource


@contextmanager
def meter(
    session: Session, source: RoundSource, tally: LoopTally, end: int
) -> Iterator[Callable[[int], None]]:
    """Gives what to call with the number of rounds that are done."""
    if source.has_bar:
        yield source.advanced
        return
    title = f"{tally.file.rpartition('/')[2]}:{tally.line}"
    with session.progress.task(title, None if end == ENDLESS else end) as task:
        yield lambda done: task.update(done=done, workers=session.workers, replays=tally.replayed)
