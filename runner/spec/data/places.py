"""Finds the files that an input's path stands for, here or at a URL, and reads their bytes."""

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.fs

from runner.errors import RunnerError
from runner.spec.model import FORMATS, compression_of, format_of
from runner.urls import Url, is_url

_WILD = re.compile(r"[*?[]")


class StoredFile(NamedTuple):
    place: str | Url
    """An absolute path, or a URL."""
    name: str
    """For messages."""
    size: int
    modified: int

    def open(self) -> Any:
        """As it is stored, for reading at any offset."""
        if isinstance(self.place, str):
            return pa.OSFile(os.fsencode(self.place))
        system, path = self.place.resolve()
        return system.open_input_file(path)

    @property
    def compression(self) -> str | None:
        return compression_of(self.name)

    def unpacked(self) -> Any:
        """For reading from its start."""
        file = self.open()
        return pa.CompressedInputStream(file, self.compression) if self.compression else file

    def content(self) -> bytes:
        if isinstance(self.place, str) and not self.compression:
            with open(self.place, "rb") as local:  # It may be a pipe.
                return local.read()
        with self.unpacked() as file:
            return b"".join(iter(lambda: file.read(2**24), b""))

    def check_unchanged(self) -> None:
        try:
            now = _stored(self.place, self.name)
        except FileNotFoundError:
            raise RunnerError("it has been removed during the run") from None
        if now != self:
            raise RunnerError("it has changed during the run")


def _stored(place: str | Url, name: str) -> StoredFile:
    if isinstance(place, str):
        status = os.stat(place)
        return StoredFile(place, name, status.st_size, status.st_mtime_ns)
    system, path = place.resolve()
    if not (found := system.get_file_info(path)).is_file:
        raise FileNotFoundError(2, "there is no such file")
    return _at_url(place, found)


def _at_url(url: Url, found: Any) -> StoredFile:
    """A listing of S3 gives times in milliseconds, and a look at one object in seconds."""
    return StoredFile(url, str(url), found.size, (found.mtime_ns or 0) // 10**9)


def shown_path(folder: str, path: str) -> str:
    return str(Url.parse(path)) if is_url(path) else os.path.join(folder, path)


def input_files(folder: str, path: str) -> list[StoredFile]:
    """One file, or those that match a glob or lie below a folder, in the order of their paths."""
    files = list(_remote(Url.parse(path)) if is_url(path) else _local(folder, path))
    files.sort(key=lambda file: file.name)
    if not files:
        raise RunnerError("no file matches it" if _WILD.search(path) else "it holds no files")
    or_path = "" if is_url(path) else '; to read it yourself, set `form` to "path"'
    for file in files:
        if format_of(file.name) not in FORMATS:
            raise RunnerError(f"{file.name} does not end in one of {', '.join(FORMATS)}{or_path}")
        if format_of(file.name) != format_of(files[0].name):
            raise RunnerError(f"{file.name} is of another format than {files[0].name}{or_path}")
    return files


def _is_hidden(name: str) -> bool:
    """Spark and others keep files such as _SUCCESS beside their data."""
    return name.startswith((".", "_"))


def is_glob(folder: str, path: str) -> bool:
    return bool(_WILD.search(path)) and not os.path.lexists(os.path.join(folder, path))


def local_matches(folder: str, path: str) -> list[str]:
    if not is_glob(folder, path):
        return [os.path.join(folder, path)]
    matches = glob.glob(path, root_dir=folder or None, recursive=True)
    return [os.path.join(folder, match) for match in sorted(matches)]


def _local(folder: str, path: str) -> Iterator[StoredFile]:
    found = {
        os.path.normpath(file) if file != name else file
        for name in local_matches(folder, path)
        for file in files_below(name)
    }
    return (_stored(os.path.abspath(name), name) for name in found)


def files_below(path: str) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
        return
    for name in os.listdir(path):
        if not _is_hidden(name):
            yield from files_below(os.path.join(path, name))


def _remote(url: Url) -> Iterator[StoredFile]:
    steps = url.path.rstrip("/").split("/")
    fixed = next((at for at, step in enumerate(steps) if _WILD.search(step)), len(steps))
    top, pattern = url.at("/".join(steps[:fixed])), steps[fixed:]
    system, path = top.resolve()
    found = system.get_file_info(path)
    if found.type == pyarrow.fs.FileType.NotFound:
        raise RunnerError(f"there is no such {'folder' if pattern else 'file'}")
    if found.is_file:
        yield from [] if pattern else [_at_url(top, found)]
        return
    for found in system.get_file_info(pyarrow.fs.FileSelector(path, recursive=True)):
        rest = found.path[len(path) :].lstrip("/")
        if found.is_file and _matches(rest.split("/"), pattern):
            yield _at_url(url.at(f"{top.path}/{rest}"), found)


def _matches(steps: list[str], pattern: list[str]) -> bool:
    """As `glob` has it. A folder that matches brings all that is below it."""
    if not (pattern and steps):
        return not (pattern or any(map(_is_hidden, steps)))
    if steps[0].startswith(".") and not pattern[0].startswith("."):
        return False
    if pattern[0] == "**":
        return _matches(steps, pattern[1:]) or _matches(steps[1:], pattern)
    return fnmatchcase(steps[0], pattern[0]) and _matches(steps[1:], pattern[1:])
