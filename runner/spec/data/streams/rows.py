"""What the streamed inputs of all formats have in common."""

import hashlib
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NoReturn

import pyarrow as pa

from runner.coordinator.sources.tables import ReadPart, StreamedTable, TablePart
from runner.errors import RunnerError
from runner.hidden.threads import signals_blocked
from runner.spec.complaints import about
from runner.spec.data.places import StoredFile
from runner.spec.model import InputFile


class FileRows(StreamedTable):
    def __init__(self, key: str, files: list[StoredFile], source: InputFile) -> None:
        """`key` is the input's in the spec."""
        self._key, self._files, self._source = key, files, source
        stamps = [(str(file.place), file.size, file.modified) for file in files]
        options = source.model_dump(exclude={"path"})
        self.identity = hashlib.sha256(ascii((stamps, options)).encode()).hexdigest()
        self._file_of: list[int] = []
        """For each part."""

    def __repr__(self) -> str:
        return f"<the rows of {self._key}>"

    def __getitem__(self, key: object) -> NoReturn:
        raise TypeError(
            f"{self._key} is streamed, so it has no columns or positions: loop over its rows"
        )

    def _reader(self, columns: Collection[str] | None) -> ReadPart:
        raise NotImplementedError

    def reader(self, columns: Collection[str] | None) -> ReadPart:
        pa.enable_signal_handlers(False)  # They would make `threading` list the reading threads.
        readers: dict[int, ReadPart] = {}  # A fork must not use the script's connections.

        def read_checked(number: int) -> TablePart:
            file = self._files[self._file_of[number]]
            with self.reading(file), signals_blocked():  # Arrow starts threads.
                try:
                    if os.getpid() not in readers:
                        readers[os.getpid()] = self._reader(columns)
                    return readers[os.getpid()](number)
                finally:  # A change is the cause of whatever else has gone wrong.
                    file.check_unchanged()

        return read_checked

    def check_unchanged(self) -> None:
        for file in self._files:
            with self.reading(file):
                file.check_unchanged()

    @contextmanager
    def reading(self, file: StoredFile) -> Iterator[None]:
        with about(f"{self._key}: {file.name}"):
            try:
                yield
            except (ValueError, OverflowError, pa.ArrowException) as error:
                raise RunnerError(f"not a valid {self._source.format} file: {error}") from None
