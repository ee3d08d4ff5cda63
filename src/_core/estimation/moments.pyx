"""Sums of instrument × residual, for each link and pooled over all. rows.pxd has the layout.

`expected`, `filtered`, `completed` and `residuals` come from filtering.pyx, and `x_means` holds each cell's
weighted mean of `x`. An instrument at step t − 1 meets a residual at step t.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t

from common cimport cloned, inlined, reads, sc_dot, sc_prefetch, sc_sum, writes
from nnls cimport sc_dots_4x2
from rows cimport add_rows, fill


cdef inline inlined _excess(
    reads value, reads expected, reads filtered, reads completed, Py_ssize_t n, writes out
) noexcept nogil:
    """What weighting a post by 1 / rate adds to its product with the same agent's instrument."""
    cdef Py_ssize_t t
    for t in range(n):
        out[t] = (filtered[t] - expected[t]) * (completed[t] - value[t])


cdef cloned _link_sums(
    reads filtered, reads filtered_means, reads loadings, Py_ssize_t stride, const int32_t* sources,
    const int32_t* cells, Py_ssize_t count, reads residuals, reads residual_means, double cleaning,
    reads counts, reads signs, Py_ssize_t n, double* work, double* links, Py_ssize_t links_stride,
    double* own,
) noexcept nogil:
    cdef Py_ssize_t i, t
    cdef double dots[8]
    cdef const double* rows[4]
    cdef const double* level = filtered_means + cells[sources[0]] * stride
    cdef const double* state = filtered + sources[0] * stride
    for t in range(n):
        work[2 * n + t] = residuals[t] - cleaning * residual_means[t]
        work[t] = work[2 * n + t] * counts[t]
        work[n + t] = work[2 * n + t] * signs[t]
        work[3 * n + t] = state[t] - loadings[sources[0]] * level[t]
    own[0] += sc_dot(work + 3 * n, work + 3 * n, n)
    own[1] += sc_dot(work + 2 * n, work + 2 * n, n)
    own[2] += sc_dot(level, level, n)
    own[3] += sc_dot(level, work, n)
    rows[0], rows[1], rows[2], rows[3] = work, work + n, level, level
    for i in range(count):
        if i + 1 < count:
            for t in range(0, min(n, 256), 8):
                sc_prefetch(filtered + sources[i + 1] * stride + t)
        state, level = filtered + sources[i] * stride, filtered_means + cells[sources[i]] * stride
        sc_dots_4x2(rows, state, level, n, dots)
        links[i] += dots[0]
        links[links_stride + i] += dots[0] - loadings[sources[i]] * dots[4]
        links[2 * links_stride + i] += dots[1] - loadings[sources[i]] * dots[5]
        links[3 * links_stride + i] += dots[2]


def link_sums(
    const double[:, :, ::1] filtered, const double[:, :, ::1] filtered_means, const double[::1] loadings,
    const double[:, :, ::1] residuals, const double[:, :, ::1] residual_means, double cleaning,
    const int64_t[::1] starts, const int32_t[::1] sources, const int32_t[::1] cells, const double[::1] counts,
    const double[::1] signs, double[:, ::1] links, double[:, ::1] agents, Py_ssize_t first, Py_ssize_t last,
):
    """Add to `links` (4, links) and `agents` (agents, 4).

    Let r be the listener's residual less `cleaning` times its cell's mean, L that cell's mean state, f the
    speaker's state, and s that less its loading times its own cell's mean. For each link the sums are of
    f·r·counts, s·r·counts, s·r·signs and f·L. For each agent they are of s², r², L² and L·r·counts.
    """
    cdef Py_ssize_t k, j, n = filtered.shape[2] - 1
    cdef double[::1] work = np.empty(4 * n)
    with nogil:
        for k in range(first, last):
            for j in range(filtered.shape[1]):
                _link_sums(
                    &filtered[0, j, 0], &filtered_means[0, j, 0], &loadings[0], filtered.shape[1] * (n + 1),
                    &sources[starts[k]], &cells[0], starts[k + 1] - starts[k], &residuals[k, j, 1],
                    &residual_means[cells[k], j, 1], cleaning, &counts[1], &signs[1], n, &work[0],
                    &links[0, starts[k]], links.shape[1], &agents[k, 0],
                )


