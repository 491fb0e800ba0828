"""Makes a loop's cut, and binds it to the values of one entry."""

import ast
import logging
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from runner.python_batches import quick, syntax
from runner.python_batches import values as kinds
from runner.python_batches.early import EarlyPart
from runner.python_batches.late import LatePart
from runner.python_batches.obstacles import CutRefused
from runner.python_batches.roots import MISSING, Nature, Root, look_up, nature_of
from runner.python_batches.splitting import TEMPORARY, Split
from runner.python_batches.steps import REACH, TAPE
from runner.python_batches.syntax import at, load, mentioned
from runner.python_batches.variables import (
    LoopFrame,
    LoopVariables,
    cells_of,
    helpers_of,
    names_loaded,
    names_looked_up,
    shared_cell,
)
from runner.reasons import Reason, Why
from runner.source import ITEM, MADE, STEP, LoopSource, compile_plain

Compile = Callable[[ast.Module, str], CodeType]


class BoundCut(NamedTuple):
    early: EarlyPart
    late: LatePart
    changed: list[tuple[str, object]]
    """The objects that steps change, each with the name that leads to it. Workers poison them."""
    variables: list[tuple[str, dict[str, Any]]]
    """The globals that steps assign, each with its module's dict. Workers poison them too."""
    assigned: list[tuple[str, dict[str, Any] | CellType]]
    """Every variable that a round assigns, each with its module's dict or its cell."""
    has_output: bool
    """Whether steps print, log or write."""
    changes_item: bool
    """Whether the loop's own body stores into its item."""


def cut(
    loop: LoopSource, frame: LoopFrame, compile_early: Compile = compile_plain
) -> "PythonCut | Reason":
    if not isinstance(loop.node, ast.For):
        return Why.WHILE()
    if TAPE in mentioned(loop.node):  # It is inside an early part that is being run again.
        return Why.ENCLOSED()
    values = frame.read(name for name in mentioned(loop.node) if "." not in name)
    obstacles = []
    for hopeful in (False, True):
        try:
            split = Split(loop.node, values, hopeful=hopeful, runs_ahead=loop.runs_ahead)
            return PythonCut(loop, split, frame.code, compile_early, is_hopeful=hopeful)
        except CutRefused as refusal:
            obstacles.append(refusal.obstacle)
    return obstacles[0]


