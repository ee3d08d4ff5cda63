"""Arithmetic on logs, which keeps the digits of numbers that underflow."""

import numpy as np

from socialcausal._base.types import Floats
from socialcausal._core.linalg import logspace as kernel

LOG_ZERO = -1e300  # a finite stand-in for log 0, so that differences are never NaN


def log_ratios(logs: Floats, reference: int) -> Floats:
    """From logs of beliefs, (..., H), to the log-ratios of one hypothesis to each other, (..., H − 1)."""
    return logs[..., reference, None] - np.delete(logs, reference, axis=-1)


def rebased(ratios: Floats, old: int, new: int) -> Floats:
    return ratios if old == new else log_ratios(np.insert(-ratios, old, 0.0, axis=-1), new)


def exp_from(logs: Floats, top: Floats | float) -> Floats:
    """exp(logs − top)"""
    values = np.subtract(logs, top, order="C", dtype=float)
    if values.size:
        kernel.exponentiate(values.reshape(-1))
    return values


def log_sum(logs: Floats, axis: int = -1) -> Floats:
    """log Σ exp, which is −∞ for no terms. SciPy's takes several times as long."""
    top = np.max(logs, axis, keepdims=True, initial=LOG_ZERO)
    with np.errstate(divide="ignore"):
        return np.log(exp_from(logs, top).sum(axis)) + top.squeeze(axis)


def log_add(logs: Floats, others: Floats) -> Floats:
    """np.logaddexp of two vectors, several times as quick. Its error of 1e-16 is absolute, not relative."""
    totals = np.array(logs, float)
    kernel.add_rows(others[None], np.zeros(1), totals, 0, len(totals))
    return totals


def softmax(logs: Floats) -> Floats:
    """Each term's share of the sum along the last axis. All are 0 if that is."""
    return np.exp(logs - np.maximum(log_sum(logs), LOG_ZERO)[..., None])


def signed_mean(values: Floats, logs: Floats, count: int) -> tuple[Floats, Floats]:
    """The sum along the last axis over `count`, and the log of its size. An underflowed 0 keeps its sign."""
    top = logs.max(axis=-1, keepdims=True, initial=LOG_ZERO)
    scaled = np.copysign(np.exp(logs - top), values).sum(axis=-1) / max(count, 1)
    with np.errstate(divide="ignore"):
        return scaled * np.exp(top[..., 0]), np.log(np.abs(scaled)) + top[..., 0]
