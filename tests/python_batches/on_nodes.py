"""Loops for a cluster. Each that is marked `here` has to leave it, for the reason given."""

import csv
import decimal
import functools
import hashlib
import io
import logging
import math
import os
import random
import sys
import warnings
from abc import ABC, abstractmethod
from collections import Counter, defaultdict, namedtuple
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

import helpers
import numpy as np

ROUNDS = range(24)


def work(n):
    return hashlib.sha256(repr(n).encode()).digest()[0]


class Colour(Enum):
    RED = 1
    BLUE = 2


class Shape(ABC):
    @abstractmethod
    def area(self): ...


class Square(Shape):
    def __init__(self, side):
        self.side = side

    def area(self):
        return self.side**2

    def __reduce__(self):
        raise SystemExit("the script's own code has run")


class Slim:
    __slots__ = ("size",)

    @property
    def twice(self):
        return 2 * self.size


@dataclass(frozen=True)
class Part:
    name: str
    colour: Colour = Colour.RED
    tags: list = field(default_factory=list, compare=False)


@contextmanager
def doubled(n):
    yield 2 * n


Pair = namedtuple("Pair", "left right")
slim, nan, nothing = Slim(), float("nan"), object()
slim.size = 3
parts = {Part(f"p{i}", Colour(1 + i % 2)): Square(i) for i in range(4)}
words = {f"word {i}" for i in range(40)} - {"word 7"}
table = np.asfortranarray(np.arange(24.0).reshape(4, 6))
column, groups = table[:, 1], defaultdict(list, a=[1])


def describe(n):
    part, shape = list(parts.items())[n % 4]
    with doubled(n) as twice:
        made = Part(f"new {work(n)}", Colour.BLUE), Pair(shape.area(), slim.twice + twice)
    order = list(words)[n], list({f"a{n}", "b", "c"}), isinstance(shape, Shape), nan in [nan]
    return part, shape, table[n % 4], nothing, nan, groups["a"], made, order, column.sum()


found = []
for n in ROUNDS:  # nodes
    found.append(describe(n))
table += 1
for n in (0, 13, 23):
    part, shape, row, blank, not_a_number, group, *rest = found[n]
    print(part is list(parts)[n % 4], shape is parts[part], row, blank is nothing, rest)
    print(not_a_number is nan, group is groups["a"])

decimal.getcontext().prec = 7
print(decimal.Decimal(1) / 3)
np.seterr(divide="raise")
np.set_printoptions(precision=2)
csv.register_dialect("bars", delimiter="|")
logging.basicConfig(stream=sys.stdout, level=logging.DEBUG, format="%(name)s %(message)s")
warnings.filterwarnings("error", "loud")
os.environ["STAGE"], helpers.RATE = "second", 5


def under_settings(n):
    try:
        np.float64(1) / (n % 5)
        warnings.warn("loud" if n % 7 == 0 else "quiet", stacklevel=1)
    except (FloatingPointError, UserWarning) as error:
        print(n, type(error).__name__)
    logging.getLogger("job").debug("round %d", n)
    random.seed(n)
    csv.writer(text := io.StringIO(), "bars").writerow([n, random.random(), os.environ["STAGE"]])
    return decimal.Decimal(work(n)) / 7, str(table[0] / 7), text.getvalue(), helpers.scaled(n)


print([under_settings(n) for n in ROUNDS], random.random())  # nodes


def orbit(n):
    x = work(n) / 300
    for _ in range(500):  # compiled
        x = 3.9 * x * (1 - x)
    return x


class Account:
    total = property(lambda self: self.sum)

    def run(self, scale):
        self.sum, counts = 0.0, Counter()
        for n, word in enumerate(sorted(words)):  # nodes
            size = len(Path("rates.txt").read_text()) + len(word)
            self.sum += orbit(n) * scale + size
            counts[work(n) % 3] += 1
        return counts


print((account := Account()).run(1.5), account.total)


def best_of(n):
    draws = np.random.default_rng([n, *seeds.bit_generator.seed_seq.generate_state(1)])
    return max(range(n + 1), key=work), min(map(work, range(n + 1))), draws.random()


seeds = np.random.default_rng(1)
print(list(map(best_of, ROUNDS)))  # nodes


def leaves(n):
    return 1 / (work(n) * (n - 20))


try:
    for n in ROUNDS:  # nodes
        print(leaves(n))
except ZeroDivisionError:
    print("at", n)

ranks = {id(part): rank for rank, part in enumerate(parts)}
print([work(ranks.get(id(list(parts)[n % 4]))) for n in ROUNDS])  # here: `id`

shapes = set(parts.values())
print(sum(work(n) * len(shapes) for n in ROUNDS))  # here: another order

math.tau = 6.0
print([work(n) * math.tau for n in ROUNDS])  # here: `math.tau` is 6.28

cached = functools.cache(work)
cached(0)
print([cached(n * 0) + work(n) for n in ROUNDS])  # nodes

print([work(n) + len(os.environ.get("UNSENT", "")) * (n > 20) for n in ROUNDS])  # here: UNSENT

print([work((n, os.getenv("REGION"))) for n in ROUNDS])  # nodes

stamps = [(work(n), os.urandom(8)) for n in ROUNDS]  # here: first results differ
