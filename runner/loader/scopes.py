"""Where a loop stands: whether it can be hooked there, and which variables its frame has."""

import ast
from functools import lru_cache
from types import CodeType

from runner.cpython.bytecode import also_global, returns_generator
from runner.loader.draining import drains, drains_call
from runner.loader.liveness import length_of, live_after_loops, read_by
from runner.loader.main_block import MainBlock
from runner.loader.recursion import recursive_names
from runner.loader.syntax import Comprehension, Function, Loop, walk_frame
from runner.reasons import Reason, Why
from runner.source import STATEMENT, LoopSource, walk_code

# Ways to read a variable without naming it. `query` (pandas) and numexpr read their caller's.
_FRAME_READERS = frozenset(
    {"locals", "vars", "dir", "eval", "exec", "breakpoint", "f_locals", "capture_locals"}
    | {"_getframe", "currentframe", "settrace", "setprofile", "inspect", "pdb", "ipdb", "cgitb"}
    | {"IPython", "numexpr", "query"}
)
_REBINDERS = frozenset({"builtins", "__builtins__", "globals", "__globals__", "modules", "mock"})

_SUSPENDING = 0x20 | 0x80 | 0x200  # the code flags of generators, coroutines and async generators
_live_after = lru_cache(16)(live_after_loops)


class SourceModule:
    """What holds for a whole file. It is read off the compiled code, which is quick to scan."""

    def __init__(self, original: CodeType) -> None:
        codes = list(walk_code(original))
        mentioned = {name.partition(".")[0] for code in codes for name in code.co_names}
        self.file = original.co_filename
        self.recursive = recursive_names(original)
        self.imports_numba = "numba" in mentioned
        self.reads_frames = not mentioned.isdisjoint(_FRAME_READERS)
        self.may_rebind_builtins = not mentioned.isdisjoint(_REBINDERS)
        self.suspending = {code.co_name for code in codes if code.co_flags & _SUSPENDING}
        """The names of the functions that can yield or await."""
        self.lazy = frozenset(
            self.suspending | {code.co_name for code in codes if returns_generator(code)}
        )
        """Those that give a generator, whether by yielding or by returning an expression."""
        self.twofold = {
            name
            for code in codes
            for name in code.co_freevars
            if name in code.co_varnames + code.co_cellvars
        }
        """Names that some frame has twice: for a comprehension, and from an enclosing function."""


