"""Kernels of the bot model: degrees, mutual links, the threshold that places bots, and Bernoulli signals."""

from common cimport cloned, reads, sc_max, sc_min, sc_prefetch, sc_sum, writes
from libc.math cimport floor, sqrt
from libc.stdint cimport int32_t, uint8_t, uint32_t

cdef enum:
    AHEAD = 48  # links between asking for a count and adding to it


def count_listeners(
    const int32_t[::1] indptr, const int32_t[::1] indices, int32_t[::1] listeners, uint8_t[::1] looped,
    Py_ssize_t first, Py_ssize_t last,
):
    """Add the entries of rows first to last to their columns' counts, and flag rows that hold themselves."""
    cdef Py_ssize_t row, entry, final = indices.shape[0] - 1
    cdef uint8_t found
    with nogil:
        for row in range(first, last):
            found = 0
            for entry in range(indptr[row], indptr[row + 1]):
                sc_prefetch(&listeners[indices[min(entry + AHEAD, final)]])
                listeners[indices[entry]] += 1
                found |= indices[entry] == row
            looped[row] = found


def transpose_rows(
    const int32_t[::1] indptr, const int32_t[::1] indices, int32_t[::1] cursors, int32_t[::1] listeners,
    Py_ssize_t first, Py_ssize_t last,
):
    """Append rows first to last to the lists of their columns, which continue at `cursors`."""
    cdef Py_ssize_t row, entry
    with nogil:
        for row in range(first, last):
            for entry in range(indptr[row], indptr[row + 1]):
                listeners[cursors[indices[entry]]] = <int32_t>row
                cursors[indices[entry]] += 1


def mark_mutual(
    const int32_t[::1] indptr, const int32_t[::1] speakers, const int32_t[::1] reverse_indptr,
    const int32_t[::1] listeners, uint8_t[::1] mutual, Py_ssize_t first, Py_ssize_t last,
):
    """Flag the links between distinct agents that also run the other way. Both lists are sorted."""
    cdef Py_ssize_t row, entry, other
    cdef int32_t speaker, listener
    with nogil:
        for row in range(first, last):
            entry, other = indptr[row], reverse_indptr[row]
            while entry < indptr[row + 1] and other < reverse_indptr[row + 1]:
                speaker, listener = speakers[entry], listeners[other]
                mutual[entry] = (speaker == listener) & (speaker != row)
                entry += speaker <= listener
                other += listener <= speaker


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
