"""Exposure: who moves one agent most, and which agents are easiest to move."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socialcausal._base.compute import Compute
from socialcausal._base.result import PerAgentResult, result_class
from socialcausal._base.types import Executor, Floats, Label, Labels
from socialcausal._base.wording import counted, number, some_labels
from socialcausal._effects.all_pairs import log_column_sums
from socialcausal._effects.approximate import sweeps
from socialcausal._effects.approximate.pairs import pairs_of
from socialcausal._effects.factorized import FactorizedSolver
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._effects.link import LOG, VALUE
from socialcausal._linalg.logspace import softmax
from socialcausal.model.groups import checked_belief, one_agent
from socialcausal.model.results import Estimated
from socialcausal.model.solving import DIAGONAL_SHARE, exact_or_approximate, moving_pairs

if TYPE_CHECKING:
    from socialcausal.model.base import NetworkModel


@result_class
class Movers(Estimated, PerAgentResult):
    """The effects on one agent, from `Model.exposure`. Its table has the strongest first.

    Attributes
    ----------
    model : Model or FriedkinJohnsen
    agent : label
        The agent who is moved.
    agents : ndarray
        The labels of all the others.
    belief : ndarray
        What each was pinned to.
    effect, log_effect : ndarray
        The effect of each, and the log of its size.
    share : ndarray
        Each one's part of Σ ``|effect|``.
    error : float or None
        If approximate, the mean error in the log of an effect, measured on a sample. Otherwise None.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
    >>> model.exposure(1).share.round(2)
    array([0.37, 0.3 , 0.33])
    """

    agent: Label
    agents: Labels
    effect: Floats
    log_effect: Floats
    share: Floats

    def _columns(self) -> dict[str, NDArray[np.generic]]:
        return {"effect": self.effect, "log_effect": self.log_effect, "share": self.share}

    def finding(self) -> str:
        link, most = self.model.link, "Nobody moves it."
        if count := np.count_nonzero(self.log_effect > -np.inf):
            best = self.log_effect.argmax()
            who, share = some_labels(self.agents[[best]]), self.share[best]
            most = f"{counted(count)} can move it, and {who} most, with {share:.1%} of the total."
        return (
            f"The fall in the {link.noun} of {some_labels([self.agent])}, as each other agent in turn is "
            f"pinned to {link.describe(self.belief)}. {most}{self._error_text}"
        )


@result_class
class Susceptibility(Estimated, PerAgentResult):
    """How easily each agent is moved, from `Model.susceptibility`. Its table has the easiest first.

    Attributes
    ----------
    model : Model or FriedkinJohnsen
    agents : ndarray
        The labels.
    belief : ndarray
        What each source was pinned to.
    exposure, log_exposure : ndarray
        For each agent k, the mean of ``|C(m→k)|`` over the other agents m; and its log.
    error : float or None
        If approximate, the mean error in the log of that mean, measured on a sample. Otherwise None.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
    >>> model.susceptibility().exposure.round(3)
    array([0.426, 0.426, 0.426, 0.426])
    """

    agents: Labels
    exposure: Floats
    log_exposure: Floats

    def _columns(self) -> dict[str, NDArray[np.generic]]:
        return {"exposure": self.exposure, "log_exposure": self.log_exposure}

    def finding(self) -> str:
        best, unmoved = self.log_exposure.argmax(), np.count_nonzero(self.log_exposure == -np.inf)
        link, easiest = self.model.link, "Nobody can be moved."
        if unmoved < len(self.agents):
            size = number(self.exposure[best], self.log_exposure[best])
            easiest = f"Easiest to move is {some_labels(self.agents[[best]])}, by {size}."
            easiest += f" Nobody moves {counted(unmoved)}." if unmoved else ""
        return (
            f"How far the {link.noun} of each of {counted(len(self.agents))} moves, on average, as each "
            f"other in turn is pinned to {link.describe(self.belief)}. {easiest}{self._error_text}"
        )


def exposure(
    self: "NetworkModel",
    agent: Label,
    belief: ArrayLike | None = None,
    *,
    method: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
) -> Movers:
    """Find who moves one agent most: the effect on it of each other agent, pinned in turn.

    Parameters
    ----------
    agent : label
        The agent to watch.
    belief : array_like, optional
        What a source is pinned to: a probability for each hypothesis. By default, uniform.
    method : {"auto", "exact", "approximate"}, default "auto"
        Whether to factorize, or to iterate and estimate. "auto" factorizes where that is quick.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    Movers
        That agent's column of the matrix of `influence`.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
    >>> model.exposure(1).top(2).index.tolist()
    [0, 3]
    """
    compute, agents = Compute.checked(threads, progress), self.network.agents
    held, target = checked_belief(self.link, belief), one_agent(self.network, agent)
    dose, sources = self.link.states(held), np.delete(np.arange(len(agents)), target)

    def exact(solver: FactorizedSolver) -> tuple[list[Floats], float | None]:
        return [solver.effects(sources, target, dose, form, compute) for form in (VALUE, LOG)], None

    def approximate(solver: IterativeSolver) -> tuple[list[Floats], float | None]:
        found = sweeps.EffectsOnTargets(pairs_of(solver, dose, compute), sources, target, compute)
        return [found.matrix(form) for form in (VALUE, LOG)], found.error

    pairs = DIAGONAL_SHARE * moving_pairs(self.system)
    columns, error = exact_or_approximate(self.system, method, exact, approximate, compute, pairs)
    effect, logs = (column[:, 0] for column in columns)
    return Movers(
        model=self, agent=agents[target].item(), agents=np.delete(agents, target), belief=held,
        effect=effect, log_effect=logs, share=softmax(logs), error=error,
    )  # fmt: skip


def susceptibility(
    self: "NetworkModel",
    belief: ArrayLike | None = None,
    *,
    method: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Susceptibility:
    """Find who is easiest to move: the mean ``|C|`` on each agent from the others, without holding all pairs.

    Parameters
    ----------
    belief : array_like, optional
        What a source is pinned to: a probability for each hypothesis. By default, uniform.
    method : {"auto", "exact", "approximate"}, default "auto"
        Whether to factorize, or to iterate and estimate. "auto" factorizes where that is quick.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Where to run blocks of sources. By default, on local threads.

    Returns
    -------
    Susceptibility
        That mean for each agent. It is 0 for one who hears nobody.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.examples.network(), sc.examples.informativeness(), delta=0.1)
    >>> model.susceptibility().top(1).index.tolist()
    [6]
    """
    compute, agents = Compute.checked(threads, progress, executor), self.network.agents
    held = checked_belief(self.link, belief)
    dose = self.link.states(held)
    sums, error = exact_or_approximate(
        self.system,
        method,
        lambda solver: (log_column_sums(solver.rows(dose), compute), None),
        lambda solver: sweeps.log_column_sums(pairs_of(solver, dose, compute), compute),
        compute,
        moving_pairs(self.system),
    )
    logs = sums - np.log(max(len(agents) - 1, 1))
    return Susceptibility(
        model=self, agents=agents, belief=held, exposure=np.exp(logs), log_exposure=logs,
        error=error,
    )  # fmt: skip
