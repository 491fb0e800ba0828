"""A container's CPU quota limits the number of workers."""

import pytest

from runner.workers import cores
from tests.loader.harness import lay_out

V1 = "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        ("3:cpu,cpuacct:/docker/1\n0::/", dict(zip(V1, ["400000", "100000"], strict=True)), 4),
        ("3:cpu:/", dict(zip(V1, ["-1", "100000"], strict=True)), None),
        ("", {}, None),
    ],
)
def test_the_quota_is_read(groups, files, quota, tmp_path):
    lay_out(tmp_path, {"groups": groups, **files})
    assert cores.quota_of_cores(str(tmp_path / "groups"), str(tmp_path)) == quota


def test_the_quota_only_lowers_the_count(monkeypatch):
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: range(8))
    for quota, usable in (3, 3), (20, 8), (None, 8):
        monkeypatch.setattr(cores, "_QUOTA", quota)
        assert cores.usable_cores() == usable
