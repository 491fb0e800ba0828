"""The spans that the checkpoint folder held when the run began, by the loop that they are for."""

import shlex
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from runner.coordinator.session.checkpoints import DAMAGED, OTHER_CODE_OR_DATA, Checkpoints, Listed
from runner.snapshots import spans
from runner.snapshots.spans import SpanHeader

if TYPE_CHECKING:
    from runner.source import LoopSource


@dataclass(eq=False)
class SavedSpan:
    header: SpanHeader
    fingerprint: str
    is_aside: bool


@dataclass
class LoopHistory:
    digest: str = ""
    place: str = ""
    spans: dict[int, list[SavedSpan]] = field(default_factory=dict)
    """Those that this run has not used, by their first round."""
    inner: dict[int, list[SavedSpan]] = field(default_factory=dict)
    """Those of other loops, by the round of this one that they were inside."""
    entries: int = 0
    next_baseline: float = 0.0
    """The time before which no span should begin, since the last took so long to."""


def is_old_loop(listed: Listed) -> bool:
    """Whether it is a loop's in format 1, which holds a heap that only its own runner can read."""
    return listed.version == 1 and "slots" in listed.fields


class Catalogue:
    def __init__(self, store: Checkpoints) -> None:
        self.store = store
        self._spans: list[SavedSpan] = []
        self._histories: dict[int, tuple[LoopSource, LoopHistory]] = {}
        self._by_digest: dict[str, LoopHistory] = defaultdict(LoopHistory)
        for listed in store.listing():
            if is_old_loop(listed) and not listed.is_aside:
                store.move_aside(listed.path, "it is a loop's, in format 1")
                store.warn(_how_to_upgrade(store.folder))
            elif "span" in listed.fields:
                self._add(listed)

    def history_of(self, loop: "LoopSource") -> LoopHistory:
        """Loops with the same syntax share one, as either can go on from the other's spans."""
        if id(loop) not in self._histories:
            digest, place = spans.digest_of(loop.node), spans.place_of(loop.file, loop.node.lineno)
            history = self._by_digest[digest]
            history.digest, history.place = digest, place
            self._histories[id(loop)] = loop, history
            # One line may hold several comprehensions, but only one statement.
            for span in self._spans:
                is_other = span.header.place == place and span.header.loop != digest
                if is_other and not loop.own and not span.header.is_comprehension:
                    self.set_aside(span, OTHER_CODE_OR_DATA)
        return self._histories[id(loop)][1]

    def set_aside(self, span: SavedSpan, cause: str) -> None:
        """It stays in the catalogue, since a later entry of its loop may still fit it."""
        if not span.is_aside:
            span.is_aside = True
            self.store.set_aside(span.header.name, cause)

    def remove(self, span: SavedSpan) -> None:
        self._spans.remove(span)
        for by_round, position in self._places_of(span):
            by_round[position].remove(span)
            if not by_round[position]:
                del by_round[position]

    def _add(self, listed: Listed) -> None:
        try:
            span = SavedSpan(SpanHeader.of(listed.fields), listed.fingerprint, listed.is_aside)
        except (ValueError, LookupError, TypeError):
            if not listed.is_aside:
                self.store.move_aside(listed.path, DAMAGED)
            return
        if span.header.python != spans.PYTHON:
            self.set_aside(span, f"it was made under Python {span.header.python}")
            return
        self._spans.append(span)
        for by_round, position in self._places_of(span):
            by_round.setdefault(position, []).append(span)

    def _places_of(self, span: SavedSpan) -> list[tuple[dict[int, list[SavedSpan]], int]]:
        around = [(self._by_digest[loop].inner, position) for loop, position in span.header.inside]
        return [(self._by_digest[span.header.loop].spans, span.header.start), *around]


def _how_to_upgrade(folder: str) -> str:
    return (
        "to go on from a checkpoint in format 1, stop this run and do "
        f"`runner upgrade SCRIPT --checkpoint {shlex.quote(folder)} --from PYTHON`, "
        "with the Python of the install that wrote it"
    )
