"""Sorting and searching, `itertools`, `functools`, `random`, `statistics` and `copy`."""

import collections
import contextlib
import csv
import fractions
import logging
import pathlib
import queue
import random

import pytest

from runner.patches import is_patched
from tests.managed.driver import same_as_python
from tests.managed.operations import check_table

ORDERING = """
sorted(a), sorted(a, reverse=True), a.sort(reverse=b)  | sortable flag
sorted(a, key=lambda x: x % 3, reverse=b), sorted(a, key=lambda x: (-x // 4, str(x)))  | ints flag
sorted(a, key=cmp_to_key(lambda x, y: x % 4 - y % 5))  | ints
sorted(a, key=lambda x: Noisy(x, b), reverse=c), b  | ints few flag
sorted(enumerate(a), key=itemgetter(1)), sorted(frozenset({x, 1}) for x in a)  | ints
sorted(range(len(a)), key=a.__getitem__), [*filter({1, 2}.__contains__, a)]  | ints
heapq.heapify(a); [heapq.heappop(a) for _ in range(len(a) // 2)]  | sortable
[heapq.heappush(a, x * 1.0) for x in b]  | ordered ints
heapq.heapreplace(a, b), heapq.heappushpop(a, b)  | ordered tiny
heapq.nsmallest(b, a), heapq.nlargest(b, a), heapq.nlargest(b, a, key=abs)  | mixed positive
x = [n % 2 and n % 4 / 1 or n % 4 for n in a]; heapq.nlargest(b, x)  | ordered positive
bisect.bisect_left(a, b), bisect.bisect(a, b, c, len(a) // 2)  | ordered modest tiny
bisect.insort(a, b); bisect.insort_left(a, b * 1.0)  | ordered tiny
sorted(f"{x:0{b}b}" + "\\0" * (x % 3) for x in a)  | ints count
sorted([[x / 2, str(x)], x] for x in a), sorted(x if x % 3 else x / 1 for x in a)  | ints
sorted((x % 3, x) if b else ([x % 3], x) for x in a)  | ints flag
sorted([a, b, a.replace(second=0)]), a < b, a.date() >= b.date(), b in {a}  | moment moment  | 0.4
bisect.bisect(a, b), bisect.bisect(a, b, key=lambda x: x // 2)  | ordered tiny
"""
OTHERS = """
SequenceMatcher(None, a, b).ratio(), SequenceMatcher(None, a, b).get_opcodes()  | text text
get_close_matches(a, [b, c, a + b], cutoff=0.3), [*ndiff([a, b], [b, c])]  | text text text
a.isocalendar()[:2], a.timetuple()[b::2], calendar.timegm(a.timetuple())  | moment tiny
calendar.month_name[1:a], time.strftime("%Y %j", time.gmtime(a * 86400))  | count
NormalDist(a, 2).cdf(b), STANDARD.inv_cdf(1 / (c + 2)), STANDARD.pdf(b)  | tiny tiny count
Row(name=a, size=b), Row([("name", a)])  | text tiny
astuple(Pair(a, [Pair(b, {1: a})]))  | text tiny
[*csv.DictReader(["1,2", "", "3," + str(a)], ["x", "y"])]  | tiny
isinstance(a, collections.abc.Sized)  | tiny
"""
LIBRARIES = """
import calendar, collections.abc, csv, time
from dataclasses import astuple, dataclass
from difflib import SequenceMatcher, get_close_matches, ndiff
from statistics import NormalDist
from typing import TypedDict

STANDARD = NormalDist()

class Row(TypedDict):
    name: str

@dataclass
class Pair:
    first: object
    second: object
"""
NOISY = """
import bisect, heapq
from functools import cmp_to_key
from operator import itemgetter

class Noisy:
    def __init__(self, rank, log):
        self.rank, self.log = rank, log

    def __lt__(self, other):
        self.log.append((self.rank, other.rank))
        return self.rank < other.rank
"""
ITERATORS = """
list(zip(a, b)), list(zip(a, b, a)), list(zip()), list(zip(a, b, strict=True))  | few row
i = iter(a); list(zip(i, b)), list(zip(i, i)), next(i, None)  | ints few
list(enumerate(a, b)), list(map(max, a, a[1:])), list(filter(None, a))  | ints word
i = iter(a); list(islice(i, b, c, d)), list(i)  | ints tiny tiny positive
i = iter(a); list(islice(i, b)), list(islice(i, b, None, 2))  | ints count
list(chain(a, b)), list(chain.from_iterable([b, a])), list(compress(a, b))  | few row
list(accumulate(a)), list(accumulate(a, max, initial=b)), list(pairwise(a))  | mixed tiny
i = iter(a); list(takewhile(bool, i)), list(dropwhile(bool, i)), list(filterfalse(None, a))  | ints
list(zip_longest(a, b, fillvalue=c)), list(starmap(pow, zip(a, (1, 2))))  | few few key
list(islice(cycle(a), 9)), list(repeat(a, b)), list(islice(count(b, c), 3))  | few tiny word
[(k, list(g)) for k, g in groupby(a, lambda x: x // 4)], [k for k, _ in groupby(a)]  | ints
[list(g) for _, g in list(groupby(a))], [next(g) for _, g in groupby(a, bool)]  | ints
list(product(a, b)), list(product(a, repeat=c % 3)), list(product())  | few row count
list(combinations(a, b)), list(combinations_with_replacement(a, min(b, 3)))  | few tiny
list(permutations(a[:4])), list(permutations(a, b))  | few tiny
"""
FUNCTIONS = """
reduce(lambda x, y: x * 2 - y, a, b), reduce(operator.xor, a + [1])  | ints tiny
partial(max, a)(b), partial(sorted, reverse=True)([a, b]), itemgetter(1, 0)((a, b))  | tiny modest
[small(k) for k in a], small.cache_info(), calls[-3:]  | keys
[endless(k, 1) for k in a], endless.cache_info(), len(a) > 30 and endless.cache_clear()  | keys
f = lru_cache(b)(lambda x: [x]); [f(k) for k in a], f.cache_info()  | keys positive
copy.copy(a), copy.deepcopy(a)  | nested
copy.copy(a), copy.deepcopy(a)  | members
x = [a]; x.append(x); copy.deepcopy(x)  | nested
"""
CACHES = """
import copy, operator
from functools import cache, lru_cache, partial, reduce
from operator import itemgetter

calls = []

@lru_cache(maxsize=5)
def small(x):
    calls.append(x)
    return x

@cache
def endless(x, y):
    return x, y
"""
RANDOM = """
r = Random(a); r.random(), r.getrandbits(b), r.uniform(1, 2), r  | word shift
shared.randrange(a), shared.randint(-a, a), shared.randrange(1, a, b)  | whole positive
shared.choice(a), shared.shuffle(a), shared.sample(a, b)  | ints count
shared.choices(a, k=b), shared.choices(a, [abs(x) for x in a], k=b)  | ints count
shared.choices(a, [*map(abs, a)]), shared.choices(a, cum_weights=a, k=b)  | mixed tiny  | 0.2
shared.gauss(0, 1), shared.expovariate(a)  | positive
shared.normalvariate(0, a), shared.triangular()  | positive
random.seed(a); random.random(), random.randint(1, 6), random.gauss(0, 1)  | word
Random(a).random(), Random(str(a)).random(), Random(b).random()  | whole finite
"""
STATISTICS = """
mean(a), mean(iter(a)), fmean(a), median(a)  | ints
mean(a), variance(a), pvariance(a), stdev(a), pstdev(x for x in a)  | mixed
mean([a, b, c]), pstdev([a, b, c])  | finite finite whole
variance([a, b]), stdev([a, b], 1)  | real number  | 0.6
a.as_integer_ratio()  | real
pow(a, -1, abs(b))  | whole whole
"""
KEYS = """
x, y = a.keys(), b.keys(); x & y, x - y, x | y, x ^ y  | table any_table
a.keys() & b, b & a.keys(), a.keys() - b, b - a.keys(), a.keys() ^ b  | any_table any_set
a.keys() | b, b | a.keys(), a.keys() & [*b], a.keys().isdisjoint(b)  | any_table any_set
repr(a), "%s %r" % (a, [a]), "%-9s|" % [*a]  | table
"""


