"""Progress shows on a terminal, leaves the screen as it found it, and is silent elsewhere."""

import os
import pty
import re
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress

import pytest

# The clock is the test's own: each update comes a quarter of a second after the last.
PROGRAM = """
import fcntl, sys, termios, time
from contextlib import suppress
from runner.coordinator.session.progress import Progress, say

with suppress(OSError):
    fcntl.ioctl(2, termios.TIOCSCTTY, 0)
now = done = 0
time.monotonic = lambda: now
progress = Progress()
print("half a ", end="", flush=True)
for opening in range(int(sys.argv[1])):
    with progress.task("[red]a.py:3\\x1b", 10_000) as task:
        for _ in range(2):
            now, done = now + 0.25, done + 1000
            task.update(done=done, workers=2, replays=opening)
        if opening == 3:
            say("a warning")
print("line", "rich" in sys.modules)
"""


def on_terminal(openings, stdout=None, term="xterm"):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", PROGRAM, str(openings)]
    environment = os.environ | {"TERM": term}
    written = b""
    with subprocess.Popen(
        command, stdout=stdout or theirs, stderr=theirs, env=environment, start_new_session=True
    ):
        os.close(theirs)
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                written += chunk
    return written.decode()


def screen(written):
    """The lines that a terminal is left with."""
    lines, row, column, saved = defaultdict(str), 0, 0, None
    for code in re.findall(r"\x1b\[[\d;]*\w|\x1b.|.", written, re.DOTALL):
        match code:
            case "\r":
                column = 0
            case "\n" | "\x1bD" | "\x1b[B":
                row += 1
            case "\x1b[A":
                row -= 1
            case "\x1b7":
                saved = row, column
            case "\x1b8":
                row, column = saved
            case "\x1b[K":
                lines[row] = lines[row][:column]
            case _ if len(code) == 1:
                lines[row] = lines[row][:column].ljust(column) + code + lines[row][column + 1 :]
                column += 1
    return [line for _, line in sorted(lines.items()) if line]


def test_a_task_that_is_opened_again_adds_up_and_then_vanishes():
    written = on_terminal(3)
    assert "[red]a.py:3?" in written
    assert "6,000/10,000 rounds, 4,000/s, 0:00:01 left, 2 workers, 2 replays" in written
    assert screen(written) == ["half a line True"]


def test_a_warning_during_a_task_leaves_no_progress_behind():
    assert screen(on_terminal(4)) == ["half a runner: a warning", "line True"]


@pytest.mark.parametrize(("openings", "term"), [(1, "xterm"), (3, "dumb")])
def test_a_short_task_or_a_dumb_terminal_gets_nothing(openings, term):
    assert on_terminal(openings, term=term) == "half a line False\r\n"


def test_nothing_is_drawn_when_another_program_reads_the_output():
    assert on_terminal(3, stdout=subprocess.PIPE) == ""


def test_it_is_silent_when_piped():
    done = subprocess.run([sys.executable, "-c", PROGRAM, "3"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("half a line False\n", "")
