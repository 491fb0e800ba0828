"""What keeps a round out of a worker, as data and in words."""

from dataclasses import dataclass
from enum import StrEnum


class ObstacleKind(StrEnum):
    CHANGED = "changed"
    PEEKED = "peeked"
    HIDDEN = "hidden"
    CACHE = "cache"
    RANDOM = "random"
    SETTING = "setting"
    OUTSIDE = "outside"
    IMPORTED = "imported"
    UNNAMED = "unnamed"
    RESULT = "result"


# For each kind: the cause, and the smallest edit that removes it.
_WORDS = {
    ObstacleKind.CHANGED: (
        "a call in the round changes `{name}`",
        "return the value, and change `{name}` in the loop's own body",
    ),
    ObstacleKind.PEEKED: (
        "a call in the round uses `{name}`, which the loop changes",
        "use `{name}` only in the loop's own body",
    ),
    ObstacleKind.HIDDEN: (
        "the round uses `{name}`, whose state cannot be seen",
        "make it inside the round",
    ),
    ObstacleKind.CACHE: (
        "the round uses the cache of `{name}`",
        "remove the cache, or make it inside the round",
    ),
    ObstacleKind.RANDOM: (
        "the round draws from `{name}` where the round before left off",
        "seed a generator at the start of each round",
    ),
    ObstacleKind.SETTING: ("the round changes {name}", "set that once, before the loop"),
    ObstacleKind.OUTSIDE: (
        "a call in the round acts outside the process: {name}",
        "return the data, and do that in the loop's own body or after the loop",
    ),
    ObstacleKind.IMPORTED: ("the round imports `{name}`", "import it before the loop"),
    ObstacleKind.UNNAMED: (
        "the round finds `{name}` without naming it",
        "pass `{name}` as an argument",
    ),
    ObstacleKind.RESULT: (
        "the round's result holds {name}, which cannot leave a worker unchanged",
        "return plain data instead",
    ),
}


@dataclass(frozen=True)
class Obstacle:
    kind: ObstacleKind
    name: str
    """The object, as the user would spell it."""
    package: str | None = None
    """The package that `--trust` would have to name, where that is a way round."""

    @property
    def cause(self) -> str:
        return _WORDS[self.kind][0].format(name=self.name)

    @property
    def advice(self) -> str:
        if self.package:
            return f"pass `--trust {self.package}` if no round's use of it affects another"
        return _WORDS[self.kind][1].format(name=self.name)


class Stopped(BaseException):
    """Unwinds a round that may not go on in a worker."""


class TooLarge(Exception):
    """More objects are in reach than there is time to check."""


class Untransportable(Exception):
    """A result would not be the same in the user's process."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.obstacle = Obstacle(ObstacleKind.RESULT, what)
