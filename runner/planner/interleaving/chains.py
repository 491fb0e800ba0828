"""How far an inner loop is held up by values that each of its rounds needs from the one before."""

from runner.ir.affine import LONGEST_STEP, AffineSteps, can_precompute
from runner.ir.nodes import Atom, Body, For, Let, Load, Statement, Store, Var
from runner.ir.primitives import PRIMITIVES, Manner
from runner.ir.ranges import settled
from runner.ir.walk import assigned, assignment_counts, operands, targets, walk
from runner.roles.staging import Changes

_OPERATIONS_PER_CYCLE, _LOAD_CYCLES = 4, 5
_LATENCIES = {
    **dict.fromkeys(("fadd", "fsub", "fmul", "mul", "wmul"), 3),
    **dict.fromkeys(("add", "sub", "add~"), 1),
    **dict.fromkeys(("min", "max"), 2),
    "to_float": 4,
    "to_int": 4,
    "fdiv": 13,
    "sqrt": 20,
}
_DIVIDER_CYCLES = {"fdiv": 4, "sqrt": 8}
"""For how long each keeps the next from starting."""


def steps_in(loop: For) -> AffineSteps:
    changing, lasting, changes = assigned((loop,)), settled(loop.body), Changes(loop.body)
    writers = {var: s for s in walk(loop.body) for var in targets(s) if var in lasting}

    def definition(var: Var) -> Let | int | None:
        match writers.get(var):
            case Let() as let if can_precompute(let):
                return let
            case Load(address=address) as load if not changes.reach(load):
                return 0 if steps.of(address) == 0 else None
        return None if var in changing else 0

    steps = AffineSteps(loop.index, definition, LONGEST_STEP)
    return steps


def slack(loop: For) -> float:
    """How many such loops the processor could run in the time that it takes for one."""
    statements, steps = walk(loop.body), steps_in(loop)
    counts, lasting = assignment_counts(loop.body), settled(loop.body)
    chain = max((_chain(var, loop.body) for var in counts.keys() - lasting), default=0)
    work = [s for s in statements if not targets(s) or steps.of(targets(s)[0]) is None]
    divider = sum(_DIVIDER_CYCLES.get(s.op.rstrip("!"), 0) for s in work if isinstance(s, Let))
    return chain / max(1, divider, sum(map(_operations, work)) / _OPERATIONS_PER_CYCLE)


def _chain(carried: Var, body: Body) -> int:
    """The cycles from a variable's value in one round to its value in the next."""
    ready: dict[Atom, int] = {carried: 0}
    for statement in walk(body):
        waits = [ready[atom] for atom in operands(statement) if atom in ready]
        for target in targets(statement) if waits else ():
            ready[target] = max(ready.get(target, 0), max(waits) + _latency(statement))
    return ready[carried]


def _latency(statement: Statement) -> int:
    if not isinstance(statement, Let):
        return _LOAD_CYCLES
    return _LATENCIES.get(statement.op.rstrip("!"), PRIMITIVES[statement.op].cost)


def _operations(statement: Statement) -> float:
    if not isinstance(statement, Let):
        return 0.5 if isinstance(statement, (Load, Store)) else 1
    known = PRIMITIVES[statement.op]
    if known.manner is Manner.LIBM:
        return known.cost * _OPERATIONS_PER_CYCLE
    return 1 if statement.op.rstrip("!") in _LATENCIES else known.cost
