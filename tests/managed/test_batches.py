"""Managed rounds side by side. RUNNER_FUZZ_PROGRAMS is the number of random loops."""

import os
import signal
from random import Random

import pytest

from runner.coordinator.executors.managed.serving import EarlyServer
from tests.managed.driver import same_as_python
from tests.managed.sections import sections_in

BATCHED, ENTANGLED = sections_in("batched.txt"), sections_in("entangled.txt")
IN_BATCHES = {"python_batches": True, "workers": 2}


def batched_share(loops):
    return loops.rounds("batched") / sum(map(loops.rounds, ("batched", "scalar", "python")))


@pytest.mark.parametrize("title", BATCHED)
def test_rounds_run_side_by_side(title):
    assert batched_share(same_as_python(BATCHED[title], **IN_BATCHES)) > 0.75
    again = {"stressed": True, "remembers": True, "batch_rounds": 7}
    assert batched_share(same_as_python(BATCHED[title], **IN_BATCHES, **again)) > 0.75


@pytest.mark.parametrize("title", ENTANGLED)
def test_rounds_that_depend_on_each_other_run_in_order(title):
    loops = same_as_python(ENTANGLED[title], **IN_BATCHES, batch_rounds=7)
    assert sum(loop["batches"]["replayed"] for loop in loops.values())
    assert batched_share(loops) < 0.5


def test_a_helper_that_assigns_a_variable_of_the_loop_rules_batches_out():
    source = """
def main():
    def reset():
        nonlocal total
        total = 0
    total = 0
    for i in range(60):  # managed
        if str(i) == "58":
            reset()
        total += i
    return total
result = main()
"""
    assert not batched_share(same_as_python(source, **IN_BATCHES))


@pytest.mark.parametrize("deaths", [1, 100])
def test_a_worker_dies(deaths, tmp_path, monkeypatch):
    serve = EarlyServer.__call__

    def fatally(server, request):
        if request.start <= 200 < request.stop and len(dead := os.listdir(tmp_path)) < deaths:
            (tmp_path / str(len(dead))).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return serve(server, request)

    monkeypatch.setattr(EarlyServer, "__call__", fatally)
    loops = same_as_python(next(iter(BATCHED.values())), **IN_BATCHES, batch_rounds=7)
    assert os.listdir(tmp_path)
    assert batched_share(loops) > (0.9 if deaths == 1 else 0.4)


def test_batches_begin_by_themselves_in_a_long_loop():
    source = """
lengths = {}
for n in range(6000):  # managed
    text = "".join(sorted(str(n**7)))
    size = sum(ord(digit) for digit in text)
    lengths[size] = lengths.get(size, 0) + 1
"""
    same_as_python(source, **IN_BATCHES)
    loops = same_as_python(
        source.replace("6000", "700_000"), **IN_BATCHES, eager=False, remembers=True, share=0.1
    )
    assert loops.rounds("batched")


_PRELUDE = """
from collections import Counter, defaultdict
class Log:
    def __init__(self): self.lines = []
    def add(self, value): self.lines.append(value)
def peek(): return len(out) + n
def noisy(value):
    print("noisy", value)
    return value
n, x, best, text, out, seen, old = 0, 0.5, "", "", [], set(), [1, 2]
counts, table, groups, log = Counter(), {}, defaultdict(list), Log()
for i in range(70):  # managed
    word, row = f"w{i * i % 11}", [i]
"""
_VALUES = (
    *("i", "i / 3", "word", "word[::-1]", "(i, word)", "len(row)", "i % 2 == 0", "2**(i + 20)"),
    *("noisy(i)", "old[i % 2]", "int(str(i) if i % 13 else word)"),
)
_NUMBERS = "1", "i", "len(word)", "i / 7", "1 if i < 40 else 0.1", "noisy(2)", "int(word[-2:])"
_STATEMENTS = (
    *("n += {number}", "x += {number}", "x = x * 0.5 + i", "text += word", "print({value}, n)"),
    *("counts[{value}] += {number}", "table[word] = table.get(word, 0) + ({number})"),
    *("out.append({value})", "out.append(row)", "out.extend(row)", "groups[word].append({value})"),
    *("seen.add({value})", "log.add({value})", "print({value})", "row.append({value})"),
    *("row = [row, {value}]", "spare = {value}", "spare = row", "counts.update(c for c in word)"),
    *("if word > best: best, spare = word, {value}", "if i % 5 == 0: continue"),
    *("if i == 61: break", "if i == 50: spare = peek()", "if i == 33: old[0] += 1"),
    *("for c in word: counts[c] += 1", "if i == 45: eval('0')", "out.append(lambda: 0)"),
)


def _random_loop(seed):
    rng, lines = Random(seed), []
    for statement in rng.choices(_STATEMENTS, k=rng.randint(2, 6)):
        line = statement.format(value=rng.choice(_VALUES), number=rng.choice(_NUMBERS))
        handler = f"except ValueError:\n        {rng.choice(['pass', 'n += 1', 'continue'])}"
        lines.append(f"try:\n        {line}\n    {handler}" if "int(" in line else line)
    return _PRELUDE + "".join(f"    {line}\n" for line in lines)


def test_random_loops():
    count, first = (
        int(os.environ.get(f"RUNNER_FUZZ_{n}", d)) for n, d in (("PROGRAMS", 8), ("SEED", 0))
    )
    shares = []
    for seed in range(first * count, (first + 1) * count):
        print(source := _random_loop(seed))
        settings = {"stressed": seed % 2, "batch_rounds": [None, 3, 11][seed % 3]}
        shares.append(batched_share(same_as_python(source, share=0, **IN_BATCHES, **settings)))
    assert sum(share > 0.5 for share in shares) >= count / 4
