"""`complex`, while its parts are finite. An infinity or a NaN is left to Python."""

import sys
from typing import Any

from runner.managed.library.native import hash_of_parts, is_float, is_small, modulus_of, unsupported
from runner.managed.marks import stands_for

MIXES_MODES = sys.version_info >= (3, 14)
"""Whether a real operand is used as it is, with no imaginary zero, which changes signs of zero."""


def _made(real: Any, imag: Any) -> Any:
    return complex(real, imag) if real - real == imag - imag else unsupported(real)


def _real(other: Any) -> Any:
    return other if is_float(other) else float(other) if is_small(other) else unsupported(other)


@stands_for("complex")
class Complex:
    __slots__ = ("real", "imag")  # noqa: RUF023
    IS_VALUE = True

    def __init__(self, real: Any = 0.0, imag: Any = 0.0) -> None:
        self.real = real if is_float(real) else _real(real)
        self.imag = imag if is_float(imag) else _real(imag)

    def __add__(self, other: Any) -> Any:
        if isinstance(other, complex):
            return _made(self.real + other.real, self.imag + other.imag)
        return _made(self.real + _real(other), self.imag if MIXES_MODES else self.imag + 0.0)

    def __sub__(self, other: Any) -> Any:
        if isinstance(other, complex):
            return _made(self.real - other.real, self.imag - other.imag)
        return _made(self.real - _real(other), self.imag)

    def __rsub__(self, other: Any) -> Any:
        return _made(_real(other) - self.real, -self.imag if MIXES_MODES else 0.0 - self.imag)

    def __mul__(self, other: Any) -> Any:
        a, b = self.real, self.imag
        if isinstance(other, complex):
            c, d = other.real, other.imag
        elif MIXES_MODES:
            return _made(a * _real(other), b * _real(other))
        else:
            c, d = _real(other), 0.0
        return _made(a * c - b * d, a * d + b * c)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> Any:
        a, b = self.real, self.imag
        c, d = (other.real, other.imag) if isinstance(other, complex) else (_real(other), 0.0)
        if not (c or d):
            unsupported(other)
        if MIXES_MODES and not isinstance(other, complex):
            return _made(a / c, b / c)
        if abs(c) >= abs(d):
            ratio = d / c
            return _made((a + b * ratio) / (c + d * ratio), (b - a * ratio) / (c + d * ratio))
        ratio = c / d
        return _made((a * ratio + b) / (c * ratio + d), (b * ratio - a) / (c * ratio + d))

    def __pow__(self, exponent: Any) -> Any:
        if not (is_small(exponent) and 0 < exponent <= 100):
            unsupported(exponent)
        result, square = complex(1.0, 0.0), self
        while exponent:
            if exponent & 1:
                result = result * square
            if exponent := exponent >> 1:
                square = square * square
        return result

    def __neg__(self) -> Any:
        return complex(-self.real, -self.imag)

    def __abs__(self) -> Any:
        size = modulus_of(self.real, self.imag)
        return size if size - size == 0.0 else unsupported(size)

    def __bool__(self) -> bool:
        return bool(self.real or self.imag)

    def __eq__(self, other: Any) -> Any:
        if isinstance(other, (complex, int, float)):
            return self.real == other.real and self.imag == other.imag
        return NotImplemented

    def __ne__(self, other: Any) -> Any:
        is_equal = self.__eq__(other)
        return is_equal if is_equal is NotImplemented else not is_equal

    def __hash__(self) -> Any:
        return hash_of_parts(self.real, self.imag)

    def conjugate(self) -> Any:
        return complex(self.real, -self.imag)

    @staticmethod
    def host_fields(real: complex) -> tuple[float, float]:
        return real.real, real.imag

    @staticmethod
    def host_object(real: float, imag: float) -> complex:
        return complex(real, imag)
