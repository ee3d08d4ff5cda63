import _thread
import io
import threading
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from multiprocessing import get_context

import bots_reference as reference
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import socialcausal as sc
from socialcausal._linalg import recursion
from socialcausal.bots import _dynamics, _graph

RING = sc.Network.ring(10)


@pytest.mark.parametrize("seed", range(12))
def test_expectation_is_the_papers_update(seed):
    rng, net = np.random.default_rng(seed), reference.random_network(12, seed, 0.15)
    accounts = rng.choice(12, seed % 4, replace=False)
    bots = rng.integers(3, size=12) * ~np.isin(np.arange(12), accounts)
    setting = {"theta": rng.random(), "eta": rng.random(), "steps": 25, "prior": rng.uniform(0.1, 4, 2)}
    expected = reference.beliefs(reference.hears(net), bots, accounts, **setting)

    result = sc.bots.expected_belief(net, bots, accounts=accounts, record="all", **setting)
    assert_allclose(result.beliefs, expected, rtol=1e-12)
    assert_allclose(result.mean, np.delete(expected, accounts, axis=1).mean(axis=1), rtol=1e-12)
    assert_allclose(result.bot_free, reference.beliefs(np.eye(1), [0], **setting)[:, 0], rtol=1e-12)
    assert_allclose(result.alpha[:, accounts], setting["prior"][0])
    share = sc.bots.regular_share(net, bots, accounts=accounts)
    assert share == pytest.approx(reference.regular_share(reference.hears(net), bots, accounts))


@pytest.mark.parametrize("numbers", [1, 50, 70])
@pytest.mark.parametrize(("record", "times"), [("last", [23]), (10, [0, 10, 20, 23]), (99, [0, 23])])
def test_recordings_do_not_depend_on_how_the_run_is_cut(monkeypatch, numbers, record, times):
    whole = sc.bots.expected_belief(RING, {0: 2}, steps=23, record="all")
    monkeypatch.setattr(_dynamics, "STRETCH_NUMBERS", numbers)
    part = sc.bots.expected_belief(RING, {0: 2}, steps=23, record=record)
    assert part.times.tolist() == times
    assert_array_equal(part.beliefs, whole.beliefs[times])
    assert_allclose(part.mean, whole.mean, rtol=1e-14)


def test_degrees_do_not_depend_on_how_the_links_are_cut(monkeypatch):
    net = reference.random_network(80, 1, 0.05)
    whole = sc.bots.compare(net, 9, rng=0, threads=1)
    monkeypatch.setattr(_graph, "LINKS_PER_TASK", 3)
    assert_array_equal(sc.bots.compare(net, 9, rng=0, threads=3).placements, whole.placements)


@pytest.mark.parametrize("size", [40, 2**16, 2**17 + 5])
def test_tiles_give_the_same_results(monkeypatch, size):
    net, bots = random_graph(size), np.arange(size) % 7 == 1

    def results():
        setting = {"steps": 5, "accounts": [0], "threads": 2}
        beliefs, exposure = (
            sc.bots.expected_belief(net, bots, record=2, **setting),
            sc.bots.exposure(net, bots, **setting),
        )
        return np.r_[beliefs.beliefs.ravel(), beliefs.mean, exposure.loss, exposure.shield_gain]

    plain = results()
    monkeypatch.setattr(recursion, "MIN_TILED", 0)
    assert_allclose(results(), plain, rtol=1e-10)


def test_bots_go_by_label_and_the_callers_array_is_left_alone():
    net = sc.Network.from_edges(["ann", "bo", "cy"], ["bo", "cy", "ann"], "follows")
    counts = np.array([0.0, 2, 0])
    results = [sc.bots.expected_belief(net, bots).final for bots in (counts, {"bo": 2}, pd.Series({"bo": 2}))]
    assert_array_equal(results[1:], results[:2])
    assert counts.flags.writeable
    assert counts.tolist() == [0, 2, 0]


def test_simulation_averages_to_the_expectation():
    net, bots = reference.random_network(15, 3), {0: 1, 5: 2}
    setting = {"theta": 0.3, "eta": 0.6, "steps": 20, "accounts": [7], "record": 5}
    runs = sc.bots.simulate(net, bots, replicates=4001, rng=0, **setting)
    exact = sc.bots.expected_belief(net, bots, **setting)
    errors = runs.beliefs.std(axis=0) / np.sqrt(4001)
    assert (np.abs(runs.beliefs.mean(axis=0) - exact.beliefs) < 4 * errors + 1e-12).all()
    assert_allclose(runs.mean[:, runs.times], runs.beliefs[..., runs.regular].mean(axis=-1))
    assert len(np.unique(runs.mean[:, -1])) == 4001


