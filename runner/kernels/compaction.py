"""Moving the few active lanes of a wide group into one vector, and their results back."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from runner.ir.liveness import Live
from runner.ir.nodes import Block, Body, Emit, For, InOrder, Let, Loop, Statement, Store
from runner.ir.primitives import PRIMITIVES
from runner.ir.shapes import UNIFORM
from runner.ir.walk import assigned, escapes, used, walk, weight
from runner.kernels.machine import Group, Machine
from runner.kernels.text import Reg, Writer, literal, vector

_HEAVY, _MOST_STATEMENTS = 60, 200
_CALL_COST = 40


def remainders(body: Body) -> dict[int, Block]:
    """For innermost loops: what is left to do, from the loop's head to its farthest way out.

    Some lanes may finish that before the others, so it must have no records to order.
    """
    found = {}
    for block in (s for s in walk(body) if isinstance(s, Block)):
        inside = walk(block.body)
        loops = [s for s in inside if isinstance(s, (Loop, For, Emit))]
        is_whole = len(loops) == 1 and block.label in escapes(loops) and not escapes((block,))
        if is_whole and (rest := _from(loops[0], block.body)):
            found[id(loops[0])] = replace(block, body=rest)
    return found


def _from(loop: Statement, body: Body) -> Body:
    """Empty if the loop is inside anything but blocks."""
    for number, statement in enumerate(body):
        if statement is loop:
            return body[number:]
        if isinstance(statement, Block) and (rest := _from(loop, statement.body)):
            return replace(statement, body=rest), *body[number + 1 :]
    return ()


def is_worthwhile(m: Machine, body: Body) -> bool:
    if not (m.group and m.width > m.w.piece and m.width.bit_count() == 1) or escapes(body):
        return False
    inside = walk(body)
    keeps_order = any(
        isinstance(s, (InOrder, Store)) or (isinstance(s, Emit) and s.buffer in m.group.unordered)
        for s in inside
    )
    if keeps_order or len(inside) > _MOST_STATEMENTS or assigned(body) & m.group.assigned.keys():
        return False
    # A call of libm is made for the active lanes only, as it is.
    calls = [s for s in inside if isinstance(s, Let) and PRIMITIVES[s.op].cost >= _CALL_COST]
    return weight(body) - weight(calls) >= _HEAVY


def are_few(m: Machine) -> Reg:
    return m.w.compare("ule", m.w.count(m.mask), m.w.piece)


@contextmanager
def compacted(m: Machine, body: Body, entering: Live, leaving: Live) -> Iterator[None]:
    """Within this, code runs on the active lanes alone. The sets are what is live around it."""
    w, whole, chosen = m.w, m.group, m.mask
    assert whole is not None
    results = sorted(var for var in assigned(body) & leaving if m.step(var) is None)
    inputs = sorted(var for var in used(body) & entering if m.step(var) != UNIFORM)
    wide = {var: m.read_wide(var) for var in (*inputs, *results)}
    kept = {var: m.read(var) for var in sorted(assigned(body)) if m.step(var) == UNIFORM}
    mask = w.compare("slt", vector(range(w.piece)), w.count(chosen))
    m.group = Group(w.piece, whole.shapes, w.spill(mask), whole=(whole, chosen))
    for var, value in wide.items():
        m.write(var, _narrowed(w, value, chosen))
    yield
    spread = {var: m.spread(m.read(var), wide[var]) for var in results}
    m.group = whole
    for var, value in (spread | kept).items():
        m.write(var, value)


def _narrowed(w: Writer, wide: Reg, chosen: Reg) -> Reg:
    if wide.element == "i1":
        return w.compare("ne", _narrowed(w, w.cast("zext", wide, "i64"), chosen), 0)
    room, taken = w.cell(Reg("", wide.element, 2 * w.piece)), literal(0)
    for (piece,), count in w.packed([wide], chosen):
        w.line(f"store {piece}, ptr {w.lane_cell(room, taken).pointer}, align 8")
        taken = w.op("add", taken, count)
    narrow = Reg("", wide.element, w.piece)
    return w.value(narrow, f"load {narrow.type}, ptr {room.pointer}")
