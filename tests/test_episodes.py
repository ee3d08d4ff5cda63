"""`fit_episodes` and its answers, against literal dense formulas and simulations."""

import dataclasses
import pickle

import episode_scenarios as scenarios
import numpy as np
import pytest

import socialcausal as sc
from socialcausal._base.compute import Compute
from socialcausal.estimation.episodes import _dynamics, _seating

RATINGS = (-4, 4)  # on this scale, answers are the model's own states


def rng(seed=0):
    return np.random.default_rng(seed)


def mean_gap(links, heard, own):
    weights = links * ~np.isnan(heard)
    totals = weights.sum(axis=1)
    return np.nan_to_num(weights @ np.nan_to_num(heard) / np.where(totals, totals, np.nan) - own)


def literal_terms(x, links, t, crowd=None):
    """The terms of one episode's move from round t. `crowd` are those whose first answers are the crowd."""
    others, ones = scenarios.complete(x.shape[1]), np.ones(x.shape[1])

    def pulls(s):
        toward = mean_gap(others, x[s], x[s]) if crowd is None else mean_gap(others * crowd, x[0], x[s])
        return mean_gap(links[s], x[s], x[s]), toward

    (gap, toward), (gap_before, toward_before) = pulls(t), pulls(t - 1) if t else (0 * ones, 0 * ones)
    last = np.nan_to_num(x[t] - x[t - 1]) if t else 0 * ones
    return np.c_[
        gap, gap_before, toward, toward_before, toward * abs(toward), last, ones * (t == 0), ones * (t > 0)
    ]


def literal_forecast(fit, first, links, held):
    x = [first]
    for t in range(len(links)):
        terms = literal_terms(np.array(x), [each * fit.persuasiveness for each in links], t, ~held)
        x.append(np.clip(x[-1] + fit.openness * ~held * (terms @ fit.coefficients), -4, 4))
    return np.array(x)


@pytest.fixture(scope="module")
def rewired():
    """One group with gaps and unequal people, whose weighted links change, and are once complete."""
    random, size = rng(), 9
    links = [
        random.random((size, size)) * (random.random((size, size)) < 0.4) * scenarios.complete(size)
        for _ in range(3)
    ]
    links[0][4], links[1] = 0, scenarios.complete(size)
    people = {"openness": random.uniform(0.2, 2, size), "voices": random.lognormal(size=size)}
    values = scenarios.answers(random, links[2] + 0.1 * links[1], 1, 40, 4, **people)[0]
    values = scenarios.with_gaps(random, values.clip(-4, 4), 0.05)
    nets = [scenarios.network(links[0]), None, scenarios.network(links[2])]
    episodes = sc.read_episodes(values, scale=RATINGS)
    return values, links, nets, episodes, sc.fit_episodes(nets, episodes)


def test_coefficients_and_held_out_errors_are_those_of_a_literal_regression(rewired):
    values, links, _, _, fit = rewired

    def with_unknown(x, t):
        terms, totals = literal_terms(x, links, t), links[t].sum(axis=1)
        lost = links[t] @ np.isnan(x[t]) / np.where(totals, totals, 1)
        return np.c_[terms, lost * (terms[:, 2] - terms[:, 0])]

    terms = np.array([[with_unknown(x, t) for t in range(3)] for x in values])
    moves = np.diff(values, axis=1)
    seen = ~np.isnan(moves)
    noise = np.linalg.lstsq(terms[seen], moves[seen])[1][0] / (seen.sum() - 9)
    prior = np.diag([0, 4, 0, 4, 4, 4, 4, 4, 1]) * np.sqrt(noise)

    def fitted(rows):
        return np.linalg.lstsq(np.r_[terms[rows], prior], np.r_[moves[rows], np.zeros(9)])[0][:8]

    np.testing.assert_allclose(fit.coefficients, fitted(seen), atol=1e-9)
    held_out = np.array([fitted(seen & (np.arange(40) != e)[:, None, None]) for e in range(40)])
    misses = moves - np.einsum("etki,ei->etk", terms[..., :8], held_out)
    assert fit.unit == "episode"
    assert fit.errors["with peers"] == pytest.approx(np.nanmean(misses**2))
    assert fit.errors["no change"] == pytest.approx(np.nanmean(moves**2))
    assert fit.draws[:, 0].std() == pytest.approx(held_out[:, 0].std() * np.sqrt(39), rel=0.15)


