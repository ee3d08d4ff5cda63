"""`fit` under shared news and measurement noise. bench/study_estimation.py has the same at full size."""

from functools import cache, partial

import numpy as np
import opinions
import pandas as pd
import pytest
import worlds
from numpy.testing import assert_allclose
from scipy import special, stats

import socialcausal as sc

SMALL = {"graph": partial(worlds.camps, size=150, count=3), "steps": 400}


@cache
def fitted(name, seed):
    world = worlds.world(seed, **worlds.INFLUENCED[name])
    return world, world.fit()


def test_shared_news_is_not_called_influence():
    claims = [worlds.world(seed, **x).fit().supported for seed in range(2) for x in worlds.NULLS.values()]
    assert sum(claims) <= 3  # of 44


@pytest.mark.parametrize("name", ["one shock", "camp news", "reliability 0.5"])
def test_influence_is_found_and_sized_under_news_or_noise(name):
    runs = [fitted(name, seed) for seed in range(5)]
    assert sum(fit.supported for _, fit in runs) >= 4
    assert all(fit.adjusted and fit.silence == "drifts" for _, fit in runs)
    assert np.median([fit.peer_weight for _, fit in runs]) == pytest.approx(0.3, rel=0.15)
    reliability = worlds.INFLUENCED[name].get("reliability", 1)
    assert np.median([fit.reliability for _, fit in runs]) == pytest.approx(reliability, abs=0.06)
    tops = [(world.most_followed(5), world, fit) for world, fit in runs]
    ratios = [fit.rank().air[top].sum() / world.harmonic()[top].sum() for top, world, fit in tops]
    assert 0.75 < np.median(ratios) < 1.33


@pytest.mark.parametrize(
    "options", [{"strength": 1.5}, worlds.INFLUENCED["a plane"]], ids=["strong", "local"]
)
def test_news_that_is_strong_or_local_does_not_pass_for_weight(options):
    fits = [worlds.world(seed, **{"weight": 0.3} | options).fit() for seed in range(5)]
    assert np.median([fit.peer_weight for fit in fits]) == pytest.approx(0.3, rel=0.2)
    assert sum(fit.peer_interval[0] < 0.3 < fit.peer_interval[1] for fit in fits) >= 3


def test_posts_without_memory_are_not_taken_for_noise():
    net = worlds.world(0, steps=10).net
    for seed in range(12):
        fit = sc.fit(net, np.random.default_rng(seed).dirichlet([2, 2], (200, 300)))
        assert (fit.adjusted, fit.reliability) == (False, 1)


def test_intervals_cover_effects_under_news_and_noise():
    covered = []
    for seed in range(6):
        world = worlds.world(seed, 0.3, strength=0.4, reliability=0.8, **SMALL)
        top = world.most_followed(5)
        ends, true = world.fit().influence_intervals(top, resamples=39), world.effects()[top]
        covered.append(((ends.low <= true) & (true <= ends.high))[true > 0].mean())
    assert 0.8 < np.mean(covered) < 0.98


@pytest.mark.parametrize("name", ["persuaders", "persuaders, camp news"])
def test_the_ranking_finds_who_persuades_among_the_much_followed(name):
    agreements = []
    for world, fit in (fitted(name, seed) for seed in range(4)):
        top, graph = world.most_followed(60), sc.Model(world.net, 0.1, 0.4).rank(score="harmonic")
        agreements.append(
            [stats.spearmanr(x.air[top], world.harmonic()[top])[0] for x in (fit.rank(), graph)]
        )
    ours, graphs = np.mean(agreements, axis=0)
    assert ours > max(0.62, graphs + 0.3)


def test_the_detectable_weight_is_found_about_four_times_in_five():
    weight = np.median([worlds.world(seed, **SMALL).fit().detectable for seed in range(5)])
    assert 24 <= sum(worlds.world(seed, weight, **SMALL).fit().supported for seed in range(40)) <= 38


@pytest.mark.parametrize(
    ("options", "hint"), [({"steps_a_bin": 4}, "shorter"), ({"delays": 4}, "longer"), ({}, None)]
)
def test_another_bin_is_named_where_influence_is_faster_or_slower_than_a_step(options, hint):
    statement = worlds.world(0, 0.3, rate=0.9, **options).fit().evidence.statement
    assert [x for x in ("shorter", "longer") if f"try a {x} bin" in statement] == [hint] * bool(hint)


