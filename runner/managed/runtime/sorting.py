"""Sorting, heaps and bisection.

Keys that are numbers, text, or tuples of them have only one stable order, so any sort will do.
For other keys the order of the comparisons can show, and CPython's own sort chooses them.
"""

from runner.managed.marks import stands_for
from runner.managed.runtime import capi
from runner.managed.runtime.capi import Py_DecRef, PyList, PyObject
from runner.managed.runtime.comparing import less
from runner.managed.runtime.control import JUMP_WORDS, halt, refuse
from runner.managed.runtime.forward import call_one, fail
from runner.managed.runtime.heap import allocate, allocate_leaf
from runner.managed.runtime.layout import (
    FALSE,
    INSTANCE,
    LIST_HEAD,
    MISSING,
    NONE,
    OPAQUE,
    STR,
    TUPLE,
    List,
    Sequence,
    Text,
    as_bool,
    decoded,
    is_flonum,
    is_kind,
    is_sequence,
    is_small,
    kind_of,
)
from runner.managed.runtime.libc import _setjmp, memcpy
from runner.managed.runtime.moments import moment_rank, order_of_moments
from runner.managed.runtime.numbers import as_number, order_of_numbers
from runner.managed.runtime.reals import as_double, is_real
from runner.managed.runtime.scalars import held, made, real_class
from runner.managed.runtime.sequences import (
    append,
    as_index,
    clear_list,
    extend,
    list_of,
    pop,
    sized,
    turn_round,
)
from runner.managed.runtime.state import state
from runner.managed.runtime.strings import order_of_texts, shift_of
from runner.managed.runtime.subset import (
    WORD,
    Bytes,
    CInt,
    Value,
    Words,
    address_of,
    bits_of,
    inline,
    scratch,
    shift_down,
    size_of,
    static,
    unpredictable,
)
from runner.managed.runtime.vocabulary import Halt, number_of

PARTIAL_ORDER, RUN, DEEPEST = 2, 8, 8
_NUMBER, _TEXT, _MOMENT = 1, 2, 3
"""Sorts of keys. The higher bits hold the kinds of the sequences that one comes first in."""
_COMPARING_SLOT = 67
"""`Py_tp_richcompare`."""


class Comparable(PyObject):
    """What CPython's sort is given in place of a key. It is never freed by CPython."""

    key: Value


comparables = static(Words, 1)
"""Their class."""


def total_order(a: Value, b: Value, depth: int) -> int:
    """-1, 0 or 1, or at least `PARTIAL_ORDER` if the order is not plain."""
    if is_small(a & b):
        return int(a > b) - int(a < b)
    if is_flonum(a) and is_flonum(b) and (x := decoded(a)) == x and (y := decoded(b)) == y:
        return int(x > y) - int(x < y)
    kind = kind_of(a)
    if kind == OPAQUE:
        return order_of_moments(a, b)
    if kind == STR == kind_of(b):
        order = order_of_texts(Text(a), Text(b))
        return int(order > 0) - int(order < 0)
    if 0 < kind <= TUPLE and kind == kind_of(b) and depth < DEEPEST:
        left, right = Sequence(a), Sequence(b)
        for at in range(min(left.size, right.size)):
            if order := total_order(left.items[at], right.items[at], depth + 1):
                return order
        return int(left.size > right.size) - int(left.size < right.size)
    if kind != INSTANCE != kind_of(b) and (first := as_number(a)) and (second := as_number(b)):
        return order_of_numbers(first, second)
    return PARTIAL_ORDER


@inline
def ranked(a: int, b: int, are_ranks: bool) -> int:
    return -int(a < b) if are_ranks else total_order(a, b, 0)


