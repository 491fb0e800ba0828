"""`a[k] += e`: a read of the cell that the same round goes on to store.

The read stays late with the store, so the merge adds the terms in round order and rounds that
share a cell never conflict. Whatever else depends on the read is late too. If that is most of the
round, the cut without this role is the better one.
"""

from runner.roles.cells import form_of, open_reads, shared_stores
from runner.roles.cut import BatchCut, Role


def _claim(cut: BatchCut) -> None:
    stored = {(store.region, form_of(cut, store.address)) for store in shared_stores(cut)}
    for load in open_reads(cut):
        if (load.region, form_of(cut, load.address)) in stored:
            cut.kept_late.add(load.target)
            cut.note(load.region.space, ROLE)


ROLE = Role("cell sum", claim_in_batches=_claim, is_tentative=True)
