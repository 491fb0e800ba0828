"""Lists and tuples, and the positions that an index or a slice means."""

from runner.managed.marks import stands_for
from runner.managed.runtime.control import halt, refuse
from runner.managed.runtime.forward import call_special, equal, fail, ring_items
from runner.managed.runtime.heap import allocate
from runner.managed.runtime.layout import (
    DEQUE,
    FALSE,
    INSTANCE,
    LARGEST_SMALL,
    LIST_HEAD,
    MISSING,
    NONE,
    STR,
    TRUE,
    TUPLE_HEAD,
    Class,
    List,
    Ring,
    Sequence,
    Text,
    extra_of,
    is_kind,
    is_sequence,
    is_small,
    kind_of,
    set_extra,
    tag,
    untag,
)
from runner.managed.runtime.libc import memcpy, memmove, memset
from runner.managed.runtime.state import INT_LIKE, flags_of, member, traits_of
from runner.managed.runtime.subset import (
    WORD,
    Struct,
    Value,
    Words,
    below,
    each,
    inline,
    rare,
    size_of,
)
from runner.managed.runtime.vocabulary import Halt, number_of, special

MOST_ITEMS = 2**30
ENUM_VALUE, ENUM_NAME = 1, 2
"""The words of an enum's member."""


class Span(Struct):
    start: int
    step: int
    count: int


@inline
def new_sequence(head: int, size: int, capacity: int) -> Sequence:
    sequence = Sequence(allocate(size_of(Sequence) + capacity * WORD))
    sequence.head, sequence.size = head | capacity << 32, size
    sequence.items = Words(sequence + size_of(Sequence))
    return sequence


def sized(head: int, size: int) -> Sequence:
    if size > MOST_ITEMS:
        halt(Halt.MEMORY, 0)
    return new_sequence(head, size, size | 1)


def new_list() -> List:
    return List(new_sequence(LIST_HEAD, 0, 5))


def pair(first: Value, second: Value) -> Value:
    result = new_sequence(TUPLE_HEAD, 2, 2)
    result.items[0], result.items[1] = first, second
    return result


def copy_of(head: int, items: int, size: int) -> Sequence:
    result = sized(head, size)
    memcpy(result.items, items, size * WORD)
    return result


@inline
def plain_head(sequence: Sequence) -> int:
    return LIST_HEAD if sequence.head & 0xFF == LIST_HEAD & 0xFF else TUPLE_HEAD


@rare
def make_room(list_: List, size: int) -> None:
    if size > MOST_ITEMS:
        halt(Halt.MEMORY, 0)
    if size > extra_of(list_):
        capacity = max(size, min(2 * list_.size + 4, MOST_ITEMS))
        # The spare word in front is for compiled loops, which may point just before the items.
        items = Words(allocate(WORD + capacity * WORD) + WORD)
        memcpy(items, list_.items, list_.size * WORD)
        list_.items = items
        set_extra(list_, capacity)


@stands_for("list.append")
@inline
def append(list_: List, item: Value, /) -> None:
    size = list_.size
    if size == extra_of(list_):
        make_room(list_, size + 1)
    list_.items[size] = item
    list_.size = size + 1


@stands_for("list.extend")
def extend(list_: List, iterable: Value, /) -> None:
    if not is_sequence(iterable):
        for item in each(iterable):
            append(list_, item)
        return
    count = Sequence(iterable).size
    make_room(list_, list_.size + count)
    memcpy(list_.items + list_.size * WORD, Sequence(iterable).items, count * WORD)
    list_.size += count


def list_of(iterable: Value) -> List:
    if is_sequence(iterable):
        return List(copy_of(LIST_HEAD, Sequence(iterable).items, Sequence(iterable).size))
    if is_kind(iterable, DEQUE):
        return List(ring_items(Ring(iterable), LIST_HEAD, untag(Ring(iterable).count)))
    result = new_list()
    extend(result, iterable)
    return result


def sequence_of(iterable: Value) -> Sequence:
    return Sequence(iterable) if is_sequence(iterable) else list_of(iterable)


def tuple_of(iterable: Value) -> Value:
    if is_sequence(iterable) and Sequence(iterable).head & 0xFFFFFFFF == TUPLE_HEAD:
        return iterable
    if is_kind(iterable, DEQUE):
        return ring_items(Ring(iterable), TUPLE_HEAD, untag(Ring(iterable).count))
    items = sequence_of(iterable)
    return copy_of(TUPLE_HEAD, items.items, items.size)


