"""Keeps named state in a folder, so that a run that was killed can take it up again.

A file holds a line with the format's name and version, a line of JSON, the blobs end to end, and
the SHA-256 of all that.
"""

from __future__ import annotations

import errno
import hashlib
import json
import os
import re
import time
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

from runner.atomic import replacing
from runner.coordinator.progress import say
from runner.errors import RunnerError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

VERSION = 1
_FORMAT = b"runner checkpoint %d\n"
_OPENING = re.compile(rb"runner checkpoint (\d{1,9})\n")
_DIGEST_BYTES = hashlib.sha256().digest_size


class Saved(NamedTuple):
    fields: dict[str, int | str]
    blobs: list[bytes]


class _Unusable(Exception):
    """Says why a checkpoint cannot be used."""


class Checkpoints:
    """Once the folder is accepted, trouble with it costs a warning and never the run."""

    def __init__(self, folder: str, every: float) -> None:
        self._folder = os.path.abspath(folder)
        self._every = every
        self._last_saved: dict[str, float] = {}
        self._warnings: set[str] = set()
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
        sizes = [memoryview(blob).nbytes for blob in blobs]
        header = json.dumps({"fingerprint": fingerprint, "fields": dict(fields), "sizes": sizes})
        path, digest = self._path(name), hashlib.sha256()
        try:
            os.makedirs(self._folder, exist_ok=True)
            with replacing(path) as file:
                for part in (_FORMAT % VERSION, f"{header}\n".encode(), *blobs):
                    digest.update(part)
                    file.write(part)
                file.write(digest.digest())
        except OSError as error:
            self._warn(f"cannot save the checkpoint {path}: {error.strerror}; the run goes on")
        self._last_saved[name] = time.monotonic()

    def load(self, name: str, fingerprint: str) -> Saved | None:
        """What was saved under `name`, if it is whole and was saved with this fingerprint."""
        path = self._path(name)
        try:
            with open(path, "rb") as file:
                return _decode(file.read(), fingerprint)
        except FileNotFoundError:
            pass
        except OSError as error:
            self._warn(f"not using the checkpoint {path}: {error.strerror}")
        except _Unusable as cause:
            self._warn(f"not using the checkpoint {path}: {cause}")
        return None

    def _path(self, name: str) -> str:
        """A name may be any text. Its end is kept for people, and its digest tells names apart."""
        label = re.sub(r"[^A-Za-z0-9_]+", "-", name)[-60:].strip("-")
        digest = hashlib.sha256(ascii(name).encode()).hexdigest()[:12]
        return os.path.join(self._folder, f"{label}.{digest}.checkpoint".lstrip("."))

    def _warn(self, warning: str) -> None:
        if warning not in self._warnings:
            self._warnings.add(warning)
            say(warning)


def _decode(content: bytes, fingerprint: str) -> Saved:
    opening = _OPENING.match(content)
    if opening and (version := int(opening[1])) > VERSION:
        raise _Unusable(f"a newer runner wrote it, in format {version} (this one reads {VERSION})")
    body, digest = memoryview(content)[:-_DIGEST_BYTES], content[-_DIGEST_BYTES:]
    if not opening or hashlib.sha256(body).digest() != digest:
        raise _Unusable("it is damaged")
    first_blob = content.index(b"\n", opening.end()) + 1
    header = json.loads(content[opening.end() : first_blob])
    if header["fingerprint"] != fingerprint:
        raise _Unusable("it comes from other code or data")
    edges = accumulate(header["sizes"], initial=first_blob)
    return Saved(header["fields"], [content[start:end] for start, end in pairwise(edges)])
