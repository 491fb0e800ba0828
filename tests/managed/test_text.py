"""`str` and `bytes`, in all widths of character and with lone surrogates."""

import os

from tests.managed.driver import same_as_python
from tests.managed.operations import check_table

METHODS = """
a.isdigit(), a.isdecimal(), a.isnumeric(), a.isalpha(), a.isalnum(), a.isspace()  | text
a.islower(), a.isupper(), a.isascii(), a.istitle()  | text
a.lower(), a.upper(), a.casefold(), a.capitalize(), a.title(), a.swapcase()  | text
a.strip(), a.lstrip(), a.rstrip(), a.strip(b), a.lstrip(b), a.rstrip(b)  | text part
a.split(), a.split(None, b), a.split(maxsplit=b), a.rsplit(None, b), a.splitlines()  | text tiny
a.split(b), a.split(b, c), a.split(sep=b), a.rsplit(b, c)  | text part tiny
a.replace(b, c), a.replace(b, c, d)  | text part part tiny
a.partition(b), a.rpartition(b)  | text part
a.find(b), a.rfind(b), a.count(b), b in a  | text part
a.find(b, c, d), a.rfind(b, c, d), a.count(b, c, d), a.find(b, c)  | text part bound bound
a.find(a[b:c]), a.rfind(a[b:c]), a.count(a[b:c]), a.split(a[b:c] or "a")  | text bound bound
a.index(b), a.rindex(b), a.index(b, c, d)  | text part bound bound
a.startswith(b, c, d), a.endswith(b, c, d)  | text part bound bound
a.startswith(b), a.endswith((b, c)), a.startswith(a[:2]), a.endswith(a[-3:])  | text part part
a.removeprefix(b), a.removesuffix(b)  | text part
a.zfill(b), a.ljust(b), a.rjust(b, c), a.ljust(b, c), a.center(b, c)  | text tiny letter
a.translate({97: 98, 98: None, 32: b, 48: 0x100}), a.translate({97: 65, 44: None})  | text part
a.join(b), a.join(x for x in b), a.join(c)  | part texts text
ord(chr(a)), chr(a), chr(a) * 2, hash(chr(a))  | code_point
ord(a)  | letter
a.encode("utf-8", "surrogatepass"), repr(a), ascii(a)  | text
a.encode().decode()  | text
"""
OPERATIONS = """
a + b, a * c, c * b, len(a + b), (a + b)[len(a):] == b  | text text tiny
a[b]  | text tiny
a[b:c:d], a[b:c], a[::-1]  | text bound bound step
hash(a[b:c]), hash(a + "b"), a[b:c].isascii(), {a[b:c]: 1}.get(a[b:c])  | text bound bound
a < b, a <= b, a == b, a != b, a > b, a == "a", a != "", a in ("a", "ab")  | text part
a + b < a + c, a + b == a + c, (a + b)[:-1] == a  | text letter letter
list(a), sorted(a), max(a, default=""), list(reversed(a)), set(a)  | text
x = a + b; y = x + c; z = x + d; y + b, z + c, x, y + y  | text text part part
x = a * 2; x += b; y = x; x += c; y += d; x, y, hash(x)  | text part part part
f"{a}{b!r}{c:>4}{a!s:.2}", str(a), bool(a)  | text part part
a + b, a * c, a < b, a == b, a[c:], a[::-1], list(a), hash(a + b), 97 in a  | data data tiny
a[b], a.split(), a.find(b"a"), a.hex(), bytes(list(a)), bytes(abs(b))  | data tiny
"""


def test_methods():
    check_table(METHODS, count=200)


def test_operations():
    check_table(OPERATIONS, count=200)


def test_every_character():
    """What the runtime knows of Unicode by itself is its white space and the widths."""
    same_as_python(
        """
spaces, check = [], 0
for block in range(0x110):
    text = "".join([chr(code) for code in range(block << 12, block + 1 << 12)])
    spaces += [c for c in text if not c.strip()]
    check = hash((check, text, *text.split(), text[::-3], text.find(text[-1]), ord(text[7])))
for code in range(0x180):
    c = chr(code)
    print(c.isalpha(), c.isalnum(), c.isdigit(), c.isspace(), c.islower(), c.isupper())
    print(c.lower(), c.upper(), c.casefold(), c.capitalize())
"""
    )


def test_floats_are_written_to_the_last_digit():
    count = 20_000 * int(os.environ.get("RUNNER_FUZZ_SCALE", "1"))
    same_as_python(
        f"""
import math, random
_rng, check = random.Random(1), []
for i in range({count}):
    x = _rng.choice((1, -1)) * _rng.random() * 10.0 ** (i % 19 - 3)
    near = math.nextafter(round(x, i % 7), i % 2 * x * 2), 2.0 ** (i % 60 - 9), 10.0 ** (i % 18 - 3)
    for y in (x, round(x, i % 17), int(x * 64) / 64, math.nextafter(near[2], 0), *near):
        check.append(f"{{y!r}} {{y:.{{i % 18}}e}} {{y:+14e}}")
"""
    )
