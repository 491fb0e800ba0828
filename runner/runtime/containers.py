"""The native code of containers: a class for each family, with a method for each `Access`."""

from collections import deque

from runner.ir import layout
from runner.ir.builder import Builder, Term
from runner.ir.header import SCRATCH
from runner.ir.layout import CAPACITY, DATA, INDEX, LENGTH, ROOM_BEFORE
from runner.ir.nodes import WORD, Kind
from runner.ir.types import Space
from runner.runtime import arenas, indexes
from runner.runtime.indexes import Shape

_FIRST_CAPACITY = 8


def arena_of(b: Builder, space: Space) -> Term:
    """Containers that no later round can reach are made in scratch memory."""
    return b.term(SCRATCH if space.private else layout.HEAP)


class ListRoutines:
    """Lists and deques: a header, and a row of items that doubles when it is full."""

    def __init__(self, b: Builder, number: int, space: Space) -> None:
        self._b = b
        self._number = number
        self._space = space
        self._header = layout.header(number)
        self._size = WORD * len(layout.entry_words(space))
        self._arena = arena_of(b, space)

    def new(self) -> list[Term]:
        b, room = self._b, _FIRST_CAPACITY * self._size
        made = arenas.allocate(b, self._arena, layout.CONTAINER_HEADER + room)
        b.store(self._header, made + LENGTH, 0)
        b.store(self._header, made + DATA, made + layout.CONTAINER_HEADER)
        b.store(self._header, made + CAPACITY, _FIRST_CAPACITY)
        self._leave_no_room_before(made)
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


class TableRoutines(ListRoutines):
    """Dicts and sets: a list of entries in the order of insertion, with an index."""

    def new(self) -> list[Term]:
        (made,) = super().new()
        self._reindex(made)
        return [made]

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
        """Remove the key's entry, and move the last entry into its place."""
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


class ArrayRoutines:
    """Arrays: a block of memory whose size never changes."""

    def __init__(self, b: Builder, number: int, space: Space) -> None:
        self._b = b
        self._number = number
        self._space = space

    def new(self, size: Term) -> list[Term]:
        return [arenas.allocate(self._b, arena_of(self._b, self._space), size)]


class RecordRoutines(ArrayRoutines):
    """Records: a block like an array's, in which every field begins unset."""

    def new(self, size: Term) -> list[Term]:
        b, (made,) = self._b, super().new(size)
        b.store(layout.header(self._number), made, 0)
        for name, (offset, type_) in layout.fields(self._space).items():
            for word in range(1 + len(type_.words)):
                b.store(layout.field(self._number, name), made + offset + WORD * word, 0)
        return [made]
