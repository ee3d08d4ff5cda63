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
from socialcausal._effects.dynamics import Dynamics
from socialcausal._effects.link import EXTREME_STATE
from socialcausal._effects.solver import LARGEST_COMPONENT, Workload, choose_solver
from socialcausal._linalg.stationary import pagerank
from socialcausal._ranking import score_agents
from socialcausal._ranking.approximate.verification import LEADERS
from socialcausal._ranking.harmonic import harmonic, harmonic_scores
from socialcausal._ranking.scores import DAMPED, DEFAULT_DAMPING, DEFAULT_TOLERANCE
from socialcausal.errors import ConvergenceError, InputError, TooLargeError, argument
from socialcausal.model.arguments import approximation_method
from socialcausal.model.attributes import given_graph
from socialcausal.model.groups import checked_belief, refuse_belief_for_harmonic
from socialcausal.model.results import PinnedResult
from socialcausal.network.centrality import followers

if TYPE_CHECKING:
    from socialcausal.model.base import NetworkModel

FIRST_FEW, NEAR_TIE = 10, 0.01
SCORES = ("harmonic", "causalrank", "damped")


@result_class
class Ranking(PinnedResult, PerAgentResult):
    """The ranking from `Model.rank`. Arrays are in the order of `agents`.

    Its table has everyone, best first, beside `in_degree` (how many hear the agent), `pagerank`, and `perron`
    where that is unique. `top` leaves out those three.

    Attributes
    ----------
    model : Model
    agents : ndarray
        The labels.
    score : {"harmonic", "causalrank", "damped"}
        What the agents are ranked by.
    belief : ndarray
        What each agent was pinned to. Harmonic influence does not depend on it.
    scores, log_scores : ndarray
        The scores, which sum to 1, and their logs, which still order the agents where they underflow.
    air, log_air : ndarray
        The average influence: the mean ``|C|`` on the other agents, or the harmonic influence if that is the
        score.
    ranks : ndarray of int
        From 1. Scores within their error of each other share a rank.
    damping : float or None
        That of the damped score, and otherwise None.
    exact : bool
        False for an approximate ranking.
    error : float
        An estimate of the error of a log-score. If approximate, it is measured against exact rows.
    fell_back : bool
        True if no score was named, and the damped one stands in for a CausalRank that the network does not
        have or that did not settle.
    leaders_sure : bool
        False if an approximate ranking left the first 100 in doubt, as where very many agents all but tie.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.examples.network(), sc.examples.informativeness(), delta=0.1)
    >>> ranking = model.rank()
    >>> ranking.agents[ranking.ranks == 1]
    array([11])
    """

    agents: Labels
    score: str
    scores: Floats
    log_scores: Floats
    air: Floats
    log_air: Floats
    ranks: Integers
    damping: float | None
    exact: bool
    error: float
    fell_back: bool
    leaders_sure: bool

    @property
    def effective_agents(self) -> float:
        """1 / Σ scores²: about how many agents the score is spread over."""
        return float(1 / np.square(self.scores).sum())

    @property
    def harmonic(self) -> Floats | None:
        """How far the others move on average for each unit that an agent is moved, if that is the score."""
        return self.air if self.score == "harmonic" else None

    def _columns(self) -> dict[str, NDArray[np.generic]]:
        scores = {"score": self.scores, "log_score": self.log_scores}
        harmonic = {} if self.harmonic is None else {"harmonic": self.harmonic}
        return {"rank": self.ranks, **scores, **harmonic, "air": self.air, "log_air": self.log_air}

    @cached_property
    def _order(self) -> Integers:
        return np.argsort(self.ranks, kind="stable")

    def to_frame(self) -> "pd.DataFrame":
        centralities = {name: x[self._order] for name, x in self._centralities.items()}
        return self._attributed(self._rows(len(self.agents)).assign(**centralities))

    @cached_property
    def _centralities(self) -> dict[str, NDArray[Any]]:
        network = given_graph(self.model)
        columns = {
            "in_degree": followers(network.listening),
            "pagerank": pagerank(network.listening, Compute()),
        }
        with suppress(InputError, TooLargeError, ConvergenceError):  # it is not unique, or is out of reach
            return columns | {"perron": network.perron()}
        return columns

    def finding(self) -> str:
        how = (
            "exact" if self.error < 1e-6 else f"exact to within {self.error:.1g}, as parts are barely joined"
        )
        if not self.exact:
            how = f"approximate, with a measured error of {self.error:.1g} in scores or places"
        spread = f"The score is spread over about {self.effective_agents:,.1f} agents."
        dynamics = self.model.system.dynamics
        if self.log_air.max() == -np.inf:
            reason = "nobody listens to anyone else"
            if dynamics.out_weights.any():
                reason = f"all who are heard already hold that {self.model.link.pin_name}"
            spread = f"All tie, because every effect is 0: {reason}."
        elif self.score == "harmonic" and dynamics.unanimous:
            spread = "All tie at 1: as nobody forgets or holds back, everyone ends up following any agent."
        score = "harmonic influence, which is how far the others move for each unit that an agent is moved"
        if self.score != "harmonic":
            name = "CausalRank" if self.damping is None else f"the damped score (damping {self.damping:g})"
            score = f"{name}, each pinned in turn to {self.model.link.describe(self.belief)}"
        lines = [f"{len(self.agents):,} agents ranked by {score}; {how}.", spread]
        return "\n".join(lines + (self._cautions() if self.log_air.max() > -np.inf else []))

    def _cautions(self) -> list[str]:
        """What a reader should know before trusting the leaders."""
        first, cautions = self._order[:FIRST_FEW], []
        if self.fell_back:
            reason = "did not settle on this network"
            if not self.model.system.dynamics.is_strongly_connected:
                reason = "needs a strongly connected network"
            cautions.append(
                f"CausalRank {reason}. The leaders depend on the score: its own can be quite different."
            )
        elif self.score == "causalrank" and len(self.agents) > FIRST_FEW:
            bar = np.partition(self.log_air, -FIRST_FEW)[-FIRST_FEW]
            if (kept := int((self.log_air[first] >= bar - NEAR_TIE).sum())) <= FIRST_FEW / 2:
                cautions.append(
                    f"The leaders depend on the score: {kept or 'none'} of the first {FIRST_FEW} would be "
                    f"among the first {FIRST_FEW} by average influence (air)."
                )
        if not self.leaders_sure:
            cautions.append(f"Too many agents are too close to each other to be sure of the first {LEADERS}.")
        return cautions


