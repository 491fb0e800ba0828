"""Which rounds a checkpoint stands for, and the state of the frame that they began from.

A *span* is consecutive rounds of one entry of a loop that did nothing but change values. A run that
comes to its first round with the same code and data may skip to its end, whatever ran it before.
"""

import ast
import json
import os
import sys
from collections.abc import Mapping
from hashlib import sha256
from types import CodeType, FrameType
from typing import Any, NamedTuple, Self

from runner.snapshots.baseline import Baseline
from runner.snapshots.forms import Footprint, View

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_SIZED = (list, tuple, dict, set, str, bytearray)


class SpanHeader(NamedTuple):
    name: str
    """The name of the span's checkpoint, which no other span shares."""
    place: str
    """The loop's file and line, for messages."""
    loop: str
    """The digest of the loop's syntax, which stays the same if the loop moves."""
    is_comprehension: bool
    entry: int
    """How many entries of the loop that run had seen. Another run may skip or compile some."""
    inside: list[tuple[str, int]]
    """The loops around it, each with the round that Python was running."""
    start: int
    end: int
    footprint: Footprint
    glance: str
    spent: int | None
    """The rounds of all loops that it took, if a budget counted them."""
    python: str = PYTHON

    def fields(self) -> dict[str, int | str]:
        variables, attributes, set_order = self.footprint
        footprint = [sorted(variables), sorted(attributes), set_order]
        return {"span": json.dumps(self._asdict() | {"footprint": footprint})}

    @classmethod
    def of(cls, fields: Mapping[str, int | str]) -> Self:
        found = json.loads(str(fields["span"]))
        variables, attributes, set_order = found["footprint"]
        footprint = Footprint(frozenset(variables), frozenset(attributes), set_order)
        return cls(**found | {"footprint": footprint, "inside": [*map(tuple, found["inside"])]})


def place_of(file: str, line: int) -> str:
    return f"{os.path.basename(file)} line {line}"


def digest_of(loop: ast.AST) -> str:
    return sha256(ascii(ast.unparse(loop)).encode()).hexdigest()


def glance(variables: Mapping[str, Any]) -> str:
    """A cheap digest that tells most entries of a loop apart without reading their items."""
    seen = [
        (name, hash(value) if type(value) is int else len(value))
        for name, value in sorted(variables.items())
        if type(value) is int or type(value) in _SIZED
    ]
    return sha256(ascii(seen).encode()).hexdigest()[:16]


def has_fixed_hashes() -> bool:
    """Whether text hashes alike in every run, so that the order of its sets can be kept."""
    return os.environ.get("PYTHONHASHSEED", "").isdigit()


def in_order_of_creation(variables: Mapping[str, object], frame: FrameType) -> dict[str, object]:
    """Order the variables so that a resume creates globals in the order that the rounds did."""
    names = [name for name in frame.f_globals if name in variables] + sorted(variables)
    return {name: variables[name] for name in names}


def baseline_of(
    frame: FrameType,
    loop: Any,
    rounds: Any,
    sources: Any,
    footprint: Footprint,
    variables: Mapping[str, object],
) -> Baseline:
    """The `LoopSource`, `Rounds` and `Sources` may come from an older runner, in an upgrade."""

    def syntax_of(code: CodeType) -> ast.AST | None:
        function = sources.find(code)
        return function.node if function else None

    local = " ".join(sorted(loop.local_names & variables.keys()))
    others = [digest_of(loop.node), local, _iterable(rounds.iterable), *rounds.extras.values()]
    return Baseline(variables, others, View(footprint, syntax_of, frame.f_globals, {}))


def _iterable(shown: Any) -> object:
    """What a loop goes through as the script spelt it, without what is worked out for kernels."""
    if type(shown).__name__ != "Recipe" or not type(shown).__module__.startswith("runner."):
        return shown
    parts = shown.parts
    if shown.name == "combinations":
        parts = parts[0], len(parts) - 1
    elif shown.name in ("keys", "values", "items", "members", "rows"):
        parts = parts[:1]
    return (shown.name, *map(_iterable, parts))