@pytest.mark.parametrize("pins", [{}, {3: 2.5, 6: -1.0}])
def test_a_forecast_is_the_literal_recursion(rewired, pins):
    values, links, nets, episodes, fit = rewired
    assert min(fit.openness.std(), fit.persuasiveness.std()) > 0.1
    held, firsts = np.isin(np.arange(9), list(pins)), values[:, 0].copy()
    firsts[:, held] = list(pins.values())
    expected = np.array([literal_forecast(fit, first, links, held) for first in firsts])
    forecast = fit.forecast(nets, episodes, pins)
    table = forecast.to_frame()
    assert len(table) == np.count_nonzero(~np.isnan(expected))
    np.testing.assert_allclose(
        table["score"], expected[table["episode"], table["round"], table["user"]], atol=1e-12
    )
    np.testing.assert_allclose(forecast.means()["mean"], np.nanmean(expected[..., ~held], axis=2).ravel())


def test_effects_are_what_moving_a_pin_does(rewired):
    _, links, _, _, fit = rewired
    fit = dataclasses.replace(
        fit, coefficients=fit.coefficients * (np.arange(8) != 4)
    )  # linear, without "far"
    expected = np.zeros((9, 9))
    for source, held in enumerate(np.eye(9, dtype=bool)):
        low, high = (literal_forecast(fit, held * dose, links, held)[-1] for dose in (0.0, 1.0))
        expected[source] = (high - low) * ~held
    effects = fit.influence().to_frame()["effect"]
    np.testing.assert_allclose(
        effects.unstack(fill_value=0).sort_index().sort_index(axis=1), expected, atol=1e-12
    )
    assert effects.abs().is_monotonic_decreasing
    np.testing.assert_allclose(fit.rank().scores, expected.sum(axis=1) / 8)


@pytest.mark.parametrize("step", [0, 1])
def test_speakers_scores_are_the_derivatives_of_the_gap(rewired, step):
    values, links, nets, _, _ = rewired
    x = values[np.isnan(values[:, step]).sum(axis=1) == 1][0]
    walk = _dynamics.Walk(_seating.seat(nets, sc.read_episodes(x[None]), 3)[0], Compute())
    residuals, extra = np.diff(x, axis=0), rng().normal(size=9)
    voiced = [mean_gap(links[step] * (1 + 1e-6 * each), x[step], x[step]) for each in np.eye(9)]
    slopes = (np.array(voiced) - mean_gap(links[step], x[step], x[step])) / 1e-6 * ~np.isnan(residuals[step])
    scores, information = walk.speaker_scores(x[None], residuals[None], extra)
    np.testing.assert_allclose(
        scores[step], slopes @ (np.nan_to_num(residuals[step]) - extra @ slopes), atol=1e-5
    )
    np.testing.assert_allclose(information[step], np.square(slopes).sum(axis=1), atol=1e-5)


@pytest.mark.parametrize(
    "how", [{"news": 0.3}, {"groups": 1, "tasks": 10}, {"links": scenarios.complete(8), "controls": True}]
)
def test_intervals_cover_and_false_claims_are_rare(how):
    how = {"groups": 8, "links": scenarios.ring(10)} | how
    fits = [sc.fit_episodes(*scenarios.experiment(rng(i), weight=0.3 * (i % 2), **how)) for i in range(160)]
    covered = [fit.peer_interval[0] < 0.3 * (i % 2) < fit.peer_interval[1] for i, fit in enumerate(fits)]
    assert 0.84 <= np.mean(covered) <= 0.96
    assert np.mean([fit.supported for fit in fits[::2]]) <= 0.08
    assert np.mean([fit.supported for fit in fits[1::2]]) >= 0.6


@pytest.mark.parametrize(
    "how",
    [
        {"spoil": scenarios.with_outliers},
        {"spoil": scenarios.with_outliers, "links": scenarios.complete(12), "controls": True},
        {"spoil": scenarios.with_gaps},
        {"spoil": scenarios.with_gaps, "links": scenarios.ring(20, 1)},
        {"silent": 0.1},
    ],
)
def test_slips_and_empty_cells_leave_the_weight_alone_whether_or_not_they_were_heard(how):
    fit = sc.fit_episodes(*scenarios.experiment(rng(), groups=600, **how))
    assert fit.peer_weight == pytest.approx(0.3, abs=0.015)


def test_empty_seats_are_as_good_as_none():
    values = scenarios.answers(rng(), scenarios.ring(20, 6), 1, 30)[0]
    values = np.where(rng(1).random((30, 1, 20)) < 0.5, np.nan, values)
    net, tables = scenarios.network(scenarios.ring(20, 6)), (values, scenarios.table(values[None]).dropna())
    with_seats, without = (sc.fit_episodes(net, sc.read_episodes(x)) for x in tables)
    np.testing.assert_allclose(with_seats.coefficients, without.coefficients, atol=1e-9)


