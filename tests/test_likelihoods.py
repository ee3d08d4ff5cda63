import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import socialcausal as sc
from socialcausal._core.simulation import learning


def evidence(likelihood, steps, agents=None, **options):
    """The log-likelihood ratios that were drawn: with δ = 1, a shared belief holds nothing else."""
    net = sc.Network.from_edges([0], [1], "follows", agents=range(len(likelihood.agents)))
    net = net if agents is None else sc.Network(np.eye(len(agents)), agents)
    logs = sc.simulate(net, likelihood, steps, delta=1, rng=0, **options).log_shared
    return (logs[..., :1] - logs[..., 1:]).reshape(-1, len(net), likelihood.hypotheses - 1)


def test_normal_variates_are_box_and_mullers():
    words, drawn = np.random.SFC64(5).random_raw(10_001), np.empty(20_002)
    learning.draw_normal(np.random.SFC64(5), drawn)
    radius = np.sqrt(-2 * np.log((words % 2**40 + 0.5) / 2**40))
    angle = np.pi * (((words >> 40) % 2**23 + 0.5) / 2**23 - 0.5)
    np.testing.assert_allclose(drawn[0::2], radius * np.sin(angle), atol=2e-9)
    np.testing.assert_allclose(drawn[1::2], radius * np.cos(angle) * (-1.0) ** (words >> 63), atol=2e-9)


