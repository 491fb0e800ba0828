"""How each value differs from lane to lane, and where lanes part ways.

Two rules give the masks. Lanes that do not take an arm, or that leave a block early, wait where
they will go on. An assignment is masked exactly when some waiting lane may still read its variable.
"""

from collections.abc import Iterable

from runner.ir.affine import step_of
from runner.ir.liveness import Live, Liveness
from runner.ir.nodes import (
    Atom,
    Block,
    Body,
    For,
    If,
    InOrder,
    Label,
    Leave,
    Let,
    Loop,
    Statement,
    Var,
)
from runner.ir.walk import assignment_counts, operands, targets

UNIFORM = 0
LaneStep = int | None
"""What a value gains from lane to lane: `UNIFORM`, a constant if affine, None if varying."""

_FARTHEST_STEP = 2**32


class Shapes:
    def __init__(self, body: Body, index: Var, partials: Iterable[Var], step: int = 1) -> None:
        self._steps: dict[Var, LaneStep] = {index: step, **dict.fromkeys(partials)}
        kept = frozenset(self._steps.keys() - {index})
        self.liveness = Liveness(body, kept)
        self._counts = assignment_counts(body)
        self._masked: set[int] = set()
        self._parting: set[Label] = set()
        while True:
            before = dict(self._steps), len(self._parting)
            self._body(body, kept, ())
            if before == (self._steps, len(self._parting)):
                break

    def step(self, atom: Atom) -> LaneStep:
        return self._steps.get(atom, UNIFORM) if isinstance(atom, Var) else UNIFORM

    def is_masked(self, statement: Statement) -> bool:
        return id(statement) in self._masked

    def parts_ways(self, label: Label) -> bool:
        """Whether some lanes may leave to the label while others go on."""
        return label in self._parting

    def _body(self, body: Body, waiting: Live, together: tuple[Label, ...]) -> None:
        """`together` has the blocks entered since lanes last parted, outermost first."""
        live = self.liveness
        for statement in body:
            match statement:
                case If(test, then, orelse) if self.step(test) != UNIFORM:
                    after = live.after(statement)
                    self._body(then, waiting | live.entering(orelse, after), ())
                    self._body(orelse, waiting | after, ())
                case If(_, then, orelse):
                    self._body(then, waiting, together)
                    self._body(orelse, waiting, together)
                case Block(label, inner) if label in self._parting:
                    self._body(inner, waiting | live.after(statement), ())
                case Block(label, inner):
                    self._body(inner, waiting, (*together, label))
                case Leave(label) if label not in together:
                    self._parting.add(label)
                case For(_, count, inner) if self.step(count) != UNIFORM:
                    self._body(inner, waiting | live.after(statement), ())
                case Loop(inner) | For(body=inner):
                    self._body(inner, waiting, together)
                case InOrder():
                    pass
                case _:
                    self._assign(statement, waiting)

    def _assign(self, statement: Statement, waiting: Live) -> None:
        step = self._result(statement)
        if not waiting.isdisjoint(targets(statement)):
            self._masked.add(id(statement))
            step = None
        for target in targets(statement):
            again = self._counts[target] > 1
            if self._steps.get(target, UNIFORM) is None or (again and step != UNIFORM):
                step = None
            self._steps[target] = step

    def _result(self, statement: Statement) -> LaneStep:
        steps = [self.step(atom) for atom in operands(statement)]
        if all(step == UNIFORM for step in steps):
            return UNIFORM
        if not isinstance(statement, Let):
            return None
        if statement.op in ("copy", "within"):
            return steps[0]
        step = step_of(statement, steps)
        return step if isinstance(step, int) and 0 < abs(step) < _FARTHEST_STEP else None