def test_an_extremist_is_no_slip():
    first = rng().normal(size=(12, 4, 20))
    first[..., 0] = 6 * rng(1).choice([-1, 1], (12, 4))
    how = {"first": first, "openness": np.arange(20) > 0, "weight": 0.2}
    assert sc.fit_episodes(*scenarios.experiment(rng(), scenarios.star(20), **how)).supported


def test_a_round_that_moves_everyone_far_is_fitted():
    values = scenarios.answers(rng(), scenarios.ring(20), 1, 6, 2)[0] + [[0], [50]]
    fit = sc.fit_episodes(scenarios.network(scenarios.ring(20)), sc.read_episodes(values))
    assert fit.coefficients[_dynamics.FIRST_DRIFT] == pytest.approx(4, abs=0.3)


def test_skewed_quantities_are_told_to_take_logs():
    net, values = (
        scenarios.network(scenarios.ring(20)),
        scenarios.answers(rng(), scenarios.ring(20), 1, 20)[0],
    )
    for answers, told in (np.exp(1.5 * values), True), (100 + values, False):
        assert ('scale="log"' in sc.fit_episodes(net, sc.read_episodes(answers)).summary()) == told


def test_a_forecast_of_other_people_on_a_star_is_right_and_its_intervals_cover():
    fit = sc.fit_episodes(*scenarios.experiment(rng(), groups=40))
    net, episodes = scenarios.experiment(rng(1), scenarios.star(20), groups=40)
    table = fit.forecast(net, episodes, personal=False).to_frame().query("round == 2")
    seen = episodes.to_frame().query("round == 2")["score"]
    assert np.polyfit(table["score"], seen, 1)[0] == pytest.approx(1, abs=0.06)
    assert 0.85 <= seen.between(table["score_low"], table["score_high"]).mean() <= 0.95


def test_the_interval_of_an_effect_is_that_of_the_resamples():
    net, episodes = scenarios.experiment(rng(), groups=30, tasks=1)
    fit = sc.fit_episodes(net, episodes, resamples=100)
    row = fit.forecast(net, episodes, {0: 2}).means().iloc[2]
    forecasts = [dataclasses.replace(fit, coefficients=x).forecast(net, episodes, {0: 2}) for x in fit.draws]
    spread = np.std([forecast.averages["effect"][2, 0, 0] for forecast in forecasts], ddof=1)
    assert row["effect_high"] - row["effect"] == pytest.approx(1.7 * spread, rel=0.05)
    assert not forecasts[0].averages["effect"][:, 1:].any()


@pytest.mark.parametrize("seed", range(3))
def test_a_debate_names_its_leader(seed):
    fit = sc.fit_episodes(None, scenarios.debate(rng(seed), tasks=10))
    assert fit.rank().top(1).index.tolist() == [2]
    assert (fit.persuasiveness.argmax(), fit.openness.argmin()) == (2, 2)
    assert fit.rank().verdict == fit.influence().verdict == "not testable"


def test_probabilities_are_forecast_as_probabilities():
    episodes = scenarios.debate(rng())
    forecast = sc.fit_episodes(None, episodes).forecast(None, episodes, {2: [1, 0, 0]})
    np.testing.assert_allclose(forecast.scores.sum(axis=2), 1)
    assert ((forecast.score_low <= forecast.scores) & (forecast.scores <= forecast.score_high)).all()
    assert (forecast.means().query("round == 3 and option == '0'")["effect"] > 0).all()


def test_hubs_are_found_without_the_graph():
    _, episodes = scenarios.experiment(rng(), scenarios.star(30), tasks=6)
    assert (sc.fit_episodes(None, episodes).rank().group_ranks[::30] == 1).all()


def test_people_are_told_apart_only_where_they_differ():
    openness, voices = rng().uniform(0.3, 1.7, (4, 20)), rng(1).lognormal(0, 0.6, (4, 20))
    fit = sc.fit_episodes(*scenarios.experiment(rng(), groups=4, tasks=100, openness=openness, voices=voices))
    assert np.corrcoef(fit.openness, openness.ravel())[0, 1] > 0.85
    assert np.corrcoef(fit.persuasiveness, voices.ravel())[0, 1] > 0.7
    assert fit.errors["with openness"] < fit.errors["with peers"] < fit.errors["without peers"]
    same = sc.fit_episodes(*scenarios.experiment(rng(), groups=4, tasks=30))
    assert max(same.openness.std(), same.persuasiveness.std()) < 0.1


