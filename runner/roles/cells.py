"""What the roles of array and list cells need to know about a round's reads and stores."""

from collections.abc import Hashable

from runner.ir.nodes import Atom, For, Let, Load, Loop, Statement, Store, Var
from runner.ir.walk import walk
from runner.roles.cut import BatchCut


def shared_stores(cut: BatchCut) -> list[Store]:
    """The stores to memory that other rounds can see."""
    return [s for s in walk(cut.body) if isinstance(s, Store) and cut.changes.reach(s)]


def open_reads(cut: BatchCut) -> list[Load]:
    """The reads of cells that an earlier round may store to, and that no role has dealt with."""
    taken = cut.stale | cut.kept_late
    return [
        load
        for load in _before_any_store(cut)
        if load.target not in taken
        and cut.changes.reach(load)
        and load.region.space not in cut.changes.whole
    ]


def _before_any_store(cut: BatchCut) -> list[Load]:
    """The reads that no store of their own round can precede. Others would always conflict."""
    loads, stored = [], set()
    for statement in walk(cut.body):
        if isinstance(statement, (Store, Loop, For)):
            inside = (s for s in walk((statement,)) if isinstance(s, Store))
            stored |= {s.region for s in inside if not _is_rounds_own(cut, s, statement)}
        elif isinstance(statement, Load) and statement.region not in stored:
            loads.append(statement)
    return loads


def _is_rounds_own(cut: BatchCut, store: Store, loop: Statement) -> bool:
    """Whether each round of an inner loop has a cell of its own, and meets no other near it."""
    near = (s for s in walk((loop,)) if isinstance(s, (Load, Store)) and s.region == store.region)
    return (
        isinstance(loop, For)
        and {loop.index, cut.index} <= _leaves(form_of(cut, store.address))
        and all(s.address == store.address for s in near)
    )


def _leaves(form: Hashable) -> set[Hashable]:
    """What a form is computed from without reading memory."""
    if isinstance(form, tuple):
        return set().union(*map(_leaves, form[1:] if isinstance(form[0], str) else ()))
    return {form}


def form_of(cut: BatchCut, atom: Atom, depth: int = 12) -> Hashable:
    """A key that is equal for atoms that are computed in the same way."""
    match cut.writers[atom] if isinstance(atom, Var) and depth else []:
        case [Let(_, op, args)]:
            return op, *(form_of(cut, arg, depth - 1) for arg in args)
        case [Load(_, region, address, _)]:
            return region, form_of(cut, address, depth - 1)
    return atom
