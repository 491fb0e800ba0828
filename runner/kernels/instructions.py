"""Each primitive as LLVM instructions, at any width. No fast-math, and nothing is fused."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

from runner.ir.nodes import INT_MAX, INT_MIN, PARTIAL_LIMIT
from runner.ir.primitives import PRIMITIVES, Manner
from runner.ir.ranges import Bounds
from runner.ir.stops import Stop
from runner.kernels import division, elementary, quotients
from runner.kernels.division import Bounded
from runner.kernels.text import Reg, Writer, literal

_LIBM = "nobuiltin nounwind willreturn memory(none)"
"""LLVM must not replace a call by its own idea of the function, such as x * x for pow(x, 2)."""

_DOUBLED_INFINITY = -(2**53)
"""Its bits, with the sign shifted out."""


class Outcome(NamedTuple):
    value: Reg
    failed: Reg | None = None
    stop: Stop = Stop.FAULT


class Operands(NamedTuple):
    w: Writer
    mask: Reg
    args: Sequence[Reg]
    bounds: Sequence[Bounds]
    uniform: Collection[int] = ()
    """The numbers of the operands that are the same in every lane."""
    divider_bound: bool = False
    """Whether the code around the operation waits mostly for the divider."""

    def bounded(self, number: int) -> Bounded:
        return Bounded(self.args[number], self.bounds[number])


def _comparison(on_ints: str, on_floats: str, w: Writer, a: Reg, b: Reg) -> Reg:
    return w.compare(on_floats if a.element == "double" else on_ints, a, b)


def _shift(name: str, w: Writer, a: Reg, by: Reg) -> Reg:
    return w.op(name, a, w.op("and", by, 63))


def _unsigned_division(name: str, w: Writer, a: Reg, b: Reg) -> Reg:
    return w.op(name, a, w.intrinsic("umax", b, literal(1, b.width)))


def _finite(w: Writer, a: Reg) -> Reg:
    """Lanes test by float arithmetic. For one float, comparing its bits takes half the time."""
    if not a.width:
        return w.compare("ult", w.op("shl", w.cast("bitcast", a, "i64"), 1), _DOUBLED_INFINITY)
    return w.compare("ord", w.op("fsub", a, a), 0.0)


def _binary(name: str) -> Callable[..., Reg]:
    return lambda w, a, b: w.op(name, a, b)


def _intrinsic(name: str) -> Callable[..., Reg]:
    return lambda w, *args: w.intrinsic(name, *args)


def _cast(how: str, element: str) -> Callable[..., Reg]:
    return lambda w, a: w.cast(how, a, element)


_PLAIN: dict[str, Callable[..., Reg]] = {
    **dict.fromkeys(("copy", "within", "low64"), lambda w, a, *_: a),
    **{name: _binary(name) for name in ("and", "or", "xor", "fadd", "fsub", "fmul")},
    **{"w" + name: _binary(name) for name in ("add", "sub", "mul")},
    **{n: _intrinsic(n) for n in ("fabs", "copysign", "sqrt", "floor", "ceil", "trunc", "rint")},
    "select": lambda w, test, a, b: w.select(test, a, b),
    "not": Writer.invert,
    "eq": partial(_comparison, "eq", "oeq"),
    "ne": partial(_comparison, "ne", "une"),
    "lt": partial(_comparison, "slt", "olt"),
    "le": partial(_comparison, "sle", "ole"),
    "ult": partial(_comparison, "ult", ""),
    "ule": partial(_comparison, "ule", ""),
    "wshl": partial(_shift, "shl"),
    "shr": partial(_shift, "ashr"),
    "ushr": partial(_shift, "lshr"),
    "udiv": partial(_unsigned_division, "udiv"),
    "umod": partial(_unsigned_division, "urem"),
    "min": _intrinsic("smin"),
    "max": _intrinsic("smax"),
    "popcount": _intrinsic("ctpop"),
    "bit_length": lambda w, a: w.op(
        "sub", literal(64, a.width), w.intrinsic("ctlz", a, literal(False))
    ),
    "fneg": lambda w, a: w.value(a, f"fneg {a}"),
    "product_error": lambda w, a, b: w.intrinsic(
        "fma", a, b, w.value(a, f"fneg {w.op('fmul', a, b)}")
    ),
    "finite": _finite,
    "widen": _cast("zext", "i64"),
    "uto_float": _cast("uitofp", "double"),
    "to_int": lambda w, a: w.to_int(a),
    "to_single": lambda w, a: w.cast("fpext", w.cast("fptrunc", a, "float"), "double"),
    "to_bits": _cast("bitcast", "i64"),
    "from_bits": _cast("bitcast", "double"),
}


def _overflowing(name: str, o: Operands) -> Outcome:
    w, (a, b, *_) = o.w, o.args
    if not a.width:
        pair = Reg("", "{i64, i1}")
        both = w.call(pair, f"llvm.s{name}.with.overflow.i64", a, b)
        parts = enumerate((a, a.like("i1")))
        value, failed = (w.value(like, f"extractvalue {both}, {n}") for n, like in parts)
        return Outcome(value, failed)
    value = w.op(name, a, b)
    if name == "mul":
        return Outcome(value, _product_overflows(o))
    if (low := o.bounds[1][0]) == o.bounds[1][1]:
        added = low if name == "add" else -low
        edge = ("sgt", INT_MAX - added) if added > 0 else ("slt", INT_MIN - added)
        return Outcome(value, w.compare(edge[0], a, edge[1]))
    other = w.op("xor", value, b) if name == "add" else w.op("xor", a, b)
    return Outcome(value, w.compare("slt", w.op("and", w.op("xor", value, a), other), 0))


def _product_overflows(o: Operands) -> Reg:
    """Whether the product may overflow. One that only just fits may be left to Python too."""
    w = o.w
    for (low, high), other in zip(o.bounds[:2], reversed(o.args[:2]), strict=True):
        if low == high and abs(low) > 1:
            limit = INT_MAX // abs(low)
            return w.compare("ugt", w.op("add", other, limit), 2 * limit)
    estimate = w.op("fmul", o.bounded(0).as_float(w), o.bounded(1).as_float(w))
    return w.compare("oge", w.intrinsic("fabs", estimate), -INT_MIN * (1 - 2.0**-50))


def _shift_left(o: Operands) -> Outcome:
    w, (a, by) = o.w, o.args
    by = w.intrinsic("umin", by, literal(63, by.width))
    value = w.op("shl", a, by)
    lost = w.compare("ne", w.op("ashr", value, by), a)
    return Outcome(value, w.op("or", lost, w.compare("eq", value, INT_MIN)))


def _partial_sum(o: Operands) -> Outcome:
    value = o.w.op("add", *o.args)
    large = o.w.compare("uge", o.w.op("add", value, PARTIAL_LIMIT), 2 * PARTIAL_LIMIT)
    return Outcome(value, large, Stop.LARGE)


def _loud_float(name: str, o: Operands) -> Outcome:
    value = instruction(name, o).value
    return Outcome(value, o.w.invert(_finite(o.w, value)), Stop.NONFINITE)


def _quotient(o: Operands) -> Outcome:
    return Outcome(
        quotients.shared(o.w, o.mask, *o.args) if o.divider_bound else o.w.op("fdiv", *o.args)
    )


def _division(part: int, o: Operands) -> Outcome:
    inverse = o.args[2] if len(o.args) > 2 else None
    if inverse is None and 1 in o.uniform:
        divisor = o.w.lane(o.args[1], literal(0))
        inverse = o.w.splat(division.inverse_of(o.w, divisor), o.args[1].width)
    return Outcome(division.divide(o.w, o.mask, o.bounded(0), o.bounded(1), inverse)[part])


def _product_remainder(o: Operands) -> Outcome:
    w, (a, b, modulus) = o.w, o.args
    product, overflows, _ = _overflowing("mul", o)
    assert overflows is not None

    def wide() -> list[Reg]:
        value = division.wide_remainder(w, o.mask, a, b, modulus)
        return [value, division.unusual_divisor(w, modulus)]

    def narrow() -> list[Reg]:
        value = division.divide(w, o.mask, Bounded(product), o.bounded(2), None)[1]
        return [value, literal(False, a.width)]

    value, failed = w.either(w.any(w.op("and", overflows, o.mask)), wide, narrow)
    return Outcome(value, failed)


def _libm(name: str, o: Operands) -> Outcome:
    def call(*args: Reg) -> list[Reg]:
        return [o.w.call(args[0], name, *args, declared=_LIBM)]

    w, x = o.w, o.args[0]
    if not x.width:
        return Outcome(call(*o.args)[0])
    if not elementary.can_estimate(name):
        return Outcome(w.lane_by_lane(o.mask, o.args, call)[0])
    value, is_sure = elementary.estimated(w, name, x)
    (called,) = w.lane_by_lane(w.op("and", o.mask, w.invert(is_sure)), o.args, call)
    return Outcome(w.select(is_sure, value, called))


_OTHERS: dict[str, Callable[[Operands], Outcome]] = {
    **{n + mark: partial(_overflowing, n) for n in ("add", "sub", "mul") for mark in ("", "!")},
    **{name + "!": partial(_loud_float, name) for name in ("fadd", "fsub", "fmul", "fdiv")},
    **dict.fromkeys(("floordiv", "floordiv_by"), partial(_division, 0)),
    **dict.fromkeys(("mod", "mod_by"), partial(_division, 1)),
    **{n: partial(_libm, n) for n, known in PRIMITIVES.items() if known.manner is Manner.LIBM},
    "to_float": lambda o: Outcome(o.bounded(0).as_float(o.w)),
    "fdiv": _quotient,
    "shl": _shift_left,
    "add~": _partial_sum,
    "mulmod": _product_remainder,
    "signed": lambda o: Outcome(o.args[0], o.w.compare("slt", o.args[0], 0)),
}


def instruction(op: str, operands: Operands) -> Outcome:
    """The operands are all of one width, as is the mask."""
    if op in _PLAIN:
        return Outcome(_PLAIN[op](operands.w, *operands.args))
    return _OTHERS[op](operands)
