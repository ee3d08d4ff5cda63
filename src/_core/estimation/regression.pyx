"""A Gauss–Newton step for each listener's weights. rows.pxd has the layout, and nnls.pxd the solver."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t

from common cimport cloned, inlined, reads, sc_dot, sc_prefetch, sc_sum, writes
from nnls cimport WORK_VECTORS, Problem, fill_gram, solve

cdef enum:
    # Sources up to which a Gram matrix beats the passes over X that it saves: always, and given many posts.
    MAX_ALWAYS_GRAM = 48
    MAX_GRAM = 1024


cdef inline inlined _centred(
    reads row, reads means, double loading, const int64_t* steps, Py_ssize_t n, writes out
) noexcept nogil:
    """row − loading · means at `steps`, less its mean there."""
    cdef Py_ssize_t t, start = steps[0]
    cdef double centre
    if steps[n - 1] - start != n - 1:
        for t in range(n):
            out[t] = row[steps[t]] - loading * means[steps[t]]
    elif loading:
        for t in range(n):
            out[t] = row[start + t] - loading * means[start + t]
    else:
        for t in range(n):
            out[t] = row[start + t]
    centre = sc_sum(out, n) / n
    for t in range(n):
        out[t] -= centre


cdef cloned _step(
    reads states, reads means, reads loadings, Py_ssize_t dimensions, Py_ssize_t length,
    const int32_t* sources, const int32_t* cells, const int64_t* steps, Py_ssize_t count, Problem* p,
    double* x, double* gram, double* w, double* work, bint* solved,
) noexcept nogil:
    cdef Py_ssize_t i, j, t, size = p.size
    cdef double* squares = work + WORK_VECTORS * size
    for i in range(size if count else 0):
        if i + 1 < size:
            for t in range(0, min(length, 256), 8):
                sc_prefetch(states + sources[i + 1] * dimensions * length + t)
        for j in range(dimensions):
            _centred(
                states + (sources[i] * dimensions + j) * length, means + (cells[i] * dimensions + j) * length,
                loadings[sources[i]], steps, count, x + i * p.n + j * count,
            )
    p.x, p.fitted, p.squares = x, x + size * p.n, squares
    p.gram = gram if size <= MAX_ALWAYS_GRAM or size <= min(MAX_GRAM, p.n // 8) else NULL
    if p.gram:
        fill_gram(x, size, p.n, gram)
    for i in range(size):
        squares[i] = gram[i * (size + 1)] if p.gram else sc_dot(x + i * p.n, x + i * p.n, p.n)
    solve(p, w, work, solved)


def regress(
    const double[:, :, ::1] states, const double[:, :, ::1] means, const double[::1] loadings,
    const uint8_t[:, ::1] posted, const int64_t[::1] firsts, const int64_t[::1] starts,
    const int32_t[::1] sources, const int32_t[::1] source_cells, const double[::1] variance,
    const double[::1] scores, const double[::1] prior, const double[::1] ridges, double cap,
    double[::1] weights, Py_ssize_t first, Py_ssize_t last,
):
    """Improve `weights`, and return how many listeners' did not converge.

    A listener's X has its sources' `states`, less their `loadings` times their cells' `means`, at the steps
    before its posts but the first. `scores` is X times the residuals at the weights given.
    """
    cdef Py_ssize_t k, t, link, count, failed = 0, dimensions = states.shape[1], length = states.shape[2]
    cdef Py_ssize_t longest = np.diff(starts[first : last + 1]).max()
    cdef int64_t[::1] steps = np.empty(length, np.int64)
    cdef double[::1] x = np.empty((longest + 1) * dimensions * length)
    cdef double[::1] gram = np.empty(min(longest, MAX_GRAM) ** 2)
    cdef double[::1] work = np.empty((WORK_VECTORS + 1) * longest)
    cdef Problem p
    cdef bint solved
    with nogil:
        for k in range(first, last):
            link, count = starts[k], 0
            for t in range(firsts[k] + 1, length):
                steps[count] = t - 1
                count += posted[k, t]
            p.size, p.n, p.cap = starts[k + 1] - link, count * dimensions, cap
            p.scores, p.prior, p.ridge = &scores[link], &prior[link], &ridges[link]
            p.noise = p.n * variance[k]
            _step(
                &states[0, 0, 0], &means[0, 0, 0], &loadings[0], dimensions, length, &sources[link],
                &source_cells[link], &steps[0], count, &p, &x[0], &gram[0], &weights[link], &work[0], &solved,
            )
            failed += not solved
    return failed
