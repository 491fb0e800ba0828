"""Complex numbers, while their parts are finite. An infinity or a NaN is left to Python."""

import sys

from runner.managed.runtime import libc
from runner.managed.runtime.bigints import from_signed
from runner.managed.runtime.control import halt, refuse
from runner.managed.runtime.heap import from_float, new_record
from runner.managed.runtime.layout import (
    COMPLEX,
    NOT_IMPLEMENTED,
    ComplexNumber,
    as_bool,
    float_in,
    is_finite,
    is_kind,
    is_small,
    untag,
)
from runner.managed.runtime.numbers import as_number, double_of, has_double, hash_of_float
from runner.managed.runtime.relations import holds_that
from runner.managed.runtime.subset import Value, inline
from runner.managed.runtime.vocabulary import EQ, Halt

MIXES_MODES = sys.version_info >= (3, 14)
"""Whether a real operand is used as it is, with no imaginary zero, which changes signs of zero."""
_MOST_MULTIPLIED = 100
"""CPython works out higher powers from the angle."""


@inline
def complex_like(model: ComplexNumber, real: float, imaginary: float) -> Value:
    if real - real != imaginary - imaginary:
        refuse(model)
    first, second = from_float(real), from_float(imaginary)
    made = ComplexNumber(new_record(model.head, 2))
    made.real, made.imaginary = first, second
    return made


@inline
def real_part(number: Value) -> float:
    if is_kind(number, COMPLEX):
        return float_in(ComplexNumber(number).real)
    if not has_double(number):
        refuse(number)
    return double_of(number)


@inline
def imaginary_part(number: Value) -> float:
    return float_in(ComplexNumber(number).imaginary) if is_kind(number, COMPLEX) else 0.0


@inline
def stays_real(operand: Value) -> bool:
    return MIXES_MODES and not is_kind(operand, COMPLEX)


def complex_sum(z: ComplexNumber, other: Value, /) -> Value:
    b = imaginary_part(z) if stays_real(other) else imaginary_part(z) + imaginary_part(other)
    return complex_like(z, real_part(z) + real_part(other), b)


def complex_difference(z: ComplexNumber, other: Value, /) -> Value:
    a, b = real_part(z) - real_part(other), imaginary_part(z) - imaginary_part(other)
    return complex_like(z, a, b)


def complex_taken_from(z: ComplexNumber, other: Value, /) -> Value:
    b = -imaginary_part(z) if stays_real(other) else imaginary_part(other) - imaginary_part(z)
    return complex_like(z, real_part(other) - real_part(z), b)


def complex_product(z: ComplexNumber, other: Value, /) -> Value:
    a, b, c, d = real_part(z), imaginary_part(z), real_part(other), imaginary_part(other)
    if stays_real(other):
        return complex_like(z, a * c, b * c)
    return complex_like(z, a * c - b * d, a * d + b * c)


def complex_quotient(z: ComplexNumber, other: Value, /) -> Value:
    """A division by zero gives parts that are not finite."""
    a, b, c, d = real_part(z), imaginary_part(z), real_part(other), imaginary_part(other)
    if stays_real(other):
        return complex_like(z, a / c, b / c)
    if abs(c) >= abs(d):
        ratio = d / c
        return complex_like(z, (a + b * ratio) / (c + d * ratio), (b - a * ratio) / (c + d * ratio))
    ratio = c / d
    return complex_like(z, (a * ratio + b) / (c * ratio + d), (b * ratio - a) / (c * ratio + d))


def complex_power(z: ComplexNumber, exponent: Value, /) -> Value:
    if not (is_small(exponent) and 0 < untag(exponent) <= _MOST_MULTIPLIED):
        refuse(exponent)
    result, bits = ComplexNumber(complex_like(z, 1.0, 0.0)), untag(exponent)
    while bits:
        if bits & 1:
            result = ComplexNumber(complex_product(result, z))
        if bits := bits >> 1:
            z = ComplexNumber(complex_product(z, z))
    return result


def modulus_of(z: ComplexNumber, /) -> float:
    size = libc.hypot(real_part(z), imaginary_part(z))
    if not is_finite(size):
        refuse(z)
    return size


def complex_equality(z: ComplexNumber, other: Value, /) -> Value:
    if is_kind(other, COMPLEX):
        return as_bool(
            real_part(z) == real_part(other) and imaginary_part(z) == imaginary_part(other)
        )
    if not (number := as_number(other)):
        return NOT_IMPLEMENTED
    return as_bool(imaginary_part(z) == 0.0 and holds_that(z.real, number, EQ))


def complex_hash(z: ComplexNumber, /) -> Value:
    a, b = real_part(z), imaginary_part(z)
    if a != a or b != b:
        halt(Halt.IDENTITY, 0)
    return from_signed(hash_of_float(a) + sys.hash_info.imag * hash_of_float(b))
