"""Kernels of the bot model: the threshold that places bots, and Bernoulli signals."""

from common cimport cloned, reads, sc_max, sc_min, sc_sum, writes
from libc.math cimport floor, sqrt
from libc.stdint cimport int32_t, uint32_t


cdef cloned _count_bots(
    reads weights, reads offsets, reads limits, double level, writes counts, Py_ssize_t n, double* total
) noexcept nogil:
    # The k-th bot gains w / ((o + k − 1)(o + k)); solve gain ≥ 1 / level for k.
    cdef Py_ssize_t i
    cdef double count
    for i in range(n):
        count = floor(sqrt(0.25 + weights[i] * level) + (0.5 - offsets[i]))
        counts[i] = sc_min(limits[i], sc_max(count, 0.0))
    total[0] = sc_sum(counts, n)


def count_bots(
    const double[::1] weights, const double[::1] offsets, const double[::1] limits, double level,
    double[::1] counts,
):
    """Count each agent's bots that lower weight / (offset + bots) by at least 1 / level; return the sum."""
    cdef double total = 0
    with nogil:
        _count_bots(&weights[0], &offsets[0], &limits[0], level, &counts[0], counts.shape[0], &total)
    return total


cdef cloned _signals(const uint32_t* bits, uint32_t threshold, writes out, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = <int32_t>(bits[i] < threshold)


def signals(const uint32_t[::1] bits, uint32_t threshold, double[::1] out):
    """Turn uniform words into ones, with probability threshold / 2³², and zeros."""
    with nogil:
        _signals(&bits[0], threshold, &out[0], out.shape[0])
