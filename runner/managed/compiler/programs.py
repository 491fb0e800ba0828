"""A loop and the values around it in, a program out."""

import ast
from collections.abc import Collection, Iterable, Iterator
from importlib import import_module
from types import CodeType, FunctionType

from runner import cache
from runner.managed.classes import functions_in, signature_of
from runner.managed.compiler import calls, exceptions, patterns, statements, syntax  # noqa: F401
from runner.managed.compiler.batches import cut_for, define_batches
from runner.managed.compiler.builder import METADATA, address
from runner.managed.compiler.effort import FunctionCode, coldest, module_text, with_inlining
from runner.managed.compiler.functions import define
from runner.managed.compiler.hints import hints_in
from runner.managed.compiler.machine_code import PLACEHOLDER, machine_code
from runner.managed.compiler.rounds import define_rounds
from runner.managed.compiler.routines import routine_of
from runner.managed.compiler.world import ClassShape, Unit, World
from runner.managed.identity import OWN, key_of_class, key_of_code, library_name
from runner.managed.leg import ScriptSide
from runner.managed.runtime import layout, state
from runner.managed.runtime.vocabulary import CLASSES, Unknown
from runner.managed.storage import ClassEntry, FunctionEntry, ManagedProgram, ProgramWord, keep_text
from runner.source import LoopSource, Sources

_STATE = "@rt.static.state = external global [0 x i64]"
_MOST_PASSES, _MOST_LINES = 40, 400_000
_HARMLESS_CALLS = {
    "hash",
    "__hashed__",
    "isinstance",
    "type",
    "tuple",
    "frozenset",
    "len",
    "str",
    "round",
    "sorted",
    "abs",
    "id",
}
_HARMLESS_METHODS = {"items", "keys", "values", "lower", "upper", "get"}


class Uncompilable(Exception):
    """Every round would halt. The message is a line number, a colon, and the construct."""


def _emitted(
    loop: LoopSource,
    code: CodeType,
    around: ScriptSide,
    sources: Sources,
    earlier: ManagedProgram | None,
    left_out: Collection[int] = (),
) -> tuple[list[FunctionCode], str, World]:
    """The functions, and the declarations that they need."""
    world, node = (
        World(sources, around.namespace, folds=earlier is None),
        ast.parse("lambda: 0", mode="eval").body,
    )
    assert isinstance(node, ast.Lambda)
    unit = Unit(
        key_of_code(code, around.namespace), node, around.namespace, code=code, is_users=True
    )
    unit.hints, world.left_out = hints_in(code), left_out
    if earlier:  # It has met something that it did not know. This one should know both.
        keys = (f.key for f in earlier.functions if f.key[0].startswith(f"{OWN}.library."))
        world.meet(vars(import_module(module)).get(name) for module, name, *_ in keys)
        own = (v for v in around.namespace.values() if issubclass(type(v), FunctionType | type))
        world.meet(value for value in own if value.__module__ == around.namespace.get("__name__"))
    cut = None if loop.is_main_block else cut_for(loop, around)
    for _ in range(_MOST_PASSES):
        world.settle()
        before, done = world.growth, set[Unit]()
        blocker, unit.blocker = unit.blocker, None
        functions = [define_rounds(world, unit, PLACEHOLDER, loop, around)]
        if cut and _may_batch(world, around):
            functions += define_batches(world, unit, PLACEHOLDER, loop, around, cut)
        while pending := [u for u in world.units.values() if u.is_called and u not in done]:
            done.update(pending)
            functions += (
                function for each in pending for function in define(world, each, PLACEHOLDER)
            )
        world.settle()
        if world.growth == before or (blocker is not None and blocker == unit.blocker):
            break
    else:
        raise Uncompilable("0:a program of this size")
    if unit.blocker is not None:
        raise Uncompilable(list(world.constructs)[unit.blocker])
    if len(world.blocked) > len(left_out):  # What only those statements call need not be compiled.
        return _emitted(loop, code, around, sources, earlier, world.blocked)
    routines = {
        routine_of(routine).heading() for _, emitter in functions for routine in emitter.routines
    }
    declarations = [f"declare {heading}" for heading in sorted(routines)]
    codes = with_inlining([FunctionCode(text, emitter.unit) for text, emitter in functions])
    return codes, "\n".join([*declarations, _STATE, METADATA]), world


def _may_batch(world: World, around: ScriptSide) -> bool:
    assigns_cell = any(world.knows("a function assigns", name) for name in around.cells)
    return not (assigns_cell or world.knows("a function assigns a global"))


def compile_loop(
    loop: LoopSource,
    code: CodeType,
    around: ScriptSide,
    sources: Sources,
    earlier: ManagedProgram | None,
) -> ManagedProgram:
    """`code` is that of the loop's frame."""
    functions, shared, world = _emitted(loop, code, around, sources, earlier)
    symbols, tables = {function.symbol for function in functions}, dict(_tables(world))
    defined = "\n".join([*(f"{name} = dso_local {body}" for name, body in tables.items()), shared])
    whole = module_text(functions, symbols, defined)
    if whole.count("\n") > _MOST_LINES:
        raise Uncompilable("0:a program of this size")
    cold = coldest(functions)
    name = f"p{cache.digest(whole, *sorted(cold))}"
    if cold:
        declared = "\n".join([*(f"{name} = external global [0 x i64]" for name in tables), shared])
        object_codes: tuple[bytes, ...] = (
            machine_code(module_text(functions, symbols - cold, defined), name),
            machine_code(module_text(functions, cold, declared), name, is_optimised=False),
        )
        keep_text(name, whole)
    else:
        object_codes = (machine_code(whole, name),)
    words = [word for _, word in world.words.values()]
    is_assigned = (
        w.sort == "global" and world.knows("assigns", w.namespace, w.name) for w in words
    )
    return ManagedProgram(
        name,
        object_codes,
        tuple(
            w._replace(assumed=None) if a else w for w, a in zip(words, is_assigned, strict=True)
        ),
        tuple(world.names),
        tuple(_function_entry(world, unit) for unit in world.units.values()),
        tuple(_class_entry(world, shape) for shape in world.shapes.values()),
        frozenset(str(fact[1]) for fact in world.facts if fact[0] == "sets on class"),
        world.knows("reflects"),
        world.leans_on_python,
        f"{PLACEHOLDER}.early" in symbols,
        tuple(world.constructs),
        frozenset(world.blocked),
    )


