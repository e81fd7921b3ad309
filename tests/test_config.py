"""The default number of threads."""

import math
import os

import pytest

from minigrad import config

V1 = "4:memory:/other\n3:cpu,cpuacct:/docker/abc\n2:cpuset:/\n"


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        (None, {}, math.inf),
        ("0::/\n", {"cpu.max": "150000 100000\n"}, 1.5),
        ("0::/\n", {"cpu.max": "max 100000\n"}, math.inf),
        ("0::/a/b\n", {"a/b/cpu.max": "max 100000\n", "a/cpu.max": "100000 50000\n"}, 2),
        ("0::/a/b\n", {"a/b/cpu.max": "50000 100000\n", "a/cpu.max": "300000 100000\n"}, 0.5),
        (V1, version_1("cpu/docker/abc", 300000) | version_1("cpu", -1), 3),
        (V1, version_1("cpu", 200000), 2),  # a container sees its own group as the top one
        (V1, version_1("cpu", -1), math.inf),
        ("nonsense\n", {}, math.inf),
    ],
)
def test_the_quota_is_read_from_the_control_groups(groups, files, cores, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    if groups:
        files["proc/self/cgroup"] = groups
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert config._cpu_quota(tmp_path) == cores


@pytest.mark.parametrize(
    ("cores", "quota", "threads"), [(64, math.inf, 4), (64, 2.5, 2), (64, 0.1, 1), (3, 8, 3)]
)
def test_the_default_keeps_within_the_cores_and_the_quota(cores, quota, threads, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores), raising=False)
    monkeypatch.setattr(config, "_cpu_quota", lambda root: quota)
    assert config.threads() == threads
    config.set_threads(7)
    assert config.threads() == 7
