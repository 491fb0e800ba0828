"""Checkpoints at a URL. They are used from a private copy of the folder, which is kept in step."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pyarrow.fs

from runner.coordinator.session.checkpoints import Checkpoints, Saved
from runner.errors import RunnerError
from runner.isolation import unseen
from runner.urls import Url, uploading

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class RemoteCheckpoints(Checkpoints):
    def __init__(self, url: Url, every: float) -> None:
        self._url = url.at(url.path.rstrip("/"))
        self._copy = tempfile.TemporaryDirectory(prefix="runner-")
        super().__init__(self._copy.name, every)
        try:
            self._fetch()
        except OSError as error:
            raise RunnerError(f"cannot keep checkpoints in {url}: {error}") from None
        self._sent = self._stamps()

    def save(
        self,
        name: str,
        fingerprint: str,
        fields: Mapping[str, int | str],
        blobs: Sequence["ReadableBuffer"],
    ) -> None:
        super().save(name, fingerprint, fields, blobs)
        self._send_changes()

    def publish(self, name: str) -> None:
        super().publish(name)
        self._send_changes()

    def load(self, name: str, fingerprint: str) -> Saved | None:
        saved = super().load(name, fingerprint)
        self._send_changes()
        return saved

    def rename_aside(self, path: str) -> str:
        outcome = super().rename_aside(path)
        self._send_changes()
        return outcome

    def warn(self, warning: str) -> None:
        super().warn(warning.replace(self.folder, str(self._url)))

    def _fetch(self) -> None:
        system, path = self._url.resolve()
        system.create_dir(path)
        for found in system.get_file_info(pyarrow.fs.FileSelector(path)):
            if found.is_file and re.search(r"\.checkpoint|\.sqlite\Z", found.base_name):
                with (
                    system.open_input_stream(found.path, compression=None) as theirs,
                    open(os.path.join(self.folder, found.base_name), "wb") as ours,
                ):
                    while data := theirs.read(2**23):
                        ours.write(data)

    def _stamps(self) -> dict[str, tuple[int, int]]:
        entries = os.scandir(self.folder)
        return {entry.name: (entry.inode(), entry.stat().st_mtime_ns) for entry in entries}

    def _send_changes(self) -> None:
        """New files go first, so that one that was renamed is never missing."""
        stamps, url = self._stamps(), self._url
        try:
            with unseen():
                for name, stamp in stamps.items() - self._sent.items():
                    with (
                        open(os.path.join(self.folder, name), "rb") as file,
                        uploading(url.at(f"{url.path}/{name}"), file),
                    ):
                        pass
                    self._sent[name] = stamp
                for name in self._sent.keys() - stamps.keys():
                    system, path = url.resolve()
                    system.delete_file(f"{path}/{name}")
                    del self._sent[name]
        except OSError:
            self.warn(f"cannot save a checkpoint to {url} just now; the run goes on")
