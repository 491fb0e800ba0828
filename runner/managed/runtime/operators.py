"""The arithmetic operators. Each has a quick form for small ints, and all share a general one."""

from runner.managed.marks import stands_for
from runner.managed.runtime.comparing import (
    derives,
)
from runner.managed.runtime.control import poll, refuse
from runner.managed.runtime.dicts import copy_alike, is_plain, merge
from runner.managed.runtime.formatting import interpolated
from runner.managed.runtime.forward import ask, call_special
from runner.managed.runtime.heap import from_float
from runner.managed.runtime.layout import (
    BYTES,
    DICT,
    FALSE,
    INSTANCE,
    LIST,
    MISSING,
    NOT_IMPLEMENTED,
    OPAQUE,
    PURE,
    SET,
    SET_HEAD,
    STR,
    TRUE,
    TUPLE,
    VIEW,
    Dict,
    List,
    Object,
    Sequence,
    Set,
    Text,
    class_of,
    decoded,
    float_in,
    is_float,
    is_int,
    is_kind,
    is_object,
    is_small,
    kind_of,
    tag,
    untag,
)
from runner.managed.runtime.numbers import (
    as_number,
    double_of,
    float_operation,
    has_double,
    int_operation,
    number_operation,
)
from runner.managed.runtime.reals import are_real, as_double
from runner.managed.runtime.sequences import chained, extend, repeated
from runner.managed.runtime.sets import (
    add_set,
    difference,
    discard_all,
    intersection,
    keep_common,
    symmetric_difference,
    toggle_all,
    union,
)
from runner.managed.runtime.state import member
from runner.managed.runtime.strings import concatenated, repeated_text
from runner.managed.runtime.subset import (
    Value,
    apart,
    below,
    difference_overflows,
    high_product,
    inline,
    product_overflows,
    rare,
    signed_remainder,
    sum_overflows,
    wide_quotient,
)
from runner.managed.runtime.vocabulary import (
    ADD,
    AND,
    IN_PLACE,
    MOD,
    MUL,
    OR,
    REFLECTED,
    SUB,
    XOR,
    special,
)

# The `operator` that the quick forms pass on says whether the operation is in place.


@inline
def add(a: Value, b: Value, operator: int) -> Value:
    if is_small(a & b) and not sum_overflows(a, b - 1):
        return a + (b - 1)
    return operate(a, b, operator)


@inline
def subtract(a: Value, b: Value, operator: int) -> Value:
    if is_small(a & b) and not difference_overflows(a, b - 1):
        return a - (b - 1)
    return operate(a, b, operator)


@inline
def multiply(a: Value, b: Value, operator: int) -> Value:
    if is_small(a & b) and not product_overflows(a - 1, untag(b)):
        return (a - 1) * untag(b) | 1
    return operate(a, b, operator)


