"""Corrections for the bias that model-based imputation leaves in the weights.

An imputed value ignores what one agent's post says of the others' beliefs, so the fit makes up for it with
weights that are a little too large. The fit corrects their common scale, and resamples correct each one.
"""

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import require_memory
from socialcausal._base.types import Floats, Integers
from socialcausal._core.estimation.imputation_bias import add_bias
from socialcausal.estimation._regression import Predictor
from socialcausal.estimation._series import Series

# The bias is under this share of the weights, so a larger correction would be noise.
MAX_BIAS = 0.15


class ScaleCorrection:
    """An instrumental-variable estimate of the weights' common scale.

    With u a prediction made two steps earlier, the true weights satisfy E[u·y_t] = E[u·W y_(t−1)], and both
    sides can be estimated from posts alone. For each step, `observed` is the left side summed over the panel,
    and `implied` the right side with the imputer's weights.
    """

    def __init__(self, series: Series, imputer: Predictor) -> None:
        size, design, self.imputer = len(series.means), imputer.design, imputer
        weights = design.matrix(imputer.weights[0], size)[np.searchsorted(design.agents, series.panel)]
        rates = np.maximum(series.posts - 1, 1)[:, None] / series.steps
        self.total, (self.observed, self.implied) = imputer.weights.sum(), np.zeros((2, series.steps))
        for dimension, means in enumerate(series.means.T):
            deviations = series.values[:size, dimension] - means[:, None]
            instruments = (weights @ deviations)[:, :-2]
            deviations *= series.usable
            deviations /= rates
            self.observed[2:] += np.einsum("kt,kt->t", instruments, deviations[series.panel, 2:])
            self.implied[2:] += np.einsum("kt,kt->t", instruments, (weights @ deviations)[:, 1:-1])

    def scale(self, weights: Floats, steps: Integers) -> float:
        """What to multiply weights by that were fitted to `steps`."""
        implied = self.implied[steps].sum() * weights.sum()
        if implied <= 0:
            return 1.0
        return float(np.clip(self.total * self.observed[steps].sum() / implied, 1 - MAX_BIAS, 1))


class LinkCorrection:
    """With x the imputed series and e = truth − x, a post's residual holds W·e as well as noise.

    The error e correlates with x, and is never seen in a gap. But posts are lost at random, so their
    `innovations`, post − prediction, are a fair sample of it. They are laid out like the agents' rows of the
    series, with 0 in gaps. The imputer's weights, at their corrected scale, stand for W.
    """

    def __init__(self, series: Series, correction: ScaleCorrection) -> None:
        size, (design, weights, intercepts) = len(series.means), correction.imputer
        values, matrix = series.values[:size], design.matrix(weights[0], size)
        require_memory(3 * values.nbytes, "resampling with filled gaps", "use longer bins")
        self.series, self.design, self.innovations = series, design, np.zeros_like(values)
        for dimension, intercept in enumerate(intercepts[:, 0].T):
            predicted = (matrix @ values[:, dimension])[:, :-1] + intercept[:, None]
            self.innovations[design.agents, dimension, 1:] = values[design.agents, dimension, 1:] - predicted
        np.nan_to_num(self.innovations, copy=False)
        self.innovations *= series.usable[:, None]
        explained = np.maximum(series.posts - 1, 0)
        gaps_per_post = (series.steps - series.posts) / np.maximum(explained, 1)
        rates = np.repeat(explained[design.agents] / (series.steps - 1), design.sizes)
        scale = correction.scale(weights, np.arange(1, series.steps))
        self.weights = scale * weights[0] * gaps_per_post[design.sources] * rates

    def bias(self, steps: Integers, compute: Compute) -> Floats:
        """For each link, what W·e adds to the sum of source × residual over the posts at `steps`."""
        series, design, sums = self.series, self.design, np.zeros(len(self.weights))
        data = series.values, series.means, self.innovations, np.bincount(steps, minlength=series.steps) * 1.0
        starts = [design.starts[ends] for _, ends in design.tasks(self.innovations[0].size)]
        compute.map(lambda part: add_bias(*data, part, design.sources, self.weights, sums), starts)
        return sums
