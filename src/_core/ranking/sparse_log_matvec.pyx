"""Weighted sums of effects, in logs. The approximate ranking multiplies by |C| with these."""

from libc.stdint cimport int32_t

from common cimport (SC_LOG_ZERO, cloned, reads, sc_exp, sc_largest, sc_log, sc_max, sc_prefetch, sc_sum,
                     writes)

cdef enum:
    TILE = 256
    LOOKAHEAD = 24  # pairs


cdef cloned _sum_pairs(
    const int32_t* indptr, const int32_t* targets, const float* effects, const float* shares, reads weights,
    writes totals, writes covered, Py_ssize_t width, Py_ssize_t start, Py_ssize_t stop,
) noexcept nogil:
    cdef double terms[TILE]
    cdef Py_ssize_t m, j, i, h, n, last = indptr[stop] - 1
    cdef double top, total, higher, weight, mass
    for m in range(start, stop):
        top, total, j = SC_LOG_ZERO, 0, indptr[m]
        while j < indptr[m + 1]:
            n = min(TILE, indptr[m + 1] - j)
            for i in range(n):
                sc_prefetch(weights + targets[min(j + i + LOOKAHEAD, last)] * width)
                terms[i] = effects[j + i] + weights[targets[j + i] * width]
            higher = sc_max(top, sc_largest(terms, n))
            for i in range(n):
                terms[i] = sc_exp(terms[i] - higher)
            total, top = sc_sum(terms, n) + (total * sc_exp(top - higher) if total else 0), higher
            for h in range(1, width):
                weight, mass = 0, 0
                for i in range(j, j + n):
                    weight += weights[targets[i] * width + h]
                    mass += weights[targets[i] * width + h] * shares[i]
                covered[(m * (width - 1) + h - 1) * 2] += weight
                covered[(m * (width - 1) + h - 1) * 2 + 1] += mass
            j += n
        totals[m] = top + sc_log(total)


def sum_pairs(
    const int32_t[::1] indptr, const int32_t[::1] targets, const float[::1] effects,
    const float[::1] shares, const double[:, ::1] weights, double[::1] totals, double[:, :, ::1] covered,
    Py_ssize_t start, Py_ssize_t stop,
):
    """For each source, totals = log Σ exp(effects + weights[target, 0]) over its pairs.

    For each further column w of `weights`, `covered` gains Σ w[target] and Σ w[target]·share.
    """
    if indptr[start] == indptr[stop]:
        return
    with nogil:
        _sum_pairs(
            &indptr[0], &targets[0], &effects[0], &shares[0], &weights[0, 0], &totals[0], &covered[0, 0, 0],
            weights.shape[1], start, stop,
        )
