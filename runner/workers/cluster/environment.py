"""The environment variables that keep Ray quiet and private. It reads most of them on import."""

import os
import site
from pathlib import Path

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",  # or a head may still report that reports are off
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` has each worker install packages
}
_PATHS = ("RUNNER_CACHE_DIR", "XDG_CACHE_HOME", "RAY_AUTH_TOKEN_PATH", "RAY_TMPDIR", "TMPDIR")


def embedded_environment(folder: Path) -> dict[str, str]:
    """For a Ray of our own, which keeps its files in `folder`. The user's Ray settings are void."""
    # Without this file in HOME, a head asks three metadata services which cloud it is on.
    (folder / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        **{name: value for name, value in _inherited().items() if not name.startswith("RAY_")},
        **_QUIET,
        "HOME": str(folder),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_TMPDIR": str(folder),  # Ray opens its own folder to all users, so it goes below ours
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": os.urandom(32).hex(),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # listen on loopback alone, on Linux too
        "RAY_process_group_cleanup_enabled": "0",  # or workers leave the group that is killed
        "RAY_kill_worker_timeout_milliseconds": "500",  # a frozen worker holds its CPU this long
        "RAY_worker_niceness": "0",
    }


def embedded_worker_environment() -> dict[str, str]:
    """What an embedded worker takes back once it has started: HOME leads to the kernel cache."""
    return {"HOME": os.path.expanduser("~")}


def joining_environment() -> dict[str, str]:
    """For joining the user's cluster, with the user's Ray settings and token."""
    return {**_inherited(), **_QUIET}


def _inherited() -> dict[str, str]:
    """This process's variables, with paths made fit for one that starts in another folder."""
    variables = dict(os.environ)
    for name in _PATHS:
        if path := variables.get(name):
            variables[name] = os.path.abspath(os.path.expanduser(path))
    if paths := variables.get("PYTHONPATH"):
        variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
    return variables