@pytest.mark.parametrize("replicates", [1, 8])
def test_gaussian_evidence_is_normal_and_independent(replicates):
    drawn = evidence(sc.Gaussian([[3, 5]] * 5, scale=2), 80_000 // replicates, replicates=replicates)[..., 0]
    assert stats.kstest(drawn.ravel(), stats.norm(0.5, 1).cdf).pvalue > 1e-3
    both_steps = np.hstack([drawn[1:], drawn[:-1]]) - 0.5
    for power in (1, 2):
        assert np.abs(np.corrcoef(both_steps.T**power) - np.eye(10)).max() < 4.5 / np.sqrt(80_000)


def test_laplace_evidence_has_its_distribution():
    drawn = evidence(sc.Laplace([[1, 4]] * 3, scale=2), 30_000, truth=1).ravel()
    seen = stats.laplace(4, 2).rvs(len(drawn), random_state=0)
    expected = stats.laplace(1, 2).logpdf(seen) - stats.laplace(4, 2).logpdf(seen)
    assert stats.ks_2samp(drawn.round(9), expected.round(9)).pvalue > 1e-3


@pytest.mark.parametrize("symbols", [2, 3, 7, 16])
def test_symbols_come_at_their_rates(symbols):
    chances = np.random.default_rng(0).dirichlet(np.full(symbols, 5), (2, 2))
    with_unseen = np.insert(chances, [0, 1, symbols], 0, axis=2)
    drawn = evidence(sc.Categorical(with_unseen), 20_000, truth=1)
    for agent, (first, second) in enumerate(chances):
        counts = np.isclose(drawn[:, agent], np.log(first / second), rtol=0, atol=1e-12).sum(axis=0)
        assert stats.chisquare(counts, 20_000 * second).pvalue > 1e-3


def test_informativeness_is_the_divergence():
    places, scale = np.array([[0.0, 1.5, -0.4]]), 0.7
    for family, law in [(sc.Gaussian, stats.norm), (sc.Laplace, stats.laplace)]:
        laws = [law(place, scale) for place in places[0]]
        grid = np.linspace(-25, 25, 100_001)
        terms = [laws[1].pdf(grid) * (laws[1].logpdf(grid) - laws[other].logpdf(grid)) for other in (0, 2)]
        np.testing.assert_allclose(
            family(places, scale).informativeness(1), [integrate.trapezoid(terms, grid)], 1e-6
        )
    chances = np.random.default_rng(0).dirichlet(np.ones(4), (5, 3))
    expected = stats.entropy(chances[:, [1]], chances[:, [0, 2]], axis=2)
    np.testing.assert_allclose(sc.Categorical(chances).informativeness(1), expected)
    values = np.random.default_rng(0).normal(size=(2, 9, 5, 3)).astype(np.float32)
    expected = (values[..., [1]] - values[..., [0, 2]]).mean(axis=(0, 1))
    np.testing.assert_allclose(sc.LogLikelihoods(values).informativeness(1), expected, atol=1e-6)


def test_informativeness_keeps_labels():
    frame = sc.Gaussian({"bo": [0, 2], "ann": [0, 1]}).informativeness()
    model = sc.Model(sc.Network(np.eye(2), ["ann", "bo"]), frame, delta=0.1)
    assert model.informativeness.tolist() == [[0.5], [2]]


TIED = np.array([[1, 0, -0.6, 0], [0, 1, 0, 0], [-0.6, 0, 1, 0.5], [0, 0, 0.5, 1]])
SCALE = np.array([1, 2, 3, 4])


@pytest.mark.parametrize("replicates", [1, 5])
@pytest.mark.parametrize(
    ("options", "correlation"),
    [
        ({"scale": SCALE, "correlation": TIED}, TIED),
        ({"covariance": TIED * np.outer(SCALE, SCALE)}, TIED),
        ({"covariance": np.outer(SCALE, SCALE)}, np.ones((4, 4))),
        ({"covariance": np.diag(SCALE**2)}, np.eye(4)),
        ({"scale": SCALE, "correlation": 0.4}, 0.4 + 0.6 * np.eye(4)),
        ({"scale": SCALE, "correlation": -1 / 3}, (4 * np.eye(4) - 1) / 3),
    ],
)
def test_observations_have_the_covariance_asked_for(options, correlation, replicates):
    drawn = evidence(
        sc.Gaussian(np.outer(SCALE, [0, 1]), **options), 40_000 // replicates, replicates=replicates
    )
    np.testing.assert_allclose(np.cov(drawn[..., 0].T), correlation, atol=0.03)


def test_a_labelled_correlation_is_matched_by_label():
    table = pd.DataFrame(TIED, list("abcd"), list("abcd")).loc[list("bcda"), list("cadb")]
    family = sc.Gaussian({label: [0, 1] for label in "dabc"}, correlation=table)
    np.testing.assert_allclose(np.cov(evidence(family, 40_000, list("abcd"))[..., 0].T), TIED, atol=0.03)


def test_a_family_keeps_its_own_copy():
    means = np.array([[0.0, 2.0]])
    family = sc.Gaussian(means)
    means[:] = 0
    assert family.informativeness() == 2


MEANS = np.zeros((2, 2))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sc.Gaussian([0, 1]), r"shape \(agents, hypotheses\)"),
        (lambda: sc.Gaussian([[0], [1]]), "at least 2 hypotheses"),
        (lambda: sc.Gaussian([[0, np.nan]]), "finite"),
        (lambda: sc.Gaussian(pd.DataFrame(MEANS, ["a", "a"])), "more than once"),
        (lambda: sc.Laplace(MEANS, 0), "positive"),
        (lambda: sc.Gaussian(MEANS, {0: 1, 1: 2}), "keyed by label"),
        (lambda: sc.Gaussian(MEANS, covariance=[[1, 2], [2, 1]]), "not positive semi-definite"),
        (lambda: sc.Gaussian(MEANS, covariance=[[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: sc.Gaussian(MEANS, covariance=[[1, 0], [0, 0]]), "positive variance"),
        (lambda: sc.Gaussian(MEANS, covariance=np.eye(3)), "each of 2 agents"),
        (lambda: sc.Gaussian(MEANS, 2, covariance=np.eye(2)), "give it, or give those"),
        (lambda: sc.Gaussian(MEANS, correlation=2 * np.eye(2)), "ones on its diagonal"),
        (lambda: sc.Gaussian(np.zeros((5, 2)), correlation=-0.5), r"in \[-0.25, 1\]"),
        (lambda: sc.Categorical([[[0.5, 0.5], [0, 1]]]), "infinite evidence"),
        (lambda: sc.Categorical([[[0.5, 0.5], [0.5, 1]]]), "sum to 1"),
        (lambda: sc.LogLikelihoods(MEANS), "must have shape"),
        (lambda: sc.LogLikelihoods(iter([])), "is empty"),
        (lambda: sc.LogLikelihoods(iter([MEANS])).informativeness(), "not known"),
        (lambda: evidence(sc.LogLikelihoods(iter([MEANS, np.zeros((3, 2))])), 2), "changed to"),
    ],
)
def test_bad_families_are_named(make, message):
    with pytest.raises(sc.InputError, match=message):
        make()
