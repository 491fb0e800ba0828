"""A checkpoint comes back whole, or not at all and with one warning that says why."""

import errno
import hashlib
import os
from array import array

import pytest

from runner.coordinator.session.checkpoints import Checkpoints, Saved
from runner.errors import RunnerError

FIELDS = {"round": 2**70, "note": "a\nb"}


@pytest.fixture
def store(tmp_path):
    store = Checkpoints(str(tmp_path / "kept"), every=3600)
    store.save("a.py:3", "print", FIELDS, [b"\n", b"", array("d", [1.5])])
    return store


@pytest.fixture
def file(store, tmp_path):
    [file] = (tmp_path / "kept").iterdir()
    return file


def test_what_is_saved_comes_back(store, capfd):
    assert store.load("a.py:3", "print") == Saved(FIELDS, [b"\n", b"", bytes(array("d", [1.5]))])
    assert store.load("a.py:4", "print") is None
    assert capfd.readouterr() == ("", "")


def test_any_name_stays_in_the_folder_and_apart(tmp_path):
    store = Checkpoints(str(tmp_path), 0)
    names = ["../up", "/up", "up", "", "é\0\udc80", "x" * 999]
    for name in names:
        store.save(name, "", {"name": name}, [])
    assert [store.load(name, "").fields["name"] for name in names] == names
    assert len(list(tmp_path.iterdir())) == len(names)


@pytest.mark.parametrize(
    ("change", "fingerprint", "cause"),
    [
        (bytes, "other", "it comes from other code or data"),
        (lambda old: old[:-1], "print", "it is damaged"),
        (lambda old: b"", "print", "it is damaged"),
        (lambda old: old.replace(b"round", b"rOund"), "print", "it is damaged"),
        (lambda old: old.replace(b"point 2", b"point 3"), "print", "a newer runner wrote it"),
    ],
)
def test_an_unfit_checkpoint_is_set_aside(store, file, capfd, change, fingerprint, cause):
    file.write_bytes(unfit := change(file.read_bytes()))
    assert [store.load("a.py:3", fingerprint) for _ in range(2)] == [None, None]
    [warning] = capfd.readouterr().err.splitlines()
    assert f"{file}: {cause}" in warning
    store.save("a.py:3", fingerprint, {}, [])
    assert (file.parent / warning.rpartition(" ")[2]).read_bytes() == unfit


def test_version_1_is_read(store, file):
    body = file.read_bytes()[:-32].replace(b"point 2", b"point 1")
    file.write_bytes(body + hashlib.sha256(body).digest())
    saved = store.load("a.py:3", "print")
    assert (saved.fields, saved.version) == (FIELDS, 1)


def test_what_was_set_aside_comes_back_when_it_fits_again(store, tmp_path):
    for other in "abc":
        assert store.load("a.py:3", other) is None
        store.save("a.py:3", other, {"of": other}, [])
    assert store.load("a.py:3", "print").fields == FIELDS
    assert [store.load("a.py:3", other).fields["of"] for other in "bca"] == ["b", "c", "a"]
    assert len(list((tmp_path / "kept").iterdir())) == 4


def test_a_checkpoint_that_cannot_be_moved_is_not_replaced(store, file, capfd, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    monkeypatch.setattr(os, "rename", refuse)
    assert store.load("a.py:3", "other") is None
    store.save("a.py:3", "other", {}, [])
    assert "nothing is saved in its place" in capfd.readouterr().err
    assert store.load("a.py:3", "print").fields == FIELDS


def test_a_full_disk_costs_a_warning_and_keeps_the_last_checkpoint(store, file, capfd, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    for _ in range(2):
        store.save("a.py:3", "print", {}, [])
    [warning] = capfd.readouterr().err.splitlines()
    assert f"{file}: No space left on device" in warning
    assert store.load("a.py:3", "print").fields == FIELDS
    assert list(file.parent.iterdir()) == [file]


def test_a_save_is_due_an_interval_after_the_last(tmp_path, monkeypatch):
    clock = iter([0, 29, 30, 31, 60, 61])
    store = Checkpoints(str(tmp_path), every=30)
    monkeypatch.setattr("time.monotonic", lambda: next(clock))
    assert [store.due("a") for _ in range(3)] == [False, False, True]
    store.save("a", "", {}, [])
    assert [store.due("a") for _ in range(2)] == [False, True]


def test_a_folder_that_cannot_be_is_refused(file):
    with pytest.raises(RunnerError, match="Not a directory"):
        Checkpoints(str(file / "below"), 1)


def test_a_read_only_folder_is_refused_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr("os.access", lambda path, mode: False)
    with pytest.raises(RunnerError, match="it is read-only"):
        Checkpoints(str(tmp_path), 30)