class PythonCut:
    def __init__(
        self,
        loop: LoopSource,
        split: Split,
        code: CodeType,
        compile_early: Compile,
        *,
        is_hopeful: bool,
    ) -> None:
        self._loop, self._split, self._code = loop, split, code
        self._private = {name for name in split.names if name.startswith(TEMPORARY)} | loop.own
        self._locals = split.names & (loop.local_names | self._private | {MADE})
        self._private, self._locals = self._private | {REACH}, self._locals | {REACH}
        # A hopeful cut needs its variables unbound before each round.
        self._quick = None if is_hopeful or loop.runs_ahead else quick.quickened(split.early)
        self._early = self._function([ITEM, TAPE], split.early, compile_early)
        self._resuming = self._function([ITEM, TAPE], split.resuming, compile_plain)
        self._steps = [
            self._function(
                [STEP, *(f"operand {i + 1}" for i in range(len(step.operands)))],
                [step.statement],
                compile_plain,
            )
            for step in split.steps
        ]

    @cached_property
    def _quick_parts(self) -> tuple[CodeType, CodeType] | None:
        """The early part and the merge of quick batches."""
        if self._quick is None:
            return None
        steps = self._split.steps
        most = max((len(step.operands) for step in steps), default=0)
        own = [STEP, quick.ENTRIES, quick.NEXT, quick.DEFERRED]
        own += [f"operand {place + 1}" for place in range(most)]
        return (
            self._function([ITEM, TAPE, quick.OPERAND], self._quick, compile_plain),
            self._function(own, [at(quick.merging(steps), self._loop.node)], compile_plain),
        )

    def bind(self, frame: LoopFrame, *, may_be_quick: bool = False) -> BoundCut | Reason:
        """Check the present values. The binding is void once Python has run a round."""
        try:
            return self._bind(frame, self._quick_parts if may_be_quick else None)
        except CutRefused as refusal:
            return refusal.obstacle

    def _bind(self, frame: LoopFrame, quick_parts: tuple[CodeType, CodeType] | None) -> BoundCut:
        split, roots = self._split, self._split.roots
        values = frame.read(split.names - self._private)
        for name, nature in roots.assumed.items():
            if nature_of(value := look_up(name, values)) != nature:
                raise CutRefused(Why.ACTIVE_OBJECT(name, type(value).__name__))
        if bound := split.caught & (values.keys() | roots.late.keys()):
            raise CutRefused(Why.SHARED_VARIABLE(min(bound)))
        _check_output(set(roots.assumed.values()))
        changed = [
            (name, part)
            for name, root in roots.late.items()
            for part in _changed(name, root, look_up(name, values))
        ]
        found = _assigned_attributes(split, values) + _changed_attributes(split, values)
        attributes = list({(id(holder), name): (holder, name) for holder, name in found}.values())

        helpers = helpers_of(frame.globals)
        cells = {n: CellType(values[n]) if n in values else CellType() for n in self._locals}
        for name in self._locals - self._private - {MADE}:
            cells[name] = shared_cell(name, frame, helpers) or cells[name]
        variables = LoopVariables(frame.globals, cells)
        late = roots.assigned & roots.late.keys()
        # A file, say, must be let go of even if nothing reads its variable again.
        unread = {n for n in self._loop.unobserved if not hasattr(type(values.get(n)), "__del__")}
        unobserved = (self._private | unread | split.caught) & roots.assigned
        function = variables.function(self._early)
        early = EarlyPart(
            function,
            observed=tuple(sorted(roots.assigned - late - unobserved)),
            unobserved=tuple(sorted(unobserved - late)),
            hidden=tuple(sorted(late - self._locals)),
            hidden_attributes=attributes,
            barred=list(self._barred(helpers, cells)),
            steady=_steady(split, values, [part for _, part in changed]),
            runs_ahead=self._loop.runs_ahead,
        )
        steps = [variables.function(code) for code in self._steps]
        written = sorted((self._locals & roots.assigned) - self._private)
        hidden = [(name, frame.globals) for name in early.hidden]
        has_output = any(root.is_stream for root in roots.late.values())
        has_output |= not {Nature.PRINT, Nature.LOG}.isdisjoint(roots.assumed.values())
        in_order = LatePart(
            early, steps, variables.function(self._resuming), variables, frame, written
        )
        if quick_parts:
            early.quick, in_order.all_steps = map(variables.function, quick_parts)
        assigned = [(name, cells.get(name, frame.globals)) for name in sorted(roots.assigned)]
        return BoundCut(early, in_order, changed, hidden, assigned, has_output, roots.changes_item)

    def _barred(
        self, helpers: list[FunctionType], cells: dict[str, CellType]
    ) -> Iterator[tuple[FunctionType, str]]:
        """A hidden variable raises when read, but that is not enough where a handler may see it."""
        roots = self._split.roots
        names = roots.assigned & roots.late.keys()
        holders = {name.partition(".")[0] for name in roots.late}
        unsure = roots.assigned - roots.targets
        names |= unsure & vars(sys.modules["builtins"]).keys()
        if any(kinds.has_handler(helper.__code__) for helper in helpers):
            names |= unsure
        for helper in helpers:
            code = helper.__code__
            found = names_loaded(code, ("LOAD_GLOBAL", "LOAD_NAME"), names - self._locals)
            found |= names_looked_up(code) & (unsure - self._locals)
            found |= names_loaded(code, ("STORE_GLOBAL",), (names | holders) - self._locals)
            shared = {n for n, cell in cells_of(helper).items() if cell is cells.get(n)}
            found |= shared & names or names_loaded(code, ("STORE_DEREF",), shared & holders)
            if found:
                yield helper, min(found)

    def _function(self, parameters: list[str], body: list[ast.stmt], build: Compile) -> CodeType:
        """A function that has the loop's locals as free variables, and the name of its frame."""
        assigned = set[str]().union(*map(syntax.assigned, body)) - set(parameters)
        declarations: list[ast.stmt] = []
        if names := sorted(assigned & self._locals):
            declarations.append(ast.Nonlocal(names))
        if names := sorted(assigned - self._locals):
            declarations.append(ast.Global(names))
        body = [_TapeMethods().visit(statement) for statement in body]
        inner = _definition(parameters, declarations + body)
        outer = at(_definition(sorted(self._locals), [inner]), self._loop.node)
        code = build(ast.Module([outer], []), self._loop.file)
        for _ in range(2):
            code = next(part for part in code.co_consts if isinstance(part, CodeType))
        return code.replace(co_name=self._code.co_name, co_qualname=self._code.co_qualname)


