"""Turns log-beliefs, stored step by step, into a centred time series for each agent."""

from libc.math cimport sqrt
from libc.stdint cimport int64_t, uint8_t

cdef enum:
    # Steps moved at a time, so that the cache lines of one agent's posts are still there for the next.
    TRANSPOSED_STEPS = 64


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


def centre(
    double[:, :, ::1] series, const uint8_t[:, ::1] posted, int64_t[::1] posts, double[:, ::1] means,
    double[::1] deviations, double[::1] changes,
):
    """Take each agent's mean out of its posts, and put 0 in its gaps.

    The outputs start at 0. `deviations` from the mean and `changes` between posts are sums of squares.
    """
    cdef Py_ssize_t k, j, t, first, count, n = series.shape[2]
    cdef double* row
    cdef const uint8_t* made
    cdef double origin, carried, value, total, squares, changed
    with nogil:
        for k in range(series.shape[0]):
            made, count, first = &posted[k, 0], 0, 0
            for t in range(n):
                count += made[t]
            while count and not made[first]:
                first += 1
            posts[k] = count
            for j in range(series.shape[1]):
                row = &series[k, j, 0]
                origin = carried = row[first] if count else 0
                total = squares = changed = 0
                for t in range(first, n):
                    value = row[t] if made[t] else carried
                    changed += (value - carried) * (value - carried)
                    carried = value
                    value = (value - origin) * made[t]
                    total, squares = total + value, squares + value * value
                total /= max(count, 1)
                means[k, j] = origin + total
                deviations[k] += squares - total * total * count
                changes[k] += changed
                for t in range(n):
                    row[t] = row[t] - origin - total if made[t] else 0
