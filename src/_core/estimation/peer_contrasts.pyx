"""Covariances along links that shared news cannot make. rows.pxd has the layout.

For listener k at step t and speaker l at t − h, the term is (k's post − i's) × (l's post − j's), averaged
over the look-alikes i of k and j of l who posted, such that all four agents differ. Across cells that is the
product of two deviations from cell means. Within a cell, sums over the cell give it without a loop over i and
j.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t

from common cimport cloned, inlined, reads, sc_dot, sc_max, sc_min, sc_sum, writes
from rows cimport add_rows, fill

cdef enum:
    # Row i of the outputs is for the lag h = i − 1.
    LAGS = 4


cdef cloned _deviations(
    reads values, const uint8_t* posted, Py_ssize_t stride, Py_ssize_t members, double limit, Py_ssize_t n,
    writes means, writes counts, writes out,
) noexcept nogil:
    cdef Py_ssize_t k, t
    fill(means, 0, n)
    fill(counts, 0, n)
    for k in range(members):
        for t in range(n):
            out[k * stride + t] = sc_max(-limit, sc_min(limit, values[k * stride + t]))
            means[t] += out[k * stride + t]
            counts[t] += posted[k * n + t]
    for t in range(n):
        means[t] /= sc_max(counts[t], 1)
    for k in range(members):
        for t in range(n):
            out[k * stride + t] = (out[k * stride + t] - means[t]) * posted[k * n + t]


def deviations(
    const double[:, :, ::1] values, const uint8_t[:, ::1] posted, const int64_t[::1] bounds, double limit,
    double[:, ::1] counts, double[:, :, ::1] out, Py_ssize_t first, Py_ssize_t last,
):
    """Each post, clipped at ±`limit`, less the mean of its cell's posts at that step, and their `counts`."""
    cdef Py_ssize_t c, j, k, n = values.shape[2]
    cdef double[::1] means = np.empty(n)
    with nogil:
        for c in range(first, last):
            k = bounds[c]
            for j in range(values.shape[1]):
                _deviations(
                    &values[k, j, 0], &posted[k, 0], values.shape[1] * n, bounds[c + 1] - k, limit, n,
                    &means[0], &counts[c, 0], &out[k, j, 0],
                )


cdef cloned _cell_sums(
    reads r, const uint8_t* posted, Py_ssize_t stride, Py_ssize_t members, Py_ssize_t n, writes made,
    writes sums,
) noexcept nogil:
    """For each lag, over those who posted at both steps: their number, each step's sum, and the products'."""
    cdef Py_ssize_t k, h, t
    cdef double* out
    fill(sums, 0, 4 * LAGS * n)
    for k in range(members):
        for t in range(n):
            made[t] = posted[k * n + t]
        for h in range(-1, LAGS - 1):
            out = sums + 4 * (h + 1) * n
            _add_member(r + k * stride, made, h, n, out, out + n, out + 2 * n, out + 3 * n)


cdef inline inlined _add_member(
    reads r, reads made, Py_ssize_t h, Py_ssize_t n, writes both, writes now, writes then, writes products
) noexcept nogil:
    cdef Py_ssize_t t
    for t in range(max(h, 0), n + min(h, 0)):
        both[t] += made[t] * made[t - h]
        now[t] += r[t] * made[t - h]
        then[t] += made[t] * r[t - h]
        products[t] += r[t] * r[t - h]