def test_sorting_and_searching():
    check_table(ORDERING, NOISY, count=60)


def test_iterators():
    check_table(ITERATORS, "from itertools import *", count=60)


def test_functools_and_copy():
    check_table(FUNCTIONS, CACHES, count=60)


def test_statistics():
    check_table(STATISTICS, "from statistics import *", count=60)


def test_keys_as_sets():
    check_table(KEYS, count=60)


def test_random():
    check_table(RANDOM, "import random\nfrom random import Random\nshared = Random(1)", count=60)


def test_other_libraries():
    check_table(OTHERS, LIBRARIES, count=40)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_hash_that_python_has_made(workers):
    source = """
import hashlib
_digest, seen = hashlib.sha256(b"first"), []
for i in range(300):  # managed
    _digest.update(str(i * i).encode())
    if i == 200:
        seen.append(_digest.hexdigest())
last = _digest.hexdigest()
"""
    same_as_python(source, workers=workers, python_batches=True)


CONTEXTS = """
from contextlib import contextmanager
log = []

@contextmanager
def noted(name):
    log.append(name)
    try:
        yield name * 2
    except KeyError:
        log.append("caught")
    finally:
        log.append(-name)

def early(i):
    with noted(i) as twice, noted(twice):
        if i % 2:
            return twice
        log.append("even")

def suspended(i):
    with noted(i):
        yield i

for i in range(40):  # managed
    log.append(early(i))
    if i == 20:
        {odd}
"""


