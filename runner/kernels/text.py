"""Writing LLVM IR as text, with one set of methods for scalars and for vectors."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

from runner.ir.layout import ARENA
from runner.ir.nodes import Const, Kind, Region
from runner.kernels.host import host
from runner.runtime.arenas import ANYWHERE

ELEMENTS = {Kind.BOOL: "i1", Kind.INT: "i64", Kind.FLOAT: "double"}
SCALAR = 0
BIT = "bit"
"""The element of a vector that LLVM sees as bools, even where masks are words."""
_SUFFIXES = {"double": "f64", "float": "f32", "ptr": "p0"}


class Reg(NamedTuple):
    name: str
    element: str
    width: int = SCALAR
    is_split: bool = False
    """Whether it is a mask in several registers: see `avx512`."""

    @property
    def type(self) -> str:
        if self.is_split:
            return f"[{self.width // Writer.piece} x <{Writer.piece} x i1>]"
        return f"<{self.width} x {_spelt(self.element)}>" if self.width else self.element

    @property
    def suffix(self) -> str:
        """How its type is spelt in the name of an intrinsic."""
        return f"v{self.width}" * bool(self.width) + _SUFFIXES.get(self.element, self.element)

    def like(self, element: str) -> Reg:
        return Reg("poison", element, self.width)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def _spelt(element: str) -> str:
    """As the element of a vector."""
    return "i64" if element == "i1" and host().is_avx2 else "i1" if element == BIT else element


def literal(value: float | Const, width: int = SCALAR, element: str = "") -> Reg:
    constant = value if isinstance(value, Const) else Const.of(value)
    floating = constant.kind is Kind.FLOAT
    name = f"0x{constant.bits % 2**64:016X}" if floating else str(constant.bits)
    element = element or ELEMENTS[constant.kind]
    if width and element == "i1":
        name = str(-constant.bits)
    return Reg(f"splat ({_spelt(element)} {name})" if width else name, element, width)


def vector(values: Sequence[int], element: str = "i64") -> Reg:
    return Reg(f"<{', '.join(f'{element} {value}' for value in values)}>", element, len(values))


class LlvmModule:
    def __init__(self) -> None:
        self.functions: list[str] = []
        self.declarations: dict[str, str] = {}
        self._metadata = ['!0 = !{!"heap"}', '!1 = !{!"branch_weights", i32 1, i32 2000}']
        self._tags: dict[Region, int] = {}

    def tag(self, region: Region) -> str:
        """Tells LLVM that regions do not overlap."""
        if region in (ARENA, ANYWHERE):
            return ""
        if region not in self._tags:
            node = len(self._metadata)
            self._metadata.append(f'!{node} = !{{!"{region.space} {region.part}", !0, i64 0}}')
            self._metadata.append(f"!{node + 1} = !{{!{node}, !{node}, i64 0}}")
            self._tags[region] = node + 1
        return f", !tbaa !{self._tags[region]}"

    def __str__(self) -> str:
        return "\n".join([*self.functions, *self.declarations.values(), *self._metadata])


class StackCell(NamedTuple):
    """A variable on the stack, which LLVM will keep in registers."""

    pointer: str
    holds: Reg


class Writer:
    """One function."""

    piece = 8
    """The lanes that are compressed or expanded at a time."""

    def __init__(self, module: LlvmModule) -> None:
        self.module = module
        self._cells: list[str] = []
        self._lines: list[str] = []
        self._numbers = count()

    def finish(self, signature: str) -> None:
        attributes = 'nounwind "min-legal-vector-width"="512"'
        head = f"define {signature} {attributes} {{"
        self.module.functions.append("\n".join([head, *self._cells, *self._lines, "}"]))

    def line(self, text: str) -> None:
        self._lines.append("  " + text)

    def value(self, like: Reg, text: str) -> Reg:
        self.line(f"{(name := f'%v{next(self._numbers)}')} = {text}")
        return Reg(name, *like[1:])

    # Values

    def _beside(self, a: Reg, b: Reg | float) -> Reg:
        if isinstance(b, Reg):
            return self.splat(b, a.width)
        return literal(b, a.width, "" if isinstance(b, float) else a.element)

    def op(self, name: str, a: Reg, b: Reg | float) -> Reg:
        return self.value(a, f"{name} {a}, {self._beside(a, b).name}")

    def compare(self, how: str, a: Reg, b: Reg | float) -> Reg:
        name = "fcmp" if a.element == "double" else "icmp"
        return self.value(a.like("i1"), f"{name} {how} {a}, {self._beside(a, b).name}")

    def select(self, test: Reg, a: Reg, b: Reg | float) -> Reg:
        return self.value(a, f"select {self.bools(test)}, {a}, {self._beside(a, b)}")

    def invert(self, test: Reg) -> Reg:
        return self.op("xor", test, True)

    def cast(self, how: str, a: Reg, element: str) -> Reg:
        return self.value(a.like(element), f"{how} {a} to {a.like(element).type}")

    def to_float(self, a: Reg, *, is_small: bool = False) -> Reg:
        """`is_small` promises that every active lane lies within 2**51 of zero."""
        return self.cast("sitofp", a, "double")

    def to_int(self, a: Reg, *, is_small: bool = False) -> Reg:
        """`is_small` promises that too, and whole numbers."""
        word = self.cast("fptosi", a, "i64")
        return self.value(word, f"freeze {word}")

    def call(
        self, like: Reg | None, name: str, *args: Reg, after: str = "", declared: str = ""
    ) -> Reg:
        """Call a function from outside the module."""
        result = like.type if like else "void"
        params = ", ".join(arg.type for arg in args)
        self.module.declarations[name] = f"declare {result} @{name}({params}) {declared}"
        text = f"call {result} @{name}({', '.join(map(str, args))}){after}"
        if like is None:
            self.line(text)
            return literal(0)
        return self.value(like, text)

    def intrinsic(self, name: str, first: Reg, *rest: Reg) -> Reg:
        return self.call(first, f"llvm.{name}.{first.suffix}", first, *rest)

    # Vectors and masks

    def bools(self, mask: Reg) -> Reg:
        """The mask as LLVM's own operations take it."""
        return mask

    def first_lanes(self, count: Reg, width: int) -> Reg:
        """A mask of so many lanes, which are at least one."""
        active = self.op("lshr", literal(-1), self.op("sub", literal(64), count))
        packed = active if width == 64 else self.cast("trunc", active, f"i{width}")
        return self.value(mask := Reg("", "i1", width), f"bitcast {packed} to {mask.type}")

    def pin(self, mask: Reg) -> None:
        """Have the mask worked out here. LLVM may put that off, and keep all that it needs."""

    def splat(self, a: Reg, width: int) -> Reg:
        if a.width or not width:
            return a
        blank = Reg("poison", a.element, width)
        return self.shuffle(self.value(blank, f"insertelement {blank}, {a}, i64 0"), [0] * width)

    def shuffle(self, a: Reg, lanes: Sequence[int]) -> Reg:
        like = Reg("", a.element, len(lanes))
        return self.value(like, f"shufflevector {a}, {a.like(a.element)}, {vector(lanes, 'i32')}")

    def joined(self, parts: Sequence[Reg]) -> Reg:
        """Vectors of one width, end to end. Their number is a power of two."""
        if len(parts) == 1:
            return parts[0]
        a, b = self.joined(parts[: len(parts) // 2]), self.joined(parts[len(parts) // 2 :])
        lanes = vector(range(2 * a.width), "i32")
        return self.value(Reg("", a.element, lanes.width), f"shufflevector {a}, {b}, {lanes}")

    def lane(self, a: Reg, number: Reg) -> Reg:
        return self.value(Reg("", a.element), f"extractelement {a}, {number}") if a.width else a

    def bits(self, mask: Reg) -> Reg:
        packed = self.value(Reg("", f"i{mask.width}"), f"bitcast {mask} to i{mask.width}")
        return packed if mask.width == 64 else self.cast("zext", packed, "i64")

    def any(self, mask: Reg) -> Reg:
        return self.reduce("or", mask) if mask.width else mask

    def reduce(self, how: str, a: Reg) -> Reg:
        return self.call(Reg("", a.element), f"llvm.vector.reduce.{how}.{a.suffix}", a)

    def count(self, mask: Reg) -> Reg:
        return self.intrinsic("ctpop", self.bits(mask))

    def packed(self, values: Sequence[Reg], mask: Reg) -> Iterator[tuple[list[Reg], Reg]]:
        """For each piece of the vectors: its active lanes moved to the front, and their number.

        LLVM would split a wider vector itself, but with aligned stores to unaligned addresses.
        """
        for first in range(0, mask.width, self.piece):
            lanes = range(first, min(first + self.piece, mask.width))
            part, pieces = self.shuffle(mask, lanes), (self.shuffle(v, lanes) for v in values)
            yield [self.compressed(piece, part) for piece in pieces], self.count(part)

    def compressed(self, a: Reg, mask: Reg) -> Reg:
        if a.element == "double":  # Without AVX-512, LLVM may abort on a filler of floats.
            words = self.compressed(self.cast("bitcast", a, "i64"), mask)
            return self.cast("bitcast", words, "double")
        zeros = a._replace(name="zeroinitializer")
        return self.intrinsic("experimental.vector.compress", a, self.bools(mask), zeros)

    def expanded(self, narrow: Reg, mask: Reg, others: Reg) -> Reg:
        """The first lanes of one piece, moved to the active lanes of a wider vector."""
        pointer = Reg(self.spill(narrow).pointer, "ptr")
        return self.call(others, f"llvm.masked.expandload.{others.suffix}", pointer, mask, others)

    def highest(self, bits: Reg) -> Reg:
        return self.op("xor", self.intrinsic("ctlz", bits, literal(True)), 63)

    def lowest(self, bits: Reg) -> Reg:
        return self.intrinsic("cttz", bits, literal(False))

    def spill(self, a: Reg) -> StackCell:
        """A stack cell that holds the value, from which single lanes can be read."""
        self.put(cell := self.cell(a), a)
        return cell

    def lane_cell(self, cell: StackCell, number: Reg) -> StackCell:
        element = cell.holds.element
        at = self.value(Reg("", "ptr"), f"getelementptr {element}, ptr {cell.pointer}, {number}")
        return StackCell(at.name, Reg("", element))

    # Variables

    def cell(self, like: Reg) -> StackCell:
        pointer = f"%c{next(self._numbers)}"
        self._cells.append(f"  {pointer} = alloca {like.type}")
        # Defined from the start, so that an idle lane never holds poison.
        self._cells.append(f"  store {like.type} zeroinitializer, ptr {pointer}")
        return StackCell(pointer, like)

    def get(self, cell: StackCell, *, volatile: bool = False) -> Reg:
        access = "load" + " volatile" * volatile
        return self.value(cell.holds, f"{access} {cell.holds.type}, ptr {cell.pointer}")

    def put(self, cell: StackCell, value: Reg | float, *, volatile: bool = False) -> None:
        access = "store" + " volatile" * volatile
        self.line(f"{access} {self._beside(cell.holds, value)}, ptr {cell.pointer}")

    # Control

    def label(self) -> str:
        return f"b{next(self._numbers)}"

    def start(self, label: str) -> None:
        """Fall into a new block."""
        self.line(f"br label %{label}")
        self._lines.append(f"{label}:")

    def end(self, terminator: str) -> None:
        """What is written next is unreachable."""
        self.line(terminator)
        self._lines.append(f"{self.label()}:")

    def jump(self, label: str) -> None:
        self.end(f"br label %{label}")

    def jump_if(self, test: Reg, label: str) -> None:
        onward = self.label()
        self.line(f"br {test}, label %{label}, label %{onward}")
        self._lines.append(f"{onward}:")

    @contextmanager
    def when(self, test: Reg, *, rare: bool = False) -> Iterator[None]:
        then, after = self.label(), self.label()
        self.line(f"br {test}, label %{then}, label %{after}" + ", !prof !1" * rare)
        self._lines.append(f"{then}:")
        yield
        self.start(after)

    def either(
        self, test: Reg, rare: Callable[[], Sequence[Reg]], usual: Callable[[], Sequence[Reg]]
    ) -> list[Reg]:
        after = self.label()
        with self.when(test, rare=True):
            cells = [self.spill(result) for result in rare()]
            self.jump(after)
        for cell, result in zip(cells, usual(), strict=True):
            self.put(cell, result)
        self.start(after)
        return [self.get(cell) for cell in cells]

    @contextmanager
    def each_lane(self, mask: Reg) -> Iterator[Reg]:
        """A loop over the numbers of the active lanes, in order."""
        left, head, done = self.spill(self.bits(mask)), self.label(), self.label()
        self.start(head)
        bits = self.get(left)
        self.jump_if(self.compare("eq", bits, 0), done)
        self.put(left, self.op("and", bits, self.op("sub", bits, 1)))
        yield self.lowest(bits)
        self.jump(head)
        self.start(done)

    def every_lane(self, args: Sequence[Reg], compute: Callable[..., Reg]) -> Reg:
        """Scalar code run for all lanes, active or not, so that no branch depends on the mask."""
        lanes = [literal(number) for number in range(args[0].width)]
        results = [compute(*(self.lane(arg, lane) for arg in args)) for lane in lanes]
        whole = args[0].like(results[0].element)
        for lane, result in zip(lanes, results, strict=True):
            whole = self.value(whole, f"insertelement {whole}, {result}, {lane}")
        return whole

    def lane_by_lane(
        self, mask: Reg, args: Sequence[Reg], compute: Callable[..., Sequence[Reg]]
    ) -> list[Reg]:
        """Scalar code of eight-byte values, run for each active lane."""
        spills = [self.spill(arg) for arg in args]
        with self.each_lane(mask) as lane:
            results = compute(*(self.get(self.lane_cell(spill, lane)) for spill in spills))
            cells = [self.cell(mask.like(result.element)) for result in results]
            for cell, result in zip(cells, results, strict=True):
                self.put(self.lane_cell(cell, lane), result)
        return [self.get(cell) for cell in cells]
