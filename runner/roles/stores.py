"""Stores to cells, in batches.

Stores are always late. So is a read of the cell that the round goes on to store, as in a cell sum:
the merge then adds the terms in round order. Other reads of the same memory are made in the
batch, and the merge checks that each cell still holds what was read.
"""

from collections.abc import Hashable, Iterable

from runner.ir.builder import Builder
from runner.ir.nodes import Atom, For, Let, Load, Loop, Statement, Store, Var
from runner.ir.stops import Stop
from runner.ir.walk import walk
from runner.roles.cut import BatchCut

NAME = "store"


def claim(cut: BatchCut, *, every_read: bool) -> None:
    """With `every_read`, a round's own cell is read in the batch too, for the work that follows."""
    stores = [s for s in walk(cut.body) if isinstance(s, Store) and cut.changes.reach(s)]
    own = {(store.region, _form(cut, store.address)) for store in stores}
    staging = cut.stage()
    reads = []
    for load in _before_any_store(cut):
        if load.target in cut.stale | cut.asked_again:
            continue
        if cut.changes.reach(load) and load.region.space not in cut.changes.whole:
            if (load.region, _form(cut, load.address)) in own and not every_read:
                cut.name_role(load.region.space, "cell sum")
            elif not staging.is_inside_late(load):
                reads.append(load)
    for store in stores:
        cut.name_role(store.region.space, NAME)

    def checked(load: Load) -> Iterable[Statement]:
        b = Builder()
        early = b.load(load.region, load.address, load.element)
        cut.stale.add(early.var)
        now = b.load(load.region, load.address, load.element)
        b.check(now.as_word().ne(early.as_word()), Stop.CONFLICT)
        b.term(load.target).set(early)
        return b.body

    cut.replace(reads, checked)


def _before_any_store(cut: BatchCut) -> list[Load]:
    """Reads that no store of their own round can precede. Others would always conflict."""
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
        and {loop.index, cut.index} <= _leaves(_form(cut, store.address))
        and all(s.address == store.address for s in near)
    )


def _leaves(form: Hashable) -> set[Hashable]:
    """What a form is computed from without reading memory."""
    if isinstance(form, tuple):
        return set().union(*map(_leaves, form[1:] if isinstance(form[0], str) else ()))
    return {form}


def _form(cut: BatchCut, atom: Atom, depth: int = 12) -> Hashable:
    """Equal for atoms that are computed alike."""
    match cut.writers[atom] if isinstance(atom, Var) and depth else []:
        case [Let(_, op, args)]:
            return op, *(_form(cut, arg, depth - 1) for arg in args)
        case [Load(_, region, address, _)]:
            return region, _form(cut, address, depth - 1)
    return atom
