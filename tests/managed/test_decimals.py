"""`Decimal`, under contexts of many kinds."""

import decimal

import pytest

from tests.managed.driver import same_as_python
from tests.managed.operations import check_table

ARITHMETIC = """
a + b, b + a, a - b, b - a, a - a  | exact beside_exact
a * b, b * a, a * 0  | exact beside_exact
a / b  | exact beside_exact
b / a, a / 100, a * 8 / 8  | exact beside_exact
-a, +a, abs(a)  | exact
a.quantize(Decimal(10) ** -b)  | exact tiny
a.quantize(Decimal("0.01"), b), a.quantize(Decimal(1), rounding=b)  | exact rounding
round(a, b)  | exact tiny
format(a, b), str(a), [a]  | exact exact_spec
"""
OTHERS = """
a < b, b < a, a <= b, a >= b, a == b, b != a, a == None, a < 0.5  | exact beside_exact
a == a * 1, a in {a + 0: 1}, bool(a), a == a and (hash(a), float(a))  | exact
int(a), round(a), math.floor(a)  | exact
a // b, a % b, divmod(a, b)  | exact beside_exact
a**b, abs(a).sqrt(), a.normalize(), a.is_zero(), a.scaleb(b), a.adjusted()  | exact count
Decimal(str(a)), Decimal(f"{a:f}"), Decimal(f" {a}"), Decimal(a), Decimal()  | exact
Decimal(a), Decimal.from_float(b), Decimal(c), isinstance(Decimal(a), Decimal)  | whole finite tiny
Decimal(a)  | numeral
sum([a, b, a]), max(a, b), sorted([b, a, 1]), "%.2f %s" % (a, a)  | exact exact
copy.deepcopy([Decimal(a)]), copy.copy(Decimal(a))  | tiny
json.loads(f"[{a}]", parse_float=Decimal)  | finite
defaultdict(Decimal)[0], [*map(Decimal, str(a))]  | count
"""
PREAMBLE = """
import copy, json, math
from collections import defaultdict
from decimal import Decimal
"""


def test_under_the_usual_context():
    with decimal.localcontext():
        check_table(ARITHMETIC + OTHERS, PREAMBLE, count=300)


@pytest.mark.parametrize(
    "settings",
    [
        {"prec": 5, "rounding": decimal.ROUND_FLOOR},
        {"prec": 19, "rounding": decimal.ROUND_05UP},
        {"prec": 50, "rounding": decimal.ROUND_HALF_DOWN},
        {"Emax": 30, "Emin": -9, "capitals": 0, "traps": [decimal.Inexact]},
    ],
)
def test_under_other_contexts(settings):
    with decimal.localcontext(**settings):
        check_table(ARITHMETIC, PREAMBLE, count=200)


@pytest.mark.parametrize(
    "operation",
    ["x + 1", "x / 3", "x.quantize(CENT)", "(x * 10).quantize(CENT)", "f'{x:.1f}'", "round(x)"],
)
def test_the_context_gets_its_flags(operation):
    source = f"""
from decimal import Decimal, getcontext
getcontext().clear_flags()
CENT, out = Decimal("0.01"), []
for i in range(400):  # managed
    x = Decimal(i).scaleb(-3)
    out.append({operation} if i > 300 else x)
print(sorted(flag.__name__ for flag, is_set in getcontext().flags.items() if is_set))
"""
    with decimal.localcontext():
        same_as_python(source)


def test_its_stand_in_shows_no_fields():
    source = """
from decimal import Decimal
count = 0
for i in range(400):  # managed
    x = Decimal(i) + 1
    count += i > 390 and hasattr(x, "_units")
"""
    same_as_python(source)


@pytest.mark.parametrize("operation", ["x / 7", "x**30", "x.sqrt()", "x == 0.5"])
def test_a_workers_flags_are_not_lost(operation):
    source = f"""
from decimal import Decimal, getcontext
getcontext().clear_flags()
out = []
for i in range(600):  # managed
    x = Decimal(i)
    out.append({operation} if i == 401 else x)
print(sorted(flag.__name__ for flag, is_set in getcontext().flags.items() if is_set))
"""
    with decimal.localcontext():
        loops = same_as_python(source, python_batches=True, workers=2, batch_rounds=50)
    assert loops.rounds("batched") > 300
