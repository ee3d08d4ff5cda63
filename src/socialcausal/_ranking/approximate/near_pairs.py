"""The pairs whose effect is too strong to be linear, and sums over them."""

from typing import NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Span, Sparse
from socialcausal._core.ranking import sparse_log_matvec


class NearPairs(NamedTuple):
    """`own` estimates V[m, m]. What the push from k missed of V[k, m] is about residuals[k]·typical[m]."""

    pairs: Sparse  # their shares, by source and target
    log_effects: Floats
    own: Floats
    residuals: Floats
    typical: Floats
    chunks: list[Span]

    def sums(self, log_weights: Floats, values: Floats, compute: Compute) -> tuple[Floats, Floats, Floats]:
        """Over each source's near targets: log Σ |C|·weights, Σ values and Σ values·shares."""
        pairs, weights = self.pairs, np.ascontiguousarray(np.column_stack([log_weights, values]))
        totals, covered = np.full(len(weights), -np.inf), np.zeros((*values.shape, 2))
        arrays = (pairs.indptr, pairs.indices, self.log_effects, pairs.data, weights, totals, covered)
        compute.map(lambda span: sparse_log_matvec.sum_pairs(*arrays, *span), self.chunks)
        return totals, covered[..., 0], covered[..., 1]
