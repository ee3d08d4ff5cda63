import inspect
import io
import pickle
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import opinions
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr

import socialcausal as sc
from socialcausal import _ranking
from socialcausal._base.evidence import CAUTION
from socialcausal._effects import solver
from socialcausal.estimation.posts import _bootstrap, _panel, _series


def case(seed, size=20, steps=1000, hypotheses=2, active=1.0):
    rng = np.random.default_rng(seed)
    net = opinions.follower_graph(size, rng)
    weights, delta, informativeness = opinions.hidden_model(net, rng, hypotheses)
    return (
        net,
        opinions.learning(weights, informativeness, steps, rng, active),
        weights,
        delta,
        informativeness,
    )


def off_diagonal(model):
    return model.influence().matrix * (1 - np.eye(len(model.network)))


@pytest.mark.parametrize(
    ("silence", "reading"), [(None, "held"), ("unheard", "held"), ("unrecorded", "drifts")]
)
def test_recovers_influence_with_unknown_weights_and_delta(silence, reading):
    net, logs, weights, delta, informativeness = case(
        0, 50, 20_000, active=0.2 if silence == "unheard" else 1
    )
    if silence == "unrecorded":
        logs = opinions.with_gaps(logs, 0.2, np.random.default_rng(0))
    true = opinions.dense_effects(weights, informativeness)
    fit = sc.fit(net, log_shared=logs)
    paper = sc.gcl(net, delta=delta.mean(), log_shared=logs).informativeness
    paper_effects = opinions.dense_effects((1 - delta.mean()) * net.listening.toarray(), paper)
    assert (fit.supported, fit.silence, fit.truth) == (True, reading, 0)
    assert spearmanr(fit.model.rank().air, true.sum(axis=1))[0] >= 0.95
    assert np.linalg.norm(off_diagonal(fit.model) - true) < np.linalg.norm(paper_effects - true) / 2
    assert min(fit.errors, key=fit.errors.get) == "network"


def test_learns_every_parameter_with_four_hypotheses_in_any_order():
    net, logs, weights, delta, informativeness = case(1, steps=10_000, hypotheses=4)
    fit, turned = sc.fit(net, log_shared=logs), sc.fit(net, np.exp(logs[:, :, [2, 1, 0, 3]]))
    assert_allclose(fit.weights.T.toarray(), weights, atol=0.04)
    assert_allclose(fit.delta, delta, atol=0.05)
    assert_allclose(fit.informativeness, informativeness, atol=0.06)
    assert (fit.truth, turned.truth) == (0, 2)
    assert_allclose(turned.informativeness, fit.informativeness[:, [1, 0, 2]], atol=1e-6)
    assert turned.errors == pytest.approx(fit.errors)


def test_learns_from_nbsl_whose_beliefs_grow_without_bound():
    net, _, weights, delta, informativeness = case(2, steps=10)
    weights /= 1 - delta[:, None]
    fit = sc.fit(
        net, log_shared=opinions.learning(weights, informativeness, 20_000, np.random.default_rng(2))
    )
    assert fit.supported
    assert fit.delta.max() < 1e-4
    assert_allclose(fit.weights.T.toarray(), weights, atol=0.04)
    assert_allclose(fit.informativeness, informativeness, atol=0.04)


def test_held_out_errors_of_the_fixed_predictors():
    net, logs, *_ = case(3, steps=101)
    fit, y = sc.fit(net, log_shared=logs), logs[:, :, 0] - logs[:, :, 1]
    drive = sc.gcl(net, delta=0, truth=0, log_shared=logs[:81]).informativeness[:, 0]
    assert fit.held_out == 20 * 20
    assert fit.errors["same as before"] == pytest.approx(np.mean((y[81:] - y[80:-1]) ** 2))
    assert fit.errors["Algorithm 2"] == pytest.approx(np.mean((y[81:] - y[80:-1] @ net.matrix - drive) ** 2))


@pytest.mark.parametrize("silent", [False, True])
@pytest.mark.parametrize(("shock", "remembered"), [(0, False), (0.2, False), (1, False), (1, True)])
def test_finds_no_support_where_there_is_no_influence(shock, remembered, silent):
    supported = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        logs = opinions.independent(30, 500, rng, shock, remembered)
        if silent:
            logs = opinions.with_gaps(logs, rng.beta(1, 4, 30), rng)
        supported += sc.fit(opinions.follower_graph(30, rng), log_shared=logs).supported
    assert supported <= 2


