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
from runner.spec.data.formats import encode, encode_table
from runner.spec.data.keeping import keep_file, keep_value
from runner.spec.data.shapes import returned_item
from runner.spec.data.streamed_output import UnwrittenRows, is_streamed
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

    def write_returned(self, returned: object, check: Callable[[], None]) -> bool:
        """Write what an entry has returned, and say whether the job's files are now in place.

        An iterator may raise the script's own exceptions. `check` may refuse all the files.
        """
        with ExitStack() as drafts:
            contents: dict[str, IO[bytes]] = {}
            complete, lacking = True, []
            for name in self.by_name:
                try:
                    value = returned_item(returned, name)
                except RunnerError as error:
                    say(f"outputs.{name}: {error}")
                    lacking.append(name)
                else:
                    complete &= self._draft(name, value, contents, drafts)
            if lacking and returned is not None:
                say(f"what the entry returned {self.keep(lacking[0], _unstreamed(returned))}")
            return self._finish(contents, drafts, check, complete=complete and not lacking)

    def write(self, table_of: Callable[[str], pa.Table], *, complete: bool = True) -> bool:
        """The same for tables that have been laid out, such as the rows of a sweep's points."""
        contents: dict[str, IO[bytes]] = {}
        for name, output in self.by_name.items():
            table = None
            try:
                table = table_of(name)
                with unseen():
                    contents[name] = io.BytesIO(encode_table(table, name, output))
            except RunnerError as error:
                say(f"outputs.{name}: {error}")
                if table is not None:
                    say(f"outputs.{name}: its Arrow table {self.keep(name, table)}")
                complete = False
        with ExitStack() as drafts:
            return self._finish(contents, drafts, lambda: None, complete=complete)

    def keep(self, name: str, value: object) -> str:
        """Save a value beside the output that it was meant for. The words say where."""
        folder, file = os.path.split(_path_of(place := self._places[name]))
        return keep_value(value, None if isinstance(place, Url) else folder, file)

    def _draft(
        self, name: str, value: Any, contents: dict[str, IO[bytes]], drafts: ExitStack
    ) -> bool:
        """Add the output to `contents` as far as it can be written. Returns whether that is all."""
        output = self.by_name[name]
        try:
            if is_streamed(value) and output.format in streamed_output.FORMATS:
                with about("cannot write it"):
                    file = drafts.enter_context(_scratch_file(self._places[name]))
                streamed_output.write_rows(value, name, output, file)
                contents[name] = file
            else:
                value = list(value) if is_streamed(value) else value
                with unseen():
                    contents[name] = io.BytesIO(encode(value, name, output))
        except UnwrittenRows as error:
            say(f"outputs.{name}: {error}")
            after = f" after its first {error.rows_written:,} rows" if error.rows_written else ""
            say(f"outputs.{name}: a list of what it gave{after} {self.keep(name, error.items)}")
            if error.rows_written:
                contents[name] = file
            return False
        except RunnerError as error:
            say(f"outputs.{name}: {error}")
            if not is_streamed(value):
                say(f"outputs.{name}: its value {self.keep(name, value)}")
            return False
        return True

    def _finish(
        self,
        contents: dict[str, IO[bytes]],
        drafts: ExitStack,
        check: Callable[[], None],
        *,
        complete: bool,
    ) -> bool:
        places = {name: to if complete else _partial(to) for name, to in self._places.items()}
        unplaced: dict[str, IO[bytes]] = {}
        with unseen():
            try:
                check()
                unplaced = contents
                self._put_in_place(contents, places, drafts)
            except RunnerError as error:
                say(str(error))
                for name, content in unplaced.items():
                    say(f"outputs.{name}: it {keep_file(content, _unpacked_name(places[name]))}")
                return False
        if contents and not complete:
            say(f"what was finished is in {', '.join(str(places[name]) for name in contents)}")
        return complete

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


def _path_of(place: Destination) -> str:
    return place.path if isinstance(place, Url) else place


def _unpacked_name(place: Destination) -> str:
    name = os.path.basename(_path_of(place))
    return os.path.splitext(name)[0] if compression_of(name) else name


def _unstreamed(returned: object) -> object:
    """An iterator cannot be pickled, and has computed nothing that is still to be written."""
    if isinstance(returned, Mapping):
        return {key: value for key, value in returned.items() if not is_streamed(value)}
    return returned


def _partial(place: Destination) -> Destination:
    stem, ending = os.path.splitext(path := _path_of(place))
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
