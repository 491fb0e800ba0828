"""The answers of a sweep so far, which are shown in the order of the grid."""

import sys

from runner.coordinator.session.progress import say, wipe
from runner.spec.sweep.messages import Answer, Point
from runner.spec.sweep.reads import Read, Record


class Ledger:
    def __init__(self, points: list[Point]) -> None:
        self._points = points
        self._shown = 0
        self._records: dict[Record, Record] = {}
        self._states: dict[tuple[Read, str], tuple[Read, str]] = {}
        self.answers: dict[int, Answer] = {}
        """By place in the grid."""
        self.failures_in_a_row = 0
        """Among the last points that were shown."""

    def add(self, place: int, answer: Answer) -> None:
        """Points read much the same things, so their records share memory."""
        if (record := self._records.get(answer.record)) is None:
            record = frozenset(self._states.setdefault(pair, pair) for pair in answer.record)
            self._records[record] = record
        self.answers[place] = answer._replace(record=record, loops=())

    def finished(self) -> dict[int, Answer]:
        """The answers of the points that did not fail, in order."""
        return {
            place: answer for place, answer in sorted(self.answers.items()) if not answer.failure
        }

    def show_next(self) -> bool:
        """Print the next point's output, if that point has ended."""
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
