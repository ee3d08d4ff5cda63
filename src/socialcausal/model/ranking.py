"""Ranking agents by their influence on the rest."""

import math
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.lazy import pd
from socialcausal._base.result import PerAgentResult, result_class
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Executor, Floats, Integers, Labels
from socialcausal._effects.link import EXTREME_STATE
from socialcausal._effects.solver import Workload, choose_solver
from socialcausal._linalg.stationary import pagerank
from socialcausal._ranking import score_agents
from socialcausal.errors import ConvergenceError, InputError, TooLargeError
from socialcausal.model.groups import checked_belief
from socialcausal.model.results import ModelResult
from socialcausal.network.centrality import followers

if TYPE_CHECKING:
    from socialcausal.model.model import Model


@result_class
class Ranking(ModelResult, PerAgentResult):
    """The ranking from `Model.rank`. Arrays are in the order of `agents`.

    Its table has everyone, best first, beside `in_degree` (how many hear the agent), `pagerank`, and `perron`
    where that is unique. `top` leaves out those three.

    Attributes
    ----------
    model : Model
    agents : ndarray
        The labels.
    belief : ndarray
        What each agent was pinned to.
    scores, log_scores : ndarray
        The scores, which sum to 1, and their logs, which still order the agents where they underflow.
    air, log_air : ndarray
        The average influence: the mean |C| on the other agents.
    ranks : ndarray of int
        From 1. Scores within their error of each other share a rank.
    damping : float or None
        None where the score is CausalRank.
    exact : bool
        False for an approximate ranking.
    error : float
        An estimate of the error of a log-score. If approximate, it is measured against exact rows.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.examples.network(), sc.examples.informativeness(), delta=0.1)
    >>> ranking = model.rank()
    >>> ranking.agents[ranking.ranks == 1]
    array([11])
    """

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

    def _columns(self) -> dict[str, NDArray[np.generic]]:
        scores = {"score": self.scores, "log_score": self.log_scores}
        return {"rank": self.ranks, **scores, "air": self.air, "log_air": self.log_air}

    @cached_property
    def _order(self) -> Integers:
        return np.argsort(self.ranks, kind="stable")

    def to_frame(self) -> "pd.DataFrame":
        return super().to_frame().assign(**{name: x[self._order] for name, x in self._centralities.items()})

    @cached_property
    def _centralities(self) -> dict[str, NDArray[Any]]:
        network = self.model.network
        columns = {
            "in_degree": followers(network.listening),
            "pagerank": pagerank(network.listening, Compute()),
        }
        with suppress(InputError, TooLargeError, ConvergenceError):  # it is not unique, or is out of reach
            return columns | {"perron": network.perron()}
        return columns

    def finding(self) -> str:
        score = "CausalRank" if self.damping is None else f"the damped score (damping {self.damping:g})"
        how = (
            "exact" if self.error < 1e-6 else f"exact to within {self.error:.1g}, as parts are barely joined"
        )
        if not self.exact:
            how = f"approximate, with a measured error of {self.error:.1g} in scores or places"
        spread = f"The score is spread over about {self.effective_agents:,.1f} agents."
        if self.log_air.max() == -np.inf:
            linked = self.model.system.dynamics.out_weights.any()
            reason = (
                "all who are heard already hold that belief" if linked else "nobody listens to anyone else"
            )
            spread = f"All tie, because every effect is 0: {reason}."
        held = self.model.link.describe(self.belief)
        return (
            f"{len(self.agents):,} agents ranked by {score}, each pinned in turn to {held}; {how}.\n{spread}"
        )


def rank(
    self: "Model",
    belief: ArrayLike | None = None,
    damping: float | None = None,
    method: str = "auto",
    *,
    tolerance: float | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Ranking:
    """Rank the agents by their influence on the others, weighing influential targets more.

    CausalRank is the Perron vector of |C| without its diagonal. It is unique only on a strongly connected
    network. The damped score, the Katz centrality of |C|, serves on any. If every effect is 0, all tie.

    Parameters
    ----------
    belief : array_like, optional
        What a source is pinned to: a probability for each hypothesis. By default, uniform.
    damping : float in [0, 1), optional
        Use the damped score. By default, CausalRank where there is one, and otherwise a damping of 0.5.
    method : {"auto", "exact", "approximate"}, default "auto"
        "auto" is exact whenever that fits in memory and a few minutes.
    tolerance : float, optional
        The mean error allowed to an approximate ranking. By default, 0.001.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Where to run blocks of sources. By default, on local threads.

    Returns
    -------
    Ranking
        The scores and ranks, and each agent's average influence.

    Raises
    ------
    ConvergenceError
        If an approximate ranking cannot be shown to meet its tolerance.

    References
    ----------
    M. Kayaalp and A. H. Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    Algorithm 1, and equation (121) for the average influence.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.examples.network(), sc.examples.informativeness(), delta=0.1)
    >>> model.rank().top(3).index.tolist()
    [11, 1, 2]
    """
    return ranking_of(self, belief, damping, method, tolerance, Compute.checked(threads, progress, executor))


def ranking_of(
    model: "Model",
    belief: ArrayLike | None,
    damping: float | None,
    method: str,
    tolerance: float | None,
    compute: Compute,
    rough: bool = False,
) -> Ranking:
    """With `rough`, "auto" approximates on smaller networks too, where it can."""
    held, dynamics = checked_belief(model.link, belief), model.system.dynamics
    damping = None if damping is None else checks.number(damping, "damping", "[0, 1)")
    tolerance = None if tolerance is None else checks.number(tolerance, "tolerance", "(0, 1)")
    approximate = checks.choice(method, "method", ("auto", "exact", "approximate")) == "approximate"
    dose, pairs = model.link.states(held), dynamics.size * int(np.count_nonzero(dynamics.out_weights))
    work = Workload(math.inf, pairs, rough=rough and np.abs(dose).max() < EXTREME_STATE / 2)
    score = partial(score_agents, dose=dose, damping=damping, tolerance=tolerance, compute=compute)
    found = choose_solver(model.system, "iterative" if approximate else method, work, compute, score)
    (log_scores, ranks), log_air = found.ranked(), found.log_totals - math.log(max(dynamics.size - 1, 1))
    return Ranking(
        model=model, agents=model.network.agents, belief=held, ranks=ranks,
        scores=np.exp(log_scores), log_scores=log_scores, air=np.exp(log_air), log_air=log_air,
        damping=found.damping, exact=found.exact, error=found.error,
    )  # fmt: skip
