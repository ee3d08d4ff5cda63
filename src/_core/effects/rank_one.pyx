"""From columns of N to causal effects: the Sherman–Morrison update, fused tile by tile with the link.

With source m pinned at log-ratio c, and z = ε·N_mm + a_m·b_m,

    F_k = (ε·N_km + a_k·b_m) / z                          the chance that a walk from k reaches m
    Δ_k = scale_k·F_k·(c − y_m)                           the change in k's log-ratio
    λ̃_k = offset_k + scale_k·(u·N_km + w·a_k)             k's new log-ratio
    u = (ε·(c − h_m) − D·a_m) / z,   w = (b_m·(c − h_m) + D·N_mm) / z

factorization.py defines the other letters.
"""

import numpy as np

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int64_t

from common cimport cloned, inlined, reads, sc_largest, sc_max, writes
from link_tiles cimport (LOG, TILE, LinkView, apply_linear_link, apply_link, apply_moderate_link,
                         apply_moderate_link_to_lanes, view_link)

cdef extern from "lanes.h" nogil:
    void sc_reach_lanes(double* reach, double* largest, const double* x, const double* direct,
                        const double* through_reference, const double* scale, const double* a,
                        Py_ssize_t count)
    void sc_add_weighted_lanes(double* sums, const double* weights, const double* x, Py_ssize_t count)

cdef enum:
    LANES = 8  # as in triangular_solve.pyx
    STRIP = TILE // LANES

cdef struct Batch:  # of sources side by side
    Py_ssize_t sources[LANES]
    double direct[LANES]
    double through_reference[LANES]
    double largest_gap[LANES]
    double* gaps
    double* sums

CANCELLATION = 2e5  # terms this many times their sum leave it about ten digits
cdef double MAX_CANCELLATION = CANCELLATION


def offsets(const double[:, ::1] h, const double[:, ::1] shift, const double[::1] scale):
    """offset = (h − shift)·scale, and the largest size of the scale and of the offset."""
    cdef Py_ssize_t wrong, k
    cdef double largest_scale = 0, largest_offset = 0
    result = np.empty((h.shape[0], h.shape[1]))
    cdef double[:, ::1] out = result
    with nogil:
        for wrong in range(h.shape[0]):
            for k in range(h.shape[1]):
                out[wrong, k] = (h[wrong, k] - shift[wrong, k]) * scale[k]
                largest_scale = sc_max(largest_scale, scale[k])
                largest_offset = sc_max(largest_offset, fabs(out[wrong, k]))
    return result, largest_scale, largest_offset


@cython.final
cdef class NearLists:
    """For each source, the targets whose scale·F passes a threshold, which doubles to keep to a quota."""

    cdef double[::1] thresholds
    cdef const int64_t[::1] quotas
    cdef int64_t[::1] starts, counts
    cdef double[:, ::1] found

    def __init__(self, thresholds, quotas):
        self.thresholds, self.quotas, self.counts = thresholds.copy(), quotas, np.zeros_like(quotas)
        self.starts = np.cumsum(quotas + 1) - (quotas + 1)
        self.found = np.empty((np.sum(quotas + 1), 3))

    cdef void note(self, Py_ssize_t source, Py_ssize_t target, double reach, double size) noexcept nogil:
        cdef Py_ssize_t first = self.starts[source], used = first + self.counts[source], last, j, i
        self.found[used, 0], self.found[used, 1], self.found[used, 2] = target, reach, size
        used += 1
        while used - first > self.quotas[source]:
            self.thresholds[source] *= 2
            last, used = used, first
            for j in range(first, last):
                for i in range(3):
                    self.found[used, i] = self.found[j, i]
                used += self.found[j, 1] > self.thresholds[source]
        self.counts[source] = used - first

    def listed(self):
        """Each source's number of pairs, and for each pair a row: the target, scale·F and |C|."""
        counts = np.asarray(self.counts)
        places = np.arange(counts.sum()) + np.repeat(self.starts - (counts.cumsum() - counts), counts)
        return counts, np.asarray(self.found)[places]


