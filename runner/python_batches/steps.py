"""Turns one late statement into a step, whose early subexpressions have become its operands."""

import ast
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from runner.python_batches.obstacles import CutRefused
from runner.python_batches.roots import Nature, Roots
from runner.python_batches.syntax import assigned, at, call, dotted, load, path
from runner.python_batches.values import CHANGING_METHODS, READING_METHODS
from runner.reasons import Why

TAPE, REACH = "the tape", "reach operand"
_KEEPING = ("append", "appendleft")


class Use(NamedTuple):
    """What a step does with a value."""

    is_read: bool = True
    root: str | None = None
    """Where the value is kept, if it is."""
    depth: int = 0
    """How far below the root. With `of_parts`, it is the value's parts that are kept there."""
    of_parts: bool = False
    is_indexed: bool = False

    def inside(self) -> "Use":
        return self._replace(depth=self.depth + (not self.of_parts), of_parts=False)

    def spread(self) -> "Use":
        return self.inside()._replace(is_read=True, of_parts=True)


@dataclass
class EarlyOperand:
    value: ast.expr
    use: Use
    is_speculative: bool
    """Whether the worker computes it without knowing that Python would."""
    has_call: bool = False
    """Whether it calls anything that is not known to be pure."""
    is_printed: bool = False
    """Whether the step is given only its text, so that a `__str__` runs where it is watched."""
    is_deferred: bool = False
    """Whether the step may raise before it gets this far. The next operand then has its asides."""


