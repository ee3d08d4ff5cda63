"""The numbers behind Figs. 8 to 12, as tables."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csgraph
from scipy.special import expit

from socialcausal import examples
from socialcausal._base.compute import SERIAL, Compute
from socialcausal._base.types import Floats, Label, Seed
from socialcausal.estimation.gcl import gcl
from socialcausal.model.model import Model
from socialcausal.network.network import Network
from socialcausal.simulation import Gaussian, Run, simulate

SETUP = "the agents of the paper's Table 1, on a graph of our own, so numbers differ from the paper's"
ASL_DELTA = 0.1
LISTENER = 4
FORGETTING = 0.9 * np.linspace(0, 1, 41) ** 2  # closer together where the curves turn
SAMPLE_SIZES = (30, 100, 300, 1000, 3000, 10_000, 30_000)
MONTE_CARLO_RUNS = 10
CORRELATIONS = np.linspace(-0.9, 0.9, 7)
# The paper ties agent 6 to agent 11, but Table 1 makes 6 ignore its observations, so that changes nothing.
PAIR, PAPERS_PAIR = (4, 11), (6, 11)
LONG_RUN: dict[str, Any] = {"steps": 51_000, "burn_in": 1000, "replicates": 8}


class Section8(NamedTuple):
    influence: pd.DataFrame
    simulated_influence: pd.DataFrame
    combination: pd.DataFrame
    rankings: pd.DataFrame
    reach: pd.DataFrame
    estimation: pd.DataFrame
    correlation: pd.DataFrame
    causation: pd.DataFrame


def rerun(rng: Seed, compute: Compute = SERIAL) -> Section8:
    net = examples.network()
    run = partial(simulate, net, rng=np.random.default_rng(rng), **compute.options)
    nbsl = Model(net, examples.informativeness(), delta=0)
    family = Gaussian(examples.means())
    simulated = [1 - _mean_belief(run, family, 0, source) for source in net.agents]
    agents = pd.Index(net.agents, name="agent")
    influence, simulated_influence, combination = (
        pd.DataFrame(matrix, agents, agents)
        for matrix in (nbsl.influence().matrix, simulated, net.matrix.toarray())
    )
    ranking = nbsl.rank()
    scores = {
        "CausalRank": ranking.scores,
        "AIR": ranking.air / ranking.air.sum(),
        "centrality": net.perron(),
    }
    return Section8(
        influence,
        simulated_influence,
        combination,
        pd.DataFrame(scores, agents),
        _reach(net),
        _estimation_error(net, family, run),
        _belief_correlation(net, run),
        _causal_effects(net, run),
    )


def _mean_belief(run: Callable[..., Run], family: Gaussian, delta: float, source: Label) -> Floats:
    """The belief at the simulated mean log-ratios, with any `source` pinned to be undecided."""
    pinned = None if source is None else {source: [0.5, 0.5]}
    moments = run(family, delta=delta, pinned=pinned, record="moments", **LONG_RUN).moments
    assert moments is not None
    return expit(moments.mean.mean(axis=0)[:, 0])


def _reach(net: Network) -> pd.DataFrame:
    hops = csgraph.shortest_path(net.listening, unweighted=True, indices=net.positions(LISTENER)[0])
    models = (Model(net, examples.informativeness(), delta) for delta in FORGETTING)
    effects = np.array([model.influence(targets=[LISTENER]).matrix[:, 0] for model in models])
    means = {f"{n} hop{'s' * (n > 1)}": effects[:, hops == n].mean(axis=1) for n in (1, 2, 3)}
    return pd.DataFrame(means, pd.Index(FORGETTING, name="delta"))


def _estimation_error(net: Network, family: Gaussian, run: Callable[..., Run]) -> pd.DataFrame:
    true = Model(net, family.informativeness(), ASL_DELTA).influence().matrix

    def errors() -> list[Any]:
        logs = run(family, SAMPLE_SIZES[-1] + 1, delta=ASL_DELTA).log_shared
        estimates = (gcl(net, log_shared=logs[: size + 1], delta=ASL_DELTA, truth=0) for size in SAMPLE_SIZES)
        return [np.linalg.norm(estimate.model.influence().matrix - true) for estimate in estimates]

    mean = np.mean([errors() for _ in range(MONTE_CARLO_RUNS)], axis=0)
    return pd.DataFrame({"error": mean}, pd.Index(SAMPLE_SIZES, name="time samples M"))


def _tied(net: Network, pair: tuple[int, int], correlation: float) -> Gaussian:
    matrix, places = np.eye(len(net)), net.positions(list(pair))
    matrix[places, places[::-1]] = correlation
    return Gaussian(examples.means(), correlation=matrix)


def _by_correlation(columns: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(columns, pd.Index(CORRELATIONS, name="correlation of the observations"))


def _belief_correlation(net: Network, run: Callable[..., Run]) -> pd.DataFrame:
    def measured(pair: tuple[int, int], correlation: float) -> float:
        found = run(_tied(net, pair, correlation), delta=ASL_DELTA, agents=list(pair), every=5, **LONG_RUN)
        return pd.DataFrame(found.beliefs[..., 0].reshape(-1, 2)).corr().iloc[0, 1]

    pairs = {"agents {} and {}".format(*pair): pair for pair in (PAIR, PAPERS_PAIR)}
    return _by_correlation({name: [measured(pair, x) for x in CORRELATIONS] for name, pair in pairs.items()})


def _causal_effects(net: Network, run: Callable[..., Run]) -> pd.DataFrame:
    """Measured by pinning in simulation, since the closed form has no correlation in it to vary."""
    families = [_tied(net, PAIR, correlation) for correlation in CORRELATIONS]
    baseline = np.array([_mean_belief(run, family, ASL_DELTA, None) for family in families])
    model = Model(net, examples.informativeness(), ASL_DELTA)
    columns: dict[str, Any] = {}
    for source, target in (PAIR, PAIR[::-1]):
        pinned = np.array([_mean_belief(run, family, ASL_DELTA, source) for family in families])
        columns[f"{source} -> {target}, simulated"] = (baseline - pinned)[:, net.positions(target)[0]]
        columns[f"{source} -> {target}, closed form"] = model.influence([source], [target]).matrix.item()
    return _by_correlation(columns)