def test_a_run_follows_the_update_with_independent_bernoulli_signals():
    net, bots, eta = reference.random_network(20, 5), np.arange(20) % 3, 0.7
    run = sc.bots.simulate(net, bots, 0.3, eta, 400, replicates=3, prior=(2, 5), record="all", rng=1)
    links, before = reference.hears(net), run.alpha[:, :-1]
    heard = (before @ links.T + 2 * bots) / (links.sum(axis=1) + bots)
    signals = (run.alpha[:, 1:] - eta * heard) / (1 - eta) - before
    assert_allclose(signals, signals > 0.5, atol=1e-9)
    assert signals.mean() == pytest.approx(0.3, abs=0.01)
    correlations = np.corrcoef(signals.transpose(0, 2, 1).reshape(60, -1))
    assert np.abs(correlations - np.eye(60)).max() < 0.25
    assert_allclose((run.alpha + run.beta)[:, -1], 7 + (1 - eta) * 400)


def test_one_seed_gives_the_same_runs_anywhere():
    net = reference.random_network(600, 0, 0.01)

    def run(rng=7, **options):
        return sc.bots.simulate(net, {3: 2}, steps=15, replicates=19, rng=rng, **options).beliefs

    assert_array_equal(run(threads=3), run(threads=1))
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert_array_equal(run(executor=pool), run())
    assert not np.array_equal(run(8), run())


def test_ctrl_c_stops_the_runs_on_every_thread():
    net = reference.random_network(600, 0, 0.5)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        sc.bots.simulate(net, {0: 1}, steps=10**6, replicates=16, threads=2)


def test_local_threads_record_without_a_second_copy():
    tracemalloc.start()
    runs = sc.bots.simulate(sc.Network.ring(600), 1, steps=2000, replicates=8, record="all", rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * runs.beliefs.nbytes


def random_graph(size, seed=0):
    rng = np.random.default_rng(seed)
    out_degrees = 1 + rng.poisson(5, size)
    return sc.bots.configuration_model(out_degrees, rng.permutation(out_degrees), rng=rng)


def test_the_configuration_model_keeps_nearly_all_degrees_and_pairs_at_random():
    out_degrees, in_degrees = np.tile([0, 2, 7], 1000), np.tile([3, 5, 1], 1000)
    links = sc.bots.configuration_model(out_degrees, in_degrees, rng=0).listening.tolil()
    links.setdiag(0)
    links = links.tocsr() > 0
    for wanted, found in ((out_degrees, links.sum(axis=0)), (in_degrees, links.sum(axis=1))):
        assert (found <= wanted).all()
        assert (found == wanted).mean() > 0.99
    assert links[1::3][:, 2::3].sum() / 5000 == pytest.approx(7 / 9, abs=0.02)


@pytest.mark.parametrize(("power", "limit"), [(2, 0.5), (1, 0.5 * -np.expm1(-1.8) / 1.8), (0.3, 0.0)])
def test_random_graphs_approach_each_regime_of_the_theorem(power, limit):
    """With 1 − p̃ = 2 / steps^power, κ goes to 0, stays at 2 or grows."""
    errors = []
    for size, steps in ((300, 6), (3000, 24), (30000, 96)):
        net = random_graph(size)
        share = min(2 / steps**power, 0.9)
        budget = _budget_for(net, share)
        bots = sc.bots.place(net, budget, "uniform", rng=1)
        final = sc.bots.simulate(net, bots, steps=steps, prior=(1e-9, 1e-9), rng=2).final
        errors.append(np.abs(final - limit).mean())
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.025
    assert sc.bots.predicted_belief(net, bots, steps=steps) == pytest.approx(final.mean(), abs=0.01)


def _budget_for(net, share):
    budget = 6 * len(net) * share
    for _ in range(5):
        budget *= share / sc.bots.kappa(net, sc.bots.place(net, round(budget), "uniform", rng=1), 1)
    return round(budget)


def test_agents_first_learn_and_then_forget():
    net = random_graph(3000)
    bots = sc.bots.place(net, 30, "uniform", rng=0)
    mean = sc.bots.simulate(net, bots, theta=0.8, steps=8000, prior=(0.1, 0.1), rng=0).mean[0]
    assert mean[0] == 0.5
    assert mean.max() > 0.74
    assert 10 < mean.argmax() < 200
    assert mean[-1] < 0.1


def test_a_fixed_share_of_bots_leaves_almost_nobody_above_any_level():
    shares = []
    for size, steps in ((500, 20), (2000, 80), (8000, 320)):
        net = random_graph(size)
        final = sc.bots.simulate(net, sc.bots.place(net, size, "uniform", rng=0), steps=steps, rng=0).final
        shares.append([(final > level).mean() for level in (0.05, 0.17)])
    assert (np.diff(shares, axis=0) <= 0).all()
    assert min(shares[0]) > 0.9
    assert max(shares[-1]) < 0.01


def test_the_prediction_is_the_theorems_formula():
    assert sc.bots.kappa(RING, {0: 1}, steps=40) == pytest.approx(2)
    assert sc.bots.predicted_belief(RING, {0: 1}, 0.4, 0.5, 40) == pytest.approx(0.4 * (1 - np.exp(-1)))
    assert sc.bots.predicted_belief(RING, 0, 0.4) == 0.4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"theta": 1}, r"theta must be in \(0, 1\)"),
        ({"theta": np.nan}, "theta must be"),
        ({"eta": 0}, r"eta must be in \(0, 1\)"),
        ({"eta": 1.5}, "eta must be"),
        ({"steps": 2.5}, "steps must be a whole number"),
        ({"prior": (0, 1)}, "prior must be two positive numbers"),
        ({"record": "first"}, "record must be one of"),
        ({"record": 0}, "record must be a whole number"),
        ({"bots": {3: -1}}, "agent 3 has -1"),
        ({"bots": {3: 0.5}}, "agent 3 has 0.5"),
        ({"bots": [3, 4]}, "one entry for each of 10 agents"),
        ({"bots": np.ones((10, 2))}, "one count for each agent"),
        ({"bots": {3: 1}, "accounts": [3]}, "names as a bot itself"),
        ({"accounts": [77]}, "no agent is labelled 77"),
        ({"accounts": range(10)}, "at least one regular agent"),
    ],
)
@pytest.mark.parametrize("function", ["expected_belief", "simulate"])
def test_bad_input_is_named(function, arguments, message):
    with pytest.raises(sc.InputError, match=message):
        getattr(sc.bots, function)(RING, **arguments)


