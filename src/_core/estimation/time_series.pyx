"""Turns log-beliefs, stored step by step, into a time series for each agent."""

import numpy as np

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t

from common cimport cloned, inlined, reads, sc_prefetch, writes

cdef enum:
    # Steps moved at a time, so that the cache lines of one agent's posts are still there for the next.
    TRANSPOSED_STEPS = 64
    # Steps imputed at a time: more would leave the cache, and fewer would use only part of each line.
    IMPUTED_STEPS = 16


cdef cloned _carry_forward(
    double* row, const uint8_t* posted, Py_ssize_t n, double* mean, double* deviations, double* changes
) noexcept nogil:
    """Fill the gaps of a row that has a post, and add up its squared deviations and its squared changes."""
    cdef Py_ssize_t t, first = 0, count = 0
    cdef double origin, carried, value, total = 0, squares = 0, changed = 0
    while not posted[first]:
        first += 1
    origin = carried = row[first]
    for t in range(first, n):
        value = row[t] if posted[t] else carried
        changed += (value - carried) * (value - carried)
        row[t] = carried = value
        value = (value - origin) * posted[t]
        total, squares, count = total + value, squares + value * value, count + posted[t]
    mean[0] = origin + total / count
    deviations[0] += squares - total * total / count
    changes[0] += changed
    for t in range(first):
        row[t] = mean[0]


def contrasts(const double[:, :, :] logs, double[:, :, ::1] series, uint8_t[:, ::1] posted, Py_ssize_t first):
    """Write a tile of logs (steps, agents, H) to `series` (agents, H − 1, all steps) from step `first` on.

    Dimension j is the mean of the logs 0 to j less log j + 1, scaled to make the dimensions orthogonal and
    equally long (Helmert's contrasts). Returns an agent with a post that is partly NaN, or −1.
    """
    cdef Py_ssize_t span, k, j, t, start, stop, uneven = -1, steps = logs.shape[0]
    cdef double running, value, scale
    with nogil:
        for span in range((steps + TRANSPOSED_STEPS - 1) // TRANSPOSED_STEPS):
            start, stop = span * TRANSPOSED_STEPS, min((span + 1) * TRANSPOSED_STEPS, steps)
            for k in range(logs.shape[1]):
                for t in range(start, stop):
                    running = logs[t, k, 0]
                    posted[k, first + t] = running == running
                    for j in range(1, logs.shape[2]):
                        value = logs[t, k, j]
                        if (value == value) != (running == running):
                            uneven = k
                        series[k, j - 1, first + t] = running - j * value
                        running += value
                for j in range(2, logs.shape[2]):
                    scale = sqrt(2.0 / (j * (j + 1)))
                    for t in range(start, stop):
                        series[k, j - 1, first + t] *= scale
    return uneven


def carry_forward(
    double[:, :, ::1] series, uint8_t[:, ::1] posted, int64_t[::1] posts, int64_t[::1] firsts,
    double[:, ::1] means, double[::1] deviations, double[::1] changes,
):
    """Let each post stand until the next, and an agent's mean before its first, which `posted` then drops.

    The other outputs start at 0. `deviations` from the mean and `changes` between posts are sums of squares.
    """
    cdef Py_ssize_t k, j, t, count, n = series.shape[2]
    with nogil:
        for k in range(series.shape[0]):
            count = 0
            for t in range(n):
                count += posted[k, t]
            posts[k] = count
            if count == 0:
                series[k, :, :] = 0
                continue
            for j in range(series.shape[1]):
                _carry_forward(&series[k, j, 0], &posted[k, 0], n, &means[k, j], &deviations[k], &changes[k])
            t = 0
            while not posted[k, t]:
                t += 1
            posted[k, t], firsts[k] = 0, t


cdef inlined _impute_step(
    reads before, writes now, const uint8_t* gaps, const int32_t* agents, const int32_t* starts,
    const int32_t* sources, reads weights, reads intercepts, Py_ssize_t count,
) noexcept nogil:
    cdef Py_ssize_t i, source
    cdef double options[2]
    cdef double value
    for i in range(count):
        value = intercepts[i]
        for source in range(starts[i], starts[i + 1]):
            value += weights[source] * before[sources[source]]
        # A branch on silence could not be foreseen.
        options[0], options[1] = now[agents[i]], value
        now[agents[i]] = options[gaps[agents[i]]]


def impute(
    double[:, :, ::1] series, const uint8_t[:, ::1] gaps, Py_ssize_t start, Py_ssize_t stop,
    const int32_t[::1] agents, const int32_t[::1] starts, const int32_t[::1] sources,
    const double[::1] weights, const double[:, ::1] intercepts,
):
    """From step `start` to `stop`, impute each gap by a regression's prediction from the step before.

    `gaps` is (steps, agents), and `intercepts` (D, agents). Sorting the agents by size speeds it up.
    """
    cdef Py_ssize_t j, k, t, n, first = start, rows = series.shape[0]
    # A few steps of every row, laid out step by step.
    cdef double[:, ::1] window = np.empty((IMPUTED_STEPS + 1, rows | 8))
    with nogil:
        while first < stop:
            n = min(IMPUTED_STEPS, stop - first)
            for j in range(series.shape[1]):
                for k in range(rows):
                    for t in range(0, n + 1, 8):
                        sc_prefetch(&series[min(k + 8, rows - 1), j, first - 1 + t])
                    for t in range(n + 1):
                        window[t, k] = series[k, j, first - 1 + t]
                for t in range(n):
                    _impute_step(
                        &window[t, 0], &window[t + 1, 0], &gaps[first + t, 0], &agents[0], &starts[0],
                        &sources[0], &weights[0], &intercepts[j, 0], agents.shape[0],
                    )
                for k in range(gaps.shape[1]):
                    for t in range(0, n + 1, 8):
                        sc_prefetch(&series[min(k + 8, rows - 1), j, first - 1 + t])
                    for t in range(n):
                        series[k, j, first + t] = window[t + 1, k]
            first += n


cdef cloned _add_agent(
    reads row, const uint8_t* posted, double mean, double weight, Py_ssize_t n, writes latest, writes fresh,
    writes coverage,
) noexcept nogil:
    cdef Py_ssize_t t
    for t in range(n):
        latest[t] += weight * (row[t] - mean)
        fresh[t] += weight * (row[t] - mean) * posted[t]
        coverage[t] += weight * posted[t]


def add_factors(
    const double[:, :, ::1] series, const uint8_t[:, ::1] posted, const double[:, ::1] means,
    const double[::1] weights, double[:, :, ::1] out,
):
    """Add to `out`, weighted by `weights`: deviations from the means, those of new posts, and new posts."""
    cdef Py_ssize_t k, j
    with nogil:
        for k in range(series.shape[0]):
            for j in range(series.shape[1]):
                _add_agent(
                    &series[k, j, 0], &posted[k, 0], means[k, j], weights[k], series.shape[2],
                    &out[0, j, 0], &out[1, j, 0], &out[2, j, 0],
                )
