"""From columns of N to causal effects: the rank-one update, fused tile by tile with the step to C.

With source m pinned at log-ratio c, and z = ε·N_mm + a_m·b_m,

    F_k = (ε·N_km + a_k·b_m) / z                          the share of m's voice that reaches k
    Δ_k = scale_k·F_k·(c − y_m)                           the change in k's log-ratio
    λ̃_k = offset_k + scale_k·(u·N_km + w·a_k)             k's new log-ratio
    u = (ε·(c − h_m) − D·a_m) / z,   w = (b_m·(c − h_m) + D·N_mm) / z

Arrays have a row for each wrong hypothesis. No two beliefs are ever subtracted.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, copysign, fabs
from libc.stdint cimport int32_t, int64_t

from common cimport (cloned, inlined, reads, sc_exp, sc_expm1, sc_largest, sc_log, sc_log1p, sc_max, sc_min,
                     writes)

cdef enum:
    TILE = 256

cpdef enum:
    # The forms of an effect. As |C| ≤ 1, its log has a sign to spare: SIGNED_LOG is −log |C| where C < 0.
    VALUE, MAGNITUDE, LOG, SIGNED_LOG

cdef double NOTHING = -1e300  # a finite stand-in for log 0, so that differences are never NaN
cdef double RULED_OUT = -1e200  # log-odds this low come only from a zero in the dose
cdef double CANCELLATION = 2e5  # terms this many times their sum leave it about ten digits
cdef double SMALL = 0.01  # below this, six terms of its series give expm1 to rounding


@cython.final
cdef class Step:
    """Turns log-ratios into effects on a list of targets. Each thread needs its own.

    `idle` is None where the idle beliefs are certain (NBSL). Otherwise it holds λ, the largest of 0 and −λ,
    what −log μ(truth) has beyond that, and the beliefs μ with the truth first.
    """

    cdef bint certain
    cdef Py_ssize_t wrong
    cdef const double[:, ::1] idle, beliefs
    cdef const double[::1] peak, rest
    cdef double[:, ::1] pinned, change

    def __init__(self, Py_ssize_t wrong, idle):
        self.wrong, self.certain = wrong, idle is None
        if idle is not None:
            self.idle, self.peak, self.rest, self.beliefs = idle
        self.pinned, self.change = np.empty((wrong, TILE)), np.empty((wrong, TILE))

    def effects(self, const double[:, ::1] pinned, const double[:, ::1] change, double[::1] out, int form):
        """C in the given form, from λ̃ and Δ. Δ is not used where the idle beliefs are certain."""
        cdef Py_ssize_t tile, start, count, h, t
        with nogil:
            for tile in range((out.shape[0] + TILE - 1) // TILE):
                start = tile * TILE
                count = min(TILE, out.shape[0] - start)
                for h in range(self.wrong):
                    for t in range(count):
                        self.pinned[h, t] = pinned[h, start + t]
                        self.change[h, t] = change[h, start + t]
                _step(self, start, count, &out[start], form)


cdef inline void _step(Step s, Py_ssize_t start, Py_ssize_t count, double* out, int form) noexcept nogil:
    if s.certain:
        _from_certainty(&s.pinned[0, 0], s.wrong, count, out, form)
    else:
        _from_doubt(s, &s.pinned[0, 0], &s.change[0, 0], start, count, out, form)


cdef cloned _from_certainty(reads pinned, Py_ssize_t wrong, Py_ssize_t count, writes out,
                            int form) noexcept nogil:
    """C = 1 − μ̃ is the logistic function of the log-odds against the truth."""
    cdef Py_ssize_t h, t
    cdef double odds[TILE]
    for t in range(count):
        out[t] = -pinned[t]
    if wrong > 1:
        for h in range(1, wrong):
            for t in range(count):
                out[t] = sc_max(out[t], -pinned[h * TILE + t])
        for t in range(count):
            odds[t] = 0
        for h in range(wrong):
            for t in range(count):
                odds[t] += sc_exp(-pinned[h * TILE + t] - out[t])
        for t in range(count):
            out[t] += sc_log(odds[t])
    if form < LOG:
        for t in range(count):
            out[t] = 1 / (1 + sc_exp(-out[t]))
    elif sc_largest(out, count) > -37:
        for t in range(count):
            out[t] = sc_min(out[t], 0) - sc_log1p(sc_exp(-fabs(out[t])))
    if form >= LOG:
        for t in range(count):
            out[t] = out[t] if out[t] > RULED_OUT else -INFINITY


cdef cloned _from_doubt(Step s, reads pinned, reads change, Py_ssize_t start, Py_ssize_t count, writes out,
                        int form) noexcept nogil:
    """C = μ·μ̃·Σ (exp(−λ̃) − exp(−λ)), with the largest exponent of each factor split off."""
    cdef Py_ssize_t h, t
    cdef double top[TILE]
    cdef double peak[TILE]
    cdef double terms[TILE]
    cdef double norm[TILE]
    cdef double larger, moved
    cdef reads idle
    cdef reads idle_peak = &s.peak[start]
    cdef reads rest = &s.rest[start]
    for t in range(count):
        top[t] = NOTHING
        peak[t] = 0
        terms[t] = 0
    for h in range(s.wrong):
        idle = &s.idle[h, start]
        for t in range(count):
            larger = -sc_min(pinned[h * TILE + t], idle[t])
            top[t] = sc_max(top[t], larger if change[h * TILE + t] != 0 else NOTHING)
            peak[t] = sc_max(peak[t], -pinned[h * TILE + t])
    for t in range(count):
        norm[t] = sc_exp(-peak[t])
    for h in range(s.wrong):
        idle = &s.idle[h, start]
        for t in range(count):
            larger = -sc_min(pinned[h * TILE + t], idle[t])
            moved = change[h * TILE + t]
            terms[t] -= sc_exp(sc_min(larger - top[t], 0)) * copysign(sc_expm1(-fabs(moved)), moved)
            norm[t] += sc_exp(-pinned[h * TILE + t] - peak[t])
    for t in range(count):
        top[t] = (top[t] - sc_max(peak[t], idle_peak[t])) - sc_min(peak[t], idle_peak[t]) - rest[t]
        terms[t] /= norm[t]
        terms[t] = fabs(terms[t]) if form == MAGNITUDE or form == LOG else terms[t]
    if form < LOG:
        for t in range(count):
            out[t] = sc_exp(top[t]) * terms[t]
    else:
        for t in range(count):
            out[t] = copysign(top[t] + sc_log(fabs(terms[t])), 1 if terms[t] < 0 else -1)


@cython.final
cdef class Update:
    """The rank-one update for one dose and one list of targets. Each thread needs its own."""

    cdef Step step
    cdef double epsilon, largest_offset, largest_scale
    cdef const double[::1] a, b, total_drive, dose, target_a, scale
    cdef const double[:, ::1] h, y, offset
    cdef double[::1] excess
    cdef Py_ssize_t source
    cdef double diagonal, z

    def __init__(self, Step step, sources, targets, const double[::1] dose):
        self.step, self.dose = step, dose
        self.a, self.b, self.epsilon, self.h, self.y, self.total_drive = sources
        self.target_a, self.scale, self.offset, self.largest_scale, self.largest_offset = targets
        self.excess = np.empty(TILE)

    cdef inline void _choose(self, Py_ssize_t source, double diagonal) noexcept nogil:
        self.source = source
        self.diagonal = diagonal
        self.z = self.epsilon * diagonal + self.a[source] * self.b[source]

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
                    if moderate and form < LOG:
                        _moderate(self, self.step, start, count, row, form)
                    else:
                        _ratios(self, self.step, start, count, row, own[i], &doubtful)
                        _step(self.step, start, count, row, form)
                if doubtful:
                    with gil:
                        flagged.append(i)
        return flagged

    def near(self, const int64_t[::1] sources, const double[::1] diagonal, const double[:, ::1] columns,
             const double[::1] bars, const int64_t[::1] quotas):
        """(i, k, scale·F) where that passes bars[i], which is doubled until no more than quotas[i] do."""
        cdef Py_ssize_t i, tile, start, count, t, first, used = 0, room = np.sum(quotas) + TILE
        cdef double reach[TILE]
        cdef double bar, largest
        found = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room)
        cdef int32_t[::1] rows = found[0], targets = found[1]
        cdef double[::1] values = found[2]
        with nogil:
            for i in range(sources.shape[0]):
                self._choose(sources[i], diagonal[i])
                bar = bars[i]
                first = used
                for tile in range((columns.shape[1] + TILE - 1) // TILE):
                    start = tile * TILE
                    count = min(TILE, columns.shape[1] - start)
                    _reach_and_largest(reach, self, &columns[i, start], start, count, &largest)
                    for t in range(count if largest > bar else 0):
                        if reach[t] > bar and start + t != sources[i]:
                            rows[used] = <int32_t>i
                            targets[used] = <int32_t>(start + t)
                            values[used] = reach[t]
                            used += 1
                    while used - first > quotas[i]:
                        bar *= 2
                        count = used
                        used = first
                        for t in range(first, count):
                            targets[used] = targets[t]
                            values[used] = values[t]
                            used += values[t] > bar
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
                _ratios(self, self.step, start, count, &column[start], source, &doubtful)
                for t in range(count):
                    lost[start + t] = doubtful and self.excess[t] > 0
                for h in range(self.step.wrong):
                    for t in range(count):
                        pinned[h, start + t] = self.step.pinned[h, t]
                        change[h, start + t] = self.step.change[h, t]


cdef inlined _affine(writes out, reads offset, reads scale, double u, reads column, double w, reads a,
                     Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t t
    for t in range(count):
        out[t] = offset[t] + scale[t] * (u * column[t] + w * a[t])


cdef inlined _reach(writes out, Update s, double gap, reads column, Py_ssize_t start,
                    Py_ssize_t count) noexcept nogil:
    """scale·F·gap"""
    cdef Py_ssize_t t
    cdef double direct = s.epsilon / s.z, through_ground = s.b[s.source] / s.z
    cdef reads scale = &s.scale[start]
    cdef reads a = &s.target_a[start]
    for t in range(count):
        out[t] = scale[t] * (direct * column[t] + through_ground * a[t]) * gap


cdef cloned _reach_and_largest(writes out, Update s, reads column, Py_ssize_t start, Py_ssize_t count,
                               double* largest) noexcept nogil:
    _reach(out, s, 1, column, start, count)
    largest[0] = sc_largest(out, count)


cdef cloned _ratios(Update s, Step step, Py_ssize_t start, Py_ssize_t count, reads column, Py_ssize_t own,
                    bint* doubtful) noexcept nogil:
    cdef Py_ssize_t m = s.source, h, t
    cdef double gap, drive, u, w, size
    cdef reads scale = &s.scale[start]
    cdef reads a = &s.target_a[start]
    cdef reads offset
    cdef double* pinned
    cdef writes excess = &s.excess[0]
    cdef bint at_risk = False
    for h in range(step.wrong):
        gap = s.dose[h] - s.h[h, m]
        drive = s.total_drive[h]
        offset = &s.offset[h, start]
        pinned = &step.pinned[h, 0]
        u = (s.epsilon * gap - drive * s.a[m]) / s.z
        w = (s.b[m] * gap + drive * s.diagonal) / s.z
        _affine(pinned, offset, scale, u, column, w, a, count)
        if not step.certain:
            _reach(&step.change[h, 0], s, s.dose[h] - s.y[h, m], column, start, count)

        # The same sum with every term's magnitude bounds the rounding error.
        u = (s.epsilon * fabs(s.h[h, m]) + fabs(drive) * s.a[m]) / s.z
        w = (s.b[m] * fabs(s.h[h, m]) + fabs(drive) * s.diagonal) / s.z
        if s.largest_offset + s.largest_scale * (u * s.diagonal + w) > CANCELLATION:
            if not at_risk:
                at_risk = True
                for t in range(count):
                    excess[t] = 0
            for t in range(count):
                size = fabs(offset[t]) + scale[t] * (u * column[t] + w * a[t])
                excess[t] = sc_max(excess[t], size - CANCELLATION * sc_max(1, fabs(pinned[t])))
    if at_risk:
        if start <= own < start + count:
            excess[own - start] = 0
        doubtful[0] |= sc_largest(excess, count) > 0


cdef cloned _moderate(Update s, Step step, Py_ssize_t start, Py_ssize_t count, writes row,
                      int form) noexcept nogil:
    """C = μ·r / (1 + r), with r = Σ μ(θ)·expm1(−Δ(θ))."""
    cdef Py_ssize_t h, t
    cdef double reach[TILE]
    cdef double r[TILE]
    cdef double gap, x, largest
    cdef reads belief
    _reach_and_largest(reach, s, row, start, count, &largest)
    if largest == 0:
        return  # the source reaches none of these, and N's zeros stay
    for t in range(count):
        r[t] = 0
    for h in range(step.wrong):
        gap = s.y[h, s.source] - s.dose[h]
        belief = &step.beliefs[h + 1, start]
        if largest * fabs(gap) < SMALL:
            for t in range(count):
                x = reach[t] * gap
                r[t] += belief[t] * x * (1 + x * (
                    1 / 2.0 + x * (1 / 6.0 + x * (1 / 24.0 + x * (1 / 120.0 + x * (1 / 720.0))))))
        else:
            for t in range(count):
                r[t] += belief[t] * sc_expm1(reach[t] * gap)
    belief = &step.beliefs[0, start]
    for t in range(count):
        row[t] = belief[t] * (fabs(r[t]) if form == MAGNITUDE else r[t]) / (1 + r[t])
