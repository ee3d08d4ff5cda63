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
from libc.stdint cimport int32_t, int64_t

from common cimport cloned, inlined, reads, sc_largest, sc_max, writes
from link_tiles cimport LOG, TILE, LinkView, apply_linear_link, apply_link, apply_moderate_link, view_link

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
cdef class ShermanMorrison:
    """The rank-one update for one dose and one list of targets. Each thread needs its own."""

    cdef LinkView link
    cdef object baseline, tiles
    cdef double leak, largest_offset, largest_scale
    cdef const double[::1] a, b, total_forcing, dose, target_a, scale
    cdef const double[:, ::1] h, y, offset
    cdef double[::1] excess, gaps
    cdef Py_ssize_t source
    cdef double diagonal, z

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
        for h in range(self.link.wrong):
            self.gaps[h] = self.y[h, source] - self.dose[h]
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

    def near(self, const int64_t[::1] sources, const double[::1] diagonal, const double[:, ::1] columns,
             const double[::1] thresholds, const int64_t[::1] quotas):
        """(i, k, scale·F) where that passes thresholds[i], which is doubled until at most quotas[i] do."""
        cdef Py_ssize_t i, tile, start, count, t, first, used = 0, room = np.sum(quotas) + TILE
        cdef double reach[TILE]
        cdef double threshold, largest
        found = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room)
        cdef int32_t[::1] rows = found[0], targets = found[1]
        cdef double[::1] values = found[2]
        with nogil:
            for i in range(sources.shape[0]):
                self._choose(sources[i], diagonal[i])
                threshold = thresholds[i]
                first = used
                for tile in range((columns.shape[1] + TILE - 1) // TILE):
                    start = tile * TILE
                    count = min(TILE, columns.shape[1] - start)
                    _reach_and_largest(reach, self, &columns[i, start], start, count, &largest)
                    for t in range(count if largest > threshold else 0):
                        if reach[t] > threshold and start + t != sources[i]:
                            rows[used] = <int32_t>i
                            targets[used] = <int32_t>(start + t)
                            values[used] = reach[t]
                            used += 1
                    while used - first > quotas[i]:
                        threshold *= 2
                        count = used
                        used = first
                        for t in range(first, count):
                            targets[used] = targets[t]
                            values[used] = values[t]
                            used += values[t] > threshold
        return found[0][:used], found[1][:used], found[2][:used]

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


cdef cloned _reach_and_largest(writes out, ShermanMorrison s, reads column, Py_ssize_t start,
                               Py_ssize_t count, double* largest) noexcept nogil:
    _reach(out, s, 1, column, start, count)
    largest[0] = sc_largest(out, count)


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
    cdef double largest
    _reach_and_largest(reach, s, row, start, count, &largest)
    if largest != 0:  # otherwise the source reaches none of these, and N's zeros stay
        apply_moderate_link(&s.link, reach, largest, &s.gaps[0], start, count, row, form)
