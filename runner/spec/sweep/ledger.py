"""The answers of a sweep so far. They wait in a temporary file, so that memory does not grow."""

import pickle
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Iterator

from runner.spec.complaints import about
from runner.spec.sweep.messages import Answer

_IN_MEMORY_BYTES = 1 << 20
_WAITING, _FINISHED, _FAILED = range(3)


class Ledger:
    def __init__(self, size: int) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets = array("q", [0]) * size
        self._states = bytearray(size)
        self._end = 0
        self._last: tuple[int, Answer] | None = None
        self.finished = self.failed = 0

    def add(self, place: int, answer: Answer) -> None:
        answer = answer._replace(record=None, loops=())
        content = pickle.dumps(tuple(answer))
        with about(f"cannot hold the points' results in {tempfile.gettempdir()}"):
            self._file.seek(self._end)
            self._file.write(content)
        self._offsets[place], self._end = self._end, self._end + len(content)
        self._states[place] = _FAILED if answer.failure else _FINISHED
        self._last = place, answer
        self.failed += bool(answer.failure)
        self.finished += not answer.failure

    def answer(self, place: int) -> Answer:
        """Of a point that has ended."""
        if self._last and self._last[0] == place:
            return self._last[1]
        self._file.seek(self._offsets[place])
        return Answer(*pickle.load(self._file))

    def has_ended(self, place: int) -> bool:
        return place < len(self._states) and self._states[place] != _WAITING

    def is_finished(self, place: int) -> bool:
        return self._states[place] == _FINISHED

    def waiting(self) -> Iterator[int]:
        return (place for place, state in enumerate(self._states) if state == _WAITING)

    def answers(self, places: Iterable[int]) -> Iterator[Answer]:
        return map(self.answer, places)
