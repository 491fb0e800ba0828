"""Going through an iterable by position."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

from runner.ir.builder import Term
from runner.ir.types import Array, Container, Family, Range, Static, Text, Tuple
from runner.ops.containers import sequences, tables
from runner.ops.numbers.classes import as_index
from runner.ops.spaces import Unsupported
from runner.ops.table import method, operation
from runner.ops.values import Context, SecondClass, Value, integer, present, refuse, tuple_of


@dataclass(frozen=True, eq=False)
class Walk(SecondClass):
    """An iterable as a length and an item for each position."""

    length: Callable[[], Term]
    item: Callable[[Term], Value]
    spaces: frozenset[int] = frozenset()
    """If the loop resizes a container of one of these, the length is asked for at each round."""

    def __str__(self) -> str:
        return "an iterator"


def iterator(walk: Walk) -> Value:
    """A value that must be used where it stands, since it does not remember its position."""
    return Value(Static(walk))


def walk_of(b: Context, value: Value) -> Walk:
    value = present(b, value)
    length, item = partial(sequences.length, b, value), partial(sequences.item_at, b, value)
    match value.type:
        case Static(Walk() as walk):
            return walk
        case Range():
            return Walk(length, partial(_range_item, b, value))
        case Tuple(items=()):
            pass
        case Array() | Text() | Tuple():
            return Walk(length, item)
        case Container(Family.LIST, space):
            if (facts := b.spaces[space]).maker is deque and facts.resized:
                raise Unsupported(f"the loop goes through {facts.name}, a deque that it changes")
            return Walk(length, item, frozenset({space}))
        case Container(Family.DICT):
            return _entries(b, value, partial(tables.key_at, b, value))
        case Container(Family.SET, space):
            # Only a set that Python filled is mirrored in the order that Python goes through it.
            if (facts := b.contents(space)).written:
                raise Unsupported(f"the loop goes through {facts.name}, a set that it fills")
            b.spaces.note(space, order_is_read=True)
            return Walk(length, partial(tables.key_at, b, value))
    raise refuse("going through the items", value)


def _range_item(b: Context, value: Value, at: Term) -> Value:
    start, step, count = value.words
    last = start + (count - 1) * step
    if step.constant is None:
        ends = start.op("min", last), start.op("max", last)
    else:
        ends = (start, last) if step.constant > 0 else (last, start)
    return integer((start + at * step).op("within", *ends))


def _entries(b: Context, table: Value, item: Callable[[Term], Value]) -> Walk:
    count = sequences.length(b, table)
    tables.require_order(b, table)

    def unchanged() -> Term:
        b.check(sequences.length(b, table).ne(count))
        return count

    return Walk(unchanged, item, frozenset({sequences.space_of(table)}))


@method(dict, "keys")
def _keys(b: Context, table: Value) -> Value:
    return iterator(walk_of(b, table))


@method(dict, "values")
def _values(b: Context, table: Value) -> Value:
    return iterator(_entries(b, table, partial(tables.value_at, b, table)))


@method(dict, "items")
def _items(b: Context, table: Value) -> Value:
    def item(at: Term) -> Value:
        return tuple_of([tables.key_at(b, table, at), tables.value_at(b, table, at)])

    return iterator(_entries(b, table, item))


@operation(enumerate, "enumerate", iterates=True)
def _enumerate(b: Context, iterable: Value, start: Value | None = None) -> Value:
    walk, first = walk_of(b, iterable), as_index(b, start or b.constant(0))

    def item(at: Term) -> Value:
        return tuple_of([integer(at.op("add", first)), walk.item(at)])

    return iterator(Walk(walk.length, item, walk.spaces))


@operation(zip, "zip", iterates=True)
def _zip(b: Context, first: Value, /, *rest: Value) -> Value:
    walks = [walk_of(b, value) for value in (first, *rest)]
    return iterator(
        Walk(
            lambda: reduce(lambda x, y: x.op("min", y), [walk.length() for walk in walks]),
            lambda at: tuple_of([walk.item(at) for walk in walks]),
            frozenset().union(*(walk.spaces for walk in walks)),
        )
    )


@operation(reversed, "reversed")
def _reversed(b: Context, sequence: Value, /) -> Value:
    if isinstance(sequence.type, Static) or sequences.is_a(Family.SET, sequence):
        raise refuse("reversed", sequence)
    walk = walk_of(b, sequence)
    count = walk.length()

    def length() -> Term:
        b.check(walk.length() < count)
        return count

    return iterator(Walk(length, lambda at: walk.item(count - 1 - at), walk.spaces))
