"""What one tier has gained and lost on one loop, and when it may be tried again."""

from runner.coordinator.policy import thresholds
from runner.coordinator.policy.events import Declined, Setback, Stay, Verdict

_ALL_ROUNDS = 2**62


class Account:
    def __init__(self, remembered: Verdict, overhead: float = 0.0) -> None:
        self.is_closed = remembered is Verdict.LOST
        self.is_proven = remembered is Verdict.WON
        self.is_refused = False
        """Whether the executor turned down the loop's values when it last saw them."""
        self.is_preparing = False
        self.overhead = overhead
        self.stays = 0
        self.losses = 0
        """The number of recent stays that lost to Python. Each win halves it."""
        self.balance = 0.0
        """The seconds that its stays have saved."""
        self.replays = 0
        """Rounds of this entry that only Python can run."""
        self.owed_rounds = 0
        self.owed_seconds = 0.0
        self._remembered = remembered
        self._short_stays, self._next_audit = 0, thresholds.FIRST_AUDIT
        self._losing_pace: float | None = None
        self._since_loss = 0, 0.0
        """The rounds that Python has run since then, and their seconds."""

    @property
    def is_due(self) -> bool:
        return not self.is_closed and max(self.replays, self.owed_rounds, self.owed_seconds) <= 0

    @property
    def is_unable(self) -> bool:
        """For the rest of this entry, or at least with the values that it last saw."""
        return self.is_closed or self.is_refused or self.replays > _ALL_ROUNDS // 2

    @property
    def is_losing(self) -> bool:
        return self.stays > 0 and self.balance <= 0

    @property
    def verdict(self) -> Verdict:
        if self.balance > 0:
            return Verdict.WON
        if self.is_closed or self.is_refused or self.is_losing:
            # One bad run may be the machine's doing, so a winner is tried once more.
            return Verdict.UNTRIED if self._remembered is Verdict.WON else Verdict.LOST
        return self._remembered

    def python_ran(self, rounds: int, seconds: float) -> None:
        self.replays -= rounds
        self.owed_rounds -= rounds
        self.owed_seconds -= seconds
        if not self._losing_pace:
            return
        rounds, seconds = self._since_loss[0] + rounds, self._since_loss[1] + seconds
        self._since_loss = rounds, seconds
        if seconds > thresholds.SECOND_LOOK:
            if seconds > thresholds.MISJUDGED * self._losing_pace * rounds:
                self.owed_seconds, self.is_proven = 0.0, True
                self.balance = max(self.balance, 0.0)
            self._losing_pace = None

    def declined(self, answer: Declined) -> None:
        self.owed_rounds = max(1, answer.rounds)
        self.is_preparing = answer.setback is Setback.PREPARING
        match answer.setback:
            case Setback.PREPARING:
                self.owed_seconds = thresholds.POLL
            case Setback.COSTLY:
                self.overhead, self.is_refused = answer.seconds, True
            case Setback.BLOCKED:
                self.owed_seconds = thresholds.DEBT_FACTOR * answer.seconds
            case Setback.BEGUN:
                self.replays = _ALL_ROUNDS
            case Setback.REFUSED:
                self.is_refused = True
                self.owed_seconds = thresholds.DEBT_FACTOR * answer.seconds
            case Setback.HOPELESS:
                self.is_closed = True

    def stayed(self, stay: Stay, in_python: float, *, insists: bool) -> None:
        """Judge a stay whose rounds would have taken Python `in_python` seconds.

        If the order `insists`, time is ignored, and only a stay that stopped early counts as lost.
        """
        self.overhead, self.is_refused, self.is_preparing = stay.overhead, False, False
        self.stays += stay.replays > 0 or not self.stays
        self.replays = stay.replays
        self.is_closed |= stay.is_last
        gain = thresholds.LEAST_GAIN * in_python - stay.seconds
        self.balance += gain
        if stay.is_prelude:
            return
        self._short_stays += stay.seconds < thresholds.SHORT_STAY and not insists
        if self._short_stays == self._next_audit:
            self.owed_seconds, self._next_audit = thresholds.FIRST_STRETCH, 2 * self._next_audit
        is_early = stay.rounds < thresholds.FEW_ROUNDS and stay.replays > 0 and not stay.ran_to_end
        if not (is_early if insists else gain < 0):
            self.losses //= 2
            self.is_proven |= stay.seconds > thresholds.LONG_STAY and not insists
            return
        self.losses += 1
        if (excess := self.losses - thresholds.FREE_LOSSES) > 0:
            self.owed_rounds = 2 ** min(excess, 40)
        if not insists and (excess > 0 or self.balance < -thresholds.SLIGHT_LOSS):
            self.owed_seconds = thresholds.DEBT_FACTOR * -gain * max(1, excess)
            self._losing_pace = stay.seconds / stay.rounds if stay.rounds else None
            self._since_loss = 0, 0.0
