"""The link of link_tiles.pxd over whole arrays, and its quicker form for the steps up to a horizon."""

import numpy as np

from libc.math cimport copysign, fabs
from libc.stdint cimport int64_t

cimport link_tiles
from common cimport cloned, inlined, reads, sc_exp, sc_expm1, sc_largest, sc_max, sc_sum, writes
from link_tiles cimport TILE, LinkView, apply_link, view_link

VALUE, MAGNITUDE = link_tiles.VALUE, link_tiles.MAGNITUDE
LOG, SIGNED_LOG = link_tiles.LOG, link_tiles.SIGNED_LOG

cdef double LARGE_ODDS = 1e140  # the product of two does not overflow
cdef double MODERATE_RATIO = 200, MODERATE_DOUBT = 7


def effects(baseline, const double[:, ::1] pinned, const double[:, ::1] change, double[::1] out, int form):
    """C in the given form, from λ̃ and Δ. Δ is not used where the baseline beliefs are certain."""
    cdef Py_ssize_t tile, start, count, h, t
    if not out.shape[0]:
        return
    tiles = np.empty((2, pinned.shape[0], TILE))
    cdef LinkView link = view_link(baseline, tiles)
    with nogil:
        for tile in range((out.shape[0] + TILE - 1) // TILE):
            start = tile * TILE
            count = min(TILE, out.shape[0] - start)
            for h in range(link.wrong):
                for t in range(count):
                    link.pinned[h * TILE + t] = pinned[h, start + t]
                    link.change[h * TILE + t] = change[h, start + t]
            apply_link(&link, start, count, &out[start], form)


def is_moderate(const double[:, ::1] baseline, const double[:, ::1] y, const double[::1] dose):
    """Whether `apply_moderate_link` holds: no exponential overflows, and 1 + r keeps its digits."""
    cdef Py_ssize_t h, k
    for h in range(y.shape[0]):
        for k in range(baseline.shape[1]):
            if not -MODERATE_DOUBT < baseline[h, k] < MODERATE_RATIO:
                return False
        for k in range(y.shape[1]):
            if fabs(y[h, k] - dose[h]) >= MODERATE_RATIO:
                return False
    return True


cdef inlined _add_hypothesis(reads y, reads moved, Py_ssize_t stride, reads offset, reads scale, Py_ssize_t n,
                             writes odds, writes new_odds, writes gap) noexcept nogil:
    cdef Py_ssize_t t
    cdef double ratio, change, old, new
    for t in range(n):
        ratio, change = (y[t * stride] - offset[t]) * scale[t], moved[t * stride] * scale[t]
        old, new = sc_exp(-ratio), sc_exp(-ratio - change)
        odds[t] += old
        new_odds[t] += new
        gap[t] -= sc_max(old, new) * copysign(sc_expm1(-fabs(change)), change)


cdef cloned _step_effects(reads y, reads moved, Py_ssize_t wrong, reads offset, reads scale, Py_ssize_t size,
                          writes out, bint* overflowed) noexcept nogil:
    """C = μ·μ̃·Σ (exp(−λ̃) − exp(−λ)), with each difference taken through expm1."""
    cdef double odds[TILE]
    cdef double new_odds[TILE]
    cdef Py_ssize_t tile, start, n, h, t
    for tile in range((size + TILE - 1) // TILE):
        start = tile * TILE
        n = min(TILE, size - start)
        for t in range(n):
            odds[t], new_odds[t], out[start + t] = 1, 1, 0
        if wrong == 1:
            _add_hypothesis(y + start, moved + start, 1, offset + start, scale + start, n, odds, new_odds,
                            out + start)
        else:
            for h in range(wrong):
                _add_hypothesis(y + start * wrong + h, moved + start * wrong + h, wrong,
                                offset + h * size + start, scale + start, n, odds, new_odds, out + start)
        for t in range(n):
            out[start + t] /= odds[t] * new_odds[t]
        overflowed[0] |= sc_largest(odds, n) + sc_largest(new_odds, n) > LARGE_ODDS


def step_totals(const double[:, :, ::1] y, const double[:, :, ::1] moved, const double[:, ::1] offset,
                const double[::1] scale, const int64_t[::1] members, const int64_t[::1] watched,
                double[::1] sums, double[:, ::1] paths):
    """For each step, the effects' sum without the `members`, and the effects on the `watched`.

    λ is (y − offset)·scale, and Δ is moved·scale. A sum is 0 where the odds are too large for this formula.
    """
    cdef Py_ssize_t size = y.shape[1], i, j
    cdef double[::1] row = np.empty(size)
    cdef bint overflowed
    with nogil:
        for i in range(y.shape[0]):
            overflowed = False
            _step_effects(&y[i, 0, 0], &moved[i, 0, 0], y.shape[2], &offset[0, 0], &scale[0], size, &row[0],
                          &overflowed)
            for j in range(watched.shape[0]):
                paths[i, j] = row[watched[j]]
            for j in range(members.shape[0]):
                row[members[j]] = 0
            sums[i] = 0 if overflowed else sc_sum(&row[0], size)