class SourceScope:
    """The body of a module, a class or a function."""

    def __init__(
        self,
        module: SourceModule,
        node: ast.Module | ast.ClassDef | Function,
        in_class: bool = False,
    ) -> None:
        self.module = module
        self._node, self._is_in_loop = node, False
        self._in_class = in_class or isinstance(node, ast.ClassDef)

    def nested(self, node: ast.ClassDef | Function) -> "SourceScope":
        return SourceScope(self.module, node, self._in_class)

    def in_loop(self) -> "SourceScope":
        scope = SourceScope(self.module, self._node, self._in_class)
        scope._is_in_loop = True
        return scope

    def is_one_round(self, node: ast.AST) -> bool:
        """Whether a statement should be hooked as a loop of one round.

        A hook would slow the rounds of a loop, so one inside a loop needs a stronger sign.
        """
        lazy = self.module.lazy
        is_likely = drains_call(node, lazy) if self._is_in_loop else drains(node, self._node, lazy)
        return is_likely and not (self.module.reads_frames or self.obstacle(node))

    def obstacle(self, loop: ast.AST) -> Reason | None:
        """Why the loop cannot be hooked."""
        if isinstance(self._node, ast.ClassDef):
            return Why.CLASS_BODY()
        if isinstance(self._node, Function):
            if self.module.imports_numba:
                return Why.NUMBA()
            if self._node.name in self.module.suspending and any(map(_suspends, walk_frame(loop))):
                return Why.SUSPENDS("loop")
            # A write through `f_locals` would go to the comprehension's variable.
            if self.module.twofold and (names := self.module.twofold & _assigned_in(loop)):
                return Why.TWOFOLD_NAME(min(names))
        if self._in_class and (name := next(filter(None, map(_private, ast.walk(loop))), None)):
            return Why.PRIVATE_NAME(name)
        if isinstance(loop, ast.While) and any(map(_jumps_out, loop.orelse)):
            return Why.ELSE_JUMPS()
        return None

    def is_recursive(self) -> bool:
        """Whether it is a function that may call itself, and whose calls can be hooked."""
        module, name = self.module, getattr(self._node, "name", "")
        is_plain = not (module.imports_numba or module.reads_frames or module.twofold)
        return is_plain and name in module.recursive and name not in module.suspending

    def describe_call(self, loop: Loop, code: CodeType) -> LoopSource:
        local = self.local_names(code)
        return LoopSource(
            loop, self.module.file, local, local - {*code.co_cellvars, *code.co_freevars}
        )

    def may_hook_block(self, block: MainBlock) -> bool:
        return not (self.module.reads_frames or any(map(self.obstacle, block.statements)))

    def describe_block(self, block: MainBlock, code: CodeType) -> LoopSource:
        return self.describe_call(block.as_loop(), code)._replace(own=frozenset({STATEMENT}))

    def comprehension_obstacle(self, node: Comprehension) -> Reason | None:
        if any(map(_suspends, ast.walk(node))):
            return Why.SUSPENDS("comprehension")
        names = {getattr(part, "id", None) or getattr(part, "attr", "") for part in ast.walk(node)}
        if readers := names & _FRAME_READERS:
            return Why.COMPREHENSION(f"uses `{min(readers)}`, which may look at its frame")
        if twofold := names & self.module.twofold:
            return Why.TWOFOLD_NAME(min(twofold))
        return self.obstacle(node)

    def local_names(self, code: CodeType) -> frozenset[str]:
        """The variables of the scope's frame, given the code that it was compiled into."""
        if not isinstance(self._node, Function):
            return frozenset()
        return frozenset(code.co_cellvars + code.co_freevars + code.co_varnames) - also_global(code)

    def describe(self, loop: Loop, code: CodeType, *, is_statement: bool = False) -> LoopSource:
        """The loop as the planner sees it, given the code that it was compiled into."""
        if not isinstance(self._node, Function):
            return LoopSource(loop, self.module.file, frozenset(), frozenset())
        cells = frozenset(code.co_cellvars + code.co_freevars)
        local = self.local_names(code)
        is_open = self.module.reads_frames or is_statement
        if is_open:
            return LoopSource(loop, self.module.file, local, frozenset())
        live = _live_after(self._node)[loop]
        unread, tested = local - cells - live, read_by(getattr(loop, "test", None))
        measured = {name for name in unread - tested if length_of(name) in live | tested}
        unobserved = frozenset(name for name in unread if length_of(name) not in live)
        is_len_usual = not (self.module.may_rebind_builtins or "len" in local)
        described = LoopSource(loop, self.module.file, local, unobserved)
        return described._replace(measured=frozenset(measured)) if is_len_usual else described


def _suspends(node: ast.AST) -> bool:
    if isinstance(node, ast.comprehension):
        return bool(node.is_async)
    return isinstance(node, ast.Yield | ast.YieldFrom | ast.Await | ast.AsyncFor | ast.AsyncWith)


def _assigned_in(loop: ast.AST) -> set[str]:
    names = (node for node in walk_frame(loop) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _private(node: ast.AST) -> str | None:
    """The node's name, if it is one that Python mangles inside a class."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name if name.startswith("__") and not name.endswith("__") else None
    return None


def _jumps_out(node: ast.AST) -> bool:
    """Whether a statement holds a `break` or `continue` of a loop around it."""
    if isinstance(node, ast.For | ast.AsyncFor | ast.While):
        return any(map(_jumps_out, node.orelse))
    if isinstance(node, ast.Break | ast.Continue):
        return True
    return not isinstance(node, ast.expr) and any(map(_jumps_out, ast.iter_child_nodes(node)))
