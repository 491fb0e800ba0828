"""The order in which a loop binds globals that do not exist yet, which `globals()` shows.

They are written back in the order in which lowering met them. A round that would bind them in
another order goes to Python. That binds at least one of them, so the next plan has fewer.
"""

from runner.ir.builder import Builder
from runner.ir.plan import Output
from runner.ir.stops import Stop
from runner.planner.lowering.variables import Bound, Name, VariableTable


class NewGlobals:
    def __init__(self, b: Builder, variables: VariableTable) -> None:
        self._b = b
        self._variables = variables
        self._names: list[Name] = []

    def bind(self, name: Name) -> None:
        """Call this before each assignment to a new global."""
        if name not in self._names:
            self._names.append(name)
        if not (place := self._names.index(name)) or self._is_sure(name):
            return
        if (ahead := self._names[place - 1]) not in self._variables.bindings:
            self._b.check(True, Stop.ORDER)
        elif not self._is_sure(ahead):
            self._b.check(~self._variables.is_bound(ahead), Stop.ORDER)

    def _is_sure(self, name: Name) -> bool:
        binding = self._variables.bindings.get(name)
        return binding is not None and binding.bound is Bound.SURELY

    def in_order(self, outputs: list[Output]) -> tuple[Output, ...]:
        places = {name.text: place for place, name in enumerate(self._names)}
        return tuple(sorted(outputs, key=lambda output: places.get(output.name, -1)))
