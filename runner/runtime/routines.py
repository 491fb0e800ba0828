"""The native code of containers: what each `Access` expands to."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence

from runner.ir import layout
from runner.ir.builder import Builder, Term
from runner.ir.header import SCRATCH
from runner.ir.layout import CAPACITY, DATA, INDEX, LENGTH, ROOM_BEFORE
from runner.ir.nodes import WORD, Access, Body, Function, Kind, Statement
from runner.ir.types import Family, Space
from runner.ir.walk import rewrite
from runner.runtime import arenas, indexes
from runner.runtime.generators import algorithm_of
from runner.runtime.indexes import Shape

_FIRST_CAPACITY = 8


class _Container:
    """Builds the operations on the containers of one space."""

    def __init__(self, b: Builder, number: int, space: Space) -> None:
        self._b = b
        self._number = number
        self._space = space
        self._header = layout.header(number)
        self._size = WORD * len(layout.entry_words(space))
        self._arena = b.term(SCRATCH if space.private else layout.HEAP)

    def new(self) -> list[Term]:
        b, room = self._b, _FIRST_CAPACITY * self._size
        made = arenas.allocate(b, self._arena, layout.CONTAINER_HEADER + room)
        b.store(self._header, made + LENGTH, 0)
        b.store(self._header, made + DATA, made + layout.CONTAINER_HEADER)
        b.store(self._header, made + CAPACITY, _FIRST_CAPACITY)
        self._leave_no_room_before(made)
        if self._space.family is not Family.LIST:
            self._reindex(made)
        return [made]

    def append(self, container: Term, *words: Term) -> list[Term]:
        b = self._b
        length = b.load(self._header, container + LENGTH)
        with b.when(length >= b.load(self._header, container + CAPACITY)):
            capacity = (length * 2).op("max", _FIRST_CAPACITY)
            old = b.load(self._header, container + DATA)
            args = self._arena, old, length * self._size, capacity * self._size
            b.store(self._header, container + DATA, b.call("move", args, Kind.INT)[0])
            b.store(self._header, container + CAPACITY, capacity)
            self._leave_no_room_before(container)
        entry = b.load(self._header, container + DATA) + length * self._size
        for number, word in enumerate(words):
            b.store(layout.items(self._number), entry + WORD * number, word)
        b.store(self._header, container + LENGTH, length + 1)
        return []

    def prepend(self, container: Term, *words: Term) -> list[Term]:
        b, items = self._b, layout.items(self._number)
        length, data, capacity, before = (
            b.variable(b.load(self._header, container + field))
            for field in (LENGTH, DATA, CAPACITY, ROOM_BEFORE)
        )
        with b.when(before.eq(0)):
            before.set(length.op("max", _FIRST_CAPACITY))
            capacity.set(before * 2)
            new = arenas.allocate(b, self._arena, before * (3 * self._size)) + before * self._size
            with b.count(length * len(words)) as word:
                b.store(items, new + word * WORD, b.load(items, data + word * WORD))
            data.set(new)
        for number, word in enumerate(words):
            b.store(items, data - self._size + WORD * number, word)
        b.store(self._header, container + LENGTH, length + 1)
        b.store(self._header, container + DATA, data - self._size)
        b.store(self._header, container + CAPACITY, capacity + 1)
        b.store(self._header, container + ROOM_BEFORE, before - 1)
        return []

    def _leave_no_room_before(self, container: Term) -> None:
        if self._space.maker is deque:
            self._b.store(self._header, container + ROOM_BEFORE, 0)

    def find(self, table: Term, *key: Term) -> list[Term]:
        return [self._index(table).find(key)]

    def insert(self, table: Term, *args: Term) -> list[Term]:
        b, index = self._b, self._index(table)
        key, words = args[: index.shape.key_count], args[index.shape.key_count :]
        position = b.load(self._header, table + LENGTH)
        self.append(table, *words)
        with b.when(index.has_room(key, position)):
            index.place(key, position)
        with b.otherwise():
            self._reindex(table)
        return []

    def remove(self, table: Term, *key: Term) -> list[Term]:
        """The last entry takes the place of the key's."""
        b, index, items = self._b, self._index(table), layout.items(self._number)
        position, last = index.find(key), b.load(self._header, table + LENGTH) - 1
        index.forget(key)
        with b.when(position.ne(last)):
            data = b.load(self._header, table + DATA)
            source, target = data + last * self._size, data + position * self._size
            index.move(index.shape.key_of(b, items, source), position)
            for number, kind in enumerate(index.shape.entry):
                b.store(
                    items, target + WORD * number, b.load_word(items, source + WORD * number, kind)
                )
        b.store(self._header, table + LENGTH, last)
        return []

    def _index(self, table: Term) -> indexes.Index:
        address = self._b.load(self._header, table + INDEX)
        return indexes.Index(self._b, self._number, Shape.of(self._space), address)

    def _reindex(self, table: Term) -> None:
        b = self._b
        (index,) = b.call(Shape.of(self._space).name, (self._arena, table), Kind.INT)
        b.store(self._header, table + INDEX, index)


class _Block:
    """Builds the making of a record or an array, whose size never changes."""

    def __init__(self, b: Builder, number: int, space: Space) -> None:
        self._b = b
        self._number = number
        self._space = space

    def new(self, size: Term) -> list[Term]:
        b, space = self._b, self._space
        made = arenas.allocate(b, b.term(SCRATCH if space.private else layout.HEAP), size)
        if space.family is Family.RECORD:
            b.store(layout.header(self._number), made, 0)
            for name, (offset, type_) in layout.fields(space).items():
                for word in range(1 + len(type_.words)):
                    b.store(layout.field(self._number, name), made + offset + WORD * word, 0)
        return [made]


def _routines(b: Builder, number: int, space: Space) -> object:
    if space.family in (Family.RECORD, Family.ARRAY):
        return _Block(b, number, space)
    if algorithm := algorithm_of(space.maker):
        return algorithm.routines(b, number, b.term(SCRATCH if space.private else layout.HEAP))
    return _Container(b, number, space)


def expand(body: Body, spaces: Sequence[Space]) -> Body:
    def expansion(statement: Statement) -> Iterable[Statement]:
        if not isinstance(statement, Access):
            return (statement,)
        b = Builder()
        container = _routines(b, statement.space, spaces[statement.space])
        routine: Callable[..., list[Term]] = getattr(container, statement.op)
        results = routine(*map(b.term, statement.args))
        for target, result in zip(statement.targets, results, strict=True):
            b.term(target).set(result)
        return b.body

    return rewrite(body, expansion)


def library(spaces: Sequence[Space]) -> list[Function]:
    """The functions that expansions may call."""
    tables = [space for space in spaces if space.family in (Family.DICT, Family.SET)]
    shapes = dict.fromkeys(map(Shape.of, tables))
    algorithms = enumerate(algorithm_of(space.maker) for space in spaces)
    drawing = [f for number, found in algorithms if found for f in found.functions(number)]
    return [arenas.move(), arenas.copy(), *drawing, *map(indexes.rebuild, shapes)]