@pytest.mark.parametrize(
    "odd",
    [
        "with noted(i): {}[i]",
        "noted(i).__enter__()",
        "next(suspended(i))",
        "next(noted.__wrapped__(i))",
    ],
)
def test_context_managers_from_generators(odd):
    same_as_python(CONTEXTS.format(odd=odd))


@pytest.mark.parametrize(
    ("class_", "method", "replacement", "use"),
    [
        (csv.DictReader, "__next__", "lambda self: next(self.reader)", "sum(1 for _ in rows(i))"),
        (csv.DictReader, "fieldnames", "property(lambda self: ['b'])", "[*rows(i)]"),
        (collections.Counter, "most_common", "lambda self: 7", "Counter([i]).most_common()"),
        (collections.Counter, "total", "partialmethod(Counter.__len__)", "Counter([i, i]).total()"),
        (collections.Counter, "total", "Mock(return_value=7)", "Counter([i]).total()"),
        (fractions.Fraction, "__add__", "lambda self, other: 7", "Fraction(i, 3) + 1"),
        (queue.Queue, "qsize", "lambda self: 7", "Queue().qsize()"),
    ],
)
def test_a_method_that_the_script_replaces(class_, method, replacement, use):
    source = f"""
from collections import Counter
from csv import DictReader
from fractions import Fraction
from functools import partialmethod
from queue import Queue
from unittest.mock import Mock

def rows(i):
    return DictReader(["a", str(i)])

def work():
    results = []
    for i in range(20):  # managed
        results.append({use})
    return results

before, _own = work(), vars({class_.__name__})["{method}"]
{class_.__name__}.{method} = {replacement}
try:
    after = work()
finally:
    {class_.__name__}.{method} = _own
"""
    (loop,) = same_as_python(source, share=0.4).values()
    assert "has been replaced" in loop["managed_reason"]


def test_no_class_seems_patched_as_it_comes():
    classes = collections.Counter, csv.DictReader, fractions.Fraction, queue.PriorityQueue
    others = contextlib.suppress, logging.RootLogger, pathlib.PosixPath, random.Random
    assert not [*filter(is_patched, (*classes, *others))]
