"""Makers of operands, which favour the edges. Each takes a `Random`."""

import json
import math
import re
import struct
from array import array
from collections import Counter, OrderedDict, defaultdict, deque
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import numpy as np

_BITS = (0, 1, 7, 8, 24, 30, 31, 32, 52, 53, 54, 60, 61, 62, 63, 64, 65, 122, 127, 128, 129, 192)
_FLOATS = (0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 0.1, 1e-4, 1e8, 1e15, 1e16, 1e22, 1e-200, 1e200)
_EXTREMES = (math.inf, 5e-324, 2.2250738585072014e-308, 1.7976931348623157e308, 2.0**-127)
_SPACES = " \t\n\r\x0b\x0c\x1c\x1f\x85\xa0\u1680\u180e\u2000\u200a\u200b\u2028\u202f\u3000"
_ODD = "\0\x7f\x80\xdf\xe9\xff\u0100\u0130\u01c5\u0661\u03a3\ud800\udfff\uffff\U00010000\U0010ffff"


def _sign(rng):
    return rng.choice((1, 1, -1))


def tiny(rng):
    return rng.randint(-3, 9)


def count(rng):
    return rng.randint(0, 5)


def positive(rng):
    return rng.randint(1, 6)


def flag(rng):
    return rng.random() < 0.5


def shift(rng):
    return rng.choice((*_BITS, rng.randrange(200), -1))


def bound(rng):
    return rng.choice((None, tiny(rng), -count(rng), rng.randint(-40, 40), _sign(rng) * 2**61))


def step(rng):
    return rng.choice((None, 1, 1, -1, -1, 2, -2, 3, -7, 2**61, -(2**61)))


def word(rng):
    """An int that is no big int to managed code."""
    return _sign(rng) * rng.choice((count(rng), rng.getrandbits(rng.randint(1, 62)), 2**62 - 1))


def whole(rng):
    match rng.randrange(6):
        case 0:
            return tiny(rng)
        case 1 | 2:
            return _sign(rng) * 2 ** rng.choice(_BITS) + rng.randint(-2, 2)
        case 3:  # Limbs like these make long division correct its guesses.
            limbs = (0, 1, 2**63, 2**63 - 1, 2**64 - 1, 2**64 - 2)
            return _sign(rng) * sum(rng.choice(limbs) << 64 * n for n in range(positive(rng)))
    return _sign(rng) * rng.getrandbits(rng.choice(_BITS))


def finite(rng):
    match rng.randrange(5):
        case 0:
            return _sign(rng) * rng.choice(_FLOATS)
        case 1:
            power = _sign(rng) * 2.0 ** rng.choice(_BITS)
            return math.nextafter(power, rng.choice((0.0, power, 2 * power)))
        case 2:
            return round(rng.uniform(-100, 100), count(rng))
        case 3:
            return rng.randint(-4000, 4000) / 2 ** rng.randrange(12)
    return rng.uniform(-1, 1) * 10.0 ** rng.randint(-18, 18)


def real(rng):
    match rng.randrange(10):
        case 0:
            return _sign(rng) * rng.choice((*_EXTREMES, math.nan))
        case 1:
            return struct.unpack("d", rng.randbytes(8))[0]
    return finite(rng)


def number(rng):
    return rng.choice((whole, whole, whole, real, real, real, flag))(rng)


def modest(rng):
    return rng.choice((tiny(rng), rng.uniform(-4, 4), rng.randint(-6, 6) / 2, -0.0))


def imaginary(rng):
    return complex(modest(rng), rng.choice((modest, modest, finite))(rng))


def vector(rng):
    return np.array([rng.uniform(-9, 9) for _ in range(rng.choice((1, 3, 7, 8, 9, 17, 128)))])


def triple(rng):
    return np.array([modest(rng) * 1.0 for _ in range(3)])


def reals(rng):
    return [finite(rng) for _ in range(rng.randrange(12))]


def mixed(rng):
    return [rng.choice((tiny, finite, flag, word))(rng) for _ in range(rng.randrange(12))]


def code_point(rng):
    return rng.randrange(rng.choice((0x80, 0x100, 0x10000, 0x110000, 0x110100)))


def text(rng):
    anywhere = [chr(rng.randrange(rng.choice((0x100, 0x10000, 0x110000)))) for _ in range(2)]
    letters = rng.choice(("ab", "ab ,", "aZ", "019", "AZ@[`{/:", _SPACES[:8], "+-1"))
    letters += "".join(rng.choice(([], [], anywhere, rng.sample(_SPACES + _ODD, 2))))
    return "".join(rng.choices(letters, k=rng.choice((0, 1, 2, 3, 5, 8, 17, 40, 300))))


