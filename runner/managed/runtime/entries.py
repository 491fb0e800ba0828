"""The routines that the host calls. Each gives 0 if it halted."""

from runner.managed.runtime.arenas import cast_shadow, close_arenas, imported_bytes, open_arenas
from runner.managed.runtime.capi import PyObject
from runner.managed.runtime.claims import check_claims, expect_apart, poison_claimed
from runner.managed.runtime.control import JUMP_WORDS
from runner.managed.runtime.dicts import new_dict
from runner.managed.runtime.exporting import empty_queue, prepare_export, queue
from runner.managed.runtime.heap import clear_heap, open_heap, space
from runner.managed.runtime.importing import check_keys, import_all
from runner.managed.runtime.iteration import advance, opened
from runner.managed.runtime.layout import (
    DICT_HEAD,
    LAZY,
    LIST,
    NONE,
    RANGE,
    STR,
    TUPLE,
    Lazy,
    List,
    Sequence,
    Text,
    kind_of,
)
from runner.managed.runtime.libc import _setjmp, memcpy, memset
from runner.managed.runtime.sequences import append
from runner.managed.runtime.state import MOST_CLASSES, classes, state
from runner.managed.runtime.strings import concatenated, make_characters
from runner.managed.runtime.subset import (
    WORD,
    Value,
    Words,
    address_of,
    jump,
    scratch,
    stack_pointer,
)
from runner.managed.runtime.tape import (
    begin_reading,
    begin_writing,
    put_output,
    take_value,
    take_word,
)
from runner.managed.runtime.writing import finish_export

MOST_PIECES = 2**18
"""Output waits until its rounds are kept. This many pieces of it end a leg."""
LONGEST_JOINED, MOST_JOINED = 2**16, 2**9


def guarded(routine: int, a: int, b: int) -> int:
    depth, state.exit, state.stack_base = state.depth, scratch(JUMP_WORDS), stack_pointer()
    state.stack_base = max(state.stack_base, state.exit)
    state.halt = state.handler = state.generators = state.culprit = 0
    if _setjmp(state.exit):
        state.depth = depth
        return 0
    return jump(routine, a, b, 0, 0, 0, 0)


def address_of_state() -> int:
    return state


def load(root: int, skipped: int) -> int:
    return guarded(address_of(load_unguarded), root, skipped)


def load_unguarded(root: PyObject, skipped: int) -> int:
    """The root holds the program's words, names, their numbers, the output and the source."""
    if not state.heap:
        make_characters()
    open_heap()
    open_arenas()
    memset(classes, 0, MOST_CLASSES * WORD)
    state.has_keyed_instance = 0
    parts = Sequence(import_all(root)).items
    state.variables, state.names, state.name_numbers = parts[0], parts[1], parts[2]
    state.output, state.iterable, state.has_stale = parts[3], parts[4], 0
    memcpy(state.words, List(state.variables).items, state.word_count * WORD)
    check_keys()
    cast_shadow()
    state.imported_bytes = imported_bytes()
    return seek_unguarded(skipped, 1)


def seek(skipped: int, from_start: int) -> int:
    return guarded(address_of(seek_unguarded), skipped, from_start)


def seek_unguarded(skipped: int, from_start: int) -> int:
    if from_start:
        forget_progress(state.iterable)
        state.source, state.cursor = NONE if state.iterable == NONE else opened(state.iterable), 0
    if kind_of(state.source) in (LIST, TUPLE, STR, RANGE):
        state.cursor, skipped = state.cursor + skipped, 0
    while skipped and state.source != NONE and advance(state.source, state.cursor):
        state.cursor, skipped = state.position, skipped - 1
    return 1


def forget_progress(iterable: Value) -> None:
    if kind_of(iterable) == LAZY and Lazy(iterable).is_loops_own == NONE:
        Lazy(iterable).running, arguments = NONE, Sequence(Lazy(iterable).arguments)
        for at in range(arguments.size):
            forget_progress(arguments.items[at])


def become_worker() -> int:
    state.is_early = 1
    poison_claimed()
    return 1


def run_early(words: int) -> int:
    return guarded(address_of(run_early_unguarded), words, 0)


def run_early_unguarded(words: Words) -> int:
    begin_writing(words)
    return jump(state.loop, 0, 0, 0, 0, 0, 0)


def merge_tape(words: int) -> int:
    return guarded(address_of(merge_unguarded), words, 0)


def merge_unguarded(words: Words) -> int:
    begin_reading(words)
    state.has_reached_out = 0
    jump(state.loop, 0, 0, 0, 0, 0, 0)
    expect_apart(not state.has_reached_out)
    return 1


def check_apart() -> int:
    return guarded(address_of(check_apart_unguarded), 0, 0)


def check_apart_unguarded() -> int:
    check_claims()
    return 1


def run() -> int:
    return guarded(state.loop, 0, 0)


def keep(dying: Words, count: int) -> int:
    """Change the script's objects, or else nothing."""
    queue.dying, queue.dying_count = dying, count
    memcpy(List(state.variables).items, state.words, state.word_count * WORD)
    return export(0)


def keep_output() -> int:
    queue.dying_count = 0
    return export(state.output)


def export(only: Value) -> int:
    roots_end, space.roots_end = space.roots_end, 0
    is_kept = guarded(address_of(keep_unguarded), only, 0)
    empty_queue()
    space.roots_end = roots_end
    return is_kept


def keep_unguarded(only: Value) -> int:
    prepare_export(only)
    finish_export()
    return 1


def unload() -> int:
    space.roots_end = state.source = state.raised = state.output_pieces = 0
    state.claims = state.received = state.notes = 0
    state.last_table = state.spare_pair = state.being_shown = 0
    if state.heap:
        clear_heap()
    close_arenas()
    return 1


def notes() -> Value:
    if not state.notes:
        state.notes = new_dict(DICT_HEAD, 8)
    return state.notes


def has_output_for(file: Value) -> bool:
    output = List(state.output)
    for at in range(0, output.size, 2):
        if output.items[at] == file:
            return True
    return False


def take_output() -> None:
    add_output(take_value(), take_value(), take_word() != 0)


def add_unseen_output(file: Value, text: Value) -> None:
    """Nobody waits for what a hash is fed, so a leg ends for that only once there is much."""
    before = state.output_pieces
    add_output(file, text, True)
    if List(state.output).size < MOST_JOINED:
        state.output_pieces = before


def add_output(file: Value, text: Value, may_join: bool) -> None:
    if state.is_early:
        put_output(file, text, may_join)
        return
    output = List(state.output)
    last = Words(output.items + output.size * WORD)
    if may_join and output.size and last[-2] == file and last[-1] != NONE:
        if Text(last[-1]).size < LONGEST_JOINED:
            last[-1] = concatenated(Text(last[-1]), Text(text))
            return
        if output.size >= MOST_JOINED:
            state.last_round = 0
    append(output, file)
    append(output, text)
    state.output_pieces = output.size
    if output.size > MOST_PIECES:
        state.last_round = 0
