"""A loop goes on from its checkpoint under any plan and executor, and never from another's."""

import pytest

from runner.coordinator.executors.kernels import garbage, stay
from runner.coordinator.hooks import site
from runner.coordinator.policy.loops import LoopPolicy
from runner.coordinator.resuming import entries
from runner.planner import pipeline
from tests.harness import same_as_python, under_runner


class Killed(BaseException):
    pass


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "saved"


@pytest.fixture
def killed(folder, monkeypatch):
    """Runs a program that is saved every few rounds, and killed at the given round."""

    def run(source, at, *, step=7, **settings):
        save, alternate = entries.SavingResumer._save, stay.KernelStay._alternate

        def a_few_rounds(self, position, end, go_on):
            reached, why = alternate(self, position, min(end, position + step), lambda _: True)
            return (
                reached,
                stay.Stop.CANCELLED if why is stay.Stop.DONE and reached < end else why,
            )

        def save_and_die(self, span, reached):
            save(self, span, reached)
            if reached >= at:
                raise Killed

        with monkeypatch.context() as patch:
            patch.setattr(entries, "_RUN_PER_SAVE", 0)
            patch.setattr(stay.KernelStay, "_alternate", a_few_rounds)
            patch.setattr(entries.SavingResumer, "_save", save_and_die)
            with pytest.raises(Killed):
                under_runner(source, checkpoint=str(folder), checkpoint_every=0, **settings)

    return run


@pytest.fixture
def in_python(monkeypatch):
    """From the call on, no kernel runs."""
    return lambda: monkeypatch.setattr(LoopPolicy, "order", lambda *_: None)


def resumed(source, folder, **settings):
    loops = same_as_python(source, checkpoint=str(folder), **settings)
    return sum(loop["resumed"] for loop in loops.values())


PROGRAMS = {
    "numbers": """
        total, count, best = 0.0, 2**70, None
        for i in range(60):
            total += 1 / (i + 1)
            count += i
            if best is None or i % 17 > best[0]:
                best = i % 17, "k"
            if i == 9:
                late = -0.0
        print(total, count, best, late)
    """,
    "aliases": """
        first, second = [1], [2]
        rows, kept, current = [first, second], [], first
        holder = {"outside": first}
        for i in range(60):
            current = rows[i % 2]
            current.append(i)
            if i % 5 == 0:
                made = [i]
                kept.append(made)
                kept.append(made)
                kept.append(current)
        kept[0].append(-1)
        print(holder["outside"] is rows[0] is kept[2], kept[0] is kept[1], kept[0] is kept[3])
    """,
    "tables": """
        from collections import defaultdict, deque
        seen = set(range(0, 640, 16))
        seen -= {32, 48, 160}
        groups, queue = defaultdict(list), deque([5])
        for i in range(60):
            seen.add(i * 1024 % 7001)
            groups[i % 4].append(i / 3)
            queue.append(queue.popleft() + i)
        seen.update(range(5000, 9000, 128))
    """,
    "objects": """
        from collections import namedtuple
        from dataclasses import dataclass
        Pair = namedtuple("Pair", "low high")
        @dataclass
        class Body:
            x: float
            v: float = 0.5
        class Slim:
            __slots__ = ("hits",)
        slim, bodies, pairs = Slim(), [Body(1.0), Body(2.0)], []
        slim.hits, mine = 0, bodies[1]
        for i in range(60):
            body = bodies[i % len(bodies)]
            body.x += body.v
            slim.hits += 1
            pairs.append(Pair(i, body.x))
            if i % 9 == 0:
                bodies.append(Body(i / 7))
        print(mine is bodies[1], slim.hits)
    """,
    "arrays": """
        import numpy as np
        grid = np.arange(240.0).reshape(60, 4)
        column, total, small = grid[:, 1], np.float64(0), np.zeros(3, np.int16)
        for i in range(60):
            row = grid[i]
            row[1] = row[0] * 0.5 + total
            total += column[i]
            small[i % 3] += 1
            if i == 3:
                early = grid[i]
        early[0] = -1
        print(early.base is grid.base, repr(total))
    """,
    "generators": """
        import random
        import numpy as np
        random.seed(5)
        own, new, old = random.Random(1), np.random.default_rng(2), np.random.RandomState(3)
        total = 0.0
        for i in range(60):
            total += random.random() + own.gauss(0, 1) + new.random() + old.normal()
        print(random.random(), own.gauss(0, 1), new.random(), old.normal())
    """,
    "a function's while": """
        calls = 0
        def step(n):
            global calls
            calls += 1
            return n // 2 if n % 2 == 0 else 3 * n + 1
        def walk(n):
            path = []
            while n != 1:
                n = step(n)
                path.append(n)
            return path
        print(walk(27))
    """,
    "an iterator": """
        prices = {k * 7 % 61: k / 3 for k in range(60)}
        total = 0.0
        for n, (key, price) in enumerate(prices.items()):
            prices[key] = total = total + price * n
    """,
    "a growing list": """
        queue = [1]
        for n in queue:
            if len(queue) < 60:
                queue.append(n * 3 % 1001)
    """,
    "rounds that print": """
        total = 0
        for i in range(60):
            total += i * i
            if i % 13 == 12:
                print(i, total)
    """,
}


