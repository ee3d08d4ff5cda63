"""Phrases that the summaries of several results share."""

from typing import Any

import numpy as np

from socialcausal._base.types import Floats


def counted(count: int | np.integer, noun: str = "agent") -> str:
    return f"{count:,} {noun}{'s' * (int(count) != 1)}"


def belief_text(belief: Floats) -> str:
    return "the uniform belief" if np.ptp(belief) == 0 else f"({', '.join(f'{p:.3g}' for p in belief)})"


def range_text(values: Any) -> str:
    low, high = np.min(values), np.max(values)
    return f"{low:g}" if low == high else f"from {low:.3g} to {high:.3g}"


def accuracy_text(exact: bool) -> str:
    return "exact" if exact else "by iterative solves, to a residual of 1e-12"
