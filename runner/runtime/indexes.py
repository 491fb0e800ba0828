"""The index of a dict or a set: native code that finds a key's entry.

Small whole keys are found directly: as bits, and then for a dict as positions. Other keys are
hashed to buckets of eight slots, with a row for each word of the key and, for a dict, one of
positions. A full index is replaced, never changed in size, so workers may probe one while a merge
adds to it: a key that they find is there. Positions are kept plus one, so that a key whose position
is still to be written reads as absent.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from runner.ir import layout
from runner.ir.builder import Builder, Term
from runner.ir.nodes import INT_MIN, WORD, Access, Function, Kind, Region, Var
from runner.ir.types import Space
from runner.runtime import arenas
from runner.runtime.arenas import ANYWHERE

# An index begins with its span (how many keys it finds directly; 0 if it hashes), and with the
# shift that takes a hash to a bucket.
_SPAN, _SHIFT, _CELLS = 0, WORD, 2 * WORD
_GOLDEN = 0x9E3779B97F4A7C15
_VACANT = INT_MIN + 0x5EED
"""Slots hold words xor this, so that zeroed memory is vacant. A key with this word is refused."""
_SLOTS, _LEAST_SPAN = 8, 512
_ROW, _EVERY_SLOT = _SLOTS * WORD, 2**_SLOTS - 1
SCAN = "scan"
"""The one `Access` that is left for the emitter, which makes it a single vector comparison."""
_BITS_PER_KEY, _POSITIONS_PER_KEY = 256, 16


class Shape(NamedTuple):
    """What an index must know of the entries."""

    entry: tuple[Kind, ...]
    compared: tuple[int, ...]
    """The numbers of the words on which equality depends."""
    positions: bool
    """Whether the index gives the position of a key's entry, or only says that there is one."""

    @staticmethod
    def of(space: Space) -> "Shape":
        flags = layout.compared_words(space.key) if space.key else []
        compared = tuple(number for number, flag in enumerate(flags) if flag)
        return Shape(layout.entry_words(space), compared, space.is_dict or space.order_is_lost)

    @property
    def name(self) -> str:
        entry = "".join(kind.value[0] for kind in self.entry)
        return "_".join(["index", entry, *map(str, self.compared), "dict" * self.positions])

    @property
    def key_count(self) -> int:
        return len(self.compared)

    @property
    def bucket_size(self) -> int:
        return _ROW * (self.key_count + self.positions)

    @property
    def whole(self) -> bool:
        return self.key_count == 1 and self.entry[0] is Kind.INT

    def key_of(self, b: Builder, region: Region, entry: Term) -> list[Term]:
        words = (b.load_word(region, entry + WORD * n, self.entry[n]) for n in self.compared)
        return [(word + 0.0 if word.kind is Kind.FLOAT else word).as_word() for word in words]


