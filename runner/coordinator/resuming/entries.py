"""One entry of a loop in a run with checkpoints: which spans it skips, and when it saves one."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from types import FrameType

from runner.coordinator.resuming.catalogue import Catalogue, SavedSpan
from runner.coordinator.resuming.journals import Journal, Journals
from runner.coordinator.resuming.resumer import Resumer
from runner.coordinator.session.checkpoints import OTHER_CODE_OR_DATA, Checkpoints
from runner.coordinator.session.session import Session
from runner.coordinator.session.signals import held_signals
from runner.coordinator.sources.rounds import ENDLESS, RoundSource
from runner.cpython import frames
from runner.isolation import uncollected
from runner.snapshots import spans
from runner.snapshots.baseline import Baseline
from runner.snapshots.forms import Footprint, Unsaveable
from runner.snapshots.spans import SpanHeader
from runner.source import LoopSource

_WORTH_SAVING = 1.0
"""Seconds. A span that took longer is saved at its end too, so that it is not run again."""
_RUN_PER_SAVE = 20
"""After looking at the state or saving it, rounds run at least so many times as long."""
_SYNTAX_DEPTH = 10_000
_LEAST_STAY = 0.25
"""Seconds. An executor that began without a span is not stopped for one sooner."""


@contextmanager
def _deeper() -> Iterator[None]:
    """Reading a loop's syntax takes calls that the script's own limit does not allow for."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + _SYNTAX_DEPTH)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


@dataclass
class _OpenSpan:
    header: SpanHeader
    baseline: Baseline
    frame: FrameType
    budget_at_start: int | None
    began: float
    saved_end: int


