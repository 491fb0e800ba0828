"""`runner submit --detach`."""

import hashlib
import os
import re
import shlex
import socket
import tempfile

from runner.cli.detached import arrival
from runner.cli.detached.bundle import Bundle, is_relative
from runner.cli.printing import show, visible
from runner.cli.submission import Submission, words_of
from runner.coordinator.session.progress import say
from runner.errors import RunnerError
from runner.spec.job import ModuleName
from runner.workers.cluster.jobs import JobServer

_NOT_PASSED_ON = (None, "--", "-m", "--detach", "--cluster")


def detach(submission: Submission, words: list[str]) -> int:
    """`words` follow the command's name. Only the id goes to standard output."""
    if submission.command != "submit":
        raise RunnerError(f"--detach goes with submit, and not with {submission.command}")
    if submission.sweep.point is not None:
        raise RunnerError("--point runs in the foreground, so it does not go with --detach")
    bundle = Bundle(submission)
    server = JobServer(submission.settings.cluster)
    job, home = _names(bundle.script, submission.settings.checkpoint)
    for other in server.jobs():
        if other.id.startswith(f"{home}-") and not other.has_ended:
            raise RunnerError(f"the job {other.id} has this checkpoint, and is still {other.state}")
    with tempfile.TemporaryDirectory() as folder:
        archive = os.path.join(folder, "bundle.zip")
        bundle.write(archive, job, home, _command(words, bundle.script, submission.arguments))
        for line in bundle.destinations(home):
            say(visible(line))
        title = visible(shlex.join([submission.script, *submission.arguments]))
        server.start(job, title, arrival.__name__, archive, bundle.requirements)
    show([job])
    return 0


def _names(script: str, checkpoint: str | None) -> tuple[str, str]:
    """The job's id, and the name of its folder on the head.

    Jobs with the same checkpoint get the same folder, since saved batches are tied to their paths.
    """
    stem = re.findall("[A-Za-z0-9]+", os.path.splitext(os.path.basename(script))[0][:24])
    if checkpoint is None:
        return (job := "-".join([*stem, os.urandom(4).hex()])), job
    if is_relative(checkpoint):
        checkpoint = f"{socket.gethostname()}:{os.path.abspath(checkpoint)}"
    home = "-".join([*stem, hashlib.blake2b(os.fsencode(checkpoint), digest_size=4).hexdigest()])
    return f"{home}-{os.urandom(3).hex()}", home


def _command(words: list[str], script: str, arguments: list[str]) -> list[str]:
    flags = [text for w in words_of(words) if w.flag not in _NOT_PASSED_ON for text in w.typed]
    named = ["-m", script, "--"] if isinstance(script, ModuleName) else ["--", script]
    return ["submit", *flags, "--cluster", "auto", *named, *arguments]
