"""Which of a program's functions are inlined, and which are worth LLVM's full effort.

Optimising takes six times as long as plain translation, and saves a third of the running time.
Most of a large program runs rarely, so only its hottest functions are optimised at first.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from runner.managed.compiler.world import Unit

OPTIMISED_LINES = 3500
"""Of LLVM's text, which take it about a third of a second."""
_LARGEST_INLINED, _MOST_INLINED = 110, 900
"""In lines too: for one call, and for all calls of a function."""
_DEEPEST = 8
_HEAT_OF_ENTRIES, _HEAT_OF_USERS = 1, 2


class FunctionCode(NamedTuple):
    text: str
    unit: Unit
    is_inlined: bool = False

    @property
    def symbol(self) -> str:
        return self.text.partition("(")[0].rpartition("@")[2]

    @property
    def definition(self) -> str:
        if not self.is_inlined:
            return self.text
        internal = self.text.replace("define ", "define internal ", 1)
        return internal.replace(" nounwind", " nounwind alwaysinline", 1)

    @property
    def declaration(self) -> str:
        return self.text.partition(" {")[0].replace("define ", "declare ", 1) + " nonlazybind"


def with_inlining(functions: list[FunctionCode]) -> list[FunctionCode]:
    """Mark the functions that are small, with all that they would take in."""
    texts = {function.symbol: function.text for function in functions}
    callees = {
        name: re.findall(r"call i64 @([\w.]+\.f\d+)\(", text) for name, text in texts.items()
    }
    callers = Counter(callee for called in callees.values() for callee in called)
    sizes: dict[str, int] = {}

    def size_if_inlined(name: str) -> int:
        if name not in sizes:
            sizes[name] = 0
            size = texts[name].count("\n") + sum(map(size_if_inlined, callees[name]))
            sizes[name] = size * (
                size * callers[name] < _MOST_INLINED and name not in callees[name]
            )
        return sizes[name]

    def is_inlined(name: str) -> bool:
        return bool(callers[name]) and 0 < size_if_inlined(name) < _LARGEST_INLINED

    return [function._replace(is_inlined=is_inlined(function.symbol)) for function in functions]


def coldest(functions: list[FunctionCode]) -> set[str]:
    """The symbols of those that are left over, once the hotter have used up the lines."""
    heats, lines, cold = _heats({function.unit for function in functions}), 0, set()
    for function in sorted(functions, key=lambda function: -heats[function.unit]):
        if not function.is_inlined:
            if lines > OPTIMISED_LINES:
                cold.add(function.symbol)
            lines += function.text.count("\n")
    return cold


def _heats(units: Iterable[Unit]) -> dict[Unit, int]:
    """How deep in loops, and in recursion, each one's innermost statement is likely to run."""
    called = {unit: _HEAT_OF_ENTRIES * unit.has_entry * (1 + unit.is_users) for unit in units}
    for _ in range(_DEEPEST):
        for unit, heat in [*called.items()]:
            for callee, depth in unit.callees.items():
                if callee in called:
                    called[callee] = max(called[callee], heat + depth + (callee is unit))
    return {u: heat + u.deepest + _HEAT_OF_USERS * u.is_users for u, heat in called.items()}


def module_text(functions: list[FunctionCode], own: set[str], shared: str) -> str:
    """It defines its `own` functions, has a copy of each inlined one, and declares the others."""
    parts = (f.definition if f.is_inlined or f.symbol in own else f.declaration for f in functions)
    return "\n".join([*parts, shared])
