"""Why a loop was not faster, as data, and the one table of the words and the advice for that."""

from enum import Enum, unique
from typing import NamedTuple

_MOVE_OUT = "move that out of the loop, or under an `if` that few rounds take"
_ONE_TYPE = "give each variable one type throughout"
_FROM_ITEM = "work `{1}` out from the round's own item, if it can be, as a count can"
_INTO_FUNCTION = "move the loop into a function, whose variables end with it"


@unique
class Why(Enum):
    """A cause, and the smallest edit that removes it. A reason's arguments fill in both."""

    def __init__(self, words: str, advice: str | None = None) -> None:
        self.words, self.advice = words, advice

    def __call__(
        self, *arguments: object, line: int | None = None, trust: str | None = None
    ) -> "Reason":
        return Reason(self, tuple(map(str, arguments)), line, trust=trust)

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        return getattr, (Why, self.name)

    # Loops that cannot be hooked.
    DEEP_FILE = (
        "the file is nested too deeply for any of its loops to be hooked",
        "move its deepest statements into a function",
    )
    CLASS_BODY = "the loop is directly in a class body", "move it into a function"
    NUMBA = (
        "the file imports numba, which needs its functions as they were written",
        "move the functions that use numba to a module of their own",
    )
    ASYNC_FOR = "it is an `async for`"
    SUSPENDS = "the {0} contains `yield` or `await`", "build a list in place of yielding"
    TWOFOLD_NAME = "`{0}` is both nonlocal and a comprehension's variable", "rename one"
    PRIVATE_NAME = "the loop uses the class-private name `{0}`", "give it one leading underscore"
    ELSE_JUMPS = (
        "the loop's `else` clause has a `break` or `continue` for the loop around it",
        "set a flag in the clause, and jump after the loop",
    )
    COMPREHENSION = "the comprehension {0}", "write it as a `for` statement"
    READ_AFTER_ROUND = (
        "a lambda or a generator may read `{0}` after its round",
        "write the comprehension as a `for` statement",
    )

    # The loop's surroundings.
    TRACED = "a debugger or a profiler is watching", "run without the debugger or the profiler"
    THREADS = (
        "the script has other threads, and {0} might use the loop's variables",
        "run the loop before the threads start, or after they are joined",
    )
    ON_OTHER_THREAD = (
        "it runs on one of the script's other threads",
        "run it on the main thread, unless its time goes into waiting",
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

    # Code that no kernel can run.
    CONSTRUCT = "{0} is not compiled", _MOVE_OUT
    OPERANDS = "{0} of {1} is not compiled", _MOVE_OUT
    ARGUMENTS = "{0} is not compiled with these {1}", "call it in its usual form"
    NOT_CONSTANT = "{0} is compiled only for a constant {1}", "write the number out"
    CALL = (
        "calling {0} is not compiled",
        "move the call of {0} out of the loop, or write it in Python",
    )
    OUTPUT = (
        "calling {0} is not compiled",
        "collect the values in a list, and print after the loop",
    )
    FORMATTING = "{0} is not compiled", "collect the values, and format them after the loop"
    HANDLER = "{0} is not compiled", "put the `try` or `with` around the loop, or test with `if`"
    GENERATOR = "{0} is a generator or a coroutine", "build a list in place of yielding"
    RECURSION = "{0} calls itself, and {1}", "keep the pending work in a list, and loop over that"
    HELPER_READS = "a helper reads {0}, which the loop assigns", "pass {0} as an argument"
    HELPER_ASSIGNS = (
        "a helper assigns {0}, which is not its own",
        "pass {0} as an argument, and return its new value",
    )
    RAISES = "an exception is raised"
    MISMATCH = "the arguments do not fit {0}"
    ONE_ROUND = "no round is followed by another"
    LARGE_BODY = "the body is too large: {0}", "split the loop into several smaller ones"
    DEEP_BODY = "it is nested too deeply", "split the loop into several smaller ones"

    # Values that no kernel can hold.
    FOREIGN_TYPE = (
        "{0} is of type {1}, which kernels cannot hold",
        "copy what the loop needs from the {1} into numbers or lists",
    )
    FOREIGN_FORM = "{0} is {1}", "copy what the loop needs from it into numbers or lists"
    LONG_CHAIN = "{0} leads to a long chain of objects", "keep the objects in a list"
    FACTORY = (
        "the default of {0} is made by a function",
        "use defaultdict(int), (float), (list) or (set)",
    )
    PATCHED = "{0} has been replaced, or is not the usual one"
    WIDE_INTEGER = "{0} needs more than {1} bits", "keep integers within {1} bits"
    NO_VALUE = "{0} has no plain value when it is read", "give it a value before the loop"
    EMPTY = "{0} is empty when the loop begins, and is read", "give it an item before the loop"
    MIXED = "{0} may be {1} or {2}", _ONE_TYPE
    UNSETTLED = "the types of its variables do not settle", _ONE_TYPE
    STORED = "{0} is kept in {1}", "use it where it is made, or wrap an iterator in list(...)"
    MIXED_AFTERWARDS = "{0} may be {1} or {2}, and may be read after the round", _INTO_FUNCTION
    READ_AFTERWARDS = "{0} is {1}, and may be read after the round", _INTO_FUNCTION
    ORDER_LOST = "{0} outlives the round, and its order would be lost", _INTO_FUNCTION
    ITERATED = "the loop goes through {0}, and {1}", "go through a copy: list(...)"
    RUNS_AHEAD = (
        "the generator expression changes {0}, and may not be run to its end",
        "make it a list comprehension",
    )

    # Rounds that managed code gives up on.
    NEAR_LIMIT = "calls come near the limit of recursion", "raise it with sys.setrecursionlimit"
    IDENTITY = (
        "the result depends on which object a number, a string or a new instance is",
        "compare with `==`, and use no NaN, `id` or `hash` there",
    )
    ITERATOR_STATE = "an iterator is used after its container has changed, or after it has ended"
    OWN_OBJECTS = "the loop can reach runner's own objects, as through `gc.get_objects()`"
    WATCHED_OBJECT = (
        "the loop can reach {0} with `__del__`, a weak reference or a shared `__dict__`"
    )
    ENTANGLED = "a round uses what an earlier one has changed, or what it has already handed over"
    SHARES_STATE = "its rounds change {0} that they share"
    OUTDATED = "{0}"
    CANNOT_RETURN = "{0} outlives its round, and cannot be given to Python", _INTO_FUNCTION

    # Kernels that run in order.
    WAITS = "each round waits for what earlier ones leave in {0}"
    MOSTLY_IN_ORDER = "most of each round must run in order"

    # What the policy has measured.
    BRIEF = "compiling it by itself would not have paid; a compiled loop that calls it includes it"
    COPYING = "copying its containers would take longer than its rounds do"
    MAKING_ITEMS = "making its items takes most of its time, and a kernel cannot help"
    SLOWER = "it ran no faster outside Python, with the copying of its state counted"
    MAKES_OBJECTS = "its rounds run in order and make objects, which managed code hands back faster"
    YIELDED = "its rounds run in order, and its inner loops in batches"

    # Entering and running kernels.
    CHANGING_TYPES = "its values keep changing type", _ONE_TYPE
    UNFIT_VALUE = (
        "a value is too large for a kernel, an array is read-only, "
        "or two generators share their state",
        "keep integers within 64 bits",
    )
    NO_ROOM = (
        "its containers do not fit in {0}",
        "raise --max-memory, or work through the data in parts",
    )
    CONFLICTS = "rounds often need what the rounds just before them store"
    LARGE_EFFECTS = "the effects of a round do not fit in the memory for a batch"

    # State that is seen by a second way.
    READ_BY_PATH = "the loop assigns {0}, and also reads it as {1}"
    HOLDS_GLOBALS = "{0} holds the loop's globals"
    SHARED_DICT = "the loop changes {0}, and uses the same __dict__ under another name"
    SHARED_CELL = "the loop assigns {0}, and a helper reads it as {1}"
    ITERATED_DEQUE = "the loop changes {0}, which an iterator is going through"
    MAPPED_TWICE = "{0} and {1} are two maps of the same memory"
    FINALIZED = "the loop may drop an object of class {0}, which has __del__"
    WEAKLY_WATCHED = "the loop may drop an object of class {0}, which a weak reference watches"

    # Cutting a round for Python batches.
    WHILE = "a `while` loop's rounds are not known ahead", "write it as a `for`"
    ENCLOSED = "the loop around it runs in Python batches"
    NEEDS_FRAME = "{0} works only in the loop's own frame", "move it out of the loop"
    CARRIED = "`{0}` needs `{1}`, which depends on earlier rounds", _FROM_ITEM
    CONDITIONAL = (
        "whether `{0}` runs depends on earlier rounds",
        "compute it before the `if`, or filter the items before the loop",
    )
    MANY_STEPS = (
        "a round hands over many small results, which takes longer than making them",
        "collect them in a list of the round's own, and hand that over",
    )
    OTHER_ITEM = (
        "rounds change their items, and one uses the item of another",
        "collect the results in a new list",
    )
    UNFORESEEN = "the loop's iterator {0}", "wrap the iterable in list(...)"
    PARSING = "its time goes into parsing JSON, which kernels do not do", "store it as Parquet"
    UNREADABLE = "a worker that read the loop's items met {0}"
    LATE_EXIT = (
        "whether the loop leaves by `{0}` depends on earlier rounds",
        "set a variable and `break`, with no `else` on the loop",
    )
    ACTIVE_OBJECT = (
        "`{0}` holds a `{1}`, whose own code would run between rounds",
        "collect plain values, and build it after the loop",
    )
    SHARED_VARIABLE = "`{0}` is shared with another function", "pass it as an argument"
    FROZEN = "`gc.freeze()` hides the script's functions from runner", "call it after the loop"
    STALE_HELPER = "`{0}` reads `{1}`, which earlier rounds assign", _FROM_ITEM

    # What a round does in a worker.
    UNASSIGNED = "a variable is read before its round assigns it: {0}", "assign it in every round"
    MUTABLE = "a `{0}` may change after it is handed over", "hand over a tuple, or do so last"
    FINALIZER = (
        "{0} runs code of yours when a later round drops it",
        "use it inside a function that returns plain data",
    )
    CONTEXT = "a result is used inside a `with` on a `{0}`", "use it after the `with`"
    EARLY_OUTPUT = "a round prints before it is known to be reached", "print after the loop"
    RAISED = "a round raised `{0}`, and Python runs such a round itself"
    LEFT = "a round leaves the loop, and Python runs such a round itself"
    CHANGED = (
        "a call in the round changes `{0}`",
        "return the value, and change `{0}` in the loop's own body",
    )
    PEEKED = (
        "a call in the round uses `{0}`, which the loop changes",
        "use `{0}` only in the loop's own body",
    )
    HIDDEN = "the round uses `{0}`, whose state cannot be seen", "make it inside the round"
    CACHE = "the round uses the cache of `{0}`", "remove the cache, if it is seldom hit"
    RANDOM = (
        "the round draws from `{0}` where the round before left off",
        "seed a generator at the start of each round",
    )
    SETTING = "the round changes {0}", "set that once, before the loop"
    OUTSIDE = (
        "a call in the round acts outside the process: {0}",
        "return the data, and do that in the loop's own body or after the loop",
    )
    IMPORTED = "the round imports `{0}`", "import it before the loop"
    UNNAMED = "the round finds `{0}` without naming it", "pass `{0}` as an argument"
    RESULT = (
        "the round's result holds {0}, which cannot leave a worker unchanged",
        "return plain data instead",
    )
    UNPICKLABLE = "a round's result cannot be pickled: {0}", "return plain data instead"

    # Running Python batches.
    SOURCE_CHANGED = "the loop changes {0}, which it goes through", "go through a copy: list(...)"
    FILE_WRITTEN = (
        "a round reads {0}, which the script has open for writing",
        "close it before the loop",
    )
    LARGE_STATE = "checking all that its rounds can reach would take longer than they do"
    UNFIT_NODE = "on {0}, {1}"
    PATH_OF_COPY = "a result holds the path of a node's copy of a file"
    WORKER_LOST = "a worker could not run a batch: {0}"
    NO_FASTER = "its rounds ran no faster in workers, with sending their results counted"


class Reason(NamedTuple):
    why: Why
    arguments: tuple[str, ...] = ()
    line: int | None = None
    """Where the cause is, if that is known."""
    file: str | None = None
    """The name of the line's file, if that is not the loop's."""
    is_occasional: bool = False
    """Whether it sends only some rounds of a compiled loop to Python."""
    trust: str | None = None
    """The package that `--trust` would have to name, where that is a way round."""

    def __str__(self) -> str:
        extent = "some rounds need Python: " if self.is_occasional else ""
        file = f"{self.file}, " if self.file else ""
        line = f"line {self.line}: " if self.line else ""
        return extent + file + line + self.why.words.format(*self.arguments)

    @property
    def advice(self) -> str | None:
        if self.trust:
            return f"pass `--trust {self.trust}` if no round's use of it affects another"
        return self.why.advice and self.why.advice.format(*self.arguments)
