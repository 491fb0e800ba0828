"""Allocation, and a collector that marks and sweeps and may run at any allocation.

Any word that points into an object keeps it alive, so compiled code needs no maps of its frames.
A block holds cells of one size. Allocating bumps a pointer through a run of free cells.
"""

import mmap as constants

from runner.managed.runtime.capi import Py_DecRef
from runner.managed.runtime.control import halt
from runner.managed.runtime.layout import BOXED_HEAD, Boxed, Object, Opaque, encoded, is_flonum
from runner.managed.runtime.libc import madvise, memset, mmap
from runner.managed.runtime.state import State, state
from runner.managed.runtime.subset import (
    WORD,
    Bytes,
    Struct,
    Value,
    Words,
    below,
    inline,
    leading_zeros,
    prefetch,
    rare,
    save_registers,
    size_of,
    stack_pointer,
    static,
)
from runner.managed.runtime.vocabulary import Halt

GRAIN, BLOCK = 16, 2**14
LARGEST_QUICK, LARGEST_CELL = 256, BLOCK // 2
LEAF = 32
"""Added to a size class whose objects hold no addresses. Those are neither zeroed nor scanned."""
NURSERY = 2**20
"""The least that is allocated between collections. It fits the processor's cache."""
SPARE_FACTOR, MOST_SPARE = 5, 2**26
"""More room for the same live data means fewer collections."""
KEPT_BYTES = 2**23
HANDLE_BYTES = 256
"""The guess at the memory behind an opaque object."""
NO_RESERVE, _STRESS_PATTERN = 0x4000, 0x5A


class Block(Struct):
    cell: int
    """The size of its cells, or 0 if it is free. A large object is one cell over many blocks."""
    start: int
    inverse: int
    size_class: int
    is_live: int
    next: int


class Run(Struct):
    cursor: int
    limit: int
    end: int
    waiting: int
    """The first of the blocks of its size that may have free cells."""


class Heap(Struct):
    blocks: int
    marks: Bytes
    pending: Words
    exports: Words
    handles: Words
    handle_count: int
    top: int
    rover: int
    wide_rover: int
    allowance: int
    roots_end: int
    """The end of what has been put in the arena of mutable objects."""


