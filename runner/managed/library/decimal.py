"""The usual arithmetic of `Decimal`. CPython is asked for the rest, and for any odd result."""

import decimal
from decimal import Decimal
from typing import Any

from runner.managed.iterators import Feeder
from runner.managed.library.native import (
    ask,
    ask_about,
    blank_instance,
    context_precision,
    context_rounding,
    decimal_from,
    fixed_places,
    fixed_text,
    in_python,
    is_exact_decimal,
    is_int,
    is_small,
    raises_flags,
)
from runner.managed.marks import stands_for
from runner.managed.runtime import vocabulary
from runner.managed.runtime.exact_decimals import INEXACT, MOST_EXPONENT, ROUNDED
from runner.managed.runtime.vocabulary import (
    ADD,
    DIV,
    EQ,
    FLOOR_DIV,
    GE,
    GT,
    LE,
    LT,
    MOD,
    MUL,
    POW,
    SUB,
)

_NEG, _POS, _ABS = map(vocabulary.special, ("__neg__", "__pos__", "__abs__"))
_ROUND, _FORMAT = map(vocabulary.helper, (round, format))
_NAMES = ("HALF_EVEN", "HALF_UP", "HALF_DOWN", "DOWN", "UP", "FLOOR", "CEILING", "05UP")
_ROUNDINGS = {f"ROUND_{name}": number for number, name in enumerate(_NAMES)}
_HALF_EVEN, _HALF_UP, _HALF_DOWN, _DOWN, _UP, _FLOOR, _CEILING, _05UP = range(len(_NAMES))
_SIGNALS = {ROUNDED: decimal.Rounded, INEXACT: decimal.Inexact}
_IN_A_WORD, _MOST_PRECISION, _LONGEST_SHIFT = 18, 60, 7
_POWERS = tuple(10**n for n in range(2 * _MOST_PRECISION))
_MODULUS = 2**61 - 1
_TENTH = pow(10, -1, _MODULUS)


def described_context() -> tuple[int, int, int]:
    """Its precision, its rounding and its flags, as the runtime's state has them."""
    context = decimal.getcontext()
    is_roomy = min(-context.Emin, context.Emax) > 9 * MOST_EXPONENT and not context.clamp
    is_quiet = not any(context.traps[signal] for signal in _SIGNALS.values())
    is_usual = is_roomy and is_quiet and context.prec <= _MOST_PRECISION
    flags = sum(flag for flag, signal in _SIGNALS.items() if context.flags[signal])
    return context.prec * is_usual, _ROUNDINGS[context.rounding], flags


def _raise_in_context(flags: int) -> None:
    for flag, signal in _SIGNALS.items():
        decimal.getcontext().flags[signal] |= bool(flags & flag)


_raise_flags = Feeder(list, _raise_in_context)
_quantized = Feeder(list, Decimal.quantize)
_from_float = Feeder(list, Decimal.from_float)


def _made(units: Any, exponent: Any) -> Any:
    made: Any = blank_instance(Decimal)
    made._units, made._exponent = units, exponent
    return made


def _power(count: Any) -> Any:
    return _POWERS[count] if count < 2 * _MOST_PRECISION else 10**count


def _length(units: Any) -> Any:
    """The number of its digits. The fraction is just under the logarithm of 2."""
    least = units.bit_length() * 1233 >> 12
    while abs(units) >= _power(least):
        least += 1
    return least


def _shortened(units: Any, count: Any, rounding: Any) -> Any:
    """Its magnitude, with so many digits rounded off."""
    power = _power(count)
    kept, rest = divmod(abs(units), power)
    if rounding <= _HALF_DOWN:
        wins_tie = rounding == _HALF_UP or (rounding == _HALF_EVEN and kept & 1)
        return kept + 1 if 2 * rest > power or (wins_tie and 2 * rest == power) else kept
    is_up = rounding in (_UP, _FLOOR if units < 0 else _CEILING) or (
        rounding == _05UP and not kept % 5
    )
    return kept + 1 if rest and is_up else kept


def _rounded(units: Any, count: Any, rounding: Any) -> Any:
    if units and raises_flags(flags := ROUNDED | INEXACT if units % _power(count) else ROUNDED):
        _raise_flags((flags,))
    kept = _shortened(units, count, rounding)
    return -kept if units < 0 else kept


