"""Truth, equality, order and identity, for values of any kind."""

from collections import Counter, OrderedDict

from runner.managed.runtime.control import (
    ascend,
    descend_through_c,
    halt,
    object_in,
    refuse,
)
from runner.managed.runtime.dicts import table_of
from runner.managed.runtime.finding import entry_at, find
from runner.managed.runtime.forward import ask, call_special
from runner.managed.runtime.layout import (
    BIG,
    BOXED,
    BYTES,
    CLASS,
    DEQUE,
    DICT,
    FALSE,
    FUNCTION,
    INSTANCE,
    LIST,
    MISSING,
    NONE,
    NOT_IMPLEMENTED,
    OPAQUE,
    RANGE,
    SET,
    STR,
    TRUE,
    TUPLE,
    VIEW,
    Dict,
    Range,
    Ring,
    Sequence,
    Set,
    Sized,
    Text,
    as_bool,
    class_in,
    class_of,
    decoded,
    float_in,
    is_float,
    is_flonum,
    is_kind,
    is_object,
    is_sequence,
    is_small,
    kind_of,
    tag,
    untag,
)
from runner.managed.runtime.moments import order_of_moments
from runner.managed.runtime.numbers import (
    UNDECIDED,
    UNORDERED,
    as_number,
    order_of_numbers,
)
from runner.managed.runtime.sequences import steps_between
from runner.managed.runtime.sets import is_within
from runner.managed.runtime.state import (
    INT_LIKE,
    UNCHANGING,
    YES,
    flags_of,
    is_imported,
    member,
    state,
)
from runner.managed.runtime.strings import order_of_texts, same_text
from runner.managed.runtime.subset import Value, apart, below, inline, rare
from runner.managed.runtime.vocabulary import (
    EQ,
    GE,
    GT,
    LE,
    LT,
    NE,
    Halt,
    helper,
    number_of,
    special,
)

_UNTOLD = -(2**63)


@inline
def range_size(numbers: Range) -> int:
    return steps_between(untag(numbers.start), untag(numbers.stop), untag(numbers.step))


def size_from_method(value: Value) -> int:
    size = call_special(special("__len__"), value, MISSING, MISSING)
    if not is_small(size) or size < 0:
        refuse(size)
    return untag(size)


@inline
def is_true(value: Value) -> bool:
    if not is_object(value) and not is_flonum(value):
        return value not in (FALSE, NONE, tag(0))
    if is_object(value) and kind_of(value) <= SET:
        return Sized(value).size != 0
    return truth(value)


def truth(value: Value) -> bool:
    return Ring(value).count != tag(0) if is_kind(value, DEQUE) else other_truth(value)


@apart
def other_truth(value: Value) -> bool:
    kind = kind_of(value)
    if (
        kind == INSTANCE
        and not flags_of(value) & INT_LIKE
        and not member(value, special("__bool__")) | member(value, special("__len__"))
    ):
        return True
    if is_float(value):
        return float_in(value) != 0.0
    if kind <= SET:
        return Sized(value).size != 0 if kind else value not in (FALSE, NONE, tag(0))
    if kind == VIEW:
        return table_of(value).size != 0
    if kind == RANGE:
        return range_size(Range(value)) != 0
    if kind == OPAQUE:
        return ask(helper(bool), value, MISSING) == TRUE
    if member(value, special("__bool__")):
        answer = call_special(special("__bool__"), value, MISSING, MISSING)
        if answer not in (TRUE, FALSE):
            refuse(answer)
        return answer == TRUE
    if member(value, special("__len__")):
        return size_from_method(value) != 0
    return as_number(value) != tag(0)


@inline
def satisfies(operator: int, order: int) -> bool:
    if operator in (EQ, NE):
        return (order == 0) == (operator == EQ)
    if operator in (LT, LE):
        return order < 0 or (order == 0 and operator == LE)
    return order > 0 or (order == 0 and operator == GE)


@inline
def floats_satisfy(operator: int, x: float, y: float) -> bool:
    """Bits in the order of the operators say which of them hold."""
    holding = int(x < y) | int(x <= y) << 1 | int(x == y) << 2 | int(x != y) << 3
    return (holding | int(x >= y) << 4 | int(x > y) << 5) >> operator - LT & 1 != 0


