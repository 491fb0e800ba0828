"""For arithmetic on floats that stay in registers.

A word that ends as a float's does says that the double beside it holds the number.
"""

from runner.managed.runtime.heap import from_float
from runner.managed.runtime.layout import (
    is_flonum,
    is_small,
    untag,
)
from runner.managed.runtime.numbers import (
    is_exact_in_float,
)
from runner.managed.runtime.subset import (
    Value,
    inline,
)


@inline
def are_floats(a: Value, b: Value) -> bool:
    return is_flonum(a) and is_flonum(b)


@inline
def are_real(a: Value, b: Value) -> bool:
    if is_flonum(a):
        return is_flonum(b) or is_exact_in_float(b)
    return is_flonum(b) and is_exact_in_float(a)


@inline
def can_divide(a: Value, b: Value) -> bool:
    """Whether both are as good as floats, so that floats may be divided or compared for them."""
    return is_real(a) and is_real(b)


@inline
def is_real(a: Value) -> bool:
    return is_flonum(a) or is_exact_in_float(a)


@inline
def as_double(word: Value, number: float) -> float:
    return float(untag(word)) if is_small(word) else number


@inline
def as_word(word: Value, number: float) -> Value:
    return from_float(number) if is_flonum(word) else word
