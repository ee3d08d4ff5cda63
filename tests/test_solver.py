"""The solver interface, the choice of solver, and what the link leaves to the rest."""

import inspect
from functools import partial

import numpy as np
import pytest
from long_calls import new_model

import socialcausal as sc
from socialcausal._effects import groups, solver
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._linalg import block_iteration, gth


def test_after_factorize_every_query_on_the_network_is_exact(monkeypatch):
    for name, value in [("MAX_PAIRS", 100), ("QUICK_CORE", 10), ("LARGE_CORE", 10), ("SOLVE_OPERATIONS", 0)]:
        monkeypatch.setattr(solver, name, value)
    monkeypatch.setattr(groups, "MAX_UPDATE_MEMBERS", 2)
    queries = [
        lambda model: model.rank(tolerance=0.05),
        lambda model: model.influence([0]),
        lambda model: model.intervene([0, 1, 2]),
        lambda model: model.dose_response(0),
    ]
    assert not any(query(new_model(400)).exact for query in queries)
    assert all(query(new_model(400).factorize()).exact for query in queries)
    assert new_model(400).factorize().remove([3], method="exact").exact


def test_auto_factorizes_where_iteration_does_not_converge(monkeypatch):
    expected = new_model(400).influence([0]).matrix
    monkeypatch.setattr(solver, "QUICK_CORE", 10)
    monkeypatch.setattr(solver, "SOLVE_OPERATIONS", 0)
    monkeypatch.setattr(block_iteration, "MAX_SWEEPS", 3)
    np.testing.assert_array_equal(new_model(400).influence([0]).matrix, expected)
    with pytest.raises(sc.ConvergenceError):
        new_model(400).influence([0], method="iterative")


def test_auto_iterates_where_an_allocation_fails(monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(gth, "invert", fail)
    assert not new_model(400).influence([0]).exact
    with pytest.raises(MemoryError):
        new_model(400).influence([0], method="exact")


def test_a_removal_by_iteration_does_not_solve_the_new_equilibrium(monkeypatch):
    model = new_model(400)
    model.influence([0], method="iterative")
    monkeypatch.setattr(IterativeSolver, "unpinned_state", None)
    assert not model.remove([3], method="iterative").exact


def small_model():
    return sc.Model(sc.examples.network(), 0.1, 0.1).factorize()


def small_run():
    return sc.simulate(sc.examples.network(), sc.Gaussian(sc.examples.means()), 60, delta=0.3, rng=0)


NET = sc.examples.network()
PUBLIC_CALLS = [
    *[(lambda name=name: getattr(small_model(), name), ()) for name in ("factorize", "steady_state", "rank")],
    *[(lambda name=name: getattr(small_model(), name), (1,)) for name in ("influence", "strongest_effects")],
    *[(lambda name=name: getattr(small_model(), name), (1,)) for name in ("intervene", "dose_response")],
    *[(lambda name=name: getattr(small_model(), name), (1,)) for name in ("exposure", "remove", "choose")],
    (lambda: small_model().susceptibility, ()),
    (lambda: small_model().defend, (1, 1)),
    (lambda: small_model().save_influence, ("never.npy",)),
    (lambda: partial(sc.simulate, delta=0.1), (NET, sc.Gaussian(sc.examples.means()), 5)),
    (lambda: sc.fit, (NET, small_run())),
    (lambda: sc.gcl, (NET, small_run(), 0.3)),
    (lambda: sc.fit(NET, small_run()).rank_intervals, ()),
    (lambda: sc.fit(NET, small_run()).influence_intervals, ()),
    *[
        (lambda name=name: getattr(sc.bots, name), (NET, 1))
        for name in ("expected_belief", "simulate", "place")
    ],
    *[(lambda name=name: getattr(sc.bots, name), (NET, 1)) for name in ("place", "compare", "exposure")],
    *[(lambda name=name: getattr(sc.bots, name), (NET, 1, 1)) for name in ("shield", "remove")],
]


@pytest.mark.parametrize(("find", "arguments"), PUBLIC_CALLS)
def test_the_options_are_checked_whatever_path_a_call_takes(find, arguments):
    call, wrong = find(), [("threads", -5), ("threads", "x"), ("progress", "yes"), ("executor", "anything")]
    for name, value in wrong if "executor" in inspect.signature(call).parameters else wrong[:-1]:
        with pytest.raises(sc.InputError, match=f"{name} must be") as caught:
            call(*arguments, **{name: value})
        assert caught.value.argument == name
