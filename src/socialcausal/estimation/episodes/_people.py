"""How people differ from the pooled model, by empirical Bayes: each is 1 unless the data say otherwise.

Evidence comes in cells, one for each round and seat. A cell has a score g and an information h, such that
g ≈ h·(the person's departure) + noise. Products of different cells of one person measure how much people
truly differ, and need no model of the noise, which listeners in one episode may share.
"""

import numpy as np
from scipy import special
from scipy.sparse.linalg import LinearOperator, cg

from socialcausal._base.types import Floats, Integers
from socialcausal.estimation.episodes._dynamics import Walk

MAX_VARIANCE = 1.0  # of a departure; a few lucky cells could suggest any
MIN_VOICE = 0.02  # so that those who hear only weak voices still hear someone
LEADER_SHARES = np.linspace(0.25, 1, 7)  # of attention, that a leader may draw from the others
EM_ROUNDS, NOISE_ROUNDS, MIN_NOISE = 10, 3, 1e-12
CG_TOLERANCE, MAX_CG_ROUNDS = 0.01, 30  # far inside the statistical error


def fit_openness(moves: Floats, predicted: Floats, sitters: Integers, size: int) -> tuple[Floats, Floats]:
    """Each person's multiple of the predicted move, and for each seat, the same from other episodes alone."""
    seen = ~np.isnan(moves)
    predicted = np.where(seen, predicted, 0)
    squares = np.square(predicted)
    # A move that should be large is also noisy: some jump, and some stay.
    weighted = predicted / (1 + squares / (squares.sum() / max(seen.sum(), 1) or 1))
    scores = (weighted * np.where(seen, moves - predicted, 0)).sum(axis=0)
    information = (weighted * predicted).sum(axis=0)
    g, h, ridge = _shrinkage(scores, information, sitters, size)
    elsewhere = (g[sitters] - scores.sum(axis=0)) / (h[sitters] - information.sum(axis=0) + ridge)
    return np.maximum(0, 1 + g / (h + ridge)), np.maximum(0, 1 + elsewhere)


def fit_persuasiveness(
    walk: Walk, states: Floats, residuals: Floats, sitters: Integers, groups: Integers, rivals: Floats
) -> Floats:
    """Each person's voice, by which links from it are multiplied before a listener's are scaled to sum to 1.

    `residuals` are in units of the peer weight, and `rivals` is how many a listener in each group hears. A
    ridge would spread one leader's pull over everyone who happened to agree, so a leader is sought first.
    """
    size = len(groups)
    scores, information = walk.speaker_scores(states, residuals, np.zeros(len(sitters)))
    if not (scores.any() and information.sum() > 1e-12):
        return np.ones(size)
    g, h = (_by_person(x, sitters, size) for x in (scores, information))
    for _ in range(NOISE_ROUNDS):  # at first, what leaders explain passes for noise
        noise = max(np.square(scores).sum() / information.sum(), MIN_NOISE)
        extra = _leaders(g / noise, h / noise, groups, rivals)
        scores, _ = walk.speaker_scores(states, residuals, extra[sitters])

    g, h, ridge = _shrinkage(scores, information, sitters, size)
    voices = np.maximum(MIN_VOICE, 1 + extra - _group_means(extra, groups))
    if np.isfinite(ridge):
        zeros = residuals * 0

        def product(x: Floats) -> Floats:
            return ridge * x - _by_person(walk.speaker_scores(states, zeros, x[sitters])[0], sitters, size)

        system = LinearOperator((size, size), product, dtype=float)
        jacobi = LinearOperator((size, size), lambda x: x / (h + ridge), dtype=float)
        rest = cg(system, g, rtol=CG_TOLERANCE, maxiter=MAX_CG_ROUNDS, M=jacobi)[0]
        # To first order this adds `rest`, and it stays above 0.
        voices *= np.exp(np.clip(rest / np.maximum(voices, 1), np.log(MIN_VOICE), -np.log(MIN_VOICE)))
    return voices / _group_means(voices, groups)


def _by_person(cells: Floats, sitters: Integers, size: int) -> Floats:
    return np.bincount(sitters, cells.sum(axis=0), size).astype(float, copy=False)


def _group_means(values: Floats, groups: Integers) -> Floats:
    return (np.bincount(groups, values) / np.bincount(groups))[groups]


def _shrinkage(
    scores: Floats, information: Floats, sitters: Integers, size: int
) -> tuple[Floats, Floats, float]:
    """Each person's score and information, and the ridge, which is infinite where people seem alike."""
    g, h = _by_person(scores, sitters, size), _by_person(information, sitters, size)
    own_scores, own_information = np.square(scores).sum(), np.square(information).sum()
    pairs = np.square(h).sum() - own_information
    if pairs <= 1e-9 * own_information or (agreement := np.square(g).sum() - own_scores) <= 0:
        return g, h, np.inf
    variance = min(MAX_VARIANCE, agreement / pairs)
    noise = max(own_scores - variance * own_information, 0.01 * own_scores) / h.sum()
    return g, h, float(noise / variance)


def _leaders(g: Floats, h: Floats, groups: Integers, rivals: Floats) -> Floats:
    """Each person's expected extra voice, where a group has one leader or none.

    This is the single-effect regression of Wang, Sarkar, Carbonetto and Stephens (2020). The share of groups
    with a leader is fitted by EM.
    """
    extras = LEADER_SHARES[:, None] * (1 + rivals[groups])
    log_factors = extras * (g - extras * h / 2)
    largest = np.full(len(rivals), -np.inf)
    np.maximum.at(largest, groups, log_factors.max(axis=0))
    factors = np.exp(log_factors - largest[groups])
    totals = np.bincount(groups, factors.sum(axis=0))
    log_odds = largest + np.log(totals / (len(LEADER_SHARES) * np.bincount(groups)))
    share = 0.5
    for _ in range(EM_ROUNDS):
        led = special.expit(log_odds + special.logit(share))
        share = (led.sum() + 0.5) / (len(led) + 1)
    return (led / totals)[groups] * (factors * extras).sum(axis=0)
