"""Rounds that pass the check give what Python gives, with the same output on the way."""

import random

import pytest

from runner.purity import Identities

PROGRAMS = {
    "output in order": """
        import logging, os, sys, warnings
        logging.basicConfig(stream=sys.stdout, format="%(funcName)s %(message)s", level=20)
        def step(n, errors=sys.stderr):
            print("round", n, flush=True)
            changing = [n]
            logging.getLogger(f"new{n}").info("at %s", changing)
            changing.clear()
            logging.debug("never")
            if n:
                warnings.warn("only once")
                warnings.warn(f"each {n % 2}")
            errors.write("é\\n")
            os.write(2, b"raw\\n")
            try:
                1 / 0
            except ZeroDivisionError:
                logging.exception("caught")
        def after(results):
            step(1)
    """,
    "filters of the round's own": """
        import warnings
        def step(n):
            warnings.warn("shown again after each change of filters")
            if n % 2:
                with warnings.catch_warnings(record=True) as caught:
                    warnings.simplefilter("always")
                    warnings.warn("caught")
                with warnings.catch_warnings():
                    warnings.simplefilter("always")
                    for _ in range(2):
                        warnings.warn("twice")
                return len(caught)
    """,
    "sticky effects": """
        import decimal, random
        import numpy as np
        from random import seed
        def step(n):
            if n < 5:
                seed(n)
                np.random.seed(n)
                return random.gauss(), np.random.normal(), decimal.Decimal(1) / (1 + 2 * (n == 3))
        def after(results):
            print(results, random.gauss(), np.random.normal(), decimal.getcontext())
    """,
    "identity, sharing and classes": """
        import collections, dataclasses, enum, math
        SHARED, TEXT, Pair = [], "a b" * 9, collections.namedtuple("Pair", "x y")
        Colour = enum.Enum("Colour", "RED")
        @dataclasses.dataclass(frozen=True, slots=True)
        class Point:
            x: int
        class Lossy:
            def __getstate__(self): return {}
            def __reduce__(self): return int, ()
        def step(n):
            inner, nan, lossy, tally = {n}, float("nan"), Lossy(), collections.Counter("aab")
            lossy.me, tally.note = lossy, n
            plain = Pair(n, Colour.RED), Point(n), tally, collections.defaultdict(list, a=[n])
            return SHARED, TEXT, inner, inner, [nan], nan, math.nan, lossy, step, plain
        def after(results):
            shared, text, a, b, nans, nan, known, lossy, function, plain = results[-1]
            print(shared is SHARED, text is TEXT, a is b, nan in nans, nan in results[0][4])
            print(known is math.nan, lossy.me is lossy, function is step, plain, plain[2].note)
            print(plain[3]["new"])
    """,
    "arrays": """
        import numpy as np
        TABLE = np.arange(24.0).reshape(4, 6)
        def step(n):
            fresh = np.arange(24).reshape(2, 3, 4) + n
            turned = fresh.transpose(1, 2, 0) * 2
            return (TABLE[1:, ::-2], fresh, fresh[1].T, turned, np.asfortranarray(fresh),
                    np.empty(0),
                    np.array(n), np.broadcast_to(fresh, (2, 2, 3, 4)), np.array([None, n]),
                    np.frombuffer(b"abc%d" % n, "u1"), np.zeros(2, "i4,f8"), np.array([n], "M8[D]"))
        def after(results):
            TABLE[:] += 1
            results[-1][1][:] = 7
            for array in results[-1]:
                print(array.tolist(), array.dtype, array.strides, array.flags)
    """,
    "the standard library": """
        import csv, datetime, decimal, difflib, fractions, gzip, hashlib, io, json, os, re, time
        import bisect, heapq, itertools, math, operator, statistics, struct, unicodedata
        from pathlib import Path
        PATHS, PID = [Path(f"{n}.gz") for n in range(6)], os.getpid()
        for n in range(6):
            Path(f"{n}.gz").write_bytes(gzip.compress(b'{"a": %d}' % n))
        def step(n):
            with gzip.open(PATHS[n], "rt") as file:
                row = json.load(file)
            return (row, re.findall(f"a{{{n}}}", "aaaaa"), list(csv.reader(io.StringIO(f"{n},b"))),
                    decimal.Decimal(n).sqrt(), fractions.Fraction(n, 6), statistics.stdev([1, n]),
                    datetime.datetime.strptime(str(n), "%H"),
                    difflib.get_close_matches("abc", ["abd", str(n)]), math.comb(9, n),
                    hashlib.sha256(struct.pack("i", n)).hexdigest(), heapq.nlargest(2, range(n)),
                    unicodedata.name(chr(97 + n)), bisect.bisect([1, 3], n), time.time() > 0,
                    list(itertools.accumulate(range(n), operator.mul)), os.getpid() == PID)
    """,
    "what is in reach but untouched": """
        import hashlib, io
        class Job:
            def __init__(self): self.results, self.digest = [], hashlib.md5()
            def score(self, n): return n * len(vars(self))
        job = Job()
        results, step, FORBIDDEN = job.results, job.score, ["results"]
    """,
    "a trusted database": """
        import sqlite3
        TRUSTED, database = ["sqlite3"], sqlite3.connect(":memory:")
        def step(n): return database.execute("select ? * 2", (n,)).fetchone()
    """,
    "SciPy, pandas and scikit-learn": """
        import numpy as np, pandas as pd
        from scipy import integrate, interpolate, linalg, optimize, sparse, spatial, special, stats
        from sklearn.cluster import KMeans
        from sklearn.ensemble import RandomForestRegressor
        from sklearn.linear_model import Ridge
        from sklearn.model_selection import cross_val_score
        X = np.random.default_rng(0).normal(size=(40, 3))
        frame = pd.DataFrame(X, columns=list("abc")).assign(key=list("wxyz") * 10)
        groups = [frame[start:] for start in range(6)]
        tree, spline = spatial.KDTree(X), interpolate.CubicSpline(range(40), X[:, 0])
        matrix, normal = sparse.csr_array(X), stats.norm(1, 2)
        forest = RandomForestRegressor(3, random_state=0).fit(X, X[:, 0])
        def step(n):
            return (optimize.minimize(lambda x: (x[0] - n) ** 2, [0.0]).x, special.gamma(n + 0.5),
                    integrate.quad(np.cos, 0, n), stats.ttest_ind(X[n:, 0], X[:, 1]).pvalue,
                    normal.cdf(n), stats.t.ppf(0.9, n + 1), tree.query(X[n]), spline(n / 2),
                    linalg.expm(X[n : n + 3]), matrix[[n]].sum(), np.linalg.svd(X[n:])[1],
                    groups[n].groupby("key").mean(), frame.query("a > @n / 9").b.sum(),
                    frame.loc[n], frame.a.rolling(n + 1).mean().iloc[-1], forest.predict(X[[n]]),
                    cross_val_score(Ridge(n + 1), X, X[:, 0]), Ridge(n + 1).fit(X, X[:, 1]),
                    KMeans(2, random_state=n).fit(X).labels_)
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_same_as_python(rounds, name):
    rounds.assert_same_as_python(PROGRAMS[name])


@pytest.mark.parametrize("change", ["frame['c'] = n", "frame.iloc[0, 0] = n", "frame['a'] += n"])
def test_a_change_to_a_table_is_seen(rounds, change):
    job = f"import pandas\nframe = pandas.DataFrame({{'a': [1.0]}})\ndef step(n): {change}"
    assert rounds.obstacle(job).startswith("changed|frame")


def test_files_that_were_read_or_asked_about(rounds):
    job = """
        import os
        def step(n): return n and (os.path.exists("absent"), open(__file__).close())
        def after(results): print(sorted(map(os.path.basename, FILES_READ)))
    """
    assert rounds.run(job) == "['absent', 'job.py']\n"


@pytest.mark.parametrize("seed", range(30))
def test_a_set_iterates_pops_and_grows_as_it_would_have(seed):
    draw = random.Random(seed)
    ours = {draw.randrange(4000) for _ in range(draw.choice([0, 4, 30, 500]))}
    for key in draw.sample(sorted(ours), draw.randrange(len(ours) + 1)):
        ours.discard(key) if draw.random() < 0.8 or not ours else ours.pop()
    table = Identities({})
    theirs, frozen = table.loads(table.dumps((ours, ours_frozen := frozenset(ours))))
    assert list(frozen) == list(ours_frozen)
    for key in draw.choices(range(4000), k=300):
        assert list(theirs) == list(ours)
        ours.add(key), theirs.add(key)
        if key % 7 == 0:
            assert theirs.pop() == ours.pop()
