"""Replacing each `Access` with the native code of its space's family."""

from collections.abc import Callable, Iterable, Sequence

from runner.ir.builder import Builder, Term
from runner.ir.nodes import Access, Body, Function, Statement
from runner.ir.types import Family, Space
from runner.ir.walk import rewrite
from runner.runtime import arenas, containers, indexes, pcg, twister
from runner.runtime.generators import Algorithm, algorithm_of
from runner.runtime.indexes import Shape


def _is_twister(space: Space) -> bool:
    return algorithm_of(space.maker) in (Algorithm.RANDOM, Algorithm.RANDOM_STATE)


def _generator_routines(b: Builder, number: int, space: Space) -> object:
    if _is_twister(space):
        return twister.TwisterRoutines(b, number, containers.arena_of(b, space))
    return pcg.PcgRoutines(b, number)


_ROUTINES: dict[Family, Callable[[Builder, int, Space], object]] = {
    Family.LIST: containers.ListRoutines,
    Family.DICT: containers.TableRoutines,
    Family.SET: containers.TableRoutines,
    Family.ARRAY: containers.ArrayRoutines,
    Family.RECORD: containers.RecordRoutines,
    Family.GENERATOR: _generator_routines,
}
"""Each makes an object that has a method for each operation that an `Access` may name."""


def expand(body: Body, spaces: Sequence[Space]) -> Body:
    def expansion(statement: Statement) -> Iterable[Statement]:
        if not isinstance(statement, Access):
            return (statement,)
        b, space = Builder(), spaces[statement.space]
        routines = _ROUTINES[space.family](b, statement.space, space)
        routine: Callable[..., list[Term]] = getattr(routines, statement.op)
        results = routine(*map(b.term, statement.args))
        for target, result in zip(statement.targets, results, strict=True):
            b.term(target).set(result)
        return b.body

    return rewrite(body, expansion)


def library(spaces: Sequence[Space]) -> list[Function]:
    """The functions that expansions may call."""
    shapes = dict.fromkeys(Shape.of(space) for space in spaces if space.is_table)
    twisters = [number for number, space in enumerate(spaces) if _is_twister(space)]
    drawing = [function for number in twisters for function in twister.functions(number)]
    return [arenas.move(), arenas.copy(), *drawing, *map(indexes.rebuild, shapes)]
