"""Variables that no round reads from an earlier one: only the last value matters."""

from runner.ir.liveness import Liveness
from runner.ir.nodes import TRUE, Const, Fold, Let, Var
from runner.ir.walk import rename
from runner.roles.cut import BatchCut, LaneCut, Role, RoundCut


def _claim(cut: RoundCut) -> None:
    read_first = Liveness(cut.body, frozenset(), every_read=True).at_start
    cut.claims.update(dict.fromkeys(set(cut.unclaimed()) - read_first, ROLE))


def _split_in_lanes(cut: LaneCut, var: Var) -> None:
    cut.folds.append(fold := Fold(var, Var(var.kind, var.name), "latest"))
    cut.body = rename(cut.body, {var: fold.partial})


def _split_in_batches(cut: BatchCut, var: Var) -> None:
    latest = cut.partial(cut.before.term(Const(var.kind, 0)), var.name)
    if all(s == Let(var, "copy", (TRUE,)) for s in cut.writers[var]):
        was_set = latest
    else:
        was_set = cut.partial(False, f"{var.name}_set")
        cut.replace(cut.writers[var], lambda s: (s, Let(was_set, "copy", (TRUE,))))
    cut.body = rename(cut.body, {var: latest})
    with cut.merge.when(cut.returned(was_set)):
        cut.merge.term(var).set(cut.returned(latest))


ROLE = Role(
    "private",
    claim_in_batches=_claim,
    split_in_batches=_split_in_batches,
    claim_in_lanes=_claim,
    split_in_lanes=_split_in_lanes,
)
