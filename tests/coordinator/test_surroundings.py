"""What comes from outside a loop: signals, and a limit on address space."""

import faulthandler
import os
import resource
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from runner.coordinator.executors.kernels.compiled import CompiledLoop
from runner.coordinator.session.signals import held_signals
from runner.planner import planning
from tests.harness import same_as_python, under_runner

SPIN = """
    import signal
    def handle(number, frame):
        global stop
        stop = True
        {more}
    stop, x = False, 1
    signal.signal(signal.SIGVTALRM, handle)
    signal.setitimer(signal.ITIMER_VIRTUAL, {seconds})
    while not stop:
        x = (x * 5 + 1) % 1009
"""


@pytest.fixture(autouse=True)
def _handler_is_put_back():
    yield
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)


def test_any_signal_with_a_handler_can_end_a_loop():
    outcome, _ = under_runner(SPIN.format(more="", seconds=0.5))
    assert (outcome.variables["stop"], outcome.error) == ("True", None)


@pytest.mark.parametrize("more", ["", "raise TimeoutError"])
def test_a_handler_is_heeded_while_a_loop_is_planned(monkeypatch, more):
    def make_plan(*arguments, real=planning.make_plan):
        signal.raise_signal(signal.SIGVTALRM)
        return real(*arguments)

    monkeypatch.setattr(planning, "make_plan", make_plan)
    outcome, _ = under_runner(SPIN.format(more=more, seconds=0))
    assert outcome.variables["stop"] == "True"
    assert bool(outcome.error) == bool(more)


def test_a_signal_ends_the_wait_for_the_compiler(monkeypatch):
    def never(compiled, kernel_set):
        signal.raise_signal(signal.SIGVTALRM)
        return SimpleNamespace(wait=lambda seconds=0: False)

    monkeypatch.setattr(CompiledLoop, "kernels", never)
    outcome, _ = under_runner(SPIN.format(more="raise TimeoutError", seconds=0))
    assert outcome.error[0] == "TimeoutError()"


def test_a_held_signal_wakes_an_event_loop_once():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.signal(signal.SIGVTALRM, lambda number, frame: None)
    before = signal.set_wakeup_fd(writer)
    with held_signals():
        signal.raise_signal(signal.SIGVTALRM)
    signal.set_wakeup_fd(before)
    os.close(writer)
    with open(reader, "rb") as woken:
        assert list(woken.read()) == [signal.SIGVTALRM]


def test_a_handler_written_in_c_stays_in_place(tmp_path):
    came = []
    signal.signal(signal.SIGVTALRM, lambda number, frame: came.append(number))
    with (tmp_path / "stacks").open("w") as file:
        faulthandler.register(signal.SIGVTALRM, file, chain=True)
        with held_signals():
            signal.raise_signal(signal.SIGVTALRM)
            assert not came
        signal.raise_signal(signal.SIGVTALRM)
        faulthandler.unregister(signal.SIGVTALRM)
    assert len(came) == (tmp_path / "stacks").read_text().count("Current thread") == 2


def test_a_limit_on_address_space_leaves_loops_to_python(monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda which: (2**31, 2**31))
    loops = same_as_python("t = 0\nfor i in range(99):\n    t += i", native=False)
    assert "ulimit -v" in loops.reasons


def test_batches_run_within_a_limit_on_data(tmp_path):
    script = "t = 0\nfor i in range(9000):\n    t += i\nprint(t)"
    (tmp_path / "main.py").write_text(script)
    done = subprocess.run(
        [sys.executable, "-m", "runner", "explain", "--eager", "--workers", "2", "main.py"],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31)),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.stdout.startswith("40495500\n")
    assert "9,000 batched" in done.stdout
