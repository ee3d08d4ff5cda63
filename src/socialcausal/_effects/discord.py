"""How far apart opinions are: over everyone, and along the links."""

from functools import partial

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.threads import balanced_spans
from socialcausal._base.types import Floats, Sparse
from socialcausal._core.effects.disagreement import along_links

TASK_LINKS = 1 << 19  # fewer do not repay waking a thread


def polarization(opinions: Floats) -> float:
    """Σ (x − mean x)²"""
    return float(np.var(opinions) * len(opinions))


def disagreement(transition: Sparse, opinions: Floats, compute: Compute) -> float:
    """Σ A_lk·(x_l − x_k)²"""
    rows = partial(along_links, transition.indptr, transition.indices, transition.data, opinions)
    return sum(compute.map(lambda span: rows(*span), balanced_spans(transition.indptr, TASK_LINKS)))
