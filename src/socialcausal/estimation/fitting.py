"""Learning the weights, each agent's δ and the informativeness from shared beliefs."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from socialcausal._base import checks
from socialcausal._base.checks import generator
from socialcausal._base.labels import label_index
from socialcausal._base.progress import Progress
from socialcausal._base.result import Result
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Floats, Integers, Labels, Seed, Sparse
from socialcausal.estimation import _imputation, _shared, _validation
from socialcausal.estimation._estimator import Estimator
from socialcausal.estimation._regression import Regression
from socialcausal.estimation._series import Series
from socialcausal.estimation.gcl import informativeness_columns
from socialcausal.estimation.intervals import Bootstrap, InfluenceIntervals, RankIntervals
from socialcausal.model import Model
from socialcausal.network import Network

if TYPE_CHECKING:
    import pandas as pd

SIGNIFICANCE = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """What `fit` learned. Read `supported` before asking `model` for influence and ranks."""

    agents: Labels
    model: Model
    """Its effects are on the shared belief, and its β is 1."""
    p_value: float
    """Of the network's predicting held-out posts no better than one of the two rivals in `supported`."""
    errors: dict[str, float]
    """Each predictor's mean squared error in the log-ratios of held-out posts."""
    held_out: int
    steps: int
    posts: Integers
    """The number of steps at which each agent posted."""
    silence: str
    """The reading of silence: the last post is "held", or the belief "drifts" on unrecorded."""
    silent: Labels
    """The agents that never posted. They hear nobody, and nobody hears them."""
    constant: Labels
    """The agents whose posts never changed. They are cut off in the same way."""
    clipped: int
    """The number of posts that held a probability of 0."""
    network: Network = field(kw_only=True)
    """The graph that was given to `fit`."""
    _estimator: Estimator = field(kw_only=True)
    _seed: int = field(kw_only=True)

    @property
    def supported(self) -> bool:
        """Whether the network beats each agent's own past on held-out posts, with the crowd and without."""
        return self.p_value < SIGNIFICANCE

    @property
    def informativeness(self) -> Floats:
        return self.model.informativeness

    @property
    def delta(self) -> Floats:
        return np.broadcast_to(self.model.delta, len(self.agents))

    @property
    def truth(self) -> int:
        return self.model.truth

    @cached_property
    def weights(self) -> Sparse:
        """Entry [l, k] is the weight of l's last post in k's next. Column k sums to 1 − δ_k."""
        return (self.model.network.matrix @ sparse.diags_array(1 - self.delta)).tocsc()

    def rank_intervals(
        self,
        top: int = 10,
        level: float = 0.9,
        resamples: int = 200,
        *,
        belief: Any = None,
        damping: float | None = None,
        method: str = "auto",
        tolerance: float | None = None,
        block: int | None = None,
        rng: Seed = None,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Any = None,
    ) -> RankIntervals:
        """`model.rank()` with block-bootstrap intervals, and each agent's chance of being in the `top`.

        A resample draws runs of `block` steps, by default the cube root of their number, and fits again.
        `rng` defaults to the one given to `fit`.
        """
        bootstrap = self._bootstrap(level, resamples, block, rng, threads, progress, executor)
        return bootstrap.rank(self.network, top, belief, damping, method, tolerance)

    def influence_intervals(
        self,
        sources: Any = None,
        targets: Any = None,
        level: float = 0.9,
        resamples: int = 200,
        *,
        belief: Any = None,
        block: int | None = None,
        rng: Seed = None,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Any = None,
    ) -> InfluenceIntervals:
        """`model.influence()` with intervals, from the same resamples as `rank_intervals`."""
        bootstrap = self._bootstrap(level, resamples, block, rng, threads, progress, executor)
        return bootstrap.influence(sources, targets, belief)

    def _bootstrap(
        self,
        level: float,
        resamples: int,
        block: int | None,
        rng: Seed,
        threads: int | None,
        progress: bool | None,
        executor: Any,
    ) -> Bootstrap:
        level = checks.number(level, "level", "(0, 1)")
        # Fewer would leave no resample outside an end of the interval.
        resamples = checks.integer(resamples, "resamples", int(np.ceil(2 / (1 - level) - 1e-9)))
        block = round(self.steps ** (1 / 3)) if block is None else block
        block = checks.integer(block, "block", 1, (self.steps - 1) // 2)
        seed = self._seed if rng is None else _draw_seed(rng)
        return Bootstrap(
            self.model,
            self._estimator.for_resampling(),
            self.supported,
            level,
            resamples,
            block,
            seed,
            threads,
            progress,
            executor,
        )

    def summary(self) -> str:
        rivals = "each agent's own past, with or without the crowd's mean"
        if not self.held_out:
            verdict = "The data do not support any influence: too few changing posts are left to test it on."
        elif self.supported:
            verdict = f"The data support influence: the network predicts held-out posts better than {rivals}"
        else:
            verdict = (
                "The data do not support any influence: the network does not predict held-out posts "
                f"significantly better than {rivals}"
            )
        lines = [
            verdict + (f" (p = {self.p_value:.2g})." if self.held_out else ""),
            f"Fitted to {self.posts.sum():,} posts by {len(self.agents):,} agents over {self.steps:,} steps. "
            f"True state: {self.truth}. Effects are on the shared belief.",
        ]
        if self.silence == "drifts":
            lines.append("Beliefs are taken to keep moving between posts.")
        if self.held_out:
            errors = ", ".join(f"{name} {error:.4g}" for name, error in self.errors.items())
            lines.append(f"Mean squared error on {self.held_out:,} held-out posts: {errors}.")
        return "\n".join(lines + _shared.account_notes(self.silent, self.constant, self.clipped))

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        own = self.weights.diagonal()
        columns = {
            "delta": self.delta,
            "own_weight": own,
            "others_weight": np.maximum(1 - self.delta - own, 0),
        }
        columns |= informativeness_columns(self.model) | {"posts": self.posts}
        return pd.DataFrame(columns, index=label_index(self.agents))


def fit(
    net: Network,
    shared: Any = None,
    truth: int | None = None,
    *,
    log_shared: Any = None,
    silence: str = "auto",
    rng: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Fit Λ_k,i = Σ_l w_lk Λ_l,(i−1) + d_k + noise, with w ≥ 0 on the links of `net` and Σ_l w_lk = 1 − δ_k.

    This is the paper's (122) with everything learned. Each post is explained by the latest earlier posts of
    its author and of those that the author hears. The weights are shrunk toward a common multiple of the
    network's own, by as much as predicts later posts best.

    `shared` and `log_shared` are as in `gcl`, and NaN is silence. Through it an agent's last post is
    "held", or its belief "drifts" as the model predicts; `silence="auto"` takes whichever predicts better.
    `truth` defaults to the hypothesis with the highest mean log-belief.

    The fit draws nothing at random: `rng` seeds its intervals.
    """
    seed, silence = _draw_seed(rng), checks.choice(silence, "silence", _imputation.READINGS)
    with Progress(5, "Fitting", progress) as bar:
        series = Series(net.agents, list(_shared.chunks(net, shared, log_shared, keep=True)), threads)
        if truth is None:
            truth = int(np.argmax(series.as_logs(series.means).sum(axis=0)))
        truth = checks.integer(truth, "truth", 0, series.hypotheses - 1)
        regression = Regression.on_network(series, net)
        bar.advance()
        checked = _validation.validate(net, regression, silence, threads, bar)
        steps = np.arange(1, series.steps)
        filler = _imputation.settle(regression, checked.settings, steps, threads)
        calibration = None if filler is None else _imputation.Calibration.of(series, filler)
        estimator = Estimator(net.agents, regression, checked.settings.shrinkage, truth, calibration, filler)
        model = estimator.model(steps, threads)
    return Fit(
        net.agents,
        model,
        checked.p_value,
        checked.errors,
        checked.held_out,
        series.steps,
        series.posts,
        silence="held" if filler is None else "drifts",
        silent=net.agents[series.posts == 0],
        constant=net.agents[(series.posts > 0) & ~series.varies],
        clipped=series.clipped,
        network=net,
        _estimator=estimator,
        _seed=seed,
    )


def _draw_seed(rng: Seed) -> int:
    return int(generator(rng).integers(2**63))
