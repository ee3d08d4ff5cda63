"""Finds the near pairs by a forward push from each target, as in approximate personalized PageRank."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from socialcausal._base.memory import ScratchPool
from socialcausal._base.threads import balanced_spans
from socialcausal._base.types import MAX_LINKS, Floats, Integers, Span, Sparse
from socialcausal._core.ranking import forward_push as kernel
from socialcausal._ranking.approximate.far_field import PairEffects
from socialcausal._ranking.approximate.near_pairs import NearPairs
from socialcausal.errors import TooLargeError

KEPT_SHARE = 0.3  # of a push's effort: the most sources that it keeps
MIN_SHIFT = 0.15  # over the root of the effort: a pair with a smaller shift counts as far
# Targets that are easy to move weigh most in a score, so this share of the effort goes by sensitivity. That
# is capped at this quantile and this multiple of the mean, or a few targets would take it all.
SENSITIVE_SHARE, SENSITIVE_QUANTILE, MAX_BOOST = 0.3, 0.99, 30
PUSH_CHUNK, PAIR_CHUNK = 1 << 20, 1 << 16  # links followed, and pairs, in a task
BYTES_PER_PAIR = 16  # at the peak


class _Pushes(NamedTuple):
    """All that a worker needs to push from any agent."""

    links: Sparse
    back: Sparse
    pivots: Floats
    efforts: Floats
    quotas: Integers
    min_shift: float
    shifts: Floats
    scratch: ScratchPool[tuple[Floats, Integers]]

    def new_scratch(self) -> tuple[Floats, Integers]:
        table = np.zeros((len(self.pivots), 4), np.float32)
        table[:, 2], table[:, 3] = np.diff(self.links.indptr), np.minimum(self.shifts, 1e30)
        return table, np.empty((2, 2 * len(table) + (1 << 16)), np.int32)

    def run(self, span: Span) -> tuple[Integers, Floats, Integers, Floats, Floats]:
        """The sources and their visits; and for each target their count, its returns and its residual."""
        room, count = self.quotas[slice(*span)].sum(), span[1] - span[0]
        sources, visits = np.empty(room, np.int32), np.empty(room, np.float32)
        counts, returns, residuals = np.empty(count, np.int32), np.empty(count), np.empty(count)
        with self.scratch.borrow(self.new_scratch) as scratch:
            kept = kernel.push(*self[:6], *scratch, *span, sources, visits, counts, returns, residuals)
        return sources[:kept].copy(), visits[:kept].copy(), counts, returns, residuals


def find_near_pairs(effects: PairEffects, components: Integers, effort: float) -> NearPairs:
    """Each push follows about `effort` links for every link of its origin."""
    visits = effects.visits
    pairs, returns, residuals = _push_from_everyone(effects, effort)

    # Residual mass is taken to lie wherever walks spend their time.
    occupancy = visits.made_by(np.ones((visits.size, 1))) * (np.diff(visits.links.indptr) > 0)[:, None]
    typical = visits.made_by(visits.first_steps(occupancy / occupancy.sum()))[:, 0]
    on_a_cycle = np.bincount(components)[components] > 1
    own, log_effects = 1 + returns + residuals * typical * on_a_cycle, np.empty(pairs.nnz, np.float32)
    indptr, targets, shares = pairs.indptr, pairs.indices, pairs.data

    def evaluate(span: Span) -> None:
        kernel.to_shares(indptr, targets, shares, visits.back, visits.pivots, residuals, typical, own, *span)
        part = slice(*indptr[list(span)])
        sources = np.repeat(np.arange(*span), np.diff(indptr[span[0] : span[1] + 1]))
        log_effects[part] = effects.log_effects(
            targets[part].astype(np.intp), sources, shares[part], own[sources]
        )

    chunks = balanced_spans(indptr + np.arange(visits.size + 1), PAIR_CHUNK)
    visits.compute.map(evaluate, chunks)
    return NearPairs(pairs, log_effects, own=own, residuals=residuals, typical=typical, chunks=chunks)


def _push_from_everyone(effects: PairEffects, effort: float) -> tuple[Sparse, Floats, Floats]:
    """Visits by [source, target], and each target's returns to itself and residual mass."""
    visits, size = effects.visits, effects.visits.size
    degrees = np.diff(visits.links.indptr)
    cap = np.quantile(effects.log_sensitivity[degrees > 0], SENSITIVE_QUANTILE)
    sensitivity = np.exp(np.minimum(effects.log_sensitivity - cap, 0))
    boost = 1 - SENSITIVE_SHARE + SENSITIVE_SHARE * np.minimum(sensitivity / sensitivity.mean(), MAX_BOOST)
    efforts = effort * (degrees + degrees.mean() + 1) / 2 * boost
    quotas = np.minimum(KEPT_SHARE * efforts, size).astype(np.int32)
    walks = (visits.links, visits.back, visits.pivots)
    pushes = _Pushes(*walks, efforts, quotas, MIN_SHIFT / effort**0.5, effects.shifts, ScratchPool())
    parts = visits.compute.gather(
        _Pushes.run, pushes, balanced_spans(np.r_[0, np.cumsum(efforts)], PUSH_CHUNK)
    )
    sources, found, counts, returns, residuals = map(np.concatenate, zip(*parts, strict=True))
    if (indptr := np.r_[0, np.cumsum(counts)])[-1] > MAX_LINKS:
        raise TooLargeError(f"the approximate ranking needs over {MAX_LINKS:,} pairs; use a larger tolerance")
    return (
        sparse.csc_array((found, sources, indptr.astype(np.int32)), (size, size)).tocsr(),
        returns,
        residuals,
    )
