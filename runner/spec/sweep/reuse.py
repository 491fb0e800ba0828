"""Decides which stored points still hold, and says what has changed for the others."""

import hashlib
import os
import pickle
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

from runner.coordinator.sources.tables import StreamedTable
from runner.spec.axes import as_word
from runner.spec.grid import Point
from runner.spec.model import JSON
from runner.spec.sweep.kinds import SweepKind
from runner.spec.sweep.messages import Answer, Work
from runner.spec.sweep.reads import MISSING, Read, Record, Subject, Surroundings
from runner.spec.sweep.rows import rows_depend_on
from runner.spec.sweep.shipment import Named
from runner.spec.sweep.store import PointKey, PointStore, PointVersion, StoredDocument, digest_of

Causes = frozenset[Read | str]
"""Why a point must run again. It is empty for a point that has never finished."""

_REMEMBERED = 256
_DAMAGED: Causes = frozenset({"the store, which is damaged"})


class _RunSetup(NamedTuple):
    """What runner gave a run's points, and nothing of where they ran. Values are digests."""

    folder: str
    """The script's."""
    given: dict[str, str]
    """By the words for it."""
    fixed: dict[str, str]
    """The params and arguments. They are in each point's key, and only here to name a change."""
    named: list[tuple[str, str, str]]
    """The states of what the spec names under `env` and `files`."""


class Reuse:
    def __init__(
        self,
        store: PointStore,
        kind: SweepKind,
        named: Named,
        around: Callable[[str], Surroundings],
    ) -> None:
        """`around` gives the surroundings of a script in a folder."""
        work, params, inputs = kind.work, kind.params, kind.inputs
        self._store, self._grid = store, kind.grid
        self._spell: Callable[[Any], str] = (
            ascii if work.entry else lambda value: ascii(as_word(value))
        )
        self._around = cache(around)
        self._home = home = self._around(work.script.folder)
        self._title = " ".join(filter(None, [os.path.basename(work.script.file), work.entry]))
        self._params = {name: self._spell(value) for name, value in params.items()}
        self._arguments = work.script.argv[1:]
        reads = [Read(Subject.FILE, home.name_of(path)) for path in named.files]
        reads += [Read(Subject.VARIABLE, name) for name in named.variables or ()]
        self._named = frozenset((read, home.state(read)) for read in reads)
        fixed = {f"the parameter {name!r}": _digest(text) for name, text in self._params.items()}
        fixed["the script's arguments"] = _digest(ascii(self._arguments))
        self._setup = _RunSetup(home.folder, _given(work, inputs), fixed, _listed(self._named))
        self._document = StoredDocument.of(self._setup._asdict())
        remembered = lru_cache(_REMEMBERED)
        self._changes, self._state = remembered(self._changes_of), lru_cache(4096)(home.state)
        self._record_document = remembered(lambda record: StoredDocument.of(_listed(record)))

    def find(self, point: Point) -> Answer | Causes:
        if not self._records:
            return frozenset()
        key = self._key(point)
        causes: list[Causes] = []
        for version in self._store.versions(key):
            causes.append(self._changes(version.setup, version.record))
            if not causes[-1]:
                if answer := self._store.take(key, version):
                    return answer
                causes[-1] = _DAMAGED
        if causes:
            return causes[0]
        return frozenset().union(*map(self._unlike, self._store.namesake(key)))

    def add(self, point: Point, answer: Answer) -> None:
        if answer.record is not None and not answer.failure:
            record = self._record_document(answer.record)
            self._store.add(self._key(point), self._document, record, answer)

    def _key(self, point: Point) -> PointKey:
        swept = {name: self._spell(value) for name, value in point.items()}
        call = self._title, sorted((self._params | swept).items()), self._arguments
        namesake = self._title, sorted(swept.items())
        title = self._title.encode(errors="replace").decode()
        return PointKey(digest_of(ascii(call).encode()), digest_of(ascii(namesake).encode()), title)

    def _unlike(self, version: PointVersion) -> Causes:
        setup = self._store.document(version.setup)
        fixed = _differing(setup["fixed"], self._setup.fixed) if setup else set()
        return self._changes(version.setup, version.record) | fixed

    def _changes_of(self, setup_digest: bytes, record_digest: bytes) -> Causes:
        fields, listed = map(self._store.document, (setup_digest, record_digest))
        if fields is None or listed is None:
            return _DAMAGED
        setup, record = _RunSetup(**fields), _record_of(listed)
        changed = {read for read, state in record if self._state(read) != state}
        if setup.folder != self._home.folder and os.path.isdir(setup.folder):
            # A copy of a project may still read the original's files, by their absolute paths.
            original = self._around(setup.folder)
            changed |= {r for r, state in record if r.is_path and original.state(r) != state}
        changed = {read for read in changed if not self._is_overwritten(read)}
        # A named thing that no point was seen to read may have been read by any, from C.
        before = _record_of(setup.named)
        if named := {read for read, _ in self._named ^ before}:
            added = named - {read for read, _ in before}
            more_data = {read for read in added if self._has_seen_its_like(read)}
            changed |= named - self._seen - more_data
        return frozenset({*changed, *_differing(setup.given, self._setup.given)})

    def _is_overwritten(self, read: Read) -> bool:
        """A file that several points write holds the work of one, however often they run."""
        is_there = read.subject is Subject.WRITTEN and self._state(read) != MISSING
        return is_there and read in self._shared_files

    @cached_property
    def _shared_files(self) -> set[Read]:
        last = (v for point in self._grid for v in self._store.versions(self._key(point))[:1])
        writers = Counter[Read]()
        for digest, count in Counter(version.record for version in last).items():
            writers.update({r: count for r in self._reads(digest) if r.subject is Subject.WRITTEN})
        return {read for read, count in writers.items() if count > 1}

    @cached_property
    def _records(self) -> list[bytes]:
        """The digests of all that the store has for this script and entry."""
        return self._store.records_of(self._key({}).title)

    @cached_property
    def _seen(self) -> set[Read]:
        return {read for digest in self._records for read in self._reads(digest)}

    @cached_property
    def _seen_series(self) -> set[tuple[str, str]]:
        return {_series_of(read.name) for read in self._seen if read.subject is Subject.FILE}

    def _has_seen_its_like(self, read: Read) -> bool:
        """A new file among others that points are seen to open is one more of a data set."""
        return read.subject is Subject.FILE and _series_of(read.name) in self._seen_series

    def _reads(self, digest: bytes) -> list[Read]:
        return [read for read, _ in _record_of(self._store.document(digest) or ())]


