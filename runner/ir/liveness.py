"""Which variables hold a value that may still be read, at each statement."""

from runner.ir.nodes import (
    TRUE,
    Block,
    Body,
    Check,
    For,
    If,
    InOrder,
    Label,
    Lanes,
    Leave,
    Let,
    Loop,
    Statement,
    Var,
)
from runner.ir.primitives import LOUD
from runner.ir.walk import has_effect, targets, uses

Live = frozenset[Var]


class Liveness:
    """The live variables around the statements of one body. No statement may occur in it twice.

    Unless `every_read` is set, a pure statement whose results are dead keeps nothing alive. A
    variable that only feeds itself is then dead too.
    """

    def __init__(self, body: Body, at_end: Live, *, every_read: bool = False) -> None:
        self._every_read = every_read
        self._after: dict[int, Live] = {}
        self._before: dict[int, Live] = {}
        self._heads: dict[int, Live] = {}
        self._labels: dict[Label, Live] = {}
        self.at_start = self._body(body, at_end)

    def after(self, statement: Statement) -> Live:
        return self._after[id(statement)]

    def before(self, statement: Statement) -> Live:
        return self._before[id(statement)]

    def entering(self, body: Body, otherwise: Live) -> Live:
        return self.before(body[0]) if body else otherwise

    def at_head(self, loop: Statement) -> Live:
        """What is live between two rounds of the loop."""
        return self._heads[id(loop)]

    def at_label(self, label: Label) -> Live:
        return self._labels[label]

    def is_dead(self, statement: Statement) -> bool:
        return not has_effect(statement) and self.after(statement).isdisjoint(targets(statement))

    def _body(self, body: Body, live: Live) -> Live:
        for statement in reversed(body):
            self._after[key := id(statement)] = live
            if type(statement) is not Let:
                live = self._statement(statement, live)
            elif statement.target in live or self._every_read or statement.op in LOUD:
                # Most statements are of this kind, and planning spends much of its time here.
                read = [arg for arg in statement.args if type(arg) is Var]
                live = live.difference((statement.target,)).union(read)
            self._before[key] = live
        return live

    def _statement(self, statement: Statement, live: Live) -> Live:
        match statement:
            case If(_, then, orelse):
                return self._body(then, live).union(self._body(orelse, live), uses(statement))
            case Block(label, body):
                self._labels[label] = live
                return self._body(body, live)
            case Leave(label):
                return self._labels[label]
            case InOrder(shared, body):
                return self._body(body, live.union(shared)) | live.intersection(shared)
            case Loop(body):
                return self._repeated(statement, body, frozenset(), ())
            case For(index, _, body):
                return self._repeated(statement, body, live.union(uses(statement)), (index,))
            case Lanes():
                partials = {fold.partial for fold in statement.folds}
                needed = live.union(uses(statement), partials)
                head = self._repeated(statement, statement.body, needed, (statement.index,))
                return head - partials
            case Check(failed) if failed == TRUE:
                return frozenset()
        if not self._every_read and self.is_dead(statement):
            return live
        return live.difference(targets(statement)).union(uses(statement))

    def _repeated(self, loop: Statement, body: Body, leaving: Live, own: tuple[Var, ...]) -> Live:
        # Live sets only grow, so this may start from what an enclosing loop's last iteration found.
        head = self._heads.get(id(loop), frozenset()) | leaving
        while not (entering := self._body(body, head).difference(own)) <= head:
            head |= entering
        self._heads[id(loop)] = head
        return head


def live_across_rounds(body: Body, outputs: Live) -> tuple[Liveness, Live]:
    """The liveness of a round that repeats, and the variables that are live between rounds."""
    crossing = outputs
    while not (liveness := Liveness(body, crossing)).at_start <= crossing:
        crossing |= liveness.at_start
    return liveness, crossing
