"""An early refusal for a loop whose every round calls a library function that no kernel can run.

Lowering would refuse it too, but only after finding the types of the loop's inputs, which reads
every item of the containers among them. This looks at the syntax and the called functions alone.
"""

import ast
from collections.abc import Iterator, Mapping, Sequence
from types import FunctionType, MethodType, ModuleType
from typing import NamedTuple

from runner.ir.plan import Path, Step
from runner.ir.types import Static
from runner.marshal.objects import is_plain_class, is_plain_namedtuple
from runner.marshal.paths import Absent, follow_or_absent, spell
from runner.ops.spaces import Unsupported
from runner.ops.table import key_of
from runner.planner.inputs.entry import is_builtin_function, is_draw
from runner.planner.lowering.calls import NOT_PLAIN, why_not_called
from runner.planner.lowering.names import bound_names, may_jump
from runner.planner.lowering.state import located
from runner.source import FunctionSource, LoopSource, Sources


class _Caller(NamedTuple):
    """The loop, or a helper that every round calls."""

    file: str
    assigned: set[str]
    """The names that may hold something else by the time of a call."""
    function: Path = ()
    """Where the helper is. Empty for the loop."""
    cells: tuple[str, ...] = ()


def refuse_library_calls(loop: LoopSource, sources: Sources, names: Mapping[str, object]) -> None:
    """Raises Unsupported, with the reason that lowering would give for the call."""
    assigned, searched = bound_names([loop.node]), set[int]()

    def search(statements: Sequence[ast.stmt], caller: _Caller) -> None:
        for call in _certain_calls(statements):
            path = _path_of(call.func, caller, names)
            if path is None or (callee := follow_or_absent(names, path)) is Absent:
                continue
            if type(callee) is FunctionType and (source := sources.find(callee.__code__)):
                enter(source, path)
            elif callable(callee) and not _may_be_compiled(callee):
                has_own_name = isinstance(callee, type) or is_builtin_function(callee)
                name = Static(callee) if has_own_name else spell(path)
                reason = why_not_called(callee, name)
                raise Unsupported(located(reason, caller.file, call.lineno, loop.file))

    def enter(source: FunctionSource, path: Path) -> None:
        code, body = source.code, source.node.body
        if id(code) not in searched and not code.co_flags & NOT_PLAIN:
            searched.add(id(code))
            statements = body if isinstance(body, list) else [ast.Expr(body)]
            own = {*code.co_varnames, *code.co_cellvars, *bound_names(statements)}
            search(statements, _Caller(source.file, assigned | own, path, code.co_freevars))

    test = [ast.Expr(loop.node.test)] if isinstance(loop.node, ast.While) else []
    search([*test, *loop.node.body], _Caller(loop.file, assigned))


def _path_of(node: ast.expr, caller: _Caller, names: Mapping[str, object]) -> Path | None:
    """The path of a name that no round assigns, or of an attribute of a module."""
    match node:
        case ast.Name(name) if name not in caller.assigned:
            how = "name" if not caller.function else "cell" if name in caller.cells else "global"
            return *caller.function, Step(how, name)
        case ast.Attribute(owner, name) if module := _path_of(owner, caller, names):
            if type(follow_or_absent(names, module)) is ModuleType:
                return *module, Step("attribute", name)
    return None


def _may_be_compiled(callee: object) -> bool:
    is_made = is_plain_namedtuple(callee) or is_plain_class(callee)
    return type(callee) is MethodType or is_draw(callee) or is_made or key_of(callee) is not None


def _certain_calls(statements: Sequence[ast.stmt]) -> Iterator[ast.Call]:
    """The calls that are on every path through the statements."""
    for statement in statements:
        match statement:
            case ast.Expr(value) | ast.Assign(value=value) | ast.AugAssign(value=value):
                yield from _calls_in(value)
            case ast.Return(ast.expr() as value) | ast.If(value) | ast.For(iter=value):
                yield from _calls_in(value)
        if may_jump([statement]):
            return


def _calls_in(node: ast.AST) -> Iterator[ast.Call]:
    """The calls that evaluating the expression is sure to make, outermost first."""
    if isinstance(node, ast.Call):
        yield node
    match node:
        case ast.BoolOp(values=[first, *_]) | ast.IfExp(first):
            parts: Sequence[ast.AST] = [first]
        case ast.Compare(left, _, [second, *_]):
            parts = [left, second]
        case ast.Lambda() | ast.GeneratorExp() | ast.ListComp() | ast.SetComp() | ast.DictComp():
            parts = []
        case _:
            parts = list(ast.iter_child_nodes(node))
    for part in parts:
        yield from _calls_in(part)
