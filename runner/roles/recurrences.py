"""`x = g(x)`, where the rest of the round reads x.

The little that decides x is run ahead, in order, and writes each round's x on a tape. A batch
reads the tape, and computes the same steps again in lanes. `congruences` need no tape.
"""

from collections.abc import Collection

from runner.ir.builder import Builder
from runner.ir.header import START
from runner.ir.nodes import RECORDS, WORD, Body, Emit, Var
from runner.ir.walk import assigned, clone, targets, weight
from runner.roles import congruences
from runner.roles.cut import BatchCut, Role
from runner.roles.slices import Slicer

_LARGEST_SHARE = 0.7
"""The largest share of the round's work that may run ahead. More leaves too little for lanes."""


def _is_read_outside(cut: BatchCut, var: Var, needed: Collection[int]) -> bool:
    """Whether the rest of the round reads the variable, or a value made from it on the way."""
    reached, work = {var}, [var]
    while work:
        for reader in cut.readers[work.pop()]:
            if id(reader) not in needed:
                return True
            work += (fresh := set(targets(reader)) - reached)
            reached |= fresh
    return False


def _claim(cut: BatchCut) -> None:
    slicer, chosen = Slicer(cut), set[Var]()
    for var in cut.unclaimed():
        needed = slicer.needed({*chosen, var})
        feeds_the_rest = _is_read_outside(cut, var, needed)
        independent = not any(map(slicer.must_stay, needed.values()))
        small = weight(slicer.body(needed)) <= _LARGEST_SHARE * weight(cut.body)
        if feeds_the_rest and independent and small:
            chosen |= assigned(slicer.body(needed)) & cut.crossing
    if not chosen:
        return
    carried = sorted(chosen)
    if not congruences.claim_all(cut, carried):
        _put_on_tape(cut, carried, slicer.body(slicer.needed(chosen)))
    for var in carried:
        cut.claims.pop(var, None)
        cut.note(var, ROLE)


def _put_on_tape(cut: BatchCut, carried: list[Var], step: Body) -> None:
    cut.tape = tape = cut.buffer("tape", len(carried))
    ahead, batch = Builder(), Builder()
    ahead.add(Emit(tape, tuple(ahead.term(var).as_word().atom for var in carried)))
    cut.ahead = *ahead.body, *clone(step, {})
    for column, var in enumerate(carried):
        cell = batch.term(tape.capacity) * column - START + cut.index
        batch.term(var).set(batch.load_word(RECORDS, cell * WORD + tape.start, var.kind))
    # From here on these variables are private to a round, and get names of their own.
    cut.crossing -= set(carried)
    cut.body = clone((*batch.body, *cut.body), {var: Var(var.kind, var.name) for var in carried})


ROLE = Role("recurrence", claim_in_batches=_claim)
