"""Why a loop cannot be cut, or a round cannot run in a worker, as data."""

from typing import NamedTuple

WORDS = {
    "while": ("a `while` loop's rounds are not known ahead", "write it as a `for`"),
    "frame": ("{0} works only in the loop's own frame", "move it out of the loop"),
    "carried": (
        "`{0}` needs `{1}`, which depends on earlier rounds",
        "work it out from the round's own item, or after the loop",
    ),
    "conditional": (
        "whether `{0}` runs depends on earlier rounds",
        "compute it before the `if`, or filter the items before the loop",
    ),
    "own-item": ("the round stores into its item `{0}`", "collect the results in a new list"),
    "late-exit": (
        "whether the loop leaves by {0} depends on earlier rounds",
        "set a variable and `break`, with no `else` on the loop",
    ),
    "object": (
        "`{0}` holds a `{1}`, whose own code would run between rounds",
        "collect plain values, and build it after the loop",
    ),
    "shared-variable": ("`{0}` is shared with another function", "pass it as an argument"),
    "helper": ("`{0}` reads `{1}`, which earlier rounds assign", "pass it as an argument"),
    "stale": ("a variable is read before its round assigns it: {0}", "assign it in every round"),
    "changing": ("a `{0}` may change after it is handed over", "hand over a tuple, or do so last"),
    "context": ("a result is used inside a `with` on a `{0}`", "use it after the `with`"),
    "output": ("a round prints before it is known to be reached", "print after the loop"),
    "travel": ("a round's result cannot be pickled: {0}", "keep plain values"),
    "raised": ("a round raised `{0}`", "Python runs such a round itself"),
    "left": ("a round leaves the loop", "Python runs such a round itself"),
    "watch": ("a round has an effect outside its worker", "move the effect after the loop"),
}
"""For each code, the cause and the smallest edit. The arguments fill in the cause."""


class CutObstacle(NamedTuple):
    code: str
    arguments: tuple[str, ...] = ()
    line: int | None = None

    @property
    def cause(self) -> str:
        return WORDS[self.code][0].format(*self.arguments)

    @property
    def advice(self) -> str:
        return WORDS[self.code][1]


class CutRefused(Exception):
    """Carries an obstacle out of the analysis."""

    def __init__(self, code: str, *arguments: str, line: int | None = None) -> None:
        self.obstacle = CutObstacle(code, arguments, line)
