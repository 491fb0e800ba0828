"""Rules that make arithmetic cheaper."""

import math

from runner.ir.ranges import bounds_of, clamp, fits
from runner.planner.optimise.saturation.classes import EClass, Term
from runner.planner.optimise.saturation.linear import spelled
from runner.planner.optimise.saturation.order import at_most
from runner.planner.optimise.saturation.rules.site import Match


def neutral_operand(site: Match, a: EClass, b: EClass) -> Term | None:
    return a if b.number == (1 if site.op == "mul" else 0) else None


def exact_that_fits(site: Match, a: EClass, b: EClass) -> Term | None:
    if site.op == "shl" and not (b.low >= 0 and b.high < 64):
        return None
    # The operands are still computed, and stop the round if they do not fit themselves.
    result = bounds_of(site.op, (clamp(a.bounds), clamp(b.bounds)))
    return ("w" + site.op, a, b) if fits(result) else None


def loud_that_fits(site: Match, a: EClass, b: EClass) -> Term | None:
    result = bounds_of(site.op, (a.bounds, b.bounds))
    return ("w" + site.op.removesuffix("!"), a, b) if fits(result) else None


def linear_form(site: Match, a: EClass, b: EClass) -> Term | None:
    form = site.eclass.form
    return spelled(form) if form else None


def constant_offset(site: Match, a: EClass, b: EClass) -> Term | None:
    """Let an address be reached from its neighbour, whichever of the two is computed first."""
    form = site.eclass.form
    if form is None or b.number != form.offset or not b.number or len(form.multiples) < 2:
        return None
    return "wadd", ("wadd", site.eclass, -form.offset), b


def power_of_two_divisor(site: Match, a: EClass, b: EClass) -> Term | None:
    divisor = b.number
    if divisor is None or divisor <= 0 or divisor & (divisor - 1):
        return None
    if site.op in ("mod", "umod"):
        return "and", a, divisor - 1
    return "shr" if site.op == "floordiv" else "ushr", a, divisor.bit_length() - 1


def small_dividend(site: Match, a: EClass, b: EClass) -> Term | None:
    if a.low < 0 or b.low <= 0:
        return None
    if at_most(a, b, -1):
        return a
    if a.fits and b.fits and a.high < 2 * b.low:
        return "select", ("lt", a, b), a, ("wsub", a, b)
    return None


def remainder_from_quotient(site: Match, a: EClass, b: EClass) -> Term | None:
    quotient = site.graph.find("floordiv", a, b)
    return ("wsub", a, ("wmul", quotient, b)) if quotient else None


def invariant_divisor(site: Match, a: EClass, b: EClass) -> Term | None:
    """Divide by multiplying with the inverse. Extraction picks this only if that is hoisted."""
    return None if b.constant else (site.op + "_by", a, b, ("fdiv", 1.0, ("to_float", b)))


def unsigned_division(site: Match, a: EClass, b: EClass) -> Term | None:
    if a.low >= 0 and b.low >= 0 and a.fits and b.fits:
        return "floordiv" if site.op == "udiv" else "mod", a, b
    return None


def exact_reciprocal(site: Match, a: EClass, b: EClass) -> Term | None:
    if b.constant is None:
        return None
    divisor = b.constant.value
    if abs(math.frexp(divisor)[0]) != 0.5 or math.isinf(1 / divisor):
        return None
    return site.op.replace("div", "mul"), a, 1 / divisor


def converted_zero(site: Match, a: EClass, b: EClass) -> Term | None:
    if b.constant is None or not (whole := a.made_by("to_float")) or b.constant.value != 0:
        return None
    return site.op, whole[0], 0


def converted_is_finite(site: Match, a: EClass) -> Term | None:
    whole = a.made_by("to_float")
    return True if whole and whole[0].fits else None
