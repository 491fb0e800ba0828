"""Two names for one thing: a change through either is seen through the other."""

import pickle
import textwrap

import pytest

from runner.planner import planning
from tests.harness import same_as_python
from tests.loader import harness as processes

PRELUDE = """
import types
class Box:
    pass
one, other = Box(), Box()
one.x = other.x = x = 1
total = 0
"""


def looping(setup, body):
    loop = f"for i in range(200):\n{textwrap.indent(body, '    ')}"
    return f"{PRELUDE}{setup}\n{loop}\nprint(total, x, one.x, other.x)\n"


DECLINED = [
    ("one.__dict__ = globals()", "x += 1; total += one.x", "also reads it as one.x"),
    ("one.__dict__ = globals()", "one.x += 1; total += x", "holds the loop's globals"),
    ("other.__dict__ = vars(one)", "one.x += 1; total += other.x", "same __dict__"),
    (
        "space = types.SimpleNamespace(x=1); one.__dict__ = vars(space)",
        "one.x += 1; total += space.x",
        "same __dict__",
    ),
    ("found = vars(one)", "one.x += 1; total += found['x']", "same __dict__"),
    ("found = vars(one)", "found['x'] += 1; total += one.x", "same __dict__"),
    (
        "from collections import Counter; one.__dict__ = found = Counter(x=1)",
        "found['x'] += 1; total += one.x",
        "same __dict__",
    ),
    (
        "def f(): pass\nf.calls = 0; found = vars(f)",
        "found['calls'] += 1; total += f.calls",
        "same __dict__",
    ),
    (
        "def f(*, k=0): return k\nfound = f.__kwdefaults__",
        "found['k'] += 1; total += f()",
        "same __dict__",
    ),
    (
        "def f(): return x\nfound = {'x': 1}; g = types.FunctionType(f.__code__, found)",
        "found['x'] += 1; total += g()",
        "same __dict__",
    ),
    ("found = globals()", "found['x'] += 1; total += x", "found"),
    ("found = {'x': 0}; view = found.values()", "found['x'] += 1; total += sum(view)", "view"),
    (
        "found = {'x': 0}; proxy = types.MappingProxyType(found)",
        "found['x'] += 1; total += proxy['x']",
        "proxy",
    ),
    ("xs = []; push = xs.append", "push(i); total += len(xs)", "calling push"),
    ("Box.count = 0", "Box.count += 1; total += one.count", ".count of Box"),
    ("def f(): pass\nf.calls = 0", "f.calls += 1; total += f.calls", ".calls of f"),
    ("xs = [0]; live = iter(xs)", "xs.append(i); total += next(live)", "calling next"),
    (
        "cells = bytearray(4); view = memoryview(cells)",
        "cells[0] = i; total += view[0]",
        "another object shares",
    ),
    (
        "import numpy as np; cells = bytearray(4); view = np.frombuffer(cells, np.uint8)",
        "view[0] = i; total += cells[0]",
        "another object shares",
    ),
    (
        "import mmap, tempfile, numpy as np\n"
        "with tempfile.TemporaryFile() as file:\n"
        "    file.truncate(4096)\n"
        "    a, b = (np.frombuffer(mmap.mmap(file.fileno(), 0), int) for _ in 'ab')\n"
        "del file",
        "a[i + 1] = b[i] + 1",
        "two maps of the same memory",
    ),
]


@pytest.mark.parametrize(("setup", "body", "reason"), DECLINED)
def test_what_kernels_would_keep_apart_is_left_to_python(setup, body, reason):
    assert reason in same_as_python(looping(setup, body), native=False).reasons


COMPILED = [
    ("def f(): return x", "x += 1; total += f()"),
    ("def f():\n    global x\n    x += 1", "f(); total += x"),
    ("one.__dict__ = globals()", "total += one.x + x"),
    ("found = vars(one)", "total += found['x'] + one.x"),
    ("other = one", "one.x += 1; total += other.x"),
    ("Box.xs = xs = [0]", "xs[0] += 1; total += one.xs[0]"),
    ("xs = [0]\ndef f(ys=xs): return ys[0]", "xs[0] += 1; total += f()"),
    ("def f(): pass\nf.xs = xs = [0]", "xs[0] += 1; total += f.xs[0]"),
    ("xs = [0]; f = (lambda ys: lambda: ys[0])(xs)", "xs[0] += 1; total += f()"),
    ("Box.get = lambda self: self.x; get = one.get", "one.x += 1; total += get()"),
    ("import random; r = random.Random(1); draw = r.random", "total += draw() - r.random()"),
    ("import numpy as np; a = np.zeros(300); b = a[1:]", "b[i] = a[i] + 1"),
    (
        "import numpy as np; a = np.ndarray(200, int, np.zeros(1, int), strides=(0,))",
        "a[i] = a[i] + i",
    ),
    (
        "import mmap, numpy as np; a, b = (np.frombuffer(mmap.mmap(-1, 4096), int) for _ in 'ab')",
        "a[i + 1] = b[i] + 1",
    ),
]


