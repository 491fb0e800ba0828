"""`complex`."""

from typing import Any

from runner.managed.library.native import (
    complex_difference,
    complex_equality,
    complex_hash,
    complex_power,
    complex_product,
    complex_quotient,
    complex_sum,
    complex_taken_from,
    is_float,
    is_small,
    modulus_of,
    unsupported,
)
from runner.managed.marks import stands_for
from runner.managed.runtime.layout import COMPLEX


def _real(other: Any) -> Any:
    return other if is_float(other) else float(other) if is_small(other) else unsupported(other)


@stands_for("complex")
class Complex:
    __slots__ = ("real", "imag")  # noqa: RUF023
    IS_VALUE, KIND = True, COMPLEX

    def __init__(self, real: Any = 0.0, imag: Any = 0.0) -> None:
        self.real, self.imag = _real(real), _real(imag)

    __add__ = __radd__ = complex_sum
    __mul__ = __rmul__ = complex_product
    __sub__, __rsub__, __truediv__ = complex_difference, complex_taken_from, complex_quotient
    __pow__, __abs__, __eq__, __hash__ = complex_power, modulus_of, complex_equality, complex_hash

    def __neg__(self) -> Any:
        return complex(-self.real, -self.imag)

    def __bool__(self) -> bool:
        return bool(self.real or self.imag)

    def __ne__(self, other: Any) -> Any:
        is_equal = self.__eq__(other)
        return is_equal if is_equal is NotImplemented else not is_equal

    def conjugate(self) -> Any:
        return complex(self.real, -self.imag)

    @staticmethod
    def host_fields(real: complex) -> tuple[float, float]:
        return real.real, real.imag

    @staticmethod
    def host_object(real: float, imag: float) -> complex:
        return complex(real, imag)
