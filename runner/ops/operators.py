"""The operators, each sent to the kind of its operands: numbers, sequences or rows of arrays."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from runner.ir.types import Container, Number, Tuple
from runner.ops.containers import lists, sequences
from runner.ops.numbers.arithmetic import BY_SYMBOL, OPERATORS, Operator, binary, negative
from runner.ops.numbers.classes import as_index
from runner.ops.numpy import vectors
from runner.ops.protocols import item_at, length
from runner.ops.table import OPERATIONS, operation
from runner.ops.values import Context, Value, known, present, refuse, tuple_of

_ON_ROWS = {BY_SYMBOL[symbol].function: BY_SYMBOL[symbol] for symbol in "+-*/"}


def _binary(op: Operator, b: Context, left: Value, right: Value) -> Value:
    left, right = present(b, left), present(b, right)
    if vectors.is_array(left) or vectors.is_array(right):
        if op.symbol == "**" and type(known(right)) is int and known(right) == 2:
            op, right = BY_SYMBOL["*"], left
        if op.function not in _ON_ROWS:
            raise refuse(op.symbol, left, right)
        return vectors.elementwise(b, partial(binary, op, b), left, right)
    match op.symbol, left.type, right.type:
        case "+", Tuple(), Tuple():
            return tuple_of([*left.items, *right.items])
        case "+", _, _ if sequences.is_list(b, left) and sequences.is_list(b, right):
            lists.extend(b, made := lists.copy(b, left), right)
            return made
        case "*", _, Number(numpy=False) if sequences.is_list(b, left):
            made = sequences.list_of(b, [])
            with b.count(as_index(b, right)), b.count(length(b, left)) as at:
                sequences.append(b, made, item_at(b, left, at))
            return made
    return binary(op, b, left, right)


for _op in OPERATORS:
    operation(_op.function, f"a {_op.symbol} b")(partial(_binary, _op))


@operation(operator.neg, "-a")
def _negative(b: Context, value: Value) -> Value:
    if vectors.is_array(value):
        return vectors.elementwise(b, partial(negative, b), value)
    return negative(b, value)


def in_place(b: Context, function: Callable[..., Any], left: Value, right: Value) -> Value:
    """`left += right` and its like."""
    left, right = present(b, left), present(b, right)
    if vectors.is_array(left) and function in _ON_ROWS:
        vectors.update(b, partial(binary, _ON_ROWS[function], b), left, right)
    elif sequences.is_list(b, left) and function is operator.add and not vectors.is_array(right):
        lists.extend(b, left, right)
    elif isinstance(left.type, Container) or vectors.is_array(left) or function not in OPERATIONS:
        raise refuse(f"{function.__name__} in place", left, right)
    else:
        return OPERATIONS[function].lower(b, left, right)
    return left
