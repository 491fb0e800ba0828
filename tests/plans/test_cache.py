"""The cache gives back what was kept, or nothing."""

import os

import pytest

from runner import cache

KEY = cache.digest("key")


@pytest.fixture
def entry(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "FOLDER", str(tmp_path / "cache"))
    cache.keep("loops", KEY, b"data")
    assert cache.fetch("loops", KEY) == b"data"
    return tmp_path / "cache" / "loops" / KEY


def test_a_digest_keeps_its_parts_apart():
    assert cache.digest("ab", "c") != cache.digest("a", "bc")
    assert cache.digest("\ud800") != cache.digest("\ud801")


def test_a_damaged_or_misplaced_entry_is_a_miss(entry):
    whole = entry.read_bytes()
    entry.with_name("other").write_bytes(whole)
    entry.with_name("other").chmod(0o600)
    assert cache.fetch("loops", "other") is None
    for at in range(len(whole)):
        for damaged in whole[:at], whole[:at] + b"~" + whole[at + 1 :]:
            entry.write_bytes(damaged)
            assert cache.fetch("loops", KEY) is None


@pytest.mark.parametrize("bit", [0o020, 0o002])
def test_what_others_may_write_is_a_miss(entry, bit):
    for path in entry, entry.parent, entry.parent.parent:
        mode = path.stat().st_mode
        assert not mode & 0o077
        path.chmod(mode | bit)
        assert cache.fetch("loops", KEY) is None
        path.chmod(mode)


def test_what_another_user_owns_is_neither_read_nor_written(entry, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: entry.stat().st_uid + 1)
        assert cache.fetch("loops", KEY) is None
        cache.keep("loops", KEY, b"other")
    assert cache.fetch("loops", KEY) == b"data"


def test_old_entries_make_room_and_other_files_stay(entry, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 10 * entry.stat().st_blksize)
    (notes := entry.with_name("notes.txt")).write_text("mine")
    for old in entry, notes:
        os.utime(old, (0, 0))
    for number in range(300):
        cache.keep("loops", cache.digest(str(number)), b"data")
    assert len(list(entry.parent.iterdir())) < 100
    assert (entry.exists(), notes.exists()) == (False, True)
