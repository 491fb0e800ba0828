"""Which faults must stop a group of lanes at once. The others gather in flags until its end."""

from collections import defaultdict

from runner.ir.nodes import (
    Access,
    Body,
    Call,
    For,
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
from runner.ir.walk import bodies, used, uses, walk


def guards(body: Body) -> dict[int, bool]:
    """For the id of each statement that memory is touched after: whether its fault cannot wait."""
    found: dict[int, bool] = {}
    steering = _steering(body)

    def reaches(statement: Statement) -> bool:
        return isinstance(statement, (Load, Store, Access, InOrder))

    def mark(body: Body, *, later: bool) -> None:
        for statement in reversed(body):
            inside = any(map(reaches, walk((statement,))))
            again = isinstance(statement, (Loop, For)) and inside
            for inner in bodies(statement):
                mark(inner, later=not isinstance(statement, Lanes) and (later or again))
            if later:
                is_data = isinstance(statement, Let) and statement.target not in steering
                found[id(statement)] = not is_data
            later |= inside

    mark(body, later=False)
    return found


def _steering(body: Body) -> set[Var]:
    """The numbers that any chain of operations or comparisons relates to an address or a count.

    A check of an index may have been dropped for what is known of any of them.
    """
    related: dict[Var, list[list[Var]]] = defaultdict(list)
    work: list[Var] = []
    for statement in walk(body):
        match statement:
            case Let(target):
                group = [var for var in (target, *uses(statement)) if var.kind is not Kind.BOOL]
                for var in group:
                    related[var].append(group)
            case Load(address=Var() as address) | Store(address=Var() as address):
                work.append(address)
            case Access() | Call() | For() | Lanes():
                work += uses(statement)
            case InOrder(_, inner):
                work += used(inner)
    found: set[Var] = set()
    while work:
        if (var := work.pop()) not in found:
            found.add(var)
            work += (other for group in related[var] for other in group)
    return found
