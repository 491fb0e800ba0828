"""The files that keep what each point of a script prints. They grow while it runs."""

import hashlib
import os
from contextlib import suppress

from runner.coordinator.session.progress import Notices
from runner.errors import RunnerError
from runner.spec.axes import as_word
from runner.spec.grid import Grid
from runner.spec.placeholders import in_a_name
from runner.spec.sweep.messages import Answer
from runner.spec.sweep.pools import Overheard

_ENDINGS = {1: ".out", 2: ".err"}
_LONGEST_STEM = 200


class PointLogs:
    def __init__(self, folder: str, grid: Grid) -> None:
        if os.path.lexists(folder) and not os.path.isdir(folder):
            raise RunnerError(f"{folder} is for the points' output, and is not a folder")
        self.folder = folder
        self._grid = grid
        self._notices = Notices()

    def extend(self, news: Overheard) -> None:
        self._write(self._path(news.place, news.stream), news.content, news.offset)

    def complete(self, place: int, answer: Answer) -> None:
        """A point that printed no errors has no file for them, not even an earlier run's."""
        self._write(self._path(place, 1), answer.stdout)
        if answer.stderr:
            self._write(self._path(place, 2), answer.stderr)
        else:
            with suppress(OSError):
                os.unlink(self._path(place, 2))

    def _write(self, path: str, content: bytes, offset: int = 0) -> None:
        """The file is not emptied first, or `tail -f` would show it all again."""
        try:
            os.makedirs(self.folder, exist_ok=True)
            with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
                file.seek(offset)
                file.write(content)
                file.truncate()
        except OSError as error:
            self._notices.say(f"cannot keep the points' output in {self.folder}: {error.strerror}")

    def _path(self, place: int, stream: int) -> str:
        values = self._grid.point(place).items()
        stem = ",".join(f"{in_a_name(k.lstrip('-'))}={in_a_name(as_word(v))}" for k, v in values)
        if len(whole := stem.encode()) > _LONGEST_STEM:
            start = whole[:_LONGEST_STEM].decode(errors="ignore")
            stem = f"{start}~{hashlib.sha256(whole).hexdigest()[:16]}"
        return os.path.join(self.folder, stem + _ENDINGS[stream])
