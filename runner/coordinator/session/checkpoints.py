"""Keeps named state in a folder, so that a run that was killed can take it up again.

A file holds a line with the format's name and version, a line of JSON, the blobs end to end, and
the SHA-256 of all that. The versions differ only in what the fields and the blobs mean.
"""

from __future__ import annotations

import errno
import glob
import hashlib
import json
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate, count, pairwise
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from runner.atomic import replacing
from runner.coordinator.session.progress import Notices
from runner.errors import RunnerError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

VERSION = 2
_FORMAT = b"runner checkpoint %d\n"
_OPENING = re.compile(rb"runner checkpoint (\d{1,9})\n")
DAMAGED = "it is damaged"
OTHER_CODE_OR_DATA = "it comes from other code or data"
_ASIDE = ".unused-"
_DIGEST_BYTES = hashlib.sha256().digest_size


class Saved(NamedTuple):
    fields: dict[str, int | str]
    blobs: list[bytes]
    version: int = VERSION


class Listed(NamedTuple):
    """What a file says of itself. Its checksum has not been checked."""

    path: str
    version: int
    fingerprint: str
    fields: dict[str, int | str]
    is_aside: bool


class _Unusable(Exception):
    """Says why a checkpoint cannot be used."""


class Checkpoints:
    """Once the folder is accepted, trouble with it costs a warning and never the run."""

    def __init__(self, folder: str, every: float) -> None:
        self.folder = os.path.abspath(folder)
        self._every = every
        self._last_saved: dict[str, float] = {}
        self._notices = Notices()
        self._in_the_way: set[str] = set()
        """The paths of unusable checkpoints that could not be moved, and so are not saved to."""
        try:
            os.makedirs(folder, exist_ok=True)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                cause = "it is a file" if error.errno == errno.EEXIST else error.strerror
                raise RunnerError(f"cannot keep checkpoints in {folder}: {cause}") from None
        else:
            if not os.access(folder, os.W_OK):
                raise RunnerError(f"cannot keep checkpoints in {folder}: it is read-only")

    def due(self, name: str) -> bool:
        """Whether the interval has passed since `name` was saved, or was first asked about."""
        now = time.monotonic()
        return now - self._last_saved.setdefault(name, now) >= self._every

    def save(
        self,
        name: str,
        fingerprint: str,
        fields: Mapping[str, int | str],
        blobs: Sequence[ReadableBuffer],
    ) -> None:
        """Replace what is kept under `name`. The blobs must be contiguous."""
        if self._path(name) not in self._in_the_way:
            self._write(self._path(name), fingerprint, fields, blobs)
        self._last_saved[name] = time.monotonic()

    def publish(self, name: str) -> None:
        """Count `name`, a file that its owner has written in the folder, as saved."""
        self._last_saved[name] = time.monotonic()

    def _write(
        self,
        path: str,
        fingerprint: str,
        fields: Mapping[str, int | str],
        blobs: Sequence[ReadableBuffer],
    ) -> None:
        sizes = [memoryview(blob).nbytes for blob in blobs]
        header = json.dumps({"fingerprint": fingerprint, "fields": dict(fields), "sizes": sizes})
        digest = hashlib.sha256()
        try:
            os.makedirs(self.folder, exist_ok=True)
            with replacing(path) as file:
                for part in (_FORMAT % VERSION, f"{header}\n".encode(), *blobs):
                    digest.update(part)
                    file.write(part)
                file.write(digest.digest())
        except OSError as error:
            self._notices.say(
                f"cannot save the checkpoint {path}: {error.strerror}; the run goes on"
            )

    def load(self, name: str, fingerprint: str) -> Saved | None:
        """What was saved under `name`, if it is whole and was saved with this fingerprint.

        Any other file is set aside. One that was set aside earlier is taken back if it fits.
        """
        path = self._path(name)
        try:
            return _read(path, fingerprint)
        except FileNotFoundError:
            pass
        except _Unusable as cause:
            self.set_aside(name, str(cause))
        for aside in self._kept_aside(path):
            with suppress(OSError, _Unusable):
                saved = _read(aside, fingerprint)
                if path not in self._in_the_way:
                    os.rename(aside, path)
                return saved
        return None

    def has(self, name: str) -> bool:
        """Whether `load` has any file to try."""
        path = self._path(name)
        return os.path.lexists(path) or bool(self._kept_aside(path))

    def set_aside(self, name: str, cause: str) -> None:
        """Move what is kept under `name` out of the way of the next save, and say why."""
        self.move_aside(self._path(name), cause)

    def move_aside(self, path: str, cause: str) -> None:
        self.warn(f"not using the checkpoint {path}: {cause}; {self.rename_aside(path)}")

    def rename_aside(self, path: str) -> str:
        """Gives the outcome, in words."""
        aside = next(new for n in count(1) if not os.path.lexists(new := f"{path}{_ASIDE}{n}"))
        try:
            os.rename(path, aside)
        except OSError as error:
            self._in_the_way.add(path)
            return f"it cannot be moved ({error.strerror}), so nothing is saved in its place"
        return f"it is kept as {os.path.basename(aside)}"

    def listing(self) -> list[Listed]:
        """Every checkpoint whose header can be read. Any other is set aside."""
        found, pattern = [], os.path.join(glob.escape(self.folder), "*.checkpoint")
        for path in sorted(glob.glob(pattern) + glob.glob(f"{pattern}{_ASIDE}*")):
            is_aside = not path.endswith(".checkpoint")
            try:
                with _reading(path) as file:
                    found.append(Listed(path, *_header(file), is_aside))
            except (_Unusable, FileNotFoundError) as cause:
                if not is_aside:
                    self.move_aside(path, str(cause))
        return found

    def warn(self, warning: str) -> None:
        self._notices.say(warning)

    def _kept_aside(self, path: str) -> list[str]:
        """The highest number first."""
        found = glob.glob(f"{glob.escape(path)}{_ASIDE}*")
        return sorted(found, key=lambda aside: (len(aside), aside), reverse=True)

    def _path(self, name: str) -> str:
        """A name may be any text. Its end is kept for people, and its digest tells names apart."""
        label = re.sub(r"[^A-Za-z0-9_]+", "-", name)[-60:].strip("-")
        digest = hashlib.sha256(ascii(name).encode()).hexdigest()[:12]
        return os.path.join(self.folder, f"{label}.{digest}.checkpoint".lstrip("."))


