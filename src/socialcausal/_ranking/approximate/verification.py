"""Where exact solves go: to the targets that weigh most, to the leaders, and to a random sample."""

import numpy as np

from socialcausal._base.threads import spans
from socialcausal._base.types import Floats, Integers
from socialcausal._ranking.approximate.far_field import PairEffects
from socialcausal._ranking.approximate.fixed_point import ScoreVector, ScoreVectors
from socialcausal._ranking.approximate.sketch import Sketch, exact_log_products

LEADERS, MAX_CONTENDERS, LEADER_BATCH = 100, 320, 16
SAMPLE, SAMPLE_BATCH = 128, 32
# Leaders lie further apart than other agents, so they keep their order under errors this many times larger.
LEADER_SLACK = 5
MIN_RESIDUAL = 0.05  # a target whose push left nothing still counts for this much
BRIEF_PATIENCE = 8  # for scores that only serve to choose targets


def add_weighty_targets(sketch: Sketch, scores: ScoreVectors, count: int) -> None:
    """Solve for the effects on `count` targets, and on up to as many more if the scores then shift."""
    log_importance = sketch.effects.log_sensitivity + np.log(sketch.near.residuals + MIN_RESIDUAL)
    for vector in scores.vectors:
        vector.correction[:] = 0
    added = count // 2
    for _ in range(4):
        most = len(sketch.targets) + added
        lists = [_top(vector.weights + log_importance, most) for vector in scores.vectors]
        if scores.eigenvector.weights.any():
            lists.append(_top(scores.eigenvector.weights, most))
        foremost = np.concatenate([agents[: count // 8] for agents in lists])
        if most > count and np.isin(foremost, sketch.targets).all():
            break
        if len(new := _in_turn(lists, sketch.targets)[:added]):
            sketch.add_targets(new)
        elif sketch.columns:
            break
        scores.update(sketch, BRIEF_PATIENCE)
    if not scores.settled:
        scores.update(sketch)


def correct_leaders(sketch: Sketch, scores: ScoreVectors, tolerance: float) -> float:
    """Give the first leaders their exact values, or if they were off, all who may be leaders.

    Returns the error of the first leaders, as last measured.
    """
    nobody = np.empty(0, np.intp)
    done = _next_leaders(sketch, scores, nobody)
    if (miss := _correct(sketch, scores, done)) <= tolerance:
        return miss
    while len(batch := _next_leaders(sketch, scores, done)) and len(done) < MAX_CONTENDERS:
        _correct(sketch, scores, batch)
        done = np.r_[done, batch]
    # Large corrections move the weights for which they were measured, so the top is measured again.
    for _ in range(3):
        scores.update(sketch)
        if (miss := _correct(sketch, scores, _next_leaders(sketch, scores, nobody))) <= tolerance:
            break
    return miss


def _next_leaders(sketch: Sketch, scores: ScoreVectors, done: Integers) -> Integers:
    lists = [_contenders(vector, done) for vector in (scores.ranked, scores.total)]
    # An error in the weight of a target that weighs much passes on to everyone.
    weighty = (scores.ranked.weights + sketch.effects.log_sensitivity, scores.eigenvector.weights)
    return _in_turn(lists + [_top(weights, 2) for weights in weighty], done)[:LEADER_BATCH]


def _contenders(vector: ScoreVector, done: Integers) -> Integers:
    """The leaders, and those whom the largest error seen in `done` would put among them."""
    agents = _top(vector.image, MAX_CONTENDERS)
    if len(agents) <= LEADERS or not len(done):
        return agents
    margin = np.abs(vector.correction[done]).max()
    return agents[vector.image[agents] >= vector.image[agents[LEADERS]] - margin]


def _correct(sketch: Sketch, scores: ScoreVectors, leaders: Integers) -> float:
    """Correct these agents. Returns their mean error in logs, over the slack and the leaders' spread."""
    rows = exact_log_products(sketch.effects, leaders, [vector.weights for vector in scores.vectors])
    misses = []
    for vector, exact in zip(scores.vectors, rows, strict=True):
        gaps = vector.correct(leaders, exact)
        if vector in (scores.ranked, scores.total) and len(gaps):
            ordered = vector.image[_top(vector.image, LEADERS)]
            spread = ordered[len(ordered) // 4] - ordered[-1]  # the first few may be outliers
            misses.append(np.abs(gaps).mean() / (LEADER_SLACK * max(spread, 1)))
    return float(max(misses, default=0))


def sample_error(
    effects: PairEffects, scores: ScoreVectors, tolerance: float, rng: np.random.Generator
) -> float:
    """The mean error of agents who move anyone. The sample grows until the verdict is clear."""
    moves_others = np.diff(effects.visits.back.indptr) > 0
    sample = rng.permutation(np.flatnonzero(moves_others))[:SAMPLE]
    vectors, sums, error = (scores.ranked, scores.total), np.zeros(2), 0.0
    for start, stop in spans(len(sample), SAMPLE_BATCH):
        rows = exact_log_products(effects, sample[start:stop], [vector.weights for vector in vectors])
        sums += [
            errors(vector.image, sample[start:stop], exact).sum()
            for vector, exact in zip(vectors, rows, strict=True)
        ]
        if not tolerance / 4 < (error := sums.max() / stop) < 3 * tolerance:
            break
    return error


def errors(log_scores: Floats, agents: Integers, exact: Floats) -> Floats:
    """The smaller of each score's relative error and the share of all agents that the error passes."""
    ordered, estimated = np.sort(log_scores), log_scores[agents]
    gaps = np.abs(np.subtract(estimated, exact, out=np.zeros(len(exact)), where=estimated != exact))
    low, high = np.minimum(estimated, exact), np.maximum(estimated, exact)
    passed = np.searchsorted(ordered, high, "right") - np.searchsorted(ordered, low) - 1
    return np.minimum(gaps, passed / len(ordered))


def _top(values: Floats, count: int) -> Integers:
    """The positions of the largest finite values, largest first."""
    best = np.argpartition(-values, min(count, len(values)) - 1)[:count]
    best = best[np.argsort(-values[best], kind="stable")]
    return best[np.isfinite(values[best])]


def _in_turn(lists: list[Integers], known: Integers) -> Integers:
    """The first of each list, then the second of each, and so on, without repeats or those in `known`."""
    places = np.concatenate([np.arange(len(agents)) for agents in lists])
    merged = np.concatenate(lists)[np.argsort(places, kind="stable")]
    merged = merged[np.sort(np.unique(merged, return_index=True)[1])]
    return merged[~np.isin(merged, known)]