class Index:
    def __init__(self, b: Builder, space: int | None, shape: Shape, address: Term) -> None:
        self.shape = shape
        self._b = b
        self._region = ANYWHERE if space is None else Region(space, "index")
        self._cells = address + _CELLS
        self._span = b.load(self._region, address + _SPAN) if shape.whole else b.term(0)
        self._shift = b.load(self._region, address + _SHIFT)

    def find(self, key: Sequence[Term]) -> Term:
        b, found = self._b, self._b.variable(-1, "found")
        with b.when(self._span.ne(0)), b.when(key[0].op("ult", self._span)):
            found.set(((b.load(self._region, self._bits(key[0])) >> key[0]) & 1) - 1)
            if self.shape.positions:
                with b.when(found >= 0):
                    found.set(b.load(self._region, self._position(key[0]), "I") - 1)
        with b.otherwise():
            words, number = self._salted(key), self._first_bucket(key)
            with b.loop() as done:
                bucket = self._bucket(number)
                scans = [self._scan(bucket + _ROW * n, word) for n, word in enumerate(words)]
                matches = reduce(Term.__and__, scans) & _EVERY_SLOT
                with b.when(matches.ne(0)):
                    position = bucket + _ROW * len(words) + _only(matches) * WORD
                    found.set(b.load(self._region, position) - 1 if self.shape.positions else 0)
                b.leave(done, (matches | scans[0] >> _SLOTS).ne(0))
                number.set(self._next(number))
        return found

    def has_room(self, key: Sequence[Term], position: Term) -> Term:
        half_the_slots = (self._b.term(-1) >> self._shift) * (_SLOTS // 2) + _SLOTS // 2
        return self._span.ne(0).choose(key[0].op("ult", self._span), position < half_the_slots)

    def place(self, key: Sequence[Term], position: Term) -> None:
        b = self._b
        with b.when(self._span.ne(0)):
            if self.shape.positions:
                b.store(self._region, self._position(key[0]), position + 1, "I")
            bits = self._bits(key[0])
            b.store(self._region, bits, b.load(self._region, bits) | b.term(1) << key[0])
        with b.otherwise():
            words, number = self._salted(key), self._first_bucket(key)
            with b.loop() as done:
                vacant = self._scan(self._bucket(number), b.term(0)) & _EVERY_SLOT
                b.leave(done, vacant.ne(0))
                number.set(self._next(number))
            slot = self._bucket(number) + _only(vacant & -vacant) * WORD
            for row, word in enumerate([*words, *[position + 1] * self.shape.positions]):
                b.store(self._region, slot + _ROW * row, word)

    def forget(self, key: Sequence[Term]) -> None:
        """Take out a key that is present. No other thread may be probing."""
        b = self._b
        with b.when(self._span.ne(0)):
            bits = self._bits(key[0])
            b.store(self._region, bits, b.load(self._region, bits) & ~(b.term(1) << key[0]))
        with b.otherwise():
            self._close(*self._locate(key))

    def _close(self, gap: Term, hole: Term) -> None:
        """Vacate a slot of the bucket `gap`, and move back the keys that this would cut off."""
        b, mask = self._b, self._b.term(-1) >> self._shift
        number, was_full = b.variable(gap), b.variable(self._is_full(gap))
        with b.loop() as done:
            b.leave(done, ~was_full)
            number.set(self._next(number))
            was_full.set(self._is_full(number))
            with b.block() as moved, b.count(_SLOTS) as column:
                slot = self._bucket(number) + column * WORD
                rows = range(self.shape.key_count + 1)
                words = [b.load(self._region, slot + _ROW * row) for row in rows]
                home = self._first_bucket([word ^ _VACANT for word in words[:-1]])
                with b.when(words[0].ne(0) & (((number - home) & mask) >= ((number - gap) & mask))):
                    for row, word in enumerate(words):
                        b.store(self._region, hole + _ROW * row, word)
                    gap.set(number)
                    hole.set(slot)
                    b.leave(moved)
        b.store(self._region, hole, 0)

    def move(self, key: Sequence[Term], position: Term) -> None:
        """Note the new position of a key that is present."""
        b = self._b
        with b.when(self._span.ne(0)):
            b.store(self._region, self._position(key[0]), position + 1, "I")
        with b.otherwise():
            b.store(self._region, self._locate(key)[1] + _ROW * len(key), position + 1)

    def _locate(self, key: Sequence[Term]) -> tuple[Term, Term]:
        """The number of the bucket that has the key, and the address of its slot."""
        b, number = self._b, self._first_bucket(key)
        with b.loop() as found:
            bucket = self._bucket(number)
            scans = [self._scan(bucket + _ROW * n, word ^ _VACANT) for n, word in enumerate(key)]
            matches = reduce(Term.__and__, scans) & _EVERY_SLOT
            b.leave(found, matches.ne(0))
            number.set(self._next(number))
        return number, b.variable(bucket + _only(matches) * WORD)

    def _is_full(self, number: Term) -> Term:
        vacant: Term = self._scan(self._bucket(number), self._b.term(0)) & _EVERY_SLOT
        return vacant.eq(0)

    def _bits(self, key: Term) -> Term:
        return self._cells + (key >> 6) * WORD

    def _position(self, key: Term) -> Term:
        return self._cells + (self._span >> 3) + key * 4

    def _salted(self, key: Sequence[Term]) -> list[Term]:
        for word in key:
            self._b.check(word.eq(_VACANT))
        return [word ^ _VACANT for word in key]

    def _first_bucket(self, key: Sequence[Term]) -> Term:
        mixed = self._b.term(0)
        for word in key:
            mixed = (mixed ^ word) * _GOLDEN
            mixed = mixed ^ mixed >> 32
        return self._b.variable(mixed * _GOLDEN >> self._shift, "bucket")

    def _bucket(self, number: Term) -> Term:
        return self._cells + number * self.shape.bucket_size

    def _next(self, number: Term) -> Term:
        return (number + 1) & (self._b.term(-1) >> self._shift)

    def _scan(self, row: Term, word: Term) -> Term:
        """A bit for each slot of the row that holds the word, then one for each that is vacant."""
        args, result = (row.atom, word.atom), Var(Kind.INT)
        self._b.add(Access((result,), SCAN, self._region.space, args, writes=False))
        return self._b.term(result)


def _only(bit: Term) -> Term:
    """The number of the one bit that is set."""
    return bit.op("bit_length") - 1


def rebuild(shape: Shape) -> Function:
    """Make a new index of a table's entries, with room for as many again."""
    b = Builder()
    arena, table = params = arenas.parameters(b, "arena", "table")
    count, data = (b.load(ANYWHERE, table + field) for field in (layout.LENGTH, layout.DATA))

    def key_at(position: Term) -> list[Term]:
        entry = data + position * (WORD * len(shape.entry))
        return shape.key_of(b, ANYWHERE, entry)

    span = b.variable(0, "span")
    if shape.whole:
        every_bit = b.variable(_LEAST_SPAN - 1)
        with b.count(count) as position:
            every_bit.set(every_bit | key_at(position)[0])
        allowed = count * (_POSITIONS_PER_KEY if shape.positions else _BITS_PER_KEY) + _LEAST_SPAN
        with b.when(every_bit.op("ult", allowed) & (count < 2**30)):
            span.set(b.term(1) << every_bit.op("bit_length"))
    bucket_bits = (count * 5 >> 4).op("max", 1).op("bit_length")
    hashed_size = (b.term(1) << bucket_bits) * shape.bucket_size
    size = span.ne(0).choose((span >> 3) + span * 4 * int(shape.positions), hashed_size)
    start = arenas.allocate(b, arena, size + _CELLS + _ROW)
    address = ((start + _CELLS + _ROW - 1) & -_ROW) - _CELLS  # A row is one line of the cache.
    with b.count(size >> 3) as word:
        b.store(ANYWHERE, address + _CELLS + word * WORD, 0)
    b.store(ANYWHERE, address + _SPAN, span)
    b.store(ANYWHERE, address + _SHIFT, 64 - bucket_bits)
    if shape.compared:
        index = Index(b, None, shape, address)
        with b.count(count) as position:
            index.place(key_at(position), position)
    return arenas.function(b, shape.name, params, address)