@pytest.mark.parametrize("executor", ["kernels", "python"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_killed_loop_goes_on(name, executor, killed, in_python, folder, capfd):
    killed(PROGRAMS[name], at=30)
    if executor == "python":
        in_python()
    assert resumed(PROGRAMS[name], folder, native=executor == "kernels") >= 27
    assert capfd.readouterr().err == ""


def test_another_plan_goes_on_and_is_killed_again(killed, folder):
    source, off = PROGRAMS["numbers"], frozenset(pipeline.PASS_NAMES)
    killed(source, at=14)
    killed(source, at=42, passes_off=off, lanes=2, workers=1, step=28)
    assert len(list(folder.iterdir())) == 1
    assert resumed(source, folder) == 42


def test_a_comprehension_goes_on(killed, folder):
    source = "scale = 3\nsquares = [i * i * scale for i in range(60) if i % 3]"
    killed(source, at=28, comprehensions=True)
    assert resumed(source, folder, comprehensions=True) == 28


NESTED = """
    def run(seed):
        x = seed
        for i in range(20 if seed < 3 else 60):
            x = (x * 31 + i) % 1009
        return x
    results = []
    for seed in range(5):
        results.append(run(seed))
"""


def test_an_inner_loop_goes_on_when_the_outer_would_be_compiled(killed, folder, monkeypatch, capfd):
    def only_the_inner_loop(self, order, turn, carry_out=site.Site._carry_out):
        return carry_out(self, order, turn) if self.tally.line == 4 else self._policy.give_up()

    with monkeypatch.context() as patch:
        patch.setattr(site.Site, "_carry_out", only_the_inner_loop)
        killed(NESTED, at=28)
    loops = same_as_python(NESTED, checkpoint=str(folder))
    assert loops[4]["resumed"] == 3 * 20 + 28
    assert loops[8]["rounds"]["python"] >= 4
    assert capfd.readouterr().err == ""


GUARDED = """
    import math, time
    import numpy as np
    from math import sin as wave
    class Box:
        rate = 2
        def __init__(self, size): self.size, self.made = size, time.time()
    def weigh(x, power=2): return x ** power + OFFSET
    OFFSET, began, box, data = 1, time.time(), Box(3), [1.5, 0.0, 2.5]
    one, two = [0], [0]
    cells = np.zeros(8)
    left, right = cells[:4], cells[4:]
    total = 0.0
    for i in range(60):
        one[0] += 1
        left[i % 4] += 1
        total += weigh(i) * box.size * box.rate + wave(i) + two[0] + right[i % 4]
        total += math.copysign(1, data[i % 3])
        if i == 99:
            print(time.time() - began)
    del began
"""
EDITS = [
    ("two[0] + right", "two[0] - right"),
    ("range(60)", "range(1, 61)"),
    ("x ** power", "x * power"),
    ("power=2", "power=3"),
    ("data = 1,", "data = 2,"),
    ("Box(3)", "Box(4)"),
    ("rate = 2", "rate = 5"),
    ("import sin", "import cos"),
    ("1.5, 0.0", "1.5, -0.0"),
    ("total = 0.0", "total = 0"),
    ("one, two = [0], [0]", "one = two = [0]"),
    ("cells[4:]", "cells[2:6]"),
    ("np.zeros(8)", "np.ones(8)"),
]


def test_other_code_or_data_never_takes_it_and_never_loses_it(killed, in_python, folder, capfd):
    killed(GUARDED, at=28)
    in_python()
    (file,) = folder.iterdir()
    content = file.read_bytes()
    for old, new in EDITS:
        assert old in GUARDED
        assert resumed(GUARDED.replace(old, new), folder, native=None) == 0, new
        assert "other code or data" in capfd.readouterr().err
        assert [kept.read_bytes() for kept in folder.iterdir()] == [content]
        assert (
            resumed(f"\n    # The loop has moved.{GUARDED}\n    print(total)", folder, native=None)
            == 28
        )


def test_a_damaged_checkpoint_is_kept_and_not_used(killed, folder, capfd):
    killed(PROGRAMS["an iterator"], at=28)
    (file,) = folder.iterdir()
    file.write_bytes(damaged := file.read_bytes()[:-40])
    assert resumed(PROGRAMS["an iterator"], folder) == 0
    assert "it is damaged" in capfd.readouterr().err
    assert damaged in [kept.read_bytes() for kept in folder.iterdir()]


def test_skipped_rounds_count_against_the_budget(killed, folder):
    source = PROGRAMS["numbers"]
    killed(source, at=28, max_rounds=1000)
    for most, skipped in ((40, 28), (20, 0)):
        outcome, loops = under_runner(source, checkpoint=str(folder), max_rounds=most)
        assert outcome == under_runner(source, max_rounds=most)[0]
        assert (outcome.variables["i"], loops[3]["resumed"]) == (str(most - 1), skipped)


def test_collecting_garbage_does_not_end_a_span(folder, monkeypatch):
    monkeypatch.setattr(garbage, "_LEAST_BYTES", 2**16)
    monkeypatch.setattr(entries, "_WORTH_SAVING", 0)
    source = """
        row = [0] * 100
        for i in range(2000):
            row = [row[-1] + i] * 100
    """
    assert resumed(source, folder) == 0
    assert resumed(source, folder, native=False) == 2000
    assert len(list(folder.iterdir())) == 1


def test_what_the_loop_only_reads_is_not_saved(killed, folder):
    source = """
        import numpy as np
        data, cells, out = list(range(200_000)), np.ones(200_000), []
        for i in range(60):
            out.append(data[i] + cells[i])
    """
    killed(source, at=28)
    assert sum(file.stat().st_size for file in folder.iterdir()) < 4000
    assert resumed(source, folder) == 28
