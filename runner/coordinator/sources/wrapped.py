"""A loop over `map(f, items)` or `filter(f, items)`: its rounds are the items', and call `f`.

Python's rounds still come from a real `map` or `filter`, so no frame stands between the loop and
the function, and a `StopIteration` from the function ends the loop.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice
from operator import itemgetter
from typing import Any, NamedTuple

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
from runner.coordinator.sources.rounds import ENDLESS, OuterSource, RoundSource
from runner.cpython.references import other_holders
from runner.source import Recipe, Wrapper, function_name

_CLASSES: dict[str, type] = {kind.__name__: kind for kind in (map, filter, zip, enumerate)}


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
        source = LayeredSource([Layer("filter", parts.test)], source)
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
        require(not is_strict and _may_be_called_elsewhere(argument))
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


class Layer(NamedTuple):
    """A `map`, a `filter` or an `enumerate` of one iterator."""

    name: str
    argument: Any
    """Its function, or its first number."""

    def around(self, items: Iterable[Any], start: int) -> Iterable[Any]:
        if self.name == "enumerate":
            return enumerate(items, self.argument + start)
        return _CLASSES[self.name](self.argument, items)  # type: ignore[no-any-return]


def peeled(held: list[Any], wrappers: Sequence[Wrapper]) -> tuple[list[Layer], list[Any]] | None:
    """The layers from the inside out, and a list that holds the iterator within them."""
    layers: list[Layer] = []
    for name, arity in wrappers:
        is_own = other_holders(held) == [int(bool(layers))]
        if not (is_own and name != "zip" and arity == 1 and type(held[0]) is _CLASSES[name]):
            return None
        is_strict, held = len(held[0].__reduce__()) > 2, list(held[0].__reduce__()[1])
        layers.insert(0, layer := Layer(name, held.pop(-1 if name == "enumerate" else 0)))
        if is_strict or len(held) != 1 or not _may_be_called_elsewhere(layer.argument):
            return None
    return layers, held


def _may_be_called_elsewhere(function: object) -> bool:
    """`filter` takes None for no function. The others read the frame of their caller."""
    return all(function is not each for each in (None, eval, exec))


class LayeredSource(OuterSource):
    """The inner source has the bare items, each paired with its numbers under `enumerate`."""

    def __init__(self, layers: list[Layer], inner: RoundSource) -> None:
        super().__init__(inner)
        self._layers, self.has_bar, self.unbegun = layers, inner.has_bar, inner.unbegun
        self.extras = {function_name(at): layer.argument for at, layer in enumerate(layers)}
        self._is_cut_short = False
        """Whether the last stretch ended before its items did, as when a function stops it."""

    def count(self) -> int:
        return 0 if self._is_cut_short else self._inner.count()

    def python(self, start: int, most: int | None) -> Iterable[Any]:
        self._is_cut_short = True
        items: Iterable[Any] = chain(self._inner.python(start, most), self._note_end())
        for layer in self._layers:
            items = map(itemgetter(1), items) if layer.name == "enumerate" else items
        for layer in self._layers:
            items = layer.around(items, start)
        return items

    def _note_end(self) -> Iterator[Any]:
        self._is_cut_short = False
        yield from ()

    def advanced(self, position: int) -> None:
        self._inner.advanced(position)

    def close(self) -> None:
        self.unbegun = None
        self._inner.close()
