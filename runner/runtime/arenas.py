"""Native code that allocates. Nothing is freed, so a worker may go on reading an old block."""

from dataclasses import replace

from runner.ir import layout
from runner.ir.builder import Builder, Operand, Term
from runner.ir.nodes import RUNTIME, WORD, Function, Kind, Region, Var
from runner.ir.stops import Stop

ANYWHERE = Region(RUNTIME, "anywhere")
"""For functions that serve containers of any space. It may overlap every region."""


def allocate(b: Builder, arena: Term, size: Operand) -> Term:
    start = b.load(layout.ARENA, arena + layout.TOP)
    b.check(b.load(layout.ARENA, arena + layout.LIMIT) - start < size, Stop.MEMORY)
    b.store(layout.ARENA, arena + layout.TOP, start + size)
    return start


def parameters(b: Builder, *names: str) -> list[Term]:
    return [b.term(Var(Kind.INT, name)) for name in names]


def function(b: Builder, name: str, params: list[Term], *results: Term) -> Function:
    outputs = tuple(b.variable(result, "result").var for result in results)
    return Function(name, tuple(param.var for param in params), outputs, b.body)


def logged(plain: Function) -> Function:
    """The function with its stores in the undo log, so that they roll back with the round."""
    return replace(plain, users=True)


def copy() -> Function:
    b = Builder()
    source, target, size = params = parameters(b, "source", "target", "size")
    with b.count(size >> 3) as word:
        b.store(ANYWHERE, target + word * WORD, b.load(ANYWHERE, source + word * WORD))
    return function(b, "copy", params)


def copy_bytes(b: Builder, source: Operand, target: Operand, size: int) -> None:
    """Call `copy`. The size is a whole number of words."""
    b.call("copy", (source, target, size))


def move() -> Function:
    """Copy `used` bytes to the start of a new block."""
    b = Builder()
    arena, old, used, size = params = parameters(b, "arena", "old", "used", "size")
    new = allocate(b, arena, size)
    with b.count(used >> 3) as word:
        b.store(ANYWHERE, new + word * WORD, b.load(ANYWHERE, old + word * WORD))
    return function(b, "move", params, new)
