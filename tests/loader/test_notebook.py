"""`runner.batched` in a real IPython kernel, which talks to the test over local socket files."""

import os
import sys
from textwrap import dedent

import pytest
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

SET_UP = """
    import runner, time
    from tqdm import tqdm
    from runner.coordinator.session.settings import Settings
    from runner.loader.decorating import coordinator_for

    coordinator = coordinator_for(Settings(workers=2))
    coordinator.rules = coordinator.rules._replace(eager=True)

    def in_workers():
        return sum(tally.take().in_python_batches for tally in coordinator.tallies.values())
"""
CALLEE = """
    from decimal import Decimal

    def price(n):
        time.sleep(0.01)
        print("pricing", n)
        return Decimal(n) / {divisor}
"""
LOOP = """
    @runner.batched(workers=2)
    def fill(prices, count):
        for n in tqdm(range(count)):
            prices.append(price(n))
"""


class Notebook:
    def __init__(self, manager):
        self.manager, self.client = manager, manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(timeout=60)

    def run(self, cell, interrupt_at=None):
        """The cell's output and error output, and the name of its exception."""
        shown = {"stdout": "", "stderr": "", "error": None}

        def take(message):
            nonlocal interrupt_at
            content = message["content"]
            if message["msg_type"] == "stream":
                shown[content["name"]] += content["text"]
            elif message["msg_type"] == "error":
                shown["error"] = content["ename"]
            if interrupt_at and interrupt_at in shown["stdout"]:
                interrupt_at = self.manager.interrupt_kernel()

        self.client.execute_interactive(
            dedent(cell), output_hook=take, timeout=60, stop_on_error=False
        )
        return tuple(shown.values())

    def value(self, expression):
        output, errors, error = self.run(f"print(repr({expression}))")
        assert (errors, error) == ("", None)
        return eval(output)


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nb")
    manager = KernelManager(
        transport="ipc", ip=str(folder / "s"), connection_file=str(folder / "kernel.json")
    )
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    manager._kernel_spec = KernelSpec(argv=command)
    manager.start_kernel(cwd=folder, env=os.environ | {"IPYTHONDIR": str(folder)})
    try:
        notebook = Notebook(manager)
        assert notebook.run(SET_UP) == ("", "", None)
        yield notebook
        notebook.client.stop_channels()
    finally:
        manager.shutdown_kernel(now=True)


def printed(count):
    return "".join(f"pricing {n}\n" for n in range(count))


def test_a_callee_from_another_cell_prints_in_order_under_a_moving_bar(notebook):
    notebook.run(LOOP)
    for divisor in (7, 9):  # The second time, its cell has been edited.
        notebook.run(CALLEE.format(divisor=divisor))
        output, bar, error = notebook.run("fill(prices := [], 150)")
        assert (output, error) == (printed(150), None)
        counts = {part.split("/150")[0].split()[-1] for part in bar.split("\r") if part}
        assert {"0", "150"} < counts
        assert "Warning" not in bar
        assert notebook.value(f"prices == [Decimal(n) / {divisor} for n in range(150)]")
        assert notebook.value("in_workers()") > 50


def test_an_interrupt_leaves_whole_rounds_and_the_next_cell_gets_workers_again(notebook):
    notebook.run(CALLEE.format(divisor=7))
    notebook.run(LOOP)
    output, _, error = notebook.run("fill(prices := [], 10**5)", interrupt_at="pricing 100\n")
    assert error == "KeyboardInterrupt"
    assert output == printed(notebook.value("len(prices)"))
    assert notebook.value("in_workers()") > 50
    assert notebook.run("fill([], 150)")[0] == printed(150)
    assert notebook.value("in_workers()") > 50
