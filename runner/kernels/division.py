"""Python's integer division. No vector unit has it, so lanes estimate in doubles and correct."""

from typing import NamedTuple

from runner.ir.ranges import FULL, Bounds
from runner.kernels.text import Reg, Writer, literal

_SMALL = 2**51
_LARGEST_DIVISOR = 2**62 - 1


class Bounded(NamedTuple):
    reg: Reg
    bounds: Bounds = FULL

    @property
    def is_small(self) -> bool:
        return -_SMALL < self.bounds[0] <= self.bounds[1] < _SMALL

    def as_float(self, w: Writer) -> Reg:
        return w.to_float(self.reg, is_small=self.is_small)


def inverse_of(w: Writer, divisor: Reg) -> Reg:
    return w.op("fdiv", literal(1.0, divisor.width), w.to_float(divisor))


def divide(w: Writer, mask: Reg, a: Bounded, b: Bounded, inverse: Reg | None) -> list[Reg]:
    """The floored quotient and the remainder."""
    if not a.reg.width:
        return _scalar(w, a, b)

    def estimated() -> list[Reg]:
        return _estimated(
            w, mask, a, b, inverse or w.op("fdiv", literal(1.0, b.reg.width), b.as_float(w))
        )

    if b.bounds[0] >= 0 and b.bounds[1] <= _LARGEST_DIVISOR:
        return estimated()
    return w.either(
        w.any(w.op("and", mask, unusual_divisor(w, b.reg))),
        lambda: w.lane_by_lane(
            mask, (a.reg, b.reg), lambda x, y: _scalar(w, Bounded(x), Bounded(y))
        ),
        estimated,
    )


def unusual_divisor(w: Writer, b: Reg) -> Reg:
    return w.compare("uge", w.op("sub", b, 1), _LARGEST_DIVISOR)


def _scalar(w: Writer, a: Bounded, b: Bounded) -> list[Reg]:
    x, y = a.reg, b.reg

    def unsigned() -> list[Reg]:
        divisor = w.intrinsic("umax", y, literal(1))
        return [w.op("udiv", x, divisor), w.op("urem", x, divisor)]

    def signed() -> list[Reg]:
        # The machine traps on 0, and on -1 with the least dividend.
        trivial = w.compare("ult", w.op("add", y, 1), 2)
        divisor = w.select(w.invert(trivial), y, 1)
        quotient, rest = w.op("sdiv", x, divisor), w.op("srem", x, divisor)
        quotient = w.select(trivial, w.op("sub", literal(0), x), quotient)
        opposite = w.compare("slt", w.op("xor", rest, y), 0)
        wrong = w.op("and", w.compare("ne", rest, 0), opposite)
        floored = w.op("add", quotient, w.cast("sext", wrong, "i64"))
        return [floored, w.op("add", rest, w.select(wrong, y, 0))]

    if a.bounds[0] >= 0 and b.bounds[0] >= 0:
        return unsigned()
    return w.either(w.compare("slt", w.op("or", x, y), 0), signed, unsigned)


def _estimated(w: Writer, mask: Reg, a: Bounded, divisor: Bounded, inverse: Reg) -> list[Reg]:
    b = divisor.reg

    def nearest(dividend: Reg) -> Reg:
        return w.intrinsic("rint", w.op("fmul", dividend, inverse))

    def in_doubles() -> list[Reg]:
        # Exact: the product is zero, or at most twice the dividend.
        near = nearest(dividend := w.to_float(a.reg, is_small=True))
        rest = w.op("fsub", dividend, w.op("fmul", near, divisor.as_float(w)))
        return [w.to_int(near, is_small=True), w.to_int(rest, is_small=True)]

    def in_two_steps() -> list[Reg]:
        # The first estimate is slightly low, so that it fits. Its remainder has a small quotient.
        most = w.to_int(w.op("fmul", w.to_float(a.reg), w.op("fmul", inverse, 1 - 2.0**-50)))
        rest = w.op("sub", a.reg, w.op("mul", most, b))
        near = w.to_int(nearest(w.to_float(rest)), is_small=True)
        return [w.op("add", most, near), w.op("sub", rest, w.op("mul", near, b))]

    if a.is_small:
        near, rest = in_doubles()
    else:
        large = w.compare("uge", w.op("add", a.reg, _SMALL), 2 * _SMALL)
        near, rest = w.either(w.any(w.op("and", mask, large)), in_two_steps, in_doubles)
    over = w.op("ashr", rest, 63)
    return [w.op("add", near, over), w.op("add", rest, w.op("and", b, over))]


def wide_remainder(w: Writer, mask: Reg, a: Reg, b: Reg, modulus: Reg) -> Reg:
    """a * b % modulus, computed in pieces of 31 bits, for a modulus from 1 to 2**62."""
    inverse, positive = inverse_of(w, modulus), Bounded(modulus, (0, _LARGEST_DIVISOR))
    a, b = (divide(w, mask, Bounded(x), positive, inverse)[1] for x in (a, b))

    def lifted(rest: Reg) -> Reg:
        return w.op("add", rest, w.op("and", modulus, w.op("ashr", rest, 63)))

    def times(x: Reg, piece: Reg) -> Reg:
        estimate = w.op("fmul", w.op("fmul", w.to_float(x), w.to_float(piece)), inverse)
        near = w.to_int(w.intrinsic("rint", estimate), is_small=True)
        return lifted(w.op("sub", w.op("mul", x, piece), w.op("mul", near, modulus)))

    high = times(times(a, w.op("lshr", b, 31)), literal(2**31, a.width))
    low = times(a, w.op("and", b, 2**31 - 1))
    return lifted(w.op("sub", w.op("add", high, low), modulus))
