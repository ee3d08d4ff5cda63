"""Arguments that mean the same to the model, the simulations and the estimators."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np

from socialcausal._base import checks
from socialcausal._base.labels import Labelled, label_array
from socialcausal._base.types import Agents, Floats, Integers, PerAgent
from socialcausal._base.wording import some_labels
from socialcausal._linalg.logspace import log_ratios, rebased
from socialcausal.errors import InputError, argument
from socialcausal.network.network import Network


class FinishedRun(Protocol):
    """A `Run`, to start from where it ended."""

    @property
    def final_log_ratios(self) -> Floats: ...


InitialBeliefs: TypeAlias = PerAgent | FinishedRun | None


def solve_method(method: str) -> str:
    return checks.choice(method, "method", ("auto", "exact", "iterative"))


def approximation_method(method: str) -> str:
    """That of a question whose iterative answer is approximate, by the name that the solvers know."""
    checks.choice(method, "method", ("auto", "exact", "approximate"))
    return "iterative" if method == "approximate" else method


def is_keyed(values: object) -> bool:
    """Whether `values` carry labels, as a mapping or a pandas object does."""
    return isinstance(values, Mapping) or hasattr(values, "iloc")


def distinct(net: Labelled, labels: Agents, name: str) -> Integers:
    """The positions of at least one agent, none of them named twice."""
    places = net.positions(labels, name).astype(np.int64, copy=False)
    if not len(places):
        raise InputError(argument(name), " names no agent; give at least one label")
    if len(set(places.tolist())) < len(places):
        repeated = net.agents[np.flatnonzero(np.bincount(places) > 1)]
        raise InputError(argument(name), f" names {some_labels(repeated)} more than once; keep one")
    return places


def labelled_step(owner: Labelled, step: Any, name: str) -> Floats:
    """One step keyed by label, as (K, H) in the order of `owner.agents`. An agent left out has NaN."""
    labels, values = (step, list(step.values())) if isinstance(step, Mapping) else (step.index, step)
    if not len(labels):
        raise InputError(f"a step of {name} names no agent; give it at least one row")
    if (given := checks.floats(values, name)).ndim != 2:
        raise InputError(f"a step of {name} needs a row for each agent, and a column for each hypothesis")
    rows = np.full((len(owner.agents), given.shape[1]), np.nan)
    rows[distinct(owner, label_array(labels), f"a step of {name}")] = given
    return rows


def one_each(net: Network, values: Any, name: str, default: float | None = None) -> Floats:
    """One number for each agent, as a new array. A table of one column serves too."""
    given = net.per_agent(values, name, default)
    if given.shape[1:] not in ((), (1,)):
        raise InputError(
            argument(name), f" must be a number, or one for each agent, not of shape {given.shape}"
        )
    return given.ravel()


def forgetting(net: Network, delta: PerAgent, shared: bool, name: str = "delta") -> Floats:
    """Each agent's δ. It may be 1 only where results are read off the `shared` belief."""
    interval = "[0, 1]" if shared else "[0, 1)"
    if np.isscalar(delta) or delta is None:
        return np.full(len(net), checks.number(delta, name, interval))
    deltas = one_each(net, delta, name)
    for extreme in (deltas.min(), deltas.max()):
        checks.number(extreme, name, interval)
    return deltas


def initial_ratios(net: Network, initial: Any, hypotheses: int, reference: int) -> Floats:
    """The first log-ratios, (replicates or 1, K, H − 1), from beliefs or from the end of a `Run`."""
    shape = (len(net), hypotheses - 1)
    if initial is None:
        return np.zeros((1, *shape))
    if hasattr(initial, "final_log_ratios"):
        if initial.hypotheses != hypotheses:
            raise InputError(
                argument("initial"), f" is a run of {initial.hypotheses} hypotheses, not of {hypotheses}"
            )
        ratios = rebased(initial.final_log_ratios, initial.truth, reference)
        if initial.network is not net:
            ratios = ratios.take(initial.network.positions(net.agents, "initial"), axis=-2)
        return ratios.reshape(-1, *shape)
    given = checks.floats(list(initial.values()) if isinstance(initial, Mapping) else initial, "initial")
    if is_keyed(initial) and len(given) and given.shape[1:] != (hypotheses,):
        raise InputError(
            argument("initial"), f" must give each agent that it names a list of {hypotheses} probabilities"
        )
    if is_keyed(initial) or given.ndim > 1:
        initial = net.per_agent(initial, "initial", default=np.full(hypotheses, 1 / hypotheses))
    beliefs = checks.probabilities(initial, "initial", hypotheses)
    if beliefs.ndim > 2:
        raise InputError(
            argument("initial"), f" must be one belief, or one for each agent, not shape {beliefs.shape}"
        )
    return np.broadcast_to(log_ratios(np.log(beliefs), reference), (1, *shape))