@pytest.mark.parametrize("steps", [10, 14, 20])
def test_strong_influence_over_few_steps_is_tested_or_said_not_to_be(steps):
    many = worlds.world(0, 0.39, graph=partial(worlds.camps, size=1500, heard=3), steps=steps, rate=1).fit()
    assert many.supported
    few = worlds.world(0, 0.39, graph=partial(worlds.camps, size=12, count=1), steps=steps).fit()
    assert few.verdict == "not testable"
    assert "too few steps" in few.summary()


@pytest.mark.parametrize("net", [sc.Network.fully_connected(12), sc.Network(np.eye(12)), sc.Network.ring(3)])
def test_a_graph_on_which_look_alikes_hear_the_same_is_not_testable(net):
    weights, rng = 0.8 * net.listening.toarray(), np.random.default_rng(0)
    fit = sc.fit(net, log_shared=opinions.learning(weights, np.full((len(net), 1), 0.1), 3000, rng))
    assert (fit.verdict, fit.peer_interval) == ("not testable", (0, 1))
    assert "shared news" in fit.evidence.statement
    assert_allclose(fit.delta, 0.2, atol=0.05)


def test_news_that_is_more_local_than_a_cell_is_named():
    assert "more locally" in worlds.world(0, **worlds.INFLUENCED["a plane"]).fit().summary()
    assert "more locally" not in worlds.world(0, **worlds.INFLUENCED["camp news"]).fit().summary()


def test_neither_a_constant_nor_the_clip_changes_the_verdict_or_the_ranking():
    world = worlds.world(1, 0.3, strength=0.4, **SMALL)
    labels = np.sign(world.log_odds - 0.5) * (np.abs(world.log_odds - 0.5) > 0.5)
    for first, second in (world.log_odds, world.log_odds - 3), (labels * 6.9, labels * 2.2):
        a, b = world.fit(first), world.fit(second)
        assert (a.verdict, a.p_value) == (b.verdict, pytest.approx(b.p_value, rel=1e-6))
        assert_allclose(a.rank().scores, b.rank().scores, rtol=1e-5, atol=1e-12)
        assert_allclose(
            *(x.rank_intervals(level=0.5, resamples=4).air_high for x in (a, b)), rtol=1e-4, atol=1e-12
        )


def as_posts(world, scores, start=0, **options):
    times, users = np.nonzero(~np.isnan(scores))
    table = pd.DataFrame(
        {"user": users, "time": start + times * options.pop("step", 1), "score": scores[times, users]}
    )
    return sc.read_posts(table, world.net, **options)


def test_signs_follow_the_scores_own_direction():
    world = worlds.world(2, 0.3, **SMALL)
    polarized = world.log_odds - world.levels + 2 * (-1) ** np.arange(150)
    assert [world.fit(polarized + shift).truth for shift in (-0.2, 0.2)] == [0, 0]
    assert world.fit(-world.log_odds - 1).truth == 1
    assert sc.fit(world.net, as_posts(world, special.expit(-world.log_odds - 1))).truth == 0


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_numbers_give_a_model_of_opinions_in_their_own_units(scale):
    world = worlds.world(3, 0.3, strength=0.4, **SMALL)
    numbers = 2 * world.log_odds + 7
    fit = sc.fit(
        world.net, as_posts(world, numbers if scale == "linear" else np.exp(numbers), scale=scale), rng=0
    )
    assert isinstance(fit.model, sc.FriedkinJohnsen)
    assert_allclose(fit.weights.toarray(), world.fit().weights.toarray(), atol=1e-6)
    assert_allclose(fit.model.steady_state().opinions, np.nanmean(numbers, axis=0), atol=0.5)
    ends = fit.influence_intervals([0], resamples=20)
    assert ends.supported
    assert "truth" not in f"{fit}{ends}{fit.rank()}".lower()
    with pytest.raises(sc.InputError, match="these posts are numbers"):
        sc.fit(world.net, as_posts(world, numbers, scale="linear"), truth=0)


def test_runs_whose_clocks_restart_are_refused():
    net = sc.examples.network()
    runs = [sc.simulate(net, sc.Gaussian(sc.examples.means()), 20, delta=0.1, rng=seed) for seed in range(2)]
    for estimate in sc.fit, partial(sc.gcl, delta=0.1):
        with pytest.raises(sc.InputError, match="fit_episodes"):
            estimate(net, runs)


def feeds(seed):
    """Each account relays a feed at once, and its followers read that feed a step later."""
    world, rng = worlds.world(seed, 0.3, **SMALL), np.random.default_rng(seed)
    own = 2 * rng.normal(size=world.log_odds.shape)
    read = own + np.roll(own, 1, axis=0) @ (world.weights - np.diag(world.weights.diagonal())).T
    return world, read + rng.normal(size=own.shape), own


