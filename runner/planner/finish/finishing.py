"""The last step of planning: programs that need nothing but the emitter."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from runner.ir import layout
from runner.ir.builder import Builder
from runner.ir.header import EFFECTS, SCRATCH, SPARE
from runner.ir.nodes import Body, Function, Kind, Var
from runner.ir.plan import KernelSet, Program, Round
from runner.ir.types import Space
from runner.ir.verifier import verify
from runner.ir.walk import called
from runner.planner.draft import Draft, Planning
from runner.planner.finish.stacks import bounded
from runner.runtime import indexes, routines
from runner.runtime.arenas import ANYWHERE


def finish(draft: Draft, planning: Planning) -> Draft:
    """Expand the operations on containers, and add what is needed around the programs."""
    spaces = draft.lowered.spaces
    return draft.with_kernel_sets(partial(_finished, spaces, routines.library(spaces)))


def _finished(spaces: Sequence[Space], library: list[Function], kernel_set: KernelSet) -> KernelSet:
    shared = frozenset(n for n, space in enumerate(spaces) if space.written and not space.private)
    programs = []
    for program in (*kernel_set.programs, *_indexing(spaces)):
        round_ = program.round
        if program.name in ("serial", "batch") and any(space.private for space in spaces):
            outputs = round_.outputs | {SCRATCH, SPARE}
            round_ = replace(round_, body=_fresh_scratch() + round_.body, outputs=outputs)
        body = routines.expand(round_.body, spaces)
        own = [replace(f, body=routines.expand(f.body, spaces)) for f in round_.functions]
        body, own = bounded(body, own)
        everything = (*program.prologue, *body, *program.after_group, *program.epilogue)
        functions = called(everything, [*own, *library])
        round_ = replace(round_, body=body, given=kernel_set.slots, functions=functions)
        programs.append(replace(program, round=round_, undone=shared))
    verify_programs(finished := replace(kernel_set, programs=tuple(programs)))
    return finished


def verify_programs(kernel_set: KernelSet) -> None:
    for program in kernel_set.programs:
        round_, partials = program.round, (fold.partial for fold in program.folds)
        everything = (*program.prologue, *round_.body, *program.after_group, *program.epilogue)
        verify(everything, (*kernel_set.slots, round_.index, *partials), round_.outputs)


def _fresh_scratch() -> Body:
    b = Builder()
    last = b.variable(SCRATCH)
    b.term(SCRATCH).set(SPARE)
    b.term(SPARE).set(last)
    b.store(layout.ARENA, b.term(SCRATCH) + layout.TOP, b.term(SCRATCH) + layout.ARENA_HEADER)
    return b.body


def _indexing(spaces: Sequence[Space]) -> list[Program]:
    """A program that makes the index of each mirrored table, from pairs of address and space."""
    b, index = Builder(), Var(Kind.INT, "table")
    pair = b.term(index) * 16 + EFFECTS
    table, which = b.load(ANYWHERE, pair), b.load(ANYWHERE, pair + 8)
    tables = [
        (number, space)
        for number, space in enumerate(spaces)
        if space.is_table and not space.private
    ]
    for number, space in tables:
        with b.when(which.eq(number)):
            (made,) = b.call(indexes.Shape.of(space).name, (layout.HEAP, table), Kind.INT)
            b.store(ANYWHERE, table + layout.INDEX, made)
    return [Program("index", Round(index, b.body, (), frozenset()))] if tables else []
