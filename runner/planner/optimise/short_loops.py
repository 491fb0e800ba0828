"""A loop of a few rounds, as in `for axis in range(3)`, is written out.

What each round reads can then be hoisted and shared by itself, and its draws are a fixed number.
"""

from collections.abc import Iterator
from dataclasses import replace

from runner.ir.nodes import Const, For, Let, Loop, Statement
from runner.ir.plan import Round
from runner.ir.walk import clone, rewrite, size, walk

_MOST_ROUNDS, _MOST_STATEMENTS = 7, 240


def write_out(round_: Round) -> Round:
    return replace(round_, body=rewrite(round_.body, _written_out))


def _written_out(statement: Statement) -> Iterator[Statement]:
    match statement:
        case For(index, Const(bits=count), body) if (
            0 < count <= _MOST_ROUNDS
            and count * size(body) <= _MOST_STATEMENTS
            and not any(isinstance(s, (Loop, For)) for s in walk(body))
        ):
            for number in range(count):
                yield Let(index, "copy", (Const.of(number),))
                yield from clone(body, {})
        case _:
            yield statement
