"""Arithmetic, `math`, and numbers as text."""

import pytest

from tests.managed.operations import check_table

INTS = """
a + b, a - b, a * b, -a, ~a, +a, abs(a)  | whole whole
a // b, a % b, divmod(a, b)  | whole whole
a // b, a % b, divmod(a, b), a * b, a + b, a - b  | word word
(a * b + c) // b, (a * b + c) % b  | whole whole whole
a / b  | whole whole
a & b, a | b, a ^ b  | whole whole
a & b, a | b, a ^ b, a + b, a * b, -a, a < b  | flag flag
a << b, a >> b  | whole shift
a << b, a >> b  | word shift
a ** b, a ** 2  | whole tiny
pow(a, b, c)  | whole whole whole
pow(a, abs(b), abs(c))  | word word word
a < b, a <= b, a == b, a != b, a >= b, a > b  | whole whole
a == a + 0, a < a + 1, a > a - 1, min(a, b), max(a, b, c)  | whole whole whole
hash(a), hash((a, b)), bool(a), a.bit_length(), a.bit_count()  | whole whole
(a * b + c) & 0xFFFFFFFFFFFFFFFF, (a ^ b << 13) % 2**32, (a - b) & 0x7FFFFFFF  | whole whole whole
(a * 31 + (b >> c)) % 2**64, (a | b) * 3 & 2**63 - 1  | whole whole count
a * b % c, (a * b + d) % c, a * b % (2**61 - 1)  | word word word word
a * b % c, (a * b + d) % c  | whole whole whole whole
a // 7, a % 7, a // -8, a % 8, a >> 62, a << 1, a * -1, a - (a < b)  | whole whole
a += b; a *= b; a -= 1; a //= 3; a ^= b; a <<= 2; a  | whole whole
math.gcd(a, b), math.gcd(a), math.gcd(a, b, c), math.lcm(a, b)  | word word whole
math.isqrt(a), math.isqrt((a >> 31) ** 2), math.isqrt(abs((a >> 31) ** 2 - 1))  | word
float(a), round(a), round(a, b), int(a), math.floor(a), math.ceil(a)  | whole tiny
r = range(a, b, c); len(r), list(r), d in r, bool(r), [*reversed(r)]  | tiny tiny tiny tiny  | 0.7
r = range(a, b, c or 1); len(r), r[0], r[-1], d in r  | word word word word  | 0.8
[i for i in range(a - 3, a)], [i for i in range(0, a, a // 2 or 1)]  | word  | 0.8
"""
OPERATORS = """
a + b  | number number
a - b  | real real
a * b  | number number
a / b  | number number
a // b  | number number
a % b  | number number
repr(divmod(a, b))  | real real
a ** 2  | real
abs(a) ** b  | real modest
a ** b  | real tiny
a * b + c  | real real real
a * 0.5 - b / 3 + c * c  | number number number
-(a * 1.0)  | number
abs(a - 0.0)  | number
a < b, a <= b, a == b, a != b, a >= b, a > b  | number number
a * 1.0 < b, a / 1 == b, a < 2.0**53, a == 2.0**62, 0.5 < a <= b  | number number
a == float(a), a < float(a), a > float(a)  | whole
repr((min(a, b), max(a, b), min(a * 1.0, b), max(a, 0.0, b)))  | number number
a += b; a *= b; a /= 3; a  | number number
"""
FLOATS = """
hash(a), hash((a, 1)), bool(a)  | finite
hash(a * 1.0) if a == a else 0, not a  | real
int(a), round(a), math.floor(a), math.ceil(a), math.trunc(a)  | real
round(a, b)  | real tiny
round(a, 2), round(a, 15), round(a / 8, 1)  | finite
a.is_integer(), math.isfinite(a), math.isnan(a), math.isinf(a)  | real
math.sqrt(a)  | number
math.exp(a)  | number
math.log(a)  | number
math.log(a, b)  | number number
repr((math.log2(a), math.log10(a)))  | number
repr((math.sin(a), math.cos(a), math.tan(a), math.atan(a), math.tanh(a), math.erf(a)))  | number
math.asin(a), math.acos(a)  | modest
math.atan2(a, b)  | number number
math.pow(a, b)  | real modest
repr((math.fabs(a), math.radians(a), math.degrees(a), math.copysign(a, b)))  | number finite
math.hypot(a, b)  | number number
math.hypot(a, b), math.hypot(a, b, c), math.dist((a, b), [c, d])  | modest modest modest modest
math.hypot(a, b, c)  | finite finite finite
math.fsum(a), math.fsum(a + [-x for x in a[1:]])  | reals
sum(a), sum(a, 0.5), sum(x for x in a), sum(a, 3)  | reals
sum(a), sum(x * 2 for x in a)  | mixed  | 0.4
math.prod(a)  | mixed
statistics.fmean(a), statistics.median(a)  | reals  | 0.7
"""
COMPLEX = """
a + b, a - b, a * b, -a, a.conjugate(), abs(a), a == b, a != b, bool(a)  | imaginary imaginary
a / b  | imaginary imaginary  | 0.8
a + b, b + a, a - b, b - a, a * b, b * a, a == b, b == a  | imaginary modest
a / b  | imaginary modest  | 0.5
a ** b  | imaginary positive
hash(a), complex(b), complex(b, c), a.real, a.imag, a * 1j  | imaginary modest modest
"""
AS_TEXT = """
str(a), repr(a), f"{a}", f"{a!r:>30}"  | number
repr(a), str([a, (a,)])  | finite
format(a, b)  | whole int_spec
format(a, b)  | word int_spec
format(a, b)  | real float_spec
f"{a:.2f} {a:8.3f} {a:,.0f} {a:+.15f} {a:012.1f} {a:.{b}f}"  | finite count
format(a, b)  | text text_spec
a % b  | template number
a % (b,)  | template finite
a % (b,)  | template word
"%s|%-5s|%5.2s|%%|%r" % (a, b, a, b)  | text part
"%x %05d %3d" % (a, a, b)  | word tiny
"{} {:>6} {!r}".format(a, b, a)  | number part
int(a)  | numeral
float(a)  | numeral
float(repr(a)) == a, int(str(b)) == b, int(hex(b), 16), bin(b)  | real whole
"""
VECTORS = """
a + b, a - b, a * b, -a, abs(a), a.copy()  | triple triple
a / b  | vector positive
a * b, b * a, b - a, a + b  | vector modest
a.sum(), np.sum(a * a), a.max(), a.min(), len(a), np.sqrt(np.abs(a))  | vector
a += b; a *= 2; a -= c; a /= 4; a  | triple triple modest
a[b] = c; a[b], a[0] * a[-1] + c, float(a[0]), int(a[0])  | vector tiny modest
np.array([a * 1.0, b, c]), np.zeros(d), np.sqrt(abs(a))  | modest modest modest count
[x / 3 for x in a]  | vector
"""


def test_ints():
    check_table(INTS, "import math", count=300)


@pytest.mark.parametrize("warmed_with", [None, (1.5, 2.5, 3.5), (1, 2, 3)], ids=str)
def test_operators_whatever_the_interpreter_has_seen(warmed_with):
    check_table(OPERATORS, count=300, warmed_with=warmed_with)


def test_floats_and_math():
    check_table(FLOATS, "import math, statistics", count=300)


def test_complex_numbers():
    check_table(COMPLEX, count=200)


def test_numbers_as_text():
    check_table(AS_TEXT, count=500)


def test_short_vectors():
    check_table(VECTORS, "import numpy as np", count=40)


def test_fields_that_are_converted_as_they_are_unpacked():
    table = """
x, y = map(int, [a, b]); x, y  | numeral whole
x, y = map(float, f"{a} {b}".split()); x, y  | finite text
x, y = map(int, str(a)); x, y  | count
x, y = map(math.sqrt, (a, b)); x + y  | finite tiny
x, (y, z) = map(str.strip, [a, " yz "]); x, y, z  | text
x, y = map(len, [a, [b]]); x, y  | text tiny
"""
    check_table(table, "import math")
