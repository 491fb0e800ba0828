"""The runtime's routines as LLVM sees them: their symbols, their types, and calls of them."""

from collections.abc import Sequence
from functools import cache
from types import FunctionType
from typing import Any, NamedTuple, NoReturn

from runner.managed.compiler.builder import FunctionText
from runner.managed.runtime.subset import MARKS, CInt

_TYPES: dict[Any, str] = {float: "double", bool: "i1", CInt: "i32", None: "void", NoReturn: "void"}


def llvm_type(annotation: object) -> str:
    return _TYPES.get(annotation, "i64")


class Routine(NamedTuple):
    symbol: str
    parameters: dict[str, Any]
    result: Any
    mark: str | None

    def heading(self) -> str:
        listed = ", ".join(f"{llvm_type(kind)} %{name}" for name, kind in self.parameters.items())
        attributes = {
            "inline": "alwaysinline",
            "rare": "cold noinline",
            "apart": "noinline",
            "foreign": "nobuiltin",
        }
        attribute = attributes.get(self.mark or "", "")
        if self.result is NoReturn:
            attribute = "noreturn cold noinline"
        if self.symbol == "@_setjmp":
            attribute = "returns_twice"
        return f"{llvm_type(self.result)} {self.symbol}({listed}) nounwind nonlazybind {attribute}"

    def call(self, text: FunctionText, arguments: Sequence[str]) -> str:
        passed = []
        for argument, kind in zip(arguments, self.parameters.values(), strict=True):
            narrowed = text.let(f"trunc i64 {argument} to i32") if kind is CInt else argument
            passed.append(f"{llvm_type(kind)} {narrowed}")
        call = f"call {llvm_type(self.result)} {self.symbol}({', '.join(passed)})"
        if llvm_type(self.result) != "void":
            result = text.let(call)
            return text.let(f"sext i32 {result} to i64") if self.result is CInt else result
        text.emit(call)
        if self.result is NoReturn:
            text.end("unreachable")
        return ""


@cache
def routine_of(function: FunctionType) -> Routine:
    code, annotations, mark = function.__code__, function.__annotations__, MARKS.get(function)
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    symbol = f"@{'' if mark == 'foreign' else 'rt.'}{function.__name__}"
    return Routine(symbol, {name: annotations[name] for name in names}, annotations["return"], mark)
