"""The memory and cores on offer, and what happens where memory, disk or an encoding falls short."""

import errno
import io
import os
import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from long_calls import new_model

import socialcausal as sc
from socialcausal._base import limits, memory

GIB = 2**30
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's rlimits")


@pytest.fixture
def cgroups(monkeypatch, tmp_path):
    """Writes the files of control groups, on a machine with 8 cores and 8 GiB free."""
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=8 * GIB))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(3, 11)), raising=False)
    monkeypatch.setattr(limits, "MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        limits._cpu_quota.cache_clear()

    yield write
    limits._cpu_quota.cache_clear()


def version_2(folder, limit, used, files=0):
    stat = f"anon 1\nactive_file {files * GIB // 2}\ninactive_file {files * GIB // 2}"
    sizes = {"max": limit if limit == "max" else limit * GIB, "current": used * GIB, "stat": stat}
    return {f"{folder}/memory.{name}": text for name, text in sizes.items()}


def version_1(folder, limit, used, files=0):
    stat = f"active_file 0\ntotal_active_file {files * GIB}\ntotal_inactive_file 0"
    sizes = {"limit_in_bytes": limit * GIB, "usage_in_bytes": used * GIB, "stat": stat}
    return {f"memory/{folder}/memory.{name}": text for name, text in sizes.items()}


@pytest.mark.parametrize(
    ("files", "free"),
    [
        ({}, 8),
        ({"cgroup": "0::/", **version_2(".", "max", 1)}, 8),
        ({"cgroup": "0::/", **version_2(".", 100, 1)}, 8),
        ({"cgroup": "0::/", **version_2(".", 3, 1)}, 2),
        ({"cgroup": "0::/", **version_2(".", 3, 4)}, 0),
        ({"cgroup": "0::/job", **version_2("job", 4, 4, files=3)}, 3),  # a mapped input fills the group
        ({"cgroup": "0::/job/step", **version_2("job", 5, 3), **version_2("job/step", "max", 1)}, 2),
        ({"cgroup": "0::/job/step", **version_2("job", 7, 1), **version_2("job/step", 2, 1)}, 1),
        ({"cgroup": "4:memory:/a:b/c\n0::/", **version_1("a:b", 6, 6, files=4)}, 4),
        ({"cgroup": "4:memory:/outside/the/container", **version_1(".", 3, 1)}, 2),
    ],
)
def test_work_past_the_free_memory_is_refused(cgroups, files, free):
    cgroups(files)
    memory.require_memory(free * GIB, "the matrix", "ask for less")
    with pytest.raises(sc.TooLargeError, match=f"the matrix needs 9.0 GiB, and {free}.0 GiB is free; ask"):
        memory.require_memory(9 * GIB, "the matrix", "ask for less")


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 8),
        ({"cgroup": "0::/", "cpu.max": "max 100000"}, 8),
        ({"cgroup": "0::/", "cpu.max": "6400000 100000"}, 8),
        ({"cgroup": "0::/job/step", "job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 3),
        ({"cgroup": "1:cpu,cpuacct:/a", "cpu/a/cpu.cfs_quota_us": 500, "cpu/a/cpu.cfs_period_us": 1000}, 1),
        ({"cgroup": "1:cpu:/", "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 1000}, 8),
    ],
)
def test_the_default_is_the_cores_that_the_process_may_use(cgroups, files, cores):
    cgroups(files)
    assert limits.available_cores() == cores


UNDER_A_LIMIT = """
import os, resource
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
resource.setrlimit(resource.RLIMIT_AS, (int(1.1 * 2**30),) * 2)
import numpy as np
import socialcausal as sc

rng, size = np.random.default_rng(0), 20_000
ends = np.concatenate([rng.permutation(size) for _ in range(3)])
net = sc.Network.from_edges(np.tile(np.arange(size), 3), ends, "both")
ranking = sc.Model(net, 0.1, 0.1).rank()
assert not ranking.exact and ranking.error <= 1e-3 and len(ranking.to_frame()) == size
"""


@linux_only
def test_under_a_limit_on_address_space_the_ranking_is_approximate():
    subprocess.run([sys.executable, "-c", UNDER_A_LIMIT], check=True, timeout=300)


def test_a_shortage_of_memory_is_named_and_not_remembered(monkeypatch):
    model = new_model()
    with monkeypatch.context() as patch:
        patch.setattr(memory, "ALWAYS_FITS", 0)
        patch.setattr(memory, "available_bytes", lambda: 1000)
        with pytest.raises(sc.TooLargeError, match=r"a dense core of [\d,]+ agents needs .* is free"):
            model.exposure(0, method="exact")
        with pytest.raises(sc.TooLargeError, match=r"the iterative solve needs .* is free"):
            model.exposure(0)
    assert model.rank().exact
    np.testing.assert_array_equal(model.exposure(0).effect, new_model().exposure(0).effect)


QUERIES = {
    "steady_state": lambda model: model.steady_state().beliefs,
    "influence": lambda model: model.influence(range(20)).log_matrix,
    "iterative": lambda model: model.influence(range(3), method="iterative").matrix,
    "rank": lambda model: model.rank().to_frame(),
    "approximate": lambda model: model.rank(method="approximate", tolerance=0.05).scores,
    "strongest_effects": lambda model: model.strongest_effects(2).log_effects,
    "exposure": lambda model: model.exposure(5).effect,
    "susceptibility": lambda model: model.susceptibility().exposure,
    "intervene": lambda model: model.intervene([1, 2]).effect,
    "horizon": lambda model: model.intervene([1, 2], horizon=5).effect,
    "dose_response": lambda model: model.dose_response(3).mean,
    "remove": lambda model: model.remove(links=[(7, 7)], against=[1]).effect,
    "defend": lambda model: model.defend([1], 2).totals,
}


@pytest.mark.parametrize("delta", [0, 0.1])
@pytest.mark.parametrize("name", QUERIES)
def test_a_model_restored_from_read_only_buffers_works(name, delta):
    model, buffers = new_model(200, delta).factorize(), []
    model.influence([0], method="iterative")
    data = pickle.dumps(model, protocol=5, buffer_callback=buffers.append)
    restored = pickle.loads(data, buffers=[bytes(x.raw()) for x in buffers])
    np.testing.assert_array_equal(QUERIES[name](restored), QUERIES[name](model))


def test_a_result_prints_labels_that_the_terminal_lacks(monkeypatch):
    ranking = sc.Model(sc.Network.from_edges(["é", "東"], ["東", "é"], "follows"), 0.1, 0.1).rank()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    print(ranking, flush=True)
    printed = sys.stdout.buffer.getvalue().decode("cp1252")
    assert "é" in printed
    assert "\\u6771" in printed


@pytest.mark.parametrize("name", ["pairs.npy", "table.csv", "table.xlsx", "page.html"])
def test_a_failed_write_names_the_file_and_keeps_the_old_one(tmp_path, monkeypatch, name):
    def fill_up(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    model, path = new_model(50), tmp_path / name
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(OSError, match="No space left") as caught:
        if name.endswith(".npy"):
            model.save_influence(path)
        else:
            (sc.write_report if name.endswith(".html") else sc.write_table)(model.rank(), path)
    assert (caught.value.filename, caught.value.errno) == (str(path), errno.ENOSPC)
    assert [x.read_text() for x in tmp_path.iterdir()] == ["old"]
