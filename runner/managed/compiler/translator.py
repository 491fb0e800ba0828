"""Turns the runtime, in the subset that `runtime/subset.py` describes, into LLVM's text."""

import ast
import inspect
import pkgutil
from importlib import import_module
from types import FunctionType
from typing import Any, NamedTuple

from runner.managed import runtime
from runner.managed.compiler.builder import (
    METADATA,
    FunctionText,
    address,
    aliasing,
    double_constant,
    int_constant,
)
from runner.managed.compiler.routines import llvm_type, routine_of
from runner.managed.runtime import iteration, layout, state, subset
from runner.managed.runtime.subset import INSTRUCTIONS, STATIC_WORDS, Struct, View, fields_of

_INTS = dict(
    zip(
        (ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod, ast.LShift, ast.RShift),
        ("add", "sub", "mul", "udiv", "urem", "shl", "ashr"),
        strict=True,
    )
) | {ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor"}
FLOAT_OPERATIONS = {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul", ast.Div: "fdiv"}
TESTS: dict[type, tuple[str, str]] = {
    ast.Lt: ("slt", "olt"),
    ast.LtE: ("sle", "ole"),
    ast.Eq: ("eq", "oeq"),
    ast.Gt: ("sgt", "ogt"),
    ast.GtE: ("sge", "oge"),
    ast.NotEq: ("ne", "une"),
}
_SPECIAL_FORMS = (subset.scratch, subset.address_of, subset.each)
_NOT_ROUTINES = (layout.head_for,)
_PLAIN_MODULES = ("vocabulary",)


class Typed(NamedTuple):
    text: str
    kind: Any


def runtime_text() -> tuple[str, list[str]]:
    """The module, and the names of the routines that programs copy."""
    shared, definitions, inlined = _Shared(), {}, []
    for found in pkgutil.iter_modules(runtime.__path__):
        module = import_module(f"{runtime.__name__}.{found.name}")
        for node in ast.parse(inspect.getsource(module)).body:
            if not isinstance(node, ast.FunctionDef) or found.name in _PLAIN_MODULES:
                continue
            function = getattr(module, node.name)
            routine = routine_of(function) if is_routine(function) else None
            if routine is None or routine.mark == "declared":
                continue
            if routine.symbol in definitions:
                raise TypeError(f"the runtime has two routines named {node.name}")
            if routine.mark == "foreign":
                definitions[routine.symbol] = f"declare {routine.heading()}"
                continue
            definitions[routine.symbol] = _Translator(function, shared).define(node)
            inlined += [routine.symbol[1:]] if routine.mark == "inline" else []
    return "\n".join([*shared.values(), *definitions.values(), METADATA]), inlined


def is_routine(value: object) -> bool:
    if not (isinstance(value, FunctionType) and value.__module__.startswith(runtime.__name__)):
        return False
    if value.__module__ == subset.__name__:
        return value in INSTRUCTIONS
    return value not in _NOT_ROUTINES and not value.__module__.endswith(_PLAIN_MODULES)


class _Shared(dict[str, str]):
    """The module's variables and strings."""

    def static(self, name: str, words: int) -> str:
        self[name] = (
            f"@rt.static.{name} = dso_local global [{words} x i64] zeroinitializer, align 64"
        )
        return address(f"@rt.static.{name}")

    def string(self, text: str) -> str:
        name = f"@string.{text.encode().hex()}"
        self[name] = f'{name} = private constant [{len(text) + 1} x i8] c"{text}\\00"'
        return address(name)


class _Translator:
    def __init__(self, function: FunctionType, shared: _Shared) -> None:
        self._function, self._routine, self._shared = function, routine_of(function), shared
        self._names = set(function.__code__.co_varnames)
        self._text = FunctionText()
        self._variables: dict[str, Typed] = {}
        self._loops: list[tuple[str, str]] = []

    def define(self, node: ast.FunctionDef) -> str:
        text, result = self._text, llvm_type(self._routine.result)
        if self._function in INSTRUCTIONS:
            for line in INSTRUCTIONS[self._function]:
                text.emit(line)
            text.end("ret void" if result == "void" else f"ret {result} %r")
        else:
            for name, kind in self._routine.parameters.items():
                self._assign(ast.Name(name), Typed(f"%{name}", kind))
            self._block(node.body)
            if text.is_open and result == "void":
                text.end("ret void")
        return text.finish(f"define dso_local {self._routine.heading()}")

    def _block(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            try:
                self._statement(node)
            except Exception as error:
                error.add_note(f"in {self._function.__name__}, line {node.lineno}")
                raise

    def _statement(self, node: ast.stmt) -> None:
        text = self._text
        match node:
            case ast.Expr(ast.Constant()):
                pass
            case ast.Expr(value):
                self._value(value)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                for target, typed in zip(targets, [*map(self._value, values)], strict=True):
                    self._assign(target, typed)
            case ast.Assign(targets, value):
                typed = self._value(value)
                for target in targets:
                    self._assign(target, typed)
            case ast.AugAssign(target, operator, value):
                self._assign(target, self._value(ast.BinOp(target, operator, value)))
            case ast.Return(None):
                text.end("ret void")
            case ast.Return(value) if value:
                text.end(f"ret {llvm_type(self._routine.result)} {self._value(value).text}")
            case ast.If(test, body, orelse):
                otherwise, after = text.label(), text.label()
                text.unless(self._truth(test), otherwise)
                self._block(body)
                text.jump(after)
                text.begin(otherwise)
                self._block(orelse)
                text.begin(after)
            case ast.While(test, body):
                text.begin(head := text.label())
                text.unless(self._truth(test), after := text.label())
                self._loop_body(body, head, after)
            case ast.For(target, ast.Call(ast.Name("range"), arguments), body):
                self._count(target, arguments, body)
            case ast.For(target, ast.Call(ast.Name("each"), [iterable]), body):
                self._each(target, iterable, body)
            case ast.Break() | ast.Continue():
                text.jump(self._loops[-1][isinstance(node, ast.Break)])
            case _:
                raise TypeError(f"not in the subset: {ast.unparse(node)}")

    def _loop_body(self, body: list[ast.stmt], head: str, after: str) -> None:
        self._loops.append((head, after))
        self._block(body)
        self._loops.pop()
        self._text.jump(head)
        self._text.begin(after)

    def _count(self, target: ast.expr, arguments: list[ast.expr], body: list[ast.stmt]) -> None:
        text, given = self._text, [self._value(argument).text for argument in arguments]
        start, stop, step = ["0", *given, "1"] if len(given) == 1 else [*given, "1"][:3]
        text.emit(f"store i64 {start}, ptr {(counter := text.let_first('alloca i64'))}")
        text.begin(head := text.label())
        number, test = text.let(f"load i64, ptr {counter}"), "sgt" if step[0] == "-" else "slt"
        text.unless(text.let(f"icmp {test} i64 {number}, {stop}"), after := text.label())
        text.emit(f"store i64 {text.let(f'add nsw i64 {number}, {step}')}, ptr {counter}")
        self._assign(target, Typed(number, int))
        self._loop_body(body, head, after)

    def _each(self, target: ast.expr, iterable: ast.expr, body: list[ast.stmt]) -> None:
        text = self._text
        source = routine_of(iteration.cursor_on).call(text, [self._value(iterable).text])
        text.emit(f"store i64 0, ptr {(position := text.let_first('alloca i64'))}")
        text.begin(head := text.label())
        before = text.let(f"load i64, ptr {position}")
        item = routine_of(iteration.step).call(text, [source, before])
        text.unless(text.let(f"icmp ne i64 {item}, 0"), after := text.label())
        text.emit(f"store i64 {routine_of(iteration.next_position).call(text, [])}, ptr {position}")
        self._assign(target, Typed(item, int))
        self._loop_body(body, head, after)

    def _place(self, node: ast.expr) -> tuple[str, Any, str, str]:
        """A pointer, the kind of what is there, its type in memory, and its alias class."""
        if isinstance(node, ast.Subscript):
            view, index = self._value(node.value), self._value(node.slice).text
            assert issubclass(view.kind, View)
            stored = f"i{view.kind.BITS}"
            return self._text.element(view.text, index, stored), int, stored, "heap"
        assert isinstance(node, ast.Attribute)
        owner = self._value(node.value)
        assert issubclass(owner.kind, Struct)
        fields, alias = fields_of(owner.kind), "state" if owner.kind is state.State else "heap"
        if issubclass(owner.kind, layout.Object) and node.attr in ("head", "size", "items"):
            alias = node.attr
        pointer = self._text.element(owner.text, list(fields).index(node.attr))
        return pointer, fields[node.attr], llvm_type(fields[node.attr]), alias

    def _assign(self, target: ast.expr, value: Typed) -> None:
        text = self._text
        if isinstance(target, ast.Name):
            if target.id not in self._variables:
                pointer = text.let_first(f"alloca {llvm_type(value.kind)}")
                self._variables[target.id] = Typed(pointer, value.kind)
            pointer, kind = self._variables[target.id]
            text.emit(f"store {llvm_type(kind)} {value.text}, ptr {pointer}")
            return
        pointer, _, stored, alias = self._place(target)
        is_narrow = stored not in ("i64", "double")
        narrowed = text.let(f"trunc i64 {value.text} to {stored}") if is_narrow else value.text
        text.emit(f"store {stored} {narrowed}, ptr {pointer}, align 1{aliasing(alias)}")

    def _truth(self, node: ast.expr) -> str:
        value = self._value(node)
        return value.text if value.kind is bool else self._text.let(f"icmp ne i64 {value.text}, 0")

    def _is_constant(self, node: ast.expr) -> bool:
        for part in ast.walk(node):
            if isinstance(part, ast.Name):
                value = self._function.__globals__.get(part.id)
                is_form = any(value is form for form in _SPECIAL_FORMS)
                if part.id in self._names or is_form or id(value) in STATIC_WORDS:
                    return False
            if isinstance(part, ast.Call):
                callee = self._evaluate(part.func) if self._is_constant(part.func) else None
                if is_routine(callee) or _is_address(callee):
                    return False
        return True

    def _evaluate(self, node: ast.expr) -> Any:
        return eval(ast.unparse(node), self._function.__globals__)

    def _constant(self, value: object) -> Typed:
        match value:
            case bool():
                return Typed(str(value).lower(), bool)
            case int():
                return Typed(int_constant(value), int)
            case float():
                return Typed(double_constant(value), float)
            case str():
                return Typed(self._shared.string(value), int)
        raise TypeError(f"{value!r} is no constant of the subset")

    def _value(self, node: ast.expr) -> Typed:
        text = self._text
        if self._is_constant(node):
            return self._constant(self._evaluate(node))
        match node:
            case ast.Name(name) if name in self._names:
                pointer, kind = self._variables[name]
                return Typed(text.let(f"load {llvm_type(kind)}, ptr {pointer}"), kind)
            case ast.Name(name):
                static = self._evaluate(node)
                return Typed(self._shared.static(name, STATIC_WORDS[id(static)]), type(static))
            case ast.NamedExpr(target, value):
                self._assign(target, typed := self._value(value))
                return typed
            case ast.Attribute() | ast.Subscript():
                pointer, kind, stored, alias = self._place(node)
                loaded = text.let(f"load {stored}, ptr {pointer}, align 1{aliasing(alias)}")
                is_narrow = stored not in ("i64", "double")
                return Typed(
                    text.let(f"zext {stored} {loaded} to i64") if is_narrow else loaded, kind
                )
            case ast.BinOp(left, operator, right):
                a, b = self._value(left), self._value(right)
                if a.kind is float:
                    operation = FLOAT_OPERATIONS[type(operator)]
                    return Typed(text.let(f"{operation} double {a.text}, {b.text}"), float)
                return Typed(text.let(f"{_INTS[type(operator)]} i64 {a.text}, {b.text}"), int)
            case ast.UnaryOp(ast.Not(), operand):
                return Typed(text.let(f"xor i1 {self._truth(operand)}, true"), bool)
            case ast.UnaryOp(operator, operand):
                typed = self._value(operand)
                if typed.kind is float:
                    return Typed(text.let(f"fneg double {typed.text}"), float)
                return Typed(
                    text.let(f"sub i64 {-isinstance(operator, ast.Invert)}, {typed.text}"), int
                )
            case ast.BoolOp(operator, [first, *rest]):
                others = rest[0] if len(rest) == 1 else ast.BoolOp(operator, rest)
                others, is_or = (
                    ast.Call(ast.Name("bool"), [others], []),
                    isinstance(operator, ast.Or),
                )
                arms = [ast.Constant(True), others] if is_or else [others, ast.Constant(False)]
                return self._choose(first, *arms)
            case ast.IfExp(test, body, orelse):
                return self._choose(test, body, orelse)
            case ast.Compare(left, operators, comparators):
                return self._compare(self._value(left), operators, comparators)
            case ast.Call(function, arguments, keywords):  # Keywords come in their own order.
                given = [*arguments, *(keyword.value for keyword in keywords)]
                return self._call(self._evaluate(function), given)
        raise TypeError(f"not in the subset: {ast.unparse(node)}")

    def _choose(self, test: ast.expr, body: ast.expr, orelse: ast.expr) -> Typed:
        text = self._text
        result, after = text.let_first("alloca i64"), text.label()
        text.unless(self._truth(test), otherwise := text.label())
        first = self._value(body)
        text.emit(f"store {llvm_type(first.kind)} {first.text}, ptr {result}")
        text.jump(after)
        text.begin(otherwise)
        text.emit(f"store {llvm_type(first.kind)} {self._value(orelse).text}, ptr {result}")
        text.begin(after)
        return Typed(text.let(f"load {llvm_type(first.kind)}, ptr {result}"), first.kind)

    def _compare(self, left: Typed, operators: list[ast.cmpop], rest: list[ast.expr]) -> Typed:
        """Every operand of a chain is evaluated."""
        text, result = self._text, "true"
        for operator, node in zip(operators, rest, strict=True):
            if isinstance(operator, ast.In | ast.NotIn) and isinstance(node, ast.Tuple):
                test = "false"
                for choice in node.elts:
                    test = text.let(
                        f"or i1 {test}, {self._compare(left, [ast.Eq()], [choice]).text}"
                    )
                test = text.let(f"xor i1 {test}, {str(isinstance(operator, ast.NotIn)).lower()}")
            else:
                right, (for_ints, for_floats) = self._value(node), TESTS[type(operator)]
                form = f"fcmp {for_floats}" if left.kind is float else f"icmp {for_ints}"
                test, left = (
                    text.let(f"{form} {llvm_type(left.kind)} {left.text}, {right.text}"),
                    right,
                )
            result = text.let(f"and i1 {result}, {test}")
        return Typed(result, bool)

    def _call(self, callee: Any, nodes: list[ast.expr]) -> Typed:
        text = self._text
        if callee is subset.scratch:
            return Typed(text.room(self._evaluate(nodes[0])), subset.Words)
        if callee is subset.address_of:
            return Typed(address(routine_of(self._evaluate(nodes[0])).symbol), int)
        if callee is bool:
            return Typed(self._truth(nodes[0]), bool)
        arguments = [self._value(node) for node in nodes]
        if is_routine(callee):
            routine = routine_of(callee)
            result = routine.call(text, [argument.text for argument in arguments])
            return Typed(result, int if routine.result is subset.CInt else routine.result)
        first, type_ = arguments[0].text, llvm_type(arguments[0].kind)
        if callee is float:
            return Typed(text.let(f"sitofp i64 {first} to double"), float)
        if callee is int and type_ != "i64":
            return Typed(
                text.let(f"{'zext' if type_ == 'i1' else 'fptosi'} {type_} {first} to i64"), int
            )
        if callee is abs:
            form = "fabs.f64(double {})" if type_ == "double" else "abs.i64(i64 {}, i1 false)"
            return Typed(text.let(f"call {type_} @llvm.{form.format(first)}"), arguments[0].kind)
        if callee in (min, max):
            form = f"{callee.__name__}num.f64" if type_ == "double" else f"s{callee.__name__}.i64"
            call = f"call {type_} @llvm.{form}({type_} {first}, {type_} {arguments[1].text})"
            return Typed(text.let(call), float if type_ == "double" else int)
        assert callee is int or _is_address(callee), callee
        return Typed(first, callee)


def _is_address(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, Struct | View)
