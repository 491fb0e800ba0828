"""What a command is asked to do, and a quick way to read that from a well-formed command.

typer imports pydantic to read any flag, and takes 0.2 s in all: more than a small script runs
for. So it is called in only for help, and for commands that `read_quickly` does not accept.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from runner.cli import values
from runner.coordinator.settings import Settings
from runner.spec.sizes import size


class Submission(NamedTuple):
    script: str
    arguments: list[str]
    settings: Settings
    report: str | None
    overrides: list[str]
    """Changes to a spec, each as KEY=VALUE."""
    command: str = "submit"


COMMANDS = {
    "submit": "Do what `python script.py` does, with its loops run as batches.",
    "explain": "Submit, then say what became of each loop that took time, and why.",
    "check": "Run in CPython and with runner, compare the two, and show the speedup.",
}


VALUE_READERS: dict[str, Callable[[str], object]] = {
    "--workers": values.positive,
    "--cluster": str,
    "--batch-rounds": values.positive,
    "--report": str,
    "--max-rounds": values.count,
    "--max-memory": size,
    "--checkpoint": values.folder,
    "--checkpoint-every": values.seconds,
    "--set": str,
    "--lanes": values.positive,
    "--without": values.pass_name,
    "--dump": values.pass_name,
}
_REPEATABLE = {"--without": "passes_off", "--dump": "dump"}


def read_quickly(words: list[str]) -> Submission | None:
    """The submission that typer would make of these words, or None to leave them to typer."""
    if not words or words[0] not in COMMANDS:
        return None
    positional: list[str] = []
    overrides: list[str] = []
    fields: dict[str, Any] = {}
    rest = iter(words[1:])
    for word in rest:
        if word == "--":
            positional.extend(rest)
        elif word in ("--eager", "--plain"):
            fields[word.removeprefix("--")] = True
        elif not word.startswith("-"):
            positional.append(word)
        else:
            flag, equals, text = word.partition("=")
            try:
                value = VALUE_READERS[flag](text if equals else next(rest))
            except (KeyError, StopIteration, ValueError):
                return None
            if flag == "--set":
                overrides.append(str(value))
            elif field := _REPEATABLE.get(flag):
                fields[field] = fields.get(field, frozenset()) | {value}
            else:
                fields[flag.removeprefix("--").replace("-", "_")] = value
    if not positional:
        return None
    report = fields.pop("report", None)
    return Submission(
        positional[0], positional[1:], Settings(**fields), report, overrides, words[0]
    )
