"""The comparison operators. Each has a quick form for small ints, and all share a general one."""

from runner.managed.runtime.comparing import (
    compare,
    compares_by_identity,
    floats_satisfy,
    is_true,
    same_parts,
    satisfies,
)
from runner.managed.runtime.forward import less
from runner.managed.runtime.layout import (
    INSTANCE,
    STR,
    TUPLE,
    Text,
    as_bool,
    decoded,
    is_kind,
    is_small,
    kind_of,
)
from runner.managed.runtime.reals import are_real, as_double
from runner.managed.runtime.strings import same_text
from runner.managed.runtime.subset import (
    Value,
    apart,
    inline,
    rare,
)
from runner.managed.runtime.vocabulary import (
    EQ,
    GE,
    GT,
    LE,
    LT,
    NE,
)


@inline
def is_less(a: Value, b: Value) -> bool:
    return a < b if is_small(a & b) else holds_that(a, b, LT)


@inline
def is_at_most(a: Value, b: Value) -> bool:
    return a <= b if is_small(a & b) else holds_that(a, b, LE)


@inline
def is_greater(a: Value, b: Value) -> bool:
    return a > b if is_small(a & b) else holds_that(a, b, GT)


@inline
def is_at_least(a: Value, b: Value) -> bool:
    return a >= b if is_small(a & b) else holds_that(a, b, GE)


@inline
def is_equal(a: Value, b: Value) -> bool:
    return a == b if is_small(a & b) else holds_that(a, b, EQ)


@inline
def is_unequal(a: Value, b: Value) -> bool:
    return a != b if is_small(a & b) else holds_that(a, b, NE)


@inline
def is_this_text(a: Value, text: Text, operator: int) -> bool:
    if not is_kind(a, STR):
        return holds_that(a, text, operator)
    is_same = a == text or (Text(a).size == text.size and same_text(Text(a), text))
    return is_same == (operator == EQ)


@inline
def compared(a: Value, b: Value, operator: int) -> Value:
    if is_small(a & b):
        return as_bool(satisfies(operator, int(a > b) - int(a < b)))
    return compare(operator, a, b)


@rare
def holds_that(a: Value, b: Value, operator: int) -> bool:
    if are_real(a, b):
        return floats_satisfy(operator, as_double(a, decoded(a)), as_double(b, decoded(b)))
    return holds_of_objects(a, b, operator)


@apart
def holds_of_objects(a: Value, b: Value, operator: int) -> bool:
    kind = kind_of(a) if kind_of(a) == kind_of(b) else 0
    if operator in (EQ, NE) and kind in (STR, TUPLE):
        return same_parts(a, b) == (operator == EQ)
    if operator == EQ and kind == INSTANCE and compares_by_identity(a, b):
        return a == b
    if operator == LT and kind in (STR, TUPLE):
        return less(a, b)
    return is_true(compare(operator, a, b))
