"""The coefficients that everyone shares. All comes from one small matrix of products for each unit.

A unit is what is resampled and held out: a group or, where few groups bear on the peer weight, an episode.
"""

from typing import NamedTuple

import numpy as np

from socialcausal._base.types import Flags, Floats, Integers
from socialcausal.estimation.episodes._dynamics import (
    CROWD,
    EARLIER_CROWD,
    EARLIER_GAP,
    FAR,
    FIRST_DRIFT,
    GAP,
    LATER_DRIFT,
    TERMS,
    UNKNOWN,
    Walk,
)
from socialcausal.estimation.episodes._outliers import Tamed

MIN_GROUPS = 5  # with fewer, their intervals would be too wide to use
MAX_UNITS = 256  # more are merged, which hardly widens an interval and bounds the work
# Of each coefficient's normal prior, which matters only in tiny data. The last may be as large as the gap's.
PRIOR_DEVIATIONS = np.full(len(TERMS), 0.25)
PRIOR_DEVIATIONS[[GAP, CROWD, UNKNOWN]] = np.inf, np.inf, 1
COLLINEAR = 1e-7  # the share of the gap's variance that the other terms must leave


class Pooled(NamedTuple):
    coefficients: Floats
    draws: Floats  # a row for each resample
    held_out: Floats  # a row for each unit, fitted without it
    units: Integers
    unit_name: str
    effective_units: float  # 0 where the gap cannot be told from the crowd
    errors: dict[str, float]


def fit_pooled(
    walk: Walk, answers: Tamed, groups: Integers, resamples: int, rng: np.random.Generator
) -> Pooled:
    """Errors count every move, and so the outliers that are not fitted."""
    for name, labels in (("group", groups), ("episode", np.arange(len(groups)))):  # noqa: B007
        grams = walk.grams(answers.heard, answers.moves, units := labels % MAX_UNITS)
        effective = _effective_units(grams)
        if (effective or np.count_nonzero(grams[:, GAP, GAP])) >= MIN_GROUPS:
            break
    total = grams.sum(axis=0)

    # Where nothing tells the gap from the crowd, it takes the crowd's pull too, and is an upper bound.
    confounded = not effective and total[GAP, GAP] > 0
    used = _all_but(CROWD, EARLIER_CROWD, FAR) if confounded else _all_but()
    squares = max(0, float(_squared_errors(total, _solved(total, used, 0))))
    ridge = squares / max(1, _moves(total) - used.sum()) / PRIOR_DEVIATIONS**2
    coefficients = _solved(total, used, ridge)

    # A wild cluster bootstrap: each unit's pull on the fit gets a random sign. Drawing units with replacement
    # would sometimes drop every control. Held-out pulls keep intervals honest where a few units count most.
    held_out, errors = _solved(total - grams, used, ridge), {}
    pulls = (coefficients - held_out) * np.sqrt(max(0.5, 1 - 1 / len(grams)))
    draws = coefficients + np.einsum("ru,ui->ri", rng.choice([-1.0, 1.0], (resamples, len(grams))), pulls)

    if np.count_nonzero(grams[:, -1, -1]) > 1:
        alone = _solved(total - grams, _all_but(GAP, EARLIER_GAP, UNKNOWN), ridge)
        fits = {"no change": np.zeros_like(alone), "without peers": alone, "with peers": held_out}
        states = answers.states
        scored = walk.grams(states, np.diff(states, axis=1), units) if states is not answers.heard else grams
        errors = {
            name: max(0.0, float(_squared_errors(scored, x * _all_but(UNKNOWN)).sum()) / _moves(scored))
            for name, x in fits.items()
        }
    coefficients, draws, held_out = (x[..., :UNKNOWN].copy() for x in (coefficients, draws, held_out))
    return Pooled(coefficients, draws, held_out, units, name, effective, errors)


def _moves(grams: Floats) -> float:
    """How many the products are over. In each, one of the drifts' terms is 1."""
    return float((grams[..., FIRST_DRIFT, FIRST_DRIFT] + grams[..., LATER_DRIFT, LATER_DRIFT]).sum())


def _all_but(*terms: int) -> Flags:
    used = np.ones(len(TERMS), bool)
    used[list(terms)] = False
    return used


def _solved(grams: Floats, used: Flags, ridge: Floats | float) -> Floats:
    """Least squares on the `used` terms, for each matrix. A term that is always 0 gets 0."""
    products = grams[..., :-1, :-1] * np.outer(used, used)
    diagonal = np.einsum("...ii->...i", products)
    diagonal += ridge + 1e-12 * diagonal.sum(axis=-1, keepdims=True) + np.finfo(float).tiny
    return np.linalg.solve(products, grams[..., :-1, -1:] * used[:, None])[..., 0]


def _squared_errors(grams: Floats, coefficients: Floats) -> Floats:
    contrast = np.concatenate([coefficients, -np.ones_like(coefficients[..., :1])], axis=-1)
    return np.einsum("...i,...ij,...j->...", contrast, grams, contrast)


def _effective_units(grams: Floats) -> float:
    """Satterthwaite's count of the units, by their shares of what the other terms leave of the gap."""
    order = [*range(len(TERMS)), GAP]
    as_target = grams[:, order][:, :, order]
    left = _squared_errors(as_target, _solved(as_target.sum(axis=0), _all_but(GAP, UNKNOWN), 0))
    if left.sum() <= COLLINEAR * grams[:, GAP, GAP].sum():
        return 0.0
    return float(1 / np.square(left / left.sum()).sum())
