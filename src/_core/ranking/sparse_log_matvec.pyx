"""Weighted sums of effects, in logs. The approximate ranking multiplies by |C| with these."""

from libc.stdint cimport int32_t

from common cimport SC_LOG_ZERO, cloned, reads, sc_add_logs, sc_log, sc_prefetch, writes

cdef enum:
    TILE = 256
    LOOKAHEAD = 24  # pairs


cdef cloned _sum_logs(const int32_t* indptr, const int32_t* targets, const float* effects, reads weights,
                      writes totals, Py_ssize_t width, Py_ssize_t count) noexcept nogil:
    cdef double terms[TILE]
    cdef Py_ssize_t m, j, i, n
    cdef double top, total
    for m in range(count):
        top, total, j = SC_LOG_ZERO, 0, indptr[m]
        while j < indptr[m + 1]:
            n = min(TILE, indptr[m + 1] - j)
            for i in range(n):
                terms[i] = effects[j + i] + weights[targets[j + i] * width]
            sc_add_logs(&top, &total, terms, n)
            j += n
        totals[m] = top + sc_log(total)


cdef cloned _sum_plain(const int32_t* indptr, const int32_t* targets, const float* effects,
                       const float* shares, reads weights, writes totals, writes covered, Py_ssize_t width,
                       Py_ssize_t column, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t m, j, last = indptr[count] - 1
    cdef double total, weight, mass
    cdef const double* row
    for m in range(count):
        total = weight = mass = 0
        for j in range(indptr[m], indptr[m + 1]):
            sc_prefetch(weights + targets[min(j + LOOKAHEAD, last)] * width)
            row = weights + targets[j] * width
            total += row[0] * effects[j]
            weight += row[column]
            mass += row[column] * shares[j]
        totals[m], covered[m], covered[count + m] = total, weight, mass
    for m in range(count):
        totals[m] = sc_log(totals[m])


def sum_pairs(
    const int32_t[::1] indptr, const int32_t[::1] targets, const float[::1] effects, const float[::1] shares,
    const double[:, ::1] weights, bint in_logs, double[::1] totals, double[:, :, ::1] covered,
):
    """For each row of pairs, totals = log Σ effects·weights[target, 0]. With `in_logs`, both are logs.

    For each further column w of `weights`, `covered` gets Σ w[target] and Σ w[target]·share.
    """
    cdef Py_ssize_t h, count = totals.shape[0], width = weights.shape[1]
    if indptr[0] == indptr[count]:
        return
    with nogil:
        for h in range(1, width):
            _sum_plain(&indptr[0], &targets[0], &effects[0], &shares[0], &weights[0, 0], &totals[0],
                       &covered[h - 1, 0, 0], width, h, count)
        if in_logs:
            _sum_logs(&indptr[0], &targets[0], &effects[0], &weights[0, 0], &totals[0], width, count)