def part(rng):
    letters = rng.choice(("ab", "ab", "a, ", "Z01", "a" + rng.choice(_ODD + _SPACES)))
    return "".join(rng.choices(letters, k=rng.choice((0, 1, 1, 1, 2, 3))))


def letter(rng):
    return rng.choice("a0 *" + _ODD)


def texts(rng):
    return [rng.choice((text, part))(rng) for _ in range(count(rng))]


def data(rng):
    return bytes(rng.choices(b"ab\0\xff ", k=rng.randrange(20)))


def numeral(rng):
    digits = rng.choice((str(whole(rng)), repr(real(rng)), f"{finite(rng):.{count(rng)}f}"))
    digits = rng.choice(
        (digits, digits, "." + digits, digits + ".", "00" + digits, "1_0", "\u0661")
    )
    return rng.choice(("", "", "", " ", "+", "-", "\n")) + digits + rng.choice(("", "", " ", "\n"))


def _form(rng, *choices):
    return "".join(rng.choice(options.split("|")) for options in choices)


def int_spec(rng):
    return _form(
        rng, "|||<|>|^|*^|0<|=", "|||+| |-", "||||#", "|||0", "|1|7|25", "|||,|_", "||d|x|b|f"
    )


def float_spec(rng):
    precision = "|.0|.1|.2|.3|.6|.15|.16"
    return _form(
        rng, "|||<|>|^|*^", "|||+| ", "|||0", "|1|9|25", "|||,", precision, "|f|f|f|f|e|g|%"
    )


def text_spec(rng):
    return _form(rng, "||<|>|^|*^|\xe9>", "||||0", "|1|7|25", "||.0|.3", "|s")


def template(rng):
    field = _form(rng, "%", "|||-|0|-0|+", "|1|7|25", "|||.0|.2|.12", "s|s|d|d|f|f|r")
    return _form(rng, "|a|%%|\xe9") + field + _form(rng, "|%% b")


def key(rng):
    """Many of these are equal across classes, or fall in the same slot of a table."""
    n = rng.randrange(12)
    return rng.choice(
        (n, n, n, 8 * n, 32 * n, -n, float(n), n == 1, f"k{n}", (n, 1), n << 61, None)
    )


def _size(rng):
    return rng.choice((0, 1, 2, 4, 5, 8, 9, 19, 40))


def keys(rng):
    return [key(rng) for _ in range(_size(rng))]


def ints(rng):
    return [rng.randrange(-3, 12) for _ in range(_size(rng))]


def few(rng):
    return [tiny(rng) for _ in range(count(rng))]


def ordered(rng):
    return sorted(ints(rng))


def row(rng):
    return tuple(few(rng))


def sequence(rng):
    return rng.choice((ints, ints, row, text, data))(rng)


def sortable(rng):
    def pair(rng):
        return rng.choice((tiny, modest))(rng), part(rng), tiny(rng)

    make = rng.choice((tiny, whole, finite, modest, number, part, pair, few, data))
    return [make(rng) for _ in range(rng.choice((0, 1, 2, 7, 8, 9, 33, 70)))]


def nested(rng, depth=3):
    if not depth:
        return rng.choice((key, finite, part, whole))(rng)
    items = [nested(rng, rng.randrange(depth)) for _ in range(count(rng))]
    items += items[:1]
    return rng.choice((list, list, tuple, lambda items: dict(enumerate(items))))(items)


def table(rng):
    made = {name: tiny(rng) for name in keys(rng)}
    for name in keys(rng):
        made.pop(name, None)
    return made


def ordered_table(rng):
    made = OrderedDict(table(rng))
    for name in list(made)[:2]:
        made.move_to_end(name)
    return made


def tally(rng):
    return Counter(table(rng))


def groups(rng):
    return defaultdict(list, {name: few(rng) for name in table(rng)})


def any_table(rng):
    return rng.choice((table, ordered_table, tally, groups))(rng)


def members(rng):
    """Its table has the traces of removals."""
    made = set(keys(rng))
    for name in keys(rng) if flag(rng) else ():
        made.discard(name)
    if made and flag(rng):
        made.pop()
    return made


def any_set(rng):
    return rng.choice((members(rng), members(rng), frozenset(keys(rng))))


def collection(rng):
    return rng.choice((any_set, any_set, keys, table, tally))(rng)


def queue(rng):
    return deque(ints(rng), rng.choice((None, None, 0, 1, 4, 8)))


def buffer(rng):
    return bytearray(data(rng))


def packed(rng):
    return array(rng.choice("bhilqd"), ints(rng))


def _atom(rng, depth):
    if depth and rng.random() < 0.35:
        opening = rng.choice(("(", "(", "(", "(?:", "(?:", "(?i:", f"(?P<g{rng.randrange(999)}>"))
        return f"{opening}{_choices(rng, depth - 1)})"
    classes = (r"\w", r"\d", r"\s", r"\W", "[ab]", "[^a]", r"[^\W1]", "[a-z\u0100-\u0400]", ".")
    return rng.choice(("a", "a", "b", "b", "1", " ", "K", "\xe9", "\u03c3", *classes))


