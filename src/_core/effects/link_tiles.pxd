# The link: from states to effects, a tile of targets at a time. All that the kernels know of beliefs and
# opinions is here and in link.pyx. States have a row for each wrong hypothesis, and no two beliefs are ever
# subtracted.

from libc.math cimport INFINITY, copysign, fabs

from common cimport (SC_LOG_ZERO, cloned, inlined, reads, sc_exp, sc_expm1, sc_largest, sc_log, sc_log1p,
                     sc_max, sc_min, writes)

cdef enum:
    TILE = 256

cdef enum:
    # The forms of an effect. For beliefs |C| ≤ 1, so a sign is spare: SIGNED_LOG is −log |C| where C < 0.
    VALUE, MAGNITUDE, LOG, SIGNED_LOG

cdef extern from *:
    const double RULED_OUT "(-1e200)"  # log-odds this low come only from a zero in the dose

cdef extern from "lanes.h" nogil:
    const double SERIES_RANGE "SC_SERIES_RANGE"
    double sc_small_expm1(double x)
    void sc_add_expm1_lanes(double* r, const double* belief, const double* reach, const double* gaps,
                            Py_ssize_t count, bint first, bint small)
    void sc_odds_to_sizes_lanes(double* out, const double* belief, const double* r, Py_ssize_t count)

cdef struct LinkView:
    bint certain  # the baseline beliefs are, as under NBSL
    double unit  # of a linear link, and otherwise 0
    Py_ssize_t wrong, size
    const double* baseline  # λ
    const double* softmax  # logspace.softmax_columns of that
    double* pinned  # a tile of λ̃
    double* change  # a tile of Δ


cdef inline LinkView view_link(baseline, double[:, :, ::1] tiles) except *:
    """The arrays of a `Baseline`, and (2, wrong, TILE) scratch. Both must outlive the view."""
    cdef const double[:, ::1] states, softmax
    cdef LinkView link = LinkView(baseline.certain, baseline.unit, tiles.shape[1], 0, NULL, NULL,
                                  &tiles[0, 0, 0], &tiles[1, 0, 0])
    if not (link.certain or link.unit):
        states, softmax = baseline.states, baseline.softmax
        link.size, link.baseline, link.softmax = states.shape[1], &states[0, 0], &softmax[0, 0]
    return link


cdef inline void apply_link(const LinkView* link, Py_ssize_t start, Py_ssize_t count, double* out,
                            int form) noexcept nogil:
    """For beliefs, C from the tiles of λ̃ and Δ, for the targets from `start`."""
    if link.certain:
        _from_certainty(link.pinned, link.wrong, count, out, form)
    else:
        _from_doubt(link, link.pinned, link.change, start, count, out, form)


cdef inline cloned _from_certainty(reads pinned, Py_ssize_t wrong, Py_ssize_t count, writes out,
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


cdef inline cloned _from_doubt(const LinkView* s, reads pinned, reads change, Py_ssize_t start,
                               Py_ssize_t count, writes out, int form) noexcept nogil:
    """C = μ·μ̃·Σ (exp(−λ̃) − exp(−λ)), with the largest exponent of each factor split off."""
    cdef Py_ssize_t h, t
    cdef double top[TILE]
    cdef double peak[TILE]
    cdef double terms[TILE]
    cdef double norm[TILE]
    cdef double larger, moved
    cdef reads baseline
    cdef reads baseline_peak = s.softmax + start
    cdef reads rest = s.softmax + s.size + start
    for t in range(count):
        top[t] = SC_LOG_ZERO
        peak[t] = 0
        terms[t] = 0
    for h in range(s.wrong):
        baseline = s.baseline + h * s.size + start
        for t in range(count):
            larger = -sc_min(pinned[h * TILE + t], baseline[t])
            top[t] = sc_max(top[t], larger if change[h * TILE + t] != 0 else SC_LOG_ZERO)
            peak[t] = sc_max(peak[t], -pinned[h * TILE + t])
    for t in range(count):
        norm[t] = sc_exp(-peak[t])
    for h in range(s.wrong):
        baseline = s.baseline + h * s.size + start
        for t in range(count):
            larger = -sc_min(pinned[h * TILE + t], baseline[t])
            moved = change[h * TILE + t]
            terms[t] -= sc_exp(sc_min(larger - top[t], 0)) * copysign(sc_expm1(-fabs(moved)), moved)
            norm[t] += sc_exp(-pinned[h * TILE + t] - peak[t])
    for t in range(count):
        top[t] = (top[t] - sc_max(peak[t], baseline_peak[t])) - sc_min(peak[t], baseline_peak[t]) - rest[t]
        terms[t] /= norm[t]
        terms[t] = fabs(terms[t]) if form == MAGNITUDE or form == LOG else terms[t]
    if form < LOG:
        for t in range(count):
            out[t] = sc_exp(top[t]) * terms[t]
    else:
        for t in range(count):
            out[t] = copysign(top[t] + sc_log(fabs(terms[t])), 1 if terms[t] < 0 else -1)


cdef inline inlined apply_linear_link(reads reach, double fall, Py_ssize_t count, writes out,
                                      int form) noexcept nogil:
    """C = reach·fall, where `fall` is that of the source's own opinion."""
    cdef Py_ssize_t t
    fall = fall if form == VALUE else fabs(fall)
    for t in range(count):
        out[t] = reach[t] * fall + 0.0  # never −0
    for t in range(count if form >= LOG else 0):
        out[t] = sc_log(out[t])


cdef inline inlined apply_moderate_link(const LinkView* link, reads reach, double largest, reads gaps,
                                        Py_ssize_t start, Py_ssize_t count, writes out,
                                        int form) noexcept nogil:
    """A shorter formula, where Δ = −reach·gaps: C = μ·r / (1 + r), with r = Σ μ(θ)·expm1(−Δ(θ)).

    No |Δ| is above `largest`.
    """
    cdef Py_ssize_t h, t
    cdef double r[TILE]
    cdef double gap
    cdef reads belief
    for t in range(count):
        r[t] = 0
    for h in range(link.wrong):
        gap = gaps[h]
        belief = link.softmax + (3 + h) * link.size + start
        if largest < SERIES_RANGE:
            for t in range(count):
                r[t] += belief[t] * sc_small_expm1(reach[t] * gap)
        else:
            for t in range(count):
                r[t] += belief[t] * sc_expm1(reach[t] * gap)
    belief = link.softmax + 2 * link.size + start
    for t in range(count):
        out[t] = belief[t] * (fabs(r[t]) if form == MAGNITUDE else r[t]) / (1 + r[t])


cdef inline inlined apply_moderate_link_to_lanes(const LinkView* link, reads reach, double largest,
                                                 reads gaps, Py_ssize_t start, Py_ssize_t count,
                                                 writes out) noexcept nogil:
    """|C| by that formula, for eight sources side by side."""
    cdef Py_ssize_t h
    cdef double r[TILE]
    for h in range(link.wrong):
        sc_add_expm1_lanes(r, link.softmax + (3 + h) * link.size + start, reach, gaps + 8 * h, count, h == 0,
                           largest < SERIES_RANGE)
    sc_odds_to_sizes_lanes(out, link.softmax + 2 * link.size + start, r, count)
