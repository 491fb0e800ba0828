"""The commands and their flags, with their help and their complaints."""

import json
from collections.abc import Callable
from typing import Annotated, Any

import typer

from runner.cli import values
from runner.cli.hints import hint
from runner.cli.printing import show
from runner.cli.submission import COMMANDS, VALUE_READERS, Submission, after_script
from runner.coordinator.session.settings import Settings
from runner.errors import RunnerError
from runner.spec.job import SweepFlags
from runner.spec.sizes import size

app = typer.Typer(add_completion=False, rich_markup_mode=None)


def read(words: list[str]) -> Submission | None:
    """The submission that the words make, or None if what they asked for is now printed."""
    command = typer.main.get_command(app)
    try:
        outcome = command.main(words or ["--help"], "runner", standalone_mode=False)
    except typer.TyperException as error:
        raise RunnerError(error.format_message() + hint(words)) from None
    if not isinstance(outcome, Submission):
        return None
    if any(word.flag == "-m" for word in after_script(words)):
        raise RunnerError("-m stands in place of a script." + hint(words))
    return outcome


def _option(
    flag: str, metavar: str, summary: str, read: Callable[[str], object] | None = None
) -> Any:
    def parse(text: object) -> object:
        try:
            return (read or VALUE_READERS[flag])(str(text))
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None

    return typer.Option(flag, metavar=metavar, help=summary, parser=parse)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print("runner", version("runner"))
        raise typer.Exit


