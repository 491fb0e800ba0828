"""Why a loop was not faster, as data, and the one table of the words and the advice for that."""

from enum import Enum
from typing import NamedTuple


class Why(Enum):
    """A cause, and the smallest edit that removes it. A reason's arguments fill in both."""

    def __init__(self, words: str, advice: str | None = None) -> None:
        self.words, self.advice = words, advice

    def __call__(self, *arguments: object, line: int | None = None) -> "Reason":
        return Reason(self, tuple(map(str, arguments)), line)

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        return getattr, (Why, self.name)

    IN_WORDS = "{0}"
    ADVISED = "{0}", "{1}"

    # The loop's surroundings.
    TRACED = "a debugger or a profiler is watching", "run without the debugger or the profiler"
    THREADS = (
        "the script has other threads, which might use the loop's variables",
        "run the loop before the threads start, or after they are joined",
    )
    COLLECTOR_WATCHED = (
        "the script has a callback in gc.callbacks, and kernels set off no collections"
    )
    ROUNDING = "the processor has been set to round differently, or to flush tiny floats to zero"
    ADDRESS_SPACE = "kernels reserve address space, which `ulimit -v` limits"
    UNDERFLOW = "NumPy is set to report underflow"
    FAILED = (
        "runner itself failed on this loop: {0}",
        "report it, with the `failure` that `--report` writes",
    )

    # Its source.
    UNKNOWN_SOURCE = "going through a {0} is not compiled", "wrap the iterable in list(...)"
    SHARED_SOURCE = (
        "its {0} is empty, is held elsewhere too, or draws on what is not compiled",
        "make the iterator in the loop's header, from lists, ranges or dicts",
    )

    # What the policy has measured.
    BRIEF = "compiling it by itself would not have paid; a compiled loop that calls it includes it"
    COPYING = "copying its containers would take longer than its rounds do"
    MAKING_ITEMS = "making its items takes most of its time, and a kernel cannot help"
    SLOWER = "it ran no faster outside Python, with the copying of its state counted"
    YIELDED = "its rounds run in order, and its inner loops in batches"

    # Entering and running kernels.
    CHANGING_TYPES = "its values keep changing type", "give each variable one type throughout"
    UNFIT_VALUE = (
        "a value is too large for a kernel, an array is read-only, "
        "or two generators share their state",
        "keep integers within 64 bits",
    )
    NO_ROOM = (
        "its containers do not fit in {0}",
        "raise --max-memory, or work through the data in parts",
    )
    CONFLICTS = (
        "rounds often need what the rounds just before them store",
        "write the results to a second list or array",
    )
    LARGE_EFFECTS = "the effects of a round do not fit in the memory for a batch"
    SOME_ROUNDS = "some rounds need Python: {0}"

    # State that is seen by a second way.
    READ_BY_PATH = "the loop assigns {0}, and also reads it as {1}"
    HOLDS_GLOBALS = "{0} holds the loop's globals"
    SHARED_DICT = "the loop changes {0}, and uses the same __dict__ under another name"
    SHARED_CELL = "the loop assigns {0}, and a helper reads it as {1}"
    ITERATED_DEQUE = "the loop changes {0}, which an iterator is going through"
    MAPPED_TWICE = "{0} and {1} are two maps of the same memory"
    FINALIZED = "the loop may drop an object of class {0}, which has __del__"
    WEAKLY_WATCHED = "the loop may drop an object of class {0}, which a weak reference watches"

    # Python batches.
    SOURCE_CHANGED = "the loop changes {0}, which it goes through", "go through a copy: list(...)"
    FILE_WRITTEN = (
        "a round reads {0}, which the script has open for writing",
        "close it before the loop",
    )
    LARGE_STATE = "checking all that its rounds can reach would take longer than they do"
    WORKER_LOST = "a worker could not run a batch: {0}"
    NO_FASTER = "its rounds ran no faster in workers, with sending their results counted"


class Reason(NamedTuple):
    why: Why
    arguments: tuple[str, ...] = ()
    line: int | None = None
    """Where the cause is, if that is known and is not the loop's own line."""

    def __str__(self) -> str:
        return self.why.words.format(*self.arguments)

    @property
    def advice(self) -> str | None:
        return self.why.advice and self.why.advice.format(*self.arguments)
