"""Inputs that the entry reads by itself, and is given as paths.

A path is relative to the working folder, so the same one leads to the copy on a node.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from runner.errors import RunnerError
from runner.spec.complaints import about
from runner.spec.data.places import files_below, is_glob, local_matches, shown_path
from runner.spec.model import FORMATS, InputFile, format_of
from runner.urls import is_url


class PathInputs:
    def __init__(self, inputs: Mapping[str, InputFile], folder: str) -> None:
        """`folder` is the spec's."""
        self.keywords: dict[str, Path | list[Path]] = {}
        self.places: list[str] = []
        """The absolute paths of their files and folders, which are tracked and sent to nodes."""
        for name, source in inputs.items():
            with about(f"inputs.{name}: {shown_path(folder, source.path)}"):
                if _is_handed_over(source, folder):
                    self.places += (places := _places(source.path, folder))
                    paths = [Path(os.path.relpath(place)) for place in places]
                    self.keywords[name] = paths if is_glob(folder, source.path) else paths[0]


def _is_handed_over(source: InputFile, folder: str) -> bool:
    """Unasked, that is so if none of its files has a format that can be read."""
    if source.form == "path" or not source.may_be_path:
        return source.may_be_path
    if is_url(source.path) or source.format in FORMATS:
        return False
    files = [file for name in local_matches(folder, source.path) for file in files_below(name)]
    return bool(files) and not any(format_of(file) in FORMATS for file in files)


def _places(path: str, folder: str) -> list[str]:
    if is_url(path):
        raise RunnerError("a URL has no path on this machine; give it under `params` instead")
    if not (names := local_matches(os.path.realpath(folder), path)):
        raise RunnerError("no file matches it")
    for name in names:
        os.stat(name)  # Its error says why there is no such file.
        if not (os.path.isfile(name) or os.path.isdir(name)):
            raise RunnerError("it is neither a regular file nor a folder")
    # A `..` after a link leads elsewhere than the text suggests.
    return [
        os.path.realpath(name) if os.path.realpath(name) != os.path.realpath(short) else short
        for name, short in zip(names, map(os.path.normpath, names), strict=True)
    ]