def _parameter_names(world: World, unit: Unit) -> int:
    names = unit.parameters.names
    return world.word(("constant", repr(names)), ProgramWord("constant", names))


def _function_entry(world: World, unit: Unit) -> FunctionEntry:
    given = unit.parameters
    is_plain = len(given.names) == len(given.positional)
    counts = len(given.positional), given.unnamed, len(given.keyword_only)
    stars = int(given.star is not None), int(given.double_star is not None)
    shape = counts[0] if is_plain else -1, *counts, *stars, _parameter_names(world, unit)
    is_annotated = any(getattr(part, "annotation", None) for part in ast.walk(unit.node.args))
    may_leave = not (is_annotated or getattr(unit.node, "returns", None))
    return FunctionEntry(unit.key, shape, (given.defaults, given.keyword_defaults), may_leave)


def _class_entry(world: World, shape: ClassShape) -> ClassEntry:
    form, real = shape.form, shape.real
    kind = layout.DICT if issubclass(real, dict) and real in CLASSES else form.kind
    methods = (shape.members.get(name, (None, None)) for name in ("__hash__", "__eq__"))
    is_loud = real.__hash__ is None or not all(_is_quiet(world, member, 4) for _, member in methods)
    flags = form.flags | state.LOUD_KEYS * (is_loud and form.kind == layout.INSTANCE)
    head = kind | form.marks | shape.number << 16 if kind else 0
    return ClassEntry(
        key_of_class(real), head, flags, shape.fields, signature_of(real, shape.members)
    )


def _is_quiet(world: World, member: object, depth: int) -> bool:
    """Whether calling it changes nothing, so that a dict may do so more often or less."""
    function = functions_in(member)[0]
    if type(function) is not FunctionType:
        return True
    if not (depth and (unit := world.unit_for(function))):
        return False
    for node in ast.walk(unit.node) if unit.is_users or unit.is_generated else ():
        match node:
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                return False
            case ast.Global() | ast.Nonlocal() | ast.AugAssign():
                return False
            case ast.Call(ast.Name(name)) if name not in _HARMLESS_CALLS:
                return False
            case ast.Call(ast.Attribute(attr=name)) if (
                not _members_named(world, name) and name not in _HARMLESS_METHODS
            ):
                return False
            case ast.Attribute(attr=name):
                if not all(
                    _is_quiet(world, other, depth - 1) for other in _members_named(world, name)
                ):
                    return False
    return True


def _members_named(world: World, name: str) -> list[object]:
    shapes = (shape for shape in world.shapes.values() if not library_name(shape.real))
    return [shape.members[name][1] for shape in shapes if name in shape.members]


def _tables(world: World) -> Iterator[tuple[str, str]]:
    def table(name: str, type_: str, items: Iterable[object]) -> tuple[str, str]:
        listed = [f"{type_} {item}" for item in items]
        return f"@{PLACEHOLDER}.{name}", f"constant [{len(listed)} x {type_}] [{', '.join(listed)}]"

    shapes = list(world.shapes.values())
    for unit in world.units.values():
        _parameter_names(world, unit)
    yield f"@{PLACEHOLDER}.words", f"global [{len(world.words) + 1} x i64] zeroinitializer"
    units = world.units.values()
    entries = (address(f"@{PLACEHOLDER}.f{u.number}") if u.has_entry else 0 for u in units)
    yield table("entries", "i64", [*entries, 0])
    for name in ("readable", "writable"):
        rows = (world.offsets(attribute, to_write=name == "writable") for attribute in world.names)
        yield table(name, "i16", (row.get(shape.number, 0) for row in rows for shape in shapes))
    owners = (
        shape.members.get(name, (None,))[0] is shape.real
        for name in world.names
        for shape in shapes
    )
    yield table("owned", "i16", map(int, owners))
    yield table(
        "subclasses", "i8", (_derives(s.real, base.real) for base in shapes for s in shapes)
    )


def _derives(class_: type, base: type) -> int:
    """A function, a generator or an iterator here may stand for an object of another class."""
    if class_ is Unknown:
        return state.UNSURE
    if getattr(base, "_is_protocol", False):  # It goes by attributes, or refuses every test.
        is_sure = base in class_.__mro__ and getattr(base, "_is_runtime_protocol", False)
        return state.YES if is_sure else state.UNSURE
    is_stand_in = (
        class_.__name__ in ("function", "method", "generator", "type") and class_ in CLASSES
    )
    if is_stand_in and (base is class_ or type(base) is not type):
        return state.UNSURE
    return state.YES if issubclass(class_, base) else state.NO
