"""Code that watches a loop sees what it would under Python, and so does a changed setting."""

import platform
import sys
import textwrap

import pytest

from tests.harness import same_as_python, same_in_python_batches

NODES = """
import weakref
from collections import deque
ended = []
class Node:
    def __init__(self, value):
        self.value = value
class Mortal:
    def __del__(self):
        ended.append(1)
def watched(thing):
    weakref.finalize(thing, ended.append, 1)
    return thing
def proxied(thing):
    proxies.append(weakref.proxy(thing, lambda _: ended.append(1)))
    return thing
def holding(thing):
    node = Node(0)
    node.held = thing
    return node
total, proxies = 0, []
"""


def dropping(setup, drop):
    return f"{NODES}{setup}\nfor i in range(100):\n    {drop}\n    total += len(ended)\n"


@pytest.mark.parametrize(
    ("item", "drop"),
    [
        ("watched(Node(0))", "xs.pop()"),
        ("watched(Node(0))", "xs[i] = xs[99]"),
        ("proxied(Node(0))", "del xs[0]"),
        ("watched({0})", "xs.pop()"),
        ("(0, watched(deque()))", "xs.pop()"),
        ("holding(Mortal())", "xs.pop()"),
        ("holding({0: [watched(Node(0))]})", "xs.pop()"),
        ("holding((lambda kept: lambda: kept)(Mortal()))", "xs.pop()"),
        ("holding(watched(Node(0)))", "xs[i].held = None"),
        ("[Mortal()]", "xs.pop()"),
        ("[Mortal()]", "xs[i].clear()"),
        ("Mortal()", "xs[i] = None"),
    ],
)
def test_an_item_ends_in_the_round_that_drops_it(item, drop):
    loops = same_as_python(dropping(f"xs = [{item} for _ in range(100)]", drop), native=None)
    assert loops.rounds("python") > 70
    assert loops.reasons.strip()


@pytest.mark.parametrize(
    "value",
    [
        "Mortal()",
        "[watched(Node(0))]",
        "watched(np.zeros(3))[1:]",
        "np.array([Mortal()])",
        "generator(); next(x)",
    ],
)
def test_an_old_value_ends_in_the_round_that_overwrites_it(value):
    setup = (
        "import numpy as np\n"
        "def generator():\n    try:\n        yield\n    finally:\n        ended.append(1)\n"
        f"x = {value}"
    )
    loops = same_as_python(dropping(setup, "x = i"))
    assert (loops.rounds("python"), loops.reasons.strip()) == (1, "")


def test_a_chain_ends_link_by_link():
    setup = (
        "def chain(n):\n    return watched(holding(chain(n - 1) if n else None))\nnode = chain(100)"
    )
    assert (
        "weak reference"
        in same_as_python(dropping(setup, "node = node.held"), native=False).reasons
    )


@pytest.mark.parametrize(
    ("setup", "body"),
    [
        (
            "xs = [watched(Node(0)) for _ in range(100)]; node = xs[0]",
            "node = xs[i]; node.value += 1",
        ),
        ("log = Mortal(); xs = [holding(log) for _ in range(100)]", "total += xs.pop().value"),
        ("xs = [Node(0) for _ in range(100)]; ref = weakref.ref(xs[9])", "total += xs.pop().value"),
    ],
)
def test_what_cannot_be_seen_to_end_is_no_obstacle(setup, body):
    assert same_as_python(dropping(setup, body)).native_share == 1


@pytest.mark.parametrize(
    "loop",
    [
        "for i in range(50): total += xs.pop().value",
        "for i in range(50): total += xs[i].value",
        "for i in range(50): total += i if i >= 0 else count(i)",
        "for i in range(50): total += len(str(xs[i].value))",
        "for i in range(50): total += xs[i].value + (i < 0 and pair[0])",
    ],
)
def test_runner_keeps_nothing_alive_after_a_loop(loop):
    source = NODES + textwrap.dedent(f"""
        def run():
            xs, total = [Node(n) for n in range(50)], 0
            count, pair, last = xs.count, (1, Mortal()), weakref.ref(xs[-1])
            {loop}
            print(last() is None)
            del xs, count, pair
            print(last() is None, ended)
        run()
    """)
    same_as_python(source, native="str" not in loop)


def test_a_list_that_is_never_read_again_still_lets_its_items_go():
    source = NODES + textwrap.dedent("""
        def run():
            xs, total = [Node(n) for n in range(50)], 0
            last = weakref.ref(xs[-1])
            for i in range(50):
                total += xs.pop().value
            print(last() is None)
        run()
    """)
    assert same_as_python(source).native_share == 1