class _TapeMethods(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        holder, _, method = node.id.partition(".")
        return at(ast.Attribute(load(holder), method, ast.Load()), node) if method else node


def _definition(parameters: list[str], body: list[ast.stmt]) -> ast.stmt:
    node: Any = ast.parse("def part(): pass").body[0]
    node.args.args, node.body = [ast.arg(name) for name in parameters], body
    for attribute in node._attributes:
        delattr(node, attribute)
    return node  # type: ignore[no-any-return]


def _steady(split: Split, values: Mapping[str, object], changed: list[object]) -> list[object]:
    """The values that steps read, and those of calls that Python may not make."""
    roots, poisoned = split.roots, set(map(id, changed))
    names = {name for name, root in roots.late.items() if root.is_read and not root.is_stream}
    names |= {name for name in split.speculated if "." not in name} - roots.assigned
    found = (look_up(name, values) for name in sorted(names))
    return [
        value
        for value in found
        if not (value is MISSING or id(value) in poisoned or type(value) in kinds.SCALARS)
    ]


def _check_output(natures: set[Nature]) -> None:
    if Nature.PRINT in natures and kinds.has_user_code(type(sys.stdout), every=True):
        raise CutRefused(Why.ACTIVE_OBJECT("sys.stdout", type(sys.stdout).__name__))
    if Nature.LOG in natures:
        _check_logger("logging", logging.root)


def _check_logger(name: str, logger: logging.Logger | None) -> None:
    while logger:
        parts: list[object] = [*logger.filters]
        for handler in logger.handlers:
            parts += [
                handler,
                handler.formatter,
                getattr(handler, "stream", None),
                *handler.filters,
            ]
        for part in parts:
            if isinstance(part, FunctionType) or kinds.has_user_code(type(part), every=True):
                raise CutRefused(Why.ACTIVE_OBJECT(name, type(part).__name__))
        logger = logger.parent


def _assigned_attributes(split: Split, values: Mapping[str, object]) -> list[tuple[object, str]]:
    found = []
    nodes = [node for step in split.steps for node in ast.walk(step.statement)]
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            name = ast.unparse(node.value)
            holder = look_up(name, values)
            kind = type(holder)
            is_plain = not any(
                isinstance(getattr(kind, hook, None), FunctionType)
                for hook in ("__setattr__", "__getattr__", "__getattribute__")
            )
            is_own = type(getattr(holder, "__dict__", None)) is dict and not hasattr(
                kind, node.attr
            )
            is_setting = kind is ModuleType and vars(holder)["__name__"] in sys.stdlib_module_names
            if is_setting or not (is_plain and is_own):
                raise CutRefused(Why.ACTIVE_OBJECT(name, kind.__name__))
            found.append((holder, node.attr))
    return found


def _changed_attributes(split: Split, values: Mapping[str, object]) -> list[tuple[object, str]]:
    """Those whose containers steps change. A round must not put another container there."""
    found = []
    for name, root in split.roots.late.items():
        owner, _, attribute = name.rpartition(".")
        if owner and root.changed >= 0 and not root.is_stream:
            attributes = getattr(holder := look_up(owner, values), "__dict__", None)
            if type(attributes) is dict and attribute in attributes:
                found.append((holder, attribute))
    return found


def _changed(name: str, root: Root, value: Any) -> list[object]:
    """The objects that steps may change through a root. Raises if they would run user code."""
    if root.is_stream:
        if isinstance(value, logging.Logger):
            _check_logger(name, value)
            return []
        return [] if value is sys.stdout or value is sys.stderr else [value]
    if value is MISSING:
        return []
    if isinstance(value, property):
        raise CutRefused(Why.ACTIVE_OBJECT(name, "property"))
    if root.is_read and (kind := kinds.active_part(value)):
        raise CutRefused(Why.ACTIVE_OBJECT(name, kind.__name__))
    # Reading a `defaultdict` changes it.
    read = kinds.all_parts(value) if root.is_read else ()
    filled = {id(part): part for part in read if isinstance(part, defaultdict)}
    found: dict[int, object] = {}
    level = [value]
    for depth in range(root.changed + 1):
        below = []
        for part in level:
            if kinds.is_frozen(part) or id(part) in found:
                continue
            is_known = type(part) in (*kinds.CONTAINERS, tuple) or kinds.is_array(part)
            if not is_known or kinds.has_active_factory(part):
                raise CutRefused(Why.ACTIVE_OBJECT(name, type(part).__name__))
            if type(part) is not tuple:
                found[id(part)] = part
            if kinds.is_array(part) and part.base is not None:
                found[id(part.base)] = part.base
            if depth < root.changed:
                below += kinds.parts(part)
        level = below
    return list((found | filled).values())
