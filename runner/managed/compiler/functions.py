"""The LLVM functions for a unit: its opening, its body and its way out."""

from runner.managed.compiler import syntax
from runner.managed.compiler.builder import START, address
from runner.managed.compiler.emitter import UnitEmitter
from runner.managed.compiler.invocations import call_routine
from runner.managed.compiler.operands import NONE, Operand
from runner.managed.compiler.world import Unit, World
from runner.managed.compiler.yields import GENERATOR
from runner.managed.runtime import control, iteration, layout
from runner.managed.runtime.subset import WORD, fields_of, size_of

_FIRST_CELL = size_of(layout.Function) // WORD
_FIRST_VARIABLE = size_of(layout.Generator) // WORD


def define(world: World, unit: Unit, prefix: str) -> list[tuple[str, UnitEmitter]]:
    body = [] if unit.routine else syntax.body_of(unit.node)
    e = UnitEmitter(world, unit, prefix, body)
    blocker, unit.blocker = unit.blocker, None
    try:
        return _define(e)
    finally:
        world.growth += (blocker is None) != (unit.blocker is None)


def _define(e: UnitEmitter) -> list[tuple[str, UnitEmitter]]:
    unit = e.unit
    arguments = [f"%a{at}" for at in range(len(unit.parameters.names))]
    listed = ", ".join(f"i64 {argument}" for argument in ["%function", *arguments])
    heading = f"define i64 @{e.prefix}.f{unit.number}({listed}) nounwind"
    if unit.routine:
        result = call_routine(e, unit.routine, lambda: "%function", [*map(Operand, arguments)])
        e.text.end(f"ret i64 {e.word(result)}")
        return [(e.text.finish(heading), e)]
    if e.is_generator:
        return _generator(e, heading, arguments)

    def on_return(value: Operand) -> None:
        e.text.emit(f"store i64 {value.word}, ptr {result_slot}")
        e.text.jump(ending)

    result_slot, ending, e.on_return = e.text.let_first("alloca i64"), e.text.label(), on_return
    _body(e, "%function", arguments)
    e.text.begin(ending)
    if e.levels:
        e.call(control.ascend, "%depth")
    e.text.end(f"ret i64 {e.text.let(f'load i64, ptr {result_slot}')}")
    opening = _opening(e) if e.levels else START
    e.text.jump(START)
    return [(e.text.finish(heading, opening), e)]


def _body(e: UnitEmitter, function: str, arguments: list[str]) -> None:
    unit = e.unit
    if e.world.knows("reaches out", unit.key):
        e.set_state("has_reached_out", "1")
    for at, name in enumerate(unit.free):
        e.declare(name, cell=e.get(function, _FIRST_CELL + at))
    for name in syntax.local_names(unit.node):
        e.declare(name)
    for name, argument in zip(unit.parameters.names, arguments, strict=True):
        e.write(e.scopes[0][name], Operand(argument))
    e.block(syntax.body_of(unit.node))
    if e.text.is_open:
        e.on_return(NONE)


def _opening(e: UnitEmitter) -> str:
    """Python calls a special method, a generator or a builtin from C, which counts for more."""
    unit = e.unit
    is_from_c = (
        not unit.is_users or e.is_generator or getattr(unit.node, "name", "").startswith("__")
    )
    e.text.begin(opening := e.text.label())
    depth = e.call(control.descend_through_c if is_from_c else control.descend, e.levels)
    e.text.emit(f"%depth = add i64 {depth}, 0")
    e.call(control.poll)
    return opening


def _generator(e: UnitEmitter, heading: str, arguments: list[str]) -> list[tuple[str, UnitEmitter]]:
    text, unit = e.text, e.unit
    text.emit_first(f"%frame = inttoptr i64 {GENERATOR} to ptr")

    def on_return(value: Operand) -> None:
        e.call(iteration.finish, GENERATOR, value, str(not unit.is_users).lower())
        e.call(control.ascend, "%depth")
        text.end("ret i64 0")

    e.on_return = on_return
    function = e.get(GENERATOR, list(fields_of(layout.Generator)).index("function"))
    _body(e, function, [e.load(slot) for slot in [e.slot() for _ in arguments]])
    opening = _opening(e)
    text.switch("%point", START, enumerate(e.resumptions, 1))
    symbol = f"@{e.prefix}.resume{unit.number}"
    resume = f"define i64 {symbol}(i64 {GENERATOR}, i64 %point) nounwind"

    maker = UnitEmitter(e.world, unit, e.prefix, [])
    made = maker.call(iteration.new_generator, address(symbol), "%function", e.frame_words)
    for at, argument in enumerate(arguments):
        maker.put(made, _FIRST_VARIABLE + at, argument)
    maker.text.end(f"ret i64 {made}")
    return [(text.finish(resume, opening), e), (maker.text.finish(heading), maker)]