def test_what_cannot_be_tested_says_why():
    net, episodes = scenarios.experiment(rng())
    camps = rng().normal(size=(12, 4, 20)) + np.repeat([-1, 1], 10)
    for words, fit in {
        "everyone hears everyone": sc.fit_episodes(None, episodes),
        "hears a different answer": sc.fit_episodes({}, episodes),
        "rests on about 1 episode": sc.fit_episodes(*scenarios.experiment(rng(), groups=1, tasks=1)),
        "not drawn at random": sc.fit_episodes(*scenarios.experiment(rng(), first=camps)),
    }.items():
        assert (fit.verdict, fit.supported) == ("not testable", False)
        assert words in fit.summary()
        assert (fit.peer_interval, fit.p_value, fit.detectable) == ((0, 1), 1, np.inf)
        assert (
            fit.forecast(net, episodes).verdict
            == fit.rank().verdict
            == fit.influence().verdict
            == fit.verdict
        )


def test_every_way_to_say_who_hears_whom_agrees():
    _, episodes = scenarios.experiment(rng(), scenarios.complete(6), controls=True)
    unmarked, net = sc.read_episodes(episodes.to_frame()), scenarios.network(scenarios.complete(6), 12)
    social, expected = range(1, 48, 2), sc.fit_episodes(None, episodes)
    for fit in [
        sc.fit_episodes(net, episodes),
        sc.fit_episodes([net, None], episodes),
        sc.fit_episodes(dict.fromkeys(social), unmarked),
        sc.fit_episodes({str(e): [None, net] if e % 3 else net for e in social}, unmarked),
    ]:
        np.testing.assert_allclose(fit.coefficients, expected.coefficients, atol=1e-9)
        np.testing.assert_allclose(fit.rank().scores, expected.rank().scores, atol=1e-8)


def test_units_and_threads_change_nothing_and_outliers_little(monkeypatch):
    expected = sc.fit_episodes(*scenarios.experiment(rng()))
    scaled = sc.fit_episodes(*scenarios.experiment(rng(), spoil=scenarios.in_other_units))
    np.testing.assert_allclose(scaled.coefficients, expected.coefficients, atol=1e-9)
    wild = sc.fit_episodes(*scenarios.experiment(rng(), spoil=scenarios.with_outliers))
    assert wild.peer_weight == pytest.approx(0.3, abs=0.07)
    monkeypatch.setattr(_dynamics, "TASK_SIZE", 300)
    one, two = (sc.fit_episodes(*scenarios.experiment(rng()), threads=n) for n in (1, 2))
    np.testing.assert_array_equal(one.draws, two.draws)
    np.testing.assert_allclose(one.draws, expected.draws, atol=1e-10)


@pytest.mark.parametrize("weight", [0, 0.4])
def test_answers_without_noise_give_the_weight_itself(weight):
    values = scenarios.answers(rng(), scenarios.ring(6, 1), weight=weight, noise=0, pull=0)
    episodes = sc.read_episodes(scenarios.table(values), scale=(-9, 9))
    fit = sc.fit_episodes(scenarios.network(scenarios.ring(6, 1), 12), episodes)
    assert fit.peer_weight == pytest.approx(weight, abs=1e-6)
    assert fit.supported == bool(weight)
    assert np.isfinite(fit.rank().scores).all()


def test_an_array_follows_the_networks_order_and_a_fit_needs_no_data():
    net, answers = sc.examples.experiment()
    named = sc.Network(net.matrix, [f"p{k}" for k in range(96)])
    fit = pickle.loads(pickle.dumps(sc.fit_episodes(named, sc.read_episodes(answers))))
    assert fit.rank().top(1).index.tolist() == ["p0"]
    with pytest.raises(sc.InputError, match="96 agents and the network has 3"):
        sc.fit_episodes(sc.Network.ring(3), sc.read_episodes(answers))


def test_a_planted_voice_is_heard_where_the_network_says():
    net, episodes = scenarios.experiment(rng(), groups=6)
    fit, links = sc.fit_episodes(net, episodes), net.listening.tocoo()
    planted = sc.Network.from_edges([*links.row, 25], [*links.col, "bot"], "follows")
    forecast = fit.forecast(planted, episodes, {"bot": 2})
    assert forecast.to_frame().query("user == 'bot'").groupby("episode")[
        "score"
    ].min().to_dict() == dict.fromkeys(range(4, 8), 2)
    effects = forecast.means().query("round == 2").set_index("episode")["effect"]
    assert effects[effects != 0].gt(0).to_dict() == dict.fromkeys(range(4, 8), True)


