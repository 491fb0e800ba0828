"""`total += x` on floats: Python's bits, without adding every term in order.

While a total stays strictly inside one binade, its spacing is fixed, and each step adds the term
rounded to a multiple of that spacing, whatever the total is, except on an exact tie. A batch is
told about what the total will be. It replaces each stretch of terms that stays clear of ties and
of the binade's edges by the sum of those multiples, and keeps the terms of other stretches.
"""

from collections.abc import Iterable

from runner.ir.builder import Builder, Term
from runner.ir.nodes import (
    RECORDS,
    WORD,
    Buffer,
    Const,
    Emit,
    Fold,
    Function,
    Kind,
    Lanes,
    Let,
    Statement,
    Var,
)
from runner.ir.plan import Guess
from runner.ir.stops import Stop
from runner.roles.cut import BatchCut, Role, RoundCut
from runner.roles.reductions import term_of, updates
from runner.runtime import arenas

_STRETCH = 2048
_SUBTRACTIONS = ("fsub", "fsub!")
# A stretch is these four words, then the terms that it keeps.
_KEPT, _BINADE, _STEPS, _REACH, _HEAD = 0, WORD, 2 * WORD, 3 * WORD, 4
_EXPONENT, _MANTISSA = 0x7FF << 52, 2**52 - 1
_WIDTH = 8


def _claim(cut: RoundCut) -> None:
    for var in cut.unclaimed():
        ops = {update.op for update in updates(cut, var, _SUBTRACTIONS)}
        if ops and ops <= {"fadd", "fadd!", *_SUBTRACTIONS}:
            cut.claims[var] = ROLE


def _split_in_batches(cut: BatchCut, var: Var) -> None:
    cut.buffers.append(buffer := cut.buffer(f"{var.name}_terms", 1))
    cut.guesses.append(Guess(var, guess := cut.slot(Kind.FLOAT, f"{var.name}_guess")))
    if not any(function.name == "summarise" for function in cut.functions):
        cut.functions.append(_summarise())
    mark = cut.before.variable(0, "stretch").var
    cut.before.term(buffer.cursor).set(_HEAD)

    def close(b: Builder) -> None:
        args = b.term(mark) * WORD + buffer.start, b.term(buffer.cursor) - mark - _HEAD, guess
        kept, onward = b.call("summarise", args, Kind.INT, Kind.FLOAT)
        b.term(guess).set(onward)
        b.term(mark).set(kept + mark + _HEAD)

    with cut.after_group.when(cut.after_group.term(buffer.cursor) - mark > _STRETCH):
        close(cut.after_group)
        cut.after_group.term(buffer.cursor).set(cut.after_group.term(mark) + _HEAD)
    close(cut.epilogue)
    cut.epilogue.term(buffer.cursor).set(mark)

    def emit(update: Let) -> Iterable[Statement]:
        b = Builder()
        term = b.term(term_of(update))
        b.add(Emit(buffer, ((-term if update.op in _SUBTRACTIONS else term).as_word().atom,)))
        return b.body

    loud = any(update.op.endswith("!") for update in updates(cut, var, _SUBTRACTIONS))
    cut.replace(cut.writers[var], emit)
    _merge(cut, buffer, total := cut.merge.term(var))
    if loud:
        cut.merge.check(~total.op("finite"), Stop.NONFINITE)


def _stays_inside(total: Term, binade: Term, reach: Term) -> Term:
    bits = total.as_word()
    mantissa = bits & _MANTISSA
    return (bits & _EXPONENT).eq(binade) & (mantissa > reach) & (mantissa + reach < _MANTISSA)


def _advanced(total: Term, steps: Term) -> Term:
    return (total.as_word() + (total < 0.0).choose(-steps, steps)).op("from_bits")


def _add_in_order(b: Builder, total: Term, stretch: Term, count: Term) -> None:
    with b.count(count) as at:
        total.set(total + b.load(RECORDS, stretch + (at + _HEAD) * WORD, "d"))


def _merge(cut: BatchCut, buffer: Buffer, total: Term) -> None:
    b = cut.merge
    stretch = b.variable(cut.returned(buffer.start))
    end = stretch + cut.returned(buffer.cursor) * WORD
    with b.loop() as done:
        b.leave(done, stretch >= end)
        kept, binade, steps, reach = (
            b.load(RECORDS, stretch + field) for field in (_KEPT, _BINADE, _STEPS, _REACH)
        )
        with b.when(binade.ne(0)):
            b.check(~_stays_inside(total, binade, reach), Stop.MISS)
            total.set(_advanced(total, steps))
        _add_in_order(b, total, stretch, kept)
        stretch.set(stretch + (kept + _HEAD) * WORD)


def _summarise() -> Function:
    """The function that closes a stretch.

    It gives the number of terms kept, and the predicted total after them. A prediction of NaN means
    that there is none.
    """
    b = Builder()
    stretch, count = arenas.parameters(b, "stretch", "count")
    guess = b.term(Var(Kind.FLOAT, "guess"))
    kept, onward = b.variable(count), b.variable(guess)
    b.store(RECORDS, stretch + _BINADE, 0)
    with b.when(guess.eq(guess) & (count > 0)):
        binade = guess.as_word() & _EXPONENT
        steps, largest = _round_terms(b, stretch, count, binade)
        reach = largest * count
        ordinary = ~binade.outside(64 << 52, 1984 << 52) & largest.op("ult", 2**50)
        modest = largest.op("to_float") * count.op("to_float") < 2.0**50
        with b.when(ordinary & modest & _stays_inside(guess, binade, reach * 2)):
            for field, word in ((_BINADE, binade), (_STEPS, steps), (_REACH, reach)):
                b.store(RECORDS, stretch + field, word)
            kept.set(0)
            onward.set(_advanced(guess, steps))
        with b.otherwise():
            _add_in_order(b, onward, stretch, count)
    b.store(RECORDS, stretch + _KEPT, kept)
    return arenas.function(b, "summarise", [stretch, count, guess], kept, onward)


def _round_terms(b: Builder, stretch: Term, count: Term, binade: Term) -> tuple[Term, Term]:
    """The terms' sum in steps of the spacing, and a bound on each that a tie makes all ones.

    Added to the middle of the binade, a term's size shows in the low bits of the sum. One that is
    too large changes the exponent, and so sets a high bit that the middle lacks. Of its sums with
    the middle and with the next float one is odd, unless there is a tie, which rounds both to even.
    """
    middle, following = ((binade | 1 << 51 | low).op("from_bits") for low in (0, 1))
    total, sizes, odd = b.variable(0), b.variable(middle.as_word()), b.variable(1)
    gathered = (total, "wadd"), (sizes, "or"), (odd, "and")
    folds = tuple(Fold(each.var, Var(Kind.INT), op) for each, op in gathered)
    index = Var(Kind.INT)
    with b.into([]) as body:
        term = b.load(RECORDS, stretch + (b.term(index) + _HEAD) * WORD, "d")
        rounded = (term + middle).as_word()
        values = rounded, (abs(term) + middle).as_word(), rounded | (term + following).as_word()
        for fold, value in zip(folds, values, strict=True):
            b.add(Let(fold.partial, fold.op, (fold.partial, value.atom)))
    b.add(Lanes(index, count.atom, Const.of(_WIDTH), _WIDTH, folds, tuple(body)))
    return total - middle.as_word() * count, (sizes ^ middle.as_word()) | (odd - 1)


ROLE = Role("float sum", claim_in_batches=_claim, split_in_batches=_split_in_batches)
