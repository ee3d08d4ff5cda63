"""What a model needs beside the factors of its grounded system. factorization.py defines the letters."""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t

from common cimport cloned, reads, sc_dot, sc_exp, sc_log, sc_max, sc_min, sc_sum, writes

cdef double WIDEST_RANGE = 1e190
cdef double MODERATE_RATIO = 200, MODERATE_DOUBT = 7


def centrality(solver, const int32_t[::1] starts, const int32_t[::1] heard, const double[::1] weights,
               const double[::1] delta, Py_ssize_t ground):
    """b"""
    cdef Py_ssize_t e
    cdef double[:, ::1] right = np.zeros((1, delta.shape[0]))
    for e in range(starts[ground], starts[ground + 1]):
        right[0, heard[e]] = (1 - delta[ground]) * weights[e]
    b = solver.solve(right, True)[0]
    b[ground] = 1
    return b


def settle(solver, const int32_t[::1] starts, const int32_t[::1] heard, const double[::1] weights,
           const double[::1] delta, Py_ssize_t ground, const double[:, ::1] drive, const double[::1] b):
    """(a, ε, h, D, y, P·y), or None if they pass the range of a double. Where ε = 0, y is h."""
    cdef Py_ssize_t size = delta.shape[0], wrong = drive.shape[0], h, k, e
    cdef double epsilon = sc_dot(&b[0], &delta[0], size), largest = 0, faintest = INFINITY, level
    cdef double[:, ::1] right = np.zeros((1 + wrong, size))
    with nogil:
        for k in range(size):
            faintest = sc_min(faintest, b[k])
            for e in range(starts[k], starts[k + 1]):
                if heard[e] == ground:
                    right[0, k] = (1 - delta[k]) * weights[e]
        right[1:] = drive
    solved, states, totals = solver.solve(right, False), np.zeros((2 * wrong, size)), np.empty(wrong)
    cdef double[:, ::1] x = solved, y = states
    cdef double[::1] total_drive = totals
    with nogil:
        x[0, ground] = 1
        for h in range(wrong):
            total_drive[h] = sc_dot(&b[0], &drive[h, 0], size)
            level = total_drive[h] / epsilon if epsilon else 0
            for k in range(size):
                y[h, k] = x[1 + h, k] + level * x[0, k]
                largest += fabs(x[1 + h, k]) + fabs(total_drive[h])
            for k in range(size if epsilon else 0):
                for e in range(starts[k], starts[k + 1]):
                    y[wrong + h, k] += weights[e] * y[h, heard[e]]
    if not (sc_sum(&x[0, 0], size) < INFINITY and largest / WIDEST_RANGE <= (epsilon or faintest)):
        return None
    return solved[0], epsilon, solved[1:], totals, states[:wrong], states[wrong:]


cdef cloned _softmax(reads ratios, Py_ssize_t wrong, Py_ssize_t size, writes peak, writes rest,
                     writes beliefs) noexcept nogil:
    cdef Py_ssize_t h, k
    for h in range(wrong):
        for k in range(size):
            peak[k] = sc_max(peak[k], -ratios[h * size + k])
    for k in range(size):
        rest[k] = beliefs[k] = sc_exp(-peak[k])
    for h in range(wrong):
        for k in range(size):
            beliefs[(h + 1) * size + k] = sc_exp(-ratios[h * size + k] - peak[k])
            rest[k] += beliefs[(h + 1) * size + k]
    for h in range(wrong + 1):
        for k in range(size):
            beliefs[h * size + k] /= rest[k]
    for k in range(size):
        rest[k] = sc_log(rest[k])


def idle_beliefs(const double[:, ::1] ratios):
    """The largest of 0 and −λ, what −log μ(truth) has beyond that, and μ with the truth first."""
    result = np.zeros((ratios.shape[0] + 3, ratios.shape[1]))
    cdef double[:, ::1] out = result
    if ratios.shape[1]:
        with nogil:
            _softmax(&ratios[0, 0], ratios.shape[0], ratios.shape[1], &out[0, 0], &out[1, 0], &out[2, 0])
    return result[0], result[1], result[2:]


def readout(const double[:, ::1] h, const double[:, ::1] drive, const double[::1] delta, bint shared):
    """The scale and offset in λ̃ = offset + scale·(ỹ − h), and the largest size of each.

    The combined belief has λ̃ = (ỹ − βd) / γ, and the shared one ỹ itself.
    """
    cdef Py_ssize_t wrong, k
    cdef double largest_scale = 0, largest_offset = 0
    result = np.empty((1 + h.shape[0], h.shape[1]))
    cdef double[:, ::1] out = result
    with nogil:
        for k in range(h.shape[1]):
            out[0, k] = 1 if shared else 1 / (1 - delta[k])
            largest_scale = sc_max(largest_scale, out[0, k])
            for wrong in range(h.shape[0]):
                out[1 + wrong, k] = h[wrong, k] if shared else (h[wrong, k] - drive[wrong, k]) * out[0, k]
                largest_offset = sc_max(largest_offset, fabs(out[1 + wrong, k]))
    return result[0], result[1:], largest_scale, largest_offset


def is_moderate(const double[:, ::1] idle, const double[:, ::1] y, const double[::1] dose):
    """Whether the short formula for C holds: no exponential overflows, and 1 + r keeps its digits."""
    cdef Py_ssize_t h, k
    for h in range(y.shape[0]):
        for k in range(idle.shape[1]):
            if not -MODERATE_DOUBT < idle[h, k] < MODERATE_RATIO:
                return False
        for k in range(y.shape[1]):
            if fabs(y[h, k] - dose[h]) >= MODERATE_RATIO:
                return False
    return True
