"""Each agent's posts regressed on earlier values of other series.

`series` is (rows, D, steps), and row k belongs to agent k. `usable[k, t]` marks the posts to explain.
Regression i explains `agents[i]` at step t by the rows `sources[starts[i]:starts[i + 1]]` at step t − 1,
with the same weights in each of the D dimensions. Whatever has a value for each source is laid out like
`sources`.
"""

import numpy as np

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t

from common cimport cloned, inlined, reads, sc_dot, sc_prefetch, sc_sum, writes
from nnls cimport WORK_VECTORS, Problem, dot_rows, fill_gram, solve

cdef enum:
    # Sources up to which a Gram matrix beats the passes over X that it saves: always, and given many posts.
    MAX_ALWAYS_GRAM = 48
    MAX_GRAM = 1024


cdef inlined _centred(
    reads row, const int64_t* steps, Py_ssize_t n, bint run, writes out, double* mean
) noexcept nogil:
    """The row at `steps`, less its mean there. In a `run` the steps are consecutive."""
    cdef Py_ssize_t t
    cdef double centre
    if run:
        row += steps[0]
        centre = sc_sum(row, n) / n
        for t in range(n):
            out[t] = row[t] - centre
    else:
        for t in range(n):
            out[t] = row[steps[t]]
        centre = sc_sum(out, n) / n
        for t in range(n):
            out[t] -= centre
    mean[0] = centre


cdef class Sample:
    """The posts at `steps`, which may repeat, and scratch for regressions of up to `max_sources`."""

    cdef const double[:, :, ::1] series
    cdef const uint8_t[:, ::1] usable
    cdef const int64_t[::1] steps
    cdef int64_t[::1] chosen
    cdef double[::1] x, means, gram, work
    cdef Py_ssize_t n

    def __init__(self, series, usable, steps, Py_ssize_t max_sources):
        self.series, self.usable, self.steps = series, usable, steps
        self.chosen = np.empty(len(steps) + 1, np.int64)
        self.x = np.empty((max_sources + 2) * series.shape[1] * len(steps) + 1)
        self.means = np.empty((max_sources + 1) * series.shape[1])
        self.gram = np.empty((min(max_sources, MAX_GRAM) + 1) ** 2)
        self.work = np.empty((WORK_VECTORS + 2) * max_sources)


cdef inlined _gather(Sample s, Py_ssize_t agent, const int32_t* sources, Py_ssize_t size) noexcept nogil:
    """Put a centred row for each source in `s.x`, then the agent's posts. Each has `s.n` values."""
    cdef Py_ssize_t i, j, t, count = 0, dimensions = s.series.shape[1]
    cdef int64_t* chosen = &s.chosen[0]
    cdef const uint8_t* usable = &s.usable[agent, 0]
    cdef const double* row
    cdef bint run = True
    for t in range(s.steps.shape[0]):
        chosen[count] = s.steps[t] - 1
        count += usable[s.steps[t]]
    for t in range(count):
        run &= chosen[t] == chosen[0] + t
    s.n = count * dimensions
    if count == 0:
        return
    for i in range(size + 1):
        if i + 1 < size:
            for t in range(0, min(s.series.shape[2], 256), 8):
                sc_prefetch(&s.series[sources[i + 1], 0, t])
        for j in range(dimensions):
            row = &s.series[sources[i], j, 0] if i < size else &s.series[agent, j, 1]
            _centred(row, chosen, count, run, &s.x[i * s.n + j * count], &s.means[i * dimensions + j])


cdef cloned _pool(Sample s, Py_ssize_t agent, const int32_t* sources, Py_ssize_t size) noexcept nogil:
    _gather(s, agent, sources, size)
    fill_gram(&s.x[0], size + 1, s.n, &s.gram[0])


def pool(
    Sample sample, const int64_t[::1] agents, const int32_t[:, ::1] sources, const double[::1] variance,
    double[::1] out,
):
    """Add to `out` each agent's Gram matrix of its sources and its posts, divided by its `variance`."""
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(agents.shape[0]):
            _pool(sample, agents[i], &sources[i, 0], sources.shape[1])
            for j in range(out.shape[0]):
                out[j] += sample.gram[j] / variance[agents[i]]