def test_favouring_those_who_echo_the_news_best_is_no_influence():
    net = sc.Network.fully_connected(10)
    runs = (opinions.independent(10, 10_000, np.random.default_rng(seed), shock=1) for seed in range(10))
    assert sum(sc.fit(net, log_shared=logs).supported for logs in runs) <= 1


def test_one_account_that_leads_all_others_cannot_be_told_from_news_that_it_gets_first():
    net = sc.Network.from_edges(range(1, 15), [0] * 14, "follows")
    logs = opinions.learning(
        0.7 * net.listening.toarray(), np.full((15, 1), 0.2), 1000, np.random.default_rng(0)
    )
    fit = sc.fit(net, log_shared=logs)
    assert (fit.verdict, fit.p_value, fit.detectable) == ("not testable", 1, np.inf)
    assert "look just like shared news" in fit.summary()
    assert fit.rank().ranks[0] == 1
    assert fit.peer_weight == pytest.approx(0.35, abs=0.03)


@pytest.mark.parametrize(("name", "posts"), [("elon_musk", 5769), ("ben", 21_151), ("delhi", 20_026)])
def test_runs_on_real_files_and_predicts_better_than_algorithm_2(data, name, posts):
    if name == "delhi":
        net = sc.read_network(data / "twitter-delhi/edges_twitter.txt", "follows")
        shared = sc.read_posts(data / "twitter-delhi/opinion_twitter.txt", net)
    else:
        net = sc.read_network(data / f"twitter-epfl/{name}_original_combination_matrix.npy")
        source = data / f"twitter-epfl/{name}_beliefs.txt"
        shared = sc.read_posts(source, net, layout="wide", scale="log-odds", repeats="silence")
    fit = sc.fit(net, shared, rng=0)
    assert fit.posts.sum() == posts
    assert fit.errors["network"] < fit.errors["Algorithm 2"] < fit.errors["same as before"]
    assert np.isfinite(fit.rank_intervals(level=0.5, resamples=4).to_frame()).all(axis=None)
    assert np.isfinite(sc.gcl(net, shared, 0).model.rank().log_scores).all()


def test_says_first_that_influence_is_not_supported():
    rng = np.random.default_rng(0)
    fit = sc.fit(opinions.follower_graph(20, rng), log_shared=opinions.independent(20, 2000, rng), rng=0)
    assert np.abs(off_diagonal(fit.model)).max() < 0.02
    for result in (fit, fit.rank_intervals(resamples=20), fit.influence_intervals(resamples=20)):
        assert repr(result).startswith(f"No influence above {fit.detectable:.2g} was detected")


def test_silent_and_constant_accounts_are_named_and_cut_off():
    net, logs, *_ = case(4)
    logs[:, 3], logs[:, 6], logs[1:, 9], logs[:990, 11] = np.nan, np.log([0.7, 0.3]), np.nan, np.nan
    fit = sc.fit(net, log_shared=logs, rng=0)
    assert (fit.silent.tolist(), fit.constant.tolist()) == ([3], [6, 9])
    effects = off_diagonal(fit.model)
    assert np.isfinite(effects).all()
    assert not effects[[3, 6, 9]].any()
    assert not effects[:, [3, 6, 9]].any()
    assert fit.model.steady_state().beliefs[6, 0] == pytest.approx(0.7)
    assert np.isfinite(fit.to_frame()).all(axis=None)
    assert np.isfinite(fit.rank_intervals(resamples=20).to_frame()).all(axis=None)


def test_a_silent_month_barely_moves_the_other_accounts_rows():
    net, logs, weights, *_ = case(5)
    whole = sc.fit(net, log_shared=logs)
    logs[900:930, 4] = np.nan
    fit = sc.fit(net, log_shared=logs)
    assert fit.posts.tolist() == [970 if k == 4 else 1000 for k in range(20)]
    # The others feel it only through what is pooled.
    strangers = net.listening.toarray()[:, 4] == 0
    moved, error = ((x - whole.weights.toarray())[:, strangers] for x in (fit.weights.toarray(), weights.T))
    assert np.linalg.norm(moved) < np.linalg.norm(error) / 10


def test_scores_of_exactly_0_and_1_are_clipped_and_counted():
    net, logs, *_ = case(6)
    beliefs = np.exp(logs)
    beliefs[[5, 70], 2], beliefs[8, 3] = [1, 0], [0, 1]
    before = beliefs.copy()
    fit = sc.fit(net, beliefs)
    assert fit.clipped == 3
    assert np.isfinite(fit.model.rank().scores).all()
    assert np.array_equal(beliefs, before)


