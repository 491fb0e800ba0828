"""One line of progress on the terminal, which keeps out of the way of all other output.

The line is drawn below the cursor, and the cursor is put back at once. So a line that the script
has half written stays as it is, and a run that is killed leaves the terminal in order.
"""

import os
import stat
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from runner.isolation import unseen

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.08
_SAMPLES_IN_RATE = 100
_BAR_WIDTH = 24

# Moving down and up scrolls if need be, so that the place saved next has a line below it.
_MAKE_ROOM = "\x1bD\x1b[A"
_ON_LINE_BELOW = "\x1b7\x1b[B\r{}\x1b[K\x1b8"


class _StatusLine:
    def __init__(self) -> None:
        self._drawn = False

    def draw(self, text: str) -> None:
        self._drawn = True
        _write(_MAKE_ROOM + _ON_LINE_BELOW.format(text))

    def wipe(self) -> None:
        if self._drawn:
            _write(_ON_LINE_BELOW.format(""))
            self._drawn = False


_line = _StatusLine()
wipe = _line.wipe
"""Take the line away before writing to the terminal during a task. An update brings it back."""


def say(message: str) -> None:
    """Tell the user something on standard error, during a task or not."""
    wipe()
    _write(f"runner: {message}\n")


class Notices:
    """Says each thing once, however often it happens."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say(message)


class Task:
    """One loop or sweep. It remembers how long it has run over all the times that it was open."""

    def __init__(self, title: str, unit: str, *, visible: bool) -> None:
        self._title = "".join(letter if letter.isprintable() else "?" for letter in title)
        self._unit = unit
        self._visible = visible
        self._total: int | None = None
        self._opened = 0.0
        self._earlier_seconds = 0.0
        self._samples: deque[tuple[float, int]] = deque(maxlen=_SAMPLES_IN_RATE)

    def update(self, *, done: int, workers: int, replays: int = 0) -> None:
        if not self._visible:
            return
        now = time.monotonic()
        if self._samples and done < self._samples[-1][1]:
            self._samples.clear()
        if self._samples and now - self._samples[-1][0] < _REDRAW_SECONDS:
            return
        self._samples.append((now, done))
        if self._earlier_seconds + now - self._opened >= _QUIET_SECONDS and _in_foreground():
            figures = [*self._pace(), _counted(workers, "worker")]
            if replays:
                figures.append(_counted(replays, "replay"))
            with unseen():
                _line.draw(_render(self._title, done, self._total, ", ".join(figures)))

    @contextmanager
    def opened(self, total: int | None) -> Iterator["Task"]:
        self._total, self._opened = total, time.monotonic()
        try:
            yield self
        finally:
            self._earlier_seconds += time.monotonic() - self._opened
            wipe()

    def _pace(self) -> Iterator[str]:
        (then, before), (now, done) = self._samples[0], self._samples[-1]
        of_total = "" if self._total is None else f"/{_short(self._total)}"
        yield f"{_short(done)}{of_total} {self._unit}"
        if done > before:
            rate = (done - before) / (now - then)
            yield f"{_short(rate)}/s"
            if self._total is not None:
                minutes, seconds = divmod(max(0, round((self._total - done) / rate)), 60)
                yield f"{minutes // 60}:{minutes % 60:02}:{seconds:02} left"


class Progress:
    """Shows tasks that have run for a second, if standard error is a terminal."""

    def __init__(self, *, visible: bool = True) -> None:
        self._visible = visible and _has_terminal_to_itself()
        self._tasks: dict[str, Task] = {}

    @contextmanager
    def task(self, title: str, total: int | None, unit: str = "rounds") -> Iterator[Task]:
        """Show a task, while the script prints nothing. The same title continues the same task."""
        if title not in self._tasks:
            self._tasks[title] = Task(title, unit, visible=self._visible)
        with self._tasks[title].opened(total) as task:
            yield task


def _has_terminal_to_itself() -> bool:
    """A program that reads our output, such as `tee` or `less`, may write there at any time."""
    try:
        piped = stat.S_ISFIFO(os.fstat(1).st_mode)
    except OSError:
        return False
    return os.isatty(2) and not piped and os.environ.get("TERM", "dumb") != "dumb"


def _in_foreground() -> bool:
    try:
        return os.tcgetpgrp(2) == os.getpgrp()
    except OSError:
        return False


def _render(title: str, done: int, total: int | None, figures: str) -> str:
    from rich.console import Console
    from rich.progress_bar import ProgressBar
    from rich.text import Text

    # The last column stays empty, since some terminals wrap as soon as it is written.
    width = (os.get_terminal_size(2).columns or 80) - 1
    console = Console(file=sys.__stderr__, width=width, force_terminal=True)
    line = Text.assemble((title, "bold"), " ")
    room = min(_BAR_WIDTH, width - line.cell_len - len(figures) - 1)
    if total and room > 0:
        bar = console.render(ProgressBar(total, done, width=room))
        drawn = Text.assemble(*((part.text, part.style or "") for part in bar))
        drawn.align("left", room)
        line += drawn + " "
    line += figures
    line.truncate(width, overflow="crop")
    with console.capture() as capture:
        console.print(line, end="", soft_wrap=True)
    return capture.get()


def _short(number: float) -> str:
    for scale, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M")):
        if number >= scale:
            return f"{number / scale:.1f}{suffix}"
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _write(text: str) -> None:
    """Write to descriptor 2, since `sys.stderr` may be replaced or hold half a line."""
    with suppress(OSError):
        os.write(2, text.encode(sys.getfilesystemencoding(), "backslashreplace"))
