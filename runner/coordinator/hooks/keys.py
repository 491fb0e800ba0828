"""The hook of `min`, `max` and `sorted` with a `key`, whose calls are the rounds of a loop.

The builtin still goes through the items and compares the keys. Beside it, the loop goes through
the same items, so that the key of each is ready when the builtin asks for it.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

from runner.coordinator.hooks.comprehensions import GeneratorSite, Part
from runner.coordinator.sources.choosing import source_of
from runner.coordinator.sources.replicas import iterator_of
from runner.coordinator.sources.rounds import RoundSource
from runner.source import function_name

Key = Callable[[Any], object]

_BAR_STEPS = 16
"""A loop with a bar is cut into this many stays, since the bar moves only between two."""


class _Keys(chain[Key]):
    """Passes each call to the next of its functions, with no frame that a traceback could show."""

    __slots__ = ()
    __call__ = property(next)


class KeySite(GeneratorSite):
    __slots__ = ()

    def bound(self, builtin: Any, held: list[Any], /, **keywords: Any) -> Callable[[], object]:
        """The builtin with its arguments bound, so that the script's own frame makes the call."""
        if callable(key := keywords["key"]) and (rounds := self._beside(held, builtin is sorted)):
            rounds.extras = {function_name(): key}
            parts = map(partial(_functions, key), self._parts(rounds, sys._getframe(1)))
            keywords["key"] = _Keys(self.join(parts), repeat(key))
        return partial(builtin, held[0], **keywords)

    def _beside(self, held: list[Any], copies_first: bool) -> RoundSource | None:
        """A second source over the items of `held`, which leaves the original for the builtin."""
        theirs = self._source_of(held)
        if not theirs or theirs.stream or isinstance(theirs.iterable, Iterator):
            return None
        rounds = source_of([(list if copies_first else iter)(iterator_of(theirs.iterable))])
        if rounds and theirs.has_bar and not copies_first:
            rounds.most_at_once = 2 + rounds.count() // _BAR_STEPS
        return rounds


def _functions(key: Key, part: Part) -> list[Iterable[Key]]:
    """For each item of the part, a function that returns its key."""
    ready, python = part
    next_ready = partial(next, iter(ready))  # The item is taken for a default, and never needed.
    return [repeat(next_ready, len(ready)), map(itemgetter(1), zip(python, repeat(key)))]
