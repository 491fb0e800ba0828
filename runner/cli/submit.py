"""Carries out a command: starts the run, and ends it after everything the script left."""

import atexit
import os
import sys
from contextlib import suppress

from runner.cli.submission import Submission, read_quickly
from runner.coordinator.coordinator import Coordinator
from runner.errors import RunnerError
from runner.isolation import unseen
from runner.spec.job import Job
from runner.spec.loading import load_job


def carry_out(words: list[str]) -> int:
    """Returns an exit status, unless the script ends the process with an exception of its own."""
    try:
        submission = read_quickly(words) or _read_in_full(words)
        if submission is None:
            return 0
        job = load_job(
            submission.script, submission.arguments, submission.overrides, submission.settings
        )
        if submission.command == "check":
            from runner.cli.check import check

            return check(submission, job, words[1:])
        if submission.command == "explain":
            job = job.sample()
        report = None if submission.report is None else _report_path(submission.report, job)
        coordinator = Coordinator(job.settings)
    except RunnerError as error:
        print(f"runner: {error}", file=sys.stderr)
        return 2
    # Handlers run last to first, and after the script's threads have ended.
    atexit.register(_finish, job, coordinator, report, os.getpid())
    if submission.command == "explain":
        _explain_at_exit(coordinator)
    return job.run(coordinator)


def _explain_at_exit(coordinator: Coordinator) -> None:
    with unseen():
        from runner.cli.explain import explanation
        from runner.cli.printing import show
        from runner.cli.sampling import Sampler
    sampler, pid = Sampler(), os.getpid()

    @atexit.register
    def explain() -> None:
        if os.getpid() == pid:
            sampler.stop()
            with unseen():
                show(explanation(coordinator.tallies.values(), sampler))


def _read_in_full(words: list[str]) -> Submission | None:
    from runner.cli.commands import read

    return read(words)


def _report_path(path: str, job: Job) -> str:
    """Find out now, and not after a long run, whether the report can be written."""
    if other := job.files.get(os.path.realpath(path)):
        raise RunnerError(f"the report would overwrite {other} {path}")
    try:
        open(path, "w").close()
    except OSError as error:
        raise RunnerError(_cannot_write(path, error)) from None
    return os.path.abspath(path)


def _finish(job: Job, coordinator: Coordinator, report: str | None, pid: int) -> None:
    if os.getpid() != pid:
        return
    with unseen():
        try:
            if report is not None:
                _write_report(coordinator.report() | job.report(), report)
        finally:
            coordinator.close()
    if getattr(sys, "last_type", None) is KeyboardInterrupt:
        # Python dies by SIGINT if the last text that it ran ended in Ctrl-C, and merely importing
        # a module can run some (`namedtuple` does).
        with suppress(KeyboardInterrupt):
            exec("raise KeyboardInterrupt")


def _write_report(report: dict[str, object], path: str) -> None:
    import json

    try:
        with open(path, "w", encoding="utf-8") as file:
            print(json.dumps(report, indent=2), file=file)
    except OSError as error:
        print(f"runner: {_cannot_write(path, error)}", file=sys.stderr)


def _cannot_write(path: str, error: OSError) -> str:
    return f"cannot write the report to {path}: {error.strerror}"
