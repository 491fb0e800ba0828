"""Builds a refusal's message: where the fault is, and what the user may have meant."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from runner.errors import RunnerError

_MOST_CHOICES = 20


@contextmanager
def about(place: str) -> Iterator[None]:
    """Put `place`, a file or a key, in front of any refusal that the block ends with."""
    try:
        yield
    except RunnerError as error:
        raise RunnerError(f"{place}: {error}") from None
    except OSError as error:
        raise RunnerError(f"{place}: {error.strerror or error}") from None


def hint(wrong: str, choices: Collection[str]) -> str:
    """The end of a message about a name that is not among the choices."""
    folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(wrong.casefold(), folded, n=1):
        return f"; did you mean {folded[nearest[0]]!r}?"
    if 0 < len(choices) <= _MOST_CHOICES:
        return f"; the choices are {', '.join(map(repr, choices))}"
    return ""