def _term(rng, depth):
    if rng.random() < 0.15:
        look = rng.choice(("(?=", "(?!", "(?<=", "(?<!")) + _atom(rng, 0) + rng.choice(("a)", ")"))
        return rng.choice(("^", "$", r"\b", r"\B", r"\A", r"\Z", look, look))
    repeat = rng.choice(("*", "+", "?", "{2}", "{1,3}", "{2,}")) + rng.choice(("", "", "?"))
    return _atom(rng, depth) + rng.choice(("", repeat))


def _choices(rng, depth):
    lengths = [rng.choice((0, 1, 1, 2, 2, 3, 4)) for _ in range(rng.choice((1, 1, 1, 2, 3)))]
    return "|".join("".join(_term(rng, depth) for _ in range(length)) for length in lengths)


def pattern(rng):
    source = rng.choice(("", "", "", "(?i)", "(?m)", "(?s)", "(?a)")) + _choices(rng, 2)
    return source + r"\1" * (rng.random() < 0.1 and re.compile(source).groups > 0)


def compiled(rng):
    return re.compile(pattern(rng))


def subject(rng):
    letters = rng.choice(("ab", "ab 1", "aAb\n", "ab1 k\xe9\xc9", "a1 \u03c3\u03a3\u212a\u0661"))
    return "".join(rng.choices(letters, k=rng.randrange(11)))


def replacement(rng):
    return rng.choice(("", "-", r"<\g<0>>", r"\n\g<0>\g<0>", "\u20ac"))


def document(rng, depth=3):
    if not depth or rng.random() < 0.4:
        return rng.choice((text, part, whole, finite, finite, flag, lambda _: None))(rng)
    items = [document(rng, depth - 1) for _ in range(count(rng))]
    return rng.choice((items, {part(rng): item for item in items}, dict(enumerate(items))))


def json_text(rng):
    written = json.dumps(document(rng), ensure_ascii=flag(rng), indent=rng.choice((None, 1)))
    at = rng.randrange(len(written))
    damage = rng.choice(("", ",", "\\", '"', "0", ".", "e5", "E-400", "-", "\t", "\\/", r"\uD83d"))
    return rng.choice((written, f" {written}\n", written[:at] + damage + written[at + flag(rng) :]))


def moment(rng):
    day = datetime.min + timedelta(rng.choice((rng.randrange(3_650_000), 738_000 + tiny(rng))))
    zone = rng.choice((None, None, UTC, timezone(timedelta(minutes=rng.randint(-900, 900)))))
    return (day + timedelta(seconds=rng.uniform(0, 86_400))).replace(tzinfo=zone)


def directives(rng):
    clock = rng.choice(("", " %H:%M", "T%H:%M:%S", "%H%M%S", ":%H:%M:%S %z", " %S.%f", " %I%p %%"))
    return rng.choice(("%Y-%m-%d", "%d/%b/%Y", "%Y%m%d", "%m/%Y", "%y %B %j")) + clock


def ratio(rng):
    return Fraction(rng.choice((tiny, whole))(rng), rng.choice((positive, whole))(rng) or 1)


def beside_ratio(rng):
    return rng.choice((ratio, ratio, whole, finite, lambda _: -math.inf))(rng)


def exact(rng):
    """Mostly amounts of money, with ties, long runs of nines and the values that are no numbers."""
    if rng.random() < 0.04:
        return Decimal(rng.choice(("-0", "-0.00", "Inf", "-Inf", "NaN", "1E+999", "1E-120")))
    length = rng.choice((1, 1, 2, 3, 4, 5, 6, 9, 17, 18, 19, 20, 27, 28, 29, 40))
    digits = "".join(rng.choices(rng.choice(("0123456789", "0123456789", "05", "9")), k=length))
    exponent = rng.choice((0, -1, -2, -2, -3, -6, -7, 2, rng.randint(-60, 60)))
    return Decimal(f"{rng.choice(('', '', '-')) if int(digits) else ''}{digits}E{exponent}")


def beside_exact(rng):
    return rng.choice((exact, exact, exact, tiny, whole, flag))(rng)


def rounding(rng):
    names = ("HALF_EVEN", "HALF_UP", "HALF_DOWN", "DOWN", "UP", "FLOOR", "CEILING", "05UP")
    return f"ROUND_{rng.choice(names)}"


def exact_spec(rng):
    layout = rng.choice(("", "", ">12", "<9", "*^15", "+", " 8", "012", "20"))
    return layout + rng.choice(("", ",")) + rng.choice(("", "f", ".0f", ".2f", ".5f", ".3", ".1%"))
