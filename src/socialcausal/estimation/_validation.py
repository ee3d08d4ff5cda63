"""Judging the network on posts that no fit has seen.

Time is cut where 60% and 80% of the posts have been made. Fits to the first part are compared on the second
to choose the shrinkage and the imputation. Fits to both are then scored on the third.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from socialcausal._base.compute import Compute
from socialcausal._base.progress import Progress
from socialcausal._base.types import Floats, Integers
from socialcausal.estimation._imputation import Tuning, tune
from socialcausal.estimation._regression import Design, Predictor, Regression
from socialcausal.estimation._series import Series
from socialcausal.estimation.gcl import mean_forcing
from socialcausal.network.network import Network

NETWORK, OWN_PAST, WITH_FACTORS = "network", "own past", "own past and crowd"
# More batches give the t-test more degrees of freedom, and fewer are closer to independent.
MAX_BATCHES = 30


class Validation(NamedTuple):
    tuning: Tuning
    errors: dict[str, float]
    held_out: int
    p_value: float


def validate(net: Network, network: Regression, silence: str, compute: Compute, bar: Progress) -> Validation:
    """Advances `bar` by 3, and leaves the series imputed as the network's tuning says."""
    series = network.series
    made = np.cumsum(series.usable.sum(axis=0, dtype=np.int32))
    tuning_start, test_start = (np.searchsorted(made, made[-1] * np.array([0.6, 0.8])) + 1).tolist()
    test_start = min(max(test_start, 4), series.steps - 2)
    tuning_start = min(max(tuning_start, 3), test_start - 1)
    trained = np.asarray(series.usable[:, :test_start].any(axis=1))

    def loss(fitted: Predictor) -> Floats:
        """Leaves out the agents that had no post to train on."""
        intercepts = np.where(trained[series.active, None, None], fitted.intercepts, np.nan)
        fitted = fitted._replace(intercepts=intercepts)
        return fitted.squared_errors(series, test_start, series.steps, compute)[0]

    carried = Predictor.carry_forward(series)
    losses = {"Algorithm 2": loss(_gcl_predictor(net, series, test_start)), "same as before": loss(carried)}
    factors = {OWN_PAST: series.factors[:0], WITH_FACTORS: _common_factors(network, test_start, compute)}
    rivals = {name: Regression.on_rows(series, rows) for name, rows in factors.items()}
    for name, regression in (rivals | {NETWORK: network}).items():
        tuning = tune(regression, silence, tuning_start, test_start, compute)
        losses[name] = loss(regression.fit(np.arange(1, test_start), (tuning.shrinkage,), compute))
        if tuning.imputer is not None and name != NETWORK:
            carried.impute(series)
        bar.advance()

    counts = series.usable[trained, test_start:].sum(axis=0, dtype=np.int64)
    held_out = int(counts.sum())
    errors = {name: float(losses[name].sum() / held_out) if held_out else np.nan for name in reversed(losses)}
    # The network must beat both: with no news to find, the common factors only add noise to a prediction.
    gains = ((losses[rival] - losses[NETWORK])[counts > 0] for rival in rivals)
    floor = 1e-9 * losses[OWN_PAST].sum()
    return Validation(tuning, errors, held_out, max(_p_value(gain, floor) for gain in gains))


def _common_factors(network: Regression, test_start: int, compute: Compute) -> Integers:
    """The rows that stand for shared news.

    An agent whose in-neighbours are most of the network can beat their plain mean just by favouring those who
    echo the news best. Where there are such agents, the mixture that they favour on average is one more row.
    """
    series = network.series
    broad = np.flatnonzero(2 * np.diff(network.others.indptr) >= max(len(network.agents), 3))
    if not len(broad):
        return series.factors[:-1]
    network.refresh()
    broad_only = replace(network, agents=network.agents[broad], others=network.others[broad])
    fitted = broad_only.fit(np.arange(1, test_start), ((0.25, 2),), compute)
    weights = fitted.weights[0] / len(broad)
    weights[fitted.design.starts[:-1]] = 0
    mixture = np.bincount(fitted.design.sources, weights, len(series.values))
    series.values[series.factors[-1]] = np.einsum("k,kjt->jt", mixture, series.values)
    return series.factors


def _gcl_predictor(net: Network, series: Series, steps: int) -> Predictor:
    """The prediction of NBSL on the network's own weights, with GCL's estimate from the first `steps`."""
    posts = series.values[: len(net), :, :steps]
    forcing = mean_forcing(net, 0, posts.sum(axis=2), posts[:, :, 0], posts[:, :, -1], steps)
    rows = net.listening[series.active]
    design = Design(series.active, rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False))
    return Predictor(design, rows.data[None], forcing[series.active, None])


def _p_value(gains: Floats, floor: float) -> float:
    """A one-sided t-test that the gains are positive, on batches of steps long enough to be independent.

    A total gain under `floor` is rounding.
    """
    batches = min(int(np.sqrt(len(gains))), MAX_BATCHES)
    if batches < 2 or abs(gains.sum()) <= floor:
        return 1.0
    sums = np.add.reduceat(gains, np.arange(batches) * len(gains) // batches)
    error = max(sums.std(ddof=1), 1e-9 * abs(sums.mean())) / np.sqrt(batches)
    return max(float(special.stdtr(batches - 1, -sums.mean() / error)), float(np.finfo(float).tiny))