def rank(
    self: "NetworkModel",
    belief: ArrayLike | None = None,
    damping: float | None = None,
    method: str = "auto",
    *,
    score: str | None = None,
    tolerance: float | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Ranking:
    """Rank the agents by their influence on the others.

    CausalRank is the Perron vector of ``|C|`` without its diagonal. It is unique only on a strongly connected
    network. The damped score, the Katz centrality of ``|C|``, serves on any. Both weigh influential targets
    more. Harmonic influence is how far the others' shared states move, on average, for each unit that an
    agent's is moved. It depends on the network and `delta` alone, and is 1 for everyone if `delta` is 0.
    If every effect is 0, all tie.

    Parameters
    ----------
    belief : array_like, optional
        What a source is pinned to: a probability for each hypothesis. By default, uniform.
    damping : float in [0, 1), optional
        Use the damped score. By default, CausalRank where there is one and it settles, and otherwise a
        damping of 0.5.
    method : {"auto", "exact", "approximate"}, default "auto"
        "auto" is exact where that should take under ten seconds, and tries the other method if one fails.
    score : {"harmonic", "causalrank", "damped"}, optional
        What to rank by. By default, the model's `default_score` if it has one and neither `belief` nor
        `damping` is given, and otherwise as `damping` says.
    tolerance : float, optional
        The mean error allowed to an approximate ranking. By default, 0.01. Leaders whose order is
        in doubt get their exact values.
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
    InputError
        If CausalRank is asked for by name, and the network has none.
    ConvergenceError
        If an approximate ranking cannot be shown to meet its tolerance, or CausalRank, asked for by name,
        does not settle.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    Algorithm 1, and equation (121) for the average influence.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.examples.network(), sc.examples.informativeness(), delta=0.1)
    >>> model.rank().top(3).index.tolist()
    [11, 1, 2]
    """
    compute = Compute.checked(threads, progress, executor)
    return ranking_of(self, belief, damping, method, tolerance, compute, score=score)


def ranking_of(
    model: "NetworkModel",
    belief: ArrayLike | None,
    damping: float | None,
    method: str,
    tolerance: float | None,
    compute: Compute,
    rough: bool = False,
    score: str | None = None,
) -> Ranking:
    """With `rough`, "auto" approximates on smaller networks too, where it can."""
    held, system = checked_belief(model.link, belief), model.system
    damping = None if damping is None else checks.number(damping, "damping", "[0, 1)")
    tolerance = DEFAULT_TOLERANCE if tolerance is None else checks.number(tolerance, "tolerance", "(0, 1)")
    method, score = approximation_method(method), _checked_score(model, score, belief, damping)
    dynamics, dose = system.dynamics, model.link.states(held)
    pairs = dynamics.size * int(np.count_nonzero(dynamics.out_weights))
    work = Workload(math.inf, pairs, rough=rough, extreme=np.abs(dose).max() > EXTREME_STATE / 2)
    solved = partial(choose_solver, system, method, work, compute)
    if score == "harmonic" and dynamics.unanimous:
        system.require_steady_state(compute)
        found = harmonic_scores(np.full(dynamics.size, dynamics.size - 1.0), 0.0, exact=True)
    elif score == "harmonic":
        found = solved(partial(harmonic, tolerance=tolerance, compute=compute))
    else:
        if score == "causalrank":
            _require_strong_connection(dynamics)
        elif damping is None and (score == "damped" or not dynamics.is_strongly_connected):
            damping = DEFAULT_DAMPING
        found = solved(lambda solver: score_agents(solver, dose, damping, score is None, tolerance, compute))
    fell_back = score is None and found.damping is not None
    score = score or ("damped" if fell_back else "causalrank")
    log_scores, ranks = found.ranked()
    log_air = found.log_totals - math.log(max(len(ranks) - 1, 1))
    return Ranking(
        model=model, agents=model.network.agents, score=score, belief=held, ranks=ranks,
        scores=np.exp(log_scores), log_scores=log_scores, air=np.exp(log_air), log_air=log_air,
        damping=found.damping, exact=found.exact, error=found.error, fell_back=fell_back,
        leaders_sure=found.sure,
    )  # fmt: skip


def _checked_score(
    model: "NetworkModel", score: str | None, belief: ArrayLike | None, damping: float | None
) -> str | None:
    """The score's name, or None for CausalRank where there is one and otherwise the damped score."""
    if score is None:
        if damping is not None:
            return "damped"
        return model.default_score if belief is None else None
    if checks.choice(score, "score", SCORES) != "damped" and damping is not None:
        raise InputError(argument("damping"), f" belongs to the damped score, not to {score!r}; leave it out")
    if score == "harmonic":
        refuse_belief_for_harmonic(model.link, belief)
    return score


def _require_strong_connection(dynamics: Dynamics) -> None:
    if dynamics.is_strongly_connected:
        return
    parts = dynamics.components.max() + 1
    cause = f"CausalRank needs a strongly connected network, but this one has {parts:,} strong components"
    # Agents who hear nobody, with a delta of 1, split even the network's largest component.
    cut = (", or ", LARGEST_COMPONENT) if dynamics.active_transition is dynamics.transition else ()
    raise InputError(cause, "; use ", DAMPED, *cut)