cdef cloned _prepare(Sample s, Py_ssize_t agent, const int32_t* sources, Problem* p) noexcept nogil:
    cdef Py_ssize_t i, size = p.size
    cdef double* squares = &s.work[WORK_VECTORS * size]
    cdef double* moments = squares + size
    _gather(s, agent, sources, size)
    p.n, p.x, p.fitted, p.squares, p.moments = s.n, &s.x[0], &s.x[(size + 1) * s.n], squares, moments
    p.gram = &s.gram[0] if size <= MAX_ALWAYS_GRAM or size <= min(MAX_GRAM, s.n // 8) else NULL
    if p.gram:
        fill_gram(p.x, size + 1, p.n, &s.gram[0])
        for i in range(size):
            squares[i], moments[i] = p.gram[i * (size + 2)], p.gram[size * (size + 1) + i]
    else:
        dot_rows(p.x, size, p.n, p.x + size * p.n, moments)
        for i in range(size):
            squares[i] = sc_dot(p.x + i * p.n, p.x + i * p.n, p.n)


cdef cloned _solve(const Problem* p, double* w, double* work, bint* solved) noexcept nogil:
    solve(p, w, work, solved)


def solve_gram(const double[:, ::1] gram, double cap, double[::1] weights):
    """Fit from a Gram matrix of the sources and then the posts. Returns whether that converged."""
    cdef Py_ssize_t size = weights.shape[0]
    cdef double[::1] squares = np.diagonal(gram).copy(), work = np.empty(WORK_VECTORS * size)
    # Just enough of a ridge to settle sources that are equal, or empty.
    cdef double[::1] ridge = 1e-12 * np.diagonal(gram) + 1e-9, prior = np.zeros(size)
    cdef Problem p = Problem(
        size, 0, NULL, &gram[0, 0], &squares[0], &gram[size, 0], &prior[0], &ridge[0], cap, 1.0, NULL
    )
    cdef bint solved
    _solve(&p, &weights[0], &work[0], &solved)
    return solved


def regress(
    Sample sample, const int64_t[::1] agents, const int64_t[::1] starts, const int32_t[::1] sources,
    const double[::1] variance, const double[::1] prior, const double[:, ::1] ridges, double cap,
    double[:, ::1] weights, double[:, :, ::1] intercepts,
):
    """Fit once for each row of `ridges`, and return how many fits failed to converge.

    `intercepts` is (agents, ridges, D). An agent with no post in the sample gets NaN there.
    """
    cdef Py_ssize_t i, r, j, source, failed = 0, dimensions = sample.series.shape[1]
    cdef Problem p
    cdef double* w
    cdef double rest
    cdef bint solved
    with nogil:
        for i in range(agents.shape[0]):
            p.size, p.prior, p.cap = starts[i + 1] - starts[i], &prior[starts[i]], cap
            _prepare(sample, agents[i], &sources[starts[i]], &p)
            p.noise = p.n * variance[agents[i]]
            for r in range(ridges.shape[0]):
                p.ridge, w = &ridges[r, starts[i]], &weights[r, starts[i]]
                for source in range(p.size):
                    w[source] = weights[r - 1, starts[i] + source] if r else p.prior[source]
                _solve(&p, w, &sample.work[0], &solved)
                failed += not solved
                for j in range(dimensions):
                    rest = sample.means[p.size * dimensions + j] if p.n else NAN
                    for source in range(p.size):
                        rest -= w[source] * sample.means[source * dimensions + j]
                    intercepts[i, r, j] = rest
    return failed


cdef cloned _add_errors(
    reads series, Py_ssize_t stride, Py_ssize_t agent, const uint8_t* usable, const int32_t* sources,
    reads weights, Py_ssize_t size, double intercept, Py_ssize_t n, writes residuals, writes out,
) noexcept nogil:
    cdef Py_ssize_t i, t
    cdef const double* row = series + agent * stride + 1
    for t in range(n):
        residuals[t] = row[t] - intercept
    for i in range(size):
        if i + 2 < size:
            for t in range(0, min(n, 64), 8):
                sc_prefetch(series + sources[i + 2] * stride + t)
        row = series + sources[i] * stride
        for t in range(n):
            residuals[t] -= weights[i] * row[t]
    for t in range(n):
        out[t] += residuals[t] * residuals[t] * usable[t]


def add_errors(
    const double[:, :, ::1] series, const uint8_t[:, ::1] usable, Py_ssize_t first, const int64_t[::1] agents,
    const int64_t[::1] starts, const int32_t[::1] sources, const double[:, ::1] weights,
    const double[:, :, ::1] intercepts, double[:, ::1] out,
):
    """Add to `out[r, t]` the squared errors of fit r at step `first + t`. A NaN intercept adds nothing."""
    cdef Py_ssize_t i, r, j, n = out.shape[1]
    cdef double[::1] residuals = np.empty(n)
    with nogil:
        for i in range(agents.shape[0]):
            if intercepts[i, 0, 0] != intercepts[i, 0, 0]:
                continue
            for r in range(weights.shape[0]):
                for j in range(series.shape[1]):
                    _add_errors(
                        &series[0, j, first - 1], series.shape[1] * series.shape[2], agents[i],
                        &usable[agents[i], first], &sources[starts[i]], &weights[r, starts[i]],
                        starts[i + 1] - starts[i], intercepts[i, r, j], n, &residuals[0], &out[r, 0],
                    )