def test_a_recording_too_large_is_refused():
    with pytest.raises(sc.TooLargeError, match="record less"):
        sc.bots.simulate(RING, steps=10**7, replicates=10**6, record="all")


@pytest.mark.parametrize(
    ("outward", "inward", "message"),
    [([1, 2], [1, 1], "sum to 3"), ([1], [1, 0], "one entry"), ([-1, 1], [0, 0], "whole"), ([], [], "whole")],
)
def test_bad_degrees_are_named(outward, inward, message):
    with pytest.raises(sc.InputError, match=message):
        sc.bots.configuration_model(outward, inward)


def test_results_print_their_finding():
    result = sc.bots.expected_belief(RING, {0: 1}, accounts=[5])
    assert "9 regular agents, 1 attached bot and 1 bot account" in result.summary().splitlines()[1]
    assert_array_equal(result.to_frame()["belief"], result.final)
    assert "3 simulated runs" in repr(sc.bots.simulate(RING, 1, replicates=3))
    assert "1 simulated run " in repr(sc.bots.simulate(RING, 1))


CALLS = {
    "expected_belief": (1,),
    "simulate": (1,),
    "exposure": (1,),
    "shield": (1, 2),
    "remove": (1, 2),
    "compare": (3,),
}


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
@pytest.mark.parametrize("function", CALLS)
def test_results_print_in_a_narrow_encoding(function, encoding):
    net = sc.Network.from_edges(["ann", "李"], ["李", "bo"], "both")
    result = getattr(sc.bots, function)(net, *CALLS[function])
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)) as stdout:
        print(result, result.summary())
    assert stdout.buffer.getvalue().count(b"theta = 0.5, eta = 0.9, horizon 100") == 2


@pytest.mark.parametrize(("name", "value"), [("threads", 0), ("progress", "yes")])
@pytest.mark.parametrize(("function", "arguments"), [*CALLS.items(), ("place", (0,))])
def test_running_options_are_checked_first(function, arguments, name, value):
    with pytest.raises(sc.InputError) as caught:
        getattr(sc.bots, function)(None, *arguments, steps=-1, **{name: value})
    assert caught.value.argument == name


def test_the_executor_is_checked_first():
    with pytest.raises(sc.InputError, match="executor must be"):
        sc.bots.simulate(None, steps=-1, executor="pool")


@pytest.mark.parametrize("function", ["exposure", "shield", "remove", "compare"])
def test_top_gives_the_first_rows_of_a_ranked_result(function):
    result = getattr(sc.bots, function)(RING, *CALLS[function], accounts=[5])
    assert isinstance(result, sc.RankedResult)
    pd.testing.assert_frame_equal(result.top(1), result.to_frame().iloc[:1])
    pd.testing.assert_frame_equal(result.top(99), result.to_frame())
