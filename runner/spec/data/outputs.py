"""Puts a job's output files in place: all of them, or none and the good ones beside the old."""

import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import IO, Any

import pyarrow as pa

from runner.atomic import replacing
from runner.coordinator.session.progress import say
from runner.errors import RunnerError
from runner.isolation import unseen
from runner.spec.complaints import about
from runner.spec.data import streamed_output
from runner.spec.data.formats import encode
from runner.spec.model import OutputFile, compression_of
from runner.urls import Url, is_url, uploading

Destination = str | Url


class Outputs:
    def __init__(self, outputs: Mapping[str, OutputFile], folder: str) -> None:
        self.by_name = dict(outputs)
        self._places = {name: _place(folder, output.path) for name, output in outputs.items()}

    def files(self) -> Iterator[tuple[str, str]]:
        """Each real path or URL that may be written, after the name of its output."""
        for name, place in self._places.items():
            yield name, str(place)
            yield name, str(_partial(place))

    def check_writable(self) -> None:
        """Find out before a long run, and without leaving anything behind."""
        for name, place in self._places.items():
            with about(f"outputs.{name}: cannot write {place}"):
                if isinstance(place, Url):
                    with suppress(_Withdrawn), uploading(place, io.BytesIO()):
                        raise _Withdrawn
                    continue
                if os.path.exists(place) and not os.path.isfile(place):
                    raise RunnerError("it is not a regular file")
                if os.path.exists(place) and not os.access(place, os.W_OK):
                    raise RunnerError("it is read-only")
                _scratch_file(place).close()

    def write(
        self,
        value_of: Callable[[str], object],
        *,
        complete: bool = True,
        check: Callable[[], None] = lambda: None,
    ) -> bool:
        """Write the value of each output, and say whether the job's files are now in place.

        An iterator may raise the script's own exceptions. `check` may refuse all the files.
        """
        with ExitStack() as drafts:
            contents = {}
            for name in self.by_name:
                try:
                    contents[name] = self._content(name, value_of, drafts)
                except RunnerError as error:
                    say(f"outputs.{name}: {error}")
                    complete = False
            places = {n: to if complete else _partial(to) for n, to in self._places.items()}
            try:
                with unseen():
                    check()
                    self._put_in_place(contents, places, drafts)
            except RunnerError as error:
                say(str(error))
                return False
        if contents and not complete:
            say(f"what was finished is in {', '.join(str(places[name]) for name in contents)}")
        return complete

    def _content(self, name: str, value_of: Callable[[str], Any], drafts: ExitStack) -> IO[bytes]:
        output, value = self.by_name[name], value_of(name)
        if streamed_output.is_streamed(value):
            if output.format in streamed_output.FORMATS:
                with about("cannot write it"):
                    file = drafts.enter_context(_scratch_file(self._places[name]))
                streamed_output.write_rows(value, name, output, file)
                return file
            value = list(value)
        with unseen():
            return io.BytesIO(encode(value, name, output))

    def _put_in_place(
        self, contents: dict[str, IO[bytes]], places: dict[str, Destination], drafts: ExitStack
    ) -> None:
        """No file is renamed until all are written, so a full disk leaves every old one."""
        with about("cannot put the outputs in place"), ExitStack() as renames:
            for name, content in contents.items():
                with about(str(place := places[name])):
                    if compression := compression_of(self.by_name[name].path):
                        packed = drafts.enter_context(_scratch_file(place))
                        content = _compress(content, compression, packed)
                    renames.enter_context(_placing(place, content))


class _Withdrawn(Exception):
    """An upload was only a trial."""


def _place(folder: str, path: str) -> Destination:
    return Url.parse(path) if is_url(path) else os.path.realpath(os.path.join(folder, path))


def _partial(place: Destination) -> Destination:
    path = place.path if isinstance(place, Url) else place
    stem, ending = os.path.splitext(path)
    if compression_of(path):
        stem, inner = os.path.splitext(stem)
        ending = inner + ending
    path = f"{stem}.partial{ending}"
    return place.at(path) if isinstance(place, Url) else path


def _scratch_file(place: Destination) -> IO[bytes]:
    """It has no name, so a run that is killed leaves nothing. It is on the output's own disk."""
    folder = None if isinstance(place, Url) else os.path.dirname(place)
    while folder and not os.path.lexists(folder):
        folder = os.path.dirname(folder)
    return tempfile.TemporaryFile(dir=folder)


def _compress(content: IO[bytes], compression: str, packed: IO[bytes]) -> IO[bytes]:
    content.seek(0)
    with pa.CompressedOutputStream(open(packed.fileno(), "wb", closefd=False), compression) as file:
        shutil.copyfileobj(content, file)
    return packed


def _placing(place: Destination, content: IO[bytes]) -> AbstractContextManager[None]:
    return uploading(place, content) if isinstance(place, Url) else _replacing(place, content)


@contextmanager
def _replacing(path: str, content: IO[bytes]) -> Iterator[None]:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with replacing(path) as file:
        content.seek(0)
        shutil.copyfileobj(content, file)
        file.flush()
        yield
