"""The function that runs a loop's rounds until it is told to pause, or the loop ends."""

import ast

from runner.managed.compiler import syntax
from runner.managed.compiler.arithmetic import branch
from runner.managed.compiler.builder import START
from runner.managed.compiler.emitter import Emitter, Exit, Operand, Variable
from runner.managed.compiler.loops import cursor_over
from runner.managed.compiler.targets import assign
from runner.managed.compiler.world import Unit, World
from runner.managed.leg import RESULT, Surroundings, global_in
from runner.managed.runtime import control, iteration
from runner.managed.runtime.vocabulary import Ending, Halt
from runner.managed.storage import Word
from runner.source import MADE, LoopSource, mentioned_names


def define_rounds(
    world: World, unit: Unit, prefix: str, loop: LoopSource, around: Surroundings
) -> tuple[str, Emitter]:
    node = loop.node
    own = [node.test, *node.body] if isinstance(node, ast.While) else [node.target, *node.body]
    e = Emitter(world, unit, prefix, node.body)
    text, ending = e.text, e.text.let_first("alloca i64")
    homes = _declare(e, loop, around, own)
    head, leaving, labels = text.label(), text.label(), {kind: text.label() for kind in Ending}

    def on_return(value: Operand) -> None:
        if MADE in around.variables:  # The round is to be taken back, and run by Python.
            e.call(control.halt, Halt.CANCELLED, 0)
            return
        e.store(e.word_pointer(world.word(RESULT, Word("result", RESULT))), value.word)
        text.jump(labels[Ending.RETURNED])

    e.on_return, position = on_return, e.slot()
    e.store(position, e.state("cursor"))
    cursor = (
        cursor_over(e, e.state("source"), position=position) if isinstance(node, ast.For) else None
    )
    text.begin(head)
    e.call(control.poll)
    text.unless(
        text.let(f"icmp slt i64 {e.state('round')}, {e.state('last_round')}"),
        labels[Ending.PAUSED],
        is_likely=True,
    )
    with e.or_halt(node):
        if isinstance(node, ast.While):
            branch(e, node.test, inside := text.label(), labels[Ending.EXHAUSTED])
            text.begin(inside)
        elif type(around.source) is range:
            item = e.call(iteration.item_of_range, e.state("source"), at := e.load(position))
            text.unless(
                text.let(f"icmp ne i64 {item}, 0"), labels[Ending.EXHAUSTED], is_likely=True
            )
            e.store(position, text.let(f"add i64 {at}, 1"))
            assign(e, node.target, Operand(text.let(f"or i64 {item}, 1")))
        elif cursor:
            assign(e, node.target, cursor(labels[Ending.EXHAUSTED]))
    e.exits.append(Exit(labels[Ending.BROKE], onward := text.label()))
    e.block(node.body)
    text.begin(onward)
    e.set_state("round", text.let(f"add i64 {e.state('round')}, 1"))
    text.jump(head)
    for kind, label in labels.items():
        text.begin(label)
        text.emit(f"store i64 {kind.value}, ptr {ending}")
        text.jump(leaving)
    text.begin(leaving)
    e.set_state("cursor", e.load(position))
    for variable, home in homes.items():
        e.bound.add(variable)
        e.store(home, e.word(e.read(variable)))
    e.call(control.ascend, "%depth")
    text.end(f"ret i64 {text.let(f'load i64, ptr {ending}')}")
    text.begin(opening := text.label())
    text.emit(f"%depth = add i64 {e.call(control.descend, e.levels)}, 0")
    text.jump(START)
    return text.finish(f"define i64 @{prefix}.loop() nounwind", opening), e


def _declare(
    e: Emitter, loop: LoopSource, around: Surroundings, own: list[ast.AST]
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
            number = world.word(("cell", name), Word("cell", name))
            world.meet([around.cells[name]])
            world.learn("local", name)
            e.declare(name, cell=e.fixed_word(number))
            continue
        if name in loop.local_names or name in around.variables:
            number, value = (
                world.word(("local", name), Word("local", name)),
                around.variables.get(name),
            )
            world.learn("local", name)
            if name in syntax.unbound_names(tuple(own)):
                world.words["local", name] = number, Word("local", name, assumed="unbound")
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
