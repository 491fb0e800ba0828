"""A loop over `tqdm(items)`: the rounds are those of the items, and the bar is moved along."""

import sys
from collections.abc import Iterable
from itertools import chain, repeat
from operator import itemgetter
from types import GeneratorType
from typing import Any

from runner.coordinator.sources.rounds import OuterSource, RoundSource
from runner.cpython.references import other_holders

_MOST_SINGLY = 1024
"""In a stretch of up to this many rounds, each moves the bar. A longer one moves it once."""


def is_bar(value: Any) -> bool:
    """Whether this is a tqdm bar whose iterator only counts items and redraws on a timer."""
    bar = getattr(sys.modules.get("tqdm.std"), "tqdm", None)
    if bar is None or not issubclass(type(value), bar):
        return False
    is_tqdms = type(value).__module__.startswith("tqdm.") and "iterable" in vars(value)
    return is_tqdms and (value.disable or value.mininterval > 0)


def shares_items(bar: Any) -> bool:
    """Whether anything but the bar holds what it goes through."""
    held = [bar.iterable]
    # `tqdm.auto` keeps an iterator's methods for `async for`, which a plain loop never calls.
    own = 1 + sum(getattr(part, "__self__", None) is held[0] for part in vars(bar).values())
    own += vars(bar).get("iterable_iterator") is held[0]
    return other_holders(held)[0] > own


def bar_behind(iterators: list[Any], index: int) -> Any:
    """The bar whose iterator this is, if that has not begun and only one other object holds it."""
    if type(iterators[index]) is not GeneratorType or other_holders(iterators)[index] != 1:
        return None
    generator = iterators[index]
    if generator.gi_suspended or not generator.gi_frame:
        return None
    bar = generator.gi_frame.f_locals.get("self")
    return bar if is_bar(bar) and generator.gi_code is type(bar).__iter__.__code__ else None


class BarSource(OuterSource):
    has_bar = True

    def __init__(self, bar: Any, inner: RoundSource) -> None:
        super().__init__(inner)
        self._bar, self._origin = bar, bar.n
        self._has_begun = False

    def python(self, start: int, most: int | None) -> Iterable[Any]:
        self.advanced(start)
        items, self._has_begun = self._inner.python(start, most), True
        if most is not None and most > _MOST_SINGLY:
            return items
        steps = map(self._bar.update, chain([0], repeat(1)))
        return map(itemgetter(1), zip(steps, items, strict=False))

    def advanced(self, position: int) -> None:
        if (step := self._origin + position - self._bar.n) > 0:
            self._bar.update(step)

    def close(self) -> None:
        """tqdm does not count a round that leaves the loop."""
        if self._has_begun:
            self.advanced(self.reached() - 1)
        self._bar.close()
        self._inner.close()
        del self._bar  # It holds the items, and an exception's frames may hold this source.