def test_a_forecast_says_where_it_goes_beyond_the_fit():
    net, episodes = scenarios.experiment(rng())
    fit = sc.fit_episodes(net, episodes)
    first = sc.read_episodes(episodes.to_frame().query("round == 0"))
    np.testing.assert_array_equal(fit.forecast(net, first).scores, fit.forecast(net, episodes).scores)
    assert "beyond the" not in fit.forecast(net, first).summary().replace("beyond regression", "")
    assert "beyond the 3 rounds" in fit.forecast(net, first, rounds=4).summary()
    extreme = fit.forecast(net, first, {0: {1: 50, 2: 0}})
    assert np.flatnonzero(extreme.beyond_gaps).tolist() == [1]
    assert "beyond the gaps" in extreme.summary()


def test_people_who_all_agree_stay_unless_a_pin_differs():
    net, episodes = scenarios.experiment(rng())
    fit, agreed = sc.fit_episodes(net, episodes), sc.read_episodes(np.full((1, 1, 240), 7.0))
    assert (fit.forecast(net, agreed).scores == 7).all()
    pinned = fit.forecast(net, agreed, {0: 8}, personal=False).scores[1, :, 0]
    assert pinned[1] - pinned[10] == pytest.approx(fit.peer_weight / 4)


def test_unusable_episodes_are_counted_or_refused():
    values = scenarios.answers(rng(), scenarios.ring(8), 1, 6)[0]
    values[0, :, 1:], values[1, 0] = np.nan, 3
    summary = sc.fit_episodes(scenarios.network(scenarios.ring(8)), sc.read_episodes(values)).summary()
    assert "fewer than two first answers: 1 episode (0)" in summary
    assert "first answers that all agree: 1 episode (1)" in summary
    for part, words in [(values[:, :1], "one round"), (values[:, :, :1], "fewer than two first answers")]:
        with pytest.raises(sc.InputError, match=words):
            sc.fit_episodes(None, sc.read_episodes(part))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda fit, net, data: sc.fit_episodes(net, np.ones((2, 2, 2))), "read_episodes"),
        (lambda fit, net, data: sc.fit_episodes(np.eye(3), data), "must be a Network"),
        (lambda fit, net, data: sc.fit_episodes([net], data), "a network for each round"),
        (lambda fit, net, data: sc.fit_episodes({"other": net}, data), "keyed by episodes"),
        (lambda fit, net, data: sc.fit_episodes(sc.Network([[1]], ["a"]), data), "nobody in the episodes"),
        (lambda fit, net, data: fit.forecast(net, data, ["nobody"]), "is labelled 'nobody'"),
        (lambda fit, net, data: fit.forecast(net, data, {0: np.nan}), "must be finite"),
        (lambda fit, net, data: fit.forecast(net, data, {0: [1, 2]}), "needs 1 number"),
        (lambda fit, net, data: fit.forecast(net, data, {0: {7: 1}}), "is in no episode 7"),
        (lambda fit, net, data: fit.forecast(net, data, rounds=1e12), "GiB"),
        (lambda fit, net, data: fit.forecast(None, scenarios.debate(rng())), "are probabilities"),
    ],
)
def test_bad_arguments_are_named(call, words):
    net, episodes = scenarios.experiment(rng(), groups=2)
    with pytest.raises(sc.SocialCausalError, match=words):
        call(sc.fit_episodes(net, episodes), net, episodes)


def test_a_pairs_effect_is_the_mean_over_the_episodes_that_it_shares():
    values = scenarios.answers(rng(), scenarios.ring(30, 1), 1, 4, 2)[0]
    values[:2, :, 1] = np.nan  # without agent 1, agent 0 hears 29 alone
    fit = sc.fit_episodes(scenarios.network(scenarios.ring(30, 1)), sc.read_episodes(values))
    effects, share = (
        fit.influence().to_frame()["effect"],
        fit.persuasiveness[1] / fit.persuasiveness[[1, 29]].sum(),
    )
    expected = fit.coefficients[0] * fit.openness[0] * np.array([share, 1 - share / 2])
    np.testing.assert_allclose([effects[1, 0], effects[29, 0]], expected)


def test_an_arrays_empty_column_has_no_effect_until_it_is_pinned():
    net, answers = sc.examples.experiment()
    answers[..., 95] = np.nan
    fit = sc.fit_episodes(net, episodes := sc.read_episodes(answers))
    assert fit.rank().scores[95] == 0
    assert "8 groups" in fit.summary()
    assert np.count_nonzero(fit.forecast(net, episodes, {95: 130}).averages["effect"][-1] > 0) == 6