def _series_of(file: str) -> tuple[str, str]:
    return os.path.dirname(file), os.path.splitext(file)[1]


def _given(work: Work, inputs: Mapping[str, object]) -> dict[str, str]:
    outputs = [
        (name, rows_depend_on(output), output.format in JSON, output.format == ".npy")
        for name, output in work.outputs.items()
    ]
    return {
        "the script": digest_of(work.script.source).hex(),
        "the outputs": _digest(ascii(outputs)),
        "max_rounds": str(work.settings.max_rounds),
        "Python's version": str(sys.version_info[:2]),
        **{f"the input {name!r}": _value_digest(value) for name, value in inputs.items()},
    }


def _value_digest(value: object) -> str:
    if isinstance(value, StreamedTable):
        return value.identity
    digest = hashlib.sha256()
    digest.update(pickle.dumps(value, 5, buffer_callback=lambda part: digest.update(part.raw())))
    return digest.hexdigest()


def _digest(text: str) -> str:
    return digest_of(text.encode()).hex()


def _differing(old: Mapping[str, str], new: Mapping[str, str]) -> set[str]:
    return {name for name, _ in old.items() ^ new.items()}


def _listed(record: Record) -> list[tuple[str, str, str]]:
    return sorted((*read, state) for read, state in record)


def _record_of(listed: Iterable[tuple[str, str, str]]) -> Record:
    return frozenset((Read(Subject(subject), name), state) for subject, name, state in listed)
