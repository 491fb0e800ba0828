"""Calling the planner, in this process or in a fork, and storing what it answers."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING

from runner.isolation import deeper, unseen
from runner.plans.requests import PlanRequest, Refusal
from runner.plans.store import read_plan, store_plan, store_refusal
from runner.reasons import Why

if TYPE_CHECKING:
    from runner.ir.plan import Plan


def plan_now(request: PlanRequest) -> "Plan | Refusal":
    """The plan is read back from its stored form, so that a first run does what a second will."""
    plan = _plan(request)
    if isinstance(plan, Refusal) or not (stored := store_plan(plan, request)):
        return plan
    read_back = read_plan(stored, request, is_fresh=True)
    assert read_back, "a plan does not fit the values that it was made from"
    return read_back


class PlanJob:
    """Plans in a fork, and compiles the kernels that will run first into the cache.

    A job that the script outruns still stores its plan and its kernels, for the next run.
    """

    def __init__(self, request: PlanRequest, *, is_urgent: bool = True) -> None:
        with unseen():
            from runner.hidden.jobs import SideJob

        self._request = request._replace(names={})
        work = partial(_plan_and_compile, request)
        self._job = None if request.dump else SideJob(work, is_urgent=is_urgent)

    def wait(self, seconds: float = 0.0) -> bool:
        """Wait for up to about `seconds`, and return whether the job has ended."""
        return self._job is None or self._job.wait(seconds)

    def outcome(self, names: Mapping[str, object]) -> "Plan | Refusal | None":
        """None if the script has replaced an object that the plan assumes. Raises JobFailed."""
        request = self._request._replace(names=names)
        answer = self._job.result() if self._job else None
        if answer is None:
            # A fork prints no dump, and cannot name an indescribable object to its parent.
            return plan_now(request)
        return answer if isinstance(answer, Refusal) else read_plan(answer, request, is_fresh=True)


def _plan_and_compile(request: PlanRequest) -> bytes | Refusal | None:
    plan = _plan(request)
    if isinstance(plan, Refusal):
        return plan
    with unseen():
        from runner.kernels.library import compile_here

    first = plan.batching.kernel_set if plan.batching and plan.prefers_threads else plan.serial
    with suppress(RuntimeError):  # The library will meet LLVM's complaint too, and report it.
        compile_here(first)
    # Had the script found the plan any sooner, it would have compiled the same kernels again.
    return store_plan(plan, request)


def _plan(request: PlanRequest) -> "Plan | Refusal":
    with deeper(), unseen():
        from runner.kernels.host import host
        from runner.ops.spaces import Unsupported
        from runner.planner import planning

        assumptions = planning.Assumptions(
            request.hopes, request.specialise, request.budgeted, request.passes_off
        )
        target = planning.Target(
            host().doubles,
            request.rounds_left,
            request.lanes,
            request.eager,
            request.dump,
            request.most_transposed,
        )
        began = perf_counter()
        try:
            return planning.make_plan(
                request.loop, request.sources, request.names, assumptions, target
            )
        except Unsupported as error:
            reason = error.reason
        except RecursionError:
            reason = Why.DEEP_BODY()
    store_refusal(refusal := Refusal(reason, perf_counter() - began), request)
    return refusal
