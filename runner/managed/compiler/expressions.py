"""Code for names, displays, f-strings, choices and closures."""

import ast

from runner.managed.compiler import syntax
from runner.managed.compiler.arithmetic import branch
from runner.managed.compiler.confluence import Confluence
from runner.managed.compiler.constants import frozen_display
from runner.managed.compiler.emitter import UnitEmitter, emits
from runner.managed.compiler.hints import span_of
from runner.managed.compiler.operands import NONE, Operand, small
from runner.managed.compiler.world import LeftOut, Unit
from runner.managed.identity import key_of_code
from runner.managed.runtime import (
    calls,
    dicts,
    formatting,
    iteration,
    layout,
    sequences,
    sets,
    strings,
)
from runner.managed.runtime.subset import MOST_PARAMETERS, WORD, size_of
from runner.source import FunctionNode, walk_code

_CONVERSIONS = {"s": formatting.text_of, "r": formatting.repr_of}


@emits(ast.Constant)
def _constant(e: UnitEmitter, node: ast.Constant) -> Operand:
    return e.literal(node.value)


@emits(ast.Name)
def _name(e: UnitEmitter, node: ast.Name) -> Operand:
    known = e.known(node)
    return e.known_value(known) if known else e.read(e.variable(node.id))


@emits(ast.NamedExpr)
def _named(e: UnitEmitter, node: ast.NamedExpr) -> Operand:
    e.write(e.variable(node.target.id, to_assign=True), value := e.value(node.value))
    return value


@emits(ast.BoolOp)
def _either(e: UnitEmitter, node: ast.BoolOp) -> Operand:
    merge, text = Confluence(e), e.text
    with e.perhaps():
        for part in node.values[:-1]:
            value, labels = e.value(part), [text.label(), text.label()]
            text.branch(e.truth(value), *(labels if isinstance(node.op, ast.Or) else labels[::-1]))
            text.begin(labels[0])
            merge.add(value)
            text.begin(labels[1])
        merge.add(e.value(node.values[-1]))
    return merge.result()


@emits(ast.IfExp)
def _choice(e: UnitEmitter, node: ast.IfExp) -> Operand:
    merge, labels = Confluence(e), (e.text.label(), e.text.label())
    branch(e, node.test, *labels)
    for label, part in zip(labels, (node.body, node.orelse), strict=True):
        e.text.begin(label)
        with e.perhaps(), e.or_halt(part):
            merge.add(e.value(part))
    return merge.result()


def _literal(node: ast.expr) -> tuple[object] | None:
    if not all(
        isinstance(part, ast.Tuple | ast.Constant | ast.UnaryOp | ast.USub | ast.Load)
        for part in ast.walk(node)
    ):
        return None
    try:
        return (ast.literal_eval(node),)
    except ValueError:
        return None


@emits(ast.Tuple, ast.List)
def _sequence(e: UnitEmitter, node: ast.Tuple | ast.List) -> Operand:
    is_tuple = isinstance(node, ast.Tuple)
    if (is_tuple or len(node.elts) > 4) and (
        constant := _literal(ast.Tuple(node.elts, ast.Load()))
    ):
        items = e.literal(constant[0])
        return items if is_tuple else Operand(e.call(sequences.list_of, items))
    if not any(isinstance(part, ast.Starred) for part in node.elts):
        parts = tuple(map(e.value, node.elts))
        return (
            Operand(parts=parts)
            if is_tuple
            else Operand(e.sequence(layout.LIST_HEAD, [*map(e.word, parts)]))
        )
    made = e.call(sequences.new_list)
    for part in node.elts:
        is_starred = isinstance(part, ast.Starred)
        e.call(
            sequences.extend if is_starred else sequences.append,
            made,
            e.value(part.value if isinstance(part, ast.Starred) else part),
        )
    return Operand(e.call(sequences.tuple_of, made) if is_tuple else made)


@emits(ast.Set)
def _set(e: UnitEmitter, node: ast.Set) -> Operand:
    if frozen := frozen_display(e, node, least=3):
        return Operand(e.call(sets.set_of, frozen))
    made = e.call(sets.new_set, layout.SET_HEAD)
    if not any(isinstance(part, ast.Starred) for part in node.elts):
        for word in [e.word_of(part) for part in node.elts]:
            e.call(sets.add_member, made, word)
        return Operand(made)
    for part in node.elts:
        if isinstance(part, ast.Starred):
            e.call(sets.add_all, made, e.value(part.value))
        else:
            e.call(sets.add_member, made, e.value(part))
    return Operand(made)


