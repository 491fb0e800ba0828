"""The part of a round that some variables depend on."""

from collections.abc import Iterable

from runner.ir.nodes import Block, Body, Check, Leave, Let, Load, Statement, Var
from runner.ir.primitives import PRIMITIVES, Manner
from runner.ir.walk import assigned, bodies, map_bodies, uses, walk
from runner.roles.cut import RoundCut


class Slicer:
    def __init__(self, cut: RoundCut) -> None:
        self._cut = cut
        self._statements = walk(cut.body)
        self._around = {id(s): c for c in self._statements for body in bodies(c) for s in body}

    def needed(self, wanted: Iterable[Var]) -> dict[int, Statement]:
        """The statements that decide the variables."""
        return self.needed_by(s for var in wanted for s in self._cut.writers[var])

    def needed_by(self, wanted: Iterable[Statement]) -> dict[int, Statement]:
        """The statements and all that they depend on, with the checks that keep loads safe."""
        found: dict[int, Statement] = {}
        self._close(found, list(wanted))
        if not all(isinstance(s, Let) for s in found.values()):
            for check in (s for s in self._statements if isinstance(s, Check)):
                with_check = dict(found)
                self._close(with_check, [check])
                added = [s for key, s in with_check.items() if key not in found]
                if all(map(_is_light, added)) and not assigned(added) & self._cut.crossing:
                    found = with_check
        return found

    def _close(self, found: dict[int, Statement], work: list[Statement]) -> None:
        while work:
            if id(statement := work.pop()) in found:
                continue
            found[id(statement)] = statement
            work += (s for var in uses(statement) for s in self._cut.writers[var])
            if around := self._around.get(id(statement)):
                work.append(around)
            if isinstance(statement, Block):
                work += (s for s in walk(statement.body) if s == Leave(statement.label))

    def body(self, needed: dict[int, Statement]) -> Body:
        def keep(body: Body) -> Body:
            return tuple(map_bodies(s, keep) for s in body if id(s) in needed)

        return keep(self._cut.body)


def _is_light(statement: Statement) -> bool:
    header = isinstance(statement, Load) and statement.region.part == "header"
    cheap = isinstance(statement, Let) and PRIMITIVES[statement.op].manner is not Manner.LIBM
    return header or cheap or isinstance(statement, Check)
