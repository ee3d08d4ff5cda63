import tracemalloc
from types import SimpleNamespace

import numpy as np
import opinions
import pytest
from numpy.testing import assert_allclose
from scipy import special

import socialcausal as sc
from socialcausal.errors import Argument
from socialcausal.estimation import gcl


def literal(net, logs, delta, beta=1.0, truth=None):
    """Algorithm 2, a step at a time."""
    held, latest = [], np.zeros(logs.shape[1:])
    for step in logs:
        latest = np.where(np.isnan(step), latest, step)
        held.append(latest)
    if truth is None:
        truth = np.argmax(special.softmax(latest, axis=1).sum(axis=0))
    ratios = [x[:, [truth]] - np.delete(x, truth, axis=1) for x in held]
    a = net.matrix.toarray()
    terms = [ratios[i] - (1 - delta) * a.T @ ratios[i - 1] for i in range(1, len(logs))]
    return truth, np.mean(terms, axis=0) / beta


def random_case(seed, steps=50, size=9, hypotheses=3, kept=1.0, scale=2.0):
    rng = np.random.default_rng(seed)
    logs = special.log_softmax(scale * rng.standard_normal((steps, size, hypotheses)), axis=2)
    return opinions.follower_graph(size, rng), opinions.with_gaps(logs, kept, rng)


@pytest.mark.parametrize("seed", range(12))
def test_matches_the_literal_algorithm_in_every_form(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    if seed % 2:
        monkeypatch.setattr(gcl, "TILE_COLUMNS", 12)
        monkeypatch.setattr(gcl, "TILE_VALUES", 100)
    steps, kept = [2, 7, 40, 2100][seed // 3], [1, 0.6, 0.2][seed % 3]
    net, logs = random_case(seed, steps, rng.integers(8, 20), rng.integers(2, 5), kept)
    delta, beta, beliefs = rng.choice([0, 0.3]), rng.uniform(0.5, 2), np.exp(logs)
    truth, expected = literal(net, logs, delta, beta)
    forms = [
        {"shared": beliefs},
        {"log_shared": logs},
        {"shared": np.asfortranarray(beliefs)},
        {"shared": np.ma.array(np.nan_to_num(beliefs), mask=np.isnan(beliefs))},
        {"shared": SimpleNamespace(log_shared=logs, agents=net.agents)},
        {"shared": iter(np.array_split(beliefs, 5))},
        {"log_shared": iter(logs) if steps < 100 else [logs]},
        {"log_shared": logs + rng.normal(size=(steps, len(net), 1))},
    ]
    for form in forms:
        estimate = sc.gcl(net, delta=delta, beta=beta, **form)
        assert (estimate.truth, estimate.steps) == (truth, steps)
        assert_allclose(estimate.informativeness, expected, atol=1e-11)
        assert estimate.posts.tolist() == (~np.isnan(logs[:, :, 0])).sum(axis=0).tolist()
    assert (expected < -1e-11).sum() <= estimate.negative <= (expected < 1e-11).sum()


@pytest.mark.parametrize(("dtype", "scale"), [(np.float32, 10), (np.float64, 100)])
def test_sums_tiny_probabilities_in_double_precision(dtype, scale):
    net, logs = random_case(0, 3000, scale=scale)
    beliefs = np.maximum(np.exp(logs), np.finfo(dtype).tiny).astype(dtype)
    expected = literal(net, np.log(beliefs, dtype=float), 0.1, truth=1)[1]
    assert_allclose(sc.gcl(net, beliefs, 0.1, truth=1).informativeness, expected, atol=1e-10)


def test_subnormal_probabilities_keep_their_logs():
    net, logs = random_case(0, hypotheses=2)
    beliefs = np.exp(logs)
    beliefs[5, 2] = [1, 1e-320]
    assert_allclose(sc.gcl(net, beliefs, 0).informativeness, literal(net, np.log(beliefs), 0)[1])


def test_reads_a_memory_mapped_file_and_leaves_it_unchanged(tmp_path):
    net, logs = random_case(1, kept=0.7)
    np.save(tmp_path / "beliefs.npy", np.exp(logs))
    mapped = np.load(tmp_path / "beliefs.npy", mmap_mode="r")
    assert_allclose(sc.gcl(net, mapped, 0.2).informativeness, literal(net, logs, 0.2)[1])


def test_memory_does_not_grow_with_the_horizon():
    net, logs = random_case(2, steps=200, size=100)

    def peak(count):
        tracemalloc.start()
        sc.gcl(net, delta=0.1, log_shared=(logs.copy() for _ in range(count)))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(100) < 1.1 * peak(3)


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setattr(gcl, "TILE_VALUES", 100)
    net, logs = random_case(3, 500, kept=0.5)
    one, three = (sc.gcl(net, np.exp(logs), 0.1, threads=n).informativeness for n in (1, 3))
    assert np.array_equal(one, three)


@pytest.mark.parametrize("delta", [0, 0.1])
def test_error_falls_like_one_over_the_root_of_the_horizon(delta):
    rng = np.random.default_rng(4)
    net = opinions.follower_graph(300, rng)
    informativeness = rng.uniform(0.02, 0.3, (300, 1))
    logs = opinions.learning((1 - delta) * net.listening.toarray(), informativeness, 3201, rng)
    horizons = [50, 200, 800, 3200]
    estimates = [sc.gcl(net, delta=delta, log_shared=logs[: m + 1]).informativeness for m in horizons]
    errors = np.abs(np.array(estimates) - informativeness).mean(axis=(1, 2))
    assert np.polyfit(np.log(horizons), np.log(errors), 1)[0] == pytest.approx(-0.5, abs=0.05)


def test_names_silent_and_constant_accounts():
    net, logs = random_case(5, hypotheses=2)
    logs[:, 3], logs[:, 6], logs[:4, 6] = np.nan, np.log([0.7, 0.3]), np.nan
    estimate = sc.gcl(net, np.exp(logs), 0.1)
    assert (estimate.silent.tolist(), estimate.constant.tolist()) == ([3], [6])
    assert "Never posted: 3" in repr(estimate)
    assert np.isfinite(estimate.model.influence().matrix).all()


def test_clips_and_counts_scores_of_exactly_0_and_1():
    net, logs = random_case(6, hypotheses=2)
    exact, clipped = np.exp(logs), np.exp(logs)
    exact[[0, 9, 10], 1], clipped[[0, 9, 10], 1] = [1, 0], [0.999, 0.001]
    estimate = sc.gcl(net, exact, 0.1)
    assert estimate.clipped == 3
    assert exact[0, 1, 1] == 0
    assert_allclose(estimate.informativeness, literal(net, np.log(clipped), 0.1)[1])


@pytest.mark.parametrize("streamed", [False, True])
def test_refuses_beliefs_that_have_rounded_to_0(streamed):
    beliefs = np.exp(opinions.as_logs(3.0 * np.arange(300)[:, None, None]))
    with pytest.raises(sc.InputError, match="round to 0"):
        sc.gcl(sc.Network([[1]]), iter(beliefs) if streamed else beliefs, 0)


def test_applies_the_nbsl_formula_where_the_network_would_not_learn():
    net = sc.Network.fully_connected(3)
    logs = opinions.as_logs(-0.1 * np.arange(20)[:, None, None] * np.ones((3, 1)))
    estimate = sc.gcl(net, delta=0, truth=0, log_shared=logs)
    assert estimate.negative == 3
    assert "would not learn the truth" in estimate.summary()
    assert (estimate.model.influence().matrix >= 0.5).all()


def changed(array, place, value):
    array = array.copy()
    array[place] = value
    return array


NET, LOGS = random_case(7)


@pytest.mark.parametrize("estimator", [lambda **x: sc.gcl(NET, delta=0.1, **x), lambda **x: sc.fit(NET, **x)])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give either"),
        ({"shared": np.exp(LOGS), "log_shared": LOGS}, "give either"),
        ({"shared": LOGS}, "no probability"),
        ({"log_shared": np.exp(LOGS)}, "holds probabilities"),
        ({"shared": changed(np.exp(LOGS), (20, 4, 0), 1.5)}, "agent 4 shares 1.5"),
        ({"log_shared": changed(LOGS, (20, 4, 0), np.inf)}, "agent 4 shares inf"),
        ({"log_shared": changed(LOGS, (20, 4, 1), np.nan)}, "agent 4 has NaN for some"),
        ({"shared": changed(np.exp(LOGS), (20, 4), 0)}, "every hypothesis 0"),
        ({"log_shared": LOGS[:, :, 0]}, "need the shape"),
        ({"log_shared": LOGS[:, :5]}, "need the shape"),
        ({"log_shared": LOGS[:1]}, "at least"),
        ({"log_shared": LOGS * np.nan}, "at least one post"),
        ({"log_shared": [LOGS, LOGS[:, :, :2]]}, "one chunk has 3"),
        ({"log_shared": LOGS, "truth": 3}, "truth must be"),
        ({"shared": "posts.csv"}, "read_posts"),
        ({"shared": SimpleNamespace(log_shared=LOGS, agents=NET.agents[::-1])}, "another network"),
    ],
)
def test_bad_beliefs_are_refused(estimator, arguments, message):
    with pytest.raises(sc.InputError, match=message) as caught:
        estimator(**arguments)
    assert not [x for x in caught.value.message.parts if "log_shared" in x and not isinstance(x, Argument)]


