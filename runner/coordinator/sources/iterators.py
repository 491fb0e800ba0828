"""Takes apart an iterator that nothing else holds, to learn what it will give at each position.

Nothing here advances the iterator or runs any of the user's code.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations, permutations, product
from math import comb, perm, prod
from operator import length_hint
from typing import Any, NamedTuple

from runner.cpython.layouts import combination_size, table_behind, tuples_inside
from runner.cpython.references import other_holders
from runner.source import Recipe

_VIEWS = {type(iter(getattr({}, view)())): view for view in ("keys", "values", "items")}
TABLES = (dict, defaultdict, Counter, set, frozenset)
TABLES_AND_VIEWS = {*TABLES, type({}.keys()), type({}.values()), type({}.items())}
_WIDEST_ZIP = 32
"""Taking `zip(*rows)` apart would take longer than going through it."""
_LARGEST_RANKING = 1_000_000
"""The most entries in the tables from which a combination is found by its position."""


class Opaque(Exception):
    """The iterator may have side effects, or something else can advance it."""


class Outline(NamedTuple):
    shown: object
    """What the planner sees in the iterator's place: a sequence, a table, or a recipe."""
    length: Callable[[], int | None]
    """Gives the number of items in all, or None if a container has changed size since."""
    tables: tuple[tuple[Any, int], ...] = ()
    """The iterators over dicts and sets, each with its number of items."""


def is_sequence(value: Any) -> bool:
    if type(value) is getattr(sys.modules.get("numpy"), "ndarray", None):
        return bool(value.ndim)
    return type(value) in (list, tuple, str, range, bytearray)


def is_container(value: Any) -> bool:
    """Whether `iter` gives a new iterator over it, and does nothing else."""
    return is_sequence(value) or type(value) in TABLES_AND_VIEWS


def is_known(iterable: object) -> bool:
    return type(iterable) in (*_READERS, *TABLES, map, filter)


def outline_of(iterator: Any) -> Outline:
    require(type(iterator) in _READERS)
    try:
        return _READERS[type(iterator)](iterator)
    except (OverflowError, ValueError):  # It is too long for `len`, or it has been used.
        raise Opaque from None


def has_left(table_iterator: Any, items: int) -> bool:
    """Whether exactly the table's last so many entries are to come, and then a clean end."""
    try:
        return len(table_iterator.__reduce__()[1][0]) == items
    except RuntimeError:
        return False


def require(fact: object) -> None:
    if not fact:
        raise Opaque


def _outlines(iterators: list[Iterator[Any]]) -> list[Outline]:
    require(set(other_holders(iterators)) == {1})  # the outer iterator
    return list(map(outline_of, iterators))


def _forwards(iterator: Any) -> Outline:
    _, (sequence,), position = iterator.__reduce__()
    require(is_sequence(sequence) and not position and len(sequence))
    return Outline(sequence, sequence.__len__)


def _backwards(iterator: Any) -> Outline:
    _, (sequence,), position = iterator.__reduce__()
    require(is_sequence(sequence) and position == len(sequence) - 1)
    return Outline(Recipe.of("reversed", sequence), _while_unchanged(sequence))


def _table(iterator: Any) -> Outline:
    table = table_behind(iterator)
    require(type(table) in TABLES and table and length_hint(iterator) == len(table))
    require(table is not sys.modules)  # Runner's own imports would change it under the loop.
    shown = Recipe.of(_VIEWS.get(type(iterator), "members"), table, len(table))
    return Outline(shown, _while_unchanged(table), ((iterator, len(table)),))


def _while_unchanged(container: Any) -> Callable[[], int | None]:
    count = len(container)
    return lambda: count if len(container) == count else None


def _enumerated(iterator: Any) -> Outline:
    *iterators, first = iterator.__reduce__()[1]
    (inner,) = _outlines(iterators)
    return inner._replace(shown=Recipe.of("enumerate", inner.shown, first))


def _zipped(iterator: Any) -> Outline:
    _, iterators, *strict = iterator.__reduce__()
    require(len(iterators) <= _WIDEST_ZIP)
    return zipped(_outlines(list(iterators)), is_strict=bool(strict))


def zipped(outlines: list[Outline], *, is_strict: bool = False) -> Outline:
    def count() -> int | None:
        counts = {outline.length() for outline in outlines}
        if None in counts or (is_strict and len(counts) > 1):
            return None
        return min(count or 0 for count in counts)

    shown = Recipe.of(
        "strict zip" if is_strict else "zip", *(outline.shown for outline in outlines)
    )
    return Outline(shown, count, tuple(table for outline in outlines for table in outline.tables))


def _product(iterator: Any) -> Outline:
    (pools,) = tuples_inside(iterator)
    count = prod(map(len, pools))
    require(pools)
    return Outline(Recipe.of("product", *map(list, pools)), lambda: count)


def _combinations(iterator: Any) -> Outline:
    (pool,) = tuples_inside(iterator)
    size = combination_size(iterator)
    count = comb(len(pool), size)
    require(count and 0 < size * len(pool) <= _LARGEST_RANKING and count <= sys.maxsize)
    ranks = ([min(comb(n, k), count) for n in range(len(pool))] for k in range(size, 1, -1))
    return Outline(Recipe.of("combinations", list(pool), count, *ranks), lambda: count)


def _permutations(iterator: Any) -> Outline:
    (pool,) = tuples_inside(iterator)
    size = (iterator.__sizeof__() - permutations.__basicsize__) // 8 - len(pool)
    count = perm(len(pool), size)
    require(0 < count <= sys.maxsize)
    return Outline(Recipe.of("permutations", list(pool), size), lambda: count)


class _Indexed:
    """`iter` gives the same class of iterator for this as for a NumPy array."""

    __getitem__ = None


_FORWARDS: tuple[Any, ...] = ([], (), "", "\u20ac", range(0), _Indexed())
_READERS: dict[type, Callable[[Any], Outline]] = {
    **{type(iter(example)): _forwards for example in _FORWARDS},
    **dict.fromkeys([type(reversed([])), reversed], _backwards),
    **dict.fromkeys([*_VIEWS, type(iter(set()))], _table),
    enumerate: _enumerated,
    zip: _zipped,
    product: _product,
    combinations: _combinations,
    permutations: _permutations,
}
