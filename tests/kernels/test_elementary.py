"""Functions that lanes work out without libm have its bits. `make fuzz` tries many more."""

import math
import os

import numpy as np
import pytest

from runner.kernels import elementary
from tests.harness import outcome_of, under_runner

COUNT = 500 * int(os.environ.get("RUNNER_FUZZ_PROGRAMS", "100"))
SOURCE = """
import math
import numpy as np
def main(xs):
    out = np.zeros(len(xs))
    for i in range(len(xs)):
        x = float(xs[i])
        out[i] = {call}
    return out
np.save({results!r}, main(np.load({arguments!r})))
"""


def around(stream, centres):
    """At every distance from them, down to the last place."""
    distances = stream.normal(size=COUNT) * 2.0 ** stream.integers(-55, 0, COUNT)
    return stream.choice(centres, COUNT) * (1 + distances)


def for_exp(stream):
    edges = np.arange(-2149, 2040) * math.log(2) / 2
    return stream.uniform(-1, 1, COUNT), stream.uniform(-760, 709, COUNT), around(stream, edges)


def for_log(stream):
    any_size = stream.integers(1, 0x7FF << 52, COUNT).view(float)
    return stream.uniform(1e-9, 3, COUNT), any_size, abs(around(stream, 2 ** np.arange(-4, 4, 0.5)))


def for_waves(stream):
    edges = np.concatenate([np.arange(-16, 16), stream.integers(2**17, size=32)]) * math.pi / 4
    sizes = stream.normal(size=COUNT) * 2.0 ** stream.integers(-40, 40, COUNT)
    return stream.uniform(-7, 7, COUNT), sizes, around(stream, edges)


def for_powers(stream):
    sizes = stream.normal(size=COUNT) * 2.0 ** stream.integers(-400, 200, COUNT)
    return stream.uniform(-9, 9, COUNT), sizes, around(stream, [1.0, 2.0]), [0.0, -0.0]


CALLS = {
    "math.exp(min(x, 709.0))": for_exp,
    "math.log(x)": for_log,
    "math.sin(x)": for_waves,
    "math.cos(x)": for_waves,
    "(abs(x) if x else x) ** 0.5": for_powers,
    **dict.fromkeys(("x ** 2", "x ** 3", "x ** 4"), for_powers),
}


@pytest.mark.parametrize("call", CALLS)
def test_bits(call, tmp_path, monkeypatch, compiles_here):
    used, estimated = [], elementary.estimated
    monkeypatch.setattr(elementary, "estimated", lambda *a: used.append(a) or estimated(*a))
    paths = {name: str(tmp_path / f"{name}.npy") for name in ("arguments", "results")}
    np.save(paths["arguments"], np.concatenate(CALLS[call](np.random.default_rng(1))))
    source = SOURCE.format(call=call, **paths)
    assert outcome_of(compile(source, "program.py", "exec")).error is None
    expected = np.load(paths["results"]).view(int)
    assert under_runner(source, lanes=16)[1].native_share == 1
    assert np.array_equal(np.load(paths["results"]).view(int), expected)
    assert bool(used) == elementary.can_estimate(call[5:8])
