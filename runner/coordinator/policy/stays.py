"""Decisions within one stay outside Python: where its batches run, and when it gives up."""

from runner.coordinator.policy import thresholds
from runner.coordinator.policy.events import Order


def is_behind(
    order: Order, rounds: int, seconds: float, rounds_left: int, useful: float = 0.0
) -> bool:
    """Whether a stay should end, since Python would have got further by now."""
    if order.insists or seconds < thresholds.TRIAL or not rounds:
        return False
    in_python = max(rounds * order.round_seconds, useful)
    allowed = in_python + thresholds.STAKE * order.expected
    leeway = 1 if order.is_trial else thresholds.WINNERS_LEEWAY
    return rounds_left > thresholds.ROUNDS_TO_COMPARE and seconds > leeway * allowed


def has_insisted_enough(order: Order, rounds: int, seconds: float) -> bool:
    """Whether an eager stay in Python batches has gone on for too long to go on unweighed."""
    is_long = seconds > thresholds.EAGER_SECONDS and rounds > thresholds.EAGER_ROUNDS
    is_tiny = seconds < rounds * thresholds.EAGER_ROUND
    is_very_long = seconds > thresholds.MOST_EAGER_SECONDS and rounds > thresholds.MANY_ROUNDS
    return order.insists and ((is_long and is_tiny) or is_very_long)


def useful_seconds(rounds: int, working: float) -> float:
    """Python's time for so many rounds, each of which took a worker's processor `working`."""
    return rounds * (working - thresholds.WATCHING_A_ROUND) / thresholds.SLOWER_IN_A_WORKER


def trial_bytes(mirrored: int) -> int:
    """The bytes that a stay on trial may allocate before it must measure its write-back."""
    return thresholds.TRIAL_BYTES + thresholds.TRIAL_GROWTH * mirrored


def is_worth_threads(order: Order, seconds: float) -> bool:
    """Whether to use threads for a kernel that would take `seconds`, which is 0 if unknown."""
    return order.insists or not 0 < seconds < thresholds.WORTH_THREADS


def is_worth_faulting_in(size: int, seconds: float) -> bool:
    """For an array that a stay of so many seconds may write. A large one may be sparse."""
    return size < min(thresholds.MOST_FAULTED_IN, seconds * thresholds.FAULTED_IN_A_SECOND)


def is_worth_sending(seconds: float, moved_bytes: int) -> bool:
    """Whether so much work outweighs the bytes that the cluster would need for it."""
    return seconds > thresholds.WORTH_SENDING + moved_bytes / thresholds.BYTES_PER_SECOND


class Trials:
    """Judges a kernel's batches that keep stopping early."""

    def __init__(self, work: float, *, insists: bool) -> None:
        """`work` is a round's estimated cycles. If the order `insists`, idle time is ignored."""
        self.went_well = True
        self.owed_rounds = 0
        """Those that are left of a detour."""
        self._work = work
        self._insists = insists
        self._detour = thresholds.FIRST_DETOUR
        self._is_wasteful = False
        self.begin(0.0)

    def begin(self, now: float) -> None:
        self._began, self._useful = now, 0.0
        self._rounds = self._restarts = 0

    def merged(self, rounds: int, seconds: float) -> None:
        self._rounds += rounds
        self._useful += seconds

    def may_restart(self, now: float) -> bool:
        self._restarts += 1
        if self._restarts < thresholds.RESTARTS:
            return True
        idle = self._useful < thresholds.LEAST_USEFUL * (now - self._began)
        self._is_wasteful = idle and not self._insists
        is_slight = self._rounds * self._work < thresholds.RESTARTS * thresholds.WORK_PER_RESTART
        self.begin(now)
        return not (is_slight or self._is_wasteful)

    def detour(self, batched: int) -> int:
        """How many rounds to run in order, now that batches have failed after `batched` rounds."""
        wasteful, self._is_wasteful = self._is_wasteful, False
        self.went_well = batched * self._work > thresholds.WORTHWHILE_CYCLES and not wasteful
        grown = max(self._detour, 4 * batched * wasteful) * thresholds.DETOUR_GROWTH
        self._detour = thresholds.FIRST_DETOUR if self.went_well else grown
        return self._detour
