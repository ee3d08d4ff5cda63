"""Log-sum-exp and softmax, each for the layout in which its callers hold their numbers."""

import numpy as np

from cython cimport floating

from common cimport SC_LOG_ZERO, cloned, inlined, reads, sc_add_logs, sc_exp, sc_log, sc_log1p, sc_max, writes

cdef enum:
    TILE = 256
    ROW_TILE = 1024  # numbers that stay in the nearest cache


cdef cloned _add_rows(const floating* rows, reads weights, writes totals, Py_ssize_t count, Py_ssize_t stride,
                      Py_ssize_t n) noexcept nogil:
    cdef double top[TILE]
    cdef Py_ssize_t row, i
    for i in range(n):
        top[i] = sc_max(totals[i], SC_LOG_ZERO)
    for row in range(count):
        for i in range(n):
            top[i] = sc_max(top[i], rows[row * stride + i] + weights[row])
    for i in range(n):
        totals[i] = sc_exp(totals[i] - top[i])
    for row in range(count):
        for i in range(n):
            totals[i] += sc_exp(rows[row * stride + i] + weights[row] - top[i])
    for i in range(n):
        totals[i] = top[i] + sc_log(totals[i])


def add_rows(const floating[:, ::1] rows, const double[::1] weights, double[::1] totals, Py_ssize_t start,
             Py_ssize_t stop):
    """totals = log(exp(totals) + Σ exp(row + its weight)), in the columns from `start` to `stop`."""
    with nogil:
        while start < stop:
            _add_rows(&rows[0, start], &weights[0], &totals[start], rows.shape[0], rows.shape[1],
                      min(TILE, stop - start))
            start += TILE


cdef cloned _sum_terms(reads logs, reads weights, Py_ssize_t n, double* out) noexcept nogil:
    cdef double terms[ROW_TILE]
    cdef double top = SC_LOG_ZERO, total = 0
    cdef Py_ssize_t start = 0, count, i
    while start < n:
        count = min(ROW_TILE, n - start)
        for i in range(count):
            terms[i] = logs[start + i] + weights[start + i]
        sc_add_logs(&top, &total, terms, count)
        start += count
    out[0] = top + sc_log(total)


def products(const double[:, ::1] logs, const double[::1] weights):
    """log Σ exp(row + weights), for each row of `logs`."""
    result = np.full(logs.shape[0], -np.inf)
    cdef double[::1] out = result
    cdef Py_ssize_t row
    with nogil:
        for row in range(logs.shape[0] if logs.shape[1] else 0):
            _sum_terms(&logs[row, 0], &weights[0], logs.shape[1], &out[row])
    return result


cdef cloned _exponentiate(writes x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] = sc_exp(x[i])


def exponentiate(double[::1] logs):
    """exp in place. NumPy's own is vectorized only with AVX-512."""
    with nogil:
        _exponentiate(&logs[0], logs.shape[0])


cdef cloned _softmax(reads ratios, Py_ssize_t wrong, Py_ssize_t size, writes peak, writes rest,
                     writes beliefs) noexcept nogil:
    cdef Py_ssize_t h, k
    for h in range(wrong):
        for k in range(size):
            peak[k] = sc_max(peak[k], -ratios[h * size + k])
    for k in range(size):
        rest[k] = beliefs[k] = sc_exp(-peak[k])
    for h in range(wrong):
        for k in range(size):
            beliefs[(h + 1) * size + k] = sc_exp(-ratios[h * size + k] - peak[k])
            rest[k] += beliefs[(h + 1) * size + k]
    for h in range(wrong + 1):
        for k in range(size):
            beliefs[h * size + k] /= rest[k]
    for k in range(size):
        rest[k] = sc_log(rest[k])


def softmax_columns(const double[:, ::1] ratios):
    """For each column λ, the softmax of (0, −λ), after two rows that sum to the log of its normalizer.

    Those are the largest of 0 and −λ, and the rest. Apart, they keep their digits where λ is large.
    """
    result = np.zeros((ratios.shape[0] + 3, ratios.shape[1]))
    cdef double[:, ::1] out = result
    if ratios.shape[1]:
        with nogil:
            _softmax(&ratios[0, 0], ratios.shape[0], ratios.shape[1], &out[0, 0], &out[1, 0], &out[2, 0])
    return result


cdef inlined _normalize(writes x, writes terms, writes sums, Py_ssize_t rows, Py_ssize_t size) noexcept nogil:
    # Short passes, so that exp and log run over flat arrays whatever the size of a row.
    cdef Py_ssize_t row, i
    cdef double largest, below, ties
    for row in range(rows):
        largest = x[row * size]
        for i in range(1, size):
            largest = sc_max(largest, x[row * size + i])
        for i in range(size):
            x[row * size + i] -= largest
    for i in range(rows * size):
        terms[i] = sc_exp(x[i])
    for row in range(rows):
        # Leaving the largest term's 1 out of the sum keeps the digits of a belief close to 1.
        below, ties = 0, -1
        for i in range(size):
            below += terms[row * size + i] if x[row * size + i] < 0 else 0.0
            ties += 0.0 if x[row * size + i] < 0 else 1.0
        sums[row] = below + ties
    for row in range(rows):
        sums[row] = sc_log1p(sums[row])
    for row in range(rows):
        for i in range(size):
            x[row * size + i] -= sums[row]


cdef cloned _tile(writes x, writes terms, writes sums, Py_ssize_t rows, Py_ssize_t size) noexcept nogil:
    if size == 2:
        _normalize(x, terms, sums, rows, 2)
    elif size == 3:
        _normalize(x, terms, sums, rows, 3)
    elif size == 4:
        _normalize(x, terms, sums, rows, 4)
    else:
        _normalize(x, terms, sums, rows, size)


def normalize(double[:, ::1] logs):
    """Subtract from each row its log-sum-exp. This keeps the digits of logs near 0."""
    cdef double[::1] sums = np.empty(max(1, ROW_TILE // logs.shape[1]))
    cdef double[:, ::1] terms = np.empty((sums.shape[0], logs.shape[1]))
    cdef Py_ssize_t first = 0, rows
    with nogil:
        while first < logs.shape[0]:
            rows = min(sums.shape[0], logs.shape[0] - first)
            _tile(&logs[first, 0], &terms[0, 0], &sums[0], rows, logs.shape[1])
            first += rows