@pytest.mark.parametrize("kept", [1, 0.3])
def test_the_result_follows_labels_not_order_threads_or_chunks(kept, monkeypatch):
    net, logs, *_ = case(7, 30)
    rng = np.random.default_rng(0)
    logs, order = opinions.with_gaps(logs, kept, rng), rng.permutation(30)
    fit = sc.fit(net, log_shared=logs, threads=1)
    monkeypatch.setattr(_panel, "TASK_VALUES", 5000)
    monkeypatch.setattr(_series, "VALUES_PER_READ", 2000)
    shuffled = sc.Network(net.matrix[order][:, order], order)
    other = sc.fit(shuffled, log_shared=iter(np.array_split(logs[:, order], 3)), threads=3)
    assert_allclose(other.to_frame().sort_index(), fit.to_frame(), atol=1e-6)
    assert other.p_value == pytest.approx(fit.p_value, rel=1e-4)


def test_a_stream_may_reuse_its_buffer():
    net, logs, *_ = case(7, steps=60)

    def stream(buffer):
        for step in logs:
            buffer[:] = step
            yield buffer

    assert sc.fit(net, log_shared=stream(logs[0].copy())).errors == sc.fit(net, log_shared=logs).errors


@pytest.mark.parametrize("seed", [*range(40), 448])
def test_scant_and_odd_data_give_finite_results(seed):
    rng = np.random.default_rng(seed)
    size, steps = rng.choice([1, 2, 5, 60]), rng.choice([10, 13, 80])
    net = sc.Network.from_adjacency(rng.random((size, size)) < rng.choice([0, 0.3, 1]), "follows")
    ratios = rng.normal(size=(steps, size, rng.integers(1, 4))).round(rng.choice([0, 8]))
    ratios = ratios.cumsum(axis=0) if seed % 3 == 0 else ratios * 10.0 ** rng.integers(-9, 3, (size, 1))
    ratios[:, -1] = ratios[:, 0]
    logs = opinions.with_gaps(opinions.as_logs(ratios), rng.choice([0.1, 0.5, 1]), rng)
    logs[0, 0] = opinions.as_logs(ratios[0, 0])
    fit = sc.fit(net, log_shared=logs, silence=["auto", "held", "drifts", "auto"][seed % 4], rng=0)
    assert 0 < fit.p_value <= 1
    assert np.isfinite(fit.to_frame()).all(axis=None)
    assert np.isfinite(fit.rank_intervals(level=0.5, resamples=4).to_frame()).all(axis=None)


def test_intervals_cover_the_true_effects():
    covered = []
    for seed in range(6):
        net, logs, weights, _, informativeness = case(seed, 15, 2000)
        ends = sc.fit(net, log_shared=logs, rng=seed).influence_intervals(resamples=99)
        true = opinions.dense_effects(weights, informativeness)
        covered.append(((ends.low <= true) & (true <= ends.high))[~np.eye(15, dtype=bool)])
    assert 0.85 <= np.mean(covered) <= 0.95


def test_intervals_cover_the_true_effects_when_posts_are_lost():
    # Over so many steps, the bias that imputed gaps leave in the fit outweighs its noise.
    covered = []
    for seed in range(3):
        net, logs, weights, _, informativeness = case(seed, 15, 60_000)
        logs = opinions.with_gaps(logs, 0.2, np.random.default_rng(seed))
        ends = sc.fit(net, log_shared=logs, silence="drifts", rng=seed).influence_intervals(resamples=39)
        true = opinions.dense_effects(weights, informativeness)
        covered.append(((ends.low <= true) & (true <= ends.high))[~np.eye(15, dtype=bool)])
    assert 0.85 <= np.mean(covered) <= 0.95


def test_rank_intervals_hold_the_estimate_and_share_out_the_top():
    net, logs, *_ = case(8)
    fit = sc.fit(net, log_shared=logs, rng=0)
    table = fit.rank_intervals(top=3, resamples=40).to_frame()
    assert table.index[0] == fit.model.rank().top(1).index[0]
    for name in ("rank", "score", "air"):
        assert table[name].between(table[f"{name}_low"], table[f"{name}_high"]).all()
    assert (table.air_low < table.air_high).all()
    assert table.top_chance.sum() == pytest.approx(3)
    assert table.top_chance.iloc[0] > 0.5 > table.top_chance.iloc[-1]


