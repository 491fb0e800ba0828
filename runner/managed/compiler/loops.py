"""Code for going through an iterable, and for comprehensions, which are written out in place."""

import ast
from collections.abc import Callable
from contextlib import ExitStack

from runner.managed.compiler.arithmetic import branch
from runner.managed.compiler.confluence import Confluence
from runner.managed.compiler.constants import constant_int, frozen_display
from runner.managed.compiler.emitter import UnitEmitter, emits
from runner.managed.compiler.hints import span_of
from runner.managed.compiler.operands import Operand, small
from runner.managed.compiler.syntax import Comprehension, is_simple
from runner.managed.compiler.targets import assign
from runner.managed.compiler.world import LeftOut
from runner.managed.runtime import control, dicts, iteration, layout, operators, sequences, sets
from runner.managed.runtime.vocabulary import ADD, SUB

Cursor = Callable[[str], Operand]
"""Writes the code that gives the next item, or goes to a label if there is none."""
_FRAMES = 3
"""The depth that CPython may count for a comprehension and its consumer."""


def _held(e: UnitEmitter, word: str | int) -> str:
    e.store(slot := e.slot(), word)
    return slot


def cursor_for(e: UnitEmitter, loop: ast.For | ast.comprehension) -> Cursor:
    if frozen := frozen_display(e, loop.iter):
        return cursor_over(e, frozen.word)
    return _cursor(e, loop.iter, is_unpacked=isinstance(loop.target, ast.Tuple))


def _cursor(
    e: UnitEmitter, node: ast.expr, *, is_unpacked: bool = False, waits: bool = False
) -> Cursor:
    """If it `waits`, other code may run before it gives its first item."""
    match node:
        case ast.Call(function, [*given], keywords) if not any(
            isinstance(a, ast.Starred) for a in given
        ):
            if 1 <= len(given) <= 3 and not keywords and e.is_library(function, range):
                step = constant_int(e, given[2]) if given[2:] else 1
                return _counting(e, [e.word_of(part) for part in given], step)
            if given and not keywords and e.is_library(function, zip):
                leader = _cursor(e, given[0], waits=waits or not all(map(is_simple, given[1:])))
                return _zipping([leader, *(_cursor(e, part, waits=True) for part in given[1:])])
            if not keywords and (bounds := _reversed_range(e, function, given)):
                return _counting_down(e, bounds)
            given += [keyword.value for keyword in keywords if keyword.arg == "start"]
            is_whole = len(given) == len(node.args) + len(keywords)
            if (
                is_whole
                and 1 <= len(given) <= 2
                and node.args
                and e.is_library(function, enumerate)
            ):
                inner = _cursor(e, given[0], waits=waits or not all(map(is_simple, given[1:])))
                first = (
                    e.call(sequences.as_small, e.value(given[1])) if given[1:] else small(0).word
                )
                return _numbering(e, inner, _held(e, first))
    opening = iteration.waiting_cursor_on if waits else iteration.cursor_on
    return cursor_over(e, e.call(opening, e.value(node)), is_unpacked=is_unpacked)


def cursor_over(
    e: UnitEmitter, source: str, position: str | None = None, *, is_unpacked: bool = False
) -> Cursor:
    held, place = _held(e, source), position or _held(e, 0)

    def advance(done: str) -> Operand:
        text, source, at = e.text, e.load(held), e.load(place)
        merge, other = Confluence(e), text.label()
        text.unless(e.call(layout.is_sequence, source), other, is_likely=True)
        text.unless(e.call(sequences.has_position, source, at), done)
        e.store(place, text.let(f"add i64 {at}, 1"))
        merge.add(Operand(e.call(sequences.item_at, source, at)))
        text.begin(other)
        item = e.call(iteration.advance_to_unpack if is_unpacked else iteration.advance, source, at)
        text.unless(text.let(f"icmp ne i64 {item}, 0"), done)
        e.store(place, e.state("position"))
        merge.add(Operand(item))
        return merge.result()

    e.levels = max(e.levels, 1)
    return advance


def _reversed_range(e: UnitEmitter, function: ast.expr, given: list[ast.expr]) -> list[ast.expr]:
    """The one or two arguments of the range, if it is such a call."""
    match given:
        case [ast.Call(inner, [_] | [_, _] as bounds, [])]:
            is_plain = not any(isinstance(bound, ast.Starred) for bound in bounds)
            if is_plain and e.is_library(inner, range) and e.is_library(function, reversed):
                return bounds
    return []