class LateStep:
    def __init__(self, statement: ast.stmt, roots: Roots, *, may_break: bool) -> None:
        self._roots = roots
        self._may_break = may_break
        self._is_speculative = False
        self._may_have_raised = False
        self.operands: list[EarlyOperand] = []
        self.flows: list[tuple[str, int, Use]] = []
        """The parts of roots, by depth, that the step keeps in other roots."""
        self.breaks = False
        self.can_fail = True
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(receiver, "append"), [item], [])):
                is_list = roots.nature(dotted(receiver)) == Nature.LIST
                self.can_fail = not is_list or bool(roots.within(item))
        self.statement = self._statement(statement)

    def _statement(self, node: ast.stmt) -> ast.stmt:
        match node:
            case ast.Expr(ast.Call() as output) if self._is_speculative and self._is_output(node):
                self._call(output, Use(is_read=False))
            case ast.Expr(value):
                node.value = self._value(value, Use(is_read=False))
            case ast.Assign([target], value):
                node.value = self._value(value, self._kept_in(target))
                node.targets = [self._target(target)]
            case ast.AugAssign(target, operator, value):
                root, depth = self._change(target)
                self._roots.late[root].is_read = True
                self._target(target)
                self._may_have_raised |= isinstance(target, ast.Subscript)
                use = Use(True, root, depth)
                is_joined = isinstance(operator, ast.Add) and isinstance(value, ast.List)
                node.value = self._value(value, use if is_joined else use.spread())
            case ast.Delete([ast.Subscript() as target]):
                self._target(target)
            case ast.If(test, body, orelse):
                node.test = self._value(test, Use())
                self._is_speculative = True
                node.body = [self._statement(inner) for inner in body]
                node.orelse = [self._statement(inner) for inner in orelse]
            case ast.Assert(test, message):
                node.test = self._value(test, Use())
                self._is_speculative = True
                node.msg = message and self._value(message, Use())
            case ast.Break() if self._may_break:
                self.breaks = True
                return at(ast.Return(ast.Constant(True)), node)
            case ast.Return():
                raise CutRefused(Why.LATE_EXIT("return", line=node.lineno))
            case ast.Pass():
                pass
            case _:
                self._refuse(node)
        return node

    def _is_output(self, node: ast.stmt) -> bool:
        """Whether it prints or logs early values only, which a worker would otherwise do itself."""
        return self._roots.is_late(node) and not self._roots.within(node)

    def _kept_in(self, target: ast.expr) -> Use:
        root, depth = path(target)
        match target:
            case ast.Subscript(_, ast.Slice()):
                return Use(True, root, depth, of_parts=True)
            case ast.Subscript():  # An array reads what is stored in it.
                is_array = self._roots.nature(root) == Nature.ARRAY
                is_read = depth > 1 or self._roots.nature(root) not in (Nature.LIST, Nature.DICT)
                return Use(is_read, root, depth, of_parts=is_array)
            case ast.Tuple([ast.Name(first), *others]):
                # The first name answers for what is done with any of them.
                self.flows += [(first, 0, self._kept_in(other)) for other in others]
                return Use(True, first, 0, of_parts=True)
        if root is None:
            self._refuse(target)
        return Use(False, root, depth)

    def _target(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Subscript(container, key):
                self._change(container)
                node.value = self._receiver(container)
                node.slice = self._value(key, Use())
            case ast.Tuple(parts) if all(isinstance(part, ast.Name) for part in parts):
                pass
            case _ if dotted(node) not in self._roots.late:
                self._refuse(node)
        return node

    def _change(self, node: ast.expr) -> tuple[str, int]:
        name, depth = path(node)
        if name is None or name not in self._roots.late:
            self._refuse(node)
        root = self._roots.late[name]
        root.changed = max(root.changed, depth)
        return name, depth

    def _receiver(self, node: ast.expr) -> ast.expr:
        """A way down from a root, which looks at nothing but containers and their keys."""
        match node:
            case ast.Subscript(container, key):
                node.value, node.slice = self._receiver(container), self._value(key, Use())
            case ast.Call(ast.Attribute(container) as method, [key, *defaults], []):
                method.value = self._receiver(container)
                use = Use(False, *path(node))
                node.args = [self._value(key, Use()), *(self._value(d, use) for d in defaults)]
            case ast.Call():
                self._refuse(node)
        self._may_have_raised |= dotted(node) is None
        return node

    def _value(self, node: ast.expr, use: Use) -> ast.expr:
        roots = self._roots
        if isinstance(node, ast.Constant):
            return node
        # A container that later steps change is built by the step, so that nothing else holds it.
        is_display = isinstance(node, ast.List | ast.Dict) and use.root and not use.of_parts
        if not (is_display or roots.within(node) or isinstance(node, ast.Slice | ast.Starred)):
            match node:
                case ast.Call(ast.Name(name), [], []) if roots.nature(name) == Nature.PURE:
                    return node
                case ast.Tuple(parts) if any(isinstance(part, ast.Slice) for part in parts):
                    pass
                case _:
                    return self._operand(node, use)
        holder, depth = path(node)
        if holder is not None and holder in roots.late:
            self.flows.append((holder, depth, use))
            roots.late[holder].is_read |= use.is_read or depth > 0
            if depth == 0:
                return node
        match node:
            case ast.Call():
                self._call(node, use)
            case ast.Tuple(parts) | ast.List(parts):
                node.elts = [self._value(part, use.inside()) for part in parts]
            case ast.Starred(value):
                node.value = self._value(self._listed(value), use._replace(of_parts=True))
            case ast.Dict(keys, entries):
                for index, (key, entry) in enumerate(zip(keys, entries, strict=True)):
                    keys[index] = key and self._value(key, Use())
                    entries[index] = self._value(entry, use.inside() if key else use.spread())
            case ast.BinOp(left, _, right):
                node.left = self._value(left, use.spread())
                node.right = self._value(right, use.spread())
            case ast.UnaryOp(_, operand):
                node.operand = self._value(operand, Use())
            case ast.Compare(left, [ast.Is() | ast.IsNot()], [ast.Constant()]):
                node.left = self._value(left, Use(is_read=False))
            case ast.Compare(left, _, [second, *others]):
                node.left, second = self._value(left, Use()), self._value(second, Use())
                node.comparators = [second, *self._perhaps(others, Use())]
            case ast.BoolOp(_, [first, *others]):
                use = use._replace(is_read=True)
                node.values = [self._value(first, use), *self._perhaps(others, use)]
            case ast.IfExp(test, body, orelse):
                node.test = self._value(test, Use())
                node.body, node.orelse = self._perhaps([body, orelse], use)
            case ast.Subscript(value, key):
                node.value = self._value(value, self._holder(value, use)._replace(is_indexed=True))
                node.slice = self._value(key, Use())
            case ast.Attribute(value):
                node.value = self._value(value, self._holder(value, use))
            case ast.Slice(lower, upper, stride):
                bounds = [part and self._value(part, Use()) for part in (lower, upper, stride)]
                node.lower, node.upper, node.step = bounds
            case ast.JoinedStr(parts):
                node.values = [self._formatted(part) for part in parts]
            case _:
                self._refuse(node)
        self._may_have_raised |= not isinstance(node, ast.Tuple | ast.List)
        return node

    def _holder(self, node: ast.expr, use: Use) -> Use:
        """The use of a value of which one part, not known which, is taken for `use`."""
        is_followed = path(node)[0] in self._roots.late and not use.root
        return Use() if is_followed else use._replace(is_read=True, of_parts=True)

    def _formatted(self, node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.FormattedValue):
            return node
        if not self._roots.within(node):
            text = self._operand(at(ast.JoinedStr([node]), node), Use(is_read=False))
            return at(ast.FormattedValue(text, -1, None), node)
        node.value = self._value(node.value, Use())
        if isinstance(node.format_spec, ast.JoinedStr):
            node.format_spec.values = [self._formatted(part) for part in node.format_spec.values]
            self._may_have_raised = True
        return node

    def _call(self, node: ast.Call, use: Use) -> None:
        nature, arguments = self._roots.nature(dotted(node.func)), Use()
        match node.func:
            case _ if nature == Nature.PRINT:
                node.args = [self._printed(argument) for argument in node.args]
                self._keywords(node, Use())
                return
            case _ if nature == Nature.HEAP and node.args:
                root, depth = self._change(node.args[0])
                arguments = Use(True, root, depth + 1)
            case _ if nature == Nature.CHOICE:
                arguments = use._replace(is_read=True, of_parts=use.of_parts or len(node.args) < 2)
            case _ if nature in (Nature.PURE, Nature.LOG):
                arguments = use.spread()
            case ast.Attribute(receiver) if self._roots.nature(dotted(receiver)) == Nature.STREAM:
                node.args = [self._listed(a) if _is_lazy(a) else a for a in node.args]
            case ast.Attribute(receiver, method) if method in CHANGING_METHODS:
                root, depth = self._change(receiver)
                node.func.value = self._receiver(receiver)
                self.flows.append((root, depth + 1, use))
                self._roots.late[root].is_read |= use.is_read or method in ("sort", "remove")
                arguments = Use(method not in _KEEPING, root, depth + 1)
                if method == "setdefault" and len(node.args) == 2:
                    key, default = node.args
                    node.args = [self._value(key, Use()), self._value(default, arguments)]
                    return
                if method == "extend":
                    node.args = [self._listed(argument) for argument in node.args]
                    arguments = Use(False, root, depth + 1, of_parts=True)
                elif method in ("update", "subtract"):
                    node.args = [self._listed(a) if _is_lazy(a) else a for a in node.args]
                    arguments = arguments._replace(of_parts=True)
            case ast.Attribute(receiver, method) if method in READING_METHODS:
                node.func.value = self._value(receiver, self._holder(receiver, use))
                arguments = use._replace(is_read=True)
            case _:
                self._refuse(node)
        node.args = [self._value(argument, arguments) for argument in node.args]
        self._keywords(node, arguments)

    def _keywords(self, node: ast.Call, use: Use) -> None:
        for keyword in node.keywords:
            if keyword.arg in ("key", "out", None):
                self._refuse(node)
            keyword.value = self._value(keyword.value, use)

    def _printed(self, node: ast.expr) -> ast.expr:
        if self._roots.within(node) or isinstance(node, ast.Starred | ast.Constant):
            return self._value(node, Use())
        return self._operand(node, Use(is_read=False), is_printed=True)

    def _listed(self, node: ast.expr) -> ast.expr:
        if self._roots.within(node):
            return self._value(node, Use()) if _is_lazy(node) else node
        return at(ast.Tuple([ast.Starred(node, ast.Load())], ast.Load()), node)

    def _perhaps(self, nodes: list[ast.expr], use: Use) -> list[ast.expr]:
        before, self._is_speculative = self._is_speculative, True
        nodes = [self._value(node, use) for node in nodes]
        self._is_speculative = before
        return nodes

    def _operand(self, node: ast.expr, use: Use, *, is_printed: bool = False) -> ast.expr:
        if assigned(node):
            self._refuse(node)
        has_call = any(map(self._may_change, ast.walk(node)))
        is_deferred = has_call and self._may_have_raised and not self._is_speculative
        operand = EarlyOperand(node, use, self._is_speculative, has_call, is_printed, is_deferred)
        value = self._add(operand)
        if not is_deferred:
            return value
        asides = EarlyOperand(at(call(f"{TAPE}.asides"), node), Use(is_read=False), False)
        return at(call(REACH, value, self._add(asides)), node)

    def _add(self, operand: EarlyOperand) -> ast.expr:
        self.operands.append(operand)
        return at(load(f"operand {len(self.operands)}"), operand.value)

    def _may_change(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Call):
            return False
        is_copy = isinstance(node.func, ast.Attribute) and node.func.attr == "copy"
        return not is_copy and self._roots.nature(dotted(node.func)) not in (
            Nature.PURE,
            Nature.CHOICE,
        )

    def _refuse(self, node: ast.stmt | ast.expr) -> NoReturn:
        refuse(node, self._roots)


def refuse(node: ast.stmt | ast.expr, roots: Roots) -> NoReturn:
    text = ast.unparse(node).partition("\n")[0]
    if late := roots.within(node):
        raise CutRefused(Why.CARRIED(text, min(late), line=node.lineno))
    raise CutRefused(Why.CONDITIONAL(text, line=node.lineno))


def _is_lazy(node: ast.expr) -> bool:
    match node:
        case ast.GeneratorExp() | ast.Call(ast.Name("map" | "zip" | "filter")):
            return True
    return False