def test_chosen_effects_have_the_intervals_of_the_whole_matrix():
    fit = sc.fit(case(9)[0], log_shared=case(9)[1], rng=0)
    whole, part = (
        fit.influence_intervals(resamples=20),
        fit.influence_intervals([7, 2], iter([3]), resamples=20),
    )
    assert_allclose(part.high, whole.high[[7, 2]][:, [3]], rtol=1e-5)
    assert part.to_frame().loc[(2, 3), "effect_low"] == part.low[1, 0]


def test_resamples_that_all_tie():
    fit = sc.fit(sc.Network.ring(4), np.full((30, 4, 2), [0.8, 0.2]))
    ranks, effects = fit.rank_intervals(top=1, resamples=20), fit.influence_intervals(resamples=20)
    assert (fit.p_value, fit.supported) == (1, False)
    assert np.array_equal(ranks.score_low, ranks.score_high)
    assert np.array_equal(ranks.rank_low, ranks.rank_high)
    assert np.array_equal(effects.low, effects.high)
    assert ranks.top_chance.tolist() == [0.25] * 4


def test_the_same_rng_gives_the_same_bits_anywhere(monkeypatch):
    net, logs, *_ = case(10, steps=300)
    state = pickle.dumps(np.random.get_state())  # noqa: NPY002

    def table(seed=1, **options):
        return sc.fit(net, log_shared=logs, rng=seed).rank_intervals(resamples=20, **options).to_frame()

    first = table(threads=1)
    assert table(threads=3).equals(first)
    assert table(2, rng=1).equals(first)
    assert not table(2).equals(first)
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        assert table(executor=executor).equals(first)
    monkeypatch.setattr(_bootstrap, "MAX_CONCURRENT_VALUES", 0)
    assert table().equals(first)
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"level": 1}, sc.InputError),
        ({"resamples": 19}, sc.InputError),
        ({"block": 500}, sc.InputError),
        ({"resamples": 10**12}, sc.TooLargeError),
    ],
)
def test_bad_options_for_intervals_are_refused(options, error):
    net, logs, *_ = case(11, steps=100)
    fit = sc.fit(net, log_shared=logs)
    for query in (fit.rank_intervals, fit.influence_intervals):
        with pytest.raises(error, match=next(iter(options))):
            query(**options)


@pytest.mark.parametrize("belief", [None, [0, 1]])
def test_large_networks_rank_resamples_approximately_where_they_can(belief, monkeypatch):
    net, logs, *_ = case(12, 60, 300)
    fit = sc.fit(net, log_shared=logs, rng=0)
    exact = fit.rank_intervals(level=0.5, resamples=6, score="causalrank", belief=belief)
    monkeypatch.setattr(solver, "MAX_EXACT_IF_ROUGH", 10)
    quick = fit.rank_intervals(level=0.5, resamples=6, score="causalrank", belief=belief)
    assert_allclose(quick.score_high, exact.score_high, atol=0.02 * exact.score_high.max())
    assert np.array_equal(quick.score_high, exact.score_high) == (belief is not None)


@pytest.mark.parametrize(
    ("method", "tolerance", "expected"),
    [
        ("auto", 0.3, [0.3] * 5),
        ("approximate", 0.3, [0.3] * 5),
        ("auto", None, [0.01] + [0.02] * 4),
        ("approximate", None, [0.01] * 5),
    ],
)
def test_the_tolerance_reaches_the_estimate_and_the_resamples(method, tolerance, expected, monkeypatch):
    net, logs, *_ = case(12, 60, 300)
    fit, given, approximate = sc.fit(net, log_shared=logs, rng=0), [], _ranking.approximate_scores

    def recorded(*arguments):
        scores = approximate(*arguments)
        given.append(inspect.signature(approximate).bind(*arguments).arguments["tolerance"])
        return scores

    monkeypatch.setattr(_ranking, "approximate_scores", recorded)
    monkeypatch.setattr(solver, "MAX_EXACT_IF_ROUGH", 10)
    found = fit.rank_intervals(level=0.5, resamples=4, belief=[0.5, 0.5], method=method, tolerance=tolerance)
    assert given == expected
    assert np.array_equal(
        found.ranking.scores, fit.model.rank(None, None, "approximate", tolerance=tolerance).scores
    )


def test_a_bad_tolerance_is_refused_on_a_network_that_is_ranked_exactly():
    net, logs, *_ = case(11, steps=100)
    with pytest.raises(sc.InputError, match="tolerance must be"):
        sc.fit(net, log_shared=logs).rank_intervals(tolerance=2)


