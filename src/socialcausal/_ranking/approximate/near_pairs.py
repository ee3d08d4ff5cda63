"""The pairs whose effect is too strong to be linear, and sums over them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.threads import balanced_spans
from socialcausal._base.types import Floats, Span, Sparse
from socialcausal._core.ranking import sparse_log_matvec
from socialcausal._linalg.forward_push import ForwardPush, PairFilter
from socialcausal._linalg.logspace import LOG_ZERO, exp_from

if TYPE_CHECKING:
    from socialcausal._ranking.approximate.far_field import PairEffects

KEPT_SHARE = 0.5  # of a push's mass: the most pairs that it keeps
MIN_SHIFT = 0.12  # over the root of the effort: a pair with a smaller shift counts as far
# Targets that are easy to move weigh most in a score, so this share of the effort goes by sensitivity. That
# is capped at this quantile and this multiple of the mean, or a few targets would take it all.
SENSITIVE_SHARE, SENSITIVE_QUANTILE, MAX_BOOST = 0.3, 0.99, 30
PAIR_CHUNK = 1 << 17  # in a task, where an agent counts as this many pairs:
PAIRS_PER_AGENT = 4
FLOAT_RANGE = 80  # of logs that single precision holds
BYTES_PER_PAIR = 24  # at the peak


class NearPairs(NamedTuple):
    """What the push from k missed of V[k, m] is about residuals[k]·typical[m]."""

    pairs: Sparse  # their shares, by source and target
    effects: Floats  # their sizes over exp(log_unit); or where they span too much for that, their logs
    log_unit: float | None
    returns: Floats  # an estimate of V[m, m] − 1
    residuals: Floats
    typical: Floats
    chunks: list[Span]

    def product(
        self, log_weights: Floats, values: Floats, finish: Callable[..., Floats], compute: Compute
    ) -> Floats:
        """Join `finish(sources, totals, sums, shared)` over slices of the sources.

        Over each one's near targets, those are log Σ |C|·weights, and for each row of `values`, Σ values
        and Σ values·shares.
        """
        pairs, in_logs, log_top = self.pairs, self.log_unit is None, log_weights.max(initial=LOG_ZERO)
        weights = np.empty((len(log_weights), 1 + len(values)))
        weights[:, 0], weights[:, 1:] = log_weights if in_logs else exp_from(log_weights, log_top), values.T
        arrays = (pairs.indices, self.effects, pairs.data, weights)

        def chunk(span: Span) -> Floats:
            start, stop = span
            totals, covered = np.full(stop - start, -np.inf), np.zeros((len(values), 2, stop - start))
            sparse_log_matvec.sum_pairs(pairs.indptr[start : stop + 1], *arrays, in_logs, totals, covered)
            totals += 0 if self.log_unit is None else self.log_unit + log_top
            return finish(slice(start, stop), totals, covered[:, 0], covered[:, 1])

        return np.concatenate(compute.map(chunk, self.chunks))


def find_near_pairs(effects: "PairEffects", push: ForwardPush, effort: float) -> NearPairs:
    cap = np.quantile(effects.log_sensitivity[effects.log_sensitivity > -np.inf], SENSITIVE_QUANTILE)
    sensitivity = np.exp(np.minimum(effects.log_sensitivity - cap, 0))
    boost = 1 - SENSITIVE_SHARE + SENSITIVE_SHARE * np.minimum(sensitivity / sensitivity.mean(), MAX_BOOST)
    shifts = np.minimum(effects.shifts, 1e20).astype(np.float32)
    returns, residuals, pairs = push.run(
        effort, boost, PairFilter(shifts, MIN_SHIFT / effort**0.5, KEPT_SHARE)
    )
    assert pairs is not None
    indptr, shares, log_effects = pairs.indptr, pairs.data, np.empty(pairs.nnz, np.float32)

    def evaluate(span: Span) -> None:
        part = slice(*indptr[list(span)])
        sources = np.repeat(np.arange(*span), np.diff(indptr[span[0] : span[1] + 1]))
        targets = pairs.indices[part].astype(np.intp)
        log_effects[part] = effects.log_effects(targets, sources, shares[part], 1 + returns[sources])

    chunks = balanced_spans(indptr + PAIRS_PER_AGENT * np.arange(push.size + 1), PAIR_CHUNK)
    push.compute.map(evaluate, chunks)
    largest, log_unit = float(log_effects.max(initial=-np.inf)), None
    if largest > -np.inf and log_effects.min(initial=0, where=log_effects > -np.inf) > largest - FLOAT_RANGE:
        log_effects -= (log_unit := largest)
        np.exp(log_effects, out=log_effects)
    return NearPairs(pairs, log_effects, log_unit, returns, residuals, push.typical, chunks)
