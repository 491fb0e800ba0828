"""Shows what points print and how they fail: in the order of the grid, or as it happens."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress

from runner.coordinator.session.progress import say, wipe
from runner.spec.axes import as_word
from runner.spec.grid import Grid
from runner.spec.sweep.ledger import Ledger
from runner.spec.sweep.messages import Answer
from runner.spec.sweep.pools import Overheard

_LAST_LINES = 20


class Showing:
    def __init__(
        self, grid: Grid, command_for_point: Callable[[int], str], *, echoes: bool, follows: bool
    ) -> None:
        """`echoes` is whether a point's output is printed once it has ended."""
        self._grid = grid
        self._command_for_point = command_for_point
        self._echoes, self._follows = echoes, follows
        self._shown = 0
        self._last_failure = ""
        self._followed: dict[tuple[int, int], tuple[int, bytes]] = {}
        """For a running point's stream, how much has come, and the last line if it has no end."""
        self.failures_in_a_row = 0
        """Among the last points that were shown."""

    def overhear(self, news: Overheard) -> None:
        if self._follows:
            rest = self._followed[news.place, news.stream][1] if news.offset else b""
            lines = (rest + news.content).splitlines(keepends=True)
            rest = b"" if lines[-1].endswith(b"\n") else lines.pop()
            self._followed[news.place, news.stream] = news.offset + len(news.content), rest
            self._label(news.place, news.stream, lines)

    def ended(self, place: int, answer: Answer) -> None:
        if self._follows:
            for stream, printed in enumerate((answer.stdout, answer.stderr), 1):
                count, rest = self._followed.pop((place, stream), (0, b""))
                self._label(place, stream, (rest + printed[count:]).splitlines())
            if answer.failure:
                self._tell_of_failure(place, answer)

    def show_next(self, ledger: Ledger) -> bool:
        """Print the next point's output, if that point has ended."""
        if not ledger.has_ended(place := self._shown):
            return False
        self._show(place, ledger)
        self.failures_in_a_row = 0 if ledger.is_finished(place) else self.failures_in_a_row + 1
        self._shown += 1
        return True

    def show_waiting_failures(self, ledger: Ledger) -> None:
        """Those behind a point that will now never end."""
        for place in range(self._shown, self._grid.size):
            if ledger.has_ended(place) and not ledger.is_finished(place):
                self._show(place, ledger)

    def _show(self, place: int, ledger: Ledger) -> None:
        if not self._follows:
            answer = ledger.answer(place)
            if self._echoes:
                _write(1, answer.stdout)
                _write(2, answer.stderr)
            if answer.failure:
                self._tell_of_failure(place, answer)

    def _tell_of_failure(self, place: int, answer: Answer) -> None:
        text = str(answer.failure)
        if not (self._echoes or self._follows):
            printed = (answer.stderr or answer.stdout).decode(errors="replace")
            text = "\n".join([*printed.splitlines()[-_LAST_LINES:], text])
            is_repeat, self._last_failure = text == self._last_failure, text
            if is_repeat:
                say(f"{self._grid.describe(place)} failed in the same way")
                return
        say(f"{self._grid.describe(place)} failed:\n{text}")
        say(f"to run it alone, where breakpoint() works: {self._command_for_point(place + 1)}")

    def _label(self, place: int, stream: int, lines: list[bytes]) -> None:
        values = " ".join(f"{k}={as_word(v)}" for k, v in self._grid.point(place).items())
        label = f"[{values if values.isprintable() else ascii(values)}] ".encode()
        _write(stream, b"".join(label + line.rstrip(b"\r\n") + b"\n" for line in lines))


def print_lines(lines: Iterable[str]) -> None:
    """A reader such as `head` may leave early."""
    with suppress(BrokenPipeError), open(1, "w", errors="backslashreplace", closefd=False) as file:
        file.writelines(f"{line}\n" for line in lines)


def _write(stream: int, printed: bytes) -> None:
    if printed:
        wipe()
        file = (sys.stdout if stream == 1 else sys.stderr).buffer
        file.write(printed)
        file.flush()
