"""Each way in which a round can depend on another is caught, and named."""

import pytest

NUMPY = "import numpy as np\n"
CLASS = "class C:\n    n = 0\nc = C()\n"


def program(before, rare):
    """Only round 3 does the rare thing, and it swallows whatever that raises."""
    body = f"    if n == 3:\n        try: {rare}\n        except BaseException: pass"
    return f"{before}\ndef step(n):\n{body}\n"


def cases(*rows):
    return pytest.mark.parametrize(("before", "rare", "expected"), rows, ids=[r[1] for r in rows])


@cases(
    ("a = {'k': [[], []]}", "a['k'][1].append(1)", "changed|a['k'][1]|None"),
    ("a = [[1], []]", "a[1].append(a[0].pop())", "changed|a[1]|None"),
    ("a = {'x': 1}", "a['y'] = a.pop('x')", "changed|a|None"),
    ("a = [0.0]", "a[0] = -0.0", "changed|a|None"),
    ("a = 0", "global a; a += 1", "changed|a|None"),
    (CLASS, "C.n += 1", "changed|C.n|None"),
    (CLASS, "c.x = 1", "changed|c|None"),
    ("def f(seen=[]): seen.append(len(seen) and 1)", "f()", "changed|seen|None"),
    ("def f(): pass", "f.calls = 1", "changed|f|None"),
    (
        "def g(k=0):\n def f():\n  nonlocal k; k += 1\n return f\nf = g()",
        "f()",
        "changed|k|None",
    ),
    (
        "import collections; a = collections.OrderedDict(x=1, y=1)",
        "a.move_to_end('x')",
        "changed|a|None",
    ),
    ("a = bytearray(3)", "a[1] = 1", "changed|a|None"),
    (NUMPY + "a = np.zeros(10**6)", "a[77] = 1", "changed|a|None"),
    (NUMPY + "a = np.array([[], [1]], object)", "a[0].append(1)", "changed|a[...]|None"),
    (NUMPY + "g = np.random.default_rng(1)", "g.random()", "random|g|None"),
    (NUMPY + "import numpy.random", "np.random.rand()", "random|numpy.random|None"),
    ("import random", "random.random()", "random|random|None"),
    ("from random import *", "gauss(); seed(1)", "random|random|None"),
    ("import random; r = random.Random(1)", "r.random()", "random|r|None"),
    ("import functools; f = functools.cache(lambda n: n)", "f(1)", "cache|f|None"),
    ("import math", "math.tau = 6", "changed|math.tau|None"),
    ("import fractions", "fractions.Fraction.made = 1", "changed|Fraction.made|None"),
    ("import calendar", "calendar.setfirstweekday(3)", "changed|calendar.c|calendar"),
    ("import os", "os.environ['STAGE'] = '1'", "changed|os.environ|None"),
    ("import contextvars; v = contextvars.ContextVar('v')", "v.set(1)", "changed|v|None"),
    ("import decimal", "decimal.getcontext().prec = 5", "setting|the decimal context|None"),
    (NUMPY, "np.seterr(all='raise')", "setting|the settings of NumPy|None"),
    ("", "import colorsys", "imported|colorsys|None"),
    ("import sys; a = []", "sys._getframe().f_builtins['x'] = 1", "changed|builtins.x|None"),
    ("import hashlib; h = hashlib.md5()", "h.update(b'x')", "hidden|h|None"),
    ("import hashlib; feed = hashlib.md5().update", "feed(b'x')", "hidden|feed|None"),
    ("import itertools; i = itertools.count()", "next(i)", "hidden|i|None"),
    ("i = (n for n in range(9))", "[n for n in i]", "hidden|i|None"),
    ("import io; b = io.BytesIO(b'abc')", "b.read(1)", "hidden|b|None"),
    ("import zlib; z = zlib.compressobj()", "z.compress(b'a')", "hidden|z|None"),
    ("import sqlite3; d = sqlite3.connect(':memory:')", "d.execute('')", "hidden|d|sqlite3"),
    ("import ctypes; rand = ctypes.CDLL(None).rand", "rand()", "hidden|rand|ctypes"),
    ("import ctypes", "ctypes.CDLL(None).rand()", "hidden|ctypes.dlopen|ctypes"),
    ("from msgpack import Packer", "Packer()", "hidden|Packer|msgpack"),
    ("from msgpack import unpackb", "unpackb(b'1')", "hidden|unpackb|msgpack"),
)
def test_hidden_state(rounds, before, rare, expected):
    assert rounds.obstacle(program(before, rare)) == expected


