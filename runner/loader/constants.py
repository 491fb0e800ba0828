"""Gets live objects into compiled code as constants, so that no scope gains a name."""

import ast
import os
from collections.abc import Callable
from types import CodeType

from runner.loader.syntax import replaced

Maker = Callable[[CodeType], object]
"""Makes a constant's object, given the code that will hold it."""


class Constants:
    """The compiler takes only literals, so each object is compiled as a string, then swapped in."""

    def __init__(self) -> None:
        self._prefix = os.urandom(12).hex()
        self._makers: dict[str, Maker] = {}

    def placeholder(self, make: Maker, at: ast.AST) -> ast.expr:
        text = f"{self._prefix} {len(self._makers)}"
        self._makers[text] = make
        return ast.copy_location(ast.Constant(text), at)

    def as_iterated(self, iterable: ast.expr) -> ast.expr:
        """An expression that, wherever it stands, iterates as `iterable` does right after `in`.

        There CPython turns a set of constants into a frozenset, which may have another order.
        """
        frozen = _frozen(iterable) if isinstance(iterable, ast.Set) else None
        return iterable if frozen is None else self.placeholder(lambda _: frozen, iterable)

    def fill(self, code: CodeType) -> CodeType:
        """`code` with the objects in place of their placeholders, at every depth."""
        return code.replace(co_consts=tuple(self._filled(c, code) for c in code.co_consts))

    def _filled(self, constant: object, holder: CodeType) -> object:
        if isinstance(constant, CodeType):
            return self.fill(constant)
        if isinstance(constant, str) and constant in self._makers:
            return self._makers[constant](holder)
        return constant


def _frozen(display: ast.Set) -> frozenset[object] | None:
    """The frozenset that the compiler makes of a set that a loop runs over, if it makes one."""
    literal = ast.Constant | ast.Tuple | ast.UnaryOp | ast.BinOp
    parts = (part for item in display.elts for part in ast.walk(item))
    if not all(isinstance(part, literal) for part in parts if isinstance(part, ast.expr)):
        return None
    probe = ast.parse("for _ in (): pass")
    probe.body[0] = replaced(probe.body[0], iter=display)
    constants = compile(probe, "", "exec", dont_inherit=True).co_consts
    return next((constant for constant in constants if isinstance(constant, frozenset)), None)