@inline
def merge_sort(pairs: Words, spare: Words, count: int, are_ranks: bool) -> Words:
    """Sort pairs of a key and a position. Gives where they end up, or 0 if it cannot."""
    for at in range(1, count):
        key, item, place = pairs[2 * at], pairs[2 * at + 1], at
        while place % RUN and (order := ranked(key, pairs[2 * place - 2], are_ranks)):
            if order >= PARTIAL_ORDER:
                return Words(0)
            if order > 0:
                break
            pairs[2 * place], pairs[2 * place + 1] = pairs[2 * place - 2], pairs[2 * place - 1]
            place -= 1
        pairs[2 * place], pairs[2 * place + 1] = key, item
    width = RUN
    while width < count:
        for start in range(0, count, 2 * width):
            middle, end = min(start + width, count), min(start + 2 * width, count)
            left, right, out = start, middle, start
            if middle < end and ranked(pairs[2 * middle], pairs[2 * middle - 2], are_ranks) not in (
                0,
                1,
            ):
                while left < middle and right < end:
                    order = ranked(pairs[2 * right], pairs[2 * left], are_ranks)
                    if order >= PARTIAL_ORDER:
                        return Words(0)
                    takes_right = unpredictable(order >> 63)
                    taken = left + (right - left & takes_right)
                    spare[2 * out], spare[2 * out + 1] = pairs[2 * taken], pairs[2 * taken + 1]
                    left, right, out = left + 1 + takes_right, right - takes_right, out + 1
            memcpy(spare + 2 * out * WORD, pairs + 2 * left * WORD, 2 * (middle - left) * WORD)
            memcpy(spare + 2 * right * WORD, pairs + 2 * right * WORD, 2 * (end - right) * WORD)
        pairs, spare, width = spare, pairs, 2 * width
    return pairs


def rank_of(key: Value, are_ints: bool) -> int:
    """Smaller for a smaller key of the same sort. Leaves the sort in the state, or 0 for none."""
    sort_ = 0
    while is_sequence(key) and Sequence(key).size and sort_ < 1 << 4 * DEEPEST:
        sort_, key = (sort_ | kind_of(key)) << 4, Sequence(key).items[0]
    state.position = sort_ | _NUMBER
    if are_ints and is_small(key):
        return key
    if not are_ints and is_real(key) and (number := as_double(key, decoded(key))) == number:
        bits = bits_of(number + 0.0)
        return bits ^ shift_down(bits >> 63, 1)
    if is_kind(key, STR) and not shift_of(text := Text(key)):
        rank, state.position = 0, sort_ | _TEXT
        for at in range(min(text.size, WORD - 1)):
            rank |= text.data[at] << WORD * (WORD - 2 - at)
        return rank << 4 | min(text.size, WORD)
    rank = moment_rank(key)
    state.position = sort_ | _MOMENT + (rank & 1) if rank else 0
    return rank


def put_ranks(keys: Sequence, pairs: Words, are_ints: bool) -> int:
    """Gives the sort that all the keys have, or 0."""
    sort_ = 0
    for at in range(keys.size):
        pairs[2 * at], pairs[2 * at + 1] = rank_of(keys.items[at], are_ints), at
        if not state.position or (at and state.position != sort_):
            return 0
        sort_ = state.position
    return sort_


def sort_by_keys(keys: Sequence, pairs: Words, spare: Words, count: int) -> bool:
    for at in range(count):
        pairs[2 * at] = keys.items[pairs[2 * at + 1]]
    result = merge_sort(pairs, spare, count, False)
    if result == spare:
        memcpy(pairs, spare, 2 * count * WORD)
    return result != 0


def plain_order(keys: Sequence) -> Words:
    """Ranks, which need no look at the keys, decide most comparisons. The keys settle ties."""
    count, first = keys.size, Words(allocate_leaf(4 * keys.size * WORD + WORD))
    second, sort_ = Words(first + 2 * count * WORD), put_ranks(keys, first, True)
    if not (sort_ or (sort_ := put_ranks(keys, first, False))):
        for at in range(count):
            first[2 * at + 1] = at
        return first if sort_by_keys(keys, first, second, count) else Words(0)
    pairs, start = merge_sort(first, second, count, True), 0
    spare = second if pairs == first else first
    for at in range(1, count + 1 if sort_ > _MOMENT + 1 or sort_ == _TEXT else 0):
        if at == count or pairs[2 * at] != pairs[2 * start]:
            is_settled = at == start + 1 or (sort_ == _TEXT and pairs[2 * start] & 0xF < WORD)
            if not (
                is_settled or sort_by_keys(keys, Words(pairs + 2 * start * WORD), spare, at - start)
            ):
                return Words(0)
            start = at
    return pairs


def is_plainly_ordered(keys: Sequence) -> bool:
    return plain_order(keys) != 0


