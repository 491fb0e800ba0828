"""Stores to cells, in batches.

Stores are always late. Reads of the same memory are made in the batch, and the merge checks that
each cell still holds what was read.
"""

from collections.abc import Iterable

from runner.ir.builder import Builder
from runner.ir.nodes import Load, Statement
from runner.ir.stops import Stop
from runner.roles.cells import open_reads, shared_stores
from runner.roles.cut import BatchCut, Role


def _claim(cut: BatchCut) -> None:
    staging = cut.stage()
    reads = [load for load in open_reads(cut) if not staging.is_inside_late(load)]
    for store in shared_stores(cut):
        cut.note(store.region.space, ROLE)

    def checked(load: Load) -> Iterable[Statement]:
        b = Builder()
        early = b.load(load.region, load.address, load.element)
        cut.stale.add(early.var)
        now = b.load(load.region, load.address, load.element)
        b.check(now.as_word().ne(early.as_word()), Stop.CONFLICT)
        b.term(load.target).set(early)
        return b.body

    cut.replace(reads, checked)


ROLE = Role("store", claim_in_batches=_claim)