cdef cloned _add_excess(
    reads value, reads expected, reads filtered, reads completed, Py_ssize_t n, writes work,
    const double* factors, Py_ssize_t count, double* out,
) noexcept nogil:
    cdef Py_ssize_t i, t
    _excess(value, expected, filtered, completed, n - 1, work)
    for i in range(count):
        for t in range(n - 1):
            out[i * n + t + 1] += factors[i] * work[t]


def excess_by_step(
    const double[:, :, ::1] values, const double[:, :, ::1] expected, const double[:, :, ::1] filtered,
    const double[:, :, ::1] completed, const double[:, ::1] factors, double[:, ::1] out, Py_ssize_t first,
    Py_ssize_t last,
):
    """out[i, t] += Σ factors[k, i] · (k's excess at t − 1)."""
    cdef Py_ssize_t k, j, n = values.shape[2]
    cdef double[::1] work = np.empty(n)
    with nogil:
        for k in range(first, last):
            for j in range(values.shape[1]):
                _add_excess(
                    &values[k, j, 0], &expected[k, j, 0], &filtered[k, j, 0], &completed[k, j, 0], n,
                    &work[0], &factors[k, 0], factors.shape[1], &out[0, 0],
                )


cdef cloned _weigh_excess(
    reads value, reads expected, reads filtered, reads completed, Py_ssize_t n, writes work, reads counts,
    reads signs, double* out,
) noexcept nogil:
    _excess(value, expected, filtered, completed, n, work)
    out[0] += sc_dot(work, counts, n)
    out[1] += sc_dot(work, signs, n)


def excess_by_agent(
    const double[:, :, ::1] values, const double[:, :, ::1] expected, const double[:, :, ::1] filtered,
    const double[:, :, ::1] completed, const double[::1] counts, const double[::1] signs, double[:, ::1] out,
    Py_ssize_t first, Py_ssize_t last,
):
    """Add to out[k] the sums of k's excess at t − 1 times `counts[t]`, and times `signs[t]`."""
    cdef Py_ssize_t k, j, n = values.shape[2] - 1
    cdef double[::1] work = np.empty(n)
    with nogil:
        for k in range(first, last):
            for j in range(values.shape[1]):
                _weigh_excess(
                    &values[k, j, 0], &expected[k, j, 0], &filtered[k, j, 0], &completed[k, j, 0], n,
                    &work[0], &counts[1], &signs[1], &out[k, 0],
                )


cdef inline inlined _undo_centring(writes row, reads mask, Py_ssize_t n) noexcept nogil:
    """Centre a row, and add each half's mean to that half: the half-panel jackknife for Nickell's bias."""
    cdef Py_ssize_t t, half = n // 2
    cdef double early = sc_sum(row, half), late = sc_sum(row + half, n - half)
    cdef double before = sc_sum(mask, half), after = sc_sum(mask + half, n - half)
    cdef double mean = (early + late) / max(before + after, 1e-300)
    early = (early - mean * before) / max(before, 1e-300) - mean
    late = (late - mean * after) / max(after, 1e-300) - mean
    for t in range(n):
        row[t] += mask[t] * (early if t < half else late)


cdef inline inlined _add_products(reads rows, double weight, Py_ssize_t n, writes out) noexcept nogil:
    """Add the nine products of rows 0 to 2 with rows 3 to 5, to rows of n + 1 that start at step 1."""
    cdef Py_ssize_t a, b, t
    for a in range(3):
        for b in range(3):
            for t in range(n):
                out[(3 * a + b) * (n + 1) + t] += weight * rows[a * n + t] * rows[(3 + b) * n + t]


ctypedef struct Dimension:
    # Each points at step 0 of agent or cell 0.
    const double* filtered
    const double* filtered_means
    const double* expected
    const double* expected_means
    const double* completed
    const double* residuals
    const double* loadings
    const double* expected_loadings
    Py_ssize_t stride


