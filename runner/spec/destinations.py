"""The files of a job's outputs. A path with a swept `{name}` stands for a file for each value."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

from runner.coordinator.session.progress import say
from runner.errors import RunnerError
from runner.spec.complaints import about
from runner.spec.data.outputs import Outputs
from runner.spec.data.places import shown_path
from runner.spec.grid import Grid
from runner.spec.model import OutputFile
from runner.spec.placeholders import check_names, filled_path, names_in
from runner.urls import is_url

_LONGEST_NAME = 255 - len(".partial")


class Destinations:
    def __init__(
        self,
        outputs: Mapping[str, OutputFile],
        folder: str,
        params: Mapping[str, object],
        grid: Grid | None,
    ) -> None:
        """Without a grid, the paths are taken as they are."""
        self.by_name = dict(outputs)
        self._folder, self._params, self._grid = folder, dict(params), grid or Grid((), {})
        known = [*params, *self._grid.values] if grid else []
        self._split: list[str] = []
        """The outputs that have several files."""
        whole = {}
        for name, output in outputs.items():
            with about(f"outputs.{name}"):
                check_names(output.path, known)
                names = names_in(output.path)
                if names and names[0] not in known:
                    say(f"outputs.{name}: {{{names[0]}}} is not swept, so it stays in the path")
                if self._grid.values.keys() & names:
                    self._split.append(name)
                else:
                    whole[name] = self._output_of(name, 0) if grid else output
        self.whole = Outputs(whole, folder)
        """The outputs that are one file each."""

    def files(self) -> Iterator[tuple[str, str]]:
        """Each real path or URL that may be written, after the name of its output."""
        yield from self.whole.files()
        for name in self._split:
            for outputs, _ in self._parts(name):
                yield from outputs.files()

    def shown(self) -> list[str]:
        """The paths as the user gave them, from the working folder."""
        paths = (shown_path(self._folder, output.path) for output in self.by_name.values())
        return [path if is_url(path) else os.path.normpath(path) for path in paths]

    def check_writable(self) -> None:
        self.whole.check_writable()
        for name in self._split:
            for outputs, _ in self._parts(name):
                outputs.check_writable()
                if is_url(self.by_name[name].path):  # Each trial is an upload.
                    break

    def write(
        self, value_of: Callable[[list[int], str], Any], is_there: Callable[[int], bool]
    ) -> bool:
        """`value_of` joins the points at some places. A file that lacks a point is partial."""
        whole: tuple[Outputs, Sequence[int]] = self.whole, range(self._grid.size)
        is_whole = True
        for outputs, places in chain([whole], *map(self._parts, self._split)):
            there = list(filter(is_there, places))
            complete = len(there) == len(places)
            is_whole &= bool(there) and _write(outputs, partial(value_of, there), complete)
        return is_whole

    def keep(self, name: str, place: int, value: object) -> str:
        """Save a value beside the file that a point's rows were meant for. The words say where."""
        return Outputs({name: self._output_of(name, place)}, self._folder).keep(name, value)

    def _output_of(self, name: str, place: int) -> OutputFile:
        output = self.by_name[name]
        path = filled_path(output.path, self._params | self._grid.point(place))
        if path != output.path and max(map(len, os.fsencode(path).split(b"/"))) > _LONGEST_NAME:
            raise RunnerError(f"a name in {path!r} is too long for a file")
        return output.model_copy(update={"path": path})

    def _parts(self, name: str) -> Iterator[tuple[Outputs, Sequence[int]]]:
        """Each file of the output, with the places of its points."""
        keys = [key for key in names_in(self.by_name[name].path) if key in self._grid.values]
        groups: dict[str, list[int]] = {}
        for place, point in enumerate(self._grid):
            groups.setdefault(repr([point[key] for key in keys]), []).append(place)
        firsts: dict[str, int] = {}
        for places in groups.values():
            with about(f"outputs.{name}"):
                output = self._output_of(name, places[0])
                if (other := firsts.setdefault(output.path, places[0])) != places[0]:
                    both = " and ".join(map(self._grid.describe, (other, places[0])))
                    raise RunnerError(f"{both} would both be written to {output.path}")
            yield Outputs({name: output}, self._folder), places


def _write(outputs: Outputs, value_of: Callable[[str], Any], complete: bool) -> bool:
    """An array is no table. Its file is that of one point and one output."""
    if arrays := [name for name, output in outputs.by_name.items() if output.format == ".npy"]:
        return outputs.write_returned({name: value_of(name) for name in arrays}, lambda: None)
    return outputs.write(value_of, complete=complete)