def _fitted(units: Any, exponent: Any) -> Any:
    """Rounded to the context's precision. Here and below, None means: ask CPython."""
    precision = context_precision()
    if not (is_small(units) and precision > _IN_A_WORD):
        if not precision:
            return None
        if (excess := _length(units) - precision) > 0:
            units, exponent = _rounded(units, excess, context_rounding()), exponent + excess
            if abs(units) == _power(precision):
                units, exponent = units // 10, exponent + 1
    return _made(units, exponent) if -MOST_EXPONENT <= exponent <= MOST_EXPONENT else None


def _sum(number: Any, other: Any, sign: Any, other_sign: Any) -> Any:
    if is_exact_decimal(other):
        b, exponent = other._units, other._exponent
    elif is_small(other):
        b, exponent = other, 0
    else:
        return None
    a, gap = number._units, number._exponent - exponent
    if gap > 0:
        a *= _power(gap)
    elif gap < 0:
        b, exponent = b * _power(-gap), exponent + gap
    total = sign * a + other_sign * b
    return _fitted(total, exponent) if total or context_rounding() != _FLOOR else None


def _product(number: Any, units: Any, exponent: Any) -> Any:
    product = number._units * units
    is_signed_zero = not product and (number._units < 0 or units < 0)
    return None if is_signed_zero else _fitted(product, number._exponent + exponent)


