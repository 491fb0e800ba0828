"""The answers of a sweep so far: shown in the order of the grid, and kept in a checkpoint."""

import json
import sys

from runner.coordinator.checkpoints import Checkpoints
from runner.coordinator.progress import say, wipe
from runner.spec.sweep.messages import Answer, Point


class Ledger:
    def __init__(self, points: list[Point]) -> None:
        self._points = points
        self._shown = 0
        self.answers: dict[int, Answer] = {}
        """By place in the grid."""
        self.failures_in_a_row = 0
        """Among the last points that were shown."""

    def finished(self) -> dict[int, Answer]:
        """The answers of the points that did not fail, in order."""
        return {
            place: answer for place, answer in sorted(self.answers.items()) if not answer.failure
        }

    def show_next(self) -> bool:
        """Pass on what the next point printed, if it has answered."""
        answer = self.answers.get(self._shown)
        if answer is None:
            return False
        for stream, printed in ((sys.stdout, answer.stdout), (sys.stderr, answer.stderr)):
            if printed:
                wipe()
                stream.buffer.write(printed)
                stream.buffer.flush()
        if answer.failure:
            say(f"{self._describe(self._shown)} failed:\n{answer.failure}")
        self.failures_in_a_row = self.failures_in_a_row + 1 if answer.failure else 0
        self._shown += 1
        return True

    def _describe(self, place: int) -> str:
        values = ", ".join(f"{key}={value!r}" for key, value in self._points[place].items())
        return f"point {place + 1} of {len(self._points)} ({values})"


class SavedPoints:
    """A checkpoint's first blob lists the places. Each then has two printouts and its tables."""

    def __init__(self, store: Checkpoints, name: str, fingerprint: str) -> None:
        self._store = store
        self._name = name
        self._fingerprint = fingerprint
        self._answered = 0

    def restore(self, ledger: Ledger) -> None:
        if saved := self._store.load(self._name, self._fingerprint):
            places, *blobs = saved.blobs
            width = int(saved.fields["blobs_per_point"])
            for number, place in enumerate(json.loads(places)):
                stdout, stderr, *tables = blobs[number * width : (number + 1) * width]
                ledger.answers[place] = Answer(tuple(tables), None, stdout, stderr)
        self._answered = len(ledger.answers)

    def save_if_due(self, ledger: Ledger) -> None:
        if self._store.due(self._name):
            self.save(ledger)

    def save(self, ledger: Ledger) -> None:
        if len(ledger.answers) > self._answered and (finished := ledger.finished()):
            blobs = [b for a in finished.values() for b in (a.stdout, a.stderr, *a.tables)]
            fields = {"blobs_per_point": len(blobs) // len(finished)}
            places = json.dumps(list(finished)).encode()
            self._store.save(self._name, self._fingerprint, fields, [places, *blobs])
        self._answered = len(ledger.answers)
