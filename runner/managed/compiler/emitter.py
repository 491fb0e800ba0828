"""The state of one function while its code is written: its statements, and the ways out of them."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from runner.managed.compiler.operands import NONE, Operand
from runner.managed.compiler.variables import VariableEmitter
from runner.managed.compiler.world import LeftOut, Unit, World
from runner.managed.runtime import control
from runner.managed.runtime.vocabulary import Halt

F = TypeVar("F", bound=Callable[..., Any])
FORMS: dict[type, Callable[..., Any]] = {}


def emits(*kinds: type) -> Callable[[F], F]:
    """Registers what writes the code of a kind of statement or expression."""

    def register(function: F) -> F:
        FORMS.update(dict.fromkeys(kinds, function))
        return function

    return register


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


class UnitEmitter(VariableEmitter):
    def __init__(self, world: World, unit: Unit, prefix: str, body: list[ast.stmt]) -> None:
        super().__init__(world, unit, prefix, body)
        self.exits: list[Exit] = []
        self.handled: list[str] = []
        """For each `except` clause that is open, a pointer to its exception."""
        self.resumptions: list[str] = []
        self.levels = 0
        """The depth of calls that CPython may be at in this function, or 0 if it calls nothing."""
        self.loops = 0
        """Those that stand around the code that is being written."""
        self.is_certain = True
        """Whether every call gets as far as the code that is being written."""
        self.on_return: Callable[[Operand], None]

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