def equal(a: Value, b: Value) -> bool:
    if is_small(a & b):
        return a == b
    if is_flonum(a) and is_flonum(b) and a != b:
        return decoded(a) == decoded(b)
    if a != b and is_object(a | b) and kind_of(a) == kind_of(b) and kind_of(a) in (STR, TUPLE):
        return same_parts(a, b)
    if a == b and not is_flonum(a):
        return True
    return equal_otherwise(a, b)


@rare
def equal_otherwise(a: Value, b: Value) -> bool:
    if a == b and float_in(a) != float_in(a):
        halt(Halt.IDENTITY, 0)
    return a == b or is_true(compare(EQ, a, b))


@inline
def same_parts(a: Value, b: Value) -> bool:
    """For two strings or two tuples."""
    if kind_of(a) == STR:
        return same_text(Text(a), Text(b))
    x, y = Sequence(a), Sequence(b)
    for at in range(x.size if x.size == y.size else 0):
        first, second = x.items[at], y.items[at]
        if is_small(first & second):
            if first != second:
                return False
        elif is_kind(first, STR) and is_kind(second, STR):
            if first != second and not same_text(Text(first), Text(second)):
                return False
        elif first != second or is_flonum(first):
            break
        if at + 1 == x.size:
            return True
    return same_items(x, y)


@inline
def first_difference(a: Sequence, b: Sequence) -> int:
    at = 0
    while at < min(a.size, b.size):
        x, y = a.items[at], b.items[at]
        if x != y if is_small(x & y) else not equal_inside(x, y):
            break
        at += 1
    return at


def equal_inside(a: Value, b: Value) -> bool:
    if is_flonum(a) and is_flonum(b) and a != b:
        return decoded(a) == decoded(b)
    depth = descend_through_c(0)
    result = equal(a, b)
    ascend(depth)
    return result


@rare
def same_items(a: Sequence, b: Sequence) -> bool:
    if a.size != b.size and kind_of(a) == LIST:
        return False
    return first_difference(a, b) == a.size == b.size


def same_entries(a: Dict, b: Dict) -> bool:
    for number in range(a.first, a.used if a.size == b.size else 0):
        entry = entry_at(a, number)
        if entry.key:
            other = find(b, entry.key, entry.hash)
            if not (other and equal_inside(entry.value, other.value)):
                return False
    return a.size == b.size


def compare_containers(operator: int, a: Value, b: Value) -> Value:
    kind, is_equality = kind_of(a), operator in (EQ, NE)
    if kind in (STR, BYTES):
        if is_equality:
            return as_bool(same_text(Text(a), Text(b)) == (operator == EQ))
        return as_bool(satisfies(operator, order_of_texts(Text(a), Text(b))))
    if kind == SET:
        small, large = Set(b if operator > NE else a), Set(a if operator > NE else b)
        if is_equality:
            return as_bool(
                (small.size == large.size and is_within(small, large)) == (operator == EQ)
            )
        is_smaller = small.size < large.size or operator in (LE, GE)
        return as_bool(is_smaller and is_within(small, large))
    if kind == DICT:
        is_special = class_in(a) in (number_of(Counter), number_of(OrderedDict))
        if not is_equality or (is_special and class_in(a) == class_in(b)):
            return ask(operator, a, b)
        return as_bool(same_entries(Dict(a), Dict(b)) == (operator == EQ))
    x, y = Sequence(a), Sequence(b)
    if is_equality:
        return as_bool(same_items(x, y) == (operator == EQ))
    at = first_difference(x, y)
    if at < min(x.size, y.size):
        return compare(operator, x.items[at], y.items[at])
    return as_bool(satisfies(operator, x.size - y.size))


def by_method(operator: int, a: Value, b: Value) -> Value:
    if kind_of(a) in (INSTANCE, TUPLE):
        if member(a, operator):
            return call_special(operator, a, b, MISSING)
        if operator == NE and member(a, EQ):
            answer = call_special(EQ, a, b, MISSING)
            return answer if answer == NOT_IMPLEMENTED else as_bool(not is_true(answer))
    return NOT_IMPLEMENTED


@inline
def derives(value: Value, other: Value) -> bool:
    """Whether the value's class is a proper subclass of the other's."""
    own, base = class_of(value), class_of(other)
    return own != base and state.subclasses[base * state.class_count + own] == YES


@inline
def compares_by_identity(a: Value, b: Value) -> bool:
    return class_in(a) == class_in(b) and not (member(a, EQ) or flags_of(a) & INT_LIKE)


