"""The runtime's variables, and the tables of the program that it is running."""

from runner.managed.runtime.layout import Class, class_of, untag
from runner.managed.runtime.subset import (
    Bytes,
    Shorts,
    Struct,
    Value,
    Words,
    below,
    inline,
    size_of,
    static,
)

LARGEST_REGION = 2**35
"""The address space of the heap, and of each arena. Pages are taken as they are touched."""
MOST_CLASSES = 1024

# What a class allows.
ENUM, INT_LIKE, CODED, ABSTRACT, EXCEPTION, LOUD_KEYS, HAS_DICT = (1 << n for n in range(7))
"""The host converts a coded instance. Loud keys have a `__hash__` or `__eq__` with effects."""
FILE, LIST_LIKE, DICT_LIKE = (1 << n for n in range(7, 10))
"""The last two are of subclasses. An instance's first field is its contents, as a plain one."""
UNCHANGING, VALUE_LIKE = 1 << 10, 1 << 11
"""The host is told of the first only once. CPython may be asked about a copy of the second."""
NAMESPACE = 1 << 12
"""It is `SimpleNamespace`, whose instances are made with their dicts."""
NO, YES, UNSURE = range(3)


class ClassTraits(Struct):
    head: int
    fields: int
    flags: int
    real: int
    """This and the rest are set by the host when it meets the class."""
    field_names: int
    field_numbers: int
    """A Python dict. It gives -1 for a name that the program uses, but not as a field."""
    slot_offsets: Words
    """For each field, where a real instance keeps it if that is in `__slots__`."""
    weak_offset: int


class Code(Struct):
    entry: int
    exact: int
    """The number of parameters, or -1 if a call with that many still has to be matched."""
    positional: int
    unnamed: int
    keyword_only: int
    has_star: int
    has_double_star: int
    names: int
    """The word that holds the parameters' names."""


class State(Struct):
    fuel: int
    depth: int
    stack_limit: int
    line: int
    position: int
    handler: int
    generators: int
    """How many are running."""
    crossing: int
    """The depth that is charged for a call that CPython would make from C."""
    last_table: int
    """This and the next three are of the last search in a dict."""
    last_key: Value
    last_entry: int
    last_hash: int
    entering: Value
    """The manager that a `with` has last been given."""
    round: int
    last_round: int
    iterable: Value
    source: Value
    cursor: int
    raised: Value
    output: Value
    exit: int
    halt: int
    detail: int
    culprit: int
    """A class's number, or the address of an opaque object."""
    stack_base: int
    next_tick: int
    has_hashed_address: int
    has_keyed_instance: int
    has_ended: int
    steady: Words
    """The dicts and sets that the loop goes through."""
    steady_count: int
    barred: Words
    """The objects behind the loop's items, which no round may use."""
    barred_count: int
    callouts: int
    asking: int
    """The nanoseconds spent on asking CPython. Past the first few, callouts are sampled."""
    spare_pair: Value
    being_shown: Value
    """A pair of the object whose `repr` is being made, and the same for the one around it."""
    notes: Value
    """What the library has learnt from the host in this leg."""
    # Batches.
    is_early: int
    """Whether this process is a worker."""
    claims: int
    tape_bytes: int
    received: Value
    """The objects on the present tape, by the number under which they may come again."""
    has_stale: int
    has_unborn: int
    has_reached_out: int
    # The program.
    loop: int
    words: Words
    word_count: int
    births: Words
    birth_count: int
    codes: int
    class_count: int
    traits: int
    readable: Shorts
    """For each name and class, the offset of the field, or 0."""
    writable: Shorts
    owned: Shorts
    """Whether the class itself has the attribute, and does not just inherit it."""
    knows_all_names: int
    subclasses: Bytes
    names: Value
    name_numbers: Value
    variables: Value
    # CPython.
    helpers: Words
    constants: Words
    """The objects for MISSING, NONE and the other constants, by their word over eight."""
    missing: int
    removed_key: int
    hash_of_none: int
    infinity: int
    builtin_class: int
    date_class: int
    datetime_class: int
    zone_class: int
    delta_class: int
    decimal_class: int
    decimal_number: int
    """That of the class in the program, or 0. The next three describe the context."""
    decimal_precision: int
    decimal_rounding: int
    decimal_flags: int
    # The heap.
    region: int
    heap: int
    arenas: int
    live_bytes: int
    imported_bytes: int
    output_pieces: int
    most_bytes: int
    is_stressed: int
    collections: int


state = static(State)
classes = static(Words, MOST_CLASSES)


@inline
def traits_of(number: int) -> ClassTraits:
    return ClassTraits(state.traits + number * size_of(ClassTraits))


@inline
def flags_of(value: Value) -> int:
    return traits_of(class_of(value)).flags


@inline
def code_of(number: Value) -> Code:
    return Code(state.codes + untag(number) * size_of(Code))


@inline
def class_member(class_: Value, name: int) -> Value:
    return Words(class_ + size_of(Class))[name]


@inline
def member(value: Value, name: int) -> Value:
    """What the value's class has under a name."""
    return class_member(classes[class_of(value)], name)


@inline
def member_of_class(number: int, name: int) -> Value:
    return class_member(classes[number], name)


@inline
def is_imported(value: Value) -> bool:
    return below(value - state.arenas, 2 * state.region)


@inline
def shadow() -> int:
    """How far after a mutable imported object its unchanged copy is."""
    return 2 * state.region


@inline
def origin(value: Value) -> int:
    """The Python object that an imported one is a copy of."""
    return Words(value)[-1]
