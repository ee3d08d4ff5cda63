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
    cdef const int32_t* rows = &sources[0] if sources.shape[0] else NULL
    cdef const double* w = &weights[0] if weights.shape[0] else NULL
    with nogil:
        for k in range(first, last):
            _mix(&x[0, 0], n, rows + starts[k], w + starts[k], starts[k + 1] - starts[k], 1, 0, n, &out[k, 0])


cdef cloned _filter(
    reads values, const uint8_t* posted, reads news, double own, double gain, double held, double boost,
    Py_ssize_t start, Py_ssize_t n, writes heard, writes expected, writes filtered, writes completed,
    double* squares,
) noexcept nogil:
    """One series. The state is a · (the last state) + b, and only that recursion cannot be vectorized."""
    cdef Py_ssize_t t
    cdef double stays, pull, state = 0, guess = 0, post = 0
    for t in range(n):  # a and b wait in `expected` and `completed`
        heard[t] += news[t]
        stays, pull = held * (1 - posted[t]), gain * posted[t]
        expected[t] = stays + (1 - stays) * (1 - pull) * own
        completed[t] = (1 - stays) * ((1 - pull) * heard[t] + pull * values[t])
    for t in range(n):
        state = filtered[t] = expected[t] * state + completed[t]
    expected[0] = heard[0]
    for t in range(1, n):
        expected[t] = heard[t] + own * filtered[t - 1]
    for t in range(n):  # `heard` becomes ν
        heard[t] = (values[t] - expected[t]) * posted[t]
        completed[t] = expected[t] + heard[t] * (boost if t >= start else 1)
    squares[0] += sc_dot(heard + start, heard + start, n - start)
    for t in range(n if held else 0):
        stays = 1 - posted[t]
        guess = expected[t] = stays * guess + posted[t] * expected[t]
        post = completed[t] = stays * post + posted[t] * completed[t]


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
    cdef Py_ssize_t k, j, link, n = values.shape[2]
    cdef double[::1] heard = np.empty(n)
    cdef const int32_t* rows = &sources[0]
    cdef const double* w = &weights[0]
    with nogil:
        for k in range(first, last):
            link, squares[k] = starts[k] + 1, 0
            for j in range(values.shape[1]):
                heard[0] = 0
                _mix(
                    &before[0, j, 0], values.shape[1] * n, rows + link, w + link, starts[k + 1] - link, 1,
                    intercepts[k, j], n - 1, &heard[1],
                )
                _filter(
                    &values[k, j, 0], &posted[k, 0], &news[cells[k], j, 0], w[link - 1], gain, held,
                    1 if held else 1 / rates[k], firsts[k] + 1, n, &heard[0], &expected[k, j, 0],
                    &filtered[k, j, 0], &completed[k, j, 0], &squares[k],
                )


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