@rare
def compare(operator: int, a: Value, b: Value) -> Value:
    if is_flonum(a) and is_flonum(b):
        return as_bool(floats_satisfy(operator, decoded(a), decoded(b)))
    kind, other_kind = kind_of(a), kind_of(b)
    if kind == OPAQUE and (order := order_of_moments(a, b)) != UNDECIDED:
        return as_bool(satisfies(operator, order))
    if kind == other_kind and 0 < kind <= SET:
        return compare_containers(operator, a, b)
    if kind == INSTANCE == other_kind and operator == EQ and compares_by_identity(a, b):
        return as_bool(a == b)
    if INSTANCE in (kind, other_kind) and OPAQUE not in (kind, other_kind):
        reflection = operator if operator in (EQ, NE) else LT + GT - operator
        goes_first = derives(b, a)
        answer = by_method(reflection, b, a) if goes_first else NOT_IMPLEMENTED
        if answer == NOT_IMPLEMENTED:
            answer = by_method(operator, a, b)
        if answer == NOT_IMPLEMENTED and not goes_first:
            answer = by_method(reflection, b, a)
        if answer != NOT_IMPLEMENTED:
            return answer
    if (x := as_number(a)) and (y := as_number(b)):
        order = order_of_numbers(x, y)
        if order == UNDECIDED:
            return ask(operator, x, y)
        return as_bool(operator == NE if order == UNORDERED else satisfies(operator, order))
    if operator in (EQ, NE) and has_plain_equality(kind) and has_plain_equality(other_kind):
        return as_bool((a == b) == (operator == EQ))
    return ask(operator, a, b)


@inline
def has_plain_equality(kind: int) -> bool:
    return kind <= INSTANCE or kind in (FUNCTION, CLASS)


@inline
def plain_difference(a: Value, b: Value) -> int:
    """Its sign is the order of two ints or two floats. It is `_UNTOLD` for any others."""
    if is_small(a & b):
        return untag(a) - untag(b)
    if is_flonum(a) and is_flonum(b) and (x := decoded(a)) == x and (y := decoded(b)) == y:
        return int(x > y) - int(x < y)
    return _UNTOLD


def less(a: Value, b: Value) -> bool:
    """The usual cases call nothing, so they save no registers."""
    order = plain_difference(a, b)
    if order != _UNTOLD:
        return order < 0
    if is_sequence(a) and is_kind(b, kind_of(a)):
        for at in range(min(Sequence(a).size, Sequence(b).size)):
            if order := plain_difference(Sequence(a).items[at], Sequence(b).items[at]):
                break
    return order < 0 if order not in (0, _UNTOLD) else less_otherwise(a, b)


@apart
def less_otherwise(a: Value, b: Value) -> bool:
    if is_kind(a, STR) and is_kind(b, STR):
        return order_of_texts(Text(a), Text(b)) < 0
    if is_kind(a, INSTANCE) and is_object(b) and class_in(a) == class_in(b) and member(a, LT):
        answer = call_special(LT, a, b, MISSING)
        if answer == NOT_IMPLEMENTED:
            refuse(a)
        return is_true(answer)
    return is_true(compare(LT, a, b))


@inline
def identical(a: Value, b: Value) -> bool:
    if is_object(a) and kind_of(a) in (INSTANCE, LIST) and not flags_of(a) & UNCHANGING:
        return a == b
    return identical_slowly(a, b)


@rare
def identical_slowly(a: Value, b: Value) -> bool:
    """Whether two equal numbers or strings are one object is up to CPython."""
    kind = kind_of(a)
    if is_float(a) and is_float(b):
        if not (float_in(a) < float_in(b) or float_in(a) > float_in(b)):
            halt(Halt.IDENTITY, 0)
    elif is_small(a):
        if a == b and not below(untag(a) + 5, 262):
            halt(Halt.IDENTITY, 0)
    elif kind == INSTANCE:  # CPython may keep one for both, as `re.compile` does.
        is_sure = a == b or not is_kind(b, INSTANCE) or (is_imported(a) and is_imported(b))
        if not is_sure and class_in(a) == class_in(b) and equal(a, b):
            halt(Halt.IDENTITY, 0)
    elif kind == kind_of(b) and kind not in (0, LIST, DICT, FUNCTION, CLASS):
        if kind == OPAQUE:
            return object_in(a) == object_in(b)
        is_constant = kind in (TUPLE, STR, BYTES, BIG, BOXED)
        is_sure = (a == b and kind == TUPLE) or (is_imported(a) and is_imported(b))
        if is_constant and not is_sure and equal(a, b):
            halt(Halt.IDENTITY, 0)
    return a == b
