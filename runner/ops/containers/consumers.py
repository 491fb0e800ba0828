"""The builtins that use up an iterable."""

import math
import operator
import sys
from collections import Counter, deque
from functools import partial, reduce

from runner.ir.builder import Term
from runner.ir.types import (
    BOOL,
    FLOAT,
    FLOAT64,
    INT,
    NONE,
    REAL,
    Family,
    Optional,
    Tuple,
)
from runner.ops.comparisons import better, compare
from runner.ops.containers import sequences, tables
from runner.ops.containers.streams import collected, drained, stream_of
from runner.ops.numbers.arithmetic import BY_SYMBOL, binary
from runner.ops.numbers.classes import as_float, number
from runner.ops.protocols import Comparison, truth
from runner.ops.spaces import Unsupported
from runner.ops.table import operation
from runner.ops.values import (
    Context,
    Value,
    boolean,
    choose,
    is_a,
    known,
    present,
    refuse,
    tag,
    tuple_of,
)
from runner.reasons import Why

_COMPENSATES = sys.version_info >= (3, 12)
_COMPENSATES_INTS = sys.version_info >= (3, 14)
_add, _multiply = (partial(binary, BY_SYMBOL[symbol]) for symbol in "+*")


class _Compensation:
    """What `sum` keeps of the rounding errors, once its total is one of Python's floats."""

    def __init__(self, b: Context) -> None:
        self._b = b
        self._lost = b.variable(0.0, "lost")
        self._used = False

    def note(self, total: Value, item: Value, new: Value) -> None:
        b, types = self._b, [number(self._b, value)[1] for value in (total, item)]
        counted = {FLOAT, INT, BOOL} if _COMPENSATES_INTS else {FLOAT}
        if not (_COMPENSATES and FLOAT in types[0].classes and counted & types[1].classes):
            return
        if types[1].numpy or types[1].unsigned:
            raise refuse("sum", item)
        self._used = True
        x, y = total.term, as_float(b, item)
        error = (abs(x) >= abs(y)).choose((x - new.term) + y, (y - new.term) + x)
        applies = tag(b, total).eq(FLOAT.tag)
        if not _COMPENSATES_INTS:
            applies &= tag(b, item).eq(FLOAT.tag)
        self._lost.set(applies.choose(self._lost + error, self._lost))

    def settle(self, total: Value) -> Value:
        if not self._used:
            return total
        matters = self._lost.ne(0.0) & self._lost.op("finite")
        term = matters.choose(total.term + self._lost, total.term)
        return Value(total.type, (term, *total.words[1:]))


@operation(sum, "sum", iterates=True, keywords="start")
def _sum(b: Context, iterable: Value, /, start: Value | None = None) -> Value:
    first, type_ = number(b, start or b.constant(0))
    if not (type_.numpy or type_.classes <= {INT, FLOAT}) or type_.unsigned:
        raise refuse("a sum from a start", first)
    # Floats are added to a bare float, so that no round has to ask whether it is the first.
    bare = first.type == REAL or known(first) == 0
    floating, any_item = b.variable(as_float(b, first)), b.variable(False)
    compensation, float_types = _Compensation(b), []

    def add(item: Value) -> None:
        item, item_type = number(b, item)
        if bare and item_type.only in (FLOAT, FLOAT64):
            float_types.append(item_type)
            new = _add(b, old := Value(item_type, (floating,)), item)
            compensation.note(old, item, new)
            floating.set(new.term)
            any_item.set(True)
        else:
            total.set(new := _add(b, old := total.get(), item))
            compensation.note(old, item, new)

    with b.cell(first) as total:
        drained(b, iterable).run(add)
        if not float_types:
            return compensation.settle(total.get())
    return choose(b, any_item, compensation.settle(Value(float_types[0], (floating,))), first)


@operation(math.prod, "math.prod", iterates=True, keywords="start")
def _prod(b: Context, iterable: Value, /, *, start: Value | None = None) -> Value:
    with b.cell(start or b.constant(1)) as product:
        drained(b, iterable).run(lambda item: product.set(_multiply(b, product.get(), item)))
        return product.get()


