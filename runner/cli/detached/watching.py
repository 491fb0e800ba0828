"""`runner status`, `runner logs` and `runner cancel`."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress

from runner.cli.detached.arrival import progress_file
from runner.cli.printing import show, visible
from runner.coordinator.session.progress import say
from runner.errors import RunnerError
from runner.workers.cluster.jobs import STOP_SECONDS, DetachedJob, JobServer, JobState

_POLL_SECONDS = 0.5


def status(address: str | None, name: str | None) -> None:
    server = JobServer(address)
    jobs = server.jobs() if name is None else [server.job(name)]
    rows = [("ID", "STATE", "STARTED", "TIME", "JOB", "PROGRESS")]
    rows += [_row(server, job) for job in jobs]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    show("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    if name is not None and jobs[0].state is JobState.FAILED:
        show(["", *jobs[0].message.splitlines()])


def logs(address: str | None, name: str, *, follow: bool) -> int:
    """The exit status is 1 if a job that was followed did not succeed."""
    # This only reads, so Ctrl-C or a closed pipe may end it as they do `tail`.
    for number in signal.SIGINT, signal.SIGPIPE:
        signal.signal(number, signal.SIG_DFL)
    server = JobServer(address)
    job, copy = server.job(name), _LogCopy(server)
    while follow and not job.has_ended:
        if job.node:
            copy.follow(job)
        time.sleep(_POLL_SECONDS)
        job = server.job(name)
    if job.node:
        copy.finish(job)
    if job.state is JobState.FAILED and job.exit_status is None:
        say("the job failed: " + "\n".join(map(visible, job.message.splitlines())))
    elif job.state is JobState.CANCELLED or not job.node:
        say(f"the job is {job.state}")
    return int(follow and job.state is not JobState.SUCCEEDED)


def cancel(address: str | None, name: str) -> None:
    server = JobServer(address)
    if (job := server.job(name)).has_ended:
        show([f"{name} had already ended: {job.state}"])
        return
    server.stop(job)
    give_up = time.monotonic() + 2 * STOP_SECONDS
    while not job.has_ended and time.monotonic() < give_up:
        time.sleep(_POLL_SECONDS)
        job = server.job(name)
    show([f"{name} {job.state if job.has_ended else 'is to be cancelled, but has not ended yet'}"])


def _row(server: JobServer, job: DetachedJob) -> tuple[str, str, str, str, str, str]:
    minutes, seconds = divmod(max(0, round((job.ended or time.time()) - job.began)), 60)
    progress = ""
    if job.state is JobState.RUNNING:
        with suppress(RunnerError):  # There is no file until a loop has left Python.
            progress = os.fsdecode(b"".join(server.read(job, progress_file(job.id))))
    return (
        job.id,
        f"{job.state} ({job.exit_status})" if job.exit_status else job.state,
        time.strftime("%Y-%m-%d %H:%M", time.localtime(job.began)),
        f"{minutes // 60}:{minutes % 60:02}:{seconds:02}",
        visible(job.title),
        visible(progress),
    )


class _LogCopy:
    """Writes each byte of a log once, although every reading of it starts from the top."""

    def __init__(self, server: JobServer) -> None:
        self._server = server
        self._lock = threading.Lock()
        self._written = 0
        self._follower: threading.Thread | None = None

    def follow(self, job: DetachedJob) -> None:
        """Ray's stream does not end with the job. If it breaks, the next call opens another."""

        def copy() -> None:
            with suppress(RunnerError):
                self._copy(job, follow=True)

        if not (self._follower and self._follower.is_alive()):
            self._follower = threading.Thread(target=copy, daemon=True)
            self._follower.start()

    def finish(self, job: DetachedJob) -> None:
        self._copy(job, follow=False)

    def _copy(self, job: DetachedJob, *, follow: bool) -> None:
        read = 0
        for chunk in self._server.read(job, job.log, follow=follow):
            with self._lock:
                if news := chunk[self._written - read :]:
                    sys.stdout.buffer.write(news)
                    sys.stdout.buffer.flush()
                    self._written += len(news)
            read += len(chunk)
