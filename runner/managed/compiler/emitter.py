"""The state of one function while its code is written: variables, operands and ways out."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

from runner.managed.compiler import syntax
from runner.managed.compiler.builder import (
    INVARIANT,
    FunctionText,
    address,
    aliasing,
    double_constant,
)
from runner.managed.compiler.hints import span_of
from runner.managed.compiler.routines import routine_of
from runner.managed.compiler.world import LeftOut, Unit, World, mangled
from runner.managed.identity import ABSENT, OWN, UNUSABLE, is_data, token_of
from runner.managed.leg import global_in
from runner.managed.runtime import calls, control, layout, reals, sequences
from runner.managed.runtime.comparing import is_true
from runner.managed.runtime.state import State
from runner.managed.runtime.subset import WORD, fields_of, size_of
from runner.managed.runtime.vocabulary import Halt
from runner.managed.storage import ProgramWord

F = TypeVar("F", bound=Callable[..., Any])
FORMS: dict[type, Callable[..., Any]] = {}
_CONSTANTS = {None: layout.NONE, False: layout.FALSE, True: layout.TRUE}


def emits(*kinds: type) -> Callable[[F], F]:
    """Registers what writes the code of a kind of statement or expression."""

    def register(function: F) -> F:
        FORMS.update(dict.fromkeys(kinds, function))
        return function

    return register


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


class Known(NamedTuple):
    """A global that no compiled code assigns."""

    value: Any
    namespace: dict[str, Any]
    name: str


@dataclass(eq=False)
class Variable:
    key: object
    word: str
    """A pointer. For a shared variable, what it points to is the cell."""
    double: str | None = None
    is_shared: bool = False
    class_: str | None = None
    """A pointer to its value's class. With that, LLVM drops the tests that would be repeated."""
    home: int | None = None
    """For a global, its word. The loop's own may be in registers meanwhile."""
    is_in_memory: bool = False
    may_vanish: bool = False
    imported: Known | None = None
    """What it holds, if nothing but an `import` ever assigns it."""


class Exit(NamedTuple):
    """Something that a jump out of a block must pass."""

    breaks_to: str | None = None
    continues_at: str | None = None
    handler: str | None = None
    catches_at: str | None = None
    catches_all: bool = False
    cleanup: Callable[[], None] | None = None
    manager: str | None = None
    """For a `with`, a pointer to what it has entered."""


