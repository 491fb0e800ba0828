"""Carries out a command: starts the run, and ends it after everything the script left."""

import atexit
import os
import sys
from contextlib import suppress
from functools import partial

from runner.cli.seeding import fix_hash_seed
from runner.cli.submission import Submission, after_script, command_for_point, read_quickly
from runner.cli.tracking import PROGRESS_FILE, TrackedProgress
from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.progress import say
from runner.errors import RunnerError
from runner.isolation import freeze_own_objects, unseen
from runner.spec.job import Job
from runner.spec.loading import load_job


def carry_out(words: list[str]) -> int:
    """Returns an exit status, unless the script ends the process with an exception of its own."""
    try:
        submission = read_quickly(words) or _read_in_full(words)
        if submission is None:
            return 0
        if submission.sweep.dry_run and (submission.detach or submission.command != "submit"):
            raise RunnerError("--dry-run goes with submit, and without --detach")
        if submission.detach:
            from runner.cli.detached.sending import detach

            return detach(submission, words[1:])
        fix_hash_seed(submission)
        progress_file = os.environ.pop(PROGRESS_FILE, None)
        job = load_job(
            submission.script,
            submission.arguments,
            submission.overrides,
            submission.settings,
            submission.sweep,
        )
        job.command_for_point = partial(command_for_point, words)
        _warn_of_shared_flags(words, submission, job)
        if submission.command == "check":
            from runner.cli.check import check

            return check(submission, job, words[1:])
        if submission.command == "explain":
            job = job.sample()
        report = None if submission.report is None else _claim(submission.report, job)
        is_read = report is not None or submission.command == "explain"
        coordinator = Coordinator(job.settings, reports=is_read)
    except RunnerError as error:
        print(f"runner: {error}", file=sys.stderr)
        return 2
    # A report would lose the entries of the block's loops, and a cluster its work.
    is_alone = type(job) is Job and not (is_read or coordinator.cluster or sys.flags.inspect)
    coordinator.hooks_main_block = is_alone and not coordinator.rules.eager
    if coordinator.cluster or progress_file:
        coordinator.progress = TrackedProgress(coordinator.cluster, progress_file)
    # Handlers run last to first, and after the script's threads have ended.
    atexit.register(_finish, job, coordinator, report, os.getpid())
    if submission.command == "explain":
        _explain_at_exit(coordinator)
    freeze_own_objects()
    return job.run(coordinator)


def _explain_at_exit(coordinator: Coordinator) -> None:
    with unseen():
        from runner.cli.explain import explanation, sampler_for
        from runner.cli.printing import show
    sampler, pid = sampler_for(coordinator), os.getpid()

    @atexit.register
    def explain() -> None:
        if os.getpid() == pid:
            sampler.stop()
            with unseen():
                show(explanation(coordinator, sampler))


def _read_in_full(words: list[str]) -> Submission | None:
    from runner.cli.commands import read

    return read(words)


def _warn_of_shared_flags(words: list[str], submission: Submission, job: Job) -> None:
    """A flag that stands before the script, or again after `--`, was surely meant for runner."""
    taken = sorted({word.flag for word in after_script(words) if word.flag and word.flag != "--"})
    passed = {argument.partition("=")[0] for argument in submission.arguments}
    source = job.script.source
    if flags := [flag for flag in taken if flag not in passed and flag.encode() in source]:
        from runner.cli.clashes import flags_defined

        for flag in flags_defined(source, flags):
            say(
                f"warning: {flag} is taken by runner, and the script defines it too; "
                "put it after `--` for the script, or before the script's name for runner"
            )


def _claim(path: str, job: Job) -> str:
    from runner.cli.reports import claim_report

    return claim_report(path, job)


def _finish(job: Job, coordinator: Coordinator, report: str | None, pid: int) -> None:
    if os.getpid() != pid:
        return
    with unseen():
        try:
            if report is not None:
                from runner.cli.reports import write_report

                write_report(coordinator.report() | job.report(), report)
        finally:
            coordinator.close()
    if coordinator.forecast.has_stayed:
        with unseen():
            from runner.coordinator.session.teardown import leave_heap_to_system
        leave_heap_to_system()
    if getattr(sys, "last_type", None) is KeyboardInterrupt:
        # Python dies by SIGINT if the last text that it ran ended in Ctrl-C, and merely importing
        # a module can run some (`namedtuple` does).
        with suppress(KeyboardInterrupt):
            exec("raise KeyboardInterrupt")
