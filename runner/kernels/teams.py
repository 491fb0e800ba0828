"""The native code by which a team of threads shares out the strips of a loop.

The leader, which is the thread that runs the kernel, takes strips from the first on, and waits only
for those that a helper has begun. So a helper that is late, or never comes, costs nothing. Nor can
a strip that never ends hide a fault in an earlier one, since a fault cancels all the others.

A helper begins at the same place in each loop, where its cache is likely to hold the cells.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from runner.ir import board
from runner.ir.nodes import WORD, Function
from runner.kernels.text import LlvmModule, Reg, StackCell, Writer, literal

STRIP_PARAMETERS = "ptr %base, ptr %board, i64 %a0, i64 %a1, ptr %results"
"""Of the two functions of a spread loop. Their further arguments are on the board."""
HELP = Function("help", (), (), ())
"""What a helper's kernel calls, with the board and the helper's number."""
UNPROVED = -1
"""From `lead`, which otherwise gives why a strip stopped, or 0."""

_BASE, _BOARD = Reg("%base", "ptr"), Reg("%board", "ptr")
_LEADER = 0
_SPINS, _YIELDS = 2**13, 2**9
"""An idle thread looks this often at once, then after letting others run, then between naps."""
_LONGEST_NAP = 1000
"""In microseconds."""


def word(w: Writer, offset: Reg | int, on: Reg = _BOARD, element: str = "i64") -> StackCell:
    at = offset if isinstance(offset, Reg) else literal(offset)
    return StackCell(w.value(on, f"getelementptr i8, {on}, {at}").name, Reg("", element))


def add_polls(w: Writer, polls: Reg) -> None:
    with w.when(w.compare("sgt", polls, 0)):
        w.value(polls, f"atomicrmw add ptr {word(w, board.WAITED).pointer}, {polls} monotonic")


def write_routines(module: LlvmModule) -> None:
    for write in (_take, _lead, _help):
        write(Writer(module))


def _peek(w: Writer, cell: StackCell) -> Reg:
    return w.value(cell.holds, f"load atomic i64, ptr {cell.pointer} acquire, align 8")


def _publish(w: Writer, cell: StackCell, value: Reg) -> None:
    w.line(f"store atomic {value}, ptr {cell.pointer} release, align 8")


def _nth(w: Writer, start: int, number: Reg, size: int = WORD) -> StackCell:
    return word(w, w.op("add", w.op("mul", number, size), start))


@contextmanager
def _counting(w: Writer, count: Reg) -> Iterator[Reg]:
    at, head, done = w.spill(literal(0)), w.label(), w.label()
    w.start(head)
    w.jump_if(w.compare("sge", now := w.get(at), count), done)
    yield now
    w.put(at, w.op("add", now, 1))
    w.jump(head)
    w.start(done)


def _wait(w: Writer, until: Callable[[], Reg]) -> None:
    done = w.label()
    with _counting(w, literal(2**62)) as looks:
        w.jump_if(until(), done)
        with w.when(w.compare("sgt", looks, _SPINS)):
            naps = w.op("sub", looks, _SPINS + _YIELDS)
            with w.when(w.compare("sle", naps, 0)):
                w.call(Reg("", "i32"), "sched_yield")
            with w.when(w.compare("sgt", naps, 0)):
                nap = w.intrinsic("smin", naps, literal(_LONGEST_NAP))
                w.call(Reg("", "i32"), "usleep", w.cast("trunc", nap, "i32"))
    w.start(done)


def _take(w: Writer) -> None:
    """Run the strips that are open: from the member's own place on, and then back from there."""
    strips, taken = _peek(w, word(w, board.STRIPS)), w.spill(literal(0))
    own = w.op("udiv", w.op("mul", strips, Reg("%member", "i64")), w.get(word(w, board.MEMBERS)))
    with _counting(w, strips) as step:
        onward, back = w.op("add", own, step), w.op("sub", w.op("sub", strips, 1), step)
        strip = w.select(w.compare("slt", onward, strips), onward, back)
        is_open = _nth(w, board.OPEN, strip)
        with w.when(w.compare("ne", _peek(w, is_open), 0)):
            was = w.value(strip, f"atomicrmw xchg ptr {is_open.pointer}, i64 0 acq_rel")
            with w.when(w.compare("ne", was, 0)):
                _run(w, strip)
                w.put(taken, w.op("add", w.get(taken), 1))
    unfinished = word(w, board.UNFINISHED).pointer
    w.value(strips, f"atomicrmw sub ptr {unfinished}, {w.get(taken)} acq_rel")
    w.line("ret void")
    w.finish("internal void @take(ptr %base, ptr %board, i64 %member) noinline")