class UnitEmitter:
    def __init__(self, world: World, unit: Unit, prefix: str, body: list[ast.stmt]) -> None:
        self.world, self.unit, self.prefix = world, unit, prefix
        self.text = FunctionText()
        self.routines: set[FunctionType] = set()
        self.scopes: list[dict[str, Variable]] = [{}]
        self.bound: set[Variable] = set()
        self.exits: list[Exit] = []
        self.handled: list[str] = []
        """For each `except` clause that is open, a pointer to its exception."""
        self.is_generator = syntax.yields(tuple(body))
        self.frame_words = 0
        self.resumptions: list[str] = []
        self.levels = 0
        """The depth of calls that CPython may be at in this function, or 0 if it calls nothing."""
        self.loops = 0
        """Those that stand around the code that is being written."""
        self.is_certain = True
        """Whether every call gets as far as the code that is being written."""
        self.on_return: Callable[[Operand], None]
        self._vanishing = syntax.unbound_names(tuple(body))
        # An object loses its class when a round hands it over, which no plain function sees.
        is_plain = unit.number >= 0 and not self.is_generator
        self._owners = syntax.frequent_owners(tuple(body)) if is_plain else set()
        # After a `longjmp`, only what is in memory is still right.
        self._access = "volatile " if syntax.catches(tuple(body)) else ""

    # Syntax.

    def value(self, node: ast.expr) -> Operand:
        operand = self.loose_value(node)
        return operand if operand.parts is None else Operand(self.word(operand))

    def loose_value(self, node: ast.expr) -> Operand:
        """It may be a tuple that has not been made."""
        if type(node) not in FORMS:
            raise LeftOut(f"`{ast.unparse(node):.40}`")
        return FORMS[type(node)](self, node)  # type: ignore[no-any-return]

    def word_of(self, node: ast.expr | None) -> str:
        return self.word(self.value(node) if node else NONE)

    def block(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            if not self.text.is_open:
                return
            if self.unit.is_users and hasattr(node, "lineno"):
                self.set_state("line", str(node.lineno))
            with self.or_halt(node):
                if type(node) not in FORMS:
                    raise LeftOut(f"`{ast.unparse(node).split()[0]}`")
                FORMS[type(node)](self, node)

    @contextmanager
    def or_halt(self, node: ast.AST) -> Iterator[None]:
        scopes, exits, is_certain = len(self.scopes), len(self.exits), self.is_certain
        unplaced, handled = self.text.unplaced(), len(self.handled)
        try:
            yield
        except LeftOut as error:
            del self.scopes[scopes:], self.exits[exits:], self.handled[handled:]
            line = getattr(node, "lineno", 0) if self.unit.is_users else 0
            construct = self.world.construct(f"{line}:{error}")
            self.is_certain = is_certain
            self.blocked_by(construct)
            for label in sorted(self.text.unplaced() - unplaced):
                self.text.begin(label)
            self.call(control.halt, Halt.CONSTRUCT, construct)

    def blocked_by(self, construct: int | None) -> None:
        if self.is_certain and self.unit.blocker is None:
            self.unit.blocker = construct

    @contextmanager
    def perhaps(self, *, is_usual: bool = False) -> Iterator[None]:
        """For code that may not run."""
        bound, is_certain = self.bound.copy(), self.is_certain
        self.is_certain &= is_usual
        try:
            yield
        finally:
            self.bound, self.is_certain = bound, is_certain

    @contextmanager
    def repeated(self) -> Iterator[None]:
        """For the body of a loop."""
        self.loops += 1
        self.unit.deepest = max(self.unit.deepest, self.loops)
        try:
            with self.perhaps(is_usual=True):
                yield
        finally:
            self.loops -= 1

    def symbol_of(self, unit: Unit, *, more_loops: int = 0) -> str:
        """For code that will call it."""
        callees = self.unit.callees
        callees[unit] = max(callees.get(unit, 0), self.loops + more_loops)
        return f"@{self.prefix}.f{unit.number}"

    def attribute_name(self, name: str) -> str:
        return mangled(name, syntax.private_prefix(self.unit.key[1]))

    # Operands.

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

    # Variables.

    def slot(self) -> str:
        """A word that lasts for the whole call, through yields and exceptions."""
        if not self.is_generator:
            return self.text.let_first("alloca i64")
        self.frame_words += 1
        index = size_of(layout.Generator) // WORD + self.frame_words - 1
        return self.text.let_first(f"getelementptr i64, ptr %frame, i64 {index}")

    def load(self, pointer: str, type_: str = "i64") -> str:
        return self.text.let(f"load {self._access}{type_}, ptr {pointer}{self._alias(pointer)}")

    def store(self, pointer: str, word: str | int, type_: str = "i64") -> None:
        self.text.emit(f"store {self._access}{type_} {word}, ptr {pointer}{self._alias(pointer)}")

    def _alias(self, pointer: str) -> str:
        return aliasing("heap" if pointer.startswith("%") else "words")

    def declare(self, name: str, scope: object = None, cell: str | None = None) -> Variable:
        """A new variable with no value, or with that of an existing cell."""
        key = name, scope
        is_shared = cell is not None or key in self.unit.cells
        double = self.slot() if key in self.unit.reals and not is_shared else None
        variable = Variable(key, self.slot(), double, is_shared, may_vanish=name in self._vanishing)
        self.store(variable.word, cell or (self.call(calls.new_cell, 0) if is_shared else 0))
        if name in self._owners and not is_shared:
            variable.class_ = self.slot()
            self.store(variable.class_, 0)
        self.scopes[-1][name] = variable
        return variable

    def hidden(self, node: ast.AST) -> Variable:
        """A variable that the compiler needs for this piece of syntax."""
        variable = self.declare("", span_of(node))
        del self.scopes[-1][""]
        self.bound.add(variable)
        return variable

    def local(self, name: str) -> Variable | None:
        return next((scope[name] for scope in reversed(self.scopes) if name in scope), None)

    def global_variable(self, name: str, namespace: dict[str, Any], assumed: object = None) -> int:
        world = self.world
        module = world.module_name(namespace)
        if self.unit.number >= 0:
            world.learn("shares", module, name)
        number = world.word(("global", module, name), ProgramWord("global", name, module))
        if assumed is not None:
            world.words["global", module, name] = (
                number,
                ProgramWord("global", name, module, assumed),
            )
        return number

    def known(self, node: ast.expr) -> Known | None:
        match node:
            case ast.Name(name) if (variable := self.local(name)) and variable.imported:
                return variable.imported
            case ast.Name(name) if not self.local(name):
                namespace = self.unit.namespace
            case ast.Attribute(inner, name) if (module := self.known(inner)) and type(
                module.value
            ) is ModuleType:
                self.assume(module)
                namespace = vars(module.value)
                if name not in namespace:
                    return None
            case _:
                return None
        value = ABSENT if self.is_assigned(namespace, name) else global_in(namespace, name)
        return None if value is ABSENT else Known(value, namespace, name)

    def is_assigned(self, namespace: dict[str, Any], name: str) -> bool:
        return self.world.knows("assigns", self.world.module_name(namespace), name)

    def assume(self, known: Known) -> int:
        """Have the host check that the global is still much the same. Gives its word."""
        return self.global_variable(known.name, known.namespace, token_of(known.value))

    def is_library(self, node: ast.expr, value: object) -> bool:
        """Whether the expression is sure to give this function or class of CPython's."""
        if (known := self.known(node)) is None or known.value is not value:
            return False
        self.assume(known)
        return True

    def known_value(self, known: Known) -> Operand:
        value = known.value
        is_ours = str(known.namespace.get("__name__")).startswith(f"{OWN}.")
        if value is UNUSABLE:
            return Operand(str(layout.UNSUPPORTED))
        if type(value) in (int, float, bool) and is_ours:
            return self.literal(value)
        if type(value) is int and known.name.isupper() and self.world.folds:
            self.assume(known)
            return self.literal(value)
        if is_data(value):
            self._reach_out()
        self.world.meet([value])
        word = self.fixed_word(self.global_variable(known.name, known.namespace))
        return Operand(self.call(control.bound, word), seems_real=type(value) is float)

    def _reach_out(self) -> None:
        """Note that the function may use more than it is given, which no late statement may."""
        if self.unit.is_users and self.unit.number >= 0:
            self.world.learn("reaches out", self.unit.key)

    def variable(self, name: str, *, to_assign: bool = False) -> Variable:
        if name.startswith("__") and name != self.attribute_name(name) and self.unit.is_users:
            raise LeftOut(f"the private name `{name}`")
        variable = self.local(name)
        if variable is None or name in self.unit.free:
            self._reach_out()
        if to_assign and name in self.unit.free:
            self.world.learn("a function assigns", name)
        if variable:
            return variable
        namespace = self.unit.namespace
        if to_assign:
            self.world.learn("assigns", self.world.module_name(namespace), name)
            if self.unit.number >= 0:
                self.world.learn("a function assigns a global")
        self.world.meet([global_in(namespace, name)])
        home = self.global_variable(name, namespace)
        return Variable((name, "global"), self.word_pointer(home), home=home, is_in_memory=True)

    def read(self, variable: Variable) -> Operand:
        word = self.load(variable.word)
        if variable.is_shared:
            word = self.get(word, 1)
        if variable not in self.bound:
            self.call(control.bound, word)
        double = self.load(variable.double, "double") if variable.double else None
        class_ = variable.class_ and self.load(variable.class_)
        return Operand(word, double, seems_real=variable.key in self.unit.reals, class_=class_)

    def write(self, variable: Variable, operand: Operand) -> None:
        if operand.seems_real and variable.key not in self.unit.reals:
            self.unit.reals.add(variable.key)
            self.world.growth += 1
        if variable.home is not None and variable not in self.bound:
            before = self.load(variable.word)
            self.call(
                control.note_birth,
                self.get(before, 1) if variable.is_shared else before,
                variable.home,
            )
        if variable.is_shared:
            self.put(self.load(variable.word), 1, self.word(operand))
        else:
            word, double = self.pair(operand) if variable.double else (self.word(operand), "")
            self.store(variable.word, word)
            if variable.double:
                self.store(variable.double, double, "double")
            if variable.class_:
                self.store(variable.class_, self.class_of(Operand(word, class_=operand.class_)))
        if not (variable.is_shared or variable.is_in_memory or variable.may_vanish):
            self.bound.add(variable)

    def leave(self, depth: int) -> None:
        """Pass all exits but the first so many, the innermost first."""
        exits = self.exits
        for at in range(len(exits) - 1, depth - 1, -1):
            self.exits = exits[:at]
            if handler := exits[at].handler:
                self.call(control.close_handler, handler)
            if cleanup := exits[at].cleanup:
                cleanup()
        self.exits = exits
