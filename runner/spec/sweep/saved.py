"""Keeps a sweep's finished points in a checkpoint, and takes back those that still hold.

The first blob is an index, in JSON. Each point then has two printouts and its tables. In version 1
the index is the list of places. In version 2 it is `_SweepIndex`.
"""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from runner.coordinator.session.checkpoints import Checkpoints, Saved
from runner.coordinator.session.progress import say
from runner.spec.model import JSON
from runner.spec.sweep.ledger import Ledger
from runner.spec.sweep.messages import Answer, Point, Work
from runner.spec.sweep.modules import gather_modules
from runner.spec.sweep.reads import Read, Record, Subject, Surroundings, in_words
from runner.spec.sweep.rows import rows_depend_on


class _SweepIndex(NamedTuple):
    folder: str
    """The script's."""
    states: list[tuple[str, str, str]]
    """The subject, name and state of each thing that was read."""
    named: list[int]
    """What the spec names under `env` and `files`, as positions in `states`."""
    records: list[list[int]]
    """Each is a list of positions in `states`."""
    points: list[tuple[int, int]]
    """The place of each point, and the position of its record."""


class SavedPoints:
    def __init__(
        self, store: Checkpoints, work: Work, points: list[Point], parcel: bytearray
    ) -> None:
        self._store = store
        self._work = work
        self._points = points
        self._parcel = parcel
        self._title = f"{os.path.basename(work.script.file)} {work.entry}"
        self._name = f"points {self._title}"
        self._fingerprint = self._fingerprint_with(None)
        self._saved = store.load(self._name, self._fingerprint)
        self.salt = bytes.fromhex(str(self._saved.fields["salt"])) if self._saved else work.salt
        """The salt with which the values of environment variables are hashed."""
        self._named: Record = frozenset()
        self._answered = 0

    def restore(
        self, ledger: Ledger, around: Callable[[str], Surroundings], named: Iterable[Read]
    ) -> None:
        """`around` gives the surroundings of a script in a folder."""
        home = around(self._work.script.folder)
        self._named = frozenset((read, home.state(read)) for read in named)
        saved, self._saved = self._saved, None
        answers = self._still_good(saved, home, around) if saved else self._of_version_1(home)
        for place, answer in answers:
            ledger.add(place, answer)
        self._answered = len(ledger.answers)

    def save_if_due(self, ledger: Ledger) -> None:
        if self._store.due(self._name):
            self.save(ledger)

    def save(self, ledger: Ledger) -> None:
        if len(ledger.answers) > self._answered and (finished := ledger.finished()):
            blobs = [b for a in finished.values() for b in (a.stdout, a.stderr, *a.tables)]
            index = json.dumps(self._index(finished)._asdict()).encode()
            self._store.save(
                self._name,
                self._fingerprint,
                {"blobs_per_point": len(blobs) // len(finished), "salt": self.salt.hex()},
                [index, *blobs],
            )
        self._answered = len(ledger.answers)

    def _index(self, finished: dict[int, Answer]) -> _SweepIndex:
        records: dict[Record, int] = {}
        points = [(p, records.setdefault(a.record, len(records))) for p, a in finished.items()]
        states = {pair: n for n, pair in enumerate(sorted(self._named.union(*records)))}
        return _SweepIndex(
            self._work.script.folder,
            [(read.subject, read.name, state) for read, state in states],
            sorted(states[pair] for pair in self._named),
            [sorted(states[pair] for pair in record) for record in records],
            points,
        )

    def _still_good(
        self, saved: Saved, home: Surroundings, around: Callable[[str], Surroundings]
    ) -> Iterator[tuple[int, Answer]]:
        index = _SweepIndex(**json.loads(saved.blobs[0]))
        states = [(Read(Subject(subject), name), state) for subject, name, state in index.states]
        records = [frozenset(states[n] for n in record) for record in index.records]
        seen = frozenset().union(*records)
        changed = {(read, state) for read, state in seen if home.state(read) != state}
        if index.folder != home.folder and os.path.isdir(index.folder):
            # A copy of a project may still read the original's files, by their absolute paths.
            original = around(index.folder)
            changed |= {(r, state) for r, state in seen if r.is_path and original.state(r) != state}
        # A named thing that no point was seen to read may have been read by any, from C.
        named = self._named ^ {states[n] for n in index.named}
        for_all = {read for read, _ in named} - {read for read, _ in seen}
        stale = 0
        for (place, record), answer in zip(index.points, _answers(saved), strict=True):
            if for_all or records[record] & changed:
                stale += 1
            else:
                yield place, answer._replace(record=records[record])
        if stale:
            causes = in_words(for_all.union(read for read, _ in changed))
            say(f"running {stale:,} of the saved points again, after a change in {causes}")

    def _of_version_1(self, home: Surroundings) -> Iterator[tuple[int, Answer]]:
        """Version 1 has no records. It is tied to every module below the script's folder."""
        name = f"sweep {self._title}"
        if not self._store.has(name):
            return
        modules = gather_modules(home.folder)
        if saved := self._store.load(name, self._fingerprint_with(modules)):
            reads = (Read(Subject.FILE, module) for module in modules)
            record = frozenset((read, home.state(read)) for read in reads)
            for place, answer in zip(json.loads(saved.blobs[0]), _answers(saved), strict=True):
                yield place, answer._replace(record=record)

    def _fingerprint_with(self, modules: dict[str, bytes] | None) -> str:
        """Covers all that runner gives to a point, and nothing of where the point runs."""
        work = self._work
        code = sys.version_info[:2], work.script.source, modules, work.entry
        outputs = {name: rows_depend_on(output) for name, output in work.outputs.items()}
        call = work.script.argv[1:], outputs, work.settings.max_rounds, self._points
        digest = hashlib.sha256(ascii((code, call)).encode())
        digest.update(self._parcel)
        if modules is None:  # Since version 2, rows that are bound for JSON are kept as JSON.
            digest.update(bytes(output.format in JSON for output in work.outputs.values()))
        return digest.hexdigest()


def _answers(saved: Saved) -> Iterator[Answer]:
    width = int(saved.fields["blobs_per_point"])
    for start in range(1, len(saved.blobs), width):
        stdout, stderr, *tables = saved.blobs[start : start + width]
        yield Answer(tuple(tables), None, stdout, stderr)
