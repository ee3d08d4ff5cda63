"""Threads, progress bars and the memory guard."""

import io
import os
import sys
import threading
from types import SimpleNamespace

import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import socialcausal as sc
from socialcausal._base import memory
from socialcausal._base import progress as _progress
from socialcausal._base.progress import Progress
from socialcausal._base.threads import run_tasks, serial_blas, spans, thread_count

GIB = 2**30


@pytest.mark.parametrize("threads", [None, 1, 3, 64])
@pytest.mark.parametrize("size", [0, 1, 50])
def test_results_keep_the_order_of_the_tasks(threads, size):
    assert run_tasks(str, range(size), threads) == [str(x) for x in range(size)]


def test_tasks_run_side_by_side():
    barrier = threading.Barrier(3, timeout=30)
    assert sorted(run_tasks(lambda _: barrier.wait(), range(3), threads=3)) == [0, 1, 2]


def test_a_task_starts_no_threads_of_its_own():
    assert run_tasks(lambda _: thread_count(8), range(4), threads=2) == [1] * 4
    assert run_tasks(lambda _: thread_count(8), range(1), threads=2) == [8]
    assert thread_count(8) == 8


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_on_any_thread_reaches_the_caller_and_stops_the_rest(in_caller):
    caller, barrier, started = threading.get_ident(), threading.Barrier(2, timeout=30), []

    def work(task):
        started.append(task)
        if task < 2:
            barrier.wait()
            if (threading.get_ident() == caller) == in_caller:
                raise ZeroDivisionError
        threading.Event().wait(0.01)

    with pytest.raises(ZeroDivisionError):
        run_tasks(work, range(3000), threads=2)
    assert len(started) < 3000


@pytest.mark.parametrize("threads", [0, -1, 1.5, True, "2", 10**6])
def test_a_bad_thread_count_is_refused(threads):
    with pytest.raises(sc.InputError, match="threads must be a whole number"):
        thread_count(threads)


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="the system has no CPU affinity")
def test_the_default_is_the_cores_that_the_process_may_use(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {1, 5, 6})
    assert thread_count(None) == 3


def test_spans_cover_the_range():
    assert spans(7, 3) == [(0, 3), (3, 6), (6, 7)]
    assert spans(0, 3) == []


def blas_threads():
    return {x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"}


def test_blas_gets_its_threads_back_when_the_outermost_block_ends():
    with serial_blas():
        if not blas_threads():
            pytest.skip("this BLAS has no thread control")
    with threadpool_limits(2, "blas"):
        with pytest.raises(ZeroDivisionError), serial_blas():
            with serial_blas():
                pass
            assert blas_threads() == {1}
            raise ZeroDivisionError
        assert blas_threads() == {2}


@pytest.mark.parametrize(
    ("show", "terminal", "slow", "drawn"),
    [
        (None, True, True, True),
        (None, True, False, False),
        (None, False, True, False),
        (True, False, False, True),
        (False, True, True, False),
    ],
)
def test_when_a_bar_is_drawn(monkeypatch, capsys, show, terminal, slow, drawn):
    stderr = io.StringIO()
    stderr.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stderr)
    monkeypatch.setattr(_progress, "PATIENCE_SECONDS", 0 if slow else 1e6)
    with Progress(4, "Counting", show) as progress:
        run_tasks(str, range(4), 2, progress)
    assert ("Counting  25%" in stderr.getvalue()) == drawn
    assert drawn or not stderr.getvalue()
    assert not capsys.readouterr().out


@pytest.fixture
def container(monkeypatch, tmp_path):
    """The file with a container's memory limit, on a machine with 8 GiB free of which we hold 1."""
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=8 * GIB))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=GIB))
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", [tmp_path / "memory.max"])
    return tmp_path / "memory.max"


@pytest.mark.parametrize(("limit", "free"), [(None, 8), ("max", 8), (100 * GIB, 8), (3 * GIB, 2)])
def test_work_past_the_free_memory_is_refused(container, limit, free):
    if limit:
        container.write_text(f"{limit}\n")
    memory.require_memory(free * GIB, "the matrix", "ask for less")
    with pytest.raises(sc.TooLargeError, match=f"the matrix needs 9.0 GiB, and {free}.0 GiB is free; ask"):
        memory.require_memory(9 * GIB, "the matrix", "ask for less")
