"""The IR as text."""

import math
from random import Random

from runner.ir.builder import Builder
from runner.ir.nodes import Const, Kind, Region, Var
from runner.ir.printer import Printer, show
from runner.ir.stops import Stop
from tests.ir.programs import random_round


def test_statements_nest_and_equal_names_are_told_apart():
    b, items = Builder(), Region(2, "items")
    x, other = b.term(Var(Kind.INT, "x")), b.term(Var(Kind.INT, "x"))
    with b.loop() as done:
        with b.when(x < other):
            b.store(items, x, b.load(items, other, "d"))
        with b.otherwise():
            b.check(True, Stop.INDEX)
        b.leave(done)
    assert show(b.body).split("\n") == [
        "block done:",
        "  loop:",
        "    %0 = lt x, x%1",
        "    if %0:",
        "      %1 = load.d @2.items[x%1]",
        "      store.d @2.items[x] = %1",
        "    else:",
        "      stop index if True",
        "    leave done",
    ]


def test_constants_that_python_calls_equal_print_differently():
    values = (0, False, 0.0, -0.0, math.nan, -math.nan)
    assert len({Printer().name(Const.of(value)) for value in values}) == len(values)


def test_text_does_not_depend_on_serial_numbers():
    assert str(random_round(Random(1))) == str(random_round(Random(1)))
