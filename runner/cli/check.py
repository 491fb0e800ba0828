"""Carries out `runner check`: runs a job in CPython and with runner, and compares the two."""

import hashlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, zip_longest
from time import perf_counter
from typing import NamedTuple

import runner
from runner.cli.printing import show
from runner.cli.reports import check_report
from runner.cli.submission import Submission
from runner.spec.job import Job, ModuleName

_SUBMIT = [sys.executable, os.path.join(runner.__path__[0], "__main__.py"), "submit"]
_WIDEST_LINE = 200
_CHUNK = 2**16


class _TimedRun(NamedTuple):
    seconds: float
    results: dict[str, list[bytes]]
    """The lines of everything that is compared, by its name."""


def check(submission: Submission, job: Job, words: list[str]) -> int:
    """`words` are the command's, after its name. Returns 0 if the two runs did the same."""
    if submission.report is not None:
        check_report(submission.report, job)
    how = "-m" if isinstance(submission.script, ModuleName) else "--"
    plain = [sys.executable, how, submission.script, *submission.arguments]
    if len(job.files) > 1 or job.settings.max_rounds is not None:  # a spec, or a budget
        plain = [*_SUBMIT, "--plain", *words]
    bench = _Bench(job)
    anew = ["--rerun"] if "sweep" in job.report() else []  # Stored points would prove nothing.
    python, batched = bench.run(plain), bench.run([*_SUBMIT, *anew, *words])
    lines = [f"python  {python.seconds:8.2f} s", f"runner  {batched.seconds:8.2f} s"]
    differences = list(_differences(python, batched))
    if not differences:
        *others, last = python.results
        lines.append(f"speedup {python.seconds / batched.seconds:8.2f}x")
        lines.append(f"The same {', '.join(others)} and {last}.")
        if (status := python.results["exit status"][0].decode()) != "0":
            errors = python.results["standard error"]
            lines += [f"Both ended with status {status}.", *map(_quoted, errors[-1:])]
    elif bench.run(plain).results != python.results:
        lines += [
            *differences,
            "Two runs in Python differ too: seed the script, and print no times.",
        ]
    else:
        lines += differences
    show(lines)
    return 1 if differences else 0


class _Bench:
    """Gives every run the same input, and the same order of strings in sets."""

    def __init__(self, job: Job) -> None:
        self._outputs = {
            file: role for file, role in job.files.items() if role.startswith("outputs.")
        }
        self._environment = {"PYTHONHASHSEED": str(os.getpid()), **os.environ}
        self._input: list[bytes] = []
        self._reading = threading.Lock()

    def run(self, command: list[str]) -> _TimedRun:
        reader, writer = os.pipe()
        threading.Thread(target=self._feed, args=[writer], daemon=True).start()
        began = perf_counter()
        done = subprocess.run(command, stdin=reader, capture_output=True, env=self._environment)
        seconds = perf_counter() - began
        os.close(reader)
        errors = done.stderr.splitlines(keepends=True)
        results = {
            "standard output": done.stdout.splitlines(keepends=True),
            "standard error": [line for line in errors if not line.startswith(b"runner: ")],
            "exit status": [str(done.returncode).encode()],
        }
        for path, role in self._outputs.items():
            with suppress(FileNotFoundError), open(path, "rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
                results.setdefault(role, []).append(f"SHA-256 {digest}".encode())
        return _TimedRun(seconds, results)

    def _feed(self, pipe: int) -> None:
        """Standard input is read only as the first run consumes it, since it may never end."""
        with suppress(OSError), open(pipe, "wb") as file:
            for number in count():
                if number == len(self._input):
                    with self._reading:
                        if number == len(self._input):
                            self._input.append(os.read(0, _CHUNK))
                if not file.write(self._input[number]):
                    return
                file.flush()


def _differences(python: _TimedRun, batched: _TimedRun) -> Iterator[str]:
    for name in python.results | batched.results:
        pairs = zip_longest(python.results.get(name, ()), batched.results.get(name, ()))
        for number, (expected, got) in enumerate(pairs, 1):
            if expected != got:
                yield f"DIFFERENT {name}" + (f", line {number}" if "standard" in name else "")
                yield f"  python: {_quoted(expected)}"
                yield f"  runner: {_quoted(got)}"
                break


def _quoted(line: bytes | None) -> str:
    if line is None:
        return "(nothing)"
    return line.decode(errors="backslashreplace").removesuffix("\n")[:_WIDEST_LINE]