cdef cloned _add_listener(
    const Dimension* x, const int32_t* sources, const int32_t* cells, reads graph, reads shape, reads typical,
    Py_ssize_t count, reads mask, double weight, Py_ssize_t n, writes loaded, double* rows, double* sums,
    double* out,
) noexcept nogil:
    cdef Py_ssize_t t, i, stride = x.stride, own = sources[0] * stride
    fill(rows + n, 0, 2 * n)
    fill(rows + 5 * n, 0, n)
    add_rows(x.filtered, stride, sources + 1, graph + 1, count - 1, 1, n, rows + n)
    for i in range(count):
        loaded[i] = graph[i] * x.loadings[sources[i]]
    add_rows(x.filtered_means, stride, cells + 1, loaded + 1, count - 1, -1, n, rows + n)
    add_rows(x.completed, stride, sources + 1, shape + 1, count - 1, 1, n, rows + 5 * n)
    add_rows(x.expected, stride, sources, typical, count, 1, n, rows + 2 * n)
    for i in range(count):
        loaded[i] = typical[i] * x.expected_loadings[sources[i]]
    add_rows(x.expected_means, stride, cells, loaded, count, -1, n, rows + 2 * n)
    for t in range(n):
        rows[t] = x.filtered[own + t] - x.loadings[sources[0]] * x.filtered_means[cells[0] * stride + t]
    for t in range(n):
        rows[3 * n + t] = x.residuals[own + t + 1]
    for t in range(n):
        rows[4 * n + t] = x.completed[own + t] * mask[t]
        rows[5 * n + t] *= mask[t]
    for i in range(3, 6):
        _undo_centring(rows + i * n, mask, n)
    _add_products(rows, weight, n, out)
    for t in range(6 * n):
        sums[t] += weight * rows[t]


cdef cloned _finish_cell(reads sums, double weight, Py_ssize_t n, writes out) noexcept nogil:
    _add_products(sums, -1 / weight, n, out)


def pooled_sums(
    const double[:, :, ::1] filtered, const double[:, :, ::1] filtered_means, const double[::1] loadings,
    const double[:, :, ::1] expected, const double[:, :, ::1] expected_means,
    const double[::1] expected_loadings,
    const double[:, :, ::1] completed, const double[:, :, ::1] residuals, const uint8_t[:, ::1] posted,
    const int64_t[::1] firsts, const double[::1] rates, bint held, const int64_t[::1] bounds,
    const int64_t[::1] starts, const int32_t[::1] sources, const int32_t[::1] source_cells,
    const double[::1] graph, const double[::1] shape, const double[::1] typical,
    const double[::1] precisions, double[:, :, ::1] out, Py_ssize_t first, Py_ssize_t last,
):
    """Add to `out` (3, 3, steps) the within-cell covariances of three instruments with three regressors.

    The instruments are the agent's state, those of its in-neighbours weighted by `graph`, and all their
    expected states weighted by `typical`; each less its loading times its cell's mean. The regressors are its
    residual, its own completed value, and its in-neighbours' weighted by `shape`. Listeners count by their
    `precisions`, which are 0 in a cell that is left out.
    """
    cdef Py_ssize_t c, k, j, t, link, n = filtered.shape[2] - 1
    cdef double[::1] rows = np.empty(6 * n), sums = np.empty(6 * n), mask = np.empty(n)
    cdef double[::1] loaded = np.empty(np.diff(starts[bounds[first] : bounds[last] + 1]).max())
    cdef double total
    cdef Dimension x
    with nogil:
        for j in range(filtered.shape[1]):
            x = Dimension(
                &filtered[0, j, 0], &filtered_means[0, j, 0], &expected[0, j, 0], &expected_means[0, j, 0],
                &completed[0, j, 0], &residuals[0, j, 0], &loadings[0], &expected_loadings[0],
                filtered.shape[1] * (n + 1),
            )
            for c in range(first, last):
                if precisions[bounds[c]] == 0:
                    continue
                fill(&sums[0], 0, 6 * n)
                total = 0
                for k in range(bounds[c], bounds[c + 1]):
                    fill(&mask[0], 0, firsts[k])
                    fill(&mask[0] + firsts[k], 1, n - firsts[k])
                    if held:
                        for t in range(n):
                            mask[t] *= posted[k, t + 1] / rates[k]
                    link, total = starts[k], total + precisions[k]
                    _add_listener(
                        &x, &sources[link], &source_cells[link], &graph[link], &shape[link], &typical[link],
                        starts[k + 1] - link, &mask[0], precisions[k], n, &loaded[0], &rows[0], &sums[0],
                        &out[0, 0, 1],
                    )
                _finish_cell(&sums[0], total, n, &out[0, 0, 1])
