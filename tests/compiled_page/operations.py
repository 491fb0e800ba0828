"""A use of each operation on the page, by the name that it has there.

Each is an expression, or statements and then an expression. It may use the variables of `PROGRAM`.
"""

PROGRAM = """
import bisect, collections, heapq, itertools, math, random
import numpy as np
table, prices = np.arange(120.0).reshape(20, 6) ** 1.5, {{1: 0.5, 2: 2.5, 7: 1.0}}
xs, ns = [0.1, 2.5, -1e16, 0.7, 1e16], [1, 2, 2, 5, 9]
rng, generator, state = random.Random(1), np.random.default_rng(2), np.random.RandomState(3)
random.seed(4)
{lists}
def run():
    for i in range(1, 20):
        x, row = i / 23, table[i]
{body}
run()
states = random.getstate(), rng.getstate(), generator.random(), state.rand()
"""

_BINARY = ["!=", "%", "&", "*", "**", "+", "-", "/", "//", "<", "<<", "<=", "==", ">", ">=", ">>"]
_OF_A_FRACTION = """
    acos asin asinh atan atanh cbrt ceil cos cosh degrees erf erfc exp exp2 expm1 fabs floor
    isfinite isinf isnan log log10 log1p log2 modf radians sin sinh sqrt tan tanh trunc
"""
_STATISTICS = "mean", "std", "sum", "var"
_DRAWS = {
    "choice": "ns",
    "expovariate": "x",
    "gauss": "i, x",
    "getrandbits": "i",
    "normalvariate": "i, x",
    "randint": "1, i",
    "random": "",
    "randrange": "i",
    "uniform": "x, i",
}
_NUMPY_DRAWS = {"normal": "i, x", "random": "", "standard_normal": "", "uniform": "x, i"}
_OF_BOTH_SEQUENCES = {
    "append": "s.append(i); list(s)",
    "clear": "s.clear(); len(s)",
    "count": "s.count(i)",
    "extend": "s.extend(range(i)); list(s)",
    "pop": "s.pop() + len(s)",
}

