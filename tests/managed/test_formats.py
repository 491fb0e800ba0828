"""Regular expressions, JSON, dates, text in memory, and modules that are compiled as they are."""

import re

import pytest

from runner.managed.patterns import script_for
from tests.managed.operations import check_table

PATTERNS = r"""
shown(a.match(b)), shown(a.fullmatch(b)), shown(a.search(b)), a.search(b)  | compiled subject | 0.7
shown(a.match(b, c)), shown(a.search(b, c, 6)), a.findall(b, c)  | compiled subject count | 0.7
[shown(m) for m in re.finditer(a, b)], re.findall(a, b), re.split(a, b)  | pattern subject | 0.7
re.sub(a, c, b), re.subn(a, c, b, count=d)  | pattern subject replacement tiny | 0.7
a.split(b, c), a.split(b, maxsplit=2)  | compiled subject tiny | 0.7
a.sub(lambda m: m[0].upper() + str(m.span()), b), list(a.finditer(b))[1:]  | compiled subject | 0.6
re.sub(r"(a)|(?P<x>b)", r"\2\g<x>-\1", a, flags=re.I), starts(a), {WORD: 1}[WORD]  | subject
re.findall(rb"[^ ]\xff?", a), re.compile(rb"(?i)A+").split(a), re.search(b"b", a)  | data
list(WORD.finditer(a)), list(WORD.finditer(a))[::-1]  | subject
re.compile(WORD.pattern) is WORD, re.compile("b") is WORD  | tiny | 0
"""
SHOWING = r"""
import re
WORD = re.compile(r"(?P<word>\w+)")
starts = WORD.match

def shown(m):
    if m:
        spans = [m.span(n) for n in range(m.re.groups + 1)]
        return m.group(), m.groups("?"), m.groupdict(), spans, m.lastindex, m.lastgroup, m.endpos
"""
JSON = """
json.loads(a)  | json_text | 0.8
json.dumps(a), json.dumps(a, sort_keys=True, separators=",:", ensure_ascii=b)  | document flag
json.dumps(a, indent=b), json.dumps((a, 1e999), indent="\\t")  | document tiny
json.dumps(a, skipkeys=True)  | document
f = io.StringIO(); json.dump(a, f); f.seek(0); json.load(f), f.getvalue()  | document
left_by_dump([a, math.inf])  | tiny | 0
"""
DUMPING = """
import io, json, math
from datetime import datetime

def left_by_dump(value):
    file = io.StringIO()
    try:
        json.dump(value, file, allow_nan=False)
    except ValueError:
        return file.getvalue()
"""
DATES = """
a.strftime(b), a.date().strftime(b), f"{a:{b}}"  | moment directives
datetime.strptime(a.strftime(b), b)  | moment directives
x = a.strftime(b); datetime.strptime(x[:c] + str(d) + x[c + 1 :], b)  | moment directives tiny tiny
"""
RATIOS = """
a + b, b + a, a - b, b - a, a * b, b * a  | ratio beside_ratio | 0.6
-a, abs(a), bool(a), int(a), float(a), a.limit_denominator(9)  | ratio
a / b, b / a  | ratio beside_ratio | 0.6
a < b, b < a, a <= b, a >= b, a == b, b != a, a == None, hash(a), str(a), [a]  | ratio beside_ratio
a // b, a % b, a**c, round(a), round(a, c), math.floor(a)  | ratio ratio count | 0.8
Fraction(a, b), Fraction(f"{a}/{b}"), Fraction(a / b), sum([Fraction(a), 1])  | tiny positive
"""
IN_MEMORY = """
f = io.StringIO(a); f.readline(), next(f, None), list(f), f.read(), f.getvalue()  | text
f = io.StringIO(); f.write(a), print(b, 1, file=f), f.getvalue(), f  | text part
"{}|{:>5}|{{{!r}}}".format(a, b, a), "{1}{0}{x:.2f}".format(a, b, x=c)  | text tiny finite
a.split(b" "), a.split(), a.strip(), a.rstrip(b"a"), a.partition(b"b"), a.startswith(b"a")  | data
a.decode("utf-8"), a.decode().encode(), a.decode("latin-1")  | data
float(a.encode()), int(a.encode())  | numeral
a.splitlines(True), a.title()  | text
f = io.StringIO(a); r = iter(f); x = list(r); f.seek(0); r is f, x, list(r)  | text
a.splitlines(None)  | text | 0
"""
MODULES = """
list(heapq.merge(a, b)), list(heapq.merge(a, b, a, key=abs))  | ordered ordered
textwrap.wrap(a + " well-known", b + 3), textwrap.fill(a, 9, initial_indent="> ")  | text count
textwrap.shorten(a, 12), textwrap.dedent(f"  {a}\\n   b"), textwrap.indent(a, "# ")  | text
"{}:{:02}".format(*divmod(a, 60)), list(map("{:>3}".format, range(a)))  | count
html.escape(a + "<'&"), colorsys.rgb_to_hsv(b / 9, 0.5, 0.25)  | text count
u = urlparse(f"http://Host:80/a/{a}?x={a}&y=%20#z"); u, u.netloc, parse_qs(u.query)  | subject | 0.5
"""


def test_patterns():
    check_table(PATTERNS, SHOWING, count=150)


@pytest.mark.parametrize(
    "source", ["(a*)*", "a++", "(?>a)", "(a)?(?(1)b)", "(?=(a))", r"(?i)(a)\1"]
)
def test_cpython_keeps_the_patterns_that_have_rules_of_their_own(source):
    real = re.compile(source)
    assert script_for(source, real.flags, real.groups) is None


def test_json_and_dates():
    check_table(DATES + JSON, DUMPING, count=200)


def test_fractions_and_text_in_memory():
    check_table(RATIOS + IN_MEMORY, "import io, math\nfrom fractions import Fraction")


def test_modules_that_are_compiled_from_their_source():
    preamble = "import colorsys, heapq, html, textwrap\nfrom urllib.parse import parse_qs, urlparse"
    check_table(MODULES, preamble, count=40)