@pytest.mark.parametrize(
    "body",
    [
        "if i > 5: z = 1\na = 2",
        "if i % 2: z = 1\nelse: a = 2",
        "if i == 700: z = 1\nif i == 300: a = 2\nif i == 500: m = 3",
        "for j in range(i % 3): z = j\na = 2",
        "for j in range(3):\n    if j: z = 1\n    a = 2",
        "if i > 5: assign()\na = 2",
        "if i > 5: a = 1\nz = 2\na = 3",
    ],
)
def test_globals_appear_in_pythons_order(body):
    helper = "def assign():\n    global z\n    z = 1\n"
    source = f"{helper}for i in range(900):\n{textwrap.indent(body, '    ')}"
    assert same_as_python(source).native_share > 0.99


def test_globals_that_were_deleted_come_back_in_pythons_order():
    source = """
        def run():
            global a, z
            for i in range(900):
                if i > 5:
                    z = 1
                a = 2
        z = a = 0
        run()
        del a, z
        run()
    """
    assert same_as_python(source).native_share > 0.99


def test_attributes_appear_in_pythons_order():
    source = """
        class Box:
            pass
        boxes = [Box() for _ in range(50)]
        for i in range(100):
            if i % 3:
                boxes[i // 2].z = i
            boxes[i // 2].a = i
        print([vars(box) for box in boxes])
    """
    assert same_as_python(source).native_share > 0.9


WORK = """
import sys
events = []
def work():
    total = n = 0
    for i in range(20):
        total += i
    while n < 20:
        n += 1
        if n % 3:
            continue
        total += sum(k for k in range(n)) + len([k for k in range(3)])
    return total
"""
TRACER = """
def tracer(frame, event, argument):
    events.append((frame.f_code.co_name, event, frame.f_lineno))
    return tracer
"""
MONITOR = """
tool, kinds = sys.monitoring, sys.monitoring.events
tool.use_tool_id(4, "test")
tool.register_callback(4, kinds.LINE, lambda code, line: events.append((code.co_name, line)))
tool.set_events(4, kinds.LINE)
work()
tool.set_events(4, 0)
tool.free_tool_id(4)
"""


@pytest.mark.parametrize(
    "watching",
    [
        f"{TRACER}sys.settrace(tracer); work(); sys.settrace(None)",
        f"{TRACER}sys.setprofile(tracer); work(); sys.setprofile(None)",
        pytest.param(MONITOR, marks=pytest.mark.skipif(sys.version_info < (3, 12), reason="3.12")),
    ],
    ids=["trace", "profile", "monitoring"],
)
def test_a_tool_sees_pythons_events_and_none_of_runners(watching):
    loops = same_as_python(WORK + watching, native=False, comprehensions=True)
    assert "a debugger or a profiler" in loops[6]["reason"]
    assert same_as_python(f"{WORK}{watching}\nwork()").native_share > 0.9


def test_a_callback_of_the_collector_sees_collections_in_mid_loop():
    source = """
        import gc
        rows, seen = [], set()
        gc.callbacks.append(lambda phase, info: seen.add(len(rows)))
        for i in range(20_000):
            rows.append([i])
        gc.callbacks.pop()
        seen = any(0 < length < 20_000 for length in seen)
    """
    assert "gc.callbacks" in same_as_python(source, native=False).reasons


def test_a_sum_follows_numpys_buffer_size():
    source = """
        import numpy as np
        table = np.random.default_rng(1).normal(size=(40, 600))
        def sums(width):
            found = []
            for i in range(40):
                row = table[i][:width]
                found.append((row.sum(), np.mean(row), table[i][:width:2].std()))
            return found
        usual = sums(600)
        with np.errstate():
            np.setbufsize(64)
            short, long = sums(64), sums(600)
    """
    assert same_as_python(source).native_share == 2 / 3


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the modes' numbers are x86's")
@pytest.mark.parametrize("mode", [0x400, 0x800, 0xC00])
def test_another_rounding_mode_leaves_loops_to_python(mode):
    source = f"""
        import ctypes
        set_rounding, total = ctypes.CDLL("libm.so.6").fesetround, 0.0
        set_rounding({mode})
        for i in range(1, 5000):
            total += 1 / i
        set_rounding(0)
    """
    assert "round differently" in same_as_python(source, native=False).reasons


def test_a_thread_that_threading_does_not_know_keeps_a_loop_in_python():
    source = """
        import _thread, queue
        def wait():
            back.put(1)
            there.get()
            back.put(2)
        there, back, total = queue.SimpleQueue(), queue.SimpleQueue(), 0
        _thread.start_new_thread(wait, ())
        back.get()
        for i in range(50):
            total += i
        there.put(1)
        back.get()
    """
    assert "other threads" in same_as_python(source, native=False).reasons


@pytest.mark.parametrize(
    ("check", "value"), [(same_as_python, "i * i"), (same_in_python_batches, "len(repr(i))")]
)
def test_a_variable_that_is_never_read_again_lets_go_of_its_object(check, value):
    source = f"""
        class Noisy:
            def __del__(self):
                print("dropped")
        def main():
            x, total = Noisy(), 0
            for i in range(3000):
                x = {value}
                total += x
            print(total)
        main()
    """
    check(source)
