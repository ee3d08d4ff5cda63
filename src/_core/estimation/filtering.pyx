"""The one-step predictions of x(t) = W x(t − 1) + c, and their residuals. rows.pxd has the layout."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t

from common cimport cloned, reads, sc_dot, sc_sum, writes
from rows cimport add_rows, fill


cdef cloned _mix(
    reads x, Py_ssize_t stride, const int32_t* rows, reads w, Py_ssize_t count, double scale, double base,
    Py_ssize_t n, writes out,
) noexcept nogil:
    fill(out, base, n)
    add_rows(x, stride, rows, w, count, scale, n, out)


def multiply(
    const int64_t[::1] starts, const int32_t[::1] sources, const double[::1] weights, const double[:, ::1] x,
    double[:, ::1] out, Py_ssize_t first, Py_ssize_t last,
):
    """Some rows of a CSR matrix times `x`."""
    cdef Py_ssize_t k, n = x.shape[1]
    cdef const int32_t* rows = &sources[0]
    cdef const double* w = &weights[0]
    with nogil:
        for k in range(first, last):
            _mix(&x[0, 0], n, rows + starts[k], w + starts[k], starts[k + 1] - starts[k], 1, 0, n, &out[k, 0])


def predict(
    const double[:, :, ::1] values, const uint8_t[:, ::1] posted, const int64_t[::1] firsts,
    const double[::1] rates, const int64_t[::1] starts, const int32_t[::1] sources, const int32_t[::1] cells,
    const double[::1] weights, const double[:, ::1] intercepts, const double[:, :, ::1] news, double gain,
    bint held, const double[:, :, ::1] before, double[:, :, ::1] expected, double[:, :, ::1] filtered,
    double[:, :, ::1] completed, double[::1] squares, Py_ssize_t first, Py_ssize_t last,
):
    """One sweep of a fixed-gain filter, in which each agent hears the others' states of the sweep `before`.

    With ν a post less its `expected` value, `filtered` adds gain · ν to that value, and `completed` adds
    ν / rate, which makes it unbiased at silent steps too. If `held`, all three stand until the next post, and
    `completed` is the post. `squares` is Σ ν² over the posts after the first.
    """
    cdef Py_ssize_t k, j, t, link, n = values.shape[2]
    cdef double[::1] heard = np.empty(n)
    cdef const int32_t* rows = &sources[0]
    cdef const double* w = &weights[0]
    cdef double guess, surprise, state, stale_guess, stale_post, total, boost
    cdef bint moves
    with nogil:
        for k in range(first, last):
            link, total, boost = starts[k] + 1, 0, 1 / rates[k]
            for j in range(values.shape[1]):
                heard[0] = 0
                _mix(
                    &before[0, j, 0], values.shape[1] * n, rows + link, w + link, starts[k + 1] - link, 1,
                    intercepts[k, j], n - 1, &heard[1],
                )
                state = stale_guess = stale_post = 0
                for t in range(n):
                    guess = heard[t] + news[cells[k], j, t] + w[link - 1] * state
                    surprise = (values[k, j, t] - guess) * posted[k, t]
                    total += surprise * surprise * (t > firsts[k])
                    moves = posted[k, t] | (not held)
                    state = guess + gain * surprise if moves else state
                    stale_guess = guess if moves else stale_guess
                    surprise *= 1 if held or t <= firsts[k] else boost
                    stale_post = guess + surprise if moves else stale_post
                    expected[k, j, t], filtered[k, j, t], completed[k, j, t] = stale_guess, state, stale_post
            squares[k] = total


cdef cloned _residuals(
    reads row, const uint8_t* posted, double boost, bint held, Py_ssize_t start, Py_ssize_t n, writes mask,
    writes out, double* intercept, double* squares,
) noexcept nogil:
    cdef Py_ssize_t t
    cdef double mean
    fill(mask, 0, start)
    for t in range(start, n):
        mask[t] = boost * posted[t] if held else 1
    for t in range(n):
        out[t] += row[t]
    mean = sc_dot(out, mask, n) / max(sc_sum(mask, n), 1e-300)
    for t in range(n):
        out[t] = (out[t] - mean) * mask[t]
    intercept[0] = mean
    squares[0] += sc_dot(out, out, n)


def residuals(
    const double[:, :, ::1] completed, const uint8_t[:, ::1] posted, const int64_t[::1] firsts,
    const double[::1] rates, const int64_t[::1] starts, const int32_t[::1] sources, const double[::1] weights,
    bint held, double[:, :, ::1] out, double[:, ::1] intercepts, double[::1] squares, Py_ssize_t first,
    Py_ssize_t last,
):
    """x(t) − W x(t − 1) less its mean, the intercept, after each agent's first post.

    If `held`, only posts count, each for 1 / rate steps. `squares` is the sum of squares.
    """
    cdef Py_ssize_t k, j, n = completed.shape[2]
    cdef double[::1] mask = np.empty(n)
    with nogil:
        for k in range(first, last):
            squares[k] = 0
            for j in range(completed.shape[1]):
                out[k, j, 0] = 0
                _mix(
                    &completed[0, j, 0], completed.shape[1] * n, &sources[starts[k]], &weights[starts[k]],
                    starts[k + 1] - starts[k], -1, 0, n - 1, &out[k, j, 1],
                )
                _residuals(
                    &completed[k, j, 0], &posted[k, 0], 1 / rates[k], held, firsts[k] + 1, n, &mask[0],
                    &out[k, j, 0], &intercepts[k, j], &squares[k],
                )
