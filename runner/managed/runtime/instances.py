"""How an instance is laid out.

It has a word for each field that its class may have. Its extra is its shape, which says in what
order the fields were first set: shape n, if n is small, means the first n in their order.
"""

from runner.managed.runtime.control import halt
from runner.managed.runtime.heap import new_record
from runner.managed.runtime.layout import Class, extra_of, set_extra, untag
from runner.managed.runtime.state import traits_of
from runner.managed.runtime.subset import WORD, Value, Words, inline, rare, static
from runner.managed.runtime.vocabulary import Halt

MOST_FIELDS, SHAPES = 255, 2**12
ARGUMENTS = 1
"""The word of an exception that holds its `args`. It is missing where only CPython knows them."""

steps = static(Words, SHAPES)
"""For each other shape, the one before it and the field that was added. It is a hash table."""


@inline
def new_instance(head: int, fields: int) -> Value:
    return new_record(head, fields)


def blank_instance(class_: Class) -> Value:
    traits = traits_of(untag(class_.number))
    return new_instance(traits.head, traits.fields)


@rare
def other_shape(shape: int, field: int) -> int:
    step = shape << 8 | field + 1
    for tries in range(SHAPES):
        at = ((step * 40503 >> 4) + tries) % SHAPES
        if steps[at] in (0, step):
            steps[at] = step
            return MOST_FIELDS + 1 + at
    halt(Halt.MEMORY, 0)


def fields_in_order(instance: Value, order: Words) -> int:
    shape, count = extra_of(instance), 0
    while shape > MOST_FIELDS:
        shape, count = steps[shape - MOST_FIELDS - 1] >> 8, count + 1
    count += shape
    shape = extra_of(instance)
    for at in range(count - 1, -1, -1):
        step = steps[shape - MOST_FIELDS - 1] if shape > MOST_FIELDS else (shape - 1) << 8 | shape
        shape, order[at] = step >> 8, (step & 0xFF) - 1
    return count


@inline
def put_field(instance: Value, offset: int, value: Value) -> None:
    place, field = Words(instance + offset), offset // WORD - 1
    if not place[0]:
        shape = extra_of(instance)
        set_extra(instance, shape + 1 if shape == field else other_shape(shape, field))
    place[0] = value
