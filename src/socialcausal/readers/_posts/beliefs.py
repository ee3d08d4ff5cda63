"""From scores to log-beliefs, and from posts to steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from socialcausal._base.types import Flags, Floats, Integers
from socialcausal.errors import InputError
from socialcausal.readers._posts.layouts import ROUGH_SUM

RANGES = {"probability": (0, 1), "signed": (-1, 1), "log-odds": (-np.inf, np.inf)}
NEUTRAL = {"probability": 0.5, "signed": 0, "log-odds": 0}
Complaint = Callable[[int, str], InputError]


def require_scale(scores: Floats, scale: str, complain: Complaint) -> None:
    low, high = RANGES[scale]
    if scores.min() < low or scores.max() > high:
        post, column = np.argwhere((scores < low) | (scores > high))[0]
        raise complain(
            post,
            f"the score {scores[post, column]:g} is not between {low} and {high}; correct it, or give "
            'scale="signed" for scores from -1 to 1, or scale="log-odds"',
        )
    if scores.shape[1] == 1:
        return
    if scale == "signed":
        raise InputError('scale="signed" takes one column of scores; several are probabilities or log-odds')
    if scale == "probability" and (off := np.abs(scores.sum(axis=1) - 1) > ROUGH_SUM).any():
        total = scores[off][0].sum()
        raise complain(
            int(off.argmax()), f"the probabilities sum to {total:g}, not 1; give every hypothesis a column"
        )
    if (off := ~np.isfinite(scores.max(axis=1))).any():
        raise complain(int(off.argmax()), "the largest log-odds of a post must be finite")


def log_ratios(scores: Floats, scale: str, clip: float, complain: Complaint) -> tuple[Floats, int]:
    """For each post, log(ψ(0) / ψ(θ)) for θ = 1 to H − 1, and how many posts were clipped."""
    with np.errstate(divide="ignore", over="ignore"):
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
            logs = normalized(np.log(scores) if scale == "probability" else scores.copy())
            clipped = (logs < np.log(clip)).any(axis=1)
            logs = np.maximum(logs, np.log(clip))
            with np.errstate(invalid="ignore"):
                ratios = logs[:, :1] - logs[:, 1:]
    if clip == 0 and (certain := ~np.isfinite(ratios).all(axis=1)).any():
        raise complain(
            int(certain.argmax()), "this score is a certainty, whose log-odds are infinite; set clip= above 0"
        )
    return ratios, int(np.count_nonzero(clipped))


def normalized(logs: Floats) -> Floats:
    """Shift each row, in place, so that its exponentials sum to 1."""
    logs -= logs.max(axis=1, keepdims=True)
    # Leaving the largest term, 1, out of the sum keeps the digits of a belief near 1.
    rest = np.where(logs < 0, np.exp(logs), 0).sum(axis=1) + ((logs == 0).sum(axis=1) - 1)
    logs -= np.log1p(rest)[:, None]
    return logs


def repeated(agents: Integers, times: Any, scores: Floats, scale: str) -> Flags:
    """The posts that repeat the same agent's last one, or that open with no opinion at all."""
    in_order = np.all((agents[1:] != agents[:-1]) | (times[1:] >= times[:-1])) and np.count_nonzero(
        agents[1:] != agents[:-1]
    ) < np.count_nonzero(np.bincount(agents))
    order: Any = slice(None) if in_order else np.lexsort((times, agents))
    agents, scores = agents[order], scores[order]
    neutral = scores == (NEUTRAL[scale] if scores.shape[1] == 1 else scores[:, :1])
    same = neutral.all(axis=1)
    same[1:] = np.where(agents[1:] == agents[:-1], (scores[1:] == scores[:-1]).all(axis=1), same[1:])
    flags = np.empty_like(same)
    flags[order] = same
    return flags


def binned(cells: Integers, ratios: Floats, size: int) -> tuple[Floats, int]:
    """Log-beliefs (size, H) from the mean log-ratios of each cell's posts, and how many cells have any."""
    counts = np.bincount(cells, minlength=size)
    spoken = np.flatnonzero(counts > 0)
    means = [np.bincount(cells, column, size)[spoken] / counts[spoken] for column in ratios.T]
    logs = np.full((size, len(means) + 1), np.nan)
    if len(means) == 1:
        tail = np.log1p(np.exp(-np.abs(means[0])))
        logs[spoken, 0], logs[spoken, 1] = np.minimum(means[0], 0) - tail, np.minimum(-means[0], 0) - tail
    else:
        logs[spoken] = normalized(-np.column_stack([np.zeros(len(spoken)), *means]))
    return logs, len(spoken)


def varying(agents: Integers, ratios: Floats, size: int) -> Flags:
    """For each agent, whether any two of its posts differ."""
    some = np.zeros((size, ratios.shape[1]))
    some[agents] = ratios
    return np.bincount(agents[(ratios != some[agents]).any(axis=1)], minlength=size) > 0
