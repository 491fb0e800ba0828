"""The syntax of functions that are not the script's: ours, Python's own, and generated ones."""

import ast
import dataclasses
import sys
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from runner.managed.identity import has_plain_source, is_own
from runner.source import FunctionNode, first_line

_ORDERINGS = {"__lt__": "<", "__le__": "<=", "__gt__": ">", "__ge__": ">=", "__eq__": "=="}


def library_syntax(function: FunctionType) -> FunctionNode | None:
    code = function.__code__
    if not (is_own(function) or has_plain_source(function)):
        return None
    file = function.__globals__.get("__file__")  # The code of a frozen module names none.
    return file and _definition(file, code.co_name, code.co_firstlineno)


@cache
def _definition(file: str, name: str, line: int) -> FunctionNode | None:
    """Only the statements around the line are searched."""
    pending: list[ast.AST] = [_tree_of(file)]
    for node in pending:
        if isinstance(node, ast.stmt) and not first_line(node) <= line <= (node.end_lineno or line):
            continue
        if (
            isinstance(node, FunctionNode)
            and first_line(node) == line
            and getattr(node, "name", "<lambda>") == name
        ):
            return node
        pending += ast.iter_child_nodes(node)
    return None


@cache
def _tree_of(file: str) -> ast.Module:
    return ast.parse(Path(file).read_bytes())


def generated_syntax(class_: Any, name: str, function: FunctionType) -> FunctionNode | None:
    """The like of what `dataclasses` or `namedtuple` wrote. It runs among `library.builtins`."""
    if issubclass(class_, tuple):
        fields = "".join(f"{field}, " for field in class_._fields)
        text = f"def __new__(_cls, {fields}): return __retyped__(_cls, ({fields}))"
    elif "__dataclass_fields__" in vars(class_):
        text = _dataclass_method(class_, name, function.__code__)
    else:
        return None
    node = ast.parse(text).body[0] if text else None
    return node if isinstance(node, ast.FunctionDef) else None


def _dataclass_method(class_: Any, name: str, code: CodeType) -> str:
    fields = dataclasses.fields(class_)
    if name == "__init__":
        return _initialiser(class_, code)
    if name == "__repr__":
        shown = ", ".join(f"{field.name}={{self.{field.name}!r}}" for field in fields if field.repr)
        return f"def __repr__(self): return f'{{self.__class__.__qualname__}}({shown})'"
    if name == "__hash__":
        hashed = (f.name for f in fields if (f.compare if f.hash is None else f.hash))
        return f"def __hash__(self): return __hashed__(({''.join(f'self.{n}, ' for n in hashed)}))"
    if name not in _ORDERINGS:
        return ""
    compared = [field.name for field in fields if field.compare]
    if name != "__eq__" and compared:
        return _ordering(name, compared)
    own, other = ("".join(f"{side}.{field}, " for field in compared) for side in ("self", "other"))
    test, shortcut = f"({own}) {_ORDERINGS[name]} ({other})", ""
    if name == "__eq__" and sys.version_info >= (3, 13):
        test = " and ".join(f"self.{field} == other.{field}" for field in compared) or "True"
        shortcut = "    if self is other: return True\n"
    return (
        f"def {name}(self, other):\n{shortcut}"
        f"    if other.__class__ is self.__class__: return {test}\n    return NotImplemented"
    )


def _ordering(name: str, compared: list[str]) -> str:
    """It compares as tuples of the fields would, and makes none."""
    symbol, numbers = _ORDERINGS[name], range(len(compared))
    lines = [
        "if other.__class__ is not self.__class__: return NotImplemented",
        *(f"own{at} = self.{field}" for at, field in enumerate(compared)),
        *(f"other{at} = other.{field}" for at, field in enumerate(compared)),
        *(
            f"if not __same__(own{at}, other{at}): return own{at} {symbol} other{at}"
            for at in numbers
        ),
        f"return {'=' in symbol}",
    ]
    return "\n    ".join([f"def {name}(self, other):", *lines])


def _initialiser(class_: Any, code: CodeType) -> str:
    self, *given = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    cells = {name.removeprefix("__dataclass").removesuffix("__"): name for name in code.co_freevars}
    lines, fields = [], dataclasses.fields(class_)
    for field in fields:
        default, value = cells.get(f"_dflt_{field.name}"), field.name if field.init else None
        if field.default_factory is not dataclasses.MISSING:
            marker = cells.get("_HAS_DEFAULT_FACTORY")
            value = f"{default}() if {value} is {marker} else {value}" if value else f"{default}()"
        if value or default:
            lines.append(f"{self}.{field.name} = {value or default}")
    if "__post_init__" in code.co_names:
        stored = {field.name for field in fields}
        passed = (name for name in class_.__dataclass_fields__ if name in {*given} - stored)
        lines.append(f"{self}.__post_init__({', '.join(passed)})")
    parameters = [self, *given]
    if code.co_kwonlyargcount:
        parameters.insert(code.co_argcount, "*")
    return f"def __init__({', '.join(parameters)}): {'; '.join(lines) or 'pass'}"
