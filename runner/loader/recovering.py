"""Finds the syntax of a function that Python loaded by itself, and proves that it is the same."""

import __future__

import ast
import linecache
import os
from types import CodeType
from typing import NamedTuple

from runner.isolation import is_library
from runner.loader.functions import functions_of
from runner.source import FunctionSource, Sources, first_line, walk_code


class Recovered(NamedTuple):
    tree: ast.Module
    """The one top-level statement that holds the function."""
    module: CodeType
    """Compiled from that statement, or from its whole file."""
    flags: int
    function: FunctionSource


def recover(code: CodeType) -> Recovered | None:
    """None unless the text that is there now compiles to this very code."""
    linecache.checkcache(code.co_filename)
    flags = code.co_flags & __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    try:
        whole = ast.parse("".join(linecache.getlines(code.co_filename)))
        before = [node for node in whole.body if first_line(node) <= code.co_firstlineno]
        alone = ast.Module(before[-1:], [])
        # A notebook compiles one statement at a time, and the imports in sight change the code.
        for tree in (alone, whole):
            module = compile(tree, code.co_filename, "exec", flags, dont_inherit=True)
            if code in walk_code(module):
                found = (f for f in functions_of(module, alone) if f.code == code)
                if isinstance(function := next(found, None), FunctionSource):
                    return Recovered(alone, module, flags, function._replace(code=code))
    except (SyntaxError, RecursionError):
        pass
    return None


class RecoveredSources(Sources):
    """Looks for a helper's syntax when the planner first asks for it."""

    def __init__(self) -> None:
        super().__init__()
        self.packages: set[str] = set()
        """Installed ones whose functions are helpers all the same."""

    def find(self, code: CodeType) -> FunctionSource | None:
        if not super().find(code) and self._is_users(code) and (recovered := recover(code)):
            self.add(recovered.function)
        return super().find(code)

    def _is_users(self, code: CodeType) -> bool:
        file = os.path.realpath(code.co_filename)
        return not is_library(os.path.dirname(file)) or file.startswith(tuple(self.packages))
