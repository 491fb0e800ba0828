"""The hooks of loops that are expressions, whose items come from executors and from Python."""

import sys
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice, takewhile
from types import FrameType, GeneratorType
from typing import Any, Self

from runner.coordinator.hooks.consumers import Consumer
from runner.coordinator.hooks.site import Site
from runner.coordinator.session.session import Session
from runner.coordinator.sources.bars import is_bar
from runner.coordinator.sources.plain import SequenceSource
from runner.coordinator.sources.rounds import RoundSource
from runner.cpython.bytecode import ITERATES_TWICE
from runner.errors import drop_own_frame
from runner.reasons import Why
from runner.source import MADE, LoopSource

_MOST_WAITING = 2**18
"""The most items that executors may make before their consumer takes any."""
_BYTES_FOR_ITEM = 256
_GROWTH = 16
_OWN_ITERATORS = (GeneratorType, map, filter, zip, enumerate)
"""Asking one of these for its iterator does nothing, and so may wait for the first round."""

Part = tuple[list[Any], Iterable[Any]]
"""The items that executors have made, and the rounds that Python runs after them."""


class _Making:
    """One run of a comprehension: a part that is shared with kernels, then the rest as written."""

    def __init__(self, site: "ComprehensionSite", made: Any) -> None:
        self.made = made
        self.rest: Iterable[Any] = ()
        self._site = site

    def share(self, rounds: RoundSource, stretches: Iterator[Iterable[Any]]) -> Iterable[Any]:
        """Once kernels are out of the question, the rest is made at no cost for each item.

        Only a list can be made in two parts, since joining others would compare their keys anew.
        """

        def is_shared(stretch: Iterable[Any]) -> bool:
            if (type(self.made) is list or not self.made) and self._site.is_hopeless:
                rounds.most_at_once = 0  # Anything more from kernels would be out of order.
                self.rest = chain.from_iterable(chain([stretch], stretches))
            return not self.rest

        return chain.from_iterable(takewhile(is_shared, stretches))

    def go_on(self, _: object) -> Self:
        self._site.left_for[id(sys._getframe(1))], self.rest = self.rest, ()
        return self

    def close(self, rest: Any) -> object:
        if not rest:
            return self.made
        if self.made:
            rest[:0] = self.made
        return rest


class ComprehensionSite(Site):
    """Kernels and Python add to one container, which stands in for the comprehension's own."""

    __slots__ = ("_maker", "left_for")

    def __init__(self, session: Session, loop: LoopSource, maker: type) -> None:
        super().__init__(session, loop)
        self._maker = maker
        self.left_for: dict[int, Iterable[Any]] = {}
        """What each frame is about to `take`, by its id. An expression has no variable for that."""

    @property
    def is_hopeless(self) -> bool:
        if self._policy.only_makes_items:
            self.tally.reason = Why.MAKING_ITEMS()
            self._policy.give_up()
        return not self._watched or self._policy.is_entry_settled

    def open(self, held: list[Iterable[Any]]) -> _Making:
        making, shared = _Making(self, self._maker()), []
        rounds = self._source_of(held) or self._stream_of(held, only_files=True)
        if not (rounds or is_bar(held[0]) or type(held[0]) in _OWN_ITERATORS):
            try:
                held[0] = islice(iter(held[0]) if ITERATES_TWICE else held[0], None)
            except BaseException as error:
                drop_own_frame(error)
                raise
        if rounds := rounds or self._stream_of(held):
            rounds.extras = {**rounds.extras, MADE: making.made}
            shared.append((making.made, making.share(rounds, self._stretches(rounds))))
        else:
            making.rest = held[0]
        self.left_for[id(sys._getframe(1))] = shared
        return making

    def take(self) -> Iterable[Any]:
        return self.left_for.pop(id(sys._getframe(1)))


class GeneratorSite(Site):
    """Feeds a consumer in parts: a list that executors made, then rounds that Python runs."""

    __slots__ = ("_is_nested", "_most_waiting", "consumes")

    def __init__(
        self, session: Session, loop: LoopSource, consumer: Consumer, *, is_nested: bool = False
    ) -> None:
        super().__init__(session, loop)
        self.consumes = consumer.is_found_in
        self._is_nested = is_nested
        memory = session.settings.max_memory or sys.maxsize
        self._most_waiting = max(1, min(_MOST_WAITING, memory // _BYTES_FOR_ITEM))

    def parts(self, held: list[Iterable[Any]]) -> Iterable[Part]:
        """The parts of a generator expression. It is made anew for each stretch in Python."""
        if rounds := self._rounds_of(held):
            return self._parts(rounds)
        try:
            return [([], islice(iter(held[0]) if ITERATES_TWICE else held[0], None))]
        except BaseException as error:
            drop_own_frame(error)
            raise

    def items(self, held: list[Iterable[Any]]) -> Iterable[Any]:
        """The items of a `map` or a `filter`. One that has no source is returned unchanged."""
        if rounds := self._rounds_of(held):
            return self.join(self._parts(rounds, sys._getframe(1)))
        return held[0]

    def _rounds_of(self, held: list[Iterable[Any]]) -> RoundSource | None:
        """A file must not have been read ahead of a consumer that raises."""
        rounds = self._source_of(held)
        return rounds if rounds or self._loop.runs_ahead else self._stream_of(held, only_files=True)

    def _parts(self, rounds: RoundSource, frame: FrameType | None = None) -> Iterator[Part]:
        made: list[Any] = []
        rounds.extras = {**rounds.extras, MADE: made}
        if self._is_nested:
            rounds.most_at_once = _GROWTH
        elif not isinstance(rounds, SequenceSource):  # which takes as much room itself
            rounds.most_at_once = min(rounds.most_at_once, self._most_waiting)
        return map(partial(self._part, rounds, made), chain(self._stretches(rounds, frame), [()]))

    def _part(self, rounds: RoundSource, made: list[Any], python: Iterable[Any]) -> Part:
        ready = made.copy()
        made.clear()
        if self._is_nested and (ready or self.tally.is_compiled or self.tally.in_python_batches):
            factor = min(_GROWTH, self._most_waiting / (len(ready) + 1))
            rounds.most_at_once = min(int(rounds.most_at_once * factor) + 1, self._most_waiting)
        return ready, python

    @staticmethod
    def join(parts: Iterable[Iterable[Iterable[Any]]]) -> Iterator[Any]:
        return chain.from_iterable(chain.from_iterable(parts))
