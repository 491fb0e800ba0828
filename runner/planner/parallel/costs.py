"""Rough cycles for a round as scalar code and as lanes, and the width that suits it."""

from runner.ir.header import NARROW
from runner.ir.layout import SPARSEST_WINDOW, WINDOW
from runner.ir.nodes import (
    WORD,
    Access,
    Atom,
    Block,
    Body,
    Emit,
    For,
    If,
    InOrder,
    Kind,
    Lanes,
    Let,
    Load,
    Loop,
    Statement,
    Store,
    Var,
)
from runner.ir.primitives import LIBM_IN_LANES, PRIMITIVES, Manner
from runner.ir.shapes import UNIFORM, Shapes
from runner.ir.walk import assigned, bodies, operands, targets, uses, walk, weight

_ROUNDS = 64
"""The rounds that an inner loop is assumed to have."""
_LANES_SET_UP = 40
_UNEVEN = 1.6
"""How much longer a loop takes when its lanes end at different times."""
_MISPREDICTION = 3
_TINY_BODY, _LARGE_BODY = 24, 150
_REGISTERS = {8: 32, 4: 16, 2: 32}
"""Vector registers, by the doubles in one."""


def looped(round_cost: float) -> float:
    return _LANES_SET_UP + _ROUNDS * round_cost


def scalar(body: Body, hardware: int) -> float:
    """The cycles that the body takes, with any lanes that its inner loops have."""
    return sum(_scalar(statement, hardware) for statement in body)


def rivalries(body: Body) -> set[Var]:
    """The tests that choose between lanes and their rival."""
    return assigned(statement for statement in walk(body) if NARROW in uses(statement))


def has_twin(branch: If) -> bool:
    """Whether one arm has lanes, so that the other is their scalar twin, which seldom runs."""
    return any(isinstance(s, Lanes) for s in branch.then)


def _scalar(statement: Statement, hardware: int) -> float:
    match statement:
        case If(_, then, orelse):
            arms = [scalar(then, hardware), scalar(orelse, hardware)]
            return arms[0] if has_twin(statement) else _MISPREDICTION + sum(arms) / 2
        case Loop(body) | For(body=body):
            return _ROUNDS * (1 + scalar(body, hardware))
        case Lanes(index, _, _, width, folds, body):
            shapes = Shapes(body, index, [fold.partial for fold in folds])
            # Their several vectors overlap, unless each group waits for something done in order.
            waits = any(isinstance(s, InOrder) for s in walk(body))
            return looped(in_lanes(body, shapes, min(width, hardware if waits else 8)))
        case Block(_, body):
            return scalar(body, hardware)
    return weight((statement,))


def in_lanes(body: Body, shapes: Shapes, hardware: int) -> float:
    """The cycles that the body takes for each lane."""
    return sum(_in_lanes(statement, shapes, hardware) for statement in body)


def _in_lanes(statement: Statement, shapes: Shapes, hardware: int) -> float:
    inner = sum(in_lanes(body, shapes, hardware) for body in bodies(statement))
    uniform = all(shapes.step(atom) == UNIFORM for atom in operands(statement))
    match statement:
        case InOrder(_, body):
            return _MISPREDICTION + scalar(body, hardware)
        case If():
            singly = tuple(filter(_is_for_active_lanes, statement.then))
            skipped = inner if uniform else in_lanes(singly, shapes, hardware)
            return 2 / hardware + inner - skipped / 2
        case For() if uniform:
            return _ROUNDS * (1 / hardware + inner)
        case Loop() | For():
            return _UNEVEN * _ROUNDS * (2 / hardware + inner)
        case Block():
            return inner
        case Emit():
            return 2 * len(statement.values) / hardware
        case _ if uniform:
            return weight((statement,)) / hardware
        case Load() | Store():
            return 2.5 if is_gather(statement, shapes) else 2 / hardware
        case Access():
            return 7
        case Let(op=op) if PRIMITIVES[op].manner is Manner.LIBM:
            return PRIMITIVES[op].cost / (3 if op in LIBM_IN_LANES else 1) + 2
    return 2 * weight((statement,)) / hardware


def _is_for_active_lanes(statement: Statement) -> bool:
    is_call = isinstance(statement, Let) and PRIMITIVES[statement.op].manner is Manner.LIBM
    return is_call or isinstance(statement, InOrder)


def is_gather(access: Load | Store, shapes: Shapes) -> bool:
    """Whether each lane's cell has to be reached by itself."""
    step = shapes.step(access.address)
    if access.region == WINDOW and step:
        return step > SPARSEST_WINDOW * WORD
    return step not in (UNIFORM, WORD, -WORD, 4, 1)


def is_doubtful(body: Body, shapes: Shapes) -> bool:
    """Whether lanes may lose to scalar code, on some data or on some processor."""

    def goes_lane_by_lane(statement: Statement) -> bool:
        match statement:
            case Load() | Store():
                return is_gather(statement, shapes)
            case For(_, count):
                return shapes.step(count) != UNIFORM
            case Block(label, inner):
                return shapes.parts_ways(label) and any(isinstance(s, Loop | For) for s in inner)
            case Let(op=op):
                return PRIMITIVES[op].manner is Manner.LIBM
        return isinstance(statement, InOrder | Access)

    return any(map(goes_lane_by_lane, walk(body)))


def _waits_for_memory(statement: Statement, shapes: Shapes) -> bool:
    reads = isinstance(statement, Load) or (isinstance(statement, Access) and not statement.writes)
    return reads and any(shapes.step(atom) is None for atom in operands(statement))


def is_ragged(body: Body) -> bool:
    """Whether an inner loop's length is looked up for each round, as that of a node's edges is.

    Such loops tend to be short and to begin with a miss of the cache, which only lanes across the
    outer rounds can overlap.
    """
    looked_up: set[Atom] = set()
    for statement in walk(body):
        reads_item = isinstance(statement, Load) and statement.region.part == "items"
        if reads_item or not looked_up.isdisjoint(operands(statement)):
            if isinstance(statement, For):
                return True
            looked_up.update(targets(statement))
    return False


def unrolled_width(body: Body, shapes: Shapes, hardware: int) -> int:
    """The widest group that the registers hold. Several vectors hide each other's latency."""
    statements = walk(body)
    loops = [s for s in statements if isinstance(s, (Loop, For))]
    if any(_waits_for_memory(s, shapes) for s in statements) and len(statements) < _LARGE_BODY:
        # The more lanes, the more misses of the cache are under way at once.
        return hardware * (4 if loops or not any(isinstance(s, Access) for s in statements) else 8)
    if (
        any(getattr(s, "op", "") in LIBM_IN_LANES for s in statements)
        and len(statements) < _LARGE_BODY
    ):
        return hardware * 4  # The few lanes that call libm are sought once for each group.
    if any(isinstance(s, (InOrder, Emit)) for loop in loops for s in walk((loop,))):
        return hardware * 2
    live = shapes.liveness
    inside = [s for loop in loops for s in walk((loop,))] or statements
    changing = {var for s in inside for var in targets(s) if var.kind is not Kind.BOOL}
    pressure = max(
        (sum(shapes.step(var) is None for var in live.after(s) & changing) for s in inside),
        default=0,
    )
    most = (
        4
        if len(statements) < (_LARGE_BODY if loops else _TINY_BODY)
        else 2
        if len(statements) < 400
        else 1
    )
    fitting = (factor for factor in (4, 2) if pressure * factor <= 1.25 * _REGISTERS[hardware])
    return hardware * min(most, next(fitting, 1))
