"""Rules that keep values past 64 bits from being computed, where a mask or a modulus follows.

The mask or the modulus is pushed towards the operands. The wide value itself is never said to
equal anything that wraps, as it may have other users.
"""

from runner.ir.ranges import bounds_of, fits
from runner.planner.optimise.saturation.classes import EClass, Term
from runner.planner.optimise.saturation.rules.site import Match

LARGEST_MODULUS = 2**62
_SUMS_SEARCHED = 6
_WRAPPING = {"add": "wadd", "sub": "wsub", "mul": "wmul", "and": "and", "or": "or", "xor": "xor"}


def _low(x: EClass) -> Term:
    x = x.root
    return x if x.fits else ("low64", x)


def already_a_word(site: Match, x: EClass) -> Term | None:
    return x if x.fits and (site.op == "low64" or x.low >= 0) else None


def low_bits(site: Match, x: EClass) -> Term | None:
    for op, args in x.nodes:
        if op in _WRAPPING:
            return _WRAPPING[op], _low(args[0]), _low(args[1])
        if op == "signed":
            return _low(args[0])
        if op == "select":
            return "select", args[0], _low(args[1]), _low(args[2])
    return None


def low_bits_of_shift(site: Match, x: EClass) -> Term | None:
    shift = x.made_by("shl")
    if not shift or shift[1].low < 0:
        return None
    value, by = shift
    shifted: Term = ("wshl", _low(value), by)
    return shifted if by.high < 64 else ("select", ("lt", by, 64), shifted, 0)


def masked_wide(site: Match, a: EClass, b: EClass) -> Term | None:
    for value, mask in ((a, b), (b, a)):
        if not value.fits and mask.fits and mask.low >= 0:
            return "and", ("low64", value), mask
    return None


def unsigned_operand(site: Match, a: EClass, b: EClass) -> Term | None:
    bits = a.made_by("signed")
    if not bits or b.low <= 0 or not b.fits:
        return None
    if site.op == "mod":
        return "umod", bits[0], b
    return ("ushr", bits[0], b) if b.high < 64 else None


def _overflows(x: EClass, depth: int = _SUMS_SEARCHED) -> bool:
    """Whether it is a product or an unsigned word that may not fit, or a sum that has one."""
    if x.fits:
        return False
    if x.made_by("mul") or x.made_by("signed"):
        return True
    terms = x.made_by("add") or x.made_by("sub")
    return depth > 0 and any(_overflows(term, depth - 1) for term in terms)


def _may_serve(modulus: EClass) -> bool:
    return modulus.high >= 1 and modulus.low <= LARGEST_MODULUS


def wide_product(site: Match, x: EClass, modulus: EClass) -> Term | None:
    factors = x.made_by("mul")
    if not factors or x.fits or not _may_serve(modulus):
        return None
    if modulus.number is not None and modulus.number.bit_count() == 1:
        return None
    a, b = (("mod", factor, modulus) if _overflows(factor) else factor for factor in factors)
    return "mulmod", a, b, modulus


def wide_sum(site: Match, x: EClass, modulus: EClass) -> Term | None:
    op = "add" if x.made_by("add") else "sub"
    terms = x.made_by(op)
    if not terms or not _overflows(x) or not _may_serve(modulus):
        return None
    # Any two numbers of less than the largest modulus in size have a sum that fits.
    a, b = (
        term if max(-term.low, term.high) < LARGEST_MODULUS else ("mod", term, modulus)
        for term in terms
    )
    return "mod", (op, a, b), modulus


def narrow_product(site: Match, a: EClass, b: EClass, modulus: EClass) -> Term | None:
    product = bounds_of("mul", (a.bounds, b.bounds))
    return ("mod", ("wmul", a, b), modulus) if fits(product) and modulus.low > 0 else None
