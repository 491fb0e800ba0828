"""`Fraction` beside ints, floats and its like. CPython is asked for its other methods."""

from fractions import Fraction
from math import gcd
from operator import pow as raised
from typing import Any

from runner.managed.iterators import Feeder
from runner.managed.library.native import (
    blank_instance,
    in_python,
    is_float,
    is_int,
    unsupported,
)
from runner.managed.marks import stands_for

_hash_of, _power, _formatted = Feeder(list, hash), Feeder(list, raised), Feeder(list, format)


def _is_ratio(value: Any) -> Any:
    return is_int(value) or type(value) is Fraction


def _reduced(numerator: Any, denominator: Any) -> Any:
    """For terms that have no common divisor, of which the second is positive."""
    made: Any = blank_instance(Fraction)
    made.numerator, made.denominator = numerator, denominator
    return made


def _terms(value: Any) -> Any:
    return (value, 1) if is_int(value) else (value.numerator, value.denominator)


def _sum(a: Any, b: Any, c: Any, d: Any) -> Any:
    """Of a/b and c/d. The divisors that are sought are those of the smallest numbers."""
    if (common := gcd(b, d)) == 1:
        return _reduced(a * d + c * b, b * d)
    top = a * (d // common) + c * (b // common)
    rest = gcd(top, common)
    return _reduced(top // rest, b // common * (d // rest))


def _product(a: Any, b: Any, c: Any, d: Any) -> Any:
    first, second = gcd(a, d), gcd(c, b)
    return _reduced((a // first) * (c // second), (b // second) * (d // first))


def _quotient(a: Any, b: Any, c: Any, d: Any) -> Any:
    if not c:
        unsupported(c)
    return _product(a, b, d, c) if c > 0 else _product(a, b, -d, -c)


def _real(value: Any) -> Any:
    return value if is_float(value) else unsupported(value)


def _excess(ratio: Any, other: Any) -> Any:
    """An int with the sign of their difference."""
    c, d = _terms(other) if _is_ratio(other) else _exactly(_real(other))
    return ratio.numerator * d - c * ratio.denominator


def _exactly(number: Any) -> Any:
    """An infinity has no denominator, and so is beyond every ratio."""
    if number != number:
        unsupported(number)
    return number.as_integer_ratio() if number - number == 0.0 else (1 if number > 0 else -1, 0)


@stands_for("fractions.Fraction")
class Ratio:
    __slots__ = ("numerator", "denominator")  # noqa: RUF023
    IS_VALUE = True

    def __init__(self, numerator: Any = 0, denominator: Any = None) -> None:
        if is_int(numerator) and denominator is None:
            self.numerator, self.denominator = numerator, 1
        elif is_int(numerator) and is_int(denominator) and denominator:
            common = gcd(numerator, denominator) * (1 if denominator > 0 else -1)
            self.numerator, self.denominator = numerator // common, denominator // common
        else:
            made: Any = in_python(Fraction, (numerator, denominator))
            self.numerator, self.denominator = made.numerator, made.denominator

    def __add__(self, other: Any) -> Any:
        if not _is_ratio(other):
            return float(self) + _real(other)
        c, d = _terms(other)
        return _sum(self.numerator, self.denominator, c, d)

    def __sub__(self, other: Any) -> Any:
        return self + -other if _is_ratio(other) else float(self) - _real(other)

    def __rsub__(self, other: Any) -> Any:
        return -self + other if _is_ratio(other) else _real(other) - float(self)

    def __mul__(self, other: Any) -> Any:
        if not _is_ratio(other):
            return float(self) * _real(other)
        c, d = _terms(other)
        return _product(self.numerator, self.denominator, c, d)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> Any:
        if not _is_ratio(other):
            return float(self) / _real(other)
        c, d = _terms(other)
        return _quotient(self.numerator, self.denominator, c, d)

    def __rtruediv__(self, other: Any) -> Any:
        if not is_int(other):
            return _real(other) / float(self)
        return _quotient(other, 1, self.numerator, self.denominator)

    def __floordiv__(self, other: Any) -> Any:
        c, d = _terms(other) if _is_ratio(other) else unsupported(other)
        return self.numerator * d // (self.denominator * c)

    def __mod__(self, other: Any) -> Any:
        c, d = _terms(other) if _is_ratio(other) else unsupported(other)
        return Fraction(self.numerator * d % (c * self.denominator), self.denominator * d)

    def __pow__(self, exponent: Any) -> Any:
        if is_int(exponent) and exponent >= 0:
            return _reduced(self.numerator**exponent, self.denominator**exponent)
        return _power((self, exponent))

    def __neg__(self) -> Any:
        return _reduced(-self.numerator, self.denominator)

    def __abs__(self) -> Any:
        return _reduced(abs(self.numerator), self.denominator)

    def __eq__(self, other: Any) -> Any:
        if other is None or isinstance(other, (str, tuple)):
            return NotImplemented
        return _excess(self, other) == 0

    def __lt__(self, other: Any) -> Any:
        return _excess(self, other) < 0

    def __le__(self, other: Any) -> Any:
        return _excess(self, other) <= 0

    def __gt__(self, other: Any) -> Any:
        return _excess(self, other) > 0

    def __ge__(self, other: Any) -> Any:
        return _excess(self, other) >= 0

    def __hash__(self) -> Any:
        return hash(self.numerator) if self.denominator == 1 else _hash_of((self,))

    def __bool__(self) -> Any:
        return self.numerator != 0

    def __float__(self) -> Any:
        return self.numerator / self.denominator

    def __int__(self) -> Any:
        whole = abs(self.numerator) // self.denominator
        return -whole if self.numerator < 0 else whole

    def __str__(self) -> Any:
        return (
            f"{self.numerator}/{self.denominator}" if self.denominator > 1 else str(self.numerator)
        )

    def __repr__(self) -> Any:
        return f"Fraction({self.numerator}, {self.denominator})"

    def __format__(self, spec: Any) -> Any:
        return _formatted((self, spec)) if spec else str(self)

    @staticmethod
    def host_fields(real: Fraction) -> tuple[int, int] | None:
        is_plain = type(real.numerator) is type(real.denominator) is int
        return (real.numerator, real.denominator) if is_plain else None

    host_object = staticmethod(Fraction)
