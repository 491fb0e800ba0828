"""Random numbers: CPython's stream, and the generator left as CPython leaves it."""

import pytest

from tests.harness import same_as_python

STREAM = "random stream"


def has_stream(loops):
    return any(role == STREAM for _, role in loops.roles)


def test_every_method_in_order():
    loops = same_as_python("""
        import random
        from random import Random, gauss, randrange
        random.seed(5)
        rng, out, deck = Random(2**70), [], list(range(9))
        draw = rng.random
        for i in range(1500):
            out.append((random.random(), draw(), rng.uniform(1, i), gauss(1, sigma=2.5)))
            out.append((rng.gauss(), rng.normalvariate(i, 2), random.expovariate(3), -0.0))
            n = randrange(i + 1) + rng.randint(-i, 2**40) + rng.randrange(i, -50, -7)
            n += rng.getrandbits(i % 60 + 1) + rng.getrandbits(32) + rng.getrandbits(64) % 11
            n += rng.choice(deck) + rng.choice((3, 4)) + ord(random.choice("ACGT"))
            rng.shuffle(deck)
            deck[0] = n % 1000
        state = random.getstate()
    """)
    assert loops.native_share > 0.99


@pytest.mark.parametrize("batch_rounds", [None, 77])
def test_fixed_draws_are_batched_and_survive_stops(batch_rounds):
    loops = same_as_python(
        """
        import random
        rng = random.Random(1)
        rng.gauss()
        rng.getrandbits(5)
        hits, total = 0, 0.0
        for i in range(60_000):
            x, y = rng.random(), rng.uniform(0, 1)
            hits += rng.getrandbits(3) + (x * x + y * y < 1.0)
            total += x
            if i % 9001 == 9000:
                print(i, hits, hash(rng.getstate()[1]))
            hits += 1 // (i - 55_555)
        """,
        batch_rounds=batch_rounds,
    )
    assert has_stream(loops)
    assert loops.rounds("batched") > 55_000


@pytest.mark.parametrize("batch_rounds", [None, 7])
@pytest.mark.parametrize("steps", [0, 1, 13, 700, 20_000])
def test_draws_in_inner_loops_of_a_fixed_length_are_lanes(steps, batch_rounds):
    loops = same_as_python(
        f"""
        import random
        def walk(rng, steps, weights):
            ends = []
            for i in range(3000 if steps < 1000 else 150):
                x = rng.getrandbits(4) * 1.0
                for t in range(steps):
                    x += rng.random() - 0.5
                for weight in weights:
                    for t in range(1, 10):
                        x += weight * rng.getrandbits(9)
                    x *= rng.random()
                if i % 1009 == 100:
                    print(x, hash(rng.getstate()[1]))
                ends.append(x)
            return ends
        ends = walk(rng := random.Random(3), {steps}, [0.5, 0.25])
        """,
        batch_rounds=batch_rounds,
    )
    assert has_stream(loops)
    assert loops[5]["lanes"] > 1
    assert loops[5]["rounds"]["scalar" if steps > 1000 else "batched"] > 140


@pytest.mark.parametrize(
    "inner",
    [
        "for t in range(i % 20): x += rng.random()",
        "for t in range(20): x += rng.random() if t % 3 else 1",
        "for t in range(20):\n        if (x := x + rng.random()) > 9: break",
        "for t in range(20):\n        if rng.random() < 0.5: continue\n        x += rng.random()",
        "for t in range(rng.getrandbits(4)): x += rng.random()",
    ],
)
def test_draws_in_inner_loops_may_differ_from_round_to_round(inner):
    loops = same_as_python(
        "import random\nrng, ends = random.Random(3), []\n"
        f"for i in range(900):\n    x = 0.0\n    {inner}\n    ends.append(x)"
    )
    assert loops.native_share > 0.99


def test_a_stream_that_ends_with_its_block_is_not_twisted_again():
    loops = same_as_python(
        """
        import random
        states = []
        def darts(n):
            hits = 0
            for _ in range(n):
                hits += random.random() < random.uniform(0, 1)
            return hits
        """
        + "".join(
            f"""
        random.seed(3)
        states.append((darts({n}), random.getstate()))"""
            for n in (156, 780, 781, 15_600)
        )
    )
    assert has_stream(loops)


@pytest.mark.parametrize("batch_rounds", [None, 77])
def test_varying_draws_are_run_ahead(batch_rounds):
    loops = same_as_python(
        """
        import math, random
        rng, total, step = random.Random(9), 0.0, 1
        for i in range(3000):
            step = step * 5 % 7
            price = 1.0
            for _ in range(rng.randint(0, step)):
                z = rng.gauss(0, 1)
                price *= math.exp(z / 9) + math.sin(z) * math.atan(price) + math.erf(z) ** 3
            total += price / (i - 2900)
            if i % 701 == 700:
                print(total, rng.gauss_next)
        """,
        batch_rounds=batch_rounds,
    )
    assert has_stream(loops)
    assert loops.rounds("batched") > 2800


@pytest.mark.parametrize("seeding", ["rng = random.Random(seed)", "rng.seed(seed)"])
def test_rounds_that_seed_their_generator_are_batched(seeding):
    loops = same_as_python(f"""
        import random
        rng, out = random.Random(0), []
        for i in range(400):
            seed = (i - 200) ** 7
            {seeding}
            walk = 0.0
            while abs(walk) < 9:
                walk += rng.gauss(0, 1)
            out.append(walk / (i - 390))
    """)
    assert loops.rounds("batched") > 380


def test_draws_that_depend_on_earlier_rounds_stay_in_order():
    loops = same_as_python("""
        import random
        rngs, x = [random.Random(n) for n in range(3)], 0
        for i in range(5000):
            if x % 3:
                x += rngs[i % 3].randrange(4990 - i)
            x += 1
    """)
    assert loops.native_share > 0.99
    assert not has_stream(loops)


def test_two_names_may_be_one_generator_or_two():
    loops = same_as_python("""
        from random import Random
        def both(one, other):
            total = 0.0
            for _ in range(2000):
                total += one.random() * other.random()
            return total
        a, b = Random(1), Random(2)
        totals = both(a, a), both(a, b), both(b, b)
    """)
    assert loops.native_share == 1


@pytest.mark.parametrize(
    "patch",
    [
        "rng.random = lambda: 0.25",
        "rng = type('Mine', (random.Random,), {'random': lambda self: 0.5})(1)",
        "random.Random.random = lambda self: 0.75",
    ],
)
def test_a_patched_generator_is_obeyed(patch):
    loops = same_as_python(f"""
        import random
        def total():
            result = 0.0
            for i in range(500):
                result += rng.uniform(1, 2) + random.Random(i).uniform(0, 1)
            return result
        rng = random.Random(1)
        before = total()
        {patch}
        after = total()
        if "random" in vars(random.Random):
            del random.Random.random
    """)
    assert (loops.rounds("python"), loops.native_share) == (500, 0.5)


def test_a_stream_beside_other_roles():
    loops = same_as_python("""
        from random import Random
        one, other, best, seen, counts = Random(1), Random(2), 0.0, set(), [0] * 10
        for i in range(50_000):
            x = one.random()
            if x > best:
                best, at = x, i
            if (key := other.getrandbits(10)) not in seen:
                seen.add(key)
            counts[int(one.uniform(0, 10))] += 1
            if x > 0.99997:
                break
    """)
    assert {("one", STREAM), ("other", STREAM)} <= loops.roles
