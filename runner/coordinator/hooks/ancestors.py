"""Has managed code made for the outermost loop or recursive call around a hot one.

That one covers the most work, and may not get a turn of its own until the script has ended.
"""

from types import FrameType

from runner.coordinator.policy import thresholds
from runner.coordinator.policy.events import Declined, Order, Setback, Stay, Tier
from runner.coordinator.session.session import Session

ONLY_PLAN = Order(Tier.KERNELS, only_prepares=True)
ONLY_PREPARE = Order(Tier.MANAGED, only_prepares=True)


class Enclosing:
    """A hook that an inner one may call on."""

    __slots__ = ()

    def prepare(self, frame: FrameType) -> Stay | Declined | None:
        """Give `ONLY_PREPARE` to its executor, unless it is not under way or has given up."""
        raise NotImplementedError


class Ancestors:
    def __init__(self, session: Session) -> None:
        self._clock, self._looks_at, self._is_preparing = session.clock, 0.0, False
        self._forecast = session.forecast

    def before(self, order: Order, hook: Enclosing, frame: FrameType) -> Order:
        """An inner hook's order. It makes no program while an outer one is being made."""
        if order.tier is not Tier.MANAGED or order.insists or not order.may_plan:
            return order
        if (now := self._clock()) > self._looks_at and not self._forecast.favours_kernels(now):
            self._is_preparing = _prepare_outermost(hook, frame)
            self._looks_at = self._clock() + thresholds.BETWEEN_ANCESTORS
        return order._replace(may_plan=order.may_plan and not self._is_preparing)


def _prepare_outermost(inner: Enclosing, frame: FrameType | None) -> bool:
    outermost: dict[int, FrameType] = {}
    while frame:
        outermost.pop(id(frame.f_code), None)
        outermost[id(frame.f_code)], frame = frame, frame.f_back
    for each in reversed(outermost.values()):
        for hook in each.f_code.co_consts:
            if hook is inner:
                return False
            answer = hook.prepare(each) if isinstance(hook, Enclosing) else None
            if isinstance(answer, Declined) and answer.setback is not Setback.HOPELESS:
                return answer.setback is Setback.PREPARING
    return False
