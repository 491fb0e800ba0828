"""Where a function's variables live, and which globals its code may take as known."""

import ast
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

from runner.managed.compiler import syntax
from runner.managed.compiler.builder import (
    aliasing,
)
from runner.managed.compiler.hints import span_of
from runner.managed.compiler.operands import Operand, OperandEmitter
from runner.managed.compiler.world import LeftOut, Unit, World, mangled
from runner.managed.identity import ABSENT, OWN, UNUSABLE, is_data, token_of
from runner.managed.leg import global_in
from runner.managed.runtime import calls, control, layout
from runner.managed.runtime.subset import WORD, size_of
from runner.managed.storage import ProgramWord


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


class VariableEmitter(OperandEmitter):
    def __init__(self, world: World, unit: Unit, prefix: str, body: list[ast.stmt]) -> None:
        super().__init__(world, prefix)
        self.unit = unit
        self.scopes: list[dict[str, Variable]] = [{}]
        self.bound: set[Variable] = set()
        self.is_generator = syntax.yields(tuple(body))
        self.frame_words = 0
        self._vanishing = syntax.unbound_names(tuple(body))
        # An object loses its class when a round hands it over, which no plain function sees.
        is_plain = unit.number >= 0 and not self.is_generator
        self._owners = syntax.frequent_owners(tuple(body)) if is_plain else set()
        # After a `longjmp`, only what is in memory is still right.
        self._access = "volatile " if syntax.catches(tuple(body)) else ""

    def attribute_name(self, name: str) -> str:
        return mangled(name, syntax.private_prefix(self.unit.key[1]))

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