def _extreme(
    how: Comparison,
    b: Context,
    first: Value,
    /,
    *rest: Value,
    key: Value | None = None,
    default: Value | None = None,
) -> Value:
    if rest and default:
        raise Unsupported(Why.MISMATCH("min or max"))
    iterable = tuple_of([first, *rest]) if rest else first
    key = None if key and key.type == NONE else key
    if isinstance(type_ := iterable.type, Tuple) and type_.items and not key:
        return reduce(partial(better, how, b), iterable.items)

    def consider(item: Value) -> None:
        new, held = tuple_of([item, b.apply(key, item)] if key else [item]), best.get()
        if isinstance(held.type, Optional):
            old, wins = held.inner, b.variable(True)
            with b.when(held.term):
                wins.set(compare(how, b, new.items[-1], old.items[-1]).term)
            new = choose(b, wins, new, old)
        best.set(new)

    with b.cell(b.constant(None)) as best:
        (stream_of(b, iterable) if key else drained(b, iterable, any_order=True)).run(consider)
        found = best.get()
    if not isinstance(found.type, Optional):
        raise Unsupported(Why.OPERANDS("min or max", "no items"))
    if default is None:
        return present(b, found).items[0]
    return choose(b, found.term, found.inner.items[0], default)


operation(min, "min", iterates=True, keywords="key default")(partial(_extreme, operator.lt))
operation(max, "max", iterates=True, keywords="key default")(partial(_extreme, operator.gt))


def _finds(b: Context, iterable: Value, *, wanted: bool) -> Term:
    found = b.variable(False)

    def look(item: Value) -> None:
        found.set(truth(b, item) if wanted else ~truth(b, item))
        b.only_if(found, leave)

    with b.way_out() as leave:
        drained(b, iterable, any_order=True).run(look)
    return found


@operation(any, "any", iterates=True)
def _any(b: Context, iterable: Value, /) -> Value:
    return boolean(_finds(b, iterable, wanted=True))


@operation(all, "all", iterates=True)
def _all(b: Context, iterable: Value, /) -> Value:
    return boolean(~_finds(b, iterable, wanted=False))


def _sequence(maker: type, b: Context, iterable: Value | None = None, /) -> Value:
    if iterable is None:
        return sequences.new_container(b, Family.LIST, maker)
    return collected(b, drained(b, iterable), maker)


operation(list, "list", iterates=True)(partial(_sequence, list))
operation(deque, "collections.deque", iterates=True)(partial(_sequence, deque))


@operation(tuple, "tuple", iterates=True)
def _tuple(b: Context, iterable: Value, /) -> Value:
    if (items := drained(b, iterable).unrolled()) is None:
        raise Unsupported(Why.CONSTRUCT("a tuple whose length is not a small constant"))
    return tuple_of([*items])


@operation(set, "set", iterates=True)
def _set(b: Context, iterable: Value | None = None, /) -> Value:
    made = tables.set_of(b, [])
    if iterable:
        is_table = any(is_a(f, present(b, iterable)) for f in (Family.SET, Family.DICT))
        if is_table:  # Python sizes the set beforehand, which changes its order.
            tables.give_up_order(b, made)
        drained(b, iterable, any_order=True).run(partial(tables.add, b, made))
    return made


@operation(dict, "dict", iterates=True)
def make_dict(b: Context, iterable: Value | None = None, /) -> Value:
    made = tables.new_dict(b)

    def enter(pair: Value) -> None:
        if not isinstance(pair.type, Tuple) or len(pair.items) != 2:
            raise refuse("an entry", pair)
        tables.set_item(b, made, *pair.items)

    if iterable and is_a(Family.DICT, source := present(b, iterable)):
        drained(b, source).run(lambda key: enter(tuple_of([key, tables.get_item(b, source, key)])))
    elif iterable:
        drained(b, iterable).run(enter)
    return made


@operation(Counter, "collections.Counter", iterates=True)
def _counter(b: Context, iterable: Value | None = None, /) -> Value:
    made = sequences.new_container(b, Family.DICT, Counter)

    def count(key: Value) -> None:
        tables.set_item(b, made, key, _add(b, tables.get_item(b, made, key), b.constant(1)))

    if iterable and is_a(Family.DICT, present(b, iterable)):
        raise refuse("a Counter", iterable)
    if iterable:
        drained(b, iterable).run(count)
    return made
