import multiprocessing
import os
import tempfile
import threading
import time
from collections import Counter, namedtuple
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from long_calls import CALLS, new_model, rank
from threadpoolctl import threadpool_info

import socialcausal as sc
from socialcausal._base.compute import Compute
from socialcausal._base.executors import cluster, processes
from socialcausal._base.executors.workers import TASKS_IN_FLIGHT
from socialcausal._base.progress import Progress
from socialcausal._base.threads import thread_count
from socialcausal._linalg import forward_push
from socialcausal._linalg.bicgstab import BiCGSTAB

SPAWN = multiprocessing.get_context("spawn")
Pair = namedtuple("Pair", "left right")


class Cargo:
    """A large object whose copies write down where they arrive and where they are freed."""

    def __init__(self, log):
        self.log, self.values, self.is_copy = log, np.arange(50_000.0), False
        log.touch()

    def __setstate__(self, state):
        vars(self).update(state, is_copy=True)
        self.write("arrived")

    def __del__(self):
        if self.is_copy:
            self.write("freed")

    def write(self, event):
        with self.log.open("a") as file:
            file.write(f"{event} {os.getpid()}\n")

    def count(self, event):
        return Counter(line.split()[1] for line in self.log.read_text().splitlines() if event in line)


def spread(function, shared, tasks, executor=None, threads=None):
    return Compute.checked(threads, None, executor).spread(function, shared, tasks, "working")


def look_up(cargo, task):
    time.sleep(0.002)  # so that one worker does not take every task
    return cargo.values[task]


def look_up_in_both(other, cargo, task):
    return look_up(cargo, task) + other.values[task]


def echo(_, task):
    return task


def fail_at_five(_, task):
    if task == 5:
        raise sc.ConvergenceError("five")
    return task


