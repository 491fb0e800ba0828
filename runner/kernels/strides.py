"""The loads whose later cells are worth fetching ahead, since the processor would not."""

from collections.abc import Iterator

from runner.ir.affine import AT_RUN_TIME, AffineSteps
from runner.ir.nodes import WORD, Atom, Body, For, Let, Load, Loop, Var
from runner.ir.ranges import settled_lets
from runner.ir.shapes import UNIFORM, Shapes
from runner.ir.walk import assigned, walk

_WIDEST_ITEM = 32
LONG_COLUMN = 128
"""The cache keeps a shorter one from each group of lanes to the next."""


def down_columns(body: Body, shapes: Shapes) -> Iterator[tuple[int, Atom]]:
    """The ids of the loads that move on by a whole row in each round, with their loop's count."""
    for loop in (s for s in walk(body) if isinstance(s, For) and shapes.step(s.count) == UNIFORM):
        steps = _steps(loop)
        for load in (s for s in loop.body if isinstance(s, Load)):
            if shapes.step(load.address) == WORD and steps.of(load.address) is AT_RUN_TIME:
                yield id(load), loop.count


def _steps(loop: For) -> AffineSteps:
    changing, lets = assigned((loop,)), settled_lets(loop.body)

    def definition(var: Var) -> Let | int | None:
        return lets.get(var) if var in changing else 0

    return AffineSteps(loop.index, definition)


def streamed(body: Body, shapes: Shapes) -> Iterator[int]:
    """The loads by which lanes go along an array, outside inner loops.

    The processor's own prefetcher falls behind on those, above all beside lookups in a table.
    """
    inner = {id(s) for loop in walk(body) if isinstance(loop, For | Loop) for s in walk(loop.body)}
    for load in (s for s in walk(body) if isinstance(s, Load) and id(s) not in inner):
        if load.region.part == "items" and 0 < (shapes.step(load.address) or 0) <= _WIDEST_ITEM:
            yield id(load)
