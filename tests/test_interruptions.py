"""Ctrl-C and fork, through the public calls."""

import multiprocessing
import signal
import sys
import threading

import numpy as np
import pytest
from long_calls import CALLS, new_model
from threadpoolctl import threadpool_info

from socialcausal._base.progress import Progress

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX signals and a safe fork")


def state_of_the_process():
    return signal.getsignal(signal.SIGINT), {x["filepath"]: x["num_threads"] for x in threadpool_info()}


@pytest.mark.parametrize("factorized", [False, True])
@pytest.mark.parametrize("call", CALLS)
def test_ctrl_c_stops_a_call_and_spoils_nothing(call, factorized, monkeypatch):
    expected, model, first = call(new_model(), threads=2), new_model(), threading.Lock()
    if factorized:
        model.factorize()
    before = state_of_the_process()

    def press_ctrl_c_once(*_):
        if first.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    monkeypatch.setattr(Progress, "advance", press_ctrl_c_once)
    with pytest.raises(KeyboardInterrupt):
        call(model, threads=2)
    assert state_of_the_process() == before
    np.testing.assert_allclose(call(model, threads=2), expected, rtol=1e-9)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("call", CALLS)
def test_a_forked_child_can_call_again(call):
    model = new_model()
    expected = call(model, threads=2)

    def again():
        for each in (model, new_model()):
            np.testing.assert_allclose(call(each, threads=2), expected, rtol=1e-9)

    child = multiprocessing.get_context("fork").Process(target=again, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0
