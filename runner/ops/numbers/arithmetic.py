"""The arithmetic and bit operators on numbers."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from runner.ir.builder import Term
from runner.ir.nodes import INT_MIN, Kind
from runner.ir.stops import Stop
from runner.ir.types import EXACT_IN_FLOAT, FLOAT32, FLOAT64, INTEGER, UNSIGNED, Number, Static
from runner.ops.numbers import floats
from runner.ops.numbers.classes import (
    Result,
    as_float,
    as_int,
    as_single,
    check_fits,
    is_whole,
    number,
    whole,
)
from runner.ops.table import operation
from runner.ops.values import Context, Value, integer, known, present, real, refuse, tag, tuple_of

_MOST_CONSTANT_BITS = 4096
_MOST_UNROLLED_POWER = 16

Compute = Callable[[Context, Term, Term, Number], Term]
"""Takes the operands in the kind of the result, and the type of the result."""


def _checked(name: str) -> Compute:
    return lambda b, x, y, type_: x.op(name + "!" * type_.numpy, y)


def _plain(name: str) -> Compute:
    return lambda b, x, y, type_: x.op(name, y)


def _int_division(name: str) -> Compute:
    def compute(b: Context, x: Term, y: Term, type_: Number) -> Term:
        b.check(y.eq(0))
        b.check(y.eq(-1) & x.eq(INT_MIN))
        return x.op(name, y)

    return compute


def _shift_left(b: Context, x: Term, y: Term, type_: Number) -> Term:
    b.check(y.outside(0, 63 if type_.numpy else _MOST_CONSTANT_BITS))
    return x.op("wshl" if type_.numpy and INTEGER.classes.isdisjoint(type_.classes) else "shl", y)


def _shift_right(b: Context, x: Term, y: Term, type_: Number) -> Term:
    b.check(y < 0)
    return x.op("shr", y.op("min", 63))


def _int_power(b: Context, x: Term, y: Term, type_: Number) -> Term:
    # NumPy wraps around silently. The kernel stops instead, and Python replays the round.
    b.check(y < 0)
    if x.constant == 2:
        return _shift_left(b, b.term(1), y, INTEGER)
    return _by_squaring(b, x, y, lambda p, q: p.op("mul", q), b.term(1))


def _by_squaring(
    b: Context, x: Term, y: Term, times: Callable[[Term, Term], Term], one: Term
) -> Term:
    if y.constant is not None and y.constant <= _MOST_UNROLLED_POWER:
        result = x if y.constant else one
        for digit in f"{max(y.constant, 0):b}"[1:]:
            result = times(result, result)
            result = times(result, x) if digit == "1" else result
        return result
    result, square, bits = b.variable(one), b.variable(x), b.variable(y)
    with b.loop() as done:
        with b.when((bits & 1).ne(0)):
            result.set(times(result, square))
        bits.set(bits >> 1)
        b.leave(done, bits.eq(0))
        square.set(times(square, square))
    return result


def _float(name: str) -> Compute:
    def compute(b: Context, x: Term, y: Term, type_: Number) -> Term:
        if type_.numpy and Stop.NONFINITE in b.hopes:
            return x.op(name + "!", y)
        if name == "fdiv":
            b.check(y.eq(0.0))
        result = x.op(name, y)
        if type_.numpy:
            overflow = x.op("finite") & y.op("finite") & ~result.op("finite")
            b.check(overflow | (x.eq(x) & y.eq(y) & floats.is_nan(result)))
        return result

    return compute


def _float_division(part: int) -> Compute:
    def compute(b: Context, x: Term, y: Term, type_: Number) -> Term:
        if type_.only is FLOAT32:
            raise refuse("floor division", Value(type_))
        return floats.divide_with_remainder(b, x, y)[part]

    return compute


def _float_power(b: Context, x: Term, y: Term, type_: Number) -> Term:
    if type_.only is FLOAT32:
        raise refuse("a power", Value(type_))
    if type_.mixed:
        b.check(y < 0.0)
    result = floats.power(b, x, y)
    b.check(~result.op("finite"))
    return result


class Operator(NamedTuple):
    symbol: str
    function: Callable[[Any, Any], Any]
    on_ints: Compute | None
    on_floats: Compute | None = None
    on_unsigned: str | None = None
    """The primitive that serves if one operand is unsigned and the other is not negative."""


OPERATORS = (
    Operator("+", operator.add, _checked("add"), _float("fadd")),
    Operator("-", operator.sub, _checked("sub"), _float("fsub")),
    Operator("*", operator.mul, _checked("mul"), _float("fmul")),
    Operator("/", operator.truediv, None, _float("fdiv")),
    Operator("//", operator.floordiv, _int_division("floordiv"), _float_division(0), "udiv"),
    Operator("%", operator.mod, _int_division("mod"), _float_division(1), "umod"),
    Operator("**", operator.pow, _int_power, _float_power),
    Operator("&", operator.and_, _plain("and"), None, "and"),
    Operator("|", operator.or_, _plain("or"), None, "or"),
    Operator("^", operator.xor, _plain("xor"), None, "xor"),
    Operator("<<", operator.lshift, _shift_left),
    Operator(">>", operator.rshift, _shift_right, None, "ushr"),
)
BY_SYMBOL = {op.symbol: op for op in OPERATORS}


def binary(op: Operator, b: Context, left: Value, right: Value) -> Value:
    left, right = present(b, left), present(b, right)
    if (folded := _folded(op, known(left), known(right))) is not None:
        return b.constant(folded)
    if op.symbol == "%" and known(right) == 2**64 and _is_python_int(left):
        return binary(BY_SYMBOL["&"], b, left, b.constant(2**64 - 1))
    if op.symbol == "**" and _is_python_int(right) and (known(right) or 0) < 0:
        right = right if number(b, left)[1].numpy else real(as_float(b, right))
    scales = op.symbol == "/" and _is_power_of_two(known(right))
    left, right = _huge_as_float(b, left, right), _huge_as_float(b, right, left, scales=scales)
    if op.on_floats is None:
        left, right = whole(b, left), whole(b, right)
    result = Result(b, op.function, left, right)
    if result.type.kind is Kind.FLOAT:
        return _on_floats(op, b, left, right, result)
    if UNSIGNED in (left.type, right.type) and op.on_unsigned and not result.type.numpy:
        return _on_unsigned(op.on_unsigned, b, left, right)
    bitwise = op.symbol in "&|^"
    if op.on_ints is None or (not bitwise and Kind.BOOL in {s.kind for s in result.type.classes}):
        raise refuse(op.symbol, left, right)
    if result.type.kind is Kind.BOOL:
        return result.holding(op.on_ints(b, left.term, right.term, result.type))
    x, y = as_int(b, left), as_int(b, right)
    term = op.on_ints(b, x, y, result.type)
    for part in (x, y, term):
        check_fits(b, part, result.type)
    return result.holding(term)


def _is_python_int(value: Value) -> bool:
    return value.type in (INTEGER, UNSIGNED)


def _folded(op: Operator, x: float | None, y: float | None) -> float | None:
    if x is None or y is None or (op.symbol in ("**", "<<") and abs(y) > _MOST_CONSTANT_BITS):
        return None
    try:
        result = op.function(x, y)
    except (ArithmeticError, TypeError, ValueError):
        return None
    too_large = isinstance(result, int) and result.bit_length() > _MOST_CONSTANT_BITS
    return None if too_large or isinstance(result, complex) else result


def _huge_as_float(b: Context, value: Value, other: Value, *, scales: bool = False) -> Value:
    """An int of more than 64 bits as a float, where Python would convert it too."""
    huge = known(value) if isinstance(value.type, Static) else None
    if huge is None or not isinstance(other.type, Number) or other.type.numpy:
        return value
    floating = other.type.kind is Kind.FLOAT and not other.type.mixed
    return real(as_float(b, value)) if floating or (scales and huge < 2**900) else value


def _is_power_of_two(value: float | None) -> bool:
    return isinstance(value, int) and value > 0 and value.bit_count() == 1


def _on_floats(op: Operator, b: Context, left: Value, right: Value, result: Result) -> Value:
    assert op.on_floats is not None
    if op.symbol == "**" and result.type.numpy:
        _check_power_is_libms(b, left, right, result)
    x, y = as_float(b, left), as_float(b, right)
    divides_ints = op.symbol == "/" and result.all_whole_python
    if result.type.mixed or (divides_ints and not _is_power_of_two(known(right))):
        for value, term in ((left, x), (right, y)):
            if value.term.kind is Kind.INT:
                b.check(abs(term) >= float(EXACT_IN_FLOAT))
    if result.type.only is FLOAT32:
        x, y = as_single(b, x), as_single(b, y)
        return result.holding(as_single(b, op.on_floats(b, x, y, result.type)))
    term = op.on_floats(b, x, y, result.type)
    if result.type.mixed:
        if any(scalar.narrow or scalar.kind is Kind.BOOL for scalar in result.type.classes):
            raise refuse(op.symbol, left, right)
        is_int = is_whole(result.tag())
        b.check(is_int & (abs(term) >= float(EXACT_IN_FLOAT)))
        term = is_int.choose(term + 0.0, term)  # There is no integer -0.
    return result.holding(term)


def _check_power_is_libms(b: Context, left: Value, right: Value, result: Result) -> None:
    """Unless an operand is a float64 already, NumPy uses its ufunc, whose last bit may differ."""
    promoted = tag(b, left).ne(FLOAT64.tag) & tag(b, right).ne(FLOAT64.tag)
    by_ufunc = promoted & result.tag().eq(FLOAT64.tag)
    if by_ufunc.constant:
        raise refuse("a power", left, right)
    b.check(by_ufunc)


def _on_unsigned(name: str, b: Context, left: Value, right: Value) -> Value:
    x, y = (v.term if v.type == UNSIGNED else as_int(b, v) for v in (left, right))
    if name == "and":
        term = x.op("low64") & y.op("low64")
        small = any(0 <= (known(v) or -1) < 2**63 for v in (left, right))
        return integer(term) if small else Value(UNSIGNED, (term,))
    for value, term in ((left, x), (right, y)):
        if value.type != UNSIGNED:
            b.check(term < 0)
    if name == "ushr":
        shifted = y.op("ult", 64).choose(x >> y, 0)
        return Value(INTEGER if (known(right) or 0) > 0 else UNSIGNED, (shifted,))
    if name in ("udiv", "umod"):
        b.check(y.eq(0))
    return Value(
        INTEGER if name == "umod" and right.type != UNSIGNED else UNSIGNED, (x.op(name, y),)
    )


@operation(divmod, "divmod")
def _divmod(b: Context, left: Value, right: Value) -> Value:
    return tuple_of([binary(BY_SYMBOL[symbol], b, left, right) for symbol in ("//", "%")])


@operation(pow, "pow")
def _pow(b: Context, base: Value, exponent: Value, modulus: Value | None = None) -> Value:
    if modulus is None:
        return binary(BY_SYMBOL["**"], b, base, exponent)
    if any(number(b, value)[1].numpy for value in (base, exponent, modulus)):
        raise refuse("pow", base, exponent, modulus)
    x, y, m = (as_int(b, value) for value in (base, exponent, modulus))
    b.check((y < 0) | (m <= 0))
    one = m.ne(1).as_word()
    return integer(_by_squaring(b, x.op("mod", m), y, lambda p, q: p.op("mulmod", q, m), one))


def _unary(
    function: Callable[[Any], Any],
    on_int: Callable[[Term, Callable[[], Term]], Term],
    on_float: Callable[[Term], Term] | None,
    b: Context,
    value: Value,
) -> Value:
    if (constant := known(value)) is not None and (on_float or isinstance(constant, int)):
        return b.constant(function(+constant))
    value, type_ = number(b, value if on_float else whole(b, value))
    if function is operator.invert and Kind.BOOL in {scalar.kind for scalar in type_.classes}:
        raise refuse("~", value)
    result = Result(b, function, value)
    if on_float and type_.kind is Kind.FLOAT:
        term = on_float(value.term)
        return result.holding(is_whole(result.tag()).choose(term + 0.0, term))
    if result.type.kind is Kind.BOOL:
        return value
    x = as_int(b, value)
    term = on_int(x, lambda: b.op("sub!" if type_.numpy else "sub", 0, x))
    check_fits(b, term, result.type)
    return result.holding(term)


negative = partial(_unary, operator.neg, lambda x, minus: minus(), operator.neg)
operation(operator.pos, "+a")(partial(_unary, operator.pos, lambda x, minus: x, lambda x: x))
operation(operator.invert, "~a")(partial(_unary, operator.invert, lambda x, minus: ~x, None))
operation(abs, "abs")(partial(_unary, abs, lambda x, minus: x.op("max", minus()), abs))