def test_each_agents_covariates_rule_out_a_feed_that_nothing_else_can():
    runs = [feeds(seed) for seed in range(4)]
    assert all(world.fit(posts).supported for world, posts, _ in runs)
    assert sum(world.fit(posts, covariates=own).supported for world, posts, own in runs) <= 1


def test_covariates_for_everyone_take_out_news_that_agents_get_at_their_own_speeds():
    rng = np.random.default_rng(0)
    speeds, news = np.arange(200) % 4, 2 * rng.normal(size=303)
    listeners = np.flatnonzero(speeds).repeat(3)
    net = sc.Network.from_edges(
        listeners, rng.integers(50, size=450) * 4 + speeds[listeners] - 1, "follows", agents=range(200)
    )
    posts = news[3 + np.arange(300)[:, None] - speeds] + rng.normal(size=(300, 200))
    fit = partial(sc.fit, net, log_shared=opinions.as_logs(posts[..., None]))
    assert fit().peer_weight > 0.1
    for known in fit(covariates=news[3:]), fit(groups=speeds):
        assert not known.supported
        assert known.peer_weight < 0.03


def test_covariates_are_matched_by_time_and_by_label():
    world, rng = (
        worlds.world(4, 0.3, graph=partial(worlds.camps, size=30, count=1), steps=60),
        np.random.default_rng(4),
    )
    start, day = pd.Timestamp("2024-03-01"), pd.Timedelta("1D")
    posts = as_posts(world, world.log_odds, start, step=day, scale="log-odds")
    shared, each = rng.normal(size=60), rng.normal(size=(60, 30))
    days = pd.date_range(start, periods=60, name="time")
    halves = pd.Series(
        np.r_[9, np.c_[shared - 1, shared + 1].ravel(), 9],
        pd.date_range(start - day / 2, periods=122, freq="12h"),
    )
    wide = pd.DataFrame(each, days).iloc[::-1, ::-1]
    long = sc.readers.read_covariates(
        wide.rename_axis(columns="user").stack().rename("feed").reset_index(), world.net
    )
    for arrays, forms in [
        (shared, [halves, halves.tz_localize("UTC").tz_convert("Asia/Tokyo"), {"news": shared}]),
        (each, [wide, long, each[..., None]]),
    ]:
        expected = sc.fit(world.net, posts, covariates=arrays).to_frame()
        assert not np.allclose(expected, sc.fit(world.net, posts).to_frame())
        for form in forms:
            assert_allclose(sc.fit(world.net, posts, covariates=form).to_frame(), expected, atol=1e-7)


def test_groups_may_be_attributes_or_labels_or_in_order():
    world = worlds.world(5, 0.3, graph=partial(worlds.camps, size=60, count=1), steps=60)
    party, region = np.array(["left", "right", None])[np.arange(60) % 3], np.arange(60) // 30
    table = pd.DataFrame({"party": party, "region": region})
    named = world._replace(net=world.net.with_attributes(table.rename_axis("agent").reset_index()))
    for first, *others in [
        ("party", party, list(party), table.party[::-1], table.party.dropna().to_dict()),
        (["party", "region"], table, np.c_[party, region]),
    ]:
        expected = named.fit(groups=first).to_frame()
        assert not expected.equals(named.fit().to_frame())
        assert all(named.fit(groups=groups).to_frame().equals(expected) for groups in others)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"groups": "party"}, "no attributes"),
        ({"groups": [1, 2]}, "a group for each of 30"),
        ({"groups": {"zed": 1}}, "no agent is labelled 'zed'"),
        ({"covariates": np.ones(59)}, r"need the shape \(60,\)"),
        ({"covariates": np.full(60, np.inf)}, "infinite"),
        ({"covariates": np.ones((60, 6))}, "give fewer"),
        ({"covariates": pd.Series([1.0, 2], [900, 901])}, "have no time from"),
        ({"covariates": pd.Series([1.0], pd.to_datetime(["2024-01-01"]))}, "need numbers as their index"),
    ],
)
def test_bad_groups_and_covariates_are_refused(options, words):
    world = worlds.world(6, graph=partial(worlds.camps, size=30, count=1), steps=60)
    with pytest.raises(sc.InputError, match=words):
        sc.fit(world.net, as_posts(world, world.log_odds, scale="log-odds"), **options)
