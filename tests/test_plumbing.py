"""Threads and progress bars."""

import io
import sys
import threading

import numpy as np
import pytest

import socialcausal as sc
from socialcausal._base import progress as _progress
from socialcausal._base.compute import Compute
from socialcausal._base.progress import Progress
from socialcausal._base.threads import balanced_spans, run_tasks, spans, thread_count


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
        Compute.checked(threads)


def test_spans_cover_the_range():
    assert spans(7, 3) == [(0, 3), (3, 6), (6, 7)]
    assert spans(0, 3) == []
    assert balanced_spans(np.array([0, 1, 2, 50, 51, 51, 53]), 2) == [(0, 2), (2, 3), (3, 6)]
    assert balanced_spans(np.zeros(4, int), 2) == [(0, 3)]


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
    monkeypatch.setattr(_progress, "DELAY_SECONDS", 0 if slow else 1e6)
    with Progress(4, "Counting", show) as progress:
        run_tasks(str, range(4), 2, progress)
    assert ("Counting " in stderr.getvalue()) == drawn
    assert drawn or not stderr.getvalue()
    assert not capsys.readouterr().out
