"""Looking into statements, and rebuilding them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import cast, get_args

from runner.ir.nodes import (
    Access,
    Atom,
    Block,
    Body,
    Call,
    Check,
    Compound,
    Emit,
    Fold,
    For,
    Function,
    If,
    InOrder,
    Label,
    Lanes,
    Leave,
    Let,
    Load,
    Loop,
    Simple,
    Spread,
    Statement,
    Store,
    Var,
)
from runner.ir.primitives import LOUD, PRIMITIVES

_SIMPLE = frozenset(get_args(Simple))
ASSUMED_ROUNDS = 16
"""How many rounds an inner loop counts for, when code is weighed."""


def bodies(statement: Statement) -> tuple[Body, ...]:
    if type(statement) in _SIMPLE:
        return ()
    compound = cast("Compound", statement)
    return (compound.then, compound.orelse) if isinstance(compound, If) else (compound.body,)


def map_bodies(statement: Statement, change: Callable[[Body], Body]) -> Statement:
    if type(statement) in _SIMPLE:
        return statement
    if isinstance(statement, If):
        return If(statement.test, change(statement.then), change(statement.orelse))
    compound = cast("Block | Loop | For | Lanes | InOrder", statement)
    return replace(compound, body=change(compound.body))


def walk(body: Iterable[Statement]) -> list[Statement]:
    """Every statement at any depth, in the order of the text."""
    found = []
    for statement in body:
        found.append(statement)
        if type(statement) not in _SIMPLE:
            for inner in bodies(statement):
                found += walk(inner)
    return found


def size(body: Body) -> int:
    return len(walk(body))


def has_loops(body: Body) -> bool:
    return any(isinstance(statement, (Loop, For, Lanes)) for statement in walk(body))


def all_bodies(body: Body) -> list[Body]:
    return [body, *(inner for statement in walk(body) for inner in bodies(statement))]


def rewrite(body: Body, change: Callable[[Statement], Iterable[Statement]]) -> Body:
    """Replace every statement, innermost first, by what `change` makes of it."""
    return tuple(
        new for old in body for new in change(map_bodies(old, lambda b: rewrite(b, change)))
    )


def operands(statement: Statement) -> tuple[Atom, ...]:
    """What the statement itself reads, its bodies aside."""
    if type(statement) is Let:
        return statement.args
    match statement:
        case Access() | Call() | Spread():
            return statement.args
        case Check():
            return (statement.failed,)
        case Load():
            return (statement.address,)
        case Store():
            return statement.address, statement.value
        case If():
            return (statement.test,)
        case For():
            return (statement.count,)
        case Lanes():
            limits = statement.count, statement.cap, *filter(None, [statement.border])
            return *limits, *(fold.total for fold in statement.folds)
        case Emit(buffer, values):
            return *values, buffer.start, buffer.capacity, buffer.cursor
    return ()


def uses(statement: Statement) -> list[Var]:
    atoms = statement.args if type(statement) is Let else operands(statement)
    return [atom for atom in atoms if type(atom) is Var]


def targets(statement: Statement) -> tuple[Var, ...]:
    """What the statement itself assigns, its bodies aside."""
    if type(statement) is Let:
        return (statement.target,)
    match statement:
        case Load():
            return (statement.target,)
        case Access() | Call():
            return statement.targets
        case Spread():
            return (statement.done,)
        case For():
            return (statement.index,)
        case Lanes():
            return statement.index, *(var for fold in statement.folds for var in fold[:2])
    return ()


def used(body: Iterable[Statement]) -> set[Var]:
    return {var for statement in walk(body) for var in uses(statement)}


def assigned(body: Iterable[Statement]) -> set[Var]:
    return {var for statement in walk(body) for var in targets(statement)}


def assignment_counts(body: Body) -> Counter[Var]:
    return Counter(var for statement in walk(body) for var in targets(statement))


def use_counts(body: Body) -> Counter[Var]:
    return Counter(var for statement in walk(body) for var in uses(statement))


def derived(sources: set[Atom], body: Body) -> set[Atom]:
    """The sources, and all that the body computes from them without going through memory."""
    lets = [s for s in walk(body) if isinstance(s, Let)]
    while more := {s.target for s in lets if not sources.isdisjoint(s.args)} - sources:
        sources = sources | more
    return sources


def spaces_touched(statement: Statement) -> frozenset[int]:
    match statement:
        case Load() | Store():
            return frozenset({statement.region.space})
        case Access():
            return frozenset({statement.space})
        case Call():
            return statement.reads | statement.writes
    return frozenset()


def spaces_written(statement: Statement) -> frozenset[int]:
    match statement:
        case Store() | Access(writes=True):
            return spaces_touched(statement)
        case Call():
            return statement.writes
    return frozenset()


def written(body: Iterable[Statement]) -> set[int]:
    return {space for statement in walk(body) for space in spaces_written(statement)}


def called(body: Body, available: Iterable[Function]) -> tuple[Function, ...]:
    """The functions that the body calls, directly or not."""
    waiting = {function.name: function for function in available}
    found: list[Function] = []
    work = [body]
    while work and waiting:
        for statement in walk(work.pop()):
            for name in filter(waiting.__contains__, _callees(statement)):
                found.append(waiting.pop(name))
                work.append(found[-1].body)
    return tuple(found)


def _callees(statement: Statement) -> tuple[str, ...]:
    if isinstance(statement, Spread):
        return statement.proof, statement.strip
    return (statement.function,) if isinstance(statement, Call) else ()


def has_effect(statement: Statement) -> bool:
    """Whether a simple statement matters even if nothing uses what it assigns."""
    match statement:
        case Let():
            return statement.op in LOUD
        case Load():
            return False
        case Access():
            return statement.writes
    return True


def escapes(body: Iterable[Statement]) -> set[Label]:
    """The labels outside the body that it may leave to."""
    inside = walk(body)
    left = {statement.label for statement in inside if isinstance(statement, Leave)}
    return left - {statement.label for statement in inside if isinstance(statement, Block)}


def substitute(
    statement: Statement, reads: Mapping[Var, Atom], writes: Mapping[Var, Var] | None = None
) -> Statement:
    """The statement with other operands and targets. Its bodies are left as they are."""
    if type(statement) is Let:
        target = writes.get(statement.target, statement.target) if writes else statement.target
        atoms = [reads.get(arg, arg) if type(arg) is Var else arg for arg in statement.args]
        return Let(target, statement.op, tuple(atoms))

    def read(atom: Atom) -> Atom:
        return reads.get(atom, atom) if isinstance(atom, Var) else atom

    def write(var: Var) -> Var:
        return writes.get(var, var) if writes else var

    match statement:
        case Check(failed, stop):
            return Check(read(failed), stop)
        case Load(target, region, address, element):
            return Load(write(target), region, read(address), element)
        case Store(region, address, value, element):
            return Store(region, read(address), read(value), element)
        case Access() | Call():
            results, args = tuple(map(write, statement.targets)), tuple(map(read, statement.args))
            return replace(statement, targets=results, args=args)
        case Spread(done, proof, strip, args):
            return Spread(write(done), proof, strip, tuple(map(read, args)))
        case Emit(buffer, values):
            return Emit(buffer, tuple(map(read, values)))
        case If(test, then, orelse):
            return If(read(test), then, orelse)
        case For(index, count, body, place):
            return For(write(index), read(count), body, place)
        case Lanes(index, count, cap, width, folds, body, border, place):
            folds = tuple(Fold(write(f.total), write(f.partial), f.op) for f in folds)
            border = border and read(border)
            return Lanes(write(index), read(count), read(cap), width, folds, body, border, place)
        case InOrder(shared, body):
            return InOrder(tuple(map(write, shared)), body)
    return statement


def rename(body: Body, names: Mapping[Var, Var]) -> Body:
    return rewrite(body, lambda statement: (substitute(statement, names, names),))


def clone(body: Body, names: Mapping[Var, Var]) -> Body:
    """A renamed copy that may stand beside the original."""
    labels = {s.label: Label(s.label.name) for s in walk(body) if isinstance(s, Block)}

    def relabel(statement: Statement) -> tuple[Statement]:
        if isinstance(statement, (Block, Leave)):
            return (replace(statement, label=labels.get(statement.label, statement.label)),)
        return (statement,)

    return rewrite(rename(body, names), relabel)


def fresh_names(variables: Iterable[Var]) -> dict[Var, Var]:
    return {var: Var(var.kind, var.name) for var in sorted(variables)}


def weight(body: Iterable[Statement]) -> float:
    """A rough count of the cycles that the body takes as scalar code."""
    return sum(map(_weight, body))


def _weight(statement: Statement) -> float:
    match statement:
        case Let():
            return PRIMITIVES[statement.op].cost
        case If():
            return 2 + (weight(statement.then) + weight(statement.orelse)) / 2
        case Loop() | For() | Lanes():
            return ASSUMED_ROUNDS * (1 + weight(statement.body))
        case Block() | InOrder():
            return weight(statement.body)
        case Access():
            return 12
        case Call():
            return 200
        case Leave():
            return 0
    return 1
