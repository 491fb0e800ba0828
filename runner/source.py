"""What the loader tells the planner about the user's code."""

import ast
from collections.abc import Callable, Iterable, Iterator
from types import CodeType
from typing import NamedTuple

from runner.cpython.bytecode import stores_globals

FunctionNode = ast.FunctionDef | ast.Lambda

MADE = "the result"
"""The name under which a comprehension's loop finds the container that it fills."""
ITERABLE = "$iterable"
"""The name under which the planner is given what a `for` loop goes through."""
STATEMENT = "the statement"
"""The variable of the loop that stands for the script's main block."""
GLOBALS = "$globals"
"""The name under which the planner is given the globals of the loop's frame."""


def function_name(depth: int = 0) -> str:
    """Where a loop finds its `key`, or the function of a wrapper with so many others inside it."""
    return "the function" + " around" * depth


class Wrapper(NamedTuple):
    """A `map`, `filter`, `zip` or `enumerate` in a loop's header, around the next one if any."""

    name: str
    arity: int
    """The number of its iterables. Only the last may be another wrapper."""


class LoopSource(NamedTuple):
    """One loop as the user wrote it."""

    node: ast.For | ast.While
    file: str
    local_names: frozenset[str]
    """Names that live in the loop's frame, closure cells among them. All others are globals."""
    unobserved: frozenset[str]
    """Plain locals that nothing outside the loop's own test and body can ever read."""
    own: frozenset[str] = frozenset()
    """A comprehension's variables. Whatever the frame has under these names is something else."""
    runs_ahead: bool = False
    """Whether its items go to a consumer that may raise before it has taken them all."""
    makes_keys: bool = False
    """Whether its consumer goes through the items too, which it must therefore leave unchanged."""
    wrappers: tuple[Wrapper, ...] = ()
    """Those whose calls `node` makes in its body, from the outermost. It is given bare items."""
    asks_way_out: bool = False
    """Whether the code after its rounds asks the hook how they ended."""
    measured: frozenset[str] = frozenset()
    """Plain locals that its test, and all that follows it, can only pass to `len`."""
    is_statement: bool = False
    """Whether it only stands for one statement, which no kernel could run."""

    @property
    def is_main_block(self) -> bool:
        """If so, each round runs one statement of its body, and the script ends with the last."""
        return STATEMENT in self.own


class Recipe(NamedTuple):
    """How a loop's iterator was made, from sequences, tables, numbers and other recipes."""

    name: str
    arity: int
    parts: tuple[object, ...]

    @classmethod
    def of(cls, name: str, *parts: object) -> "Recipe":
        return cls(name, len(parts), parts)


class ColumnShown(NamedTuple):
    """A column of a streamed table, as the planner sees it. A stay sets the addresses."""

    kind: str
    has_gaps: bool
    cells: int = 2**62
    present: int = 2**62
    words: int = 2**62
    """Of the texts that the cells stand for."""


class FunctionSource(NamedTuple):
    """One function as the user wrote it."""

    code: CodeType
    node: FunctionNode
    file: str


class GeneratorSource(NamedTuple):
    code: CodeType
    node: ast.GeneratorExp


ITEM, STEP = "the item", "the step"
"""The first parameters of the functions that are cut from a round, for Python batches."""


def is_part_of_round(code: CodeType) -> bool:
    return code.co_varnames[:1] in ((ITEM,), (STEP,))


def first_line(node: ast.stmt | ast.expr) -> int:
    """As a code object gives it, which counts decorators."""
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return decorators[0].lineno if decorators else node.lineno


def children_in_frame(node: ast.AST) -> Iterator[ast.AST]:
    """A node's children, less the body of a function or class, which has a frame of its own."""
    match node:
        case ast.Lambda():
            return iter([node.args])
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return (child for child in ast.iter_child_nodes(node) if child not in node.body)
    return ast.iter_child_nodes(node)


def in_scope(root: ast.AST) -> Iterator[ast.AST]:
    """The node and those below it in its frame, in order, but for the targets of `for` clauses."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, ast.comprehension):
            pending += reversed([node.iter, *node.ifs])
        elif not isinstance(node, ast.Name | ast.Constant):
            pending += reversed([*children_in_frame(node)])


def walk_code(code: CodeType) -> Iterator[CodeType]:
    """`code` and all the code nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from walk_code(constant)


def compile_plain(tree: ast.Module, file: str) -> CodeType:
    return compile(tree, file, "exec", dont_inherit=True)


class Sources:
    """The syntax behind each function of the user's modules, found by its code object."""

    def __init__(self) -> None:
        # Code objects compare by value, so equal ones from two files would share an entry.
        self._by_identity: dict[int, FunctionSource] = {}
        self.generators: dict[int, GeneratorSource] = {}
        """The generator expressions, by the id of their code."""
        self.compile: Callable[[ast.Module, str], CodeType] = compile_plain
        """Compiles a part of a file as the file itself was, with hooks on its loops."""

    def add(self, source: FunctionSource | GeneratorSource) -> None:
        if isinstance(source, GeneratorSource):
            self.generators[id(source.code)] = source
        else:
            self._by_identity[id(source.code)] = source

    def assigned_globals(self) -> set[str]:
        functions = self._by_identity.values()
        suspects = (f.node for f in functions if stores_globals(f.code))
        nodes = (inner for node in suspects for inner in ast.walk(node))
        return {name for node in nodes if isinstance(node, ast.Global) for name in node.names}

    def all(self) -> list[FunctionSource]:
        return list(self._by_identity.values())

    def find(self, code: CodeType) -> FunctionSource | None:
        return self._by_identity.get(id(code))


def mentioned_names(nodes: Iterable[ast.AST]) -> set[str]:
    return {n.id for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name)}


def rebound_names(node: ast.AST) -> set[str]:
    names = (part for part in ast.walk(node) if isinstance(part, ast.Name))
    return {name.id for name in names if not isinstance(name.ctx, ast.Load)}