@contextmanager
def _reading(path: str) -> Iterator[BinaryIO]:
    try:
        with open(path, "rb") as file:
            yield file
    except FileNotFoundError:
        raise
    except OSError as error:
        raise _Unusable(error.strerror) from None


def _read(path: str, fingerprint: str) -> Saved:
    with _reading(path) as file:
        return _decode(file.read(), fingerprint)


def _version(opening: re.Match[bytes] | None) -> int:
    if opening is None:
        raise _Unusable(DAMAGED)
    if (version := int(opening[1])) > VERSION:
        raise _Unusable(f"a newer runner wrote it, in format {version} (this one reads {VERSION})")
    return version


def _header(file: BinaryIO) -> tuple[int, str, dict[str, int | str]]:
    version = _version(_OPENING.match(file.readline()))
    try:
        header = json.loads(file.readline())
        return version, header["fingerprint"], dict(header["fields"])
    except (ValueError, LookupError, TypeError):
        raise _Unusable(DAMAGED) from None


def _decode(content: bytes, fingerprint: str) -> Saved:
    opening = _OPENING.match(content)
    version = _version(opening)
    body, digest = memoryview(content)[:-_DIGEST_BYTES], content[-_DIGEST_BYTES:]
    if not opening or hashlib.sha256(body).digest() != digest:
        raise _Unusable(DAMAGED)
    first_blob = content.index(b"\n", opening.end()) + 1
    header = json.loads(content[opening.end() : first_blob])
    if header["fingerprint"] != fingerprint:
        raise _Unusable(OTHER_CODE_OR_DATA)
    edges = accumulate(header["sizes"], initial=first_blob)
    blobs = [content[start:end] for start, end in pairwise(edges)]
    return Saved(header["fields"], blobs, version)
