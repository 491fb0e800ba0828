"""Kernels that apply one of many operations to each row of operands, with no loop around them.

Rows go to the kernel directly, so that every row is tried natively however many of them stop it.
"""

import struct
from array import array
from typing import NamedTuple

from runner.ir import header
from runner.ir.nodes import RUNTIME, WORD, Kind, Region, Var
from runner.ir.plan import KernelSet, Program, Round
from runner.ir.stops import Stop
from runner.ir.types import BY_TAG, Number, Static, Text, Tuple, python_class, scalar_of
from runner.kernels.convention import FOREVER, NEVER, Frame, Limits, run_kernel
from runner.kernels.library import LIBRARY
from runner.ops.catalogue import OPERATIONS
from runner.ops.spaces import Spaces, Unsupported
from runner.ops.values import Context, Value
from runner.reasons import Why

STOPPED = object()
"""In place of the result of a row that the kernel leaves to Python."""
_ROWS = Region(RUNTIME, "rows")
_RESULT, _ROW = 8, 12
"""A row has the number of its call, its operands' words, and from `_RESULT` the result's."""


class Call(NamedTuple):
    key: object
    """Of the operation in the table."""
    operands: tuple
    """A `Number` for each operand that the rows give, and the value of each constant."""


def _refuse(*_):
    raise Unsupported(Why.CONSTRUCT("anything but numbers"))


_Numbers = type("_Numbers", (Context,), dict.fromkeys(Context.__abstractmethods__, _refuse))


def _encoded(type_, value):
    word = struct.unpack("q", struct.pack("d", value))[0] if type_.kind is Kind.FLOAT else value
    signed = (int(word) + 2**63) % 2**64 - 2**63
    return [signed, scalar_of(type(value)).tag][: len(type_.words)]


def _decoded(type_, words):
    match type_:
        case Tuple(items):
            return tuple(_decoded(item, words) for item in items)
        case Static(value):
            return value
        case Text():
            return chr(-1 - next(words))
    word = next(words)
    scalar = type_.only or BY_TAG[next(words)]
    if type_.kind is Kind.FLOAT:
        return python_class(scalar)(struct.unpack("d", struct.pack("q", word))[0])
    return python_class(scalar)(word % 2**64 if type_.unsigned else word)


class Bench:
    def __init__(self, calls, widths, hopes):
        b, index = _Numbers(Spaces(), hopes), Var(Kind.INT, "row")
        row = b.term(index) * (_ROW * WORD)
        chosen = b.load(_ROWS, row)
        self.compiled = []
        """The calls that the table accepts, each with the type of its result."""
        for call in calls:
            try:
                with b.into([]) as body:
                    type_ = self._lower(b, row, call)
            except Unsupported:
                continue
            with b.when(chosen.eq(len(self.compiled))):
                b.add(*body)
            self.compiled.append((call, type_))
        round_ = Round(index, b.body, header.HEADER, frozenset())
        programs = tuple(Program(f"width{width}", round_, width=width) for width in widths)
        self._kernels = LIBRARY.kernels(KernelSet(header.HEADER, programs))

    @staticmethod
    def _lower(b, row, call):
        places = iter(range(1, _RESULT))

        def operand(given):
            if not isinstance(given, Number):
                return b.constant(given)
            words = (b.load_word(_ROWS, row + next(places) * WORD, kind) for kind in given.words)
            return Value(given, tuple(words))

        result = OPERATIONS[call.key].lower(b, *map(operand, call.operands))
        for place, word in enumerate(result.words, _RESULT):
            b.store(_ROWS, row + place * WORD, word.as_word())
        return result.type

    def results(self, number, rows, width):
        """What a compiled call makes of each row of operands, constants included."""
        call, type_ = self.compiled[number]
        memory = array("q")
        for row in rows:
            given = [p for p in zip(call.operands, row, strict=True) if isinstance(p[0], Number)]
            words = [number, *(word for pair in given for word in _encoded(*pair))]
            memory.extend(words + [0] * (_ROW - len(words)))
        kernel, base = self._kernels.result()[f"width{width}"], memory.buffer_info()[0]
        frame, found = Frame.of(header.HEADER), []
        while len(found) < len(rows):
            frame[header.START], frame[header.STOP] = len(found), len(rows)
            frame[header.POLLS] = FOREVER
            why, reached, *_ = run_kernel(kernel, base, frame, NEVER, Limits())
            for at in range(len(found), reached):
                found.append(_decoded(type_, iter(memory[at * _ROW + _RESULT : (at + 1) * _ROW])))
            found += [STOPPED] * (why is not Stop.DONE)
        return found
