"""What a command is asked to do, and a quick way to read that from a well-formed command.

typer imports pydantic to read any flag, and takes 0.2 s in all: more than a small script runs
for. So it is called in only for help, and for commands that `read_quickly` does not accept.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from runner.cli import values
from runner.coordinator.session.settings import Settings
from runner.spec.job import NO_SWEEP, ModuleName, SweepFlags
from runner.spec.sizes import size


class Submission(NamedTuple):
    script: str
    """A path, or a `ModuleName`."""
    arguments: list[str]
    settings: Settings
    report: str | None
    overrides: list[str]
    """Changes to a spec, each as KEY=VALUE."""
    command: str = "submit"
    detach: bool = False
    sweep: SweepFlags = NO_SWEEP


COMMANDS = {
    "submit": "Do what `python script.py` does, with its loops run as batches.",
    "explain": "Submit, then say what became of each loop that took time, and why.",
    "check": "Run in CPython and with runner, compare the two, and show the speedup.",
}


VALUE_READERS: dict[str, Callable[[str], object]] = {
    "-m": ModuleName,
    "--workers": values.positive,
    "--cluster": str,
    "--batch-rounds": values.positive,
    "--report": str,
    "--max-rounds": values.count,
    "--max-memory": size,
    "--checkpoint": values.folder,
    "--checkpoint-every": values.seconds,
    "--trust": values.package,
    "--set": str,
    "--sweep": str,
    "--results": str,
    "--point": values.positive,
    "--lanes": values.positive,
    "--without": values.pass_name,
    "--dump": values.dump_name,
}
_REPEATABLE = {"--trust": "trust", "--without": "passes_off", "--dump": "dump"}
SWITCHES = ("--eager", "--plain", "--detach", "--dry-run", "--rerun", "--follow")
_FOR_THE_WHOLE_SWEEP = (
    *("--workers", "--cluster", "--report", "--checkpoint", "--checkpoint-every"),
    *("--rerun", "--follow"),
)


class Word(NamedTuple):
    """A word of a command, together with the next if that is its value."""

    typed: list[str]
    flag: str | None = None
    """Runner's flag, if it is one."""
    value: str | None = None


def words_of(words: list[str]) -> Iterator[Word]:
    """From the words after a command's name. `--` comes as a flag, typed with all that follows."""
    rest = iter(words)
    for word in rest:
        flag, joined, value = word.partition("=")
        if word.startswith("-m"):
            flag, joined, value = "-m", word[2:], word[2:]
        if word == "--":
            yield Word([word, *rest], word)
        elif word in SWITCHES:
            yield Word([word], word)
        elif flag not in VALUE_READERS:
            yield Word([word])
        elif joined:
            yield Word([word], flag, value)
        else:
            following = list(islice(rest, 1))
            yield Word([word, *following], flag, *following)


def after_script(words: list[str]) -> list[Word]:
    """The part of a command that `python` would give to the script."""
    rest = words_of(words[1:])
    for word in rest:
        if word.flag == "-m" or (word.flag is None and not word.typed[0].startswith("-")):
            break
    return list(rest)


def command_for_point(words: list[str], number: int) -> str:
    """The command that runs one point of the sweep that `words` have started."""
    import shlex

    kept = [word for word in words_of(words[1:]) if word.flag not in _FOR_THE_WHOLE_SWEEP]
    kept.insert(len(kept) - (kept[-1].flag == "--"), Word(["--point", str(number)]))
    return shlex.join(["runner", "submit", *(text for word in kept for text in word.typed)])


def read_quickly(words: list[str]) -> Submission | None:
    """The submission that typer would make of these words, or None to leave them to typer."""
    if not words or words[0] not in COMMANDS:
        return None
    positional: list[str] = []
    overrides: list[str] = []
    fields: dict[str, Any] = {}
    for typed, flag, text in words_of(words[1:]):
        if flag == "--":
            positional += typed[1:]
        elif flag in SWITCHES:
            fields[flag.removeprefix("--").replace("-", "_")] = True
        elif flag is None and not typed[0].startswith("-"):
            positional += typed
        elif flag is None or text is None or (flag == "-m" and positional):
            return None
        else:
            try:
                value = VALUE_READERS[flag](text)
            except ValueError:
                return None
            if isinstance(value, ModuleName):
                positional.append(value)
            elif flag == "--set":
                overrides.append(str(value))
            elif flag == "--sweep":
                fields["axes"] = (*fields.get("axes", ()), value)
            elif field := _REPEATABLE.get(flag):
                fields[field] = fields.get(field, frozenset()) | {value}
            else:
                fields[flag.removeprefix("--").replace("-", "_")] = value
    if not positional:
        return None
    report, detach = fields.pop("report", None), fields.pop("detach", False)
    sweep = SweepFlags(**{name: fields.pop(name) for name in SweepFlags._fields if name in fields})
    script, *arguments = positional
    return Submission(
        script, arguments, Settings(**fields), report, overrides, words[0], detach, sweep
    )
