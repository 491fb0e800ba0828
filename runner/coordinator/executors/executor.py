"""What the hook of a loop asks of anything that can run its rounds."""

from types import FrameType
from typing import NamedTuple, Protocol

from runner.coordinator.policy.events import Declined, Order, Setback, Stay
from runner.coordinator.resuming.resumer import Resumer
from runner.coordinator.session.tallies import LoopTally
from runner.coordinator.sources.rounds import RoundSource
from runner.isolation import unseen
from runner.reasons import Why


class Turn(NamedTuple):
    """The user's frame, waiting in front of the round at `start`."""

    frame: FrameType
    source: RoundSource
    start: int
    resumer: Resumer

    @property
    def rounds_left(self) -> int:
        return self.source.count() - self.start


class Executor(Protocol):
    """Runs the rounds of one loop. It is made from the session, the `LoopSource` and the tally."""

    def run(self, turn: Turn, order: Order) -> Stay | Declined:
        """Leave the script as Python would have after some whole rounds, and say why in the tally.

        An exception is the script's own, with the script's state behind it.
        """


def failed(error: Exception, tally: LoopTally) -> Declined:
    """Note a fault of runner's own, which has changed nothing of the script's."""
    with unseen():
        import traceback

        tally.failure = "".join(traceback.format_exception(error))
    tally.reason = Why.FAILED(f"{error!r:.200}")
    return Declined(Setback.HOPELESS)
