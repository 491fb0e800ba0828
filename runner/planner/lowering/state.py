"""The state of one attempt at lowering a loop."""

from __future__ import annotations

import ast
import os
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from typing import NamedTuple

from runner.ir.builder import Operand, Term
from runner.ir.header import ALLOWANCE
from runner.ir.nodes import Atom, Function, Kind, Label, Leave, Statement, Var
from runner.ir.plan import Output, Path, Step
from runner.ir.stops import Stop
from runner.ir.types import Array, Space, Text, is_data
from runner.ops.spaces import Unsupported
from runner.ops.values import Context, Value, coerce, is_second_class
from runner.planner.lowering.activations import Activation
from runner.planner.lowering.knowledge import Assigned, Carried, Knowledge
from runner.planner.lowering.order import NewGlobals
from runner.planner.lowering.variables import Bound, LexicalScope, Name, VariableTable
from runner.reasons import Reason, Why

MOST_STATEMENTS = 1500
"""The most Python statements in a round, with its helpers inlined."""
MOST_EFFORT = 400_000
"""The most IR statements made plus variables joined, over all attempts."""


class BodyTooLarge(Exception):
    """The loop exceeds a limit on its size. The message says which."""


class DeadEnd(Exception):
    """No path comes out of the expression being lowered."""


class JumpTarget(NamedTuple):
    """Where a jump goes."""

    label: Label
    place: Hashable


class Jumps(NamedTuple):
    """The targets of the innermost loop and call. None leaves the planned loop itself."""

    next_round: JumpTarget | None = None
    past_loop: JumpTarget | None = None
    past_call: JumpTarget | None = None


class Handler(NamedTuple):
    classes: tuple[type, ...]
    target: JumpTarget | None
    """None if only Python can run it."""


def located(reason: Reason, file: str, line: int, loop_file: str) -> Reason:
    """The reason with its line, and with its file if that is not the loop's."""
    return reason._replace(line=line, file=None if file == loop_file else os.path.basename(file))


