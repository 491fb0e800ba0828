"""The functions that emitted code itself calls."""

from runner.ir.builder import Builder
from runner.ir.nodes import WORD, Function
from runner.kernels.convention import LOG_BYTES, MOST_LANES
from runner.kernels.memory import SIZE_BITS
from runner.runtime import arenas
from runner.runtime.arenas import ANYWHERE


def undo() -> Function:
    """Put back every cell in the log, latest first."""
    b = Builder()
    start, end = params = arenas.parameters(b, "start", "end")
    with b.count((end - start) >> 3) as number:
        note = end - (number + 1) * WORD
        noted, old = b.load(ANYWHERE, note), b.load(ANYWHERE, note + LOG_BYTES)
        for size, code in ((8, "q"), (4, "i"), (2, "h"), (1, "b")):
            with b.when((noted & (2**SIZE_BITS - 1)).eq(size)):
                b.store(ANYWHERE, noted.op("shr", SIZE_BITS), old, code)
    return arenas.function(b, "undo", params)


def reorder() -> Function:
    """Sort the records of one group by lane, keeping each lane's in the order it made them."""
    b = Builder()
    params = arenas.parameters(b, "start", "capacity", "columns", "first", "end")
    start, capacity, columns, first, end = params
    lanes, spare = (start + (capacity * (columns + n) + first) * WORD for n in (0, 1))
    counts, size = start + capacity * (columns + 2) * WORD, end - first
    disorder = b.variable(False)
    with b.count(size - 1) as at:
        disorder.set(
            disorder
            | (b.load(ANYWHERE, lanes + at * WORD + WORD) < b.load(ANYWHERE, lanes + at * WORD))
        )
    with b.when(disorder):
        with b.count(MOST_LANES) as lane:
            b.store(ANYWHERE, counts + lane * WORD, 0)
        with b.count(size) as at:
            count = counts + b.load(ANYWHERE, lanes + at * WORD) * WORD
            b.store(ANYWHERE, count, b.load(ANYWHERE, count) + 1)
        before = b.variable(0)
        with b.count(MOST_LANES) as lane:
            here = b.load(ANYWHERE, counts + lane * WORD)
            b.store(ANYWHERE, counts + lane * WORD, before)
            before.set(before + here)
        with b.count(size) as at:
            count = counts + b.load(ANYWHERE, lanes + at * WORD) * WORD
            b.store(ANYWHERE, lanes + at * WORD, place := b.load(ANYWHERE, count))
            b.store(ANYWHERE, count, place + 1)
        with b.count(columns) as number:
            column = start + (capacity * number + first) * WORD
            with b.count(size) as at:
                place = b.load(ANYWHERE, lanes + at * WORD)
                b.store(ANYWHERE, spare + place * WORD, b.load(ANYWHERE, column + at * WORD))
            with b.count(size) as at:
                b.store(ANYWHERE, column + at * WORD, b.load(ANYWHERE, spare + at * WORD))
    return arenas.function(b, "reorder", params)
