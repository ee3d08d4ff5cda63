"""From scores to log-beliefs, and from posts to steps."""

import numpy as np

from socialcausal._base.types import Flags, Floats, Integers
from socialcausal._core.linalg.logspace import normalize
from socialcausal._linalg.logspace import log_ratios
from socialcausal.errors import InputError, option
from socialcausal.readers._posts.layouts import ROUNDED_SUM_TOLERANCE
from socialcausal.readers._posts.times import Times
from socialcausal.readers._tables.cells import ErrorAt

SCALE_RANGES = {"probability": (0, 1), "signed": (-1, 1), "log-odds": (-np.inf, np.inf)}
NEUTRAL_SCORES = {"probability": 0.5, "signed": 0, "log-odds": 0}
PLAIN = ("linear", "log")
SCALE_RANGES |= dict.fromkeys(PLAIN, (-np.inf, np.inf))


def require_scale(scores: Floats, scale: str, error_at: ErrorAt) -> None:
    if scale in PLAIN and scores.shape[1] > 1:
        raise InputError(option("scale", scale), " takes one column of scores")
    if scale in PLAIN and (bad := ~np.isfinite(scores) | ((scores <= 0) & (scale == "log"))).any():
        rule = "finite and above 0" if scale == "log" else "finite"
        cause = f"the score {scores[bad][0]:g} must be {rule} for "
        raise error_at(int(bad.argmax()), cause, option("scale", scale))
    low, high = SCALE_RANGES[scale]
    if scores.min() < low or scores.max() > high:
        post, column = np.argwhere((scores < low) | (scores > high))[0]
        cause = f"the score {scores[post, column]:g} is not between {low} and {high}; correct it, or give "
        signed, odds = option("scale", "signed"), option("scale", "log-odds")
        raise error_at(post, cause, signed, " for scores from -1 to 1, or ", odds)
    if scores.shape[1] == 1:
        return
    if scale == "signed":
        problem = " takes one column of scores; several are probabilities or log-odds"
        raise InputError(option("scale", scale), problem)
    if scale == "probability" and (off := np.abs(scores.sum(axis=1) - 1) > ROUNDED_SUM_TOLERANCE).any():
        cause = f"the probabilities sum to {scores[off][0].sum():g}, not 1"
        raise error_at(int(off.argmax()), cause, "; give every hypothesis a column")
    if (off := ~np.isfinite(scores.max(axis=1))).any():
        raise error_at(int(off.argmax()), "the largest log-odds of a post must be finite")


def clipped_ratios(scores: Floats, scale: str, clip: float, error_at: ErrorAt) -> tuple[Floats, int]:
    """For each post, log(ψ(0) / ψ(θ)) for θ = 1 to H − 1, and how many posts were clipped."""
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        if scores.shape[1] == 1:
            if scale == "log-odds":
                ratios, limit = scores, np.log1p(-clip) - np.log(clip)
                clipped = np.abs(ratios) > limit
                ratios = np.clip(ratios, -limit, limit)
            else:
                shares = scores if scale == "probability" else (1 + scores) / 2
                clipped = (shares < clip) | (shares > 1 - clip)
                ratios = np.log(np.clip(shares, clip, 1 - clip) / np.clip(1 - shares, clip, 1 - clip))
        else:
            normalize(logs := np.log(scores, order="C") if scale == "probability" else scores.copy())
            clipped = (logs < np.log(clip)).any(axis=1)
            ratios = log_ratios(np.maximum(logs, np.log(clip)), 0)
    if clip == 0 and (certain := ~np.isfinite(ratios).all(axis=1)).any():
        cause = "this score is a certainty, whose log-odds are infinite"
        raise error_at(int(certain.argmax()), cause, "; set ", option("clip"), " above 0")
    return ratios, int(np.count_nonzero(clipped))


def repeated(agents: Integers, times: Times, scores: Floats, scale: str) -> Flags:
    """The posts that repeat the same agent's last one, or that open with no opinion at all."""
    same_agent = agents[1:] == agents[:-1]
    is_grouped = np.count_nonzero(~same_agent) < np.count_nonzero(np.bincount(agents))
    in_order = is_grouped and np.all(~same_agent | (times[1:] >= times[:-1]))
    order: slice | Integers = slice(None) if in_order else np.lexsort((times, agents))
    agents, scores = agents[order], scores[order]
    neutral = scores == (NEUTRAL_SCORES.get(scale, np.nan) if scores.shape[1] == 1 else scores[:, :1])
    same = neutral.all(axis=1)
    same[1:] = np.where(agents[1:] == agents[:-1], (scores[1:] == scores[:-1]).all(axis=1), same[1:])
    flags = np.empty_like(same)
    flags[order] = same
    return flags


def binned(cells: Integers, ratios: Floats, size: int, plain: bool) -> tuple[Floats, int]:
    """Log-beliefs (size, H) from the mean log-ratios of each cell's posts, and how many cells have any."""
    counts = np.bincount(cells, minlength=size)
    occupied = np.flatnonzero(counts > 0)
    if plain:
        return (np.bincount(cells, ratios[:, 0], size) / np.where(counts, counts, np.nan)), len(occupied)
    means = np.zeros((len(occupied), ratios.shape[1] + 1))
    for hypothesis, column in enumerate(ratios.T, 1):
        np.divide(np.bincount(cells, column, size)[occupied], -counts[occupied], out=means[:, hypothesis])
    logs = np.full((size, means.shape[1]), np.nan)
    normalize(means)
    for hypothesis, column in enumerate(means.T):  # quicker than scattering short rows
        logs[:, hypothesis][occupied] = column
    return logs, len(occupied)


def varying(agents: Integers, ratios: Floats, size: int) -> Flags:
    """For each agent, whether any two of its posts differ."""
    some = np.zeros((size, ratios.shape[1]))
    some[agents] = ratios
    return np.bincount(agents[(ratios != some[agents]).any(axis=1)], minlength=size) > 0