def compare_for_python(a: Comparable, b: Comparable, _operator: CInt) -> int:
    """A halt must not jump over CPython's frames, so it travels through them as an exception."""
    outer, state.exit = state.exit, scratch(JUMP_WORDS)
    if _setjmp(state.exit):
        state.exit = outer
        capi.PyErr_SetNone(real_class(number_of(ValueError)))
        return 0
    answer = as_bool(less(a.key, b.key))
    state.exit = outer
    return held(state.constants[answer // WORD])


def class_of_comparables() -> int:
    if not comparables[0]:
        specification, slots = scratch(4), scratch(4)
        slots[0], slots[1], slots[2], slots[3] = (
            _COMPARING_SLOT,
            address_of(compare_for_python),
            0,
            0,
        )
        specification[0], specification[1] = Bytes("runner.Comparable"), size_of(Comparable)
        specification[2], specification[3] = 0, slots
        comparables[0] = made(capi.PyType_FromSpec(specification))
    return comparables[0]


def pythons_order(keys: Sequence) -> Words:
    first = allocate(keys.size * size_of(Comparable) + WORD)
    pairs, class_ = Words(allocate_leaf(2 * keys.size * WORD + WORD)), class_of_comparables()
    order = PyList(made(capi.PyList_New(keys.size)))
    for at in range(keys.size):
        order.items[at] = comparable = Comparable(first + at * size_of(Comparable))
        comparable.references, comparable.type, comparable.key = 2, class_, keys.items[at]
    has_failed = capi.PyList_Sort(order) < 0
    for at in range(keys.size):
        pairs[2 * at + 1] = (order.items[at] - first) // size_of(Comparable)
    Py_DecRef(order)
    if has_failed and state.halt:
        capi.PyErr_Clear()
        halt(state.halt, state.detail)
    if has_failed:
        halt(Halt.HOST, 0)
    return pairs


@stands_for("list.sort")
def sort(list_: List, /, *, key: Value = NONE, reverse: Value = FALSE) -> None:
    """The list looks empty meanwhile, as in CPython. An exception is left to Python."""
    items, is_reversed = list_of(list_), as_index(reverse) != 0
    outer, state.handler, keys = state.handler, 0, items
    clear_list(list_)
    if key != NONE:
        keys = List(sized(LIST_HEAD, items.size))
        for at in range(items.size):
            keys.items[at] = call_one(key, items.items[at])
    if is_reversed:
        turn_round(keys)
    pairs = plain_order(keys)
    if not pairs:
        pairs = pythons_order(keys)
    if list_.size:
        refuse(list_)
    extend(list_, items)
    last = items.size - 1
    for at in range(keys.size):
        position = pairs[2 * (last - at if is_reversed else at) + 1]
        list_.items[at] = items.items[
            last - position if is_reversed and keys != items else position
        ]
    state.handler = outer
    state.fuel -= items.size


@inline
def comes_first(heap: List, a: Value, b: Value) -> bool:
    if is_small(a & b):
        return a < b
    size, result = heap.size, less(a, b)
    if heap.size != size:
        refuse(heap)
    return result


def sift_towards_root(heap: List, root: int, at: int) -> None:
    while at > root and comes_first(heap, heap.items[at], heap.items[parent := (at - 1) >> 1]):
        heap.items[at], heap.items[parent] = heap.items[parent], heap.items[at]
        at = parent


def sift_towards_leaves(heap: List, root: int) -> None:
    at, size = root, heap.size
    while (child := 2 * at + 1) < size:
        if child + 1 < size:
            child += int(not comes_first(heap, heap.items[child], heap.items[child + 1]))
        heap.items[at], heap.items[child] = heap.items[child], heap.items[at]
        at = child
    sift_towards_root(heap, root, at)


@stands_for("_heapq.heappush")
def heap_push(heap: List, item: Value, /) -> None:
    append(heap, item)
    sift_towards_root(heap, 0, heap.size - 1)


@stands_for("_heapq.heappop")
def heap_pop(heap: List, /) -> Value:
    last = pop(heap, -1)
    return heap_replace(heap, last) if heap.size else last


@stands_for("_heapq.heapreplace")
def heap_replace(heap: List, item: Value, /) -> Value:
    if not heap.size:
        fail(number_of(IndexError), MISSING)
    least, heap.items[0] = heap.items[0], item
    sift_towards_leaves(heap, 0)
    return least


@stands_for("_heapq.heappushpop")
def heap_push_pop(heap: List, item: Value, /) -> Value:
    return heap_replace(heap, item) if heap.size and less(heap.items[0], item) else item


@stands_for("_heapq.heapify")
def heapify(heap: List, /) -> None:
    """CPython takes a long list in another order, with the same result."""
    for root in range(heap.size // 2 - 1, -1, -1):
        sift_towards_leaves(heap, root)
