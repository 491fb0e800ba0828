"""Gives each entry of a loop its resumer. Only a run with checkpoints loads the rest."""

from runner.coordinator.resuming.resumer import IDLE, Resumer
from runner.coordinator.session.session import Session
from runner.coordinator.sources.rounds import RoundSource
from runner.isolation import unseen
from runner.source import LoopSource


class Resumers:
    def __init__(self, session: Session) -> None:
        self._session = session
        if session.checkpoints is not None:
            with unseen():
                from runner.coordinator.resuming.entries import Savings

                self._savings = Savings(session, session.checkpoints)

    def for_entry(self, loop: LoopSource, source: RoundSource) -> Resumer:
        return IDLE if self._session.checkpoints is None else self._savings.resumer(loop, source)