def test_top_gives_the_best_agents_with_their_intervals():
    net, logs, *_ = case(8)
    found = sc.fit(net, log_shared=logs, rng=0).rank_intervals(top=5, resamples=20)
    best, top = np.argsort(-found.ranking.scores)[:3], found.top(3)
    assert found.top_size == 5
    assert top.index.tolist() == net.agents[best].tolist()
    assert top.score_high.tolist() == found.score_high[best].tolist()
    assert top.equals(found.to_frame().head(3))


@pytest.mark.parametrize(("sources", "targets"), [(None, None), (["h", "c", "d"], ["d", "s", "a", "h"])])
@pytest.mark.parametrize("n", [0, 4, 1000])
def test_top_gives_the_strongest_pairs_of_different_agents(sources, targets, n):
    net, logs, *_ = case(9)
    fit = sc.fit(sc.Network(net.matrix, list("tsrqponmlkjihgfedcba")), log_shared=logs, rng=0)
    found = fit.influence_intervals(sources, targets, resamples=20)
    pairs = found.to_frame().query("source != target and effect != 0")
    expected = pairs.sort_values("effect", key=abs, ascending=False).head(n)
    assert found.top(n).index.tolist() == expected.index.tolist()
    assert np.array_equal(found.top(n), expected)


@pytest.mark.parametrize("influenced", [True, False])
def test_summaries_share_the_verdict_and_findings_leave_it_out(influenced):
    net, logs, *_ = case(8)
    logs = logs if influenced else opinions.independent(20, 1000, np.random.default_rng(0))
    fit = sc.fit(net, log_shared=logs, rng=0)
    assert fit.summary().splitlines()[0] == fit.evidence.statement
    model, caution = fit.model, "" if influenced else f"{CAUTION}\n"
    intervals = fit.rank_intervals(resamples=20), fit.influence_intervals(resamples=20)
    for found in *intervals, model.rank(), model.intervene(0), model.remove([0]), model.steady_state():
        assert (found.verdict, found.supported) == (fit.verdict, influenced)
        assert found.summary().startswith(f"{fit.evidence.statement}\n{caution}{found.finding()}")


@pytest.mark.parametrize("used", [False, True])
@pytest.mark.parametrize("silence", ["held", "drifts"])
def test_a_fit_restored_from_read_only_buffers_gives_the_same_intervals(silence, used):
    net, logs, *_ = case(13, steps=300)
    logs = opinions.with_gaps(logs, 0.5, np.random.default_rng(0))
    fit, buffers = sc.fit(net, log_shared=logs, silence=silence, rng=0), []

    def tables(fit):
        return [query(resamples=20).to_frame() for query in (fit.rank_intervals, fit.influence_intervals)]

    if used:  # so that its factorization is restored too
        tables(fit)
    data = pickle.dumps(fit, 5, buffer_callback=buffers.append)
    restored = pickle.loads(data, buffers=[bytes(buffer.raw()) for buffer in buffers])
    assert not restored._sample.panel.values.flags.writeable
    for found, expected in zip(tables(restored), tables(fit), strict=True):
        assert found.equals(expected)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_every_result_prints_whatever_the_encoding(encoding, monkeypatch):
    net, logs, *_ = case(14, steps=100)
    net, logs[:, 0] = sc.Network(net.matrix, [f"李{k}" for k in range(20)]), np.nan
    fit, estimate = sc.fit(net, log_shared=logs, rng=0), sc.gcl(net, delta=0.1, log_shared=logs)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding, write_through=True))
    for result in (fit, estimate, fit.rank_intervals(resamples=20), fit.influence_intervals(resamples=20)):
        print(result)
        print(result.summary())
        assert result.summary().replace("李", "").isascii()
    assert sys.stdout.buffer.getvalue().count(rb"Never posted: '\u674e0'") == 4
    assert "Never posted: '李0'" in f"{fit.summary()}"


@pytest.mark.parametrize("name", ["threads", "progress", "executor"])
def test_running_options_are_checked_first(name):
    net, logs, *_ = case(11, steps=20)
    fit = sc.fit(net, log_shared=logs)
    calls = [partial(fit.rank_intervals, level=2), partial(fit.influence_intervals, level=2)]
    for call in calls + [partial(sc.fit, net), partial(sc.gcl, net)] * (name != "executor"):
        with pytest.raises(sc.InputError, match=f"{name} must be"):
            call(**{name: "many"})
