"""Keeps a stay's answers for a later run, and vets those that come from elsewhere or earlier."""

import pickle
from collections.abc import Callable, Mapping

from runner.coordinator.executors.messages import RoundsAnswer, RoundsRequest
from runner.coordinator.executors.python.reads import InputsHere
from runner.coordinator.resuming.journals import Journal


class BatchLedger:
    """An answer counts only if the files and variables that it rests on are the same here."""

    def __init__(self, journal: Journal | None, leave_cluster: Callable[[str], None]) -> None:
        self._journal, self._leave_cluster = journal, leave_cluster
        self._here = InputsHere()

    @property
    def saved(self) -> Mapping[int, int]:
        return self._journal.saved if self._journal else {}

    def vetted(self, batch: RoundsRequest, answer: RoundsAnswer) -> RoundsAnswer | None:
        """The answer to merge, or None if the batch must run again."""
        if answer.is_saved:
            return self._recall(batch.start)
        if answer.is_foreign and (read := self._here.first_difference(answer.inputs)):
            key = "files" if read.is_file else "env"
            self._leave_cluster(f"{read} is not the same on a node; name it under a spec's `{key}`")
            return None
        if self._journal and not (answer.obstacle or answer.needs_care or batch.most_rounds):
            kept = pickle.dumps(answer._replace(is_saved=True, seconds=0.0, inner_loops=()))
            self._journal.add(batch.start, batch.start + answer.positions, kept, answer.seconds)
        return answer

    def close(self) -> None:
        if self._journal:
            self._journal.close()

    def _recall(self, start: int) -> RoundsAnswer | None:
        assert self._journal
        if (kept := self._journal.take(start)) is None:
            return None
        answer: RoundsAnswer = pickle.loads(kept)
        if read := self._here.first_difference(answer.inputs):
            self._journal.say_unused(f"{read} has changed")
            return None
        return answer
