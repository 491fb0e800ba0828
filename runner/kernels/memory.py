"""Loads and stores at any width, the undo log, and the writing of records."""

from collections.abc import Sequence
from typing import NamedTuple

from runner.ir.layout import NOWHERE, SPARSEST_WINDOW, WINDOW
from runner.ir.nodes import RECORDS, RUNTIME, WORD, Region
from runner.kernels.convention import LOG_BYTES
from runner.kernels.host import host
from runner.kernels.text import Reg, Writer, literal, vector

LOG = Region(RUNTIME, "log")
SIZE_BITS = 4
"""A logged address is shifted left by these, and holds the cell's size. 0 is no cell."""
_CELLS = {"d": "double", "f": "float", "q": "i64", "i": "i32", "h": "i16", "b": "i8", "?": "i8"}
_SIZES = {"double": 8, "float": 4, "i64": 8, "i32": 4, "i16": 2, "i8": 1}
_LINE, _ROUNDS_AHEAD, _BYTES_AHEAD = 64, 12, 2048
_FOR_READING = 0, 3, 1
"""A prefetch's hints: for a read, into the nearest cache, of data."""


class Where(NamedTuple):
    """One address, or one for each active lane."""

    address: Reg
    """A scalar if `step` is not None: the first lane's."""
    step: int | None = 0
    mask: Reg | None = None
    shift: Reg | None = None
    """A scalar to add to each lane's address, where those stay the same throughout a loop."""


