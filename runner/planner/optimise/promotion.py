"""A cell that an inner loop keeps updating, as in `c[i, j] += ...`, is held in a variable."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from runner.ir.builder import Builder
from runner.ir.layout import LOSSLESS_ELEMENTS
from runner.ir.nodes import (
    Atom,
    Block,
    Body,
    Check,
    Const,
    For,
    If,
    Leave,
    Let,
    Load,
    Loop,
    Statement,
    Store,
    Var,
)
from runner.ir.plan import Round
from runner.ir.walk import (
    assigned,
    escapes,
    fresh_names,
    map_bodies,
    spaces_touched,
    substitute,
    targets,
    walk,
)


def promote(round_: Round) -> Round:
    return replace(round_, body=_promoted(round_.body))


def _promoted(body: Body) -> Body:
    def statements() -> Iterator[Statement]:
        for statement in body:
            *opening, nest = _with_opening_outside(statement)
            if (loop := _loop_of(nest)) and (load := _first_read_of_a_cell(nest, loop)):
                yield from (*opening, *_promoted(_with_cell_in_variable(nest, loop, load)))
            else:
                yield map_bodies(statement, _promoted)

    return tuple(statements())


def _with_opening_outside(statement: Statement) -> Body:
    """The statement. If it is a block, the computations that begin it are moved in front."""
    if not isinstance(statement, Block):
        return (statement,)
    opening = tuple(takewhile(lambda s: isinstance(s, Let), statement.body))
    return *opening, replace(statement, body=statement.body[len(opening) :])


def _loop_of(nest: Statement) -> Loop | For | None:
    """The loop in the statement, if it is one loop inside all the blocks that it may leave."""
    inner = nest
    while isinstance(inner, Block) and inner.body:
        inner = inner.body[-1]
    return inner if isinstance(inner, (Loop, For)) and not escapes((nest,)) else None


def _first_read_of_a_cell(nest: Statement, loop: Loop | For) -> Load | None:
    """The first read of a cell that the loop stores to, if it touches no other in the region."""
    ways_out, changing = escapes((loop,)), assigned((nest,))

    def may_be_run_twice(s: Statement) -> bool:
        if isinstance(s, If):
            return all(isinstance(t, Leave) and t.label in ways_out for t in s.then + s.orelse)
        return isinstance(s, (Let, Check, Load))

    for load in takewhile(may_be_run_twice, loop.body):
        if (
            isinstance(load, Load)
            and load.element in LOSSLESS_ELEMENTS
            and load.address not in changing
        ):
            meeting = [s for s in walk((nest,)) if _meets(s, load)]
            cells = {isinstance(s, (Load, Store)) and (s.address, s.element) for s in meeting}
            if meeting[0] is load and len(cells) == 1 and Store in map(type, meeting):
                return load
    return None


def _meets(statement: Statement, load: Load) -> bool:
    if isinstance(statement, (Load, Store)):
        return statement.region == load.region
    return load.region.space in spaces_touched(statement)


def _with_cell_in_variable(nest: Statement, loop: Loop | For, load: Load) -> Body:
    b = Builder()
    cell, stored = (
        b.variable(LOSSLESS_ELEMENTS[load.element], "cell").var,
        b.variable(False, "stored").var,
    )

    def changed(s: Statement) -> Iterator[Statement]:
        if s is loop:
            yield _first_read(loop, load, cell)
        if isinstance(s, Load) and _meets(s, load):
            yield Let(s.target, "copy", (cell,))
        elif isinstance(s, Store) and _meets(s, load):
            yield from (Let(cell, "copy", (s.value,)), Let(stored, "copy", (Const.of(True),)))
        else:
            yield map_bodies(s, lambda body: tuple(new for old in body for new in changed(old)))

    b.add(*changed(nest))
    with b.when(stored):
        b.store(load.region, load.address, cell, load.element)
    return b.body


def _first_read(loop: Loop | For, load: Load, cell: Var) -> Statement:
    """Run the first round up to the read, so that every check before the read still guards it."""
    b, names = Builder(), dict[Var, Atom]()
    with b.block("unread") as unread:
        if isinstance(loop, For):
            b.leave(unread, b.term(loop.count) <= 0)
            names[loop.index] = Const.of(0)
        for old in takewhile(lambda s: s is not load, loop.body):
            new = substitute(old, names, fresh := fresh_names(targets(old)))
            b.add(map_bodies(new, lambda arm: tuple(Leave(unread) for _ in arm)))
            names.update(fresh)
        b.add(replace(load, target=cell))
    return b.body[0]
