"""From log-scores to ranks."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from common cimport sc_exp, sc_log, sc_max


def tie(const double[::1] log_scores, const int64_t[::1] order, double error):
    """Log-scores that sum to 1 and are equal where they are within their error, and their ranks.

    `order` sorts them, largest first. If all are −∞, all tie.
    """
    cdef Py_ssize_t n = order.shape[0], first = 0, i
    cdef double top = log_scores[order[0]], value, margin, previous = 0, level = 0, total = 0
    arrays = np.empty(n), np.empty(n, np.int64)
    cdef double[::1] tied = arrays[0]
    cdef int64_t[::1] ranks = arrays[1]
    with nogil:
        for i in range(n):
            value = log_scores[order[i]] - top if top > -INFINITY else 0
            margin = 2 * error * sc_max(1, -previous)
            # A run of close scores ends once it has drifted, at a gap wider than rounding.
            if value < previous - margin or (value < level - 2 * margin and value < previous - margin / 100):
                first = i
                level = value
            previous = value
            tied[order[i]] = level
            ranks[order[i]] = first + 1
            total += sc_exp(level)
        total = sc_log(total)
        for i in range(n):
            tied[i] -= total
    return arrays
