"""The part of a round that some variables depend on, which can run without the rest."""

from collections.abc import Iterable

from runner.ir.nodes import (
    Access,
    Block,
    Body,
    Call,
    Check,
    For,
    Kind,
    Leave,
    Load,
    Loop,
    Statement,
    Var,
)
from runner.ir.walk import bodies, map_bodies, spaces_touched, targets, uses, walk
from runner.roles.cut import BatchCut

Slice = dict[int, Statement]
"""Statements of the round, by their identity."""


class Slicer:
    def __init__(self, cut: BatchCut) -> None:
        self._cut = cut
        self._statements = walk(cut.body)
        self._around = {id(s): c for c in self._statements for body in bodies(c) for s in body}
        self._late = set(cut.unclaimed())

    def needed(self, wanted: Iterable[Var]) -> Slice:
        """The statements that decide the variables."""
        return self.needed_by(self._writers(wanted))

    def needed_by(self, wanted: Iterable[Statement]) -> Slice:
        """The statements and all that they depend on, with the checks that keep them safe.

        The IR does not say which check guards which load. So every check that may run before a
        load is taken for a guard, unless it is plainly about other values.
        """
        found, size = self._closure(wanted, {}), 0
        while size < len(found):
            size = len(found)
            for check in self._checks_before(found):
                added = self._closure([check], found)
                if not any(map(self._is_unrelated, added.values())):
                    found |= added
        return found

    def must_stay(self, statement: Statement) -> bool:
        """Whether the statement needs memory that only its own round has, or has up to date."""
        return (
            self._cut.changes.reach(statement)
            or isinstance(statement, Call)
            or not self._cut.private_spaces.isdisjoint(spaces_touched(statement))
        )

    def _is_unrelated(self, statement: Statement) -> bool:
        """Whether a check that needs this statement, which the slice does not, guards none of it.

        A guard compares an index with a length, or tests a flag that came with an address. Those
        have the address's own sources: no further loop, float, carried variable or changing memory.
        """
        return (
            isinstance(statement, Loop | For)
            or any(var.kind is Kind.FLOAT or var in self._late for var in targets(statement))
            or self.must_stay(statement)
        )

    def _checks_before(self, found: Slice) -> list[Check]:
        """Those that may run before a part of the slice that reads memory or may not end."""
        risks = [s for s in found.values() if isinstance(s, Load | Access | Loop | For)]
        reached, end = set(map(id, walk(risks))), 0
        for position, statement in enumerate(self._statements):
            if id(statement) in reached:
                end = position
        return [s for s in self._statements[: end + 1] if isinstance(s, Check)]

    def _writers(self, variables: Iterable[Var]) -> list[Statement]:
        """A value's words stay together, since its flag or its length guards its address."""
        cut = self._cut
        words = (word for var in variables for word in cut.words_of_value.get(var, (var,)))
        return [statement for word in words for statement in cut.writers[word]]

    def _closure(self, wanted: Iterable[Statement], known: Slice) -> Slice:
        """The statements and all that they depend on, but for those that are known."""
        found: Slice = {}
        work = list(wanted)
        while work:
            if id(statement := work.pop()) in found or id(statement) in known:
                continue
            found[id(statement)] = statement
            work += self._writers(uses(statement))
            if around := self._around.get(id(statement)):
                work.append(around)
            if isinstance(statement, Block):
                work += (s for s in walk(statement.body) if s == Leave(statement.label))
        return found

    def body(self, needed: Slice) -> Body:
        def keep(body: Body) -> Body:
            return tuple(map_bodies(s, keep) for s in body if id(s) in needed)

        return keep(self._cut.body)
