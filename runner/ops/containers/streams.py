"""Iterables that hand out their items in turn, and going through an iterable of any kind."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from runner.ir.builder import Term
from runner.ir.types import Container, Family, Range, Static, Text, Tuple
from runner.ops.containers import sequences
from runner.ops.protocols import ops_of, truth, walk_of
from runner.ops.spaces import Unsupported
from runner.ops.table import operation
from runner.ops.values import Context, SecondClass, Value, Walk, integer, known, present, tuple_of
from runner.reasons import Why

Body = Callable[[Value], object]
_MOST_UNROLLED = 12


@dataclass(frozen=True, eq=False)
class Stream(SecondClass):
    """An iterable whose items may take the user's code to compute."""

    run: Callable[[Body], None]
    """Lowers the body, at most once, inside the loops that give the items."""
    unrolled: Callable[[], Iterator[Value] | None] = lambda: None
    """The items, each lowered when it is taken, if their number is a small constant."""

    def __str__(self) -> str:
        return "an iterator"


def as_stream(value: Value) -> Stream | None:
    held = value.type.value if isinstance(value.type, Static) else None
    return held if isinstance(held, Stream) else None


def stream_of(b: Context, value: Value) -> Stream:
    return as_stream(value) or _along(b, walk_of(b, value))


def _along(b: Context, walk: Walk) -> Stream:
    def unrolled() -> Iterator[Value] | None:
        count = walk.length().constant
        if count is None or count > _MOST_UNROLLED:
            return None
        return (walk.item(b.term(at)) for at in range(int(count)))

    return Stream(partial(b.each, walk), unrolled)


def drained(b: Context, value: Value, *, any_order: bool = False) -> Stream:
    """The items, for a consumer that runs none of the user's code between them."""
    value = present(b, value)
    return as_stream(value) or _along(b, ops_of(value).drain(b, value, any_order=any_order))


def collected(b: Context, items: Stream, maker: type = list) -> Value:
    with b.apart("collected"):
        made = sequences.new_container(b, Family.LIST, maker)
    items.run(partial(sequences.append, b, made))
    return made


def _as_it_is_now(b: Context, value: Value) -> Walk:
    """The items, safe from whatever the loop goes on to do to the iterable."""
    match value.type:
        case Range() | Text() | Tuple():
            pass
        case Container(_, space) if not (b.spaces[space].written or b.spaces[space].maker is deque):
            pass
        case _:
            value = collected(b, drained(b, value))
    walk = walk_of(b, value)
    return Walk(walk.length, walk.item)


@operation(map, "map", iterates=True)
def _map(b: Context, function: Value, iterable: Value, /) -> Value:
    source = stream_of(b, iterable)

    def run(body: Body) -> None:
        source.run(lambda item: body(b.apply(function, item)))

    def unrolled() -> Iterator[Value] | None:
        items = source.unrolled()
        return items and (b.apply(function, item) for item in items)

    return Value(Static(Stream(run, unrolled)))


@operation(filter, "filter", iterates=True)
def _filter(b: Context, function: Value, iterable: Value, /) -> Value:
    source = stream_of(b, iterable)

    def offer(body: Body, item: Value) -> None:
        verdict = item if function == b.constant(None) else b.apply(function, item)
        b.only_if(truth(b, verdict), lambda: body(item))

    return Value(Static(Stream(lambda body: source.run(partial(offer, body)))))


def _small_count(name: str, value: Value) -> int:
    count = known(value)
    if not isinstance(count, int) or not 0 < count <= _MOST_UNROLLED:
        raise Unsupported(Why.NOT_CONSTANT(name, f"1 to {_MOST_UNROLLED} items"))
    return count


@operation(itertools.product, "itertools.product", iterates=True, keywords="repeat")
def _product(b: Context, first: Value, /, *rest: Value, repeat: Value | None = None) -> Value:
    pools = [_as_it_is_now(b, value) for value in (first, *rest)]
    pools *= _small_count("product", repeat) if repeat else 1

    def nest(chosen: Sequence[Value], body: Body) -> None:
        if len(chosen) == len(pools):
            body(tuple_of(chosen))
        else:
            b.each(pools[len(chosen)], lambda item: nest([*chosen, item], body))

    return Value(Static(Stream(partial(nest, []))))


@operation(itertools.combinations, "itertools.combinations", iterates=True)
def _combinations(b: Context, iterable: Value, size: Value, /) -> Value:
    pool, count = _as_it_is_now(b, iterable), _small_count("combinations", size)

    def nest(chosen: Sequence[Value], first: Term, body: Body) -> None:
        if len(chosen) == count:
            body(tuple_of(chosen))
            return
        left = (pool.length() - first - (count - 1 - len(chosen))).op("max", 0)
        b.each(
            Walk(lambda: left, lambda at: integer(first + at)),
            lambda at: nest([*chosen, pool.item(at.term)], at.term + 1, body),
        )

    return Value(Static(Stream(partial(nest, [], b.term(0)))))