class SavingResumer(Resumer):
    def __init__(
        self,
        session: Session,
        catalogue: Catalogue,
        journals: Journals,
        loop: LoopSource,
        rounds: RoundSource,
        under_way: list["SavingResumer"],
    ) -> None:
        self._session = session
        self._catalogue = catalogue
        self._journals = journals
        self._loop = loop
        self._rounds = rounds
        with _deeper():
            self._history = catalogue.history_of(loop)
        self._history.entries += 1
        self._entry = self._history.entries
        self._every = session.settings.checkpoint_every
        self._span: _OpenSpan | None = None
        self._start, self._due = 0, 0.0
        self.is_paused = self._is_in_python = False
        self._under_way = under_way
        under_way.append(self)

    def skip(self, frame: FrameType, position: int) -> int:
        self.is_paused = self._is_in_python = False
        while position in self._history.spans and self._may_skip():
            began = perf_counter()
            with held_signals() as signals, uncollected():
                if (found := self._find(frame, position)) is None:
                    break
                signals.may_interrupt = False
                position = self._restore(frame, *found)
            self._put_off(perf_counter() - began)
        return position

    def needs_python(self, position: int) -> bool:
        return position in self._history.inner

    def python_runs(self, position: int, most: int | None) -> int | None:
        # A round in Python may print or read, so it is never part of a span.
        self._span, self._is_in_python = None, True
        limit = self.limit(position)
        return most if limit == ENDLESS else min(most or ENDLESS, limit - position)

    def close(self) -> None:
        self._span = None
        self._under_way.remove(self)

    def begin(self, frame: FrameType, start: int, footprint: Footprint) -> None:
        self._start, began, history = start, perf_counter(), self._history
        footprint = footprint._replace(set_order=footprint.set_order or spans.has_fixed_hashes())
        if self._span and self._span.header.footprint.covers(footprint):
            return
        self._span = None
        if began < history.next_baseline:
            self._due = max(history.next_baseline, began + min(self._every, _LEAST_STAY))
            return
        variables = self._variables(frame, footprint)
        header = SpanHeader(
            name=f"{history.place} {os.urandom(6).hex()}",
            place=history.place,
            loop=history.digest,
            is_comprehension=bool(self._loop.own),
            entry=self._entry,
            inside=self._loops_around(),
            start=start,
            end=start,
            footprint=footprint,
            glance=spans.glance(variables),
            spent=0,
        )
        if baseline := self._baseline(frame, footprint, variables):
            self._open(header, baseline, frame)
        cost = perf_counter() - began
        history.next_baseline = perf_counter() + _RUN_PER_SAVE * cost
        self._put_off(cost)

    def limit(self, position: int) -> int:
        stops = (*self._history.spans, *self._history.inner)
        return min((stop for stop in stops if stop > position), default=ENDLESS)

    def is_due(self, position: int) -> bool:
        return position > self._start and perf_counter() >= self._due

    def end(self, reached: int, overhead: float, *, may_go_on: bool) -> None:
        self.is_paused = may_go_on and self._start < reached < self._rounds.count()
        if span := self._span:
            began = perf_counter()
            is_long = span.saved_end > span.header.start or began - span.began > _WORTH_SAVING
            is_last = not self.is_paused or reached == self.limit(self._start)
            if reached > span.saved_end and (self.is_due(reached) or (is_last and is_long)):
                self._save(span, reached)
                self._put_off(overhead + perf_counter() - began)
        if not self.is_paused:
            self._span = None

    def journal(self, start: int, fingerprint: str) -> Journal:
        history = self._history
        loop = history.digest if self._loop.own else history.place  # A line may hold several.
        return self._journals.open(history.place, f"{loop} {self._entry}", start, fingerprint)

    def cannot_save(self, cause: str) -> None:
        self._catalogue.store.warn(
            f"no checkpoint for the loop at {self._history.place}: {cause}; the run goes on"
        )

    def _may_skip(self) -> bool:
        """A comprehension that has gone back to Python's own container takes no items from us."""
        return self._rounds.most_at_once > 0 and self._session.obstacle() is None

    def _find(self, frame: FrameType, position: int) -> tuple[SavedSpan, Baseline] | None:
        """The longest span that began from the state as it is now."""
        baselines: dict[Footprint, Baseline | None] = {}
        for span in sorted(self._history.spans[position], key=lambda span: -span.header.end):
            footprint = span.header.footprint
            variables = self._variables(frame, footprint)
            if footprint not in baselines and spans.glance(variables) == span.header.glance:
                baselines[footprint] = self._baseline(frame, footprint, variables)
            cause: str | None = OTHER_CODE_OR_DATA
            if (baseline := baselines.get(footprint)) and baseline.digest == span.fingerprint:
                cause = self._against_budget(span.header)
                if cause is None and not self._passes_a_longer(span.header):
                    return span, baseline
            if cause and self._is_for_this_entry(span.header):
                self._catalogue.set_aside(span, cause)
        return None

    def _is_for_this_entry(self, header: SpanHeader) -> bool:
        """As far as can be told without the data. It decides what is said, never what is used."""
        around = self._loops_around()
        return header.inside == around and header.entry == self._entry

    def _passes_a_longer(self, header: SpanHeader) -> bool:
        """Runs with different plans may have left spans that overlap."""
        others = (span for alike in self._history.spans.values() for span in alike)
        return any(
            header.start < other.header.start < header.end < other.header.end
            and not other.is_aside
            and self._is_for_this_entry(other.header)
            for other in others
        )

    def _against_budget(self, header: SpanHeader) -> str | None:
        if (budget := self._session.budget) is None:
            return None
        if header.spent is None:
            return "it was made without --max-rounds, so its rounds were not counted"
        return "it has more rounds than --max-rounds leaves" if header.spent > budget.left else None

    def _restore(self, frame: FrameType, span: SavedSpan, baseline: Baseline) -> int:
        header = span.header
        self._catalogue.remove(span)
        if (saved := self._catalogue.store.load(header.name, span.fingerprint)) is None:
            return header.start
        frames.write(frame, self._loop, baseline.apply(saved.blobs))
        self._open(header, baseline, frame)
        if self._session.budget and header.spent:
            self._session.budget.left -= header.spent
        tally = self._session.tally(self._loop.file, self._loop.node.lineno)
        tally.resumed += header.end - header.start
        return header.end

    def _open(self, header: SpanHeader, baseline: Baseline, frame: FrameType) -> None:
        budget = self._session.budget
        left = budget.left if budget else None
        self._span = _OpenSpan(header, baseline, frame, left, perf_counter(), header.end)

    def _put_off(self, cost: float) -> None:
        self._due = perf_counter() + max(self._every, _RUN_PER_SAVE * cost)

    def _save(self, span: _OpenSpan, reached: int) -> None:
        budget = self._session.budget
        spent = (span.budget_at_start or 0) - budget.left if budget else None
        header = span.header._replace(end=reached, spent=spent)
        with self._costing_only_a_warning():
            blobs = span.baseline.changes(self._variables(span.frame, header.footprint))
            self._catalogue.store.save(header.name, span.baseline.digest, header.fields(), blobs)
            span.saved_end = reached

    @contextmanager
    def _costing_only_a_warning(self) -> Iterator[None]:
        """For work that changes nothing of the script's."""
        try:
            with _deeper():
                yield
        except Exception as error:
            self.cannot_save(f"it holds {error}" if isinstance(error, Unsaveable) else repr(error))

    def _variables(self, frame: FrameType, footprint: Footprint) -> dict[str, object]:
        found = frames.read(frame, self._loop, footprint.variables - self._loop.own)
        return spans.in_order_of_creation(found, frame)

    def _baseline(
        self, frame: FrameType, footprint: Footprint, variables: dict[str, object]
    ) -> Baseline | None:
        sources = self._session.sources
        with self._costing_only_a_warning():
            return spans.baseline_of(frame, self._loop, self._rounds, sources, footprint, variables)
        return None

    def _loops_around(self) -> list[tuple[str, int]]:
        running = (other for other in self._under_way if other._is_in_python)
        return [(other._history.digest, other._rounds.reached() - 1) for other in running]


class Savings:
    """The checkpoints of one run's loops."""

    def __init__(self, session: Session, store: Checkpoints) -> None:
        self._session, self._catalogue = session, Catalogue(store)
        self._journals = Journals(store, session.settings.checkpoint_every)
        self._under_way: list[SavingResumer] = []

    def resumer(self, loop: LoopSource, source: RoundSource) -> SavingResumer:
        return SavingResumer(
            self._session, self._catalogue, self._journals, loop, source, self._under_way
        )