def _quotient(a: Any, b: Any, exponent: Any) -> Any:
    """An exact one has the fewest places that it needs. Another ends in a 1 for what was left."""
    if not b or (not a and b < 0):
        return None
    for shift in range(_LONGEST_SHIFT):
        if not (shifted := a * _power(shift)) % b:
            return _fitted(shifted // b, exponent - shift)
    shift = max(0, _length(b) - _length(a) + context_precision() + 1)
    kept, rest = divmod(abs(a) * _power(shift), abs(b))
    sign = 1 if (a < 0) == (b < 0) else -1
    return _fitted(sign * (10 * kept + 1), exponent - shift - 1) if rest else None


def _rescaled(number: Any, exponent: Any, rounding: Any) -> Any:
    units, gap, precision = number._units, exponent - number._exponent, context_precision()
    # Rounding may add a digit, and CPython raises no flag for a result that is too long.
    if not (is_small(units) and precision > _IN_A_WORD + 1) and _length(units) - gap >= precision:
        return None
    if gap < 0 and _length(units) - gap > precision:
        return None
    units = _rounded(units, gap, rounding) if gap > 0 else units * _power(-gap)
    return _made(units, exponent) if units or number._units >= 0 else None


def _excess(number: Any, other: Any) -> Any:
    """An int with the sign of their difference."""
    if is_exact_decimal(other):
        units, gap = other._units, number._exponent - other._exponent
    elif is_int(other):
        units, gap = other, number._exponent
    else:
        return None
    if not gap:
        return number._units - units
    return number._units * _power(gap) - units if gap > 0 else number._units - units * _power(-gap)


@stands_for("decimal.Decimal")
class Exact:
    __slots__ = ("_units", "_exponent")  # noqa: RUF023
    _units: Any
    _exponent: Any
    IS_VALUE = IS_READ_BY_RUNTIME = True

    def __new__(cls, value: Any = 0) -> Any:
        if is_small(value):
            return _made(value, 0)
        if is_exact_decimal(value):
            return value
        return read if (read := decimal_from(value)) is not None else in_python(cls, (value,))

    @classmethod
    def from_float(cls, f: Any, /) -> Any:
        return _from_float((f,))

    def __add__(self, other: Any) -> Any:
        return ask(ADD, self, other) if (total := _sum(self, other, 1, 1)) is None else total

    def __radd__(self, other: Any) -> Any:
        return ask(ADD, other, self) if (total := _sum(self, other, 1, 1)) is None else total

    def __sub__(self, other: Any) -> Any:
        return ask(SUB, self, other) if (rest := _sum(self, other, 1, -1)) is None else rest

    def __rsub__(self, other: Any) -> Any:
        return ask(SUB, other, self) if (rest := _sum(self, other, -1, 1)) is None else rest

    def __mul__(self, other: Any) -> Any:
        if is_exact_decimal(other):
            product = _product(self, other._units, other._exponent)
        else:
            product = _product(self, other, 0) if is_small(other) else None
        return ask(MUL, self, other) if product is None else product

    def __rmul__(self, other: Any) -> Any:
        product = _product(self, other, 0) if is_small(other) else None
        return ask(MUL, other, self) if product is None else product

    def __truediv__(self, other: Any) -> Any:
        if is_exact_decimal(other):
            quotient = _quotient(self._units, other._units, self._exponent - other._exponent)
        else:
            quotient = _quotient(self._units, other, self._exponent) if is_small(other) else None
        return ask(DIV, self, other) if quotient is None else quotient

    def __rtruediv__(self, other: Any) -> Any:
        quotient = _quotient(other, self._units, -self._exponent) if is_small(other) else None
        return ask(DIV, other, self) if quotient is None else quotient

    def __floordiv__(self, other: Any) -> Any:
        return ask(FLOOR_DIV, self, other)

    def __rfloordiv__(self, other: Any) -> Any:
        return ask(FLOOR_DIV, other, self)

    def __mod__(self, other: Any) -> Any:
        return ask(MOD, self, other)

    def __rmod__(self, other: Any) -> Any:
        return ask(MOD, other, self)

    def __pow__(self, other: Any) -> Any:
        return ask(POW, self, other)

    def __rpow__(self, other: Any) -> Any:
        return ask(POW, other, self)

    def __neg__(self) -> Any:
        return self._signed(-self._units, _NEG)

    def __pos__(self) -> Any:
        return self._signed(self._units, _POS)

    def __abs__(self) -> Any:
        return self._signed(abs(self._units), _ABS)

    def _signed(self, units: Any, operator: Any) -> Any:
        result = _fitted(units, self._exponent) if units or context_rounding() != _FLOOR else None
        return ask_about(operator, self) if result is None else result

    def __eq__(self, other: Any) -> Any:
        if other is None or isinstance(other, str):
            return NotImplemented
        return ask(EQ, self, other) if (excess := _excess(self, other)) is None else excess == 0

    def __ne__(self, other: Any) -> Any:
        is_equal = self.__eq__(other)
        return is_equal if is_equal is NotImplemented else not is_equal

    def __lt__(self, other: Any) -> Any:
        return ask(LT, self, other) if (excess := _excess(self, other)) is None else excess < 0

    def __le__(self, other: Any) -> Any:
        return ask(LE, self, other) if (excess := _excess(self, other)) is None else excess <= 0

    def __gt__(self, other: Any) -> Any:
        return ask(GT, self, other) if (excess := _excess(self, other)) is None else excess > 0

    def __ge__(self, other: Any) -> Any:
        return ask(GE, self, other) if (excess := _excess(self, other)) is None else excess >= 0

    def __hash__(self) -> Any:
        scale = pow(10 if self._exponent > 0 else _TENTH, abs(self._exponent), _MODULUS)
        magnitude = abs(self._units) * scale % _MODULUS
        return -magnitude if self._units < 0 else magnitude

    def __bool__(self) -> Any:
        return self._units != 0

    def __int__(self) -> Any:
        if self._exponent >= 0:
            return self._units * _power(self._exponent)
        whole = abs(self._units) // _power(-self._exponent)
        return -whole if self._units < 0 else whole

    def __float__(self) -> Any:
        return self._units / _power(-self._exponent) if self._exponent < 0 else float(int(self))

    def __round__(self, places: Any = None) -> Any:
        if places is None and self._exponent < 0:
            whole = _shortened(self._units, -self._exponent, _HALF_EVEN)
            return -whole if self._units < 0 else whole
        if places is None:
            return int(self)
        is_usual = is_small(places) and abs(places) <= MOST_EXPONENT and context_precision()
        result = _rescaled(self, -places, context_rounding()) if is_usual else None
        return ask(_ROUND, self, places) if result is None else result

    def quantize(self, exp: Any, rounding: Any = None) -> Any:
        mode = context_rounding() if rounding is None else _ROUNDINGS.get(rounding)
        is_usual = is_exact_decimal(exp) and mode is not None and context_precision()
        result = _rescaled(self, exp._exponent, mode) if is_usual else None
        return _quantized((self, exp, rounding)) if result is None else result

    def __format__(self, spec: Any) -> Any:
        if (places := fixed_places(spec, -self._exponent)) >= 0:
            gap = -places - self._exponent
            if gap > 0:
                units = _shortened(self._units, gap, context_rounding())
            else:
                units = abs(self._units) * _power(-gap)
            if is_small(units):
                return fixed_text(units, places, self._units < 0, spec)
        return ask(_FORMAT, self, spec)

    def __str__(self) -> Any:
        return format(self, "")

    def __repr__(self) -> Any:
        return f"Decimal('{self}')"

    @staticmethod
    def host_fields(real: Decimal) -> None:
        return None

    @staticmethod
    def host_object(units: int, exponent: int) -> Decimal:
        return Decimal(f"{units}E{exponent}")