space = static(Heap)
runs = static(Words, 2 * LEAF * size_of(Run) // WORD)


def reserve(size: int) -> int:
    flags = constants.MAP_PRIVATE | constants.MAP_ANONYMOUS | NO_RESERVE
    address = mmap(0, size, constants.PROT_READ | constants.PROT_WRITE, flags, -1, 0)
    if address == -1:
        halt(Halt.MEMORY, 0)
    madvise(address + 2**21, size - 2**21, constants.MADV_HUGEPAGE)
    return address


def give_back(start: int, used: int) -> None:
    if used > KEPT_BYTES:
        madvise(start + KEPT_BYTES, used - KEPT_BYTES, constants.MADV_DONTNEED)


def open_heap() -> None:
    if not state.heap:
        space.blocks = reserve(state.region // BLOCK * size_of(Block))
        space.marks, space.pending = (
            Bytes(reserve(state.region // GRAIN)),
            Words(reserve(state.region)),
        )
        space.handles, space.exports = (
            Words(reserve(state.region // 2)),
            Words(reserve(state.region // 2)),
        )
        state.heap = reserve(state.region)
    space.allowance = NURSERY


def clear_heap() -> None:
    for at in range(space.handle_count):
        Py_DecRef(Opaque(space.handles[at]).object)
    memset(space.blocks, 0, space.top * size_of(Block))
    memset(runs, 0, 2 * LEAF * size_of(Run))
    give_back(state.heap, space.top * BLOCK)
    give_back(space.exports, space.top * BLOCK // 2)
    give_back(space.marks, space.top * BLOCK // GRAIN)
    space.handle_count = space.top = space.rover = space.wide_rover = state.live_bytes = 0


def heap_bytes() -> int:
    return space.top * BLOCK


@inline
def block_at(number: int) -> Block:
    return Block(space.blocks + number * size_of(Block))


@inline
def run_for(size_class: int) -> Run:
    return Run(runs + size_class * size_of(Run))


@inline
def take_cell(size: int, leaf: int) -> int:
    if size > LARGEST_QUICK:
        return take_large(size, leaf)
    grains = shift_to_grains(size)
    run = run_for(grains + leaf)
    cell = run.cursor
    if cell == run.limit:
        cell = refill(grains + leaf, grains * GRAIN)
    run.cursor = cell + grains * GRAIN
    return cell & -GRAIN


@inline
def shift_to_grains(size: int) -> int:
    return (size + GRAIN - 1) // GRAIN


@inline
def allocate(size: int) -> int:
    """Zeroed memory that may hold values."""
    return take_cell(size, 0)


@inline
def allocate_leaf(size: int) -> int:
    return take_cell(size, LEAF)


def take_large(size: int, leaf: int) -> int:
    if size <= LARGEST_CELL:
        # There are two sizes for each power of two.
        bits = 62 - leading_zeros(size - 1)
        halves = ((size - 1) >> bits) + 1
        size_class, cell = 2 * bits + halves + leaf, halves << bits
        run = run_for(size_class)
        address = run.cursor if run.cursor != run.limit else refill(size_class, cell)
        run.cursor = address + cell
        return address
    if not below(size, state.region):
        halt(Halt.MEMORY, 0)
    collect_if_due()
    count = (size + BLOCK - 1) // BLOCK
    address = take_blocks(count, (size + GRAIN - 1) & -GRAIN, leaf)
    space.allowance -= count * BLOCK
    if not leaf:
        memset(address, 0, (size + GRAIN - 1) & -GRAIN)
    return address


@rare
def refill(size_class: int, cell: int) -> int:
    """Give a size class its next run of free cells."""
    collect_if_due()
    run = run_for(size_class)
    start = run.limit
    while True:
        while start < run.end and is_marked(start):
            start += cell
        if start < run.end:
            limit = start + cell
            while limit < run.end and not is_marked(limit):
                limit += cell
            break
        if not run.waiting:
            start = take_blocks(1, cell, size_class)
            limit = run.end = start + BLOCK // cell * cell
            break
        block = Block(run.waiting)
        start, run.waiting = block.start, block.next
        run.end = start + BLOCK // cell * cell
    if state.is_stressed:
        limit = start + cell
        memset(start, _STRESS_PATTERN, cell)
    if size_class < LEAF:
        memset(start, 0, limit - start)
    run.limit = limit
    space.allowance -= limit - start
    return start


def take_blocks(count: int, cell: int, size_class: int) -> int:
    number, found = space.rover if count == 1 else space.wide_rover, 0
    while found < count:
        found = 0 if block_at(number).cell else found + 1
        number += 1
    if number * BLOCK > min(state.most_bytes, state.region - BLOCK):
        halt(Halt.MEMORY, 0)
    if count == 1:
        space.rover = number
    else:
        space.wide_rover = number
    space.top = max(space.top, number)
    start = state.heap + (number - count) * BLOCK
    for at in range(number - count, number):
        block = block_at(at)
        block.cell, block.start, block.size_class = cell, start, size_class
        block.inverse = 0 if cell > LARGEST_CELL else 2**32 // cell + 1
    return start


@inline
def is_marked(address: int) -> bool:
    return space.marks[(address - state.heap) // GRAIN] != 0


@inline
def exported_as(value: Value) -> Words:
    """The word that holds the Python object that has been made for one in the heap."""
    return Words(space.exports + (value - state.heap) // GRAIN * WORD)


def collect_if_due() -> None:
    if space.roots_end and (space.allowance < 0 or state.is_stressed):
        collect()


@rare
def collect() -> None:
    save_registers()
    memset(space.marks, 0, space.top * BLOCK // GRAIN)
    state.live_bytes = 0
    state.collections += 1
    mark_stack()
    mark_from(state, state + size_of(State), 0)
    mark_from(state.words, state.words + state.word_count * WORD, 7)
    mark_from(state.arenas, space.roots_end, 7)
    release_handles()
    sweep()
    roots = space.roots_end - state.arenas + state.stack_base - stack_pointer()
    traced = state.live_bytes + roots
    space.allowance = NURSERY + traced + min(SPARE_FACTOR * traced, MOST_SPARE)


@rare
def mark_stack() -> None:
    mark_from(stack_pointer(), state.stack_base, 0)


def mark_from(start: int, end: int, tag_bits: int) -> None:
    """A word with any of `tag_bits` set is no address. On the stack, any word may be one."""
    pending, count, heap, size = space.pending, 0, state.heap, space.top * BLOCK
    marks, live = space.marks, 0
    while True:
        for at in range(start, end, WORD):
            word = Words(at)[0]
            if word & tag_bits or not below(word - heap, size):
                continue
            block = block_at((word - heap) // BLOCK)
            if not block.cell:
                continue
            cell = block.start + ((word - block.start) * block.inverse >> 32) * block.cell
            if marks[(cell - heap) // GRAIN]:
                continue
            marks[(cell - heap) // GRAIN] = 1
            block_at((cell - heap) // BLOCK).is_live = 1
            live += block.cell
            if block.size_class < LEAF:
                prefetch(cell)
                pending[count], pending[count + 1] = cell, cell + block.cell
                count += 2
        if not count:
            break
        count -= 2
        start, end, tag_bits = pending[count], pending[count + 1], 7
    state.live_bytes += live


def sweep() -> None:
    memset(runs, 0, 2 * LEAF * size_of(Run))
    for number in range(space.top - 1, -1, -1):
        block = block_at(number)
        if not block.cell:
            continue
        if not block_at((block.start - state.heap) // BLOCK).is_live:
            block.cell = 0
        elif block.cell <= LARGEST_CELL:
            run = run_for(block.size_class)
            block.next, run.waiting = run.waiting, block
        block.is_live = 0
    space.rover = space.wide_rover = 0


def new_handle(head: int, object_: int) -> Value:
    """An opaque value that takes over a reference, and drops it when it is collected."""
    handle = Opaque(allocate_leaf(size_of(Opaque)))
    handle.head, handle.object = head, object_
    space.handles[space.handle_count] = handle
    space.handle_count += 1
    space.allowance -= HANDLE_BYTES
    return handle


def release_handles() -> None:
    kept = 0
    for at in range(space.handle_count):
        handle = space.handles[at]
        if is_marked(handle):
            space.handles[kept] = handle
            kept += 1
        else:
            Py_DecRef(Opaque(handle).object)
    space.handle_count = kept
    state.live_bytes += kept * HANDLE_BYTES


@rare
def boxed(number: float) -> Value:
    box = Boxed(allocate_leaf(size_of(Boxed)))
    box.head, box.number = BOXED_HEAD, number
    return box


@inline
def from_float(number: float) -> Value:
    word = encoded(number)
    return word if is_flonum(word) else boxed(number)


@inline
def new_record(head: int, fields: int) -> Words:
    record = Words(allocate(WORD + fields * WORD))
    Object(record).head = head
    return record