@pytest.mark.parametrize(("setup", "body"), COMPILED)
def test_what_kernels_know_to_be_one_is_compiled(setup, body):
    assert same_as_python(looping(setup, body)).native_share > 0.9


@pytest.mark.parametrize("flags", [[], ["--eager"]])
def test_a_global_is_read_through_its_module(tmp_path, flags):
    main = """
        import __main__ as me, peek
        q = t = 0
        for i in range(ROUNDS):
            q += 1
            t += me.q
        for i in range(ROUNDS):
            q += 1
            t += peek.now()
        print(t)
    """.replace("ROUNDS", "500" if flags else "3_000_000")
    peek = "import sys\nmain = sys.modules['__main__']\ndef now():\n    return main.q"
    processes.lay_out(tmp_path, {"main.py": main, "peek.py": peek})
    command = [processes.RUNNER, "submit", *flags, "--report", "report.json", "main.py"]
    rounds = 1000 if flags else 6_000_000
    assert processes.run(tmp_path, *command)[:2] == (0, f"{rounds * (rounds + 1) // 2}\n")
    if flags:
        assert "also reads it as main.q" in (tmp_path / "report.json").read_text()


def test_a_helper_may_come_back_with_other_globals():
    source = """
        import types
        def f():
            return x
        def count(helper):
            global x
            total = 0
            for i in range(200):
                x += 1
                total += helper()
            return total
        x = 0
        print(count(f), count(types.FunctionType(f.__code__, {"x": 7})), count(f))
    """
    assert same_as_python(source).native_share == 1


@pytest.mark.parametrize(("cell", "native"), [("x", False), ("y", True)])
def test_a_cell_under_another_name(cell, native):
    source = f"""
        import types
        def reader(z):
            return lambda: z
        def count():
            x = y = total = 0
            keeps = lambda: x
            cells = (lambda: {cell}).__closure__
            read = types.FunctionType(reader(0).__code__, {{}}, closure=cells)
            for i in range(200):
                x += 1
                total += read()
            return total
        print(count())
    """
    assert ("reads it as z" in same_as_python(source, native=native).reasons) is not native


@pytest.mark.parametrize(("held", "native"), [("iter(queue)", False), ("queue", True)])
def test_an_iterator_outlasts_stores_to_its_deque(held, native):
    source = f"""
        from collections import deque
        queue = deque(range(100))
        held = {held}
        for j in range(100):
            queue[j] += j
        print(sum(held))
    """
    assert ("an iterator" in same_as_python(source, native=native).reasons) is not native


@pytest.mark.parametrize(
    "change",
    [
        "Point.y = property(lambda self: 9, lambda self, value: None)",
        "Point.__setattr__ = lambda self, name, value: object.__setattr__(self, name, 2 * value)",
        "Point.__del__ = lambda self: ended.append(1)",
        "Point.__init__.__defaults__ = (5,)",
        "Pair.__new__.__defaults__ = (5,)",
        "Pair.b = property(lambda self: 9)",
        "Stop.__init__ = lambda self: ended.append(1)",
    ],
)
def test_a_class_may_change_between_two_entries(change):
    source = f"""
        from collections import namedtuple
        from dataclasses import dataclass
        @dataclass
        class Point:
            x: int
            y: int = 1
        class Stop(Exception):
            pass
        Pair, ended = namedtuple("Pair", "a b", defaults=[1]), []
        def count():
            total = 0
            for i in range(100):
                try:
                    total += Point(i).y + Pair(i).b + len(ended)
                    raise Stop
                except Stop:
                    pass
            return total
        before = count()
        {change}
        after = count()
    """
    assert same_as_python(source).native_share >= 0.5


@pytest.mark.parametrize(("name", "other"), [("sqrt", "cbrt"), ("sum", "prod")])
def test_a_function_of_numpy_may_be_replaced(name, other):
    source = f"""
        import numpy as np
        row, total, kept = np.arange(1.0, 5.0), 0.0, np.{name}
        np.{name} = np.{other}
        for i in range(50):
            total += np.{name}(row if {name == "sum"} else i)
        np.{name} = kept
    """
    assert "is not compiled" in same_as_python(source, native=False).reasons


def test_what_the_guards_assume_can_be_pickled(monkeypatch):
    plans, make_plan = [], planning.make_plan
    monkeypatch.setattr(planning, "make_plan", lambda *a: plans.append(make_plan(*a)) or plans[-1])
    same_as_python("""
        import numpy as np
        def f():
            return total
        total, row = 0.0, np.ones(9)
        for i in range(50):
            total += f() + row.sum()
    """)
    guards = [i for i in plans[0].inputs if i.path[-1].how in ("is", "has", "buffer size")]
    assert len(guards) == 3
    assert pickle.loads(pickle.dumps(guards)) == guards


def test_a_dict_from_locals_is_not_brought_up_to_date():
    source = """
        def run():
            x = 1
            kept = locals()
            x, total = 2, 0
            for i in range(50):
                total += x
            print(kept, total)
        run()
    """
    assert same_as_python(source).native_share == 1
