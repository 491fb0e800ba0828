"""Rules for constants, comparisons, choices and bits."""

from runner.ir.nodes import Const, Kind
from runner.ir.primitives import fold
from runner.planner.optimise.saturation.classes import EClass, Term
from runner.planner.optimise.saturation.order import at_most
from runner.planner.optimise.saturation.rules.site import Match

_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "le", "le": "lt", "ult": "ule", "ule": "ult"}


def single_value(site: Match, *_: EClass) -> Term | None:
    low, high = site.eclass.bounds
    return Const(site.eclass.kind, low) if low == high else None


def constant_operands(site: Match, *args: EClass) -> Term | None:
    if args[0].constant is None:
        return None
    constants = [arg.constant for arg in args if arg.constant]
    return fold(site.op, constants) if len(constants) == len(args) else None


def known_order(site: Match, a: EClass, b: EClass) -> Term | None:
    if a.kind is not Kind.INT:
        return None
    if site.op.startswith("u") and not (a.low >= 0 and b.low >= 0):
        return None
    strict = site.op.endswith("lt")
    if (b.fits or site.op in ("lt", "le")) and at_most(a, b, -1 if strict else 0):
        return True
    if (a.fits or site.op in ("lt", "le")) and at_most(b, a, 0 if strict else -1):
        return False
    return None


def opposite_test(site: Match, a: EClass, b: EClass) -> Term | None:
    opposite = site.graph.find(_OPPOSITE[site.op], a, b)
    return ("not", opposite) if opposite else None


def known_extreme(site: Match, a: EClass, b: EClass) -> Term | None:
    for small, large in ((a, b), (b, a)):
        if at_most(small, large):
            return small if site.op == "min" else large
    return None


def same_operands(site: Match, a: EClass, b: EClass) -> Term | None:
    if a is not b or a.kind is Kind.FLOAT:
        return None
    return a if site.op in ("and", "or") else Const(site.eclass.kind, int(site.op == "eq"))


def no_choice(site: Match, test: EClass, a: EClass, b: EClass) -> Term | None:
    if a is b or test.number == 1:
        return a
    return b if test.number == 0 else None


def choice_of_truths(site: Match, test: EClass, a: EClass, b: EClass) -> Term | None:
    if a.kind is Kind.INT:
        return ("widen", test) if (a.number, b.number) == (1, 0) else None
    if a.kind is Kind.FLOAT:
        return None
    if (a.number, b.number) == (0, 1):
        return "not", test
    if b is test or b.number == 0:
        return "and", test, a
    return ("or", test, b) if a is test or a.number == 1 else None


def negated_choice(site: Match, test: EClass, a: EClass, b: EClass) -> Term | None:
    negated = test.made_by("not")
    return ("select", negated[0], b, a) if negated else None


def choice_of_constants(site: Match, a: EClass, b: EClass) -> Term | None:
    """Operate on both sides of a choice, which is how tests of a tag become tests of a bool."""
    if b.constant is None:
        return None
    if choice := a.made_by("select"):
        test, then, otherwise = choice[0], choice[1].constant, choice[2].constant
    elif widened := a.made_by("widen"):
        test, then, otherwise = widened[0], Const.of(1), Const.of(0)
    else:
        return None
    then = then and fold(site.op, (then, b.constant))
    otherwise = otherwise and fold(site.op, (otherwise, b.constant))
    return ("select", test, then, otherwise) if then and otherwise else None


def compared_truth(site: Match, a: EClass, b: EClass) -> Term | None:
    if a.kind is not Kind.BOOL or b.number is None:
        return None
    return a if (site.op == "eq") == bool(b.number) else ("not", a)


def double_negation(site: Match, a: EClass) -> Term | None:
    inner = a.made_by(site.op)
    return inner[0] if inner else None


def negated_comparison(site: Match, test: EClass) -> Term | None:
    for op, args in test.nodes:
        # A NaN is neither below nor above anything.
        if op in _OPPOSITE and (op in ("eq", "ne") or args[0].kind is not Kind.FLOAT):
            return _OPPOSITE[op], args[1], args[0]
    return None


def needless_mask(site: Match, a: EClass, b: EClass) -> Term | None:
    mask = b.number
    if mask is None or mask & (mask + 1):
        return None
    return a if mask == -1 or (a.low >= 0 and a.high <= mask) else None


def joined_constants(site: Match, a: EClass, b: EClass) -> Term | None:
    inner = a.made_by(site.op) if b.constant else ()
    return (site.op, inner[0], (site.op, inner[1], b)) if inner and inner[1].constant else None


def masked_bits(site: Match, a: EClass, b: EClass) -> Term | None:
    """Simplify a mask of bits that an `or` has all set, or has all left alone."""
    if b.number is None or not (inner := a.made_by("or")) or inner[1].number is None:
        return None
    common = inner[1].number & b.number
    if common == b.number:
        return b
    return None if common else ("and", inner[0], b)
