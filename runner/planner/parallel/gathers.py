"""Cells that lanes gather in an inner loop, always from the same places, are gathered once."""

from collections.abc import Iterator

from runner.ir.builder import Builder
from runner.ir.nodes import Body, Const, For, InOrder, Kind, Load, Loop, Statement, Var
from runner.ir.shapes import Shapes
from runner.ir.walk import assigned, map_bodies, walk, written
from runner.planner.parallel.costs import is_gather


def invariant(body: Body, shapes: Shapes) -> dict[int, list[Load]]:
    """The gathers that are invariant in some loop, by the id of the outermost such loop."""
    statements, changed = walk(body), written(body)
    taken = {id(s) for site in statements if isinstance(site, InOrder) for s in walk((site,))}
    found = {}
    for loop in (s for s in statements if isinstance(s, (Loop, For))):
        moving = assigned((loop,))
        loads = [
            s
            for s in walk(loop.body)
            if isinstance(s, Load) and id(s) not in taken and is_gather(s, shapes)
            if s.address not in moving and s.region.space not in changed
        ]
        taken.update(map(id, loads))
        if loads:
            found[id(loop)] = loads
    return found


def made_once(body: Body, found: dict[int, list[Load]]) -> Body:
    """Each gather stays behind its guards, but runs only the first time that it is reached."""
    cells = {
        id(load): (Var(load.target.kind, "kept"), Var(Kind.BOOL, "has"))
        for loads in found.values()
        for load in loads
    }

    def statements(body: Body) -> Iterator[Statement]:
        for old in body:
            b = Builder()
            for load in found.get(id(old), ()):
                for var in cells[id(load)]:
                    b.term(var).set(Const(var.kind, 0))
            if isinstance(old, Load) and id(old) in cells:
                cell, has = map(b.term, cells[id(old)])
                with b.when(~has):
                    cell.set(b.load(old.region, old.address, old.element))
                    has.set(True)
                b.term(old.target).set(cell)
            else:
                b.add(map_bodies(old, lambda inner: tuple(statements(inner))))
            yield from b.body

    return tuple(statements(body))