@emits(ast.Dict)
def _dict(e: UnitEmitter, node: ast.Dict) -> Operand:
    made = e.call(dicts.new_dict, layout.DICT_HEAD, len(node.keys) or 4)
    for key, value in zip(node.keys, node.values, strict=True):
        if key:
            e.call(dicts.store, made, e.word_of(key), e.word_of(value))
        else:
            e.call(dicts.merge_any, made, e.value(value))
    return Operand(made)


@emits(ast.JoinedStr)
def _joined(e: UnitEmitter, node: ast.JoinedStr) -> Operand:
    words = [e.word_of(part) for part in node.values]
    return Operand(
        words[0] if len(words) == 1 else e.call(strings.run_together, e.array(words), len(words))
    )


@emits(ast.FormattedValue)
def _formatted(e: UnitEmitter, node: ast.FormattedValue) -> Operand:
    if node.conversion == ord("a"):
        raise LeftOut("the conversion `!a`")
    value, spec = e.word_of(node.value), e.word_of(node.format_spec) if node.format_spec else None
    return Operand(shown(e, value, chr(node.conversion) if node.conversion > 0 else None, spec))


def shown(e: UnitEmitter, value: str, conversion: str | None, spec: str | None) -> str:
    e.world.learn("shows")
    if conversion:
        value = e.call(_CONVERSIONS[conversion], value)
    if spec:
        return e.call(formatting.formatted, value, spec)
    return e.call(formatting.plainly_formatted, value)


def _nested_unit(e: UnitEmitter, node: FunctionNode, at: ast.AST) -> Unit:
    outer, sources = e.unit, e.world.sources
    codes = walk_code(outer.code) if outer.code and outer.is_users else ()
    code = next((c for c in codes if (found := sources.find(c)) and found.node is node), None)
    if code:
        key, free = key_of_code(code, outer.namespace), code.co_freevars
    else:
        key = outer.key[0], f"{outer.key[1]}.<locals>.<nested>", repr((outer.key[2:], span_of(at)))
        free = tuple(sorted(filter(e.local, syntax.outer_names(node))))
    if len(syntax.Parameters.of(node).names) > MOST_PARAMETERS:
        raise LeftOut("a function with so many parameters")
    unit = Unit(key, node, outer.namespace, free, code or outer.code, is_users=outer.is_users)
    return e.world.add(unit)


def closure(e: UnitEmitter, node: FunctionNode, at: ast.AST | None = None) -> tuple[Unit, str]:
    unit, given = _nested_unit(e, node, at or node), node.args
    e.world.require(unit, as_entry=at is None)
    e.symbol_of(unit, more_loops=at is None)  # A key or a callback is called for many items.
    defaults = e.value(ast.Tuple(given.defaults, ast.Load())) if given.defaults else NONE
    named = {
        ast.Constant(p.arg): value
        for p, value in zip(given.kwonlyargs, given.kw_defaults, strict=True)
        if value
    }
    keywords = e.value(ast.Dict([*named], [*named.values()])) if named else NONE
    made = e.call(calls.new_function, small(unit.number), defaults, keywords, len(unit.free))
    for position, name in enumerate(unit.free):
        if (variable := e.local(name)) is None:
            raise LeftOut(f"a closure over `{name}`")
        if not variable.is_shared:
            e.unit.cells.add(variable.key)
            e.world.growth += 1
        e.put(made, size_of(layout.Function) // WORD + position, e.load(variable.word))
    return unit, made


@emits(ast.Lambda)
def _lambda(e: UnitEmitter, node: ast.Lambda) -> Operand:
    return Operand(closure(e, node)[1])


@emits(ast.GeneratorExp)
def _generator(e: UnitEmitter, node: ast.GeneratorExp) -> Operand:
    if not syntax.is_plain_generator(node):
        raise LeftOut("a generator expression that assigns or awaits")
    first = node.generators[0].iter
    source = e.call(iteration.iterator_if_table, frozen_display(e, first) or e.value(first))
    unit, made = closure(e, syntax.as_function(node), node)
    return Operand(e.text.let(f"call i64 {e.symbol_of(unit)}(i64 {made}, i64 {source})"))
