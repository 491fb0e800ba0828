"""A few values that stand for many, when the cost of copying is estimated."""

from typing import Any, NamedTuple

from runner.ir.types import Type


class Sample(NamedTuple):
    type: Type | None
    values: list[Any]
    total: float
    """How many values they stand for."""
    hashed: bool = False
    """Whether they are keys."""
