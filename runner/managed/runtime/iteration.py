"""Going through any value. A cursor is what `opened` gives, and a position that starts at 0.

`advance` gives the next item or `MISSING`, and leaves the next position in the state.
"""

from typing import NoReturn

from runner.managed.marks import stands_for
from runner.managed.runtime.control import (
    JUMP_WORDS,
    Handler,
    close_handler,
    halt,
    open_handler,
    poll,
    refuse,
    throw,
)
from runner.managed.runtime.dicts import table_of
from runner.managed.runtime.finding import entry_at
from runner.managed.runtime.forward import ask, call, call_special
from runner.managed.runtime.heap import new_record
from runner.managed.runtime.instances import ARGUMENTS, blank_instance
from runner.managed.runtime.layout import (
    BYTES,
    CLASS,
    DEQUE,
    DICT,
    FINISHED,
    GENERATOR,
    GENERATOR_HEAD,
    INSTANCE,
    ITERATOR,
    LAZY,
    MISSING,
    NONE,
    OPAQUE,
    RANGE,
    RUNNING,
    SET,
    SPENT,
    STR,
    TUPLE,
    TUPLE_HEAD,
    UNSTARTED,
    VIEW,
    Class,
    Generator,
    Iterator,
    Lazy,
    Range,
    Ring,
    Sequence,
    Set,
    Text,
    class_in,
    head_for,
    is_kind,
    is_sequence,
    kind_of,
    tag,
    untag,
)
from runner.managed.runtime.libc import _setjmp
from runner.managed.runtime.raising import fail_with
from runner.managed.runtime.reflection import is_instance_of
from runner.managed.runtime.rings import place_at
from runner.managed.runtime.sequences import as_small, new_sequence, pair
from runner.managed.runtime.sets import SMALLEST, slot_at
from runner.managed.runtime.state import class_member, classes, member, state
from runner.managed.runtime.strings import character, code_at
from runner.managed.runtime.subset import (
    WORD,
    Value,
    Words,
    apart,
    inline,
    jump,
    pairs_in_use,
    rare,
    scratch,
    size_of,
    trailing_zeros,
)
from runner.managed.runtime.vocabulary import ITEMS, VALUES, Halt, Request, number_of, special

_PLACE = 2**32 - 1
"""The part of a position that counts. The rest tells whether the container has changed."""


@inline
def cursor_on(iterable: Value) -> Value:
    return iterable if is_sequence(iterable) else opened(iterable)


@inline
def waiting_cursor_on(iterable: Value) -> Value:
    return iterable if is_sequence(iterable) else iterator_if_table(iterable)


def opened(iterable: Value) -> Value:
    kind = kind_of(iterable)
    if 0 < kind <= SET or kind in (RANGE, VIEW, ITERATOR, GENERATOR) or is_kind(iterable, DEQUE):
        return iterable
    if kind == LAZY:
        lazy = Lazy(iterable)
        if lazy.running == NONE:
            arguments = Sequence(lazy.arguments)
            made = call(lazy.callee, arguments.items, arguments.size, MISSING)
            lazy.running = opened(iterator_of(made))
        return lazy.running
    if kind == CLASS and (members := class_member(iterable, special("<members>"))):
        return members
    if kind == OPAQUE:
        return iterator_of(ask(Request.MEMBERS, iterable, MISSING))
    if kind != INSTANCE or not member(iterable, special("__iter__")):
        refuse(iterable)
    iterator = call_special(special("__iter__"), iterable, MISSING, MISSING)
    if is_kind(iterator, LAZY):
        return opened(iterator)
    if not is_iterator(iterator):
        refuse(iterator)
    return iterator


@inline
def is_iterator(value: Value) -> bool:
    kind = kind_of(value)
    return kind in (GENERATOR, ITERATOR) or (
        kind == INSTANCE and member(value, special("__next__")) != MISSING
    )


@inline
def stamp_of(source: Value) -> int:
    if is_kind(source, SET):
        return (Set(source).size + 1) << 32
    changes = untag(Ring(source).changes) if is_kind(source, DEQUE) else table_of(source).version
    return (changes & 2**28 - 1) + 1 << 32


