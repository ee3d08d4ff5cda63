"""Two ways to impute silent steps, and tuning a regression under the one that predicts better.

"held" is the last observation carried forward, as when nobody hears what is not posted.
"drifts" is model-based imputation: beliefs keep moving, and the data miss some of them. Each gap then takes
the prediction of an imputation model, the `imputer`, which is refitted until it agrees with the regression.
Carrying stale posts forward instead would make every weight look several times too small.
"""

from typing import NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Integers
from socialcausal.estimation._regression import SHRINKAGES, Predictor, Regression, Shrinkage

# With a smaller share of steps silent, the two agree, and trying both would only take longer.
MIN_SILENT_SHARE = 0.02
# Each round costs a fit and an imputation. They end once the mean sum of an agent's weights changes by less.
MAX_IMPUTATION_ROUNDS, IMPUTATION_TOLERANCE = 8, 0.01


class Tuning(NamedTuple):
    """What was chosen for a regression. There is no `imputer` where posts are carried forward."""

    shrinkage: Shrinkage
    imputer: Predictor | None = None


def tune(regression: Regression, silence: str, start: int, stop: int, compute: Compute) -> Tuning:
    """Choose by how well fits to the steps before `start` predict those from there to `stop`.

    The series must come with posts carried forward, and is left imputed as chosen.
    """
    series, panel, steps = regression.series, regression.for_panel(), np.arange(1, start)
    candidates = SHRINKAGES if regression.others.nnz else SHRINKAGES[:1]

    def best() -> tuple[float, Shrinkage]:
        errors = (
            panel.fit(steps, candidates, compute).squared_errors(series, start, stop, compute).sum(axis=1)
        )
        return errors.min(), candidates[np.argmin(errors)]

    regression.refresh()
    held_error, held_shrinkage = best()
    if silence == "held" or (silence == "auto" and series.silent_share < MIN_SILENT_SHARE):
        return Tuning(held_shrinkage)
    imputer = regression.fit(steps, (held_shrinkage,), compute)
    _impute(regression, imputer)
    error, shrinkage = best()
    if silence == "auto" and error >= held_error:
        _impute(regression, Predictor.carry_forward(series))
        return Tuning(held_shrinkage)
    imputer = refit_imputer(regression, shrinkage, imputer, steps, compute)
    return Tuning(best()[1], imputer)


def refit_imputer(
    regression: Regression, shrinkage: Shrinkage, imputer: Predictor, steps: Integers, compute: Compute
) -> Predictor:
    """Fit to `steps` and impute in turn until the two agree, and return the last imputation model."""
    for _ in range(MAX_IMPUTATION_ROUNDS):
        fitted = regression.fit(steps, (shrinkage,), compute)
        change = abs(fitted.weights.sum() - imputer.weights.sum())
        # Whole steps overshoot, since too small a weight in the imputer calls for too large a one in the fit.
        known = ~np.isnan(imputer.intercepts)
        weights = np.where(np.repeat(known[:, 0, 0], imputer.design.sizes), imputer.weights, fitted.weights)
        intercepts = np.where(known, imputer.intercepts, fitted.intercepts)
        imputer = Predictor(
            fitted.design, (weights + fitted.weights) / 2, (intercepts + fitted.intercepts) / 2
        )
        _impute(regression, imputer)
        if change <= IMPUTATION_TOLERANCE * len(regression.agents):
            break
    return imputer


def _impute(regression: Regression, imputer: Predictor) -> None:
    imputer.impute(regression.series)
    regression.refresh()
