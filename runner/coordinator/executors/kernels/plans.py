"""The plans of one loop: those in hand, those in the cache, and the making of another."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from runner.coordinator.policy.events import Declined, Order, Setback
from runner.coordinator.session.session import Session
from runner.coordinator.session.tallies import LoopTally
from runner.ir.stops import HOPES, Stop
from runner.plans import PlanJob, PlanRequest, Refusal, plan_now, stored_plans, stored_refusal
from runner.reasons import Reason, Why
from runner.source import LoopSource

if TYPE_CHECKING:
    from runner.ir.plan import Plan

_MOST_PLANS, _SPECIALISED_PLANS, _MOST_REFUSALS = 12, 3, 3
_QUICK_REFUSAL = 0.2
_LOOKS_WHILE_PLANNING = 2
"""A stored plan may fit only after the first rounds have given the variables their types."""
_MOST_TRANSPOSED = 2**26


class LoopPlans:
    def __init__(self, session: Session, loop: LoopSource, tally: LoopTally) -> None:
        self.declined = Declined(Setback.PREPARING)
        """The answer to give if none of the candidates fits."""
        self.in_hand: list[Plan] = []
        self._session, self._loop, self._tally = session, loop, tally
        self._hopes = HOPES
        self._job: PlanJob | None = None
        self._adopted: set[str] = set()
        self._made = self._refusals = self._looks = 0

    @property
    def is_waiting(self) -> bool:
        """Whether nothing can fit until a plan that is on its way has come."""
        has_looked = self._looks >= _LOOKS_WHILE_PLANNING
        return has_looked and not self.in_hand and self._job is not None and not self._job.wait()

    def candidates(self, names: Mapping[str, object], left: int, order: Order) -> Iterator["Plan"]:
        """Yield plans to try. The caller stops at the first that fits, which stays in hand."""
        yield from list(self.in_hand)
        self.declined, request = Declined(Setback.PREPARING), self._request(names, left)
        if self._job and self._job.wait():
            job, self._job = self._job, None
            yield from self._answer(job.outcome(names))
            return
        if self._job is None or self._looks < _LOOKS_WHILE_PLANNING:
            self._looks += self._job is not None
            for key, plan in stored_plans(request, self._adopted):
                self._adopted.add(key)
                yield from self._offer(plan)
                self._adopted.remove(key)
        if self._job is None:
            yield from self._make(request, order)

    def prepare(self, names: Mapping[str, object], left: int) -> Declined:
        """Have a first plan made, unless an earlier run has left one or a refusal."""
        request = self._request(names, left)
        if self._made or self.in_hand or any(stored_plans(request)) or stored_refusal(request):
            return Declined(Setback.BLOCKED)
        self._start(request)
        return Declined(Setback.PREPARING)

    def drop_hope(self, why: Stop) -> None:
        """If `why` a kernel stopped breaks a hope of its plan, plan again without that hope."""
        if why in self._hopes or why is Stop.ORDER:
            self._hopes -= {why}
            self.in_hand.clear()

    def refuse(self, reason: Reason, *, is_final: bool = False) -> Declined:
        """Note a refusal. The first few are not final, since a round may bind a missing name."""
        self._refusals += 1
        self._tally.reason = reason
        is_hopeless = (is_final or self._refusals >= _MOST_REFUSALS) and not self.in_hand
        setback = Setback.HOPELESS if is_hopeless else Setback.REFUSED
        self.declined = Declined(setback, 8 ** (self._refusals - 1))
        return self.declined

    def _make(self, request: PlanRequest, order: Order) -> Iterator["Plan"]:
        if self._made >= _MOST_PLANS:
            self.refuse(Why.CHANGING_TYPES(), is_final=True)
        elif order.insists:
            self._made += 1
            yield from self._answer(plan_now(request))
        elif refusal := stored_refusal(request):
            self._made += 1
            yield from self._answer(refusal)
        elif order.may_plan:
            self._start(request)

    def _start(self, request: PlanRequest) -> None:
        self._made, self._looks = self._made + 1, 0
        self._job = PlanJob(request, is_urgent=not self._session.forecast.has_had_kernels)
        self._session.preparing[id(self._loop)] = self._job.wait

    def _answer(self, answer: "Plan | Refusal | None") -> Iterator["Plan"]:
        if isinstance(answer, Refusal):
            self.refuse(answer.reason, is_final=answer.seconds > _QUICK_REFUSAL)
        elif answer:
            yield from self._offer(answer)
            self.refuse(Why.UNFIT_VALUE())

    def _offer(self, plan: "Plan") -> Iterator["Plan"]:
        self.in_hand.insert(0, plan)
        yield plan
        del self.in_hand[0]

    def _request(self, names: Mapping[str, object], left: int) -> PlanRequest:
        session, settings = self._session, self._session.settings
        return PlanRequest(
            self._loop,
            session.sources,
            names,
            self._hopes,
            specialise=self._made - self._refusals < _SPECIALISED_PLANS,
            budgeted=session.budget is not None,
            passes_off=settings.passes_off,
            rounds_left=left,
            lanes=settings.lanes,
            eager=session.rules.eager,
            dump=settings.dump,
            # A copy would count towards the limit.
            most_transposed=0 if settings.max_memory else _MOST_TRANSPOSED,
        )