@inline
def item_of_range(numbers: Range, position: int) -> Value:
    number, stop = untag(numbers.start) + position * untag(numbers.step), untag(numbers.stop)
    return tag(number) if (number < stop if numbers.step > 0 else number > stop) else MISSING


def advance(source: Value, position: int) -> Value:
    if kind_of(source) == GENERATOR:
        return resume(Generator(source), NONE)
    state.position = position + 1
    if kind_of(source) == STR and position < Text(source).size:
        return character(code_at(Text(source), position))
    if kind_of(source) in (DICT, VIEW):
        return advance_in_table(source, position, False)
    if is_kind(source, SET):
        return advance_in_set(Set(source), position)
    if is_kind(source, DEQUE):
        return advance_in_ring(Ring(source), position)
    if is_kind(source, ITERATOR):
        return advance_iterator(Iterator(source))
    return advance_other(source, position)


def advance_to_unpack(source: Value, position: int) -> Value:
    """For a caller that takes the item apart at once, and so needs no new pair each time."""
    return (
        advance_in_table(source, position, True)
        if is_kind(source, VIEW)
        else advance(source, position)
    )


@inline
def checked_stamp(source: Value, position: int) -> int:
    stamp = stamp_of(source)
    if position and position & ~_PLACE != stamp:
        halt(Halt.CHANGED, 0)
    return stamp


@apart
def advance_in_ring(ring: Ring, position: int) -> Value:
    state.position = checked_stamp(ring, position) | (position & _PLACE) + 1
    return (
        place_at(ring, position & _PLACE)[0] if position & _PLACE < untag(ring.count) else MISSING
    )


@apart
def advance_iterator(iterator: Iterator) -> Value:
    if iterator.source == NONE:
        return MISSING
    item = step(iterator.source, untag(iterator.position))
    iterator.position = tag(state.position)
    if not (item or is_kind(iterator.source, DEQUE)):  # That minds a change even after its end.
        iterator.source = NONE
    return item


@apart
def advance_in_set(members: Set, position: int) -> Value:
    stamp = checked_stamp(members, position)
    for start in range(position & _PLACE & -SMALLEST, members.mask + 1, SMALLEST):
        if used := pairs_in_use(slot_at(members, start)) & -1 << max(
            (position & _PLACE) - start, 0
        ):
            state.position = stamp | start + trailing_zeros(used) + 1
            return slot_at(members, start + trailing_zeros(used))[0]
    return MISSING


@apart
def advance_in_table(source: Value, position: int, may_reuse: bool) -> Value:
    stamp, table = checked_stamp(source, position), table_of(source)
    for number in range(max(position & _PLACE, table.first), table.used):
        entry = entry_at(table, number)
        if not entry.key:
            continue
        state.position = stamp | number + 1
        if class_in(source) != number_of(ITEMS):
            return entry.value if class_in(source) == number_of(VALUES) else entry.key
        if not may_reuse:
            return pair(entry.key, entry.value)
        if not state.spare_pair:
            state.spare_pair = pair(NONE, NONE)
        parts = Sequence(state.spare_pair).items
        parts[0], parts[1] = entry.key, entry.value
        return state.spare_pair
    return MISSING


@rare
def advance_other(source: Value, position: int) -> Value:
    kind = kind_of(source)
    if kind <= TUPLE:
        return Sequence(source).items[position] if position < Sequence(source).size else MISSING
    if kind in (STR, BYTES):
        if position >= Text(source).size:
            return MISSING
        code = code_at(Text(source), position)
        return character(code) if kind == STR else tag(code)
    if kind == RANGE:
        poll()
        return item_of_range(Range(source), position)
    if kind != INSTANCE:
        refuse(source)
    return next_from_method(source)


def next_from_method(iterator: Value) -> Value:
    handler = Handler(scratch(JUMP_WORDS))
    if _setjmp(open_handler(handler)):
        if not is_instance_of(state.raised, classes[number_of(StopIteration)]):
            throw(state.raised)
        return MISSING
    item = call_special(special("__next__"), iterator, MISSING, MISSING)
    close_handler(handler)
    poll()
    return item


@stands_for("iter")
def iterator_of(iterable: Value, /) -> Value:
    source = opened(iterable)
    if is_kind(iterable, LAZY):
        return iterable
    if kind_of(source) in (GENERATOR, ITERATOR, INSTANCE) and not is_kind(source, DEQUE):
        return source
    return new_iterator(source)


