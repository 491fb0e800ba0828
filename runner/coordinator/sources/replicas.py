"""Reading a loop's items ahead of it, through an iterator that is not the loop's own."""

from collections.abc import Callable, Iterator
from itertools import combinations, islice, permutations, product
from typing import Any

from runner.source import Recipe


def iterator_of(shown: Any) -> Iterator[Any]:
    return _MAKERS[shown.name](*shown.parts) if type(shown) is Recipe else iter(shown)


def _zipped(*parts: object) -> Iterator[Any]:
    return zip(*map(iterator_of, parts), strict=False)


_MAKERS: dict[str, Callable[..., Iterator[Any]]] = {
    "reversed": reversed,
    "keys": lambda table, _: iter(table.keys()),
    "values": lambda table, _: iter(table.values()),
    "items": lambda table, _: iter(table.items()),
    "members": lambda table, _: iter(table),
    "enumerate": lambda inner, first: enumerate(iterator_of(inner), first),
    "zip": _zipped,
    "strict zip": _zipped,
    "product": product,
    "permutations": permutations,
    "combinations": lambda pool, _, *ranks: combinations(pool, len(ranks) + 1),
}


def containers_in(shown: object) -> Iterator[object]:
    """All that the items are read from."""
    if type(shown) is Recipe:
        for part in shown.parts:
            yield from containers_in(part)
    else:
        yield shown


class Replica:
    """Reads items by position, quickest in rising order. The containers must not change."""

    def __init__(self, shown: object) -> None:
        self._shown = shown
        self._iterator: Iterator[Any] = iterator_of(shown)
        self._position = 0

    def between(self, start: int, stop: int) -> list[Any]:
        if isinstance(self._shown, list | tuple | range) and type(self._shown) is not Recipe:
            return list(self._shown[start:stop])
        if start < self._position:
            self._iterator, self._position = iterator_of(self._shown), 0
        skipped, self._position = start - self._position, stop
        return list(islice(self._iterator, skipped, skipped + stop - start))
