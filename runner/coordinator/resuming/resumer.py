"""All that the rest of the coordinator sees of checkpoints."""

from types import FrameType
from typing import TYPE_CHECKING

from runner.coordinator.sources.rounds import ENDLESS

if TYPE_CHECKING:
    from runner.coordinator.resuming.journals import Journal
    from runner.snapshots.forms import Footprint


class Resumer:
    """Follows one entry of a loop. This one is for a run without checkpoints, and does nothing."""

    is_paused = False
    """Whether the executor has just stopped for no round's sake, so Python need not run one."""

    # For the site, between any two rounds.

    def skip(self, frame: FrameType, position: int) -> int:
        """Give the frame what saved rounds from here on did. Gives the first that is left."""
        return position

    def needs_python(self, position: int) -> bool:
        """Whether this round holds a loop that was saved, and which only its own hook can skip."""
        return False

    def python_runs(self, position: int, most: int | None) -> int | None:
        """Python is about to run so many rounds, or all. Gives how many it should."""
        return most

    def close(self) -> None:
        pass

    # For an executor whose rounds do nothing but change values.

    def begin(self, frame: FrameType, start: int, footprint: "Footprint") -> None:
        """Called before it runs rounds, while the script's values are still as Python left them."""

    def limit(self, position: int) -> int:
        """The next round that it must stop in front of."""
        return ENDLESS

    def is_due(self, position: int) -> bool:
        """Whether it should stop now, and give the values back."""
        return False

    def end(self, reached: int, overhead: float, *, may_go_on: bool) -> None:
        """Called once the script has its values back. Stopping and starting costs `overhead`."""

    # For Python batches, whose answers are saved in place of the values that they change.

    def journal(self, start: int, fingerprint: str) -> "Journal | None":
        """For a stay from this round on. The fingerprint covers all that early parts can reach."""
        return None

    def cannot_save(self, cause: str) -> None:
        pass


IDLE = Resumer()
