"""The checkpoints of Python batches: what each batch answered, for another run to merge again.

An early part depends only on what it can reach, so its answers hold wherever that is the same.
Merging them again repeats the late steps, and with them the loop's output.
"""

import json
import os
import time
from typing import NamedTuple

from runner.coordinator.session.checkpoints import DAMAGED, OTHER_CODE_OR_DATA, Checkpoints, Listed

_WORTH_SAVING = 1.0
"""Seconds of work. So much is saved at the end of a stay too, so that it is not run again."""
_MOST_UNSAVED = 2**26
"""Bytes."""


class PageHeader(NamedTuple):
    """Of one file, which holds the batches that were merged between two saves."""

    name: str
    origin: str
    """The loop and its entry. Two entries may be alike but for their unseeded draws."""
    start: int
    """The first round of its stay. It decides what is said, never what is used."""
    made: int
    rounds: list[tuple[int, int]]


class _Page(NamedTuple):
    header: PageHeader
    listed: Listed


class Journals:
    """The pages that the folder held when the run began."""

    def __init__(self, store: Checkpoints, every: float) -> None:
        self._store, self._every = store, every
        self._pages: list[_Page] = []
        for listed in (each for each in store.listing() if "page" in each.fields):
            try:
                header = PageHeader(**json.loads(str(listed.fields["page"])))
                self._pages.append(_Page(header, listed))
            except (ValueError, TypeError):
                if not listed.is_aside:
                    store.move_aside(listed.path, DAMAGED)
        self._pages.sort(key=lambda page: page.header.made)

    def open(self, place: str, origin: str, start: int, fingerprint: str) -> "Journal":
        fitting = []
        for number, (header, listed) in enumerate(self._pages):
            if header.origin != origin:
                continue
            if listed.fingerprint == fingerprint:
                fitting.append(header)
            elif header.start == start and not listed.is_aside:
                self._store.rename_aside(listed.path)
                self._store.warn(
                    f"not using the checkpoint of the loop at {place}: {OTHER_CODE_OR_DATA}"
                )
                self._pages[number] = _Page(header, listed._replace(is_aside=True))
        blank = PageHeader(place, origin, start, 0, [])
        return Journal(self._store, self._every, fitting, blank, fingerprint)


class Journal:
    """For one stay of a loop."""

    def __init__(
        self,
        store: Checkpoints,
        every: float,
        pages: list[PageHeader],
        blank: PageHeader,
        fingerprint: str,
    ) -> None:
        """New pages take after `blank`, whose name is the loop's place."""
        self.saved = {start: stop for page in pages for start, stop in page.rounds}
        """Where each saved batch stops, by its first round. The latest page counts."""
        self._store, self._every = store, every
        self._blank, self._place, self._fingerprint = blank, blank.name, fingerprint
        self._page_of = {start: page for page in pages for start, _ in page.rounds}
        self._open_page: PageHeader | None = None
        self._loaded: dict[int, bytes] = {}
        self._unsaved: dict[tuple[int, int], bytes] = {}
        self._bytes, self._seconds = 0, 0.0
        self._due = time.monotonic() + every

    def take(self, start: int) -> bytes | None:
        """None if its page has turned out to be damaged."""
        del self.saved[start]
        if (page := self._page_of[start]) is not self._open_page:
            found = self._store.load(page.name, self._fingerprint)
            starts = (start for start, _ in page.rounds)
            self._open_page = page
            self._loaded = dict(zip(starts, found.blobs, strict=True)) if found else {}
        return self._loaded.get(start)

    def add(self, start: int, stop: int, answer: bytes, seconds: float) -> None:
        self._unsaved[start, stop] = answer
        self._bytes, self._seconds = self._bytes + len(answer), self._seconds + seconds
        if time.monotonic() >= self._due or self._bytes > _MOST_UNSAVED:
            self._save()

    def say_unused(self, cause: str) -> None:
        self._store.warn(f"running saved batches of the loop at {self._place} again: {cause}")

    def close(self) -> None:
        if self._unsaved and (self._seconds > _WORTH_SAVING or self._page_of):
            self._save()

    def _save(self) -> None:
        name = f"{self._place} batches {os.urandom(6).hex()}"
        header = self._blank._replace(name=name, made=time.time_ns(), rounds=list(self._unsaved))
        fields = {"page": json.dumps(header._asdict())}
        self._store.save(name, self._fingerprint, fields, list(self._unsaved.values()))
        self._unsaved, self._bytes, self._due = {}, 0, time.monotonic() + self._every