cdef cloned _add_near(
    reads rk, reads rl, const uint8_t* posted_k, const uint8_t* posted_l, reads counts, reads sums,
    double weight, Py_ssize_t n, writes mk, writes ml, writes terms,
) noexcept nogil:
    """A link within a cell. A cell's deviations sum to 0, so those of the others sum to −r_k − r_l."""
    cdef Py_ssize_t h, t, u
    cdef const double* cell
    cdef double now, then, others_now, others_then, value
    for t in range(n):
        mk[t], ml[t] = posted_k[t], posted_l[t]
    for h in range(-1, LAGS - 1):
        cell = sums + 4 * (h + 1) * n
        for t in range(max(h, 0), n + min(h, 0)):
            u = t - h
            now, then = counts[t] - 1 - ml[t], counts[u] - 1 - mk[u]
            others_now, others_then = -rk[t] - rl[t], -rk[u] - rl[u]
            value = (now * then - cell[t] + mk[u] + ml[t]) * rk[t] * rl[u]
            value -= rk[t] * (now * others_then - cell[2 * n + t] + rk[u] + ml[t] * rl[u])
            value -= rl[u] * (then * others_now - cell[n + t] + mk[u] * rk[t] + rl[t])
            value += others_now * others_then - cell[3 * n + t] + rk[t] * rk[u] + rl[t] * rl[u]
            terms[(h + 1) * n + t] += weight * mk[t] * ml[u] * value / sc_max((now + 1) * (then + 1), 1)


cdef cloned _add_listener(
    reads r, Py_ssize_t stride, Py_ssize_t k, const int32_t* sources, reads weights, Py_ssize_t far,
    Py_ssize_t n, writes heard, writes terms, writes by_step, double* totals,
) noexcept nogil:
    """Add the links across cells, and sum the listener's terms."""
    cdef Py_ssize_t h, t
    cdef const double* own = r + k * stride
    fill(heard, 0, n)
    add_rows(r, stride, sources, weights, far, 1, n, heard)
    for h in range(-1, LAGS - 1):
        for t in range(max(h, 0), n + min(h, 0)):
            terms[(h + 1) * n + t] += own[t] * heard[t - h]
    for t in range(LAGS * n):
        by_step[t] += terms[t]
    for h in range(LAGS):
        totals[h] += sc_sum(terms + h * n, n)
    totals[LAGS] += sc_dot(own, own, n)


def covariances(
    const double[:, :, ::1] r, const uint8_t[:, ::1] posted, const double[:, ::1] counts,
    const int64_t[::1] bounds, const int64_t[::1] starts, const int32_t[::1] sources, const double[::1] graph,
    double[:, ::1] by_step, double[:, ::1] by_listener, Py_ssize_t first, Py_ssize_t last,
):
    """Add the links' terms, weighted by `graph`, to `by_step` (4, steps) and `by_listener` (agents, 5).

    `r` and `counts` are from `deviations`. The last column of `by_listener` is Σ r².
    """
    cdef Py_ssize_t c, j, k, e, speaker, far, n = r.shape[2], stride = r.shape[1] * n
    cdef double[::1] sums = np.empty(4 * LAGS * n), terms = np.empty(LAGS * n), work = np.empty(2 * n)
    longest = np.diff(starts[bounds[first] : bounds[last] + 1]).max()
    cdef int32_t[::1] rows = np.empty(longest, np.int32)
    cdef double[::1] weights = np.empty(longest)
    with nogil:
        for j in range(r.shape[1]):
            for c in range(first, last):
                k = bounds[c]
                _cell_sums(&r[k, j, 0], &posted[k, 0], stride, bounds[c + 1] - k, n, &work[0], &sums[0])
                for k in range(bounds[c], bounds[c + 1]):
                    fill(&terms[0], 0, LAGS * n)
                    far = 0
                    for e in range(starts[k] + 1, starts[k + 1]):
                        speaker = sources[e]
                        if not bounds[c] <= speaker < bounds[c + 1]:
                            rows[far], weights[far], far = speaker, graph[e], far + 1
                            continue
                        _add_near(
                            &r[k, j, 0], &r[speaker, j, 0], &posted[k, 0], &posted[speaker, 0], &counts[c, 0],
                            &sums[0], graph[e], n, &work[0], &work[n], &terms[0],
                        )
                    _add_listener(
                        &r[0, j, 0], stride, k, &rows[0], &weights[0], far, n, &work[0], &terms[0],
                        &by_step[0, 0], &by_listener[k, 0],
                    )
