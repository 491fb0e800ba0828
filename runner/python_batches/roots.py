"""Finds the variables and attributes that carry something from one round to the next."""

import ast
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from types import BuiltinFunctionType, FunctionType, MethodType

from runner.python_batches import values as kinds
from runner.python_batches.obstacles import CutRefused
from runner.python_batches.syntax import assigned, dotted, mentioned, path, read_first
from runner.reasons import Why
from runner.source import in_scope

MISSING = object()
_LEVELS = frozenset({"debug", "info", "warning", "error", "critical", "log"})
_WRITING = _LEVELS | {"write", "writelines", "flush", "writerow", "writerows", "update"}
_WRITING |= {"set_description", "set_postfix", "set_postfix_str", "refresh"}
_HEAP = {"heappush", "heappop", "heappushpop", "heapreplace", "insort_right", "insort_left"}
_PURE = {"len", "abs", "round", "min", "max", "sum", "sorted", "any", "all", "divmod", "repr"}
_PURE |= {"int", "float", "str", "bool", "list", "tuple", "set", "dict", "format", "isinstance"}
_PURE_NUMPY = {"maximum", "minimum", "mean", "sqrt", "abs", "absolute", "array", "vstack"}


@dataclass
class Root:
    """What late statements do with one variable or attribute."""

    changed: int = -1
    """How many steps down from it objects are changed in place."""
    is_read: bool = False
    is_stream: bool = False


def look_up(name: str | None, values: Mapping[str, object]) -> object:
    """The value of a dotted name, found without running any code."""
    first, *attributes = (name or "").split(".")
    value = values.get(first, MISSING)
    for attribute in attributes:
        if value is not MISSING:
            value = inspect.getattr_static(value, attribute, MISSING)
    return value


class Nature(Enum):
    """All that a cut assumes of a value that it has looked at."""

    PRINT = auto()
    LOG = auto()
    HEAP = auto()
    """A function of `heapq` or `bisect` that changes its first argument."""
    CHOICE = auto()
    """`min` or `max`, which returns one of its arguments."""
    PURE = auto()
    STREAM = auto()
    ARRAY = auto()
    LIST = auto()
    DICT = auto()
    CONTAINER = auto()
    OTHER = auto()


def nature_of(value: object) -> Nature:
    if value is print:
        return Nature.PRINT
    if isinstance(value, BuiltinFunctionType | FunctionType | MethodType | type):
        module, name = value.__module__ or "", value.__name__
        if module in ("_heapq", "_bisect") and name in _HEAP:
            return Nature.HEAP
        if module == "logging" and name in _LEVELS:
            return Nature.LOG
        if module == "builtins" and name in ("min", "max"):
            return Nature.CHOICE
        if module in ("math", "copy") or (module == "builtins" and name in _PURE):
            return Nature.PURE
    if kinds.package_of(value) == "numpy" and getattr(value, "__name__", "") in _PURE_NUMPY:
        return Nature.PURE
    if kinds.is_stream(value):
        return Nature.STREAM
    if kinds.is_array(value):
        return Nature.ARRAY
    if type(value) in kinds.CONTAINERS:
        if isinstance(value, dict):
            return Nature.DICT
        return Nature.LIST if type(value) is list else Nature.CONTAINER
    return Nature.OTHER


class Roots:
    def __init__(self, loop: ast.For, values: Mapping[str, object], *, hopeful: bool) -> None:
        """With `hopeful`, a variable that a round may have assigned is taken to be assigned."""
        self._values = values
        self.targets = assigned(loop.target)
        self.assigned = assigned(loop)
        self.changes_item = False
        self.assumed: dict[str, Nature] = {}
        self.late = {name: Root() for name in sorted(read_first(loop, surely=hopeful))}
        nodes = [part for statement in loop.body for part in in_scope(statement)]
        changed = {root for node in nodes if (root := self._changed_by(node))}
        for node in nodes:
            match node:
                case ast.Assign([ast.Name(alias)], value) if alias in changed:
                    root, depth = path(value)
                    if root and depth and self.nature(root) == Nature.DICT:
                        changed = changed | {root}
        for root in sorted(changed):
            if root.partition(".")[0] not in self.assigned:
                self.late[root] = Root(is_stream=self.nature(root) == Nature.STREAM)
        known = -1
        while known != len(self.late):
            known = len(self.late)
            self._spread(loop.body, is_late=False)
        if clash := self.targets & self.late.keys():
            raise CutRefused(Why.CARRIED(ast.unparse(loop.target), min(clash), line=loop.lineno))

    def nature(self, name: str | None) -> Nature:
        if name is None or name.partition(".")[0] in self.assigned:
            return Nature.OTHER
        return self.assumed.setdefault(name, nature_of(look_up(name, self._values)))

    def forget_values(self) -> None:
        """A cut outlives them, and must not keep them alive."""
        self._values = {}

    def within(self, node: ast.AST) -> set[str]:
        return (mentioned(node) | assigned(node)) & self.late.keys()

    def is_late(self, node: ast.stmt) -> bool:
        """Whether the statement is late as a whole. Any other may still have late ones inside."""
        match node:
            case ast.If(test):
                return bool(self.within(test))
            case ast.For() | ast.While() | ast.With() | ast.Try() | ast.Return():
                return False
            case ast.Expr(ast.Call(function, _, keywords)):
                options = {keyword.arg: keyword.value for keyword in keywords}
                is_own_file = (
                    "file" in options and self.nature(dotted(options["file"])) != Nature.STREAM
                )
                if self.nature(dotted(function)) in (Nature.PRINT, Nature.LOG) and not is_own_file:
                    return not options.keys() & {"exc_info", "stack_info", "stacklevel", None}
        return bool(self.within(node))

    def _changed_by(self, node: ast.AST) -> str | None:
        match node:
            case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
                root = path(node)[0]
                self.changes_item |= (root or "").partition(".")[0] in self.targets
                return root
            case ast.Call(function, [first, *_]) if self.nature(dotted(function)) == Nature.HEAP:
                return path(first)[0]
            case ast.keyword("file", file) if self.nature(dotted(file)) == Nature.STREAM:
                return dotted(file)
            case ast.Call(ast.Attribute(receiver, method)):
                root = path(receiver)[0]
                if method in _WRITING and self.nature(root) == Nature.STREAM:
                    return root
                if method in kinds.CHANGING_METHODS:
                    is_container = self.nature(root) in (Nature.LIST, Nature.DICT, Nature.CONTAINER)
                    return root if is_container or root in self.assigned else None
        return None

    def _spread(self, statements: list[ast.stmt], *, is_late: bool) -> None:
        """Whatever a late statement assigns is late too."""
        for node in statements:
            if is_late or self.is_late(node):
                for name in sorted(assigned(node)):
                    self.late.setdefault(name, Root())
                continue
            for block in blocks(node):
                self._spread(block, is_late=False)


def blocks(node: ast.stmt) -> list[list[ast.stmt]]:
    match node:
        case ast.If() | ast.For() | ast.While():
            return [node.body, node.orelse]
        case ast.With():
            return [node.body]
        case ast.Try():
            return [node.body, *(h.body for h in node.handlers), node.orelse, node.finalbody]
    return []
