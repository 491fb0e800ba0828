"""Containers. Their operands are compared too, once they have been written back."""

import pytest

from tests.managed.driver import same_as_python
from tests.managed.operations import check_table

LISTS = """
a[b], a[-1], len(a)  | sequence tiny
a[b:c:d], a[b:c], a[b:], a[:c]  | sequence bound bound step
a + a, a * b, b * a, a[:] + a[:0]  | sequence tiny
a[b] = c; a[b] += 1; a  | ints tiny tiny
a[b:c] = d; a.append(1); a  | ints bound bound few
a[b:c] = a; a  | ints bound bound
a[b:c:d] = [None] * len(a[b:c:d]); a  | ints bound bound step
a[::b] = c; a  | few step few
del a[b:c:d]; a.append(0); a  | ints bound bound step
del a[b]; a  | ints tiny
a.pop(), a.pop(0), a.pop(b), a.insert(0, 7)  | ints tiny
a.insert(b, c); a.extend(a); a += (c,); a.extend(x for x in (1, 2)); a  | ints tiny key
a.count(b), b in a, b not in a, a.index(b), a.remove(b)  | keys key
a.index(b, c, d)  | ints tiny tiny tiny
x = a.copy(); a.reverse(); y = a[:]; a.clear(); x, y  | keys
a < b, a <= b, a == b, a != b, a > b, a >= b, tuple(a) < tuple(b), a < a + b  | few few
x, *y, z = a; x, y, z, [*a, *y], (*y, x)  | sequence
x, y = a; x, y  | few
min(a), max(a), min(a, key=abs), max(a, key=lambda x: x % 3), any(a), all(a)  | ints
min(a, default=None), max((x for x in a), default=7), max(x % 4 for x in a)  | few
hash(a), a == tuple(b), a.count(1), repr(a), repr(b)  | row keys
"""
TABLES = """
a.get(b), a.get(b, 0), b in a, b in a.keys(), 3 in a.values(), len(a), a[b]  | any_table key
a[b] = c; a.setdefault(c, b); a.pop(d, None); list(a.items())  | any_table key key key
a.pop(b)  | any_table key
del a[b]; a[b] = 1; a  | any_table key
a.popitem(), a.popitem(), a.setdefault(1), a.copy()  | any_table
[a.pop(k, None) for k in b], [a.setdefault(k, 0) for k in c], list(a)  | table keys keys
a.update(b); a.update([(1, 2)], x=3); dict(a), dict(a, y=1), {**b, 0: 0, **a}  | table any_table
x = a | b; a |= b; x, a == x, a == b, a != b  | table table
a.clear(); a[b] = 1; a  | any_table key
dict.fromkeys(a), dict.fromkeys(a, 0), dict(zip(a, a)), {k: 1 for k in a}  | collection
a.keys(), a.values(), a.items(), len(a.items()), list(a.values())  | any_table
bool(a), bool(a.keys()), not a.values(), 1 if a.items() else 0  | any_table
repr(a), str(a), f"{a}"  | any_table  | 0.3
a.move_to_end(b); a.move_to_end(c, last=False); a  | ordered_table key key
a.popitem(last=False), a.popitem(b), a.update({1: 2}), OrderedDict(a)  | ordered_table flag
a + b, a - b, a | b, a & b, a == b  | tally tally
a += b; a  | tally tally
a.update(b); a.subtract(c); a.total(), list(a.elements())  | tally collection collection
a.most_common(), a.most_common(b), Counter(c), Counter(a)  | tally tiny keys
a[b].append(1); x = defaultdict(int); x[b] += 1; x, a.copy(), defaultdict(set, a)  | groups key
"""
SETS = """
set(a), frozenset(a), list(set(a)), {x for x in a}, {*a, 1}  | collection
a | b, a & b, a - b, a ^ b  | any_set any_set
a | a, a & a, a - a, a ^ a, a.copy()  | any_set
a.union(b), a.intersection(b), a.difference(b), a.symmetric_difference(b)  | any_set collection
a.union(b, c), a.intersection(b, c), a.union()  | any_set collection collection
a |= b; list(a)  | any_set any_set
a &= b; list(a)  | any_set any_set
a -= b; list(a)  | any_set any_set
a ^= b; list(a)  | any_set any_set
a.update(b, c)  | members collection collection
a.intersection_update(b)  | members collection
a.difference_update(b)  | members collection
a < b, a <= b, a == b, a >= b, a > b, a & b <= a, a == set(a)  | any_set any_set
a.issubset(b), a.issuperset(b), a.isdisjoint(b)  | any_set collection
[a.discard(k) for k in b], [a.add(k) for k in c], list(a)  | members keys keys
a.pop(), a.add(b), a.pop(), a.remove(c)  | members key key
a.pop(); a.clear(); a.update(b); a.pop()  | members keys
hash(frozenset(a)), {frozenset(a): 1}[frozenset(a)], b in a, repr(a)  | any_set key
{a, b, c}, {1, 17, 33, 20, 5}, a in {0, 8, "k1"}, [x for x in {8, 0, 16}]  | key key key
list(map(abs, (x for x in {1, 17, 33, 20, 5}))), [x for x in enumerate({1, 17, 33, 20, 5})]  | key
"""
QUEUES = """
a.append(b); a.appendleft(c); a.pop(), a.popleft(), len(a), bool(a)  | queue tiny tiny
a.extend(b); a.extendleft(c); a.extend(a); list(a), list(reversed(a))  | queue ints few
a.rotate(b); a.rotate(); a.copy(), a.maxlen  | queue tiny
a[b] = c; a[b], a[0], a[-1]  | queue tiny key
b in a, a.count(b), a.remove(b)  | queue tiny
a.clear(); a.append(1); deque(b), deque(b, c), deque(maxlen=c)  | queue ints tiny
a[b] = c; a.append(c); a[b], a.pop(), len(a), list(a), c in a, a.count(c)  | buffer tiny count
a.extend(b); a[1:3], a * 2, a.copy(), bytes(a), bytearray(b), bytearray(c)  | buffer data count
a[::2] = bytes(len(a[::2])); a  | buffer
a[b] = c; a.append(c); a[b], a.pop(0), a.tolist(), a[1:], a * 2, sum(a)  | packed tiny tiny
array("i", a), array("d", a), array("B", [abs(x) for x in a])  | ints
a.decode("latin-1"), a.decode("utf-8", "replace")  | buffer
a[:2] = a[::-1][:2]; a  | packed  | 0.5
bytes(a), bytearray(a)  | packed  | 0
"""


def test_lists_and_tuples():
    check_table(LISTS)


def test_dicts():
    check_table(TABLES, "from collections import Counter, OrderedDict, defaultdict", count=60)


def test_sets_and_their_order():
    check_table(SETS, count=150)


def test_deques_and_arrays():
    check_table(QUEUES, "from array import array\nfrom collections import deque", count=60)


def test_with_a_collection_at_every_allocation():
    check_table(LISTS + SETS, count=10, stressed=True)


@pytest.mark.parametrize("key", ["n", "n / 2", "(n, -1)"])
def test_a_small_set_that_keeps_losing_members(key):
    source = f"""
from random import Random
_rng, members, seen = Random(5), set(), []
for _ in range(4000):  # managed
    n = _rng.randrange(-9, 9)
    if {key} in members:
        members.remove({key})
    else:
        members.add({key})
    seen.append((n in members, list(members)))
"""
    same_as_python(source)
