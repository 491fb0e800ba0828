"""How the objects of one class are taken apart into columns, and put together again."""

import ast
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from types import CodeType
from typing import Any, NamedTuple

Columns = list[Any]


class Unsaveable(Exception):
    """Names a value that a checkpoint cannot hold."""


class Footprint(NamedTuple):
    """All that some rounds can read or assign, by the names that the script has for it.

    What only other rounds use, such as the starting time in a progress message, is left out.
    """

    variables: frozenset[str]
    attributes: frozenset[str]
    set_order: bool
    """Whether the order of a set may matter to them, or is the same in every process anyway."""

    def covers(self, other: "Footprint") -> bool:
        has_names = other.variables <= self.variables and other.attributes <= self.attributes
        return has_names and other.set_order <= self.set_order


class View(NamedTuple):
    """How the script's objects are looked at."""

    footprint: Footprint
    syntax_of: Callable[[CodeType], ast.AST | None]
    """For the functions of the user's modules, whose bytecode has hooks in it."""
    namespace: dict[str, Any]
    """The globals of the loop's frame."""
    anchors: dict[int, Any]
    """An array that was there at the start, by the id of the array that owns its memory."""


class ObjectForm(NamedTuple):
    name: str
    split: Callable[[list[Any], View], Columns]
    make: Callable[[Columns], list[Any]] | None = None
    """Creates objects, empty if `fill` can fill them. None if rounds never create one."""
    fill: Callable[[list[Any], Columns], None] | None = None
    """Sets the contents of existing objects. None if rounds never change one."""
    is_large: Callable[[Any], bool] | None = None
    """A large object is compared and saved apart from the others of its class."""


def flat(sequences: list[Any]) -> Columns:
    """Two columns: the lengths, and all the items."""
    return [list(map(len, sequences)), list(chain.from_iterable(sequences))]


def pieces(lengths: list[int], items: Iterable[Any]) -> Iterator[list[Any]]:
    rest = iter(items)
    return (list(islice(rest, length)) for length in lengths)
