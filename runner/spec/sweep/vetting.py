"""Decides whether a point that ran on a node read what it would have read here."""

from runner.coordinator.session.progress import say
from runner.spec.sweep.messages import Answer
from runner.spec.sweep.reads import (
    MISSING,
    Read,
    Subject,
    Surroundings,
    describes_session,
    in_words,
)


class Vetting:
    def __init__(self, home: Surroundings, *, names_variables: bool, needs_written: bool) -> None:
        """`names_variables` is whether the spec has `env`.

        `needs_written` is whether the files that a point writes are among its results.
        """
        self._needs_written = needs_written
        self._home = home
        self._names_variables = names_variables
        self._said: set[tuple[bool, Subject]] = set()

    def accept(self, answer: Answer) -> Answer | None:
        """The answer with its record in this machine's terms, or None if it must be run here."""
        if not answer.from_node:
            return answer
        if answer.record is None:  # Its process ended without saying what it had read.
            return answer if answer.failure else None
        record = [
            p for p in answer.record if self._needs_written or p[0].subject != Subject.WRITTEN
        ]
        here = {read: self._home.state(read) for read, _ in record}
        unlike = {
            read: state
            for read, state in record
            if state != here[read] and read.subject is not Subject.PLACE
        }
        if lacking := [read for read in unlike if not self._is_nodes_own(read, unlike[read])]:
            if self._is_news(lacking, accepted=False):
                say(
                    f"{_trouble(lacking)}, so such points run here; "
                    f"to keep them on the cluster, {_advice(lacking)}"
                )
            return None
        if self._is_news(list(unlike), accepted=True):
            say(f"a point reads {in_words(unlike)} as its node has it, which is not as it is here")
        return answer._replace(record=frozenset(here.items()))

    def _is_nodes_own(self, read: Read, state: str) -> bool:
        """Whether this machine has nothing that the point should have got in its place."""
        if read.subject is Subject.WRITTEN:
            return False
        if read.subject is Subject.ENVIRONMENT:
            return self._names_variables
        if read.subject is Subject.VARIABLE and describes_session(read.name) and state != MISSING:
            return True
        return self._home.state(read) == MISSING

    def _is_news(self, reads: list[Read], *, accepted: bool) -> bool:
        """Each kind of difference is reported once, since every point may read another file."""
        news = {(accepted, read.subject) for read in reads} - self._said
        self._said |= news
        return bool(news)


def _trouble(reads: list[Read]) -> str:
    if lacking := [read for read in reads if read.subject is not Subject.WRITTEN]:
        return f"a point reads {in_words(lacking)}, which its node lacks or has otherwise"
    return f"a point leaves {in_words(reads)} on its node"


def _advice(reads: list[Read]) -> str:
    steps = set()
    for read in reads:
        if read.subject is Subject.WRITTEN:
            steps.add("print their results, or write them to a shared disk")
        elif read.is_path:
            steps.add("list the files under `files` and find them by relative paths")
        elif read.subject is Subject.MODULE:
            steps.add("install the same modules on the nodes")
        else:
            steps.add("list the variables that they need under `env`")
    return ", and ".join(sorted(steps))
