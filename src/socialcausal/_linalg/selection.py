"""The few largest of many values."""

import numpy as np

from socialcausal._base.types import Floats, Integers


def top(values: Floats, count: int) -> Integers:
    """The positions of the largest finite values, largest first."""
    best = np.argpartition(-values, min(count, len(values)) - 1)[:count]
    best = best[np.argsort(-values[best], kind="stable")]
    return best[np.isfinite(values[best])]
