"""Rankings of opinions: on any scale, and with closed groups that have no stubbornness."""

import literal
import numpy as np
import pytest
from opinion_reference import random_model

import socialcausal as sc


@pytest.mark.parametrize("score", ["damped", "causalrank"])
@pytest.mark.parametrize("method", ["exact", "approximate"])
def test_weighted_scores_do_not_depend_on_the_scale(score, method):
    rng = np.random.default_rng(0)
    model = sc.FriedkinJohnsen(literal.random_network("hubs", 120, rng), rng.random(120), 0.3)
    sizes = np.abs(model.influence(opinion=-4).matrix) * (1 - np.eye(120))
    values, vectors = np.linalg.eig(sizes)
    expected = np.abs(vectors[:, np.abs(values).argmax()])
    if score == "damped":
        alpha = 0.5 / max(np.abs(values).max(), np.ptp(model.innate))
        expected = np.linalg.solve(np.eye(120) - alpha * sizes, sizes.sum(axis=1))
    for centre, unit in [(0, 1), (7e60, 3e60), (0, 1e-60)]:
        scaled = model.replace(innate=centre + unit * model.innate)
        ranking = scaled.rank(centre - 4 * unit, score=score, method=method)
        tolerance = 1e-8 if ranking.exact else 0.03
        np.testing.assert_allclose(ranking.scores, expected / expected.sum(), rtol=tolerance)
        np.testing.assert_allclose(ranking.air, unit * sizes.sum(axis=1) / 119, rtol=tolerance)


@pytest.mark.parametrize("seed", [2, 3, 7, 8, 13, 17, 22, 23])
def test_an_approximate_ranking_of_closed_groups_is_right_or_refused(seed):
    model = random_model(seed)
    exact = model.rank(method="exact").harmonic
    np.testing.assert_allclose(model.rank(method="approximate").harmonic, exact, rtol=0.01)
    if model.system.dynamics.consensus is not None:
        with pytest.raises(sc.ConvergenceError, match="harmonic"):
            model.rank(score="damped", method="approximate")
