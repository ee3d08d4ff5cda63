"""Sums over blocks of effects: for exposure, for choosing a set, and for each step up to a horizon."""

import numpy as np

from libc.math cimport INFINITY, copysign, exp, fabs
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from common cimport cloned, inlined, reads, sc_exp, sc_expm1, sc_largest, sc_log, sc_max, sc_sum, writes

cdef enum:
    TILE = 256

cdef double NOTHING = -1e300  # a finite stand-in for log 0, so that differences are never NaN
cdef double LARGE_ODDS = 1e140  # the product of two does not overflow


cdef cloned _add_rows(reads rows, Py_ssize_t count, Py_ssize_t stride, writes sums, Py_ssize_t n,
                      bint in_logs) noexcept nogil:
    cdef double top[TILE]
    cdef Py_ssize_t i, t
    if not in_logs:
        for i in range(count):
            for t in range(n):
                sums[t] += rows[i * stride + t]
        return
    for t in range(n):
        top[t] = sc_max(sums[t], NOTHING)
    for i in range(count):
        for t in range(n):
            top[t] = sc_max(top[t], rows[i * stride + t])
    for t in range(n):
        sums[t] = sc_exp(sums[t] - top[t])
    for i in range(count):
        for t in range(n):
            sums[t] += sc_exp(rows[i * stride + t] - top[t])
    for t in range(n):
        sums[t] = top[t] + sc_log(sums[t])


def add_rows(bint in_logs, const double[:, ::1] rows, double[::1] sums):
    """Add each row to `sums`. With `in_logs`, both hold logs."""
    cdef Py_ssize_t tile, start, size = sums.shape[0]
    with nogil:
        for tile in range((size + TILE - 1) // TILE):
            start = tile * TILE
            _add_rows(&rows[0, start], rows.shape[0], size, &sums[start], min(TILE, size - start), in_logs)


def exchange(double[:, ::1] rows, double[:, ::1] kept, const int64_t[::1] slots,
             const unsigned char[::1] is_new):
    """Keep each new row that has a slot, and fetch the others from theirs."""
    cdef Py_ssize_t i, length = rows.shape[1] * sizeof(double)
    with nogil:
        for i in range(rows.shape[0]):
            if not is_new[i]:
                memcpy(&rows[i, 0], &kept[slots[i], 0], length)
            elif slots[i] >= 0:
                memcpy(&kept[slots[i], 0], &rows[i, 0], length)


cdef inlined _from_logs(writes row, Py_ssize_t n, double* top) noexcept nogil:
    """Signed logs become effects over exp(top), and `top` rises to the largest of them."""
    cdef double sizes[TILE]
    cdef Py_ssize_t tile, start, count, t
    cdef double shift = top[0]
    for tile in range((n + TILE - 1) // TILE):
        start = tile * TILE
        count = min(TILE, n - start)
        for t in range(count):
            sizes[t] = -fabs(row[start + t])
        shift = sc_max(shift, sc_largest(sizes, count))
    for t in range(n):
        row[t] = copysign(sc_exp(-fabs(row[t]) - shift), -1 if row[t] > 0 else 1)
    top[0] = shift


cdef cloned _row_total(writes row, Py_ssize_t n, Py_ssize_t own, reads shares, double log_unit, bint in_logs,
                       bint falls_only, double* out) noexcept nogil:
    cdef Py_ssize_t t
    cdef double top = 0, unit, other_side = 0 if falls_only else -1, effect
    if in_logs:
        top = sc_max(log_unit, NOTHING)
        _from_logs(row, n, &top)
    unit = exp(log_unit - top)
    for t in range(n):
        effect = row[t] + unit * shares[t]
        row[t] = sc_max(effect, other_side * effect)
    row[own] = 0
    out[0] = top + sc_log(sc_sum(row, n))


def row_totals(double[:, ::1] rows, const int64_t[::1] own, const int64_t[::1] members,
               const double[::1] shares, double log_unit, bint in_logs, bint falls_only, double[::1] out):
    """log Σ |row + shares·exp(log_unit)|, without the row's `own` agent and the `members`. Uses up `rows`.

    With `in_logs` the rows hold signed logs. With `falls_only`, negative terms count as 0.
    """
    cdef Py_ssize_t i, j
    cdef double nothing = -INFINITY if in_logs else 0
    with nogil:
        for i in range(rows.shape[0]):
            rows[i, own[i]] = nothing
            for j in range(members.shape[0]):
                rows[i, members[j]] = nothing
            _row_total(&rows[i, 0], rows.shape[1], own[i], &shares[0], log_unit, in_logs, falls_only, &out[i])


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