@app.callback()
def runner(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Run a plain Python script as vector batches, with CPython's exact result."""


def _submission(
    context: typer.Context,
    script: Annotated[
        str | None,
        typer.Argument(help="A Python file, a folder or zip with __main__.py, or a .toml spec."),
    ] = None,
    arguments: Annotated[
        list[str] | None, typer.Argument(help="Passed to the script. Put `--` before them.")
    ] = None,
    module: Annotated[
        str | None, _option("-m", "MODULE", "Run a module, as `python -m` does, and no script.")
    ] = None,
    overrides: Annotated[
        list[str] | None,
        _option("--set", "KEY=VALUE", "Change a spec, as in params.rate=0.2. Repeatable."),
    ] = None,
    axes: Annotated[
        list[str] | None,
        _option(
            "--sweep", "NAME=VALUES", "Run for each value: rate=0.1,0.2 or seed=0..9. Repeatable."
        ),
    ] = None,
    results: Annotated[
        str | None,
        _option("--results", "FILE", "A swept script's table. Default: SCRIPT.results.csv."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the points that would run, and why.")
    ] = False,
    rerun: Annotated[bool, typer.Option("--rerun", help="Run stored points again too.")] = False,
    follow: Annotated[
        bool, typer.Option("--follow", help="Show what points print as they print it.")
    ] = False,
    point: Annotated[
        int | None,
        _option("--point", "N", "Run only this point, in the foreground, for debugging."),
    ] = None,
    workers: Annotated[
        int | None, _option("--workers", "N", "How many workers. Default: one for each core.")
    ] = None,
    cluster: Annotated[
        str | None,
        _option("--cluster", "WHERE", "Run on Ray: embedded, auto or HOST:PORT. Default: threads."),
    ] = None,
    detach: Annotated[
        bool,
        typer.Option("--detach", help="Hand the job to --cluster http://HEAD:8265; print its id."),
    ] = False,
    eager: Annotated[
        bool, typer.Option("--eager", help="Batch every loop that can be, even if it does not pay.")
    ] = False,
    plain: Annotated[
        bool, typer.Option("--plain", help="Leave every loop to CPython, for comparison.")
    ] = False,
    batch_rounds: Annotated[
        int | None, _option("--batch-rounds", "N", "Fix the number of rounds in a batch.")
    ] = None,
    report: Annotated[
        str | None, _option("--report", "FILE", "Write what became of each loop, as JSON.")
    ] = None,
    max_rounds: Annotated[
        int | None,
        _option("--max-rounds", "N", "Raise runner.BudgetExceeded after N rounds of all loops."),
    ] = None,
    max_memory: Annotated[
        int | None,
        _option("--max-memory", "SIZE", "Bound runner's own memory, as in 4GiB or 500MB."),
    ] = None,
    checkpoint: Annotated[
        str | None,
        _option("--checkpoint", "DIR", "Save long loops and sweeps here, and resume from here."),
    ] = None,
    checkpoint_every: Annotated[
        float, _option("--checkpoint-every", "SECONDS", "How often to save.")
    ] = Settings().checkpoint_every,
    trust: Annotated[
        list[str] | None,
        _option(
            "--trust", "PACKAGE", "Vouch that no round's use of it affects another. Repeatable."
        ),
    ] = None,
    lanes: Annotated[
        int | None, _option("--lanes", "N", "For developers: fix the vector width.")
    ] = None,
    without: Annotated[
        list[str] | None,
        _option("--without", "PASS", "For developers: skip a pass, or `managed`. Repeatable."),
    ] = None,
    dump: Annotated[
        list[str] | None,
        _option("--dump", "PASS", "For developers: print a pass's input and output. Repeatable."),
    ] = None,
) -> Submission:
    positional = [word for word in (module, script, *(arguments or ())) if word is not None]
    if not positional:
        raise RunnerError("Missing argument 'SCRIPT', or -m MODULE.")
    settings = Settings(
        workers=workers,
        cluster=cluster,
        eager=eager,
        plain=plain,
        batch_rounds=batch_rounds,
        max_rounds=max_rounds,
        max_memory=max_memory,
        checkpoint=checkpoint,
        checkpoint_every=checkpoint_every,
        trust=frozenset(trust or ()),
        lanes=lanes,
        passes_off=frozenset(without or ()),
        dump=frozenset(dump or ()),
    )
    script, *arguments = positional
    command = str(context.info_name)
    sweep = SweepFlags(tuple(axes or ()), results, dry_run, rerun, follow, point)
    return Submission(script, arguments, settings, report, overrides or [], command, detach, sweep)


for _name, _summary in COMMANDS.items():
    app.command(_name, help=_summary)(_submission)


_JobId = Annotated[str, typer.Argument(metavar="ID", help="As `submit --detach` printed it.")]
_Server = Annotated[
    str | None,
    _option("--cluster", "URL", "Ray's job server. Default: RAY_API_SERVER_ADDRESS."),
]


@app.command()
def status(
    job: Annotated[str | None, typer.Argument(metavar="[ID]", help="Default: all.")] = None,
    cluster: _Server = None,
) -> None:
    """Show the state and the progress of detached jobs."""
    from runner.cli.detached import watching

    watching.status(cluster, job)


@app.command()
def logs(
    job: _JobId,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on until the job ends.")
    ] = False,
    cluster: _Server = None,
) -> None:
    """Print what a detached job has printed."""
    from runner.cli.detached import watching

    raise SystemExit(watching.logs(cluster, job, follow=follow))


@app.command()
def cancel(job: _JobId, cluster: _Server = None) -> None:
    """Interrupt a detached job as Ctrl-C would, and wait for it to end."""
    from runner.cli.detached import watching

    watching.cancel(cluster, job)


@app.command()
def upgrade(
    script: Annotated[str, typer.Argument(help="The script or spec of the run that was killed.")],
    checkpoint: Annotated[str, _option("--checkpoint", "DIR", "Its folder of checkpoints.")],
    python: Annotated[
        str, typer.Option("--from", metavar="PYTHON", help="The Python of the install that ran it.")
    ],
    arguments: Annotated[list[str] | None, typer.Argument(help="As in that run.")] = None,
    overrides: Annotated[list[str] | None, _option("--set", "KEY=VALUE", "As in that run.")] = None,
    max_rounds: Annotated[int | None, _option("--max-rounds", "N", "As in that run.")] = None,
    without: Annotated[list[str] | None, _option("--without", "PASS", "As in that run.")] = None,
) -> None:
    """Turn loops' checkpoints of format 1 into ones that this runner goes on from."""
    from runner.cli.upgrade import upgrade

    flags = [f"--set={change}" for change in overrides or ()]
    flags += [f"--without={name}" for name in without or ()]
    flags += [] if max_rounds is None else [f"--max-rounds={max_rounds}"]
    upgrade(script, arguments or [], flags, checkpoint, python)


@app.command()
def store(
    place: Annotated[
        str, typer.Argument(help="A sweep's script or spec, their folder, or its --checkpoint.")
    ] = ".",
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove all but the last used version of each point.")
    ] = False,
    days: Annotated[
        int | None,
        _option(
            "--older-than", "DAYS", "Remove points that have gone unused so long.", values.count
        ),
    ] = None,
    most_bytes: Annotated[
        int | None,
        _option("--max-size", "SIZE", "Remove the least recently used, down to this.", size),
    ] = None,
) -> None:
    """Show the size of a store of finished points, or prune it."""
    from runner.spec.sweep.upkeep import look_after

    show(look_after(place, old_versions=prune, days=days, most_bytes=most_bytes))


@app.command()
def schema() -> None:
    """Print the JSON Schema of a job's spec."""
    from runner.spec.model import json_schema

    print(json.dumps(json_schema(), indent=2))