def _counting_down(e: UnitEmitter, bounds: list[ast.expr]) -> Cursor:
    words = [small(0).word, *[e.word_of(bound) for bound in bounds]][-2:]
    numbers = [e.call(sequences.as_small, word) for word in words]
    stop, start = (e.call(operators.subtract, number, small(1), SUB) for number in numbers)
    return _counting(e, [start, stop, small(-1).word], -1)


def _counting(e: UnitEmitter, words: list[str], sign: int | None) -> Cursor:
    """`words` are the arguments of `range`, and `sign` is its step if that is known."""
    start, stop, step = (
        [small(0).word, *words, small(1).word] if len(words) == 1 else [*words, small(1).word][:3]
    )
    first, last = e.call(sequences.as_small, start), e.call(sequences.as_small, stop)
    slots = [_held(e, word) for word in (first, last, e.call(iteration.as_step, step))]

    def advance(done: str) -> Operand:
        text, (number, end, stride) = e.text, map(e.load, slots)
        tests = [text.let(f"icmp {test} i64 {number}, {end}") for test in ("slt", "sgt")]
        is_up = text.let(f"icmp sgt i64 {stride}, 0") if sign is None else str(sign > 0).lower()
        text.unless(text.let(f"select i1 {is_up}, i1 {tests[0]}, i1 {tests[1]}"), done)
        change = text.let(f"sub i64 {stride}, 1")
        form = (
            "add i64 {}, {}" if sign in (1, -1) else "call i64 @llvm.sadd.sat.i64(i64 {}, i64 {})"
        )
        e.store(slots[0], text.let(form.format(number, change)))
        return Operand(text.let(f"or i64 {number}, 1"))

    return advance


def _zipping(cursors: list[Cursor]) -> Cursor:
    return lambda done: Operand(parts=tuple(cursor(done) for cursor in cursors))


def _numbering(e: UnitEmitter, inner: Cursor, counter: str) -> Cursor:
    def advance(done: str) -> Operand:
        item, number = inner(done), e.load(counter)
        e.store(counter, e.call(operators.add, number, small(1), ADD))
        return Operand(parts=(Operand(number), item))

    return advance


def comprehend(e: UnitEmitter, node: Comprehension, each: Callable[[str], object]) -> None:
    """Write a comprehension's loops around the code for one item, which may leave by the label."""
    if any(clause.is_async for clause in node.generators):
        raise LeftOut("`async for`")
    cursor, text, after = cursor_for(e, node.generators[0]), e.text, e.text.label()
    e.scopes.append({})
    is_generator = isinstance(node, ast.GeneratorExp) and any(
        isinstance(p, ast.Call) for p in ast.walk(node)
    )
    if is_generator:
        e.call(control.count_generators, 1)
    e.levels = max(e.levels, 1 + _FRAMES * (len(e.scopes) - 1))
    targets = (part for clause in node.generators for part in ast.walk(clause.target))
    for name in dict.fromkeys(
        part.id
        for part in targets
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
    ):
        e.declare(name, span_of(node))
    with ExitStack() as blocks:
        done = after
        for number, clause in enumerate(node.generators):
            cursor = cursor_for(e, clause) if number else cursor
            blocks.enter_context(e.repeated())
            text.begin(head := text.label())
            e.call(control.poll)
            assign(e, clause.target, cursor(done))
            for test in clause.ifs:
                branch(e, test, onward := text.label(), head)
                text.begin(onward)
                e.is_certain = False
            done = head
        each(after)
        text.jump(done)
    e.scopes.pop()
    text.begin(after)
    if is_generator:
        e.call(control.count_generators, -1)


@emits(ast.ListComp)
def listed(e: UnitEmitter, node: ast.ListComp | ast.GeneratorExp) -> Operand:
    made = e.call(sequences.new_list)
    comprehend(e, node, lambda _: e.call(sequences.append, made, e.value(node.elt)))
    return Operand(made)


@emits(ast.SetComp)
def gathered(e: UnitEmitter, node: ast.SetComp | ast.GeneratorExp) -> Operand:
    made = e.call(sets.new_set, layout.SET_HEAD)
    comprehend(e, node, lambda _: e.call(sets.add_member, made, e.value(node.elt)))
    return Operand(made)


@emits(ast.DictComp)
def _tabled(e: UnitEmitter, node: ast.DictComp) -> Operand:
    made = e.call(dicts.new_dict, layout.DICT_HEAD, 4)
    comprehend(
        e, node, lambda _: e.call(dicts.store, made, e.word_of(node.key), e.word_of(node.value))
    )
    return Operand(made)
