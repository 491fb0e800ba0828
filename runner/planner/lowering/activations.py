"""The helpers whose calls are under way, and what is known of how they recur."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from runner.ir.builder import Term
from runner.ir.nodes import Label
from runner.ir.plan import Path
from runner.ir.types import NONE, Optional, Static, Tuple, Type
from runner.ops.values import Value
from runner.planner.lowering.variables import LexicalScope, Name
from runner.source import FunctionNode

Functions = dict[str, Static | tuple[Static, ...]]
"""For some parameters: the function that each is, or those that it holds."""


@dataclass(frozen=True)
class Helper:
    """A function of the user's, and where its other names are found."""

    node: FunctionNode
    file: str
    outer: LexicalScope | Path

    def __str__(self) -> str:
        return getattr(self.node, "name", "a lambda")


class CallSite(NamedTuple):
    """A call that the user wrote, as against one that a builtin makes."""

    node: ast.Call
    variables: Mapping[str, Value]
    """The arguments that are plain names."""


@dataclass(frozen=True)
class Recursion:
    """How one call of a helper leads back to that helper. Each attempt can only add to it."""

    loops: bool = False
    """Whether it recurs by a tail call."""
    calls: bool = False
    """Whether it recurs by a real call."""
    changing: frozenset[str] = frozenset()
    """The parameters that are not static."""
    types: tuple[Type, ...] = ()
    """The types of those parameters in the order of their names, joined over all real calls."""
    result: Type | None = None


@dataclass
class Activation:
    helper: Helper
    functions: Functions
    """The functions among the arguments. A call that brings others is not a recurrence of this."""
    scope: LexicalScope
    assigned: set[str]
    """The names that the body assigns."""
    is_tail: bool
    """Whether its result is at once the result of the activation before it."""
    room: Term
    """How many more calls Python would let it nest."""
    returning: ast.expr | None = None
    """The expression that it is about to return."""
    function: str = ""
    """The name that its real calls go to."""
    again: Label = field(default_factory=lambda: Label("again"))
    """Where its tail calls go."""
    at_head: frozenset[Name] = frozenset()
    """The variables that a tail call takes along, besides those of the planned loop."""


def functions_among(params: Mapping[str, Value]) -> Functions:
    return {
        name: value.type if isinstance(value.type, Static) else found
        for name, value in params.items()
        if (found := tuple(statics_in(value.type)))
    }


def statics_in(type_: Type) -> Iterator[Static]:
    """The parts of a value that exist only while the loop is planned."""
    match type_:
        case Static() if type_ != NONE:
            yield type_
        case Optional(inner):
            yield from statics_in(inner)
        case Tuple(items):
            for item in items:
                yield from statics_in(item)
