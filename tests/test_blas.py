"""BLAS runs on one thread inside our calls, from any thread, and is left as it was."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from long_calls import new_model
from threadpoolctl import threadpool_info, threadpool_limits

from socialcausal._base import blas
from socialcausal._base.blas import serial_blas
from socialcausal._base.compute import Compute
from socialcausal._core.linalg import dense_inverse


def blas_threads():
    return {x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def three_threads():
    """Set by the user, whose thread thereby owns threadpoolctl's limits."""
    with threadpool_limits(3, "blas"):
        if blas_threads() != {3}:
            pytest.skip("this BLAS has no thread control")
        yield


def test_blas_gets_its_threads_back_when_the_outermost_block_ends():
    with pytest.raises(ZeroDivisionError), serial_blas():
        with serial_blas():
            pass
        assert blas_threads() == {1}
        raise ZeroDivisionError
    assert blas_threads() == {3}


def test_a_call_is_limited_from_any_thread(monkeypatch):
    seen, multiply = set(), dense_inverse.multiply_add
    monkeypatch.setattr(dense_inverse, "multiply_add", lambda *x: seen.update(blas_threads()) or multiply(*x))
    with ThreadPoolExecutor(1) as other:
        for call in (new_model().factorize, lambda: other.submit(new_model().factorize).result()) * 2:
            call()
            assert blas_threads() == {3}
    assert seen == {1}


@pytest.mark.parametrize("last_out", [0, 1])
def test_overlapping_blocks_hold_the_limit_until_the_last_ends(last_out):
    blocks = [serial_blas(), serial_blas()]
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        threads = [first, second]
        for thread, block in zip(threads, blocks, strict=True):
            thread.submit(block.__enter__).result()
        for index, expected in [(1 - last_out, 1), (last_out, 3)]:
            threads[index].submit(blocks[index].__exit__, None, None, None).result()
            assert blas_threads() == {expected}
    with threadpool_limits(2, "blas"):  # the user can still set them
        assert blas_threads() == {2}


def test_a_library_with_a_setting_for_each_thread_is_limited_in_each(monkeypatch):
    class LikeMkl(threading.local):
        num_threads = 4

        def set_num_threads(self, count):
            self.num_threads = count

    library, both = LikeMkl(), threading.Barrier(2, timeout=30)
    monkeypatch.setattr(blas, "_libraries", lambda: ([], [library]))

    def look(_):
        both.wait()
        return library.num_threads

    with serial_blas():
        assert Compute(2).map(look, range(2)) == [1, 1]
    assert Compute(2).map(look, range(2)) == [4, 4]


FORKING = """
import os, sys, threading, warnings
import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits
import socialcausal as sc

warnings.simplefilter("ignore")
rng = np.random.default_rng(0)
small, large = (sc.Network.from_adjacency(rng.random((n, n)), "follows") for n in (200, 1500))
expected = sc.Model(small, 0.1, 0.1).rank().scores
threadpool_limits(2, "blas")
done = threading.Event()

def factorize():
    while not done.is_set():
        sc.Model(large, 0.1, 0.1).factorize()

thread = threading.Thread(target=factorize)
thread.start()
try:
    for _ in range(8):
        done.wait(0.07)
        if not (child := os.fork()):
            as_before = {x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"} == {2}
            os._exit(not (as_before and np.allclose(sc.Model(small, 0.1, 0.1).rank().scores, expected)))
        assert os.waitpid(child, 0)[1] == 0
finally:
    done.set()
    thread.join()
"""


@pytest.mark.skipif(not hasattr(os, "fork") or sys.platform != "linux", reason="needs a safe fork")
def test_parent_and_child_go_on_after_a_fork_beside_a_factorization():
    subprocess.run([sys.executable, "-c", FORKING], check=True, timeout=120)