@cases(
    ("late = alias = []", "len(alias)", "late"),
    ("late = []; count = late.count", "count(1)", "late"),
    ("late = {}; keys = late.keys()", "list(keys)", "late"),
    ("late = []; import json; box = [late]", "json.dumps(box)", "late"),
    ("late = bytearray(3); import zlib", "zlib.crc32(late)", "late"),
    (NUMPY + "late = np.zeros(9); part = late[2:]", "np.ones(7) + part", "late"),
    (CLASS + "late = c; box = vars(c)", "box.get('x')", "late"),
    ("late = []; best = None; VARIABLES = ['best']", "best is None", "best"),
)
def test_a_peek_at_what_late_statements_change(rounds, before, rare, expected):
    assert rounds.obstacle(program(before + "\nFORBIDDEN = ['late']", rare)) == (
        f"peeked|{expected}|None"
    )


@cases(
    ("", "open('made', 'w')", "it writes to"),
    ("from os import mkdir", "mkdir('made')", "os.mkdir"),
    ("import os", "os.mkfifo('made')", "os.mkfifo"),
    ("import subprocess", "subprocess.run(['touch', 'made'])", "it calls"),
    ("import socket", "socket.socket()", "socket"),
    ("import threading", "threading.Thread(target=open, args=('made', 'w')).start()", "thread"),
    ("", "input()", "outside|"),
    ("import os", "os.read(0, 1)", "standard input"),
    ("import os; f = os.open(__file__, 0)", "os.lseek(f, 1, 0)", "already open"),
    ("f = open(__file__)", "f.readline()", "hidden|f"),
    ("import ctypes; TRUSTED = ['ctypes']", "ctypes.CDLL(None).write(1, b'x', 1)", "from C"),
)
def test_an_action_outside_never_happens(rounds, before, rare, expected):
    assert expected in rounds.obstacle(program(before, rare))
    assert not (rounds.folder / "made").exists()


def test_state_that_changes_back_counts_only_if_late_statements_read_it(rounds):
    there_and_back = (
        "s = [0]\ndef step(n):\n    s[0] = {2: 1, 4: 0}.get(n, s[0])\n    return s[0]\n"
    )
    rounds.assert_same_as_python(there_and_back)
    assert rounds.obstacle(there_and_back + "READ_LATE = ['s']") == "changed|s|None"


def test_a_handler_may_not_change_what_rounds_read(rounds):
    before = (
        "import logging\nseen = []\n"
        "class Keep(logging.Handler):\n    def emit(self, record): seen.append(record)\n"
        "logging.root.addHandler(Keep())"
    )
    assert rounds.obstacle(program(before, "logging.error('x'); len(seen)")) == "peeked|seen|None"


def test_a_pure_python_package_is_checked_and_can_be_trusted(rounds):
    packages = rounds.folder / "site-packages"
    packages.mkdir()
    (packages / "memo.py").write_text("seen = {}\ndef f(n): return seen.setdefault(n, n * n)")
    job = (
        "import sys; sys.path.append('site-packages')\nfrom memo import f\nstep = lambda n: f(n)\n"
    )
    assert rounds.obstacle(job) == "changed|memo.seen|memo"
    rounds.assert_same_as_python(job + "TRUSTED = ['memo']")


def test_a_file_of_the_users_is_not_the_listed_module_of_its_name(rounds):
    (rounds.folder / "difflib.py").write_text("seen = []\ndef f(n): seen.append(n)")
    job = "from difflib import f\nstep = lambda n: f(n)\n"
    assert rounds.obstacle(job) == "changed|difflib.seen|None"


def test_hits_of_a_full_cache_count_only_if_the_script_can_ask(rounds):
    job = "import functools\nf = functools.cache(lambda n: n)\nstep = lambda n: f(0)\n"
    rounds.assert_same_as_python(job)
    assert rounds.obstacle(job + "after = lambda _: f.cache_info()") == "cache|f|None"


@pytest.mark.parametrize(
    "result",
    ["lambda: n", "iter([n])", "(i for i in ())", "Mortal()", "ValueError()", "memoryview(b'')"],
)
def test_a_result_that_cannot_travel(rounds, result):
    job = f"class Mortal:\n    def __del__(self): pass\ndef step(n): return [{result}]"
    assert rounds.obstacle(job).startswith("result|")
