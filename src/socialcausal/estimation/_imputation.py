"""Two readings of silence, and fitting a regression under the one that predicts better.

"held": an agent's last post stands until its next, as when nobody hears what is not posted.
"drifts": beliefs keep moving, and the data miss some of them. Each gap is then filled with the regression's
own prediction, and the fit and the fill take turns until they agree. Holding stale posts instead would make
every weight look several times too small.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from socialcausal._base.types import Floats, Integers
from socialcausal.estimation._regression import SHRINKAGES, Predictor, Regression, Shrinkage
from socialcausal.estimation._series import Series

READINGS = ("auto", "held", "drifts")
# With fewer steps silent than this, the two readings agree.
LITTLE_SILENCE = 0.02
MOST_ROUNDS = 8
# The fit and the fill agree once the mean sum of an agent's weights differs by less.
AGREEMENT = 0.01
# The fill's bias is under this share of the weights, so a larger correction is noise.
MOST_BIAS = 0.15


@dataclass(frozen=True)
class Settings:
    """What a regression's tuning chose. `filler` filled the gaps, or is None if posts are held."""

    shrinkage: Shrinkage
    filler: Predictor | None


def tune(regression: Regression, silence: str, tuning: int, testing: int, threads: int | None) -> Settings:
    """Choose by how well fits to the steps before `tuning` predict those from there to `testing`.

    The series must come with posts held, and is left filled as chosen.
    """
    series, panel, steps = regression.series, regression.for_panel(), np.arange(1, tuning)
    candidates = SHRINKAGES if regression.others.nnz else SHRINKAGES[:1]

    def best() -> tuple[float, Shrinkage]:
        fits = panel.fit(steps, candidates, threads)
        errors = fits.squared_errors(series, tuning, testing, threads).sum(axis=1)
        return errors.min(), candidates[np.argmin(errors)]

    regression.refresh()
    held_error, held_shrinkage = best()
    if silence == "held" or (silence == "auto" and series.silent_share < LITTLE_SILENCE):
        return Settings(held_shrinkage, None)
    filler = regression.fit(steps, (held_shrinkage,), threads)
    _fill(regression, filler)
    error, shrinkage = best()
    if silence == "auto" and error >= held_error:
        hold_posts(series)
        regression.refresh()
        return Settings(held_shrinkage, None)
    settled = settle(regression, Settings(shrinkage, filler), steps, threads)
    return Settings(best()[1], settled)


def settle(
    regression: Regression, settings: Settings, steps: Integers, threads: int | None
) -> Predictor | None:
    """Refit to `steps` and refill until the two agree, and return the last filler."""
    filler = settings.filler
    if filler is None:
        return None
    for _ in range(MOST_ROUNDS):
        fitted = regression.fit(steps, (settings.shrinkage,), threads)
        gap = abs(fitted.weights.sum() - filler.weights.sum())
        # Whole steps overshoot, since too small a weight in the fill calls for too large a one in the fit.
        known = ~np.isnan(filler.intercepts)
        weights = np.where(np.repeat(known[:, 0, 0], filler.links.sizes), filler.weights, fitted.weights)
        intercepts = np.where(known, filler.intercepts, fitted.intercepts)
        filler = replace(
            fitted, weights=(weights + fitted.weights) / 2, intercepts=(intercepts + fitted.intercepts) / 2
        )
        _fill(regression, filler)
        if gap <= AGREEMENT * len(regression.agents):
            break
    return filler


@dataclass(frozen=True)
class Calibration:
    """Corrects the size of weights fitted to filled gaps.

    The fill ignores what one agent's post says of the others' beliefs, so the fit makes up for it with
    weights that are a little too large. With u a prediction made two steps earlier, the true weights satisfy
    E[u·y_t] = E[u·W y_(t−1)], and both sides can be estimated from posts alone, with no fill.
    """

    total: float
    """The sum of the filler's weights."""
    found: Floats
    """For each step, the left side summed over the panel."""
    implied: Floats
    """The right side, with the filler's weights."""

    @classmethod
    def of(cls, series: Series, filler: Predictor) -> Self:
        size, links = len(series.means), filler.links
        weights = sparse.csr_array(
            (filler.weights[0], links.sources, links.starts), (len(links.agents), size)
        )
        weights = weights[np.searchsorted(links.agents, series.panel)]
        rates = np.maximum(series.posts - 1, 1)[:, None] / series.steps
        found, implied = np.zeros((2, series.steps))
        for dimension, means in enumerate(series.means.T):
            deviations = series.values[:size, dimension] - means[:, None]
            earlier = (weights @ deviations)[:, :-2]
            deviations *= series.usable
            deviations /= rates
            found[2:] += np.einsum("kt,kt->t", earlier, deviations[series.panel, 2:])
            implied[2:] += np.einsum("kt,kt->t", earlier, (weights @ deviations)[:, 1:-1])
        return cls(filler.weights.sum(), found, implied)

    def scale(self, weights: Floats, steps: Integers) -> float:
        """What to multiply weights by that were fitted to `steps`."""
        implied = self.implied[steps].sum() * weights.sum()
        if implied <= 0:
            return 1.0
        return float(np.clip(self.total * self.found[steps].sum() / implied, 1 - MOST_BIAS, 1))


def hold_posts(series: Series) -> None:
    Predictor.same_as_before(series).fill_gaps(series)


def _fill(regression: Regression, filler: Predictor) -> None:
    filler.fill_gaps(regression.series)
    regression.refresh()
