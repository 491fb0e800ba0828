"""What makes a worker differ from its client."""

import math
from pathlib import Path

import pytest

import runner
from runner.workers.cluster.fingerprint import differences, fingerprint


@pytest.mark.parametrize("name", ["exp", "log", "pow", "sin", "atan2", "erf", "log1p"])
def test_a_rare_last_bit_in_libm_is_named(name: str, monkeypatch: pytest.MonkeyPatch) -> None:
    ours, exact = fingerprint(), getattr(math, name)

    def sloppy(*arguments: float) -> float:
        result: float = exact(*arguments)
        return math.nextafter(result, 0) if hash(arguments) % 499 == 0 else result

    monkeypatch.setattr(math, name, sloppy)
    (found,) = differences(ours, fingerprint())
    assert found.startswith(f"its libm {name} digest is ")


def test_the_source_counts_but_not_its_place(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    def installed(place: str, source: str) -> dict[str, str]:
        (tmp_path / place / "ops").mkdir(parents=True)
        (tmp_path / place / "ops" / "table.py").write_text(source)
        monkeypatch.setattr(runner, "__file__", str(tmp_path / place / "__init__.py"))
        return fingerprint()

    ours = installed("here", "x = 1")
    assert differences(ours, installed("there", "x = 1")) == []
    (found,) = differences(ours, installed("edited", "x = 2"))
    assert "runner source digest" in found


def test_another_python_is_named() -> None:
    ours = fingerprint()
    found = differences(ours, ours | {"Python version": "3.9"})
    assert found == [f"its Python version is 3.9, not {ours['Python version']}"]
