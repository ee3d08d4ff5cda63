"""Ranking agents by their influence on the rest."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.executors import sharing
from socialcausal._base.labels import label_index
from socialcausal._base.result import PREVIEW_ROWS, Result
from socialcausal._base.types import Floats, Integers, Labels
from socialcausal._base.wording import belief_text
from socialcausal._core.ranking import fixed_point
from socialcausal._effects.factorized import LARGE_CORE
from socialcausal._effects.rows import Pinning
from socialcausal._ranking import approximate
from socialcausal._ranking.exact.fixed_point import scores
from socialcausal.errors import InputError, TooLargeError
from socialcausal.network import centrality

if TYPE_CHECKING:
    import pandas as pd

    from socialcausal.model import Model

# The passes of an exact ranking take a few minutes at this many pairs.
MOST_PAIRS = 1.2e10


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Result):
    """Arrays are in the order of `agents`.

    `scores` sum to 1, and `log_scores` still order the agents where they underflow. `air` is the mean |C| on
    the others (121). `ranks` start at 1, and scores within their error of each other share one. `damping`
    is None where the score is CausalRank's eigenvector. `error` estimates that of a log-score; in an
    approximate ranking it is measured against exact rows, as docs/scale.md describes.
    """

    model: "Model"
    agents: Labels
    belief: Floats
    scores: Floats
    log_scores: Floats
    air: Floats
    log_air: Floats
    ranks: Integers
    damping: float | None
    exact: bool
    error: float

    @property
    def effective_agents(self) -> float:
        """1 / Σ scores²: about how many agents the score is spread over."""
        return float(1 / np.square(self.scores).sum())

    def top(self, n: int = 10) -> "pd.DataFrame":
        """The first `n` agents, with their scores and AIR."""
        import pandas as pd

        best = self._order[: checks.integer(n, "n")]
        columns = {"rank": self.ranks, "score": self.scores, "log_score": self.log_scores}
        columns |= {"air": self.air, "log_air": self.log_air}
        return pd.DataFrame({name: x[best] for name, x in columns.items()}, label_index(self.agents[best]))

    def to_frame(self) -> "pd.DataFrame":
        """Everyone, best first, beside centralities. `in_degree` counts the agents who hear each one."""
        return self.top(len(self.agents)).assign(
            **{name: x[self._order] for name, x in self._centralities.items()}
        )

    @cached_property
    def _order(self) -> Integers:
        return np.argsort(self.ranks, kind="stable")

    @cached_property
    def _centralities(self) -> dict[str, Any]:
        network = self.model.network
        columns = {
            "in_degree": centrality.followers(network.listening),
            "pagerank": centrality.pagerank(network.listening),
        }
        with suppress(InputError, TooLargeError):  # it is not unique, or is out of reach
            columns["perron"] = network.perron()
        return columns

    def _preview(self) -> "pd.DataFrame":
        return self.top(PREVIEW_ROWS)

    def summary(self) -> str:
        size = len(self.agents)
        score = "CausalRank" if self.damping is None else f"the damped score (damping {self.damping:g})"
        how = (
            (
                "exact"
                if self.error < 1e-6
                else f"exact to within {self.error:.1g}, as parts are barely joined"
            )
            if self.exact
            else f"approximate, with a measured error of {self.error:.1g} in scores or places"
        )
        if self.log_air.max() == -np.inf:
            heard = self.model._engine.dynamics.attention.any()
            reason = (
                "all who are heard already hold that belief" if heard else "nobody listens to anyone else"
            )
            finding = f"All tie, because every effect is 0: {reason}."
        else:
            finding = f"The score is spread over about {self.effective_agents:,.1f} agents."
        return (
            f"{size:,} agents ranked by {score}, each pinned in turn to {belief_text(self.belief)}; {how}.\n"
            f"Model: {self.model.describe()}.\n{finding}"
        )


def rank(
    model: "Model",
    belief: Floats,
    damping: float | None,
    method: str,
    tolerance: float | None,
    threads: int | None,
    progress: bool | None,
    executor: Any,
) -> Ranking:
    engine, size, dose = model._engine, len(model.network), model._dose(belief)
    damping = None if damping is None else checks.number(damping, "damping", "[0, 1)")
    tolerance = None if tolerance is None else checks.number(tolerance, "tolerance", "(0, 1)")
    exact = None
    if checks.choice(method, "method", ("auto", "exact", "approximate")) == "exact":
        exact = engine.exact(np.inf, threads, progress)
    elif method == "auto" and size * np.count_nonzero(engine.dynamics.attention) <= MOST_PAIRS:
        exact = engine.exact_within(LARGE_CORE, threads, progress)

    if exact is None:
        found = approximate.rank(engine, dose, damping, tolerance, threads, progress)
    else:
        pinning = Pinning(exact, dose)
        with sharing(pinning, executor) as executor:
            found = scores(pinning, damping, threads, progress, executor)
    order = (-found.log_scores).argsort()
    log_scores, ranks = fixed_point.tie(found.log_scores, order, found.error if exact else 1e-12)
    log_air = found.log_totals - math.log(max(size - 1, 1))
    arrays = (np.exp(log_scores), log_scores, np.exp(log_air), log_air, ranks)
    return Ranking(
        model, model.network.agents, belief, *arrays, found.damping, exact is not None, found.error
    )
