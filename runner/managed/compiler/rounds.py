"""The function that runs a loop's rounds until it is told to pause, or the loop ends."""

import ast

from runner.managed.compiler import syntax
from runner.managed.compiler.arithmetic import branch
from runner.managed.compiler.builder import START
from runner.managed.compiler.emitter import Exit, UnitEmitter
from runner.managed.compiler.loops import cursor_over
from runner.managed.compiler.operands import Operand
from runner.managed.compiler.targets import assign
from runner.managed.compiler.variables import Variable
from runner.managed.compiler.world import Unit, World
from runner.managed.leg import RESULT, ScriptSide, global_in
from runner.managed.runtime import control, iteration, layout
from runner.managed.runtime.vocabulary import Ending, Halt
from runner.managed.storage import ProgramWord
from runner.source import MADE, STATEMENT, LoopSource, mentioned_names


class LoopEmitter(UnitEmitter):
    """Writes a function that has the loop's variables."""

    def __init__(
        self, world: World, unit: Unit, prefix: str, loop: LoopSource, around: ScriptSide
    ) -> None:
        super().__init__(world, unit, prefix, (node := loop.node).body)
        self.loop, self.around, self.loops = loop, around, int(not loop.is_main_block)
        self.own = [node.test if isinstance(node, ast.While) else node.target, *node.body]
        self._homes, self._position = _declare(self, loop, around, self.own), self.slot()
        self.store(self._position, self.state("cursor"))
        self._source = self.state("source")

    def begin_round(self, paused: str) -> str:
        """Gives the label at which the next round begins."""
        self.text.begin(head := self.text.label())
        self.call(control.poll)
        goes_on = self.text.let(f"icmp slt i64 {self.state('round')}, {self.state('last_round')}")
        self.text.unless(goes_on, paused, is_likely=True)
        return head

    def take_item(self, exhausted: str) -> None:
        text, node, position = self.text, self.loop.node, self._position
        with self.or_halt(node):
            if isinstance(node, ast.While):
                branch(self, node.test, inside := text.label(), exhausted)
                text.begin(inside)
            elif type(self.around.source) is range:
                item = self.call(iteration.item_of_range, self._source, at := self.load(position))
                text.unless(text.let(f"icmp ne i64 {item}, 0"), exhausted, is_likely=True)
                self.store(position, text.let(f"add i64 {at}, 1"))
                assign(self, node.target, Operand(text.let(f"or i64 {item}, 1")))
            else:
                cursor = cursor_over(self, self._source, position=position)
                assign(self, node.target, cursor(exhausted))

    def end_round(self, head: str) -> None:
        self.set_state("round", self.text.let(f"add i64 {self.state('round')}, 1"))
        self.text.jump(head)

    def put_home(self) -> None:
        for variable, home in self._homes.items():
            self.bound.add(variable)
            self.store(home, self.word(self.read(variable)))

    def finish(self, name: str, ending: str | Ending) -> str:
        text = self.text
        self.set_state("cursor", self.load(self._position))
        self.call(control.ascend, "%depth")
        text.end(f"ret i64 {ending}")
        text.begin(opening := text.label())
        text.emit(f"%depth = add i64 {self.call(control.descend, self.levels)}, 0")
        text.jump(START)
        return text.finish(f"define i64 @{self.prefix}.{name}() nounwind", opening)


def define_rounds(
    world: World, unit: Unit, prefix: str, loop: LoopSource, around: ScriptSide
) -> tuple[str, UnitEmitter]:
    e = LoopEmitter(world, unit, prefix, loop, around)
    text, ending = e.text, e.text.let_first("alloca i64")
    leaving, labels = text.label(), {kind: text.label() for kind in Ending}

    def on_return(value: Operand) -> None:
        if MADE in around.variables:  # The round is to be taken back, and run by Python.
            e.call(control.halt, Halt.CANCELLED, 0)
            return
        e.store(e.word_pointer(world.word(RESULT, ProgramWord("result", RESULT))), value.word)
        text.jump(labels[Ending.RETURNED])

    e.on_return, head = on_return, e.begin_round(labels[Ending.PAUSED])
    e.take_item(labels[Ending.EXHAUSTED])
    e.exits.append(Exit(labels[Ending.BROKE], onward := text.label()))
    if loop.is_main_block:
        _one_statement(e, onward)
    else:
        e.block(loop.node.body)
    text.begin(onward)
    e.end_round(head)
    for kind, label in labels.items():
        text.begin(label)
        text.emit(f"store i64 {kind.value}, ptr {ending}")
        text.jump(leaving)
    text.begin(leaving)
    e.put_home()
    return e.finish("loop", text.let(f"load i64, ptr {ending}")), e


def _one_statement(e: LoopEmitter, onward: str) -> None:
    text, unit, body = e.text, e.unit, e.loop.node.body
    labels, number = [text.label() for _ in body], e.read(e.variable(STATEMENT)).word
    text.switch(e.call(layout.untag, number), onward, enumerate(labels))
    e.world.blocked = set(e.world.left_out)
    for at, statement in enumerate(body):
        text.begin(labels[at])
        if at in e.world.left_out:
            e.call(control.halt, Halt.CANCELLED, 0)
            continue
        with e.perhaps(is_usual=True):
            e.block([statement])
        if unit.blocker is not None:
            e.world.blocked.add(at)
        text.jump(onward)
        unit.blocker = None


def _declare(
    e: UnitEmitter, loop: LoopSource, around: ScriptSide, own: list[ast.AST]
) -> dict[Variable, str]:
    """Give the loop its variables. Returns the words of those that it keeps in registers."""
    world, assigned, homes = e.world, syntax.bound_names(own), {}
    world.meet([around.source])
    nested = (part for node in own for part in ast.walk(node))
    in_functions = mentioned_names(n for n in nested if isinstance(n, ast.Lambda | ast.FunctionDef))
    for name in sorted(mentioned_names(own) | {*assigned}):
        if name in loop.own:
            e.declare(name)
            continue
        if name in around.cells:
            number = world.word(("cell", name), ProgramWord("cell", name))
            world.meet([around.cells[name]])
            world.learn("local", name)
            e.declare(name, cell=e.fixed_word(number))
            continue
        if name in loop.local_names or name in around.variables:
            number, value = (
                world.word(("local", name), ProgramWord("local", name)),
                around.variables.get(name),
            )
            world.learn("local", name)
            if name in syntax.unbound_names(tuple(own)):
                world.words["local", name] = number, ProgramWord("local", name, assumed="unbound")
        elif name in assigned:
            world.learn("assigns", "", name)
            if world.knows("shares", "", name) or name in in_functions:
                continue
            number, value = (
                e.global_variable(name, around.namespace),
                global_in(around.namespace, name),
            )
        else:
            continue
        world.meet([value])
        variable = e.declare(name)
        e.write(variable, Operand(e.load(e.word_pointer(number)), seems_real=type(value) is float))
        e.bound.discard(variable)
        if name in assigned:
            homes[variable] = e.word_pointer(number)
            variable.home = None if world.knows("local", name) else number
    return homes