def test_the_summary_marks_the_other_estimator_for_the_command_line():
    parts = sc.gcl(NET, delta=0.1, log_shared=LOGS).summary().parts
    assert [(x.name, x.value) for x in parts if isinstance(x, Argument)] == [("estimator", "fit")]


def test_delta_has_no_default():
    with pytest.raises(sc.InputError, match="needs delta"):
        sc.gcl(NET, log_shared=LOGS)


def test_takes_a_run_that_recorded_every_step():
    family = sc.Gaussian(np.c_[np.zeros(9), np.linspace(0.3, 1, 9)])
    run = sc.simulate(NET, family, 5000, delta=0.1, beta=0.5, rng=0)
    assert_allclose(sc.gcl(NET, run, 0.1, 0.5).informativeness, family.informativeness(), atol=0.04)
    for options in ({"every": 2}, {"replicates": 2}):
        with pytest.raises(sc.InputError, match="every step"):
            sc.gcl(NET, sc.simulate(NET, family, 50, delta=0.1, rng=0, **options), 0.1)


def test_rounding_does_not_make_an_uninformed_agent_negative():
    net, family = sc.examples.network(), sc.Gaussian(sc.examples.means())
    informed = family.informativeness() > 0
    for seed in range(5):
        estimate = sc.gcl(net, sc.simulate(net, family, 2000, delta=0.1, rng=seed), 0.1, truth=0)
        assert estimate.negative == np.count_nonzero(estimate.informativeness[informed] < 0)
