"""Single draws from NumPy's generators: NumPy's stream, and its state afterwards."""

from tests.harness import same_as_python


def test_generator_draws_in_order():
    loops = same_as_python("""
        import numpy as np
        rng, out, tails = np.random.default_rng(4), [], []
        for i in range(4000):
            for _ in range(100):
                if abs(z := rng.standard_normal()) > 3.5:
                    tails.append(z)
            floats = rng.random(), rng.normal(i, scale=0.3), rng.uniform(-1, i)
            small = rng.integers(i % 5 + 1), rng.integers(-5, 3 * 10**9), rng.integers(2**32)
            out.append((*floats, *small, rng.integers(-(2**61), 2**62), rng.normal(0, 3990 - i)))
    """)
    assert loops.native_share > 0.99


def test_generator_is_run_ahead_and_left_as_numpy_leaves_it():
    loops = same_as_python("""
        import math
        import numpy as np
        rng, total = np.random.default_rng(1), 0.0
        for i in range(5001):
            x = rng.random() + rng.integers(6)
            for _ in range(9):
                x = math.cos(x)
            total += x
        state = rng.bit_generator.state
    """)
    assert ("rng", "random stream") in loops.roles


def test_the_functions_of_numpy_random():
    loops = same_as_python("""
        import numpy as np
        np.random.seed(7)
        out, tail = [], 0
        for i in range(1001):
            floats = np.random.randn(), np.random.normal(2, i), np.random.uniform(1, 4)
            out.append((*floats, np.random.randint(i + 1), np.random.standard_normal()))
        for _ in range(20_000):
            tail += np.random.rand() > np.random.random()
        state = [np.asarray(part).tolist() for part in np.random.get_state()]
    """)
    assert loops.native_share > 0.99
    assert loops[8]["batches"]["merged"]


def test_generators_that_cannot_be_mirrored_stay_in_python():
    loops = same_as_python(
        """
        import numpy as np
        one = np.random.default_rng(1)
        twin = np.random.Generator(one.bit_generator)
        other = np.random.Generator(np.random.SFC64(1))
        total = 0.0
        for _ in range(300):
            total += one.random() - twin.random()
        for _ in range(300):
            total += other.random()
    """,
        native=False,
    )
    assert "the generator other" in loops.reasons
