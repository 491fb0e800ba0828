"""Float division that spares the divider half of a group's lanes, and has the same bits.

The multipliers are idle while the divider works. They refine a 14-bit estimate until the true
quotient is known to be `near + error / b`, with 1 / b right to 40 bits. That sum is rounded once
with 1 / b slightly too low, and once with it slightly too high. Rounding keeps order, so if the two
agree they are the correctly rounded quotient. If they differ, the divider computes it.
"""

from runner.ir.nodes import Body, Const, For, Lanes, Let, Loop, Statement
from runner.ir.shapes import UNIFORM, Shapes
from runner.ir.walk import bodies, targets
from runner.kernels.host import host
from runner.kernels.text import Reg, Writer, literal

_PIECE = Writer.piece
_HAIR = 2.0**-36
_TINY = Const.of(2.0**-800).bits
"""The error of an estimate for a smaller dividend might underflow."""
_STATEMENTS_IN_SHADOW = 16
"""With more statements than this for each division, the multipliers are the bottleneck."""


def can_share(width: int) -> bool:
    return width in (2 * _PIECE, 4 * _PIECE, 8 * _PIECE) and host().has_slow_divider


def divider_bound(body: Body, shapes: Shapes) -> set[int]:
    """The divisions in those loops of the body that wait mostly for the divider."""
    own: list[Statement] = []
    found: set[int] = set()
    work = list(body)
    while work:
        if isinstance(statement := work.pop(), (Loop, For, Lanes)):
            found |= divider_bound(statement.body, shapes)
        elif any(shapes.step(var) != UNIFORM for var in targets(statement)):
            own.append(statement)
        else:
            work += (s for inner in bodies(statement) for s in inner)
    divisions = {id(s) for s in own if isinstance(s, Let) and s.op in ("fdiv", "fdiv!")}
    return found | divisions if len(own) < _STATEMENTS_IN_SHADOW * len(divisions) else found


def shared(w: Writer, mask: Reg, a: Reg, b: Reg) -> Reg:
    low, high = range(mask.width // 2), range(mask.width // 2, mask.width)
    divided = w.op("fdiv", w.shuffle(a, low), w.shuffle(b, low))
    a, b = w.shuffle(a, high), w.shuffle(b, high)
    refined, unsure = _refined(w, a, b)
    is_unsure = w.any(w.op("and", unsure, w.shuffle(mask, high)))
    return w.joined(
        [divided, *w.either(is_unsure, lambda: [w.op("fdiv", a, b)], lambda: [refined])]
    )


def _refined(w: Writer, a: Reg, b: Reg) -> tuple[Reg, Reg]:
    """The quotient, and where it is in doubt. Overflows on the way give NaNs, which never agree."""
    minus_b, inverse = w.value(b, f"fneg {b}"), _estimated_inverse(w, b)
    off = w.intrinsic("fma", minus_b, inverse, literal(1.0, a.width))
    inverse = w.intrinsic("fma", inverse, w.intrinsic("fma", off, off, off), inverse)
    error = w.intrinsic("fma", minus_b, near := w.op("fmul", a, inverse), a)
    one, other = (
        w.intrinsic("fma", error, w.op("fmul", inverse, 1 + hair), near) for hair in (-_HAIR, _HAIR)
    )
    size = w.cast("bitcast", w.intrinsic("fabs", a), "i64")
    tiny_but_not_zero = w.compare("ult", w.op("sub", size, 1), _TINY)
    unsure = w.op("or", w.compare("une", one, other), tiny_but_not_zero)
    return w.intrinsic("copysign", one, near), unsure


def _estimated_inverse(w: Writer, b: Reg) -> Reg:
    pieces = (w.shuffle(b, range(first, first + _PIECE)) for first in range(0, b.width, _PIECE))
    every = literal(-1, element="i8")
    return w.joined([w.call(p, "llvm.x86.avx512.rcp14.pd.512", p, p, every) for p in pieces])
