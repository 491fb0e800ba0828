"""What the policy is told, and what it answers."""

from enum import Enum
from typing import NamedTuple


class Tier(Enum):
    """What can run rounds in Python's place."""

    KERNELS = "kernels"
    PYTHON_BATCHES = "Python batches"
    MANAGED = "managed code"


class Outlook(NamedTuple):
    """A loop between two of its rounds."""

    now: float
    rounds_left: int | None
    """None if the number is not known in advance, as in a `while` loop."""
    planning: tuple[object, ...] = ()
    """The loops whose plans or kernels are being made."""
    compiling: tuple[object, ...] = ()
    """The loops whose managed code is."""


class Order(NamedTuple):
    """Have a tier's executor run as many rounds as it can."""

    tier: Tier
    insists: bool = False
    """Whether to wait for plans and kernels, and to ignore all costs."""
    may_plan: bool = True
    most_overhead: float = float("inf")
    """The seconds that starting and stopping may take."""
    expected: float = 0.0
    """The seconds that Python would take over the rest of the entry."""
    round_seconds: float = 0.0
    is_trial: bool = False
    """Whether the stay should end early if it seems to be slower than Python."""
    only_batches: bool = False
    """Whether to decline a serial kernel, since the inner loops already use all the cores."""
    has_rival: bool = False
    """Whether managed code may take a loop that kernels decline."""
    waits: bool = False
    """Whether to wait for managed code, for part of the time that a round would take."""
    only_prepares: bool = False
    """Whether a plan or managed code should only be made, and not run."""
    spares_libraries: bool = False
    """Whether managed code should decline a loop that calls CPython's libraries."""


class Stay(NamedTuple):
    """An executor has run rounds, perhaps none, and has given the script its values back."""

    rounds: int
    seconds: float
    overhead: float = 0.0
    """The part of `seconds` that went into starting and stopping."""
    workers_seconds: float = 0.0
    """The time that the workers spent on its batches, added up."""
    ran_to_end: bool = False
    has_left: bool = False
    """Whether the last of the rounds left the loop, so that Python has none to run."""
    replays: int = 1
    """The rounds that Python must run next. With none, the executor has only paused."""
    is_last: bool = False
    """Whether the executor has found that it cannot run the loop again."""
    is_prelude: bool = False
    """Whether it ran only a few rounds, so that its next stay can run in batches."""
    useful_seconds: float = 0.0
    """The least that Python would have taken, if workers can tell, since rounds may grow dearer."""
    asking: float = 0.0
    """The part of `seconds` in which managed code had CPython do the work."""
    lead: float = 0.0
    """The seconds by which managed batches were faster than the same rounds in order."""
    way_out: tuple[object, ...] | None = None
    """If managed code has left the loop: what it returned, or nothing after a `break`."""


class Setback(Enum):
    PREPARING = "a plan or a kernel is on its way"
    COSTLY = "starting and stopping would take too long"
    BLOCKED = "something is in the way just now"
    BEGUN = "this entry's iterator has begun, and cannot be taken over"
    REFUSED = "the loop cannot be run with these values"
    HOPELESS = "the loop cannot be run at all"


class Declined(NamedTuple):
    """An executor has run nothing, and changed nothing."""

    setback: Setback
    rounds: int = 1
    """The number of rounds that Python should run before the executor is asked again."""
    seconds: float = 0.0
    """The time spent on declining. For `COSTLY`, the estimated time to start and stop."""


class Verdict(Enum):
    UNTRIED = 0
    WON = 1
    LOST = 2


class LoopRecord(NamedTuple):
    """What one run leaves for the next about a loop."""

    seconds: float
    """The time that all the loop's rounds would have taken in Python."""
    round_seconds: float
    rounds_per_entry: float
    verdicts: tuple[Verdict, ...]
    """One for each tier, in the order of `Tier`."""
