"""Puts a job's output files in place: all of them, or none and the good ones beside the old."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack

from runner.atomic import replacing
from runner.coordinator.session.progress import say
from runner.errors import RunnerError
from runner.spec.complaints import about
from runner.spec.data.formats import encode
from runner.spec.model import OutputFile


class Outputs:
    def __init__(self, outputs: Mapping[str, OutputFile], folder: str) -> None:
        self.by_name = dict(outputs)
        self._paths = {
            name: os.path.realpath(os.path.join(folder, output.path))
            for name, output in outputs.items()
        }

    def files(self) -> Iterator[tuple[str, str]]:
        """Each real path that may be written, after the name of its output."""
        for name, path in self._paths.items():
            yield name, path
            yield name, _partial(path)

    def check_writable(self) -> None:
        """Find out before a long run, and without leaving anything behind."""
        for name, path in self._paths.items():
            with about(f"outputs.{name}: cannot write {path}"):
                if os.path.exists(path) and not os.path.isfile(path):
                    raise RunnerError("it is not a regular file")
                if os.path.exists(path) and not os.access(path, os.W_OK):
                    raise RunnerError("it is read-only")
                folder = os.path.dirname(path)
                while not os.path.lexists(folder):
                    folder = os.path.dirname(folder)
                tempfile.TemporaryFile(dir=folder).close()

    def write(self, value_of: Callable[[str], object], *, complete: bool = True) -> bool:
        """Write the value of each output, and say whether the job's files are now in place."""
        contents = {}
        for name, output in self.by_name.items():
            try:
                contents[name] = encode(value_of(name), name, output)
            except RunnerError as error:
                say(f"outputs.{name}: {error}")
                complete = False
        paths = {name: path if complete else _partial(path) for name, path in self._paths.items()}
        try:
            _put_in_place({paths[name]: content for name, content in contents.items()})
        except RunnerError as error:
            say(str(error))
            return False
        if contents and not complete:
            say(f"what was finished is in {', '.join(paths[name] for name in contents)}")
        return complete


def _partial(path: str) -> str:
    stem, ending = os.path.splitext(path)
    return f"{stem}.partial{ending}"


def _put_in_place(contents: Mapping[str, memoryview]) -> None:
    """No file is renamed until all are written, so a full disk leaves every old one."""
    with about("cannot put the outputs in place"), ExitStack() as renames:
        for path, content in contents.items():
            with about(path):
                os.makedirs(os.path.dirname(path), exist_ok=True)
                file = renames.enter_context(replacing(path))
                file.write(content)
                file.flush()
