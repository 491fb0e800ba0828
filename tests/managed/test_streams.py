"""Files and generators under `map` and `filter`, in comprehensions, and given to consumers."""

import pytest

from tests.harness import same_in_python_batches
from tests.managed.driver import same_as_python

SET_UP = """
import csv
from collections import Counter

def parse(line):
    number, _, word = line.partition(",")
    if number == LAST:
        return STOP()
    return int(number), word.strip()

def is_odd(pair):
    return pair[0] % 2

def lines():
    for n in range(900):
        yield f"{n},w{n % 7}"

def cleaned(lines, least):
    return (pair for line in lines for pair in [parse(line)] if pair[0] > least)

found = []
with open(PATH) as _file:
    try:
        STATEMENT
    except (ValueError, TypeError) as error:
        print(error)
    print(_file.readline())
"""
LOOPS = [
    "for n, word in map(parse, _file): found.append(word * (n % 3))",
    "for i, pair in enumerate(map(parse, map(str.upper, _file)), 5): found.append((i, pair))",
    "for text in map(repr, enumerate(map(parse, _file))): found.append(text)",
    "for pair in filter(is_odd, map(parse, _file)): found.append(pair)",
    "for n in map(lambda row: parse(','.join(row))[0], csv.reader(_file)): found.append(n)",
    "found = [parse(line) for line in _file]",
    "found = {word: n for n, word in map(parse, _file)}",
    "found = list(map(parse, _file))",
    "found = sorted(parse(line) for line in _file)",
]
STATEMENTS = [
    "found = sum(parse(line)[0] for line in _file)",
    "found = Counter(word for line in _file for word in parse(line))",
    "found = max(_file, key=parse)",
    "found.extend(map(parse, _file))",
    "_pairs = (parse(line) for line in _file); found = dict(_pairs)",
    "for n, word in (parse(line) for line in _file if line[0] != '3'): found.append(n)",
    "for pair in (p for p in cleaned(_file, 2) if p[1] in {'w1', 'w5'}): found.append(pair)",
    "for pair in map(parse, lines()): found.append(pair)",
    "found = [pair for pair in map(parse, lines())]",
]
ENDINGS = {"whole": "None", "raising": "int('x')", "stopping": "next(iter(()))"}


@pytest.fixture
def program(tmp_path):
    (path := tmp_path / "lines").write_text("".join(f"{n},w{n % 7}\n" for n in range(900)))

    def program(statement, ending="whole"):
        source = SET_UP.replace("PATH", repr(str(path))).replace("STOP()", ENDINGS[ending])
        source = source.replace("LAST", "None" if ending == "whole" else "'700'")
        return source.replace("STATEMENT", f"{statement}  # managed")

    return program


@pytest.mark.parametrize("statement", LOOPS + STATEMENTS)
def test_as_managed_code(program, statement):
    same_as_python(program(statement), share=0.5)


@pytest.mark.parametrize("ending", ["raising", "stopping"])
@pytest.mark.parametrize("statement", LOOPS[1:4:2])
def test_a_function_that_ends_the_loop(program, statement, ending):
    same_as_python(program(statement, ending), share=0.5)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("statement", LOOPS)
def test_as_python_batches(program, statement, ending):
    source = program(statement, ending)
    loops = same_in_python_batches(source, comprehensions=True, batch_rounds=70)
    assert loops.in_python_batches > 600


def test_a_file_is_not_read_ahead_of_a_consumer_that_raises(program):
    source = program("found = sum(parse(line)[line > '5'] for line in _file)")
    same_in_python_batches(source, comprehensions=True, forked=False)


def test_an_iterator_of_the_scripts_is_asked_for_its_iterator_once():
    source = """
        class Numbers:
            left = 90
            def __iter__(self):
                print("asked")
                return self
            def __next__(self):
                self.left -= 1
                return self.left or next(iter(()))
        for n in map(lambda n: n * 2, Numbers()):
            print(n)
    """
    same_in_python_batches(source, forked=False)


@pytest.mark.parametrize(
    "statement",
    [
        "_numbers = (n + 1 for n in Skipping()); found = sum(_numbers)",
        "for pair in enumerate(Skipping()): found.append(pair)",
        "for n in (n * n for n in Skipping()): found.append(n)",
        "for pair in zip(Skipping(), filter(None, Skipping())): found.append(pair)",
    ],
)
@pytest.mark.parametrize(("step", "share"), [("self.n += 1", 0), ("'Only returns itself.'", 0.9)])
def test_managed_code_does_not_ask_an_iterator_again(statement, step, share):
    source = f"""
class Skipping:
    n = 0
    def __iter__(self):
        {step}
        return self
    def __next__(self):
        self.n += 1
        if self.n > 300:
            raise StopIteration
        return self.n
found = []
{statement}  # managed
"""
    same_as_python(source, share=share)


def test_a_generator_that_is_used_up_inside_a_loop_of_pythons():
    source = """
import os
def squares(count):
    for n in range(count):
        yield n * n
found = []
for count in range(30):
    os.getcwd()
    found.append(sum(squares(count)))  # managed
"""
    same_as_python(source)


@pytest.mark.parametrize("statement", ["x = sum(numbers())", "for n in numbers(): x = str(n)"])
def test_a_file_is_closed_when_its_variable_is_assigned(statement, tmp_path):
    source = f"""
def numbers():
    yield from range(300)
def main(path):
    x = open(path, "w")
    x.write("hello")
    {statement}  # managed
    with open(path) as file:
        print(file.read())
main({str(tmp_path / "greeting")!r})
"""
    same_as_python(source)
