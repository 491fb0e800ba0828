"""Memory follows the live data, however much the rounds allocate and drop."""

import json
import os
import subprocess
import sys
import textwrap

import pytest

PROGRAMS = {
    "a row a round": """
        previous = [1] * 1000
        for step in range(ROUNDS * 10):
            current = [0] * 1000
            for j in range(1, 1000):
                current[j] = (previous[j] + previous[j - 1] + step) % 1009
            previous = current
        print(sum(previous))
    """,
    "an object a round": """
        class Point:
            def __init__(self, x):
                self.x = x
        point = Point(0)
        for step in range(ROUNDS * 3000):
            point = Point(point.x + 2)
        print(point.x)
    """,
    "a sliding window": """
        from collections import deque
        window, total = deque([0] * 50), 0
        for step in range(ROUNDS * 4000):
            window.append(step % 7)
            total += window.popleft()
        print(total, window)
    """,
    "inside one round": """
        def run(start):
            row = [start] * 500
            for step in range(ROUNDS * 10):
                row = [(x + step) % 97 for x in row]
            return sum(row)
        total = 0
        for start in range(2):
            total += run(start)
        print(total)
    """,
}


def run(command):
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    assert status == 0
    return output, usage.ru_maxrss


@pytest.mark.parametrize("name", PROGRAMS)
def test_ten_times_the_rounds_take_no_more_memory(name, tmp_path):
    script, report = tmp_path / "script.py", tmp_path / "report.json"
    script.write_text("import sys\nROUNDS = int(sys.argv[1])" + textwrap.dedent(PROGRAMS[name]))
    submit = ["-m", "runner", "submit", script, "--eager", "--workers", "1", "--report", report]
    run([*submit, "--", "1"])  # The compiler's own memory is not the subject.
    output, peak = run([*submit, "--", "600"])
    assert output == run([script, "600"])[0]
    assert run([*submit, "--", "6000"])[1] < 1.2 * peak
    rounds = [loop["rounds"] for loop in json.loads(report.read_text())["loops"]]
    assert sum(r["scalar"] + r["batched"] for r in rounds) > 100 * sum(r["python"] for r in rounds)