def new_iterator(source: Value) -> Value:
    iterator = Iterator(new_record(head_for(ITERATOR), 2))
    iterator.source = source
    is_stamped = kind_of(source) in (DICT, VIEW, SET) or is_kind(source, DEQUE)
    iterator.position = tag(stamp_of(source) if is_stamped else 0)
    return iterator


def iterator_if_table(iterable: Value) -> Value:
    """Something to go through once, later, as if `iter` had been called now."""
    source = opened(iterable)
    return new_iterator(source) if kind_of(source) in (DICT, SET, VIEW, INSTANCE) else source


def next_or(iterator: Value, default: Value) -> Value:
    if is_kind(iterator, LAZY):
        iterator = opened(iterator)
    if not is_iterator(iterator):
        refuse(iterator)
    item = advance(iterator, 0)
    return item if item else default


@stands_for("next")
def next_item(iterator: Value, default: Value = MISSING, /) -> Value:
    if is_kind(iterator, INSTANCE) and not default:
        return call_special(special("__next__"), iterator, MISSING, MISSING)
    if item := next_or(iterator, default):
        return item
    stop_iteration(iterator)


def stop_iteration(iterator: Value) -> NoReturn:
    """An iterator of CPython's, such as `map`, passes on the result of a generator inside it."""
    if is_kind(iterator, LAZY) or is_spent(iterator):
        fail_with(number_of(StopIteration), MISSING)
    result = Generator(iterator).passed if is_kind(iterator, GENERATOR) else NONE
    arguments = new_sequence(TUPLE_HEAD, int(result != NONE), 1)
    error, arguments.items[0] = (
        Words(blank_instance(Class(classes[number_of(StopIteration)]))),
        result,
    )
    error[ARGUMENTS], error[ARGUMENTS + 1] = arguments, result
    throw(error)


@inline
def is_spent(iterator: Value) -> bool:
    return is_kind(iterator, GENERATOR) and Generator(iterator).point == SPENT


def new_generator(code: int, function: Value, words: int) -> Value:
    generator = Generator(new_record(GENERATOR_HEAD, size_of(Generator) // WORD - 1 + words))
    generator.code, generator.function = code, function
    return generator


@inline
def resume(generator: Generator, sent: Value) -> Value:
    """One that an exception has passed through is still marked as running."""
    point = generator.point
    if point < UNSTARTED:
        if point != FINISHED:
            halt(Halt.CHANGED, 0)
        generator.passed = NONE
        return MISSING
    generator.point, generator.passed = RUNNING, sent
    state.generators += 1
    item = jump(generator.code, generator, point, 0, 0, 0, 0)
    state.generators -= 1
    return item


@inline
def finish(generator: Generator, result: Value, is_stand_in: bool) -> None:
    generator.point, generator.passed = SPENT if is_stand_in else FINISHED, result


@stands_for("generator.send")
def send(generator: Generator, sent: Value, /) -> Value:
    if generator.point == UNSTARTED and sent != NONE:
        refuse(generator)
    if item := resume(generator, sent):
        return item
    stop_iteration(generator)


def delegate(source: Value, position: int, sent: Value) -> Value:
    """One step of `yield from`."""
    if is_kind(source, GENERATOR):
        return resume(Generator(source), sent)
    if sent != NONE:
        refuse(source)
    return advance(source, position)


def result_of(source: Value) -> Value:
    if is_kind(source, INSTANCE) or is_spent(source):
        refuse(source)
    return Generator(source).passed if is_kind(source, GENERATOR) else NONE


def new_range(start: Value, stop: Value, step: Value) -> Value:
    numbers = Range(new_record(head_for(RANGE, range), 3))
    numbers.start, numbers.stop, numbers.step = as_small(start), as_small(stop), as_step(step)
    return numbers


@inline
def as_step(step: Value) -> Value:
    if as_small(step) == tag(0):
        refuse(step)
    return as_small(step)


@inline
def step(source: Value, position: int) -> Value:
    if not is_sequence(source):
        return advance(source, position)
    state.position = position + 1
    return Sequence(source).items[position] if position < Sequence(source).size else MISSING


@inline
def next_position() -> int:
    return state.position
