"""Wrapping sums as linear forms, so that addresses are shared however they were written."""

from runner.ir.nodes import INT_MIN
from runner.planner.optimise.saturation.classes import EClass, Form, Term

LINEAR = ("wadd", "wsub", "wmul", "wshl")
_MOST_MULTIPLES = 5


def _wrapped(number: int) -> int:
    return (number - INT_MIN) % 2**64 + INT_MIN


def form_of(op: str, a: EClass, b: EClass) -> Form | None:
    """The form of a linear operation, with what varies least first, so that it can be hoisted."""
    if op in ("wadd", "wsub"):
        parts = [(a, 1), (b, 1 if op == "wadd" else -1)]
    elif b.constant is not None:
        parts = [(a, b.constant.bits if op == "wmul" else 1 << (b.constant.bits & 63))]
    else:
        return None
    factors: dict[EClass, int] = {}
    offset = 0
    for part, scale in parts:
        multiples, constant = part.form or (((part, 1),), 0)
        offset += constant * scale
        for eclass, factor in multiples:
            root = eclass.root
            if root.constant is None:
                factors[root] = _wrapped(factors.get(root, 0) + factor * scale)
            else:
                offset += root.constant.bits * factor * scale
    kept = [item for item in factors.items() if item[1]]
    kept.sort(key=lambda item: (item[0].level, item[0].serial))
    return Form(tuple(kept), _wrapped(offset)) if len(kept) <= _MOST_MULTIPLES else None


def spelled(form: Form) -> Term:
    """The one term that stands for a form."""
    total: Term | None = None
    for eclass, factor in form.multiples:
        multiple: Term = eclass if factor == 1 else ("wmul", eclass, factor)
        if total is None:
            total = multiple
        else:
            total = ("wsub", total, eclass) if factor == -1 else ("wadd", total, multiple)
    if total is None:
        return form.offset
    return ("wadd", total, form.offset) if form.offset else total
