"""What AVX2 has no instruction for: masks, conversions of whole words, and moving active lanes.

LLVM would pack a vector of bools into bytes between any two uses, and convert lane by lane. Here a
mask has a word for each lane, all ones or all zeros, as AVX2's comparisons give it. A fence hides
each comparison from the optimiser, which would otherwise turn the words back into bools.
"""

from collections.abc import Sequence
from functools import partial, reduce

from runner.ir.nodes import Const
from runner.kernels.text import BIT, Reg, Writer, literal, vector

_LANES = 4
_SHIFTER = 1.5 * 2.0**52
"""Added to a whole number below 2**51, it leaves that number in the low bits of the sum."""
_LOW, _HIGH = 2.0**52, 2.0**84 + 2.0**63
"""Floats whose low bits can hold the two halves of a signed word."""
_TOUCHES_NOTHING = "nounwind memory(inaccessiblemem: readwrite)"


def _active(bits: int) -> list[int]:
    return [lane for lane in range(_LANES) if bits >> lane & 1]


_MOVES = {
    "compress": [(_active(bits) + [0] * _LANES)[:_LANES] for bits in range(2**_LANES)],
    "expand": [
        [(bits % 2**lane).bit_count() for lane in range(_LANES)] for bits in range(2**_LANES)
    ],
}
"""For each mask of one vector: the lane that each lane takes its value from."""


