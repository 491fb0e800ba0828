"""What must be known of a whole body before its first statement is rewritten."""

from collections.abc import Collection
from dataclasses import dataclass, field

from runner.ir.nodes import (
    Atom,
    Block,
    Body,
    Label,
    Leave,
    Let,
    Load,
    Region,
    Statement,
    Store,
    Var,
)
from runner.ir.primitives import PRIMITIVES, Manner
from runner.ir.ranges import (
    UNBOUNDED,
    Bounds,
    bounds_assigned,
    clamp,
    fits,
    hull,
    settled,
    widest,
)
from runner.ir.walk import bodies, spaces_written, targets, use_counts

_UPDATES = frozenset(
    {
        "add",
        "add!",
        "sub",
        "sub!",
        "fadd",
        "fadd!",
        "fsub",
        "fsub!",
        "and",
        "or",
        "xor",
        "min",
        "max",
    }
)
_STATEMENT_WORK = 8
_GUESSES = 3

Memory = Region | int
"""One region, or all those of a space."""


def work(body: Body) -> int:
    """Estimates the time to saturate the body. Depth counts, since each scope is summarised."""
    total, waiting = 0, [(body, _STATEMENT_WORK)]
    while waiting:
        body, each = waiting.pop()
        total += each * len(body)
        waiting += [(inner, each + 1) for statement in body for inner in bodies(statement)]
    return total


def memory_written(statement: Statement) -> Collection[Memory]:
    return (statement.region,) if isinstance(statement, Store) else spaces_written(statement)


@dataclass(frozen=True)
class Summary:
    """What a statement does to its surroundings, at any depth."""

    assigns: set[Var] = field(default_factory=set)
    writes: set[Memory] = field(default_factory=set)
    escapes: set[Label] = field(default_factory=set)


class Survey:
    def __init__(self, body: Body, given: Collection[Var], results: Collection[Var]) -> None:
        self._summaries: dict[int, Summary] = {}
        self._statements: list[Statement] = []
        self.whole = Summary()
        self._summarise(body, self.whole)
        self.state = self.whole.assigns - settled(body).difference(given, results)
        """The variables that do not stand for one value."""
        self.uses = use_counts(body)
        self._cells = {(s.region, s.address, s.value) for s in self._statements if type(s) is Store}
        self._loads: dict[Atom, Load] = {s.target: s for s in self._statements if type(s) is Load}
        self._bounds = self._state_bounds(given)

    def summary(self, compound: Statement) -> Summary:
        return self._summaries[id(compound)]

    def bounds(self, var: Var) -> Bounds:
        """The bounds of every value that a given or state variable takes."""
        return self._bounds.get(var) or widest(var)

    def is_update(self, let: Let) -> bool:
        """Whether it accumulates into a variable or a cell, in the form that roles look for."""
        if let.op not in _UPDATES:
            return False
        return let.target in let.args or any(
            (load.region, load.address, let.target) in self._cells
            for arg in let.args
            if (load := self._loads.get(arg))
        )

    def _summarise(self, body: Body, summary: Summary) -> None:
        for statement in body:
            self._statements.append(statement)
            summary.assigns.update(targets(statement))
            if isinstance(statement, Let):
                continue
            summary.writes.update(memory_written(statement))
            if isinstance(statement, Leave):
                summary.escapes.add(statement.label)
            elif nested := bodies(statement):
                own = self._summaries[id(statement)] = Summary(set(targets(statement)))
                for inner in nested:
                    self._summarise(inner, own)
                if isinstance(statement, Block):
                    own.escapes.discard(statement.label)
                summary.assigns.update(own.assigns)
                summary.writes.update(own.writes)
                summary.escapes.update(own.escapes)

    def _state_bounds(self, given: Collection[Var]) -> dict[Var, Bounds]:
        """The bounds of state variables.

        They may exceed a word, because an overflow check is dropped when nothing reads its result.
        """
        wide: set[Var] = set()
        for _ in range(_GUESSES):
            bounds = self._bounds_if(wide, given)
            found = {var for var in bounds if not fits(bounds[var])}
            if found <= wide:
                return bounds
            wide |= found
        return self._bounds_if(self.state, given)

    def _bounds_if(self, wide: set[Var], given: Collection[Var]) -> dict[Var, Bounds]:
        read: dict[Atom, Bounds] = {v: UNBOUNDED for v in wide if widest(v) != (0, 1)}
        state = {var: widest(var) for var in self.state.intersection(given)}

        def of(atom: Atom) -> Bounds:
            return read.get(atom) or widest(atom)

        for statement in self._statements:
            for target in targets(statement):
                bounds = bounds_kept(statement, bounds_assigned(statement, target, of))
                if target in self.state:
                    state[target] = hull(state.get(target, bounds), bounds)
                else:
                    read[target] = bounds
        return state


def bounds_kept(statement: Statement, bounds: Bounds) -> Bounds:
    """The bounds of a result. That of a loud operation fits a word, since its check stays."""
    loud = isinstance(statement, Let) and PRIMITIVES[statement.op].manner is Manner.LOUD
    return clamp(bounds) if loud else bounds
