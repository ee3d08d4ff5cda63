"""Judging the network on posts that no fit has seen.

Time is cut where 60% and 80% of the posts have been made. Fits to the first part are compared on the second
to choose the shrinkage and the reading of silence. Fits to both are then scored on the third.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from socialcausal._base.progress import Progress
from socialcausal._base.types import Floats, Integers
from socialcausal.estimation import _imputation
from socialcausal.estimation._regression import Links, Predictor, Regression
from socialcausal.estimation._series import Series
from socialcausal.estimation.gcl import mean_innovation
from socialcausal.network import Network

NETWORK, OWN_PAST, CROWD = "network", "own past", "own past and crowd"
MOST_BATCHES = 30


@dataclass(frozen=True)
class Validation:
    settings: _imputation.Settings
    errors: dict[str, float]
    held_out: int
    p_value: float


def validate(
    net: Network, network: Regression, silence: str, threads: int | None, progress: Progress
) -> Validation:
    """Advances `progress` by 3, and leaves the series filled as the network's settings say."""
    series = network.series
    made = np.cumsum(series.usable.sum(axis=0, dtype=np.int32))
    tuning, testing = (np.searchsorted(made, made[-1] * np.array([0.6, 0.8])) + 1).tolist()
    testing = min(max(testing, 4), series.steps - 2)
    tuning = min(max(tuning, 3), testing - 1)
    trained = np.asarray(series.usable[:, :testing].any(axis=1))

    def loss(predictor: Predictor) -> Floats:
        """Leaves out the agents that had no post to train on."""
        intercepts = np.where(trained[series.active, None, None], predictor.intercepts, np.nan)
        return replace(predictor, intercepts=intercepts).squared_errors(
            series, testing, series.steps, threads
        )[0]

    losses = {
        "Algorithm 2": loss(_algorithm2(net, series, testing)),
        "same as before": loss(Predictor.same_as_before(series)),
    }
    rivals = {OWN_PAST: series.crowd[:0], CROWD: _crowd_rows(network, testing, threads)}
    regressions = {name: Regression.on_rows(series, rows) for name, rows in rivals.items()} | {
        NETWORK: network
    }
    for name, regression in regressions.items():
        settings = _imputation.tune(regression, silence, tuning, testing, threads)
        losses[name] = loss(regression.fit(np.arange(1, testing), (settings.shrinkage,), threads))
        if settings.filler is not None and name != NETWORK:
            _imputation.hold_posts(series)
        progress.advance()

    counts = series.usable[trained, testing:].sum(axis=0, dtype=np.int64)
    held_out = int(counts.sum())
    errors = {name: float(losses[name].sum() / held_out) if held_out else np.nan for name in reversed(losses)}
    # The network must beat both: with no news to find, the crowd's weights only add noise to its predictions.
    gains = ((losses[rival] - losses[NETWORK])[counts > 0] for rival in rivals)
    floor = 1e-9 * losses[OWN_PAST].sum()
    return Validation(settings, errors, held_out, max(_p_value(gain, floor) for gain in gains))


def _crowd_rows(network: Regression, testing: int, threads: int | None) -> Integers:
    """The rows that stand for shared news.

    An agent that hears most others can beat their plain mean just by favouring those who echo the news best.
    Where there are such agents, the mixture that they favour on average becomes one more row.
    """
    series = network.series
    broad = np.flatnonzero(2 * np.diff(network.others.indptr) >= max(len(network.agents), 3))
    if not len(broad):
        return series.crowd[:-1]
    network.refresh()
    listeners = replace(network, agents=network.agents[broad], others=network.others[broad])
    fitted = listeners.fit(np.arange(1, testing), ((0.25, 2),), threads)
    weights = fitted.weights[0] / len(broad)
    weights[fitted.links.starts[:-1]] = 0
    mixture = np.bincount(fitted.links.sources, weights, len(series.values))
    series.values[series.crowd[-1]] = np.einsum("k,kjt->jt", mixture, series.values)
    return series.crowd


def _algorithm2(net: Network, series: Series, steps: int) -> Predictor:
    """The prediction (122) under NBSL, as in the paper's section 9, with (128) from the first `steps`."""
    posts = series.values[: len(net), :, :steps]
    drive = mean_innovation(net, 0, posts.sum(axis=2), posts[:, :, 0], posts[:, :, -1], steps)
    rows = net.listening[series.active]
    links = Links(series.active, rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False))
    return Predictor(links, rows.data[None], drive[series.active, None])


def _p_value(gains: Floats, floor: float) -> float:
    """A one-sided t-test that the gains are positive, on batches of steps long enough to be independent.

    A total gain under `floor` is rounding.
    """
    batches = min(int(np.sqrt(len(gains))), MOST_BATCHES)
    if batches < 2 or abs(gains.sum()) <= floor:
        return 1.0
    sums = np.add.reduceat(gains, np.arange(batches) * len(gains) // batches)
    error = max(sums.std(ddof=1), 1e-9 * abs(sums.mean())) / np.sqrt(batches)
    return max(float(special.stdtr(batches - 1, -sums.mean() / error)), float(np.finfo(float).tiny))
