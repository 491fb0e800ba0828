"""Chooses where a stay's batches run, and finds those that a killed run has saved."""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from runner.coordinator.executors.executor import Turn
from runner.coordinator.executors.flow import TendedPlace
from runner.coordinator.executors.messages import RoundsAnswer, RoundsRequest
from runner.coordinator.executors.python.dividing import PieceServer
from runner.coordinator.executors.python.serving import BatchServer
from runner.coordinator.executors.python.streaming import StreamServer
from runner.coordinator.policy.events import Order
from runner.coordinator.policy.stays import is_worth_sending
from runner.coordinator.session.session import Session
from runner.coordinator.session.tallies import LoopTally
from runner.coordinator.sources.pieces import Division
from runner.isolation import unseen
from runner.purity import Reach, Untransportable
from runner.purity.packages import Standing
from runner.python_batches import BoundCut
from runner.workers.forks import ForkPlace

if TYPE_CHECKING:
    from runner.coordinator.executors.python.copies.cargo import Cargo
    from runner.coordinator.executors.python.ledger import BatchLedger


class ChosenPlace(NamedTuple):
    place: TendedPlace
    ledger: "BatchLedger | None" = None
    """If answers may come from another machine or another run."""


class Placer:
    """Serves one loop. Once that has had to leave the cluster, it stays on this machine."""

    def __init__(self, session: Session, tally: LoopTally) -> None:
        self._session, self._tally = session, tally
        self._has_left = False

    def place(
        self, turn: Turn, order: Order, bound: BoundCut, reach: Reach, division: Division | None
    ) -> ChosenPlace:
        """This waits for the cluster to start, so call it while Ctrl-C can still interrupt."""
        session, shown = self._session, division.reader if division else turn.source.iterable
        kind = PieceServer if division else BatchServer
        server = partial(kind, session, bound.early, shown, reach)
        if reach.stream or reach.owned or (division and not division.reader.can_travel):
            return ChosenPlace(self._place_in_forks(turn, bound, reach, server))
        cluster = session.live_cluster() if self._is_for_cluster(order, 0) else None
        is_saved = session.checkpoints is not None
        cargo = self._pack(turn, bound, reach, shown) if cluster or is_saved else None
        if cluster and cargo and self._is_for_cluster(order, len(cargo.data)):
            cluster.size()
        else:
            cluster = None
        if not cargo or not (cluster or is_saved):
            return ChosenPlace(ForkPlace(session.local_workers, server, session.forking))

        with unseen():
            from runner.coordinator.executors.python.ledger import BatchLedger
            from runner.coordinator.executors.python.nodes import ClusterPlace
            from runner.coordinator.executors.python.reads import InputRecorder
        reach.identities = cargo.identities
        start = (lambda: server(InputRecorder())) if is_saved else server
        forks = ForkPlace[RoundsRequest, RoundsAnswer](
            session.local_workers, start, session.forking
        )
        journal = turn.resumer.journal(turn.start, _fingerprint(cargo, reach)) if is_saved else None
        if cluster is None:
            return ChosenPlace(forks, BatchLedger(journal, self._leave))
        self._tally.local_reason = None
        nodes = ClusterPlace(session, cluster, cargo, forks, self._leave)
        return ChosenPlace(nodes, BatchLedger(journal, nodes.leave))

    def _place_in_forks(
        self, turn: Turn, bound: BoundCut, reach: Reach, server: Callable[[], BatchServer]
    ) -> TendedPlace:
        """For rounds that need the script's own objects, and not copies."""
        session, stream = self._session, turn.source.stream
        why = "its items come from an iterator" if stream else "its rounds change their items"
        turn.resumer.cannot_save(why)
        if session.cluster:
            self._leave(why)
        if stream and reach.stream:
            server = partial(StreamServer, session, bound.early, stream, turn.start, reach)
        return ForkPlace(session.local_workers, server, session.forking)

    def _is_for_cluster(self, order: Order, size: int) -> bool:
        if self._session.cluster is None or self._has_left:
            return False
        if order.insists or is_worth_sending(order.expected, size):
            return True
        self._tally.local_reason = "its rounds take less time than sending them would"
        return False

    def _pack(self, turn: Turn, bound: BoundCut, reach: Reach, shown: object) -> "Cargo | None":
        with unseen():
            from runner.coordinator.executors.python.copies.cargo import pack
        try:
            return pack(self._session, bound, reach, shown)
        except Untransportable as error:
            turn.resumer.cannot_save(f"its rounds reach {error}")
            if self._session.cluster:
                self._leave(f"its rounds reach {error}, which cannot travel")
            return None

    def _leave(self, reason: str) -> None:
        tally, self._has_left = self._tally, True
        tally.local_reason = reason
        place = f"{os.path.basename(tally.file)} line {tally.line}"
        self._session.notices.say(f"the loop at {place} runs on this machine: {reason}")


def _fingerprint(cargo: "Cargo", reach: Reach) -> str:
    label, digest = cargo.label, hashlib.sha256(cargo.data)
    context = _own_source(), label.traits, label.streams, label.numbers, label.is_listened_to
    digest.update(ascii(context).encode())
    if reach.packages.trusted:
        # A trusted package is not in the copy, nor is what the script has set in it.
        for name, module in sorted(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__") or ""
            if reach.packages.standing(name) in (
                Standing.USER,
                Standing.TRUSTED,
            ) and os.path.isfile(file):
                digest.update(_digest_of(file))
    return digest.hexdigest()


@cache
def _digest_of(path: str) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@cache
def _own_source() -> str:
    """An answer names runner's own functions, and numbers the steps of its cut."""
    with unseen():
        from runner.workers.cluster.fingerprint import source_digest

        return source_digest()
