"""The values of expressions while code is written, and the words that they become."""

from types import FunctionType
from typing import Any, NamedTuple

from runner.managed.compiler.builder import (
    INVARIANT,
    FunctionText,
    address,
    aliasing,
    double_constant,
)
from runner.managed.compiler.routines import routine_of
from runner.managed.compiler.world import World
from runner.managed.runtime import layout, reals, sequences
from runner.managed.runtime.comparing import is_true
from runner.managed.runtime.state import State
from runner.managed.runtime.subset import WORD, fields_of, size_of
from runner.managed.storage import ProgramWord

_CONSTANTS = {None: layout.NONE, False: layout.FALSE, True: layout.TRUE}


class Operand(NamedTuple):
    word: str = ""
    double: str | None = None
    """If there is one and the word ends as a float's does, this holds the number."""
    truth: str | None = None
    """A bool that has not been made a word."""
    seems_real: bool = False
    parts: tuple["Operand", ...] | None = None
    """A tuple that has not been made, since it may be taken apart at once."""
    class_: str | None = None
    """What `class_if_object` gives for it, if that is at hand."""


NONE = Operand(str(layout.NONE))


def real(double: str) -> Operand:
    return Operand(str(layout.FLOAT_TAG), double, seems_real=True)


def small(number: int) -> Operand:
    return Operand(str(2 * number + 1))


class OperandEmitter:
    def __init__(self, world: World, prefix: str) -> None:
        self.world, self.prefix = world, prefix
        self.text = FunctionText()
        self.routines: set[FunctionType] = set()

    def call(self, routine: Any, *arguments: Operand | str | int) -> str:
        self.routines.add(routine)
        texts = [
            self.word(a) if isinstance(a, Operand) else str(int(a)) if isinstance(a, int) else a
            for a in arguments
        ]
        return routine_of(routine).call(self.text, texts)

    def word(self, operand: Operand) -> str:
        if operand.parts is not None:
            return self.sequence(layout.TUPLE_HEAD, [*map(self.word, operand.parts)])
        if operand.truth:
            return self.call(layout.as_bool, operand.truth)
        if operand.double:
            return self.call(reals.as_word, operand.word, operand.double)
        return operand.word

    def pair(self, operand: Operand) -> tuple[str, str]:
        if operand.double:
            return operand.word, operand.double
        return (word := self.word(operand)), self.call(layout.decoded, word)

    def as_word(self, operand: Operand) -> Operand:
        return Operand(self.word(operand), class_=operand.class_)

    def class_of(self, operand: Operand) -> str:
        return operand.class_ or self.call(layout.class_if_object, operand)

    def truth(self, operand: Operand) -> str:
        return operand.truth or self.call(is_true, operand)

    def sequence(self, head: int, words: list[str]) -> str:
        if not words and head == layout.LIST_HEAD:
            return self.call(sequences.new_list)
        made = self.call(sequences.new_sequence, head, len(words), len(words))
        for at, word in enumerate(words):
            self.put(made, size_of(layout.Sequence) // WORD + at, word)
        return made

    def get(self, base: str, index: int | str) -> str:
        return self.text.let(f"load i64, ptr {self.text.element(base, index)}{aliasing('heap')}")

    def put(self, base: str, index: int, word: str) -> None:
        self.text.emit(f"store i64 {word}, ptr {self.text.element(base, index)}{aliasing('heap')}")

    def array(self, words: list[str]) -> str:
        room = self.text.room(len(words) + 6)
        for at, word in enumerate(words):
            self.put(room, at, word)
        return room

    def literal(self, value: object) -> Operand:
        if value is None or isinstance(value, bool):
            return Operand(
                str(_CONSTANTS[value]), truth=None if value is None else str(value).lower()
            )
        if type(value) is int and abs(value) <= layout.LARGEST_SMALL:
            return small(value)
        if type(value) is float:
            return real(double_constant(value))
        self.world.meet([value])
        key = "constant", hex(value) if type(value) is int else repr(value)
        return Operand(self.fixed_word(self.world.word(key, ProgramWord("constant", value))))

    def word_pointer(self, number: int) -> str:
        return f"getelementptr (i64, ptr @{self.prefix}.words, i64 {number})"

    def fixed_word(self, number: int) -> str:
        return self.text.let(f"load i64, ptr {self.word_pointer(number)}{INVARIANT}")

    def table_row(self, table: str, row: int, width: int) -> str:
        return address(f"@{self.prefix}.{table}", row * len(self.world.shapes) * width)

    def _state_field(self, name: str) -> str:
        index = list(fields_of(State)).index(name)
        return f"ptr getelementptr (i64, ptr @rt.static.state, i64 {index}){aliasing('state')}"

    def state(self, name: str) -> str:
        return self.text.let(f"load i64, {self._state_field(name)}")

    def set_state(self, name: str, word: str) -> None:
        self.text.emit(f"store i64 {word}, {self._state_field(name)}")