class MemoryWriter:
    def __init__(self, w: Writer) -> None:
        self._w = w

    def pointer(self, address: Reg) -> Reg:
        return self._w.value(address.like("ptr"), f"getelementptr i8, ptr %base, {address}")

    def addresses(self, where: Where) -> Reg:
        if where.mask is None or where.step is None:
            return self._w.op("add", where.address, where.shift) if where.shift else where.address
        steps = vector([where.step * lane for lane in range(where.mask.width)])
        return self._w.op("add", steps, where.address)

    def load(self, region: Region, where: Where, code: str) -> Reg:
        w, cell = self._w, self._load_cells(region, where, _CELLS[code.lower()])
        if cell.element == "float":
            return w.cast("fpext", cell, "double")
        if _SIZES[cell.element] < WORD:
            return w.cast("sext" if code in "bhi" else "zext", cell, "i64")
        return cell

    def store(self, region: Region, where: Where, value: Reg, code: str) -> None:
        w, element = self._w, _CELLS[code.lower()]
        if element != value.element:
            value = w.cast("fptrunc" if element == "float" else "trunc", value, element)
        tag, alignment = w.module.tag(region), literal(1, element="i32")
        if where.mask is None:
            w.line(f"store {value}, {self.pointer(where.address)}, align 1{tag}")
            return
        pointer, mask, backwards = self._span(where, where.mask, element)
        if pointer.width and host().is_avx2:
            self._scatter(where, mask, value, tag)
            return
        name = f"llvm.masked.{'scatter' if pointer.width else 'store'}.{value.suffix}"
        value = self._reversed(value) if backwards else value
        w.call(
            None, f"{name}.{pointer.suffix}", value, pointer, alignment, w.bools(mask), after=tag
        )

    def _load_cells(self, region: Region, where: Where, element: str) -> Reg:
        w, tag = self._w, self._w.module.tag(region)
        if where.mask is None:
            text = f"load {element}, {self.pointer(where.address)}, align 1{tag}"
            return w.value(Reg("", element), text)
        apart, rest = divmod(where.step or 0, _SIZES[element])
        if region == WINDOW and 0 < apart <= SPARSEST_WINDOW and not rest:
            whole = Reg("", element, apart * where.mask.width)
            text = f"load {whole.type}, {self.pointer(where.address)}, align 1{tag}"
            return w.shuffle(w.value(whole, text), range(0, whole.width, apart))
        pointer, mask, backwards = self._span(where, where.mask, element)
        if pointer.width:
            return self._gather(where, mask, element, tag)
        zero = Reg("zeroinitializer", element, mask.width)
        name = f"llvm.masked.load.{zero.suffix}.{pointer.suffix}"
        cells = w.call(
            zero, name, pointer, literal(1, element="i32"), w.bools(mask), zero, after=tag
        )
        return self._reversed(cells) if backwards else cells

    def _gather(self, where: Where, mask: Reg, element: str, tag: str) -> Reg:
        """Load lane by lane, which overlaps cache misses better than a gather instruction does."""
        w = self._w

        def load(address: Reg) -> Reg:
            pointer = self._shifted(address, where.shift)
            return w.value(Reg("", element), f"load {element}, {pointer}, align 1{tag}")

        if where.shift:
            return w.every_lane([self._filled(where.address, mask)], load)
        return w.every_lane([w.select(mask, self.addresses(where), NOWHERE)], load)

    def _scatter(self, where: Where, mask: Reg, value: Reg, tag: str) -> None:
        """Idle lanes repeat the store of the last active one, which needs no branch."""
        w = self._w
        addresses = self._filled(where.address if where.shift else self.addresses(where), mask)
        value = self._filled(value, mask)
        for lane in map(literal, range(mask.width)):
            pointer = self._shifted(w.lane(addresses, lane), where.shift)
            w.line(f"store {w.lane(value, lane)}, {pointer}, align 1{tag}")

    def _filled(self, a: Reg, mask: Reg) -> Reg:
        """With the last active lane's value in the idle lanes."""
        w = self._w
        return w.select(mask, a, w.lane(a, w.highest(w.bits(mask))))

    def _shifted(self, address: Reg, shift: Reg | None) -> Reg:
        start = self.pointer(shift) if shift else Reg("%base", "ptr")
        return self._w.value(start, f"getelementptr i8, {start}, {address}")

    def scan(self, row: Reg, word: Reg, mask: Reg) -> Reg:
        """Which of eight words equal the one given, then which are zero, as sixteen bits."""
        w = self._w

        def scan(row: Reg, word: Reg) -> Reg:
            cells = w.value(literal(0, 8), f"load <8 x i64>, {self.pointer(row)}, align 8")
            same, vacant = (w.bits(w.compare("eq", cells, other)) for other in (word, 0))
            return w.op("or", same, w.op("shl", vacant, 8))

        if not row.width:
            return scan(row, word)
        # The lanes go through memory, since taking them out of vectors costs more than the scan.
        rows, words = w.spill(w.select(mask, row, NOWHERE)), w.spill(word)
        results = w.cell(row.like("i16"))
        for lane in map(literal, range(row.width)):
            found = scan(*(w.get(w.lane_cell(cell, lane), volatile=True) for cell in (rows, words)))
            w.put(w.lane_cell(results, lane), w.cast("trunc", found, "i16"), volatile=True)
        return w.cast("zext", w.get(results), "i64")

    def fetch_ahead(self, address: Reg, size: int) -> None:
        """Guess where this load will be some rounds from now. A wrong guess does no harm."""
        w, last = self._w, self._w.cell(address)
        ahead = w.op("add", address, w.op("mul", w.op("sub", address, w.get(last)), _ROUNDS_AHEAD))
        w.put(last, address)
        for offset in (*range(0, size, _LINE), size - 1):
            self._prefetch(w.op("add", ahead, offset))

    def fetch_along(self, address: Reg, size: int) -> None:
        """For a load of `size` bytes, after which the next group loads the next so many."""
        for offset in range(0, size, _LINE):
            self._prefetch(self._w.op("add", address, offset + _BYTES_AHEAD))

    def _prefetch(self, address: Reg) -> None:
        hints = (literal(hint, element="i32") for hint in _FOR_READING)
        self._w.call(None, "llvm.prefetch.p0", self.pointer(address), *hints)

    def _span(self, where: Where, mask: Reg, element: str) -> tuple[Reg, Reg, bool]:
        """One pointer if the cells lie side by side, and whether they do so backwards."""
        size = _SIZES[element]
        if where.step == size:
            return self.pointer(where.address), mask, False
        if where.step == -size:
            last = self._w.op("sub", where.address, size * (mask.width - 1))
            return self.pointer(last), self._reversed(mask), True
        return self.pointer(self.addresses(where)), mask, False

    def _reversed(self, a: Reg) -> Reg:
        return self._w.shuffle(a, range(a.width)[::-1])

    def log(self, cursor: Reg, region: Region, where: Where, code: str) -> Reg:
        """Note what the cells hold. Gives the cursor after the note."""
        w, size = self._w, _SIZES[_CELLS[code.lower()]]
        old = self.load(region, where, {8: "q", 4: "I", 2: "H", 1: "B"}[size])
        noted = w.op("or", w.op("shl", self.addresses(where), SIZE_BITS), size)
        self.store(LOG, Where(cursor), w.select(where.mask, noted, 0) if where.mask else noted, "q")
        self.store(LOG, Where(w.op("add", cursor, LOG_BYTES)), old, "q")
        return w.op("add", cursor, WORD * (old.width or 1))

    def record(self, columns: Sequence[tuple[Reg, Reg]], cursor: Reg, mask: Reg | None) -> Reg:
        """Write each value, of the active lanes only, to its column. Gives the cursor after."""
        w = self._w
        if mask is None:
            for column, value in columns:
                self.store(
                    RECORDS, Where(w.op("add", column, w.op("mul", cursor, WORD))), value, "q"
                )
            return w.op("add", cursor, 1)
        starts, values = zip(*columns, strict=True)
        for pieces, count in w.packed(values, mask):
            self.record(list(zip(starts, pieces, strict=True)), cursor, None)
            cursor = w.op("add", cursor, count)
        return cursor
