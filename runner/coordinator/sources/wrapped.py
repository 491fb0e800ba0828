"""A loop over `map(f, items)` or `filter(f, items)`: its rounds are the items', and call `f`.

Python's rounds still come from a real `map` or `filter`, so no frame stands between the loop and
the function, and a `StopIteration` from the function ends the loop.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice
from typing import Any

from runner.coordinator.sources.bars import BarSource, bar_behind, is_bar, shares_items
from runner.coordinator.sources.iterators import (
    Opaque,
    Outline,
    is_container,
    outline_of,
    require,
    zipped,
)
from runner.coordinator.sources.plain import IteratorSource
from runner.coordinator.sources.rounds import ENDLESS, RoundSource
from runner.cpython.references import other_holders
from runner.source import Recipe, Wrapper, function_name

_CLASSES: dict[str, type] = {kind.__name__: kind for kind in (map, filter, zip, enumerate)}
_NEVER_CALLED_ELSEWHERE = (None, eval, exec)
"""`filter` takes None for no function. The others read the frame of their caller."""


def wrapped_source(held: list[Any], wrappers: Sequence[Wrapper]) -> RoundSource | None:
    """None unless the iterable is what its syntax suggested, and nothing else holds its parts."""
    parts = _Parts()
    try:
        require(other_holders(held) == [0])
        if is_bar(outermost := held[0]):
            require(wrappers[0].name != "filter" and not shares_items(outermost))
            parts.bar, outermost = outermost, outermost.iterable
        iterator, outline = parts.take_apart(outermost, wrappers)
        require((outline.length() or 0) < ENDLESS)
    except Opaque:
        return None
    source: RoundSource = _MapSource(iterator, outline, parts.leaves)
    if parts.bar is not None:
        source = BarSource(parts.bar, source)
    if parts.test is not None:
        source = _FilterSource(parts.test, source)
    source.extras = parts.functions
    return source


class _Parts:
    def __init__(self) -> None:
        self.functions: dict[str, object] = {}
        self.test: Any = None
        self.bar: Any = None
        self.leaves: list[Iterator[Any]] = []
        """The innermost iterators. Advancing each by one skips a round without any call."""

    def take_apart(self, wrapper: Any, syntax: Sequence[Wrapper]) -> tuple[Iterator[Any], Outline]:
        """An iterator with the same rounds, and an outline of the items before any call."""
        (name, arity), *inside = syntax
        require(type(wrapper) is _CLASSES[name])
        iterators, is_strict = list(wrapper.__reduce__()[1]), len(wrapper.__reduce__()) > 2
        argument = None if name == "zip" else iterators.pop(-1 if name == "enumerate" else 0)
        require(len(iterators) == arity and set(other_holders(iterators)) == {1})
        outlines = [self._leaf(iterators, index) for index in range(arity - bool(inside))]
        if inside:
            iterators[-1], inner = self.take_apart(iterators[-1], inside)
            outlines.append(inner)
        if name == "zip":
            return zip(*iterators, strict=is_strict), zipped(outlines, is_strict=is_strict)
        if name == "enumerate":
            return self._numbered(iterators[0], outlines[0], argument)
        require(not is_strict and all(argument is not each for each in _NEVER_CALLED_ELSEWHERE))
        function = self.functions[function_name(len(inside))] = argument
        if name == "filter":
            self.test = function
            return iterators[0], outlines[0]
        return _CLASSES["map"](function, *iterators), outlines[0] if arity == 1 else zipped(
            outlines
        )

    def _numbered(
        self, iterator: Iterator[Any], outline: Outline, first: Any
    ) -> tuple[Iterator[Any], Outline]:
        self.leaves.append(numbers := count(first))
        shown = Recipe.of("enumerate", outline.shown, first)
        return zip(numbers, iterator, strict=False), outline._replace(shown=shown)

    def _leaf(self, iterators: list[Any], index: int) -> Outline:
        if (bar := bar_behind(iterators, index)) is not None:
            require(self.bar is None and is_container(bar.iterable))
            self.bar, iterators[index] = bar, iter(bar.iterable)
        self.leaves.append(iterators[index])
        return outline_of(iterators[index])


class _MapSource(IteratorSource):
    """Passes over the rounds that executors ran without calling the functions again."""

    def __init__(
        self, iterator: Iterator[Any], outline: Outline, leaves: list[Iterator[Any]]
    ) -> None:
        super().__init__(iterator, outline)
        self._leaves = leaves

    def _skipping(self, rounds: int) -> Iterator[Any]:
        for leaf in self._leaves:
            next(islice(leaf, rounds, rounds), None)
        return self._iterator


class _FilterSource(RoundSource):
    def __init__(self, test: Any, inner: RoundSource) -> None:
        self._test, self._inner = test, inner
        self.has_bar = inner.has_bar
        self._is_cut_short = False
        """Whether the last stretch ended before its items did, as when the test stops it."""

    @property
    def iterable(self) -> object:
        return self._inner.iterable

    def count(self) -> int:
        return 0 if self._is_cut_short else self._inner.count()

    def python(self, start: int, most: int | None) -> Iterable[Any]:
        self._is_cut_short = True
        return filter(self._test, chain(self._inner.python(start, most), self._note_end()))

    def _note_end(self) -> Iterator[Any]:
        self._is_cut_short = False
        yield from ()

    def reached(self) -> int:
        return self._inner.reached()

    def advanced(self, position: int) -> None:
        self._inner.advanced(position)

    def close(self) -> None:
        self._inner.close()
