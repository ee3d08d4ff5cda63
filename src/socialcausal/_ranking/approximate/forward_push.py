"""The pairs whose effect is too strong to be linear, found by a short walk from each target."""

from itertools import pairwise
from queue import Empty, SimpleQueue

import numpy as np
from scipy import sparse

from socialcausal._base.threads import run_tasks
from socialcausal._base.types import Floats, Integers
from socialcausal._core.ranking import forward_push, sparse_log_matvec
from socialcausal._ranking.approximate.far_field import Effects
from socialcausal.errors import TooLargeError
from socialcausal.network.weights import MOST_LINKS

KEPT_SHARE = 0.3  # of a walk's effort: the most sources that it keeps
LEAST_SHIFT = 0.15  # over the root of the effort: a pair with a smaller shift counts as far
WALK_CHUNK = 1 << 20  # links followed
PAIR_CHUNK = 1 << 16
BYTES_A_PAIR = 16  # at the peak


class NearPairs:
    """Walks that each follow about `effort` links for every link of their origin.

    `own` estimates V[m, m]. What a walk from k missed of V[k, m] is about unspent[k]·typical[m].
    """

    def __init__(self, effects: Effects, components: Integers, effort: float) -> None:
        visits = effects.visits
        self.threads = visits.threads
        returns, self.unspent = np.zeros(visits.size), np.zeros(visits.size)
        self.pairs = _walk(effects, effort, returns, self.unspent).tocsr()
        self.chunks = _balanced(self.pairs.indptr[1:] + np.arange(visits.size), PAIR_CHUNK)

        # Unspent mass is taken to lie wherever walks spend their time.
        roaming = visits.made_by(np.ones((visits.size, 1))) * (np.diff(visits.links.indptr) > 0)[:, None]
        self.typical = visits.made_by(visits.first_steps(roaming / roaming.sum()))[:, 0]
        on_a_cycle = np.bincount(components)[components] > 1
        self.own = 1 + returns + self.unspent * self.typical * on_a_cycle

        self.log_effects = np.empty(self.pairs.nnz, np.float32)
        run_tasks(lambda span: self._evaluate(effects, *span), self.chunks, self.threads)

    def _evaluate(self, effects: Effects, start: int, stop: int) -> None:
        indptr, targets, shares = self.pairs.indptr, self.pairs.indices, self.pairs.data
        back, pivots = effects.visits.back, effects.visits.pivots
        forward_push.to_shares(
            indptr, targets, shares, back, pivots, self.unspent, self.typical, self.own, start, stop
        )
        part = slice(indptr[start], indptr[stop])
        sources = np.repeat(np.arange(start, stop), np.diff(indptr[start : stop + 1]))
        self.log_effects[part] = effects.log_effects(
            targets[part].astype(np.intp), sources, shares[part], self.own[sources]
        )

    def sums(self, log_weights: Floats, pulls: Floats) -> tuple[Floats, Floats, Floats]:
        """Over each source's near targets: log Σ |C|·weights, Σ pulls and Σ pulls·shares."""
        pairs, weights = self.pairs, np.ascontiguousarray(np.column_stack([log_weights, pulls]))
        totals, covered = np.full(len(weights), -np.inf), np.zeros((*pulls.shape, 2))
        arrays = (pairs.indptr, pairs.indices, self.log_effects, pairs.data, weights, totals, covered)
        run_tasks(lambda span: sparse_log_matvec.sum_pairs(*arrays, *span), self.chunks, self.threads)
        return totals, covered[..., 0], covered[..., 1]


def _walk(effects: Effects, effort: float, returns: Floats, unspent: Floats) -> sparse.csc_array:
    """Visits by [source, target]. Fills `returns` and `unspent`."""
    visits, size = effects.visits, effects.visits.size
    degrees = np.diff(visits.links.indptr)
    # Some of the effort goes to the targets that are easiest to move, since they weigh most in a score.
    usual = np.quantile(effects.log_pliancy[degrees > 0], 0.99)
    pliancy = np.exp(np.minimum(effects.log_pliancy - usual, 0))
    efforts = (
        effort * (degrees + degrees.mean() + 1) / 2 * (0.7 + 0.3 * np.minimum(pliancy / pliancy.mean(), 30))
    )
    quotas = np.minimum(KEPT_SHARE * efforts, size).astype(np.int32)
    counts, least_shift = np.zeros(size, np.int32), LEAST_SHIFT / effort**0.5
    idle: SimpleQueue[tuple[Floats, Integers]] = SimpleQueue()

    def walk(span: tuple[int, int]) -> tuple[Integers, Floats]:
        try:
            table, lists = idle.get_nowait()
        except Empty:
            table, lists = np.zeros((size, 4), np.float32), np.empty((2, 2 * size + (1 << 16)), np.int32)
            table[:, 2], table[:, 3] = degrees, np.minimum(effects.force, 1e30)
        room = quotas[slice(*span)].sum()
        sources, found = np.empty(room, np.int32), np.empty(room, np.float32)
        kept = forward_push.walk(
            visits.links, visits.back, visits.pivots, efforts, quotas, least_shift, table, lists, *span,
            sources, found, counts, returns, unspent,
        )  # fmt: skip
        idle.put((table, lists))
        return sources[:kept].copy(), found[:kept].copy()

    parts = run_tasks(walk, _balanced(np.cumsum(efforts), WALK_CHUNK), visits.threads)
    if (indptr := np.r_[0, np.cumsum(counts)])[-1] > MOST_LINKS:
        raise TooLargeError(
            f"the approximate ranking needs over {MOST_LINKS:,} pairs; use a larger tolerance"
        )
    sources, found = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return sparse.csc_array((found, sources, indptr.astype(np.int32)), (size, size))


def _balanced(ends: Floats | Integers, size: int) -> list[tuple[int, int]]:
    """Spans of about `size` work each, where `ends` is the work up to the end of each agent."""
    cuts = np.searchsorted(ends, np.arange(size, ends[-1], size))
    return list(pairwise(np.unique(np.r_[0, cuts, len(ends)]).tolist()))
