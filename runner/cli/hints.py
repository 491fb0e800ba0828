"""Shows how to give the script a flag that runner has refused."""

import shlex
from itertools import chain

from runner.cli.printing import visible
from runner.cli.submission import COMMANDS, Word, after_script, words_of

_FOR_THE_SCRIPT = (None, "-m", "--")


def hint(words: list[str]) -> str:
    """The command that gives the script those of its flags that are not runner's."""
    if not words or words[0] not in COMMANDS:
        return ""
    late = after_script(words)
    early = list(words_of(words[1:]))[: -len(late) or None]
    if unknown := [word.typed[0] for word in early if _is_unknown(word)]:
        form = f"runner {words[0]} SCRIPT -- {shlex.quote(unknown[0])}"
    elif any(_is_unknown(word) or word.flag == "-m" for word in late):
        ours = early + [word for word in late if word.flag not in _FOR_THE_SCRIPT]
        theirs = [
            word.typed[1:] if word.flag == "--" else word.typed
            for word in late
            if word.flag in _FOR_THE_SCRIPT
        ]
        form = shlex.join(
            ["runner", words[0], *chain(*(word.typed for word in ours)), "--", *chain(*theirs)]
        )
    else:
        return ""
    return f" (The script's own flags go after `--`: {visible(form)})"


def _is_unknown(word: Word) -> bool:
    return word.flag is None and word.typed[0].startswith("-")
