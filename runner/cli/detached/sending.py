"""`runner submit --detach`."""

import os
import re
import shlex
import tempfile

from runner.cli.detached import arrival
from runner.cli.detached.bundle import Bundle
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
    bundle = Bundle(submission)
    server = JobServer(submission.settings.cluster)
    job = _new_id(bundle.script)
    with tempfile.TemporaryDirectory() as folder:
        archive = os.path.join(folder, "bundle.zip")
        bundle.write(archive, job, _command(words, bundle.script, submission.arguments))
        for line in bundle.destinations(job):
            say(visible(line))
        title = shlex.join([submission.script, *submission.arguments])
        server.start(job, title, arrival.__name__, archive, bundle.requirements)
    show([job])
    return 0


def _new_id(script: str) -> str:
    stem = os.path.splitext(os.path.basename(script))[0]
    return "-".join([*re.findall("[A-Za-z0-9]+", stem[:24]), os.urandom(4).hex()])


def _command(words: list[str], script: str, arguments: list[str]) -> list[str]:
    flags = [text for w in words_of(words) if w.flag not in _NOT_PASSED_ON for text in w.typed]
    named = ["-m", script, "--"] if isinstance(script, ModuleName) else ["--", script]
    return ["submit", *flags, "--cluster", "auto", *named, *arguments]
