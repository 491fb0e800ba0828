"""The text of one LLVM function, block by block."""

import struct
from collections.abc import Iterable

ALIAS_CLASSES = ("heap", "head", "size", "items", "state", "words")
"""Memory that is reached as one of these is never reached as another."""
_NODES = 3
METADATA = "\n".join(
    [
        '!0 = !{!"runner"}\n!1 = !{}\n!2 = !{!"branch_weights", i32 1000, i32 1}',
        *(
            f'!{n} = !{{!"{name}", !0}}\n!{n + 1} = !{{!{n}, !{n}, i64 0}}'
            for n, name in zip(range(_NODES, 99, 2), ALIAS_CLASSES, strict=False)
        ),
        # Another object may be too far for a direct call, so routines are `nonlazybind` too.
        '!99 = !{i32 7, !"RtLibUseGOT", i32 1}\n!llvm.module.flags = !{!99}',
    ]
)
INVARIANT = ", !invariant.load !1"
START = "the.start"


def aliasing(name: str) -> str:
    return f", !tbaa !{_NODES + 2 * ALIAS_CLASSES.index(name) + 1}"


def double_constant(number: float) -> str:
    return "0x" + struct.pack(">d", number).hex().upper()


def int_constant(number: int) -> str:
    return str((number + 2**63) % 2**64 - 2**63)


def address(symbol: str, offset: int = 0) -> str:
    return f"ptrtoint (ptr getelementptr (i8, ptr {symbol}, i64 {offset}) to i64)"


class FunctionText:
    def __init__(self) -> None:
        self.is_open = True
        """Whether control can reach the next instruction."""
        self._opening: list[str] = []
        self._lines = [f"{START}:"]
        self._count = 0
        self._unplaced: set[str] = set()

    def label(self) -> str:
        self._count += 1
        self._unplaced.add(f"b{self._count}")
        return f"b{self._count}"

    def emit(self, instruction: str) -> None:
        if not self.is_open:
            self.begin(self.label())
        self._lines.append(instruction)

    def let(self, instruction: str) -> str:
        self._count += 1
        self.emit(f"{(name := f'%t{self._count}')} = {instruction}")
        return name

    def let_first(self, instruction: str) -> str:
        self._count += 1
        self._opening.append(f"%t{self._count} = {instruction}")
        return f"%t{self._count}"

    def emit_first(self, instruction: str) -> None:
        self._opening.append(instruction)

    def room(self, words: int) -> str:
        return self.let_first(
            f"ptrtoint ptr {self.let_first(f'alloca [{words} x i64], align 16')} to i64"
        )

    def element(self, base: str, index: str | int, type_: str = "i64") -> str:
        pointer = self.let(f"inttoptr i64 {base} to ptr")
        return self.let(f"getelementptr {type_}, ptr {pointer}, i64 {index}")

    def end(self, terminator: str) -> None:
        self.emit(terminator)
        self.is_open = False

    def jump(self, label: str) -> None:
        if self.is_open:
            self.end(f"br label %{label}")

    def branch(self, test: str, yes: str, no: str, *, is_likely: bool = False) -> None:
        self.end(f"br i1 {test}, label %{yes}, label %{no}{', !prof !2' if is_likely else ''}")

    def unless(self, test: str, label: str, *, is_likely: bool = False) -> None:
        """Go on if the test holds, and otherwise to the label."""
        self.branch(test, onward := self.label(), label, is_likely=is_likely)
        self.begin(onward)

    def switch(self, number: str, otherwise: str, cases: Iterable[tuple[int, str]]) -> None:
        listed = " ".join(f"i64 {case}, label %{label}" for case, label in cases)
        self.end(f"switch i64 {number}, label %{otherwise} [{listed}]")

    def begin(self, label: str) -> None:
        """An open block falls through to it."""
        self.jump(label)
        self._lines.append(f"{label}:")
        self._unplaced.discard(label)
        self.is_open = True

    def unplaced(self) -> set[str]:
        """The labels that have been made and not begun."""
        return self._unplaced.copy()

    def finish(self, heading: str, first: str = START) -> str:
        if self.is_open:
            self.end("unreachable")
        self._lines += (f"{label}:\nunreachable" for label in sorted(self._unplaced))
        return "\n".join([heading + " {", *self._opening, f"br label %{first}", *self._lines, "}"])