USES = {
    **{f"a {symbol} b": f"(i - 9) {symbol} 3" for symbol in (*_BINARY, "|", "^")},
    **{f"{symbol}a": f"{symbol}(i - 9)" for symbol in ("+", "-", "~", "not ")},
    "a in b": "i in ns, i in prices, 'b' in ('a', 'b')",
    "a is b": "prices.get(i) is None",
    "a is not b": "prices.get(i) is not None",
    "a[i:j:k]": "ns[i % 3 : 5 : 2]",
    "a[i]": "ns[i % 5], prices[7], 'text'[i % 4], row[2]",
    "a[i] = b": "s = [0, 0]; s[i % 2] = i; s",
    "del a[i]": "s = list(ns); del s[i % 5]; s",
    "abs": "abs(i - 9), abs(-x)",
    "all": "all(n < i for n in ns)",
    "any": "any(n == i for n in ns)",
    "bool": "bool(i % 2)",
    "chr": "chr(96 + i)",
    "dict": "dict(zip(ns, xs))",
    "divmod": "divmod(-i, 4)",
    "enumerate": "list(enumerate(xs, i))",
    "filter": "list(filter(lambda n: n < i, ns))",
    "float": "float(i)",
    "int": "int(x * -9)",
    "len": "len(ns), len(prices), len(row)",
    "list": "list(range(i))",
    "map": "list(map(lambda n: n * i, ns))",
    "max": "max(i, 7), max(xs)",
    "min": "min(i, 7), min(xs)",
    "ord": "ord('text'[i % 4])",
    "pow": "pow(i, 5, 7), pow(x, 3)",
    "range": "sum(range(1, i, 2))",
    "reversed": "list(reversed(ns))",
    "round": "round(i / 2), round(x, 2)",
    "set": "len(set(n % i for n in ns))",
    "sorted": "sorted(n * i % 7 for n in ns)",
    "sum": "sum(xs, x)",
    "tuple": "tuple(n * i for n in range(3))",
    "zip": "list(zip(ns, xs))",
    "bisect.bisect_left": "bisect.bisect_left(ns, i)",
    "bisect.bisect_right": "bisect.bisect_right(ns, i)",
    "collections.Counter": "collections.Counter(ns)[i]",
    "collections.deque": "collections.deque(range(i))",
    **{f"list.{name}": f"s = list(ns); {use}" for name, use in _OF_BOTH_SEQUENCES.items()},
    **{
        f"deque.{name}": f"s = collections.deque(ns); {use}"
        for name, use in _OF_BOTH_SEQUENCES.items()
    },
    "deque.appendleft": "s = collections.deque(ns); s.appendleft(i); list(s)",
    "deque.popleft": "s = collections.deque(ns); s.popleft() + len(s)",
    "dict.get": "prices.get(i, x)",
    "dict.items": "list(prices.items())",
    "dict.keys": "list(prices.keys())",
    "dict.pop": "d = {1: 5, 2: 6}; d.pop(i, 0) + len(d)",
    "dict.setdefault": "prices.setdefault(i, x)",
    "dict.values": "sum(prices.values())",
    "float.is_integer": "(i / 4).is_integer()",
    **{f"Generator.{name}": f"generator.{name}({args})" for name, args in _NUMPY_DRAWS.items()},
    "Generator.integers": "generator.integers(i)",
    "heapq.heapify": "s = [i, 9, 3, 7]; heapq.heapify(s); s",
    "heapq.heappop": "s = list(ns); heapq.heappop(s), s",
    "heapq.heappush": "s = list(ns); heapq.heappush(s, i % 4); s",
    "heapq.heapreplace": "s = list(ns); heapq.heapreplace(s, i), s",
    "int.bit_count": "(i - 9).bit_count()",
    "int.bit_length": "(i - 9).bit_length()",
    "itertools.combinations": "sum(a * b % i for a, b in itertools.combinations(ns, 2))",
    "itertools.product": "sum(a * b for a, b in itertools.product(ns, range(i)))",
    "list.copy": "ns.copy()",
    "list.index": "ns.index(ns[i % 5])",
    "list.insert": "s = list(ns); s.insert(i - 9, i); s",
    "list.remove": "s = list(ns); s.remove(ns[i % 5]); s",
    "list.reverse": "s = list(range(i)); s.reverse(); s",
    "list.sort": "s = [9, i, 3]; s.sort(); s",
    **{f"math.{name}": f"math.{name}(x)" for name in _OF_A_FRACTION.split()},
    **{f"math.{n}": f"math.{n}(x, i - 9.5)" for n in ("atan2", "copysign", "fmod", "hypot", "pow")},
    **{f"math.{name}": f"math.{name}(i)" for name in ("acosh", "factorial", "isqrt")},
    **{f"math.{name}": f"math.{name}(i, 12)" for name in ("gcd", "lcm")},
    "math.dist": "math.dist((x, 1.0), (0.5, x))",
    "math.prod": "math.prod(n + i for n in ns)",
    **{f"ndarray.{name}": f"row.{name}()" for name in _STATISTICS},
    "ndarray.copy": "row.copy()[3]",
    "ndarray.shape": "table.shape",
    "ndarray.size": "table.size",
    **{f"numpy.{name}": f"np.{name}(row)" for name in _STATISTICS},
    "numpy.abs": "np.abs(row - 99)[1]",
    "numpy.array": "np.array([x, 2.0])[0]",
    "numpy.ones": "np.ones(i)[0]",
    "numpy.sqrt": "np.sqrt(x), np.sqrt(row)[1]",
    "numpy.zeros": "np.zeros(i)[0]",
    "numpy.zeros_like": "len(np.zeros_like(row))",
    "random.Random": "random.Random(i).random()",
    **{f"Random.{name}": f"rng.{name}({a}), random.{name}({a})" for name, a in _DRAWS.items()},
    "Random.seed": "rng.seed(i); random.seed(-i); rng.random(), random.random()",
    "Random.shuffle": "s = list(ns); rng.shuffle(s); random.shuffle(s); s",
    **{f"RandomState.{name}": f"state.{name}({args})" for name, args in _NUMPY_DRAWS.items()},
    **{f"RandomState.{name}": f"state.{name}()" for name in ("rand", "randn", "random_sample")},
    "RandomState.randint": "state.randint(i)",
    "set.add": "s = {1, 2}; s.add(i); len(s)",
    "set.discard": "s = {1, 2}; s.discard(i); len(s)",
    "set.remove": "s = {i, 2}; s.remove(i); len(s)",
}
