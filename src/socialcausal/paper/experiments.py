"""The numbers behind Figs. 8 to 12, as tables."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csgraph
from scipy.special import expit

import socialcausal as sc
from socialcausal._base.types import Floats, Seed

DELTA = 0.1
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


def rerun(rng: Seed, **running: Any) -> Section8:
    """`running` holds `threads=` and `progress=`."""
    net, running = sc.examples.network(), running | {"rng": np.random.default_rng(rng)}
    nbsl = sc.Model(net, sc.examples.informativeness(), delta=0)
    family = sc.Gaussian(sc.examples.means())
    simulated = [1 - _mean_belief(net, family, 0, source, running) for source in net.agents]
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
        _estimation_error(net, family, running),
        _belief_correlation(net, running),
        _causal_effects(net, running),
    )


def _mean_belief(net: sc.Network, family: sc.Gaussian, delta: float, source: Any, running: Any) -> Floats:
    """(16) of the simulated mean log-ratios, with `source`, unless it is None, pinned to be undecided."""
    pinned = None if source is None else {source: [0.5, 0.5]}
    run = sc.simulate(net, family, delta=delta, pinned=pinned, record="moments", **LONG_RUN, **running)
    assert run.moments is not None
    return expit(run.moments.mean.mean(axis=0)[:, 0])


def _reach(net: sc.Network) -> pd.DataFrame:
    hops = csgraph.shortest_path(net.listening, unweighted=True, indices=net.positions(LISTENER)[0])
    models = (sc.Model(net, sc.examples.informativeness(), delta) for delta in FORGETTING)
    effects = np.array([model.influence(targets=[LISTENER]).matrix[:, 0] for model in models])
    means = {f"{n} hop{'s' * (n > 1)}": effects[:, hops == n].mean(axis=1) for n in (1, 2, 3)}
    return pd.DataFrame(means, pd.Index(FORGETTING, name="δ"))


def _estimation_error(net: sc.Network, family: sc.Gaussian, running: Any) -> pd.DataFrame:
    true = sc.Model(net, family.informativeness(), DELTA).influence().matrix

    def errors() -> list[Any]:
        logs = sc.simulate(net, family, SAMPLE_SIZES[-1] + 1, delta=DELTA, **running).log_shared
        estimates = (sc.gcl(net, log_shared=logs[: size + 1], delta=DELTA, truth=0) for size in SAMPLE_SIZES)
        return [np.linalg.norm(estimate.model.influence().matrix - true) for estimate in estimates]

    mean = np.mean([errors() for _ in range(MONTE_CARLO_RUNS)], axis=0)
    return pd.DataFrame({"error": mean}, pd.Index(SAMPLE_SIZES, name="time samples M"))


def _tied(net: sc.Network, pair: tuple[int, int], correlation: float) -> sc.Gaussian:
    matrix, places = np.eye(len(net)), net.positions(list(pair))
    matrix[places, places[::-1]] = correlation
    return sc.Gaussian(sc.examples.means(), correlation=matrix)


def _by_correlation(columns: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(columns, pd.Index(CORRELATIONS, name="correlation of the observations"))


def _belief_correlation(net: sc.Network, running: Any) -> pd.DataFrame:
    def measured(pair: tuple[int, int], correlation: float) -> float:
        family = _tied(net, pair, correlation)
        run = sc.simulate(net, family, delta=DELTA, agents=list(pair), every=5, **LONG_RUN, **running)
        return pd.DataFrame(run.beliefs[..., 0].reshape(-1, 2)).corr().iloc[0, 1]

    return _by_correlation(
        {
            "agents {} and {}".format(*pair): [measured(pair, x) for x in CORRELATIONS]
            for pair in (PAIR, PAPERS_PAIR)
        }
    )


def _causal_effects(net: sc.Network, running: Any) -> pd.DataFrame:
    """Measured by pinning in simulation, since the closed form has no correlation in it to vary."""
    families = [_tied(net, PAIR, correlation) for correlation in CORRELATIONS]
    idle = np.array([_mean_belief(net, family, DELTA, None, running) for family in families])
    model = sc.Model(net, sc.examples.informativeness(), DELTA)
    columns: dict[str, Any] = {}
    for source, target in (PAIR, PAIR[::-1]):
        pinned = np.array([_mean_belief(net, family, DELTA, source, running) for family in families])
        columns[f"{source} → {target}, simulated"] = (idle - pinned)[:, net.positions(target)[0]]
        columns[f"{source} → {target}, closed form"] = model.influence([source], [target]).matrix.item()
    return _by_correlation(columns)
