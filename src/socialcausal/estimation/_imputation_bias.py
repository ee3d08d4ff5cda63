"""The bias that filled gaps leave in each weight, which resamples take out."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from socialcausal._base.memory import require_memory
from socialcausal._base.threads import run_tasks
from socialcausal._base.types import Floats, Integers
from socialcausal._core.estimation.imputation_bias import correlate
from socialcausal.estimation._regression import Links, Predictor
from socialcausal.estimation._series import Series


@dataclass(frozen=True)
class FillError:
    """With x the filled series and e = truth − x, a post's residual holds W·e as well as noise.

    A fill ignores what one agent's post says of the others' beliefs, so e correlates with x. It is never seen
    in a gap. But posts are lost at random, so their surprises, post − prediction, are a fair sample of it.
    """

    series: Series
    links: Links
    weights: Floats
    """W, times the source's gaps for each of its posts, times the share of steps with a post to explain."""
    surprises: Floats
    """Laid out like the agents' rows of the series, and 0 in gaps."""

    @classmethod
    def of(cls, series: Series, filler: Predictor, scale: float) -> Self:
        """`scale` times the filler's weights stands for W."""
        size, links = len(series.means), filler.links
        values = series.values[:size]
        require_memory(3 * values.nbytes, "resampling with filled gaps", "use longer bins")
        weights = sparse.csr_array(
            (filler.weights[0], links.sources, links.starts), (len(links.agents), size)
        )
        surprises = np.zeros_like(values)
        for dimension, intercepts in enumerate(filler.intercepts[:, 0].T):
            predicted = (weights @ values[:, dimension])[:, :-1] + intercepts[:, None]
            surprises[links.agents, dimension, 1:] = values[links.agents, dimension, 1:] - predicted
        surprises = np.nan_to_num(surprises, copy=False)
        surprises *= series.usable[:, None]
        explained = np.maximum(series.posts - 1, 0)
        odds = (series.steps - series.posts) / np.maximum(explained, 1)
        rates = np.repeat(explained[links.agents] / (series.steps - 1), links.sizes)
        return cls(series, links, scale * filler.weights[0] * odds[links.sources] * rates, surprises)

    def excess(self, steps: Integers, threads: int | None) -> Floats:
        """For each link, what W·e adds to the sum of source × residual over the posts at `steps`."""
        series, links = self.series, self.links
        counts = np.bincount(steps, minlength=series.steps).astype(float)
        sums = np.zeros(len(self.weights))

        def add_up(task: tuple[slice, slice]) -> None:
            correlate(
                series.values, series.means, self.surprises, counts, links.starts[task[1]], links.sources,
                self.weights, sums,
            )  # fmt: skip

        list(run_tasks(add_up, list(links.tasks(self.surprises[0].size)), threads))
        return sums
