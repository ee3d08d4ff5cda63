"""Arithmetic in logs. Log-ratios are (H − 1, ...) here, so that each hypothesis is contiguous."""

import numpy as np

from socialcausal._base.types import Floats
from socialcausal._core.effects import rank_one
from socialcausal._effects.dynamics import Idle


def log_sum(values: Floats, axis: int = -1) -> Floats:
    """log Σ exp, which is −∞ for no terms. SciPy's takes several times as long."""
    top = np.max(values, axis, keepdims=True, initial=-1e300)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(values - top).sum(axis)) + top.squeeze(axis)


def log_truth(log_ratios: Floats) -> Floats:
    """log μ, the belief in the truth."""
    return -np.logaddexp(0, log_sum(-log_ratios, 0))


def log_effect(before: Floats, shift: Floats) -> Floats:
    """log |C|, where log-ratios move from `before` by `shift`. The two broadcast."""
    shape = np.broadcast_shapes(before.shape, shift.shape)
    before, shift = (
        np.ascontiguousarray(np.broadcast_to(x, shape)).reshape(shape[0], -1) for x in (before, shift)
    )
    return Idle(before).effects(before + shift, shift, rank_one.LOG).reshape(shape[1:])


def log_doubt(log_ratios: Floats) -> Floats:
    """log(1 − μ), which is log C under NBSL."""
    flat = log_ratios.reshape(len(log_ratios), -1)
    return Idle(None).effects(flat, None, rank_one.LOG).reshape(log_ratios.shape[1:])