class Avx2Writer(Writer):
    piece = _LANES

    # Masks

    def compare(self, how: str, a: Reg, b: Reg | float) -> Reg:
        if not a.width:
            return super().compare(how, a, b)
        words = super().cast("sext", self._bools(how, a, b), "i64")
        fenced = self.intrinsic("arithmetic.fence", self.cast("bitcast", words, "double"))
        return self.cast("bitcast", fenced, "i64")._replace(element="i1")

    def bools(self, mask: Reg) -> Reg:
        return self._bools("slt", _words(mask), 0) if mask.width else mask

    def _bools(self, how: str, a: Reg, b: Reg | float) -> Reg:
        name = "fcmp" if a.element == "double" else "icmp"
        return self.value(a.like(BIT), f"{name} {how} {a}, {self._beside(a, b).name}")

    def select(self, test: Reg, a: Reg, b: Reg | float) -> Reg:
        if not (test.width and a.element == "i1"):
            return super().select(test, a, b)
        return self.op("or", self.op("and", test, a), self.op("and", self.invert(test), b))

    def first_lanes(self, count: Reg, width: int) -> Reg:
        return self.compare("slt", vector(range(width)), count)

    def pin(self, mask: Reg) -> None:
        for piece in self._pieces(mask):
            self.line(f'call void asm sideeffect "", "x"({piece}) {_TOUCHES_NOTHING}')

    def splat(self, a: Reg, width: int) -> Reg:
        if a.element == "i1" and width and not a.width:
            return super().splat(self.cast("sext", a, "i64"), width)._replace(element="i1")
        return super().splat(a, width)

    def lane(self, a: Reg, number: Reg) -> Reg:
        if a.element == "i1" and a.width:
            return self.compare("slt", super().lane(_words(a), number), 0)
        return super().lane(a, number)

    def bits(self, mask: Reg) -> Reg:
        whole = literal(0)
        for number, piece in enumerate(self._pieces(mask)):
            floats = self.cast("bitcast", _words(piece), "double")
            signs = self.call(Reg("", "i32"), "llvm.x86.avx.movmsk.pd.256", floats)
            whole = self.op(
                "or", whole, self.op("shl", self.cast("zext", signs, "i64"), 4 * number)
            )
        return whole

    def reduce(self, how: str, a: Reg) -> Reg:
        if a.element != "i1":
            return super().reduce(how, a)
        if how == "and":
            return self.invert(self.any(self.invert(a)))
        a = reduce(partial(self.op, how), self._pieces(a))
        found = self.op("and", self.count(a), 1) if how == "xor" else self.bits(a)
        return self.compare("ne", found, 0)

    def _pieces(self, a: Reg) -> Sequence[Reg]:
        """Whole vectors. The last is filled up with zeros."""
        zeros, like = a._replace(name="zeroinitializer"), Reg("", a.element, _LANES)
        lanes = (
            vector([min(lane, a.width) for lane in range(first, first + _LANES)], "i32")
            for first in range(0, a.width, _LANES)
        )
        return [self.value(like, f"shufflevector {a}, {zeros}, {chosen}") for chosen in lanes]

    # Conversions

    def cast(self, how: str, a: Reg, element: str) -> Reg:
        if a.width and a.element == "i1":
            return self.op("lshr", _words(a), 63) if how == "zext" else _words(a)
        return super().cast(how, a, element)

    def to_float(self, a: Reg, *, is_small: bool = False) -> Reg:
        if not a.width:
            return super().to_float(a)
        if is_small:
            return self.op("fsub", self._with_bits("add", a, _SHIFTER), _SHIFTER)
        # Each half is exact, so the one sum rounds as a conversion does.
        low = self._with_bits("or", self.op("and", a, 2**32 - 1), _LOW)
        high = self._with_bits("xor", self.op("lshr", a, 32), 2.0**84 * (1 + 2.0**-21))
        return self.op("fadd", self.op("fsub", high, _HIGH + _LOW), low)

    def to_int(self, a: Reg, *, is_small: bool = False) -> Reg:
        if not a.width:
            return super().to_int(a)
        if is_small:
            shifted = self.cast("bitcast", self.op("fadd", a, _SHIFTER), "i64")
            return self.op("sub", shifted, Const.of(_SHIFTER).bits)
        return self.either(
            self.any(self.compare("oge", self.intrinsic("fabs", a), 2.0**51)),
            lambda: [Writer.to_int(self, a)],
            lambda: [self.to_int(self.intrinsic("trunc", a), is_small=True)],
        )[0]

    def _with_bits(self, op: str, a: Reg, number: float) -> Reg:
        return self.cast("bitcast", self.op(op, a, Const.of(number).bits), "double")

    # Moving lanes

    def compressed(self, a: Reg, mask: Reg) -> Reg:
        return (
            self._moved("compress", a, mask) if a.width == _LANES else super().compressed(a, mask)
        )

    def expanded(self, narrow: Reg, mask: Reg, others: Reg) -> Reg:
        room, taken, pieces = self.cell(Reg("", narrow.element, 2 * _LANES)), literal(0), []
        self.line(f"store {narrow}, ptr {room.pointer}")
        for part in self._pieces(mask):
            rest = self.lane_cell(room, taken).pointer
            cells = self.value(narrow, f"load {narrow.type}, ptr {rest}, align 8")
            pieces.append(self._moved("expand", cells, part))
            taken = self.op("add", taken, self.count(part))
        return self.select(mask, self.joined(pieces), others)

    def _moved(self, how: str, a: Reg, mask: Reg) -> Reg:
        halves = Reg("", "i32", 2 * _LANES)
        rows = ([2 * lane + half for lane in row for half in (0, 1)] for row in _MOVES[how])
        table = f"[{2**_LANES} x {halves.type}] [{', '.join(str(vector(r, 'i32')) for r in rows)}]"
        self.module.declarations[how] = f"@{how} = private constant {table}"
        row = self.value(
            Reg("", "ptr"), f"getelementptr {halves.type}, ptr @{how}, {self.bits(mask)}"
        )
        order = self.value(halves, f"load {halves.type}, {row}")
        moved = self.value(halves, f"bitcast {a} to {halves.type}")
        moved = self.call(halves, "llvm.x86.avx2.permd", moved, order)
        return self.value(a, f"bitcast {moved} to {a.type}")


def _words(mask: Reg) -> Reg:
    return mask._replace(element="i64")