def threads_in_use(_, task):
    return thread_count(4), {x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"}


def die_once(marker, cargo, task):
    if task == 9 and not marker.exists():
        marker.touch()
        psutil.Process().kill()
    return look_up(cargo, task)


def see_no_files():
    processes.exists = lambda path: False
    processes.IDLE_SECONDS = 0.5


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def plugins(client):
    """Our plugins' names, on the scheduler and on the workers."""
    scheduler = client.cluster.scheduler
    on_workers = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    names = [*scheduler.plugins, *scheduler.worker_plugins, *(name for x in on_workers for name in x)]
    return [name for name in names if name.startswith("socialcausal")]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers, Client(workers) as client:
        yield client


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(2, SPAWN) as pool:
        yield pool


@pytest.fixture(scope="module")
def threads():
    with ThreadPoolExecutor(2) as pool:
        yield pool


@pytest.fixture
def client_as_executor(client):
    return client.get_executor()


@pytest.fixture
def cargo(tmp_path):
    return Cargo(tmp_path / "log")


@pytest.fixture(params=[None, "threads", "pool", "client", "client_as_executor"])
def executor(request):
    return request.param and request.getfixturevalue(request.param)


def on(*names):
    return pytest.mark.parametrize("executor", names, indirect=True)


@pytest.mark.parametrize("size", [0, 1, 20])
def test_results_come_in_order(executor, cargo, size):
    assert list(spread(look_up, cargo, range(size), executor=executor, threads=2)) == list(range(size))


def test_tasks_arrive_as_they_are(executor):
    tasks = [Pair(1, [2]), (len, "abc"), {"x": slice(1, 2)}, "text", None, None]
    results = list(spread(echo, None, tasks, executor=executor))
    assert results == tasks
    assert type(results[0]) is Pair


def test_a_task_error_reaches_the_caller(executor):
    with pytest.raises(sc.ConvergenceError, match="five"):
        list(spread(fail_at_five, None, range(20), executor=executor, threads=2))


@on("pool", "client")
def test_workers_use_one_thread(executor):
    [(threads, blas_threads)] = spread(threads_in_use, None, [0], executor=executor)
    assert threads == 1
    assert blas_threads <= {1}
    assert Compute.checked(7, None, executor).workers.count() == 2


@on("pool", "client")
def test_objects_travel_once_and_are_freed(executor, cargo, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CHUNK_BYTES", 150_000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with (compute := Compute.checked(executor=executor)).sharing(cargo):
        for number in range(3):
            other = Cargo(tmp_path / f"pass {number}")
            results = compute.spread(partial(look_up_in_both, other), cargo, range(20))
            assert list(results) == list(range(0, 40, 2))
            assert set(other.count("arrived").values()) == {1}
            eventually(lambda other=other: other.count("freed") == other.count("arrived"))
        assert set(cargo.count("arrived").values()) == {1}
        assert not cargo.count("freed")
    eventually(lambda: cargo.count("freed") == cargo.count("arrived"))
    assert not list(tmp_path.glob("socialcausal-*"))


def test_workers_that_cannot_see_our_files_get_the_object_and_keep_it(cargo, tmp_path, monkeypatch):
    reads, read_bytes = [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: reads.append(path) or read_bytes(path))
    function = partial(look_up_in_both, Cargo(tmp_path / "other"))
    with ProcessPoolExecutor(1, SPAWN, initializer=see_no_files) as far_away:
        assert list(spread(function, cargo, range(30), executor=far_away)) == list(range(0, 60, 2))
        assert 2 <= len(reads) <= 4
        eventually(lambda: cargo.count("freed") == cargo.count("arrived"))


@on(None, "threads")
def test_only_a_few_tasks_run_ahead_of_the_caller(executor):
    started = []
    for taken in spread(list.append, started, range(100), executor=executor, threads=2):
        assert taken is None
        break
    time.sleep(0.05)
    assert len(started) <= 2 * TASKS_IN_FLIGHT


def test_a_slow_task_does_not_idle_the_other_threads():
    """The last task of the first window can finish only once a task of the next has run."""
    last, later_ran = 2 * TASKS_IN_FLIGHT - 1, threading.Event()

    def work(_, task):
        if task > last:
            later_ran.set()
        return task != last or later_ran.wait(30)

    assert all(spread(work, None, range(40), threads=2))


def test_stopping_early_cancels_the_waiting_tasks():
    started, release = [], threading.Event()

    def work(_, task):
        started.append(task)
        assert task == 0 or release.wait(30)

    with ThreadPoolExecutor(1) as pool:
        results = spread(work, None, range(100), executor=pool)
        next(results)
        results.close()
        release.set()
    assert started in ([0], [0, 1])


def test_stopping_early_leaves_nothing_on_the_cluster(client, cargo):
    results = spread(look_up, cargo, range(1000), executor=client)
    next(results)
    assert plugins(client)
    results.close()
    assert not plugins(client)
    eventually(lambda: not any("socialcausal" in key for key in list(client.cluster.scheduler.tasks)))


def test_a_client_that_goes_away_leaves_nothing_on_the_cluster(client, cargo):
    leaving = Client(client.scheduler.address, set_as_default=False)
    with Compute.checked(executor=leaving).sharing(cargo):
        assert plugins(client)
        leaving.close()
        eventually(lambda: not plugins(client))
    with pytest.raises(sc.InputError, match="open"):
        Compute.checked(executor=leaving)


def test_a_killed_worker_changes_nothing(client, cargo, tmp_path):
    function = partial(die_once, tmp_path / "died")
    before = set(client.nthreads())
    with (compute := Compute.checked(executor=client)).sharing(cargo):
        assert list(compute.spread(function, cargo, range(30))) == list(range(30))
        eventually(lambda: set(client.nthreads()) - before)
        assert list(compute.spread(look_up, cargo, range(30))) == list(range(30))
    assert set(cargo.count("arrived").values()) == {1}
    assert not plugins(client)


def test_progress_counts_every_task(executor, monkeypatch):
    tally = []
    monkeypatch.setattr(Progress, "advance", lambda _: tally.append(1))
    list(spread(echo, None, range(20), executor=executor, threads=2))
    assert len(tally) == 20


@pytest.mark.parametrize("wrong", [4, "dask", ThreadPoolExecutor])
def test_what_is_no_executor_is_refused(wrong):
    with pytest.raises(sc.InputError, match="executor must be"):
        list(spread(echo, None, [0], executor=wrong))


@on("pool", "client")
def test_work_that_does_not_pickle_is_refused(executor):
    with pytest.raises(sc.InputError, match="cannot be sent"):
        list(spread(echo, threading.Lock(), [0], executor=executor))


@on("threads", "pool", "client")
@pytest.mark.parametrize("call", CALLS)
def test_a_public_call_gives_the_local_result(executor, call, monkeypatch):
    submitted, submit = [], executor.submit
    monkeypatch.setattr(executor, "submit", lambda *args, **kw: submitted.append(1) or submit(*args, **kw))
    np.testing.assert_allclose(call(new_model(), executor=executor), call(new_model()), rtol=1e-9)
    assert submitted


@pytest.mark.parametrize("delta", [0, 0.1])
def test_a_ranking_sends_its_factorization_once_and_survives_a_killed_worker(client, delta, monkeypatch):
    model, sent, send = new_model(delta=delta), [], cluster.Cluster.send
    expected = rank(model)
    eventually(lambda: len(client.nthreads()) == 2)
    victims = list(client.run(os.getpid).values())[:1]
    monkeypatch.setattr(cluster.Cluster, "send", lambda self, x: sent.append(x) or send(self, x))
    monkeypatch.setattr(Progress, "advance", lambda *_: victims and psutil.Process(victims.pop()).kill())
    np.testing.assert_allclose(rank(model, executor=client), expected, rtol=1e-9)
    assert not victims
    assert sum(not callable(x) for x in sent) == 1 < sum(map(callable, sent))
    assert not plugins(client)


@on("pool", "client")
@pytest.mark.parametrize("score", ["causalrank", "harmonic"])
def test_an_approximate_ranking_pushes_and_checks_on_the_workers(executor, score, monkeypatch):
    """The workers are other processes, which the patches do not reach."""
    expected = new_model(1500).rank(method="approximate", score=score)
    monkeypatch.setattr(forward_push, "REMOTE_TASK_MASS", 5000)
    monkeypatch.setattr(forward_push.kernel, "Pusher", None)
    monkeypatch.setattr(BiCGSTAB, "columns", None)
    found = new_model(1500).rank(method="approximate", score=score, executor=executor)
    np.testing.assert_allclose(found.log_scores, expected.log_scores, rtol=1e-9)
    assert found.error == pytest.approx(expected.error)
