"""What copying a loop's containers in and out would cost, guessed before there is a plan."""

import ast
from collections import deque
from collections.abc import Iterable
from typing import Any

_NUMBER_SECONDS, _OBJECT_SECONDS = 40e-9, 600e-9
_CONTAINERS = (list, tuple, dict, set, frozenset, deque, bytearray)
_DEEPEST = 4


def names_read(loop: ast.AST) -> set[str]:
    """The names that the loop uses, except only to append: such a list is not copied in."""
    nodes = list(ast.walk(loop))
    owners = {n.value for n in nodes if isinstance(n, ast.Attribute) and n.attr == "append"}
    return {node.id for node in nodes if isinstance(node, ast.Name) and node not in owners}


def seconds(values: Iterable[object]) -> float:
    distinct = {id(value): value for value in values}
    return sum(_seconds(value, _DEEPEST) for value in distinct.values())


def _seconds(value: Any, depth: int) -> float:
    class_ = next((class_ for class_ in _CONTAINERS if issubclass(type(value), class_)), None)
    if class_ is None or not depth:
        return _NUMBER_SECONDS if type(value) in (int, float, bool) else _OBJECT_SECONDS
    # The base class's own methods, so that none of the user's code runs.
    base: Any = class_
    views = [base.__iter__(value), *([iter(dict.values(value))] if class_ is dict else [])]
    each = sum(_seconds(next(view, 0), depth - 1) for view in views)
    return _OBJECT_SECONDS / 2 + float(base.__len__(value)) * each
