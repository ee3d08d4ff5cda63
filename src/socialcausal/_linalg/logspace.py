"""Between logs of beliefs, (..., H), and log-ratios of one hypothesis to each other, (..., H − 1)."""

import numpy as np

from socialcausal._base.types import Floats


def log_ratios(logs: Floats, reference: int) -> Floats:
    return logs[..., reference, None] - np.delete(logs, reference, axis=-1)


def rebased(ratios: Floats, old: int, new: int) -> Floats:
    return ratios if old == new else log_ratios(np.insert(-ratios, old, 0.0, axis=-1), new)
