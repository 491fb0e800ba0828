"""Why a batch or a kernel returned."""

from enum import IntEnum


class Stop(IntEnum):
    """Why a kernel returned."""

    DONE = 0
    FAULT = 1
    """Python must run the round: it raises, warns, or does what no kernel can."""
    EXIT = 2
    """The round breaks out of the loop, or returns."""
    OVER = 20
    """The loop's own test fails, or its list has no more items."""
    CONFLICT = 3
    """The round read a cell before an earlier round's store reached it."""
    FULL = 4
    """A buffer of effects, or the undo log, has no room for the round."""
    MEMORY = 5
    FUEL = 6
    CANCELLED = 7
    MISS = 8
    """A float sum was summarised for the wrong binade."""
    UNLOGGED = 13
    """A round that has stored cannot be taken back, since the kernel was given no log."""
    ORDER = 22
    """The round would bind a new global before one that the plan has ahead of it."""
    # The rest break a hope of the planner, which can plan again without it.
    INDEX = 9
    """An index was negative or out of bounds."""
    NONFINITE = 10
    """NumPy arithmetic met an infinity or a NaN."""
    STALE = 11
    """A round read a variable that it had not assigned."""
    LARGE = 12
    """A partial sum of integers grew past `PARTIAL_LIMIT`."""
    ABSENT = 21
    """A defaultdict that the loop only reads lacked a key."""
    UNGUARDED = 23
    """An index or a sum went wrong in an arm that runs whether or not it is taken."""


HOPES = frozenset({Stop.ABSENT, Stop.INDEX, Stop.NONFINITE, Stop.STALE, Stop.LARGE, Stop.UNGUARDED})
