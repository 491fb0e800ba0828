"""Imports each executor when it is first needed, since most runs need one or none."""

from runner.coordinator.executors.executor import Executor
from runner.coordinator.policy.events import Tier
from runner.coordinator.session.session import Session
from runner.coordinator.session.tallies import LoopTally
from runner.isolation import uncollected, unseen
from runner.source import LoopSource


def executor_for(tier: Tier, session: Session, loop: LoopSource, tally: LoopTally) -> Executor:
    with unseen(), uncollected():
        if tier is Tier.KERNELS:
            from runner.coordinator.executors.kernels.executor import KernelExecutor

            return KernelExecutor(session, loop, tally)
        if tier is Tier.MANAGED:
            from runner.coordinator.executors.managed.executor import ManagedExecutor

            return ManagedExecutor(session, loop, tally)
        from runner.coordinator.executors.python.executor import PythonExecutor

        return PythonExecutor(session, loop, tally)
