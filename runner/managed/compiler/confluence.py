"""The result of an expression that has several paths."""

from runner.managed.compiler.emitter import UnitEmitter
from runner.managed.compiler.operands import Operand


class Confluence:
    def __init__(
        self, emitter: UnitEmitter, *, is_real: bool = False, is_truth: bool = False
    ) -> None:
        self._emitter, text = emitter, emitter.text
        self._word, self.label = text.let_first("alloca i64"), text.label()
        self._double = text.let_first("alloca double") if is_real else None
        self._is_truth, self._seems_real = is_truth, is_real

    def add(self, operand: Operand) -> None:
        emitter, text = self._emitter, self._emitter.text
        if not text.is_open:
            return
        self._seems_real |= operand.seems_real
        if self._is_truth:
            text.emit(f"store i1 {emitter.truth(operand)}, ptr {self._word}")
        elif self._double:
            word, double = emitter.pair(operand)
            text.emit(f"store i64 {word}, ptr {self._word}")
            text.emit(f"store double {double}, ptr {self._double}")
        else:
            text.emit(f"store i64 {emitter.word(operand)}, ptr {self._word}")
        text.jump(self.label)

    def result(self) -> Operand:
        text = self._emitter.text
        text.begin(self.label)
        if self._is_truth:
            return Operand(truth=text.let(f"load i1, ptr {self._word}"))
        double = self._double and text.let(f"load double, ptr {self._double}")
        return Operand(text.let(f"load i64, ptr {self._word}"), double, seems_real=self._seems_real)