@inline
def floor_divide(a: Value, b: Value, operator: int) -> Value:
    if is_small(a & b) and b > tag(0):
        sign = a >> 63
        return tag((untag(a) ^ sign) // untag(b) ^ sign)
    return operate(a, b, operator)


@inline
def modulo(a: Value, b: Value, operator: int) -> Value:
    if is_small(a & b) and b > tag(0):
        remainder = signed_remainder(untag(a), untag(b))
        return tag(remainder + (untag(b) & remainder >> 63))
    return operate(a, b, operator)


@inline
def shift_left(a: Value, b: Value, operator: int) -> Value:
    if is_small(a & b) and below(b, tag(63)) and (a - 1) << untag(b) >> untag(b) == a - 1:
        return (a - 1) << untag(b) | 1
    return operate(a, b, operator)


@inline
def shift_right(a: Value, b: Value, operator: int) -> Value:
    if is_small(a & b) and below(b, tag(63)):
        return a >> untag(b) | 1
    return operate(a, b, operator)


@inline
def bit_and(a: Value, b: Value, operator: int) -> Value:
    return a & b if is_small(a & b) else operate(a, b, operator)


@inline
def bit_or(a: Value, b: Value, operator: int) -> Value:
    return a | b if is_small(a & b) else operate(a, b, operator)


@inline
def bit_xor(a: Value, b: Value, operator: int) -> Value:
    return a ^ b | 1 if is_small(a & b) else operate(a, b, operator)


@inline
def square(a: Value, b: Value, operator: int) -> Value:
    if is_small(a) and not product_overflows(a - 1, untag(a)):
        return (a - 1) * untag(a) | 1
    return operate(a, b, operator)


@inline
def suits_product_modulo(a: Value, b: Value, c: Value, modulus: Value) -> bool:
    return is_small(a & b & c & modulus) and a | b | c >= 0 and modulus > tag(0)


@inline
def product_modulo(a: Value, b: Value, c: Value, modulus: Value) -> Value:
    """`(a * b + c) % modulus`, with no big int on the way."""
    low, divisor = untag(a) * untag(b) + untag(c), untag(modulus)
    high = high_product(untag(a), untag(b)) + int(below(low, untag(c)))
    return tag(wide_remainder(high, low, divisor) if high else low % divisor)


@rare
def wide_remainder(high: int, low: int, divisor: int) -> int:
    high = high if below(high, divisor) else high % divisor
    return low - wide_quotient(high, low, divisor) * divisor


@rare
def operate(a: Value, b: Value, operator: int) -> Value:
    """The commonest of the other cases come first, in a routine that needs few registers."""
    plain = operator - IN_PLACE if operator >= IN_PLACE else operator
    if plain <= MUL and are_real(a, b):
        x, y = as_double(a, decoded(a)), as_double(b, decoded(b))
        return from_float(x + y if plain == ADD else x - y if plain == SUB else x * y)
    return operate_on_objects(a, b, plain, operator)


@apart
def operate_on_objects(a: Value, b: Value, plain: int, operator: int) -> Value:
    kind = kind_of(a) if is_object(a | b) and kind_of(a) == kind_of(b) else 0
    if plain == ADD and kind in (STR, BYTES):
        return concatenated(Text(a), Text(b))
    if kind == SET and plain in (AND, OR, XOR, SUB):
        return set_operation(Set(a), Set(b), plain, operator != plain and Set(a).head == SET_HEAD)
    if is_int(a) and is_int(b):
        poll()
        result = int_operation(plain, a, b)
        return result if result else ask(plain, a, b)
    if has_double(a) and has_double(b):
        result = float_operation(plain, double_of(a), double_of(b))
        return result if result else ask(plain, a, b)
    if has_double(a) and is_kind(b, INSTANCE) and member(b, REFLECTED + plain):
        return by_reflection(a, b, plain, plain)
    if (
        is_kind(a, INSTANCE)
        and member(a, operator)
        and not (is_kind(b, INSTANCE) and derives(b, a))
    ):
        expect_no_heir(b)
        result = call_special(operator, a, b, MISSING)
        return result if result != NOT_IMPLEMENTED else by_reflection(a, b, plain, operator)
    return operate_on_any(a, b, plain, operator)


@inline
def expect_no_heir(right: Value) -> None:
    """An object whose class is not compiled may derive from the left operand's, and go first."""
    if is_kind(right, OPAQUE) and not Object(right).head & PURE:
        refuse(right)


@inline
def unless_declined(result: Value, a: Value, b: Value, operator: int) -> Value:
    """`result` is what the left operand's method has given."""
    if result != NOT_IMPLEMENTED:
        return result
    return by_reflection(a, b, operator % IN_PLACE, operator % IN_PLACE)


@rare
def by_reflection(a: Value, b: Value, plain: int, operator: int) -> Value:
    """For when the left operand's method has given up."""
    if operator != plain or class_of(a) == class_of(b) or not method_of(b, REFLECTED + plain):
        refuse(a)
    result = call_special(REFLECTED + plain, b, a, MISSING)
    if result == NOT_IMPLEMENTED:
        refuse(a)
    return result


@rare
def operate_on_any(a: Value, b: Value, plain: int, operator: int) -> Value:
    kind, other_kind = kind_of(a), kind_of(b)
    if plain == MOD and kind == STR:
        text = interpolated(Text(a), b)
        return text if text else ask(plain, a, b)
    if kind in (INSTANCE, TUPLE, DICT, VIEW) or other_kind in (INSTANCE, TUPLE, VIEW):
        result = by_methods(a, b, plain, operator)
        if result != NOT_IMPLEMENTED:
            return result
    x_number, y_number = as_number(a), as_number(b)
    if x_number and y_number:
        if AND <= plain <= XOR and a in (TRUE, FALSE) and b in (TRUE, FALSE):
            return TRUE if int_operation(plain, x_number, y_number) == tag(1) else FALSE
        result = number_operation(plain, x_number, y_number)
        return result if result else ask(plain, x_number, y_number)
    if kind == LIST and operator == IN_PLACE + ADD:
        extend(List(a), b)
        return a
    if plain == ADD and kind == other_kind and 0 < kind <= TUPLE:
        return chained(Sequence(a), Sequence(b))
    if plain == OR and is_plain(a) and is_plain(b):
        table = Dict(a if operator != plain else copy_alike(Dict(a)))
        merge(table, Dict(b))
        return table
    if operator != plain and kind in (LIST, DICT, SET):
        refuse(a)
    if plain == MUL and is_small(x_number | y_number):
        items, times = b if x_number else a, untag(x_number | y_number)
        if kind_of(items) in (LIST, TUPLE):
            return repeated(Sequence(items), times)
        if kind_of(items) in (STR, BYTES):
            return repeated_text(Text(items), times)
    if kind == DICT and other_kind == DICT:
        refuse(a)
    return ask(plain, a, b)


def by_methods(a: Value, b: Value, plain: int, operator: int) -> Value:
    result, own, reflection = NOT_IMPLEMENTED, method_of(a, plain), MISSING
    if own:
        expect_no_heir(b)
    if operator != plain and method_of(a, operator):
        result = call_special(operator, a, b, MISSING)
    if result == NOT_IMPLEMENTED and class_of(a) != class_of(b):
        reflection = method_of(b, REFLECTED + plain)
        if reflection and derives(b, a) and reflection != member(a, REFLECTED + plain):
            result, reflection = call_special(REFLECTED + plain, b, a, MISSING), MISSING
    if result == NOT_IMPLEMENTED and own:
        result = call_special(plain, a, b, MISSING)
    if result == NOT_IMPLEMENTED and reflection:
        if is_kind(a, OPAQUE):
            return ask(plain, a, b)
        result = call_special(REFLECTED + plain, b, a, MISSING)
    return result


@inline
def method_of(value: Value, name: int) -> Value:
    return member(value, name) if kind_of(value) in (INSTANCE, TUPLE, DICT, VIEW) else MISSING


def set_operation(a: Set, b: Set, operator: int, is_in_place: bool) -> Value:
    if not is_in_place:
        if operator in (AND, OR):
            return intersection(a, b) if operator == AND else union(a, b)
        return difference(a, b) if operator == SUB else symmetric_difference(a, b)
    if operator == AND:
        keep_common(a, b)
    elif operator == OR:
        add_set(a, b)
    elif operator == SUB:
        discard_all(a, b)
    else:
        toggle_all(a, b)
    return a


@inline
def negate(value: Value) -> Value:
    if is_small(value) and value != tag(-(2**62)):
        return 2 - value
    return unary(value, special("__neg__"))


@inline
def invert(value: Value) -> Value:
    return -value if is_small(value) else unary(value, special("__invert__"))


@stands_for("abs", "_operator.abs")
@inline
def absolute(value: Value, /) -> Value:
    if is_small(value) and value != tag(-(2**62)):
        return tag(abs(untag(value)))
    return unary(value, special("__abs__"))


@rare
def unary(value: Value, name: int) -> Value:
    if method_of(value, name):
        return call_special(name, value, MISSING, MISSING)
    if is_float(value) and name in (special("__neg__"), special("__abs__")):
        return from_float(-float_in(value) if name == special("__neg__") else abs(float_in(value)))
    if is_int(value) and name in (special("__neg__"), special("__invert__")):
        return int_operation(SUB, tag(0 if name == special("__neg__") else -1), value)
    return ask(name, value, MISSING)