class Lowering(Context):
    row_number: Term | None = None
    """The round's, if the loop goes through a streamed table."""

    def __init__(self, knowledge: Knowledge, top: LexicalScope) -> None:
        super().__init__(knowledge.spaces, knowledge.assumptions.hopes)
        self.knowledge = knowledge
        self.entry = knowledge.entry
        self.variables = VariableTable(self, knowledge.join_points)
        self.new_globals = NewGlobals(self, self.variables)
        self.top = self.scope = top
        self.jumps = Jumps()
        self.handlers: tuple[Handler, ...] = ()
        """The enclosing handlers, in the order in which an exception would meet them."""
        self.node: ast.AST = knowledge.loop.node
        """The innermost expression or statement under way."""
        self.exits: list[Reason] = []
        """Why paths go to Python."""
        self.spent = self.term(Var(Kind.INT, "spent"))
        self.outputs: dict[str, Output] = {}
        self.active: list[Activation] = []
        """The calls of helpers that are under way, outermost first."""
        self.functions: list[Function] = []
        self.serials = count(1)
        self._statements = 0
        self._spellings: dict[Atom, str] = {}
        self._synthetic_nodes: Counter[Hashable] = Counter()

    # Syntax nests, so the modules that lower it recur through these two methods, and need not
    # import each other.
    @abstractmethod
    def lower_expression(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def lower_statement(self, node: ast.stmt) -> None: ...

    def suite(self, nodes: list[ast.stmt]) -> None:
        """Lower statements in order, as far as any path reaches."""
        for node in nodes:
            if self.variables.now is None:
                return
            self._count_statement()
            with self.or_python():
                self.node = node
                self.lower_statement(node)

    def text(self, constant: str) -> Value:
        if len(constant) == 1:
            value = Value(Text(), (self.term(-1 - ord(constant)),))
        else:
            value = self.entry.value(self, (Step("text", constant),))
        self._spellings[value.term.atom] = constant
        return value

    def spelling(self, text: Value) -> str | None:
        return self._spellings.get(text.term.atom) if isinstance(text.type, Text) else None

    def field(self, space: int, name: str) -> Space:
        self.entry.types.read_field(space, name)
        return self.spaces[space]

    def space_made_here(self, space: Space) -> int:
        return self.spaces.named(self.place(self.node, space.family), space)

    def contents(self, space: int) -> Space:
        self.entry.types.read(space)
        return self.spaces[space]

    def numpy_buffer_size(self) -> int:
        return int(self.entry.fixed((Step("buffer size", ""),)))

    def place(self, node: ast.AST, part: Hashable = None) -> Hashable:
        """A key for a place in the code that is the same in every attempt."""
        return self.scope.chain, node, part

    def synthetic_node(self, node: ast.AST, purpose: str) -> ast.stmt:
        """A node for code that has no syntax: unique in an attempt, and reused in the next."""
        self._synthetic_nodes[place := self.place(node, purpose)] += 1
        new = ast.Pass(lineno=getattr(node, "lineno", self.knowledge.loop.node.lineno))
        return self.knowledge.synthetic_nodes.setdefault((place, self._synthetic_nodes[place]), new)

    @contextmanager
    def at(self, scope: LexicalScope, node: ast.AST) -> Iterator[None]:
        outer, (self.scope, self.node) = (self.scope, self.node), (scope, node)
        yield
        self.scope, self.node = outer

    def apart(self, purpose: str) -> AbstractContextManager[None]:
        return self.at(self.scope, self.synthetic_node(self.node, purpose))

    def only_if(self, test: Term, body: Callable[[], object]) -> None:
        self.branch(test, self.place(self.synthetic_node(self.node, "if")), body, lambda: None)

    def _count_statement(self) -> None:
        self._statements += 1
        if self._statements > MOST_STATEMENTS:
            raise BodyTooLarge(f"over {MOST_STATEMENTS} statements with its helpers")

    def add(self, *statements: Statement) -> None:
        self._count_effort(len(statements))
        super().add(*statements)

    def _count_effort(self, effort: int) -> None:
        self.knowledge.effort += effort
        if self.knowledge.effort > MOST_EFFORT:
            raise BodyTooLarge("too many branches, variables and operations with its helpers")

    def spend(self, rounds: Operand) -> None:
        if self.knowledge.assumptions.budgeted:
            self.spent.set(self.spent + rounds)
            self.check(self.spent > ALLOWANCE)

    def require_path(self) -> None:
        """Raise DeadEnd if no path reaches here, since an expression then has no value."""
        if self.variables.now is None:
            raise DeadEnd

    def hand_to_python(self, stop: Stop = Stop.FAULT) -> None:
        self.check(True, stop)
        self.variables.now = None

    @contextmanager
    def or_python(self) -> Iterator[None]:
        """Lower something. If no kernel can do it, the rounds that reach it go to Python."""
        scope, jumps = self.scope, self.jumps
        statements, size = self.statements, len(self.statements)
        try:
            yield
        except (Unsupported, DeadEnd) as error:
            if isinstance(error, Unsupported):
                line = getattr(self.node, "lineno", self.knowledge.loop.node.lineno)
                self.exits.append(located(error.reason, self.scope.file, line, self.top.file))
            self.scope, self.jumps = scope, jumps
            del statements[size:]
            self.hand_to_python()

    def jump(self, target: JumpTarget | None) -> None:
        if target is None:
            self.hand_to_python(Stop.EXIT)
        elif self.variables.now is not None:
            self.variables.arrive(target.place)
            self.add(Leave(target.label))

    @contextmanager
    def target(self, place: Hashable, name: str) -> Iterator[JumpTarget]:
        """A block whose end is a join point."""
        self._count_effort(len(self.variables.now or ()))
        with self.block(name) as label:
            yield JumpTarget(label, place)
            self.variables.arrive(place)
        self.variables.resume(place)

    def branch(
        self, test: Term, place: Hashable, then: Callable[[], object], otherwise: Callable[[], None]
    ) -> None:
        if test.constant is not None:
            (then if test.constant else otherwise)()
            return
        before = self.variables.bindings
        self._count_effort(2 * len(before))
        for arm, lower in ((self.when(test), then), (self.otherwise(), otherwise)):
            self.variables.now = dict(before)
            with arm, self.or_python():
                lower()
                self.variables.arrive(place)
        self.variables.resume(place)

    def read(self, text: str) -> Value:
        scope: LexicalScope | Path | None = self.scope
        while isinstance(scope, LexicalScope):
            if text in scope.names:
                return self._read_variable(Name(scope, text))
            scope = scope.outer
        if scope is None:
            return self.entry.value(self, (Step("name", text),))
        return self._read_around(scope, text)

    def _read_around(self, function_path: Path, text: str) -> Value:
        """A global or a cell of one of the script's functions."""
        function = self.entry.object_at(function_path)
        in_cell = text in function.__code__.co_freevars
        if text in self.top.names and in_cell == (text in self.knowledge.loop.local_names):
            if in_cell:
                raise Unsupported(Why.HELPER_READS(text))
            if self.entry.shares_globals(function_path):
                return self._read_variable(Name(self.top, text))
        return self.entry.value(self, (*function_path, Step("cell" if in_cell else "global", text)))

    def _read_variable(self, name: Name) -> Value:
        binding = self.variables.bindings.get(name)
        if binding and binding.bound is Bound.SURELY:
            return self.variables.read(name)
        hopeful = binding and binding.bound is Bound.LIKELY and Stop.STALE in self.hopes
        if name.scope == self.top and not hopeful and self.entry.has((Step("name", name.text),)):
            raise Carried(name.text)
        if binding is None:
            raise Unsupported(Why.NO_VALUE(name.text))
        stale = name.scope == self.top
        self.check(~self.variables.is_bound(name), Stop.STALE if stale else Stop.FAULT)
        return self.variables.read(name)

    def write(self, text: str, value: Value) -> None:
        scope = self.scope if text in self.scope.names else self._scope_of_global(text)
        if is_second_class(value.type):
            raise Unsupported(Why.STORED(value.type, text))
        is_seen = scope == self.top and text not in self.knowledge.loop.unobserved
        if is_seen and isinstance(value.type, Array) and not is_data(value.type, arrays=True):
            raise Unsupported(Why.READ_AFTERWARDS(text, "a slice or a new table of numbers"))
        is_global = is_seen and text not in self.knowledge.loop.local_names
        if is_global and not self.entry.has_global(text):
            self.new_globals.bind(Name(scope, text))
        self.variables.write(Name(scope, text), value)
        occasional = self.knowledge.occasional
        if scope == self.top and text in occasional:
            if (type_ := self.spaces.join(occasional[text], value.type)) != occasional[text]:
                occasional[text] = type_
                self.knowledge.join_points.revision += 1
            self.set_output(text, coerce(self, value, type_))

    def _scope_of_global(self, text: str) -> LexicalScope:
        """A global that a helper assigns is one of the loop's own variables."""
        loop, outer = self.knowledge.loop, self.scope.outer
        if (
            not isinstance(outer, tuple)
            or not self.entry.shares_globals(outer)
            or text in (*self.entry.object_at(outer).__code__.co_freevars, *loop.local_names)
            or loop.own
            or any(call.function for call in self.active)
        ):
            raise Unsupported(Why.HELPER_ASSIGNS(text))
        if text not in self.top.names:
            raise Assigned(text)
        return self.top

    def set_output(self, text: str, value: Value) -> None:
        """Note a variable's value for the script, in case no later round assigns it."""
        if text not in self.outputs or self.outputs[text].type != value.type:
            slots = tuple(Var(kind, text) for kind in value.type.words)
            self.outputs[text] = Output(text, value.type, slots, Var(Kind.BOOL, f"{text}_assigned"))
        _, _, slots, assigned = self.outputs[text]
        for slot, word in zip((*slots, assigned), (*value.words, self.term(True)), strict=True):
            assert slot is not None
            self.term(slot).set(word)
