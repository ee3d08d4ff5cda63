"""What the reference node adds to the factors that leave it out. factorization.py defines the letters."""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t

from common cimport sc_dot, sc_min, sc_sum

cdef double WIDEST_RANGE = 1e190  # of the states over ε: their products with it must not overflow


def centrality(solver, const int32_t[::1] starts, const int32_t[::1] indices, const double[::1] weights,
               const double[::1] delta, Py_ssize_t reference):
    """b, the visits to each agent between two visits to the reference node."""
    cdef Py_ssize_t e
    cdef double[:, ::1] right = np.zeros((1, delta.shape[0]))
    for e in range(starts[reference], starts[reference + 1]):
        right[0, indices[e]] = (1 - delta[reference]) * weights[e]
    b = solver.solve(right, True)[0]
    b[reference] = 1
    return b


def rank_one_terms(solver, const int32_t[::1] starts, const int32_t[::1] indices, const double[::1] weights,
                   const double[::1] delta, Py_ssize_t reference, const double[:, ::1] forcing,
                   const double[::1] b):
    """The `RankOneTerms` but b, by name, and P·y. None if they pass the range of a double."""
    cdef Py_ssize_t size = delta.shape[0], wrong = forcing.shape[0], h, k, e
    cdef double leak = sc_dot(&b[0], &delta[0], size), largest = 0, faintest = INFINITY, level
    cdef double[:, ::1] right = np.zeros((1 + wrong, size))
    with nogil:
        for k in range(size):
            faintest = sc_min(faintest, b[k])
            for e in range(starts[k], starts[k + 1]):
                if indices[e] == reference:
                    right[0, k] = (1 - delta[k]) * weights[e]
        right[1:] = forcing
    solved, states, totals = solver.solve(right, False), np.zeros((2 * wrong, size)), np.empty(wrong)
    cdef double[:, ::1] x = solved, y = states
    cdef double[::1] total_forcing = totals
    with nogil:
        x[0, reference] = 1
        for h in range(wrong):
            total_forcing[h] = sc_dot(&b[0], &forcing[h, 0], size)
            level = total_forcing[h] / leak if leak else 0
            for k in range(size):
                y[h, k] = x[1 + h, k] + level * x[0, k]
                largest += fabs(x[1 + h, k]) + fabs(total_forcing[h])
            for k in range(size if leak else 0):
                for e in range(starts[k], starts[k + 1]):
                    y[wrong + h, k] += weights[e] * y[h, indices[e]]
    if not (sc_sum(&x[0, 0], size) < INFINITY and largest / WIDEST_RANGE <= (leak or faintest)):
        return None
    terms = dict(hitting=solved[0], leak=leak, partial_state=solved[1:], total_forcing=totals)
    return dict(terms, state=states[:wrong]), states[wrong:]