@cython.final
cdef class ShermanMorrison:
    """The rank-one update for one dose and one list of targets. Each thread needs its own."""

    cdef LinkView link
    cdef object baseline, tiles
    cdef double leak, largest_offset, largest_scale
    cdef const double[::1] a, b, total_forcing, dose, target_a, scale
    cdef const double[:, ::1] h, y, offset
    cdef double[::1] excess, gaps
    cdef Py_ssize_t source
    cdef double diagonal, z, largest_gap

    def __init__(self, terms, baseline, targets, const double[::1] dose):
        # `baseline` is that of the targets, and `targets` their a and scale, and then their `offsets`.
        self.baseline, self.tiles, self.dose = baseline, np.empty((2, dose.shape[0], TILE)), dose
        self.link = view_link(baseline, self.tiles)
        self.a, self.b, self.leak = terms.hitting, terms.centrality, terms.leak
        self.h, self.y, self.total_forcing = terms.partial_state, terms.state, terms.total_forcing
        self.target_a, self.scale, self.offset, self.largest_scale, self.largest_offset = targets
        self.excess, self.gaps = np.empty(TILE), np.empty(dose.shape[0])

    cdef inline void _choose(self, Py_ssize_t source, double diagonal) noexcept nogil:
        cdef Py_ssize_t h
        self.largest_gap = 0
        for h in range(self.link.wrong):
            self.gaps[h] = self.y[h, source] - self.dose[h]
            self.largest_gap = sc_max(self.largest_gap, fabs(self.gaps[h]))
        self.source = source
        self.diagonal = diagonal
        self.z = self.leak * diagonal + self.a[source] * self.b[source]

    def apply(self, const int64_t[::1] sources, const double[::1] diagonal, const int64_t[::1] own,
              double[:, ::1] out, const int64_t[::1] rows, int form, bint moderate):
        """Turn each out[rows[i]] from N[targets, sources[i]] into C in the given form, except at own[i].

        Returns the i whose rows lost digits to cancellation. `moderate` promises that no log-ratio is
        large or very negative, which allows a shorter formula for C.
        """
        cdef Py_ssize_t i, tile, start, count
        cdef double* row
        cdef bint doubtful
        flagged = []
        with nogil:
            for i in range(sources.shape[0]):
                self._choose(sources[i], diagonal[i])
                doubtful = False
                for tile in range((out.shape[1] + TILE - 1) // TILE):
                    start = tile * TILE
                    count = min(TILE, out.shape[1] - start)
                    row = &out[rows[i], start]
                    if self.link.unit:
                        _linear(self, start, count, row, form)
                    elif moderate and form < LOG:
                        _moderate(self, start, count, row, form)
                    else:
                        _ratios(self, start, count, row, own[i], &doubtful)
                        apply_link(&self.link, start, count, row, form)
                if doubtful:
                    with gil:
                        flagged.append(i)
        return flagged

    def weigh(self, const int64_t[::1] sources, Py_ssize_t start, Py_ssize_t stop, double[:, :, ::1] lanes,
              const double[:, ::1] weights, double[::1] diagonal, double[:, ::1] totals, NearLists near):
        """Turn N's columns of sources[start:stop], side by side, into |C|, and fill in weights·|C|ᵀ.

        The effects must be moderate. One pass does it all, as a large network's rows outgrow the cache.
        """
        cdef Py_ssize_t block, first, count, i, h
        cdef double[:, ::1] sums = np.empty((weights.shape[0], LANES))
        cdef double[:, ::1] gaps = np.zeros((self.link.wrong, LANES))
        cdef Batch batch
        batch.gaps, batch.sums = &gaps[0, 0], &sums[0, 0]
        with nogil:
            for block in range((stop - start + LANES - 1) // LANES):
                first = start + block * LANES
                count = min(LANES, stop - first)
                for i in range(LANES):  # spare lanes repeat the last source, and reach nobody
                    h = min(i, count - 1)
                    diagonal[first + h] = lanes[block, sources[first + h], h]
                    self._choose(sources[first + h], diagonal[first + h])
                    batch.sources[i], batch.largest_gap[i] = self.source, self.largest_gap
                    batch.direct[i] = self.leak / self.z
                    batch.through_reference[i] = self.b[self.source] / self.z if i < count else 0
                    for h in range(self.link.wrong):
                        gaps[h, i] = self.gaps[h]
                sums[:, :] = 0
                _weigh(self, &batch, &lanes[block, 0, 0], &weights[0, 0], weights.shape[0], near, first)
                for h in range(weights.shape[0]):
                    for i in range(count):
                        totals[h, first + i] = sums[h, i]

    def ratios(self, Py_ssize_t source, const double[::1] column, double[:, ::1] pinned,
               double[:, ::1] change, unsigned char[::1] lost):
        """λ̃ and Δ of every agent from N[:, source], and which of the λ̃ lost digits."""
        cdef Py_ssize_t tile, start, count, h, t
        cdef bint doubtful
        with nogil:
            self._choose(source, column[source])
            for tile in range((column.shape[0] + TILE - 1) // TILE):
                start = tile * TILE
                count = min(TILE, column.shape[0] - start)
                doubtful = False
                _ratios(self, start, count, &column[start], source, &doubtful)
                for t in range(count):
                    lost[start + t] = doubtful and self.excess[t] > 0
                for h in range(self.link.wrong):
                    for t in range(count):
                        pinned[h, start + t] = self.link.pinned[h * TILE + t]
                        change[h, start + t] = self.link.change[h * TILE + t]


cdef inlined _affine(writes out, reads offset, reads scale, double u, reads column, double w, reads a,
                     Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t t
    for t in range(count):
        out[t] = offset[t] + scale[t] * (u * column[t] + w * a[t])


cdef inlined _reach(writes out, ShermanMorrison s, double gap, reads column, Py_ssize_t start,
                    Py_ssize_t count) noexcept nogil:
    """scale·F·gap"""
    cdef Py_ssize_t t
    cdef double direct = s.leak / s.z, through_reference = s.b[s.source] / s.z
    cdef reads scale = &s.scale[start]
    cdef reads a = &s.target_a[start]
    for t in range(count):
        out[t] = scale[t] * (direct * column[t] + through_reference * a[t]) * gap


cdef cloned _ratios(ShermanMorrison s, Py_ssize_t start, Py_ssize_t count, reads column, Py_ssize_t own,
                    bint* doubtful) noexcept nogil:
    cdef Py_ssize_t m = s.source, h, t
    cdef double gap, forcing, u, w, size
    cdef reads scale = &s.scale[start]
    cdef reads a = &s.target_a[start]
    cdef reads offset
    cdef double* pinned
    cdef writes excess = &s.excess[0]
    cdef bint at_risk = False
    for h in range(s.link.wrong):
        gap = s.dose[h] - s.h[h, m]
        forcing = s.total_forcing[h]
        offset = &s.offset[h, start]
        pinned = s.link.pinned + h * TILE
        u = (s.leak * gap - forcing * s.a[m]) / s.z
        w = (s.b[m] * gap + forcing * s.diagonal) / s.z
        _affine(pinned, offset, scale, u, column, w, a, count)
        if not s.link.certain:
            _reach(s.link.change + h * TILE, s, -s.gaps[h], column, start, count)

        # The same sum with every term's magnitude bounds the rounding error.
        u = (s.leak * fabs(s.h[h, m]) + fabs(forcing) * s.a[m]) / s.z
        w = (s.b[m] * fabs(s.h[h, m]) + fabs(forcing) * s.diagonal) / s.z
        if s.largest_offset + s.largest_scale * (u * s.diagonal + w) > MAX_CANCELLATION:
            if not at_risk:
                at_risk = True
                for t in range(count):
                    excess[t] = 0
            for t in range(count):
                size = fabs(offset[t]) + scale[t] * (u * column[t] + w * a[t])
                excess[t] = sc_max(excess[t], size - MAX_CANCELLATION * sc_max(1, fabs(pinned[t])))
    if at_risk:
        if start <= own < start + count:
            excess[own - start] = 0
        doubtful[0] |= sc_largest(excess, count) > 0


cdef cloned _linear(ShermanMorrison s, Py_ssize_t start, Py_ssize_t count, writes row,
                    int form) noexcept nogil:
    cdef double reach[TILE]
    _reach(reach, s, 1, row, start, count)
    apply_linear_link(reach, s.link.unit * s.gaps[0], count, row, form)


cdef cloned _moderate(ShermanMorrison s, Py_ssize_t start, Py_ssize_t count, writes row,
                      int form) noexcept nogil:
    cdef double reach[TILE]
    _reach(reach, s, 1, row, start, count)
    cdef double largest = sc_largest(reach, count)
    if largest != 0:  # otherwise the source reaches none of these, and N's zeros stay
        apply_moderate_link(&s.link, reach, largest * s.largest_gap, &s.gaps[0], start, count, row, form)


cdef cloned _weigh(ShermanMorrison s, const Batch* batch, double* x, const double* weights,
                   Py_ssize_t vectors, NearLists near, Py_ssize_t first) noexcept nogil:
    cdef Py_ssize_t size = s.scale.shape[0], strip, start, count, t, i
    cdef Py_ssize_t noted = 0 if near is None else min(LANES, near.quotas.shape[0] - first)
    cdef double reach[TILE]
    cdef double largest[LANES]
    cdef double change
    for strip in range((size + STRIP - 1) // STRIP):
        start, change = strip * STRIP, 0
        count = min(STRIP, size - start)
        sc_reach_lanes(reach, largest, x, batch.direct, batch.through_reference, &s.scale[start],
                       &s.target_a[start], count)
        for i in range(LANES):
            change = sc_max(change, largest[i] * batch.largest_gap[i])
            if start <= batch.sources[i] < start + count:
                reach[(batch.sources[i] - start) * LANES + i] = 0
        if s.link.unit:
            for t in range(count):
                for i in range(LANES):
                    x[t * LANES + i] = reach[t * LANES + i] * (s.link.unit * batch.largest_gap[i])
        else:
            apply_moderate_link_to_lanes(&s.link, reach, change, batch.gaps, start, count, x)
        for i in range(vectors):
            sc_add_weighted_lanes(batch.sums + i * LANES, weights + i * size + start, x, count)
        for i in range(noted):
            for t in range(count if largest[i] > near.thresholds[first + i] else 0):
                if reach[t * LANES + i] > near.thresholds[first + i]:
                    near.note(first + i, start + t, reach[t * LANES + i], x[t * LANES + i])
        x += TILE
