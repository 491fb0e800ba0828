"""The program that Ray starts on the head, in the unpacked bundle. It becomes the job."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

from runner.atomic import replacing
from runner.cli.tracking import PROGRESS_FILE
from runner.errors import RunnerError

BUNDLE_VERSION = 1
MANIFEST = "manifest.json"
FILES = "job-files"
"""Ray puts the bundle on every worker's `sys.path`. Below this name, no file can be imported."""
HOMES = "~/runner-jobs"
_RECORD = ".runner-sent.json"


def progress_file(job: str) -> str:
    """Its name in Ray's folder of logs, which the job server serves."""
    return f"runner-progress-{job}.log"


def move_in(files: str, times: dict[str, int], home: str) -> None:
    """What an earlier job brought to `home` is taken away first, and what it wrote is kept."""
    Path(home).mkdir(parents=True, exist_ok=True)
    record = Path(home, _RECORD)
    for name in json.loads(record.read_text())["files"] if record.exists() else ():
        Path(home, name).unlink(missing_ok=True)
    with replacing(str(record)) as file:
        file.write(json.dumps({"version": BUNDLE_VERSION, "files": list(times)}).encode())
    shutil.copytree(files, home, dirs_exist_ok=True)
    for name, modified in times.items():
        os.utime(Path(home, name), ns=(modified, modified))


def main() -> None:
    with open(MANIFEST) as file:
        manifest = json.load(file)
    if manifest["version"] != BUNDLE_VERSION:
        raise RunnerError("the job was sent by a runner that is newer than the head's")
    # Ray shares its own copy between jobs, and deletes it when it needs the room.
    home = os.path.join(os.path.expanduser(HOMES), manifest["home"])
    move_in(FILES, manifest["times"], home)
    paths = os.environ.pop("PYTHONPATH", "").split(os.pathsep)
    if others := [path for path in paths if os.path.realpath(path) != os.getcwd()]:
        os.environ["PYTHONPATH"] = os.pathsep.join(others)
    os.chdir(os.path.join(home, manifest["start"]))
    os.environ["PWD"] = os.getcwd()
    for name, value in manifest["variables"].items():
        os.environ.pop(name, None)
        if value is not None:
            os.environ[name] = value
    logs = os.path.dirname(os.readlink("/proc/self/fd/1"))
    os.environ[PROGRESS_FILE] = os.path.join(logs, progress_file(manifest["id"]))
    # `runner cancel` sends this signal, which all ignore whose `ray start` ran in the background.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execv(sys.executable, [sys.executable, "-m", "runner", *manifest["words"]])


if __name__ == "__main__":
    try:
        main()
    except (OSError, RunnerError) as error:
        print(f"runner: cannot start the job on the head: {error}", file=sys.stderr)
        sys.exit(2)
