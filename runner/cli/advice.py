"""Chooses the reasons whose advice would make a run faster."""

import os

from runner.cli.timings import PYTHON, LoopTiming
from runner.coordinator.policy import thresholds
from runner.coordinator.policy.choices import Rules
from runner.reasons import Reason, Why

_HOT_SHARE = 0.1
"""Of the run, in Python. Less than this is no gain that a user would see."""
_MOST_IN_CALLS = 0.5
"""Compiled code would still make the calls that take this share of a loop's time."""
_LEAST_ROUND = 5 * (thresholds.WATCHING_A_ROUND + thresholds.MERGING_A_ROUND)
"""Quicker rounds lose to a worker's overhead, and to the edit's, most of what they would gain."""
_LONGEST_PLAIN_ROUND = 100e-6
"""A round that takes longer without an inner loop is in C code, which has no frames to sample."""
_ABOUT_A_LINE = (Why.CONSTRUCT, Why.OPERANDS, Why.CALL, Why.ARGUMENTS)
"""Their advice is to do without what a line does."""
_NOT_ONLY_FOR_KERNELS = (
    *(Why.DEEP_FILE, Why.CLASS_BODY, Why.NUMBA, Why.SUSPENDS, Why.TWOFOLD_NAME, Why.PRIVATE_NAME),
    *(Why.ELSE_JUMPS, Why.COMPREHENSION, Why.READ_AFTER_ROUND, Why.TRACED, Why.THREADS),
    *(Why.ON_OTHER_THREAD, Why.FAILED, Why.NO_ROOM),
)
"""Managed code takes what kernels refuse for any other cause, or gives a reason of its own."""
_ALSO_AGAINST_COMPILING = (Why.OUTSIDE, Why.HIDDEN)
"""What keeps a round from workers for these causes is not compiled either."""


def worth_following(loop: LoopTiming, run_seconds: float, rules: Rules) -> list[Reason]:
    """At most one that leads to compiled code, and one that leads to Python batches."""
    open_seconds = loop.in_python - loop.covered
    if loop.is_overtaken or open_seconds < max(_HOT_SHARE * run_seconds, thresholds.WORTH_PLANNING):
        return []
    reasons = []
    if (why := _against_compiling(loop, rules)) and _would_gain_by_compiling(loop, why):
        reasons.append(why)
    why = loop.tally.serial_reason
    if why and rules.may_fork and _would_gain_by_workers(loop, why, open_seconds):
        reasons.append(why)
    return [why for why in reasons if why.advice]


def _against_compiling(loop: LoopTiming, rules: Rules) -> Reason | None:
    """Managed code takes more than kernels do, so what stops it is the nearer goal."""
    tally = loop.tally
    why = tally.managed_reason or tally.reason
    if why is None:
        return None
    if tally.is_compiled:  # Only what sends rounds back to Python can matter.
        is_own = why is tally.managed_reason or not tally.in_managed_code
        return why if why.is_occasional and is_own else None
    is_nearest = why is tally.managed_reason or not rules.may_manage
    return why if loop.tier == PYTHON and (is_nearest or why.why in _NOT_ONLY_FOR_KERNELS) else None


def _would_gain_by_workers(loop: LoopTiming, why: Reason, seconds: float) -> bool:
    """What halts managed code also stops its batches, and is judged as a cause against that."""
    tally = loop.tally
    if tally.is_compiled or loop.tier != PYTHON or why.why in _ABOUT_A_LINE:
        return False
    return seconds > max(thresholds.WORTH_FORKING, _LEAST_ROUND * tally.python)


def _would_gain_by_compiling(loop: LoopTiming, why: Reason) -> bool:
    """It would not if the time goes into libraries, or into the very line that is in the way."""
    if (serial := loop.tally.serial_reason) and serial.why in _ALSO_AGAINST_COMPILING:
        return False
    in_calls, own = loop.in_libraries, loop.in_python - loop.in_inner_loops
    if 0 < _LONGEST_PLAIN_ROUND * loop.tally.python < own:
        in_calls = max(in_calls, own)
    if why.why in _ABOUT_A_LINE:
        name = os.path.basename(why.file or loop.tally.file)
        at_line = (
            seconds
            for (file, line), seconds in loop.by_line.items()
            if line == why.line and os.path.basename(file) == name
        )
        in_calls = max(in_calls, sum(at_line))
    return in_calls < _MOST_IN_CALLS * loop.in_python