def retyped_tuple(class_: Class, items: Sequence) -> Value:
    return copy_of(traits_of(untag(class_.number)).head, items.items, items.size)


@inline
def as_index(value: Value) -> int:
    return untag(value) if is_small(value) else other_index(value)


@rare
def other_index(value: Value) -> int:
    if value in (TRUE, FALSE):
        return int(value == TRUE)
    result = value
    if is_kind(value, INSTANCE) and flags_of(value) & INT_LIKE:
        result = Words(value)[ENUM_VALUE]
    elif is_kind(value, INSTANCE) and member(value, special("__index__")):
        result = call_special(special("__index__"), value, MISSING, MISSING)
    if not is_small(result):
        refuse(value)
    return untag(result)


@inline
def position_in(index: int, size: int) -> int:
    position = index + size if index < 0 else index
    if not below(position, size):
        fail(number_of(IndexError), MISSING)
    return position


@inline
def clamped(index: int, size: int, least: int, most: int) -> int:
    return max(index + size, least) if index < 0 else min(index, most)


def measure(span: Span, size: int, start: Value, stop: Value, stride: Value) -> Span:
    step = span.step = 1 if stride == NONE else as_index(stride)
    if not step:
        refuse(stride)
    least, most = -int(step < 0), size - int(step < 0)
    first, last = least if step > 0 else most, most if step > 0 else least
    if start != NONE:
        first = clamped(as_index(start), size, least, most)
    if stop != NONE:
        last = clamped(as_index(stop), size, least, most)
    span.start, span.count = first, steps_between(first, last, step)
    return span


@inline
def steps_between(start: int, stop: int, step: int) -> int:
    distance = stop - start if step > 0 else start - stop
    if distance <= 0:
        return 0
    return distance if abs(step) == 1 else (distance - 1) // abs(step) + 1


def part_of_sequence(sequence: Sequence, span: Span) -> Value:
    if span.step == 1 and span.count == sequence.size and plain_head(sequence) == TUPLE_HEAD:
        return tuple_of(sequence)
    result = sized(plain_head(sequence), span.count)
    source, target, step = Words(sequence.items + span.start * WORD), result.items, span.step
    if step == 1:
        memcpy(target, source, span.count * WORD)
    else:
        for at in range(span.count):
            target[at] = source[at * step]
    return result


def splice(list_: List, start: int, removed: int, added: int) -> None:
    """Turn `removed` items into room for `added`."""
    size = list_.size + added - removed
    if size > extra_of(list_):
        make_room(list_, size)
    at, after = list_.items + start * WORD, list_.size - start - removed
    if not start and removed > added and after > 16:
        # Taking from the front, as from a queue, moves nothing.
        memset(at, 0, (removed - added) * WORD)
        list_.items = Words(at + (removed - added) * WORD)
        set_extra(list_, extra_of(list_) - removed + added)
    elif added != removed:
        memmove(at + added * WORD, at + removed * WORD, after * WORD)
        for spare in range(size, list_.size):
            list_.items[spare] = MISSING
    list_.size = size


def replace_part(list_: List, span: Span, items: Sequence) -> None:
    if span.step == 1:
        splice(list_, span.start, span.count, items.size)
        memcpy(list_.items + span.start * WORD, items.items, items.size * WORD)
        return
    if items.size != span.count:
        fail(number_of(ValueError), MISSING)
    for at in range(span.count):
        list_.items[span.start + at * span.step] = items.items[at]


def remove_part(list_: List, span: Span) -> None:
    if span.step == 1:
        splice(list_, span.start, span.count, 0)
        return
    for at in range(span.count):
        list_.items[span.start + at * span.step] = MISSING
    kept = 0
    for at in range(list_.size):
        list_.items[kept] = list_.items[at]
        kept += int(list_.items[at] != MISSING)
    splice(list_, kept, list_.size - kept, 0)


def chained(a: Sequence, b: Sequence) -> Value:
    if plain_head(a) == TUPLE_HEAD and not (a.size and b.size):
        return tuple_of(a if a.size else b)
    result = sized(plain_head(a), a.size + b.size)
    memcpy(result.items, a.items, a.size * WORD)
    memcpy(result.items + a.size * WORD, b.items, b.size * WORD)
    return result


def repeated(sequence: Sequence, times: int) -> Value:
    if times == 1 and plain_head(sequence) == TUPLE_HEAD:
        return tuple_of(sequence)
    size, first = sequence.size, sequence.items
    result = sized(plain_head(sequence), size * max(0, min(times, MOST_ITEMS + 1)))
    items, total = result.items, result.size
    if size == 1:
        item = first[0]
        for at in range(total):
            items[at] = item
    else:
        for at in range(total):
            items[at] = first[at] if at < size else items[at - size]
    return result