def _run(w: Writer, strip: Reg) -> None:
    """The loop is read only now, since it may have been posted after this thread last looked."""
    why = word(w, board.WHY)
    with w.when(w.compare("eq", _peek(w, why), 0)):
        first = w.op("mul", strip, size := w.get(word(w, board.SIZE)))
        stop = w.intrinsic("smin", w.op("add", first, size), w.get(word(w, board.COUNT)))
        function = w.get(word(w, board.FUNCTION, element="ptr"))
        results = _nth(w, board.RESULTS, strip, board.RESULTS_BYTES).pointer
        arguments = f"{_BASE}, {_BOARD}, {first}, {stop}, ptr {results}"
        stopped = w.value(first, f"call i64 {function.name}({arguments})")
        with w.when(w.compare("ne", stopped, 0), rare=True):
            w.value(first, f"cmpxchg ptr {why.pointer}, i64 0, {stopped} acq_rel acquire")
            _publish(w, word(w, w.get(word(w, board.FLAG)), on=_BASE), literal(1))


def _lead(w: Writer) -> None:
    """Post the loop if its proof holds, and see it through."""
    count, size = w.get(word(w, board.COUNT)), w.get(word(w, board.SIZE))
    doubt = w.value(count, f"call i64 %proof({_BASE}, {_BOARD}, {count}, {size}, ptr null)")
    with w.when(w.compare("ne", doubt, 0)):
        w.end(f"ret {literal(UNPROVED)}")
    strips = w.op("udiv", w.op("add", count, w.op("sub", size, 1)), size)
    for offset in (board.STRIPS, board.UNFINISHED):
        _publish(w, word(w, offset), strips)
    with _counting(w, strips) as strip:
        _publish(w, _nth(w, board.OPEN, strip), literal(1))
    _publish(w, posted := word(w, board.POSTED), w.op("add", w.get(posted), 1))
    w.line(f"call void @take({_BASE}, {_BOARD}, i64 {_LEADER})")
    _wait(w, lambda: w.compare("eq", _peek(w, word(w, board.UNFINISHED)), 0))
    w.line(f"ret {_peek(w, word(w, board.WHY))}")
    w.finish("internal i64 @lead(ptr %base, ptr %board, ptr %proof) noinline")


def _help(w: Writer) -> None:
    """Take strips of each loop that is posted, until the team is dismissed."""
    seen, head = w.spill(literal(0)), w.label()
    on = Reg(word(w, Reg("%team", "i64"), on=_BASE).pointer, "ptr")

    def has_news() -> Reg:
        with w.when(w.compare("ne", _peek(w, word(w, board.DISMISSED, on)), 0)):
            w.end(f"ret {literal(0)}")
        last = w.get(seen)
        w.put(seen, posted := _peek(w, word(w, board.POSTED, on)))
        return w.compare("ne", posted, last)

    w.start(head)
    _wait(w, has_news)
    w.line(f"call void @take({_BASE}, {on}, i64 %member)")
    w.line(f"br label %{head}")
    w.finish("internal i64 @help(ptr %base, ptr %area, i64 %team, i64 %member)")
