"""Variables that each batch or lane starts as a copy of, and whose last value nothing needs.

The word is OpenMP's. No variable of the script has this role: other roles make them.
"""

from runner.ir.nodes import Fold, Var
from runner.ir.walk import clone
from runner.roles.cut import BatchCut, LaneCut, Role, RoundCut


def copy_of(cut: RoundCut, var: Var) -> Var:
    """A new variable that starts with the value of `var`."""
    copy = cut.before.variable(var, f"{var.name}_bound").var
    cut.claims[copy] = ROLE
    return copy


def _split_in_batches(cut: BatchCut, var: Var) -> None:
    cut.firstprivate.add(var)


def _split_in_lanes(cut: LaneCut, var: Var) -> None:
    cut.folds.append(fold := Fold(var, Var(var.kind, var.name), "firstprivate"))
    cut.body = clone(cut.body, {var: fold.partial})


ROLE = Role(None, split_in_batches=_split_in_batches, split_in_lanes=_split_in_lanes)