@inline
def is_same_item(a: Value, b: Value) -> bool:
    if is_small(a & b):
        return a == b
    if is_kind(a, STR) and is_kind(b, STR) and (a == b or Text(a).size != Text(b).size):
        return a == b
    return equal(a, b)


def locate(sequence: Sequence, item: Value, start: int, stop: int) -> int:
    while start < min(stop, sequence.size):
        other = sequence.items[start]
        if is_same_item(other, item):
            return start
        start += 1
    return -1


@stands_for("list.index", "tuple.index")
def index_in(sequence: Sequence, item: Value, start: int = 0, stop: int = LARGEST_SMALL, /) -> int:
    size = sequence.size
    found = locate(sequence, item, clamped(start, size, 0, size), clamped(stop, size, 0, stop))
    if found < 0:
        fail(number_of(ValueError), MISSING)
    return found


@stands_for("list.count", "tuple.count")
def count_in(sequence: Sequence, item: Value, /) -> int:
    count, at = 0, locate(sequence, item, 0, MOST_ITEMS)
    while at >= 0:
        count, at = count + 1, locate(sequence, item, at + 1, MOST_ITEMS)
    return count


@stands_for("list.pop")
@inline
def pop(list_: List, index: int = -1, /) -> Value:
    last = list_.size - 1
    if index != -1 or last < 0:
        return pop_at(list_, index)
    item = list_.items[last]
    list_.items[last], list_.size = MISSING, last
    return item


def pop_at(list_: List, index: int) -> Value:
    at = position_in(index, list_.size)
    item = list_.items[at]
    splice(list_, at, 1, 0)
    return item


@stands_for("list.insert")
def insert(list_: List, index: int, item: Value, /) -> None:
    at = clamped(index, list_.size, 0, list_.size)
    splice(list_, at, 0, 1)
    list_.items[at] = item


@stands_for("list.remove")
def remove(list_: List, item: Value, /) -> None:
    pop_at(list_, index_in(list_, item, 0, MOST_ITEMS))


@stands_for("list.clear")
def clear_list(list_: List, /) -> None:
    splice(list_, 0, list_.size, 0)


@stands_for("list.copy")
def copy_list(list_: List, /) -> Value:
    return list_of(list_)


@stands_for("list.reverse")
def turn_round(list_: List, /) -> None:
    items, last = list_.items, list_.size - 1
    for at in range(list_.size // 2):
        items[at], items[last - at] = items[last - at], items[at]


@inline
def unpacked(value: Value, count: int) -> Words:
    if is_sequence(value) and Sequence(value).size == count:
        return Sequence(value).items
    return unpacked_slowly(value, count)


def has_scalars(value: Value, count: int) -> bool:
    """Whether it is a sequence of so many numbers and strings, whose methods are all builtin."""
    if not (is_sequence(value) and Sequence(value).size == count):
        return False
    for at in range(count):
        if kind_of(Sequence(value).items[at]) not in (0, STR):
            return False
    return True


@rare
def unpacked_slowly(value: Value, count: int) -> Words:
    items = new_list()
    for item in each(value):
        if items.size == count:
            fail(number_of(ValueError), MISSING)
        append(items, item)
    if items.size < count:
        fail(number_of(ValueError), MISSING)
    return items.items


def unpacked_with_star(value: Value, before: int, after: int) -> Words:
    items = list_of(value)
    starred = items.size - before - after
    if starred < 0:
        fail(number_of(ValueError), MISSING)
    middle = copy_of(LIST_HEAD, items.items + before * WORD, starred)
    splice(items, before, starred, 1)
    items.items[before] = middle
    return items.items


@inline
def as_small(value: Value) -> Value:
    return value if is_small(value) else tag(other_index(value))


@inline
def has_position(sequence: Sequence, position: int) -> bool:
    return position < sequence.size


@inline
def item_at(sequence: Sequence, position: int) -> Value:
    return sequence.items[position]


@inline
def expect_true(holds: bool) -> None:
    if not holds:
        fail(number_of(ValueError), MISSING)


def picked_tuple(pool: Sequence, places: Sequence, size: int) -> Value:
    result = sized(TUPLE_HEAD, size)
    for at in range(size):
        result.items[at] = pool.items[untag(places.items[at])]
    return result


@inline
def expect_item(is_there: bool) -> None:
    if not is_there:
        fail(number_of(IndexError), MISSING)
