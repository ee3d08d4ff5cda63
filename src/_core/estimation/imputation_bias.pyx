"""Sums over time of each source times what its regression's imputed inputs miss."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from common cimport cloned, sc_dot, sc_sum


def add_bias(const double[:, :, ::1] values, const double[:, ::1] means, const double[:, :, ::1] innovations,
             const double[::1] counts, const int64_t[::1] starts, const int32_t[::1] sources,
             const double[::1] weights, double[::1] sums):
    """For each link from j, add Σ_t counts·(x_j − mean_j)·Σ_l w_l·innovation_l, over that regression's links.

    Where l is j, x_j is taken without its innovation: had that post been lost, x_j would be the prediction.
    """
    cdef Py_ssize_t steps = counts.shape[0], i, d, e, j
    cdef double[::1] errors = np.empty(steps), drawn = np.empty(steps)
    with nogil:
        for i in range(starts.shape[0] - 1):
            for d in range(values.shape[1]):
                errors[:] = 0
                for e in range(starts[i], starts[i + 1]):
                    _add(&errors[0], &drawn[0], &innovations[sources[e], d, 0], &counts[0], weights[e], steps,
                         &sums[e])
                for e in range(starts[i], starts[i + 1]):
                    j = sources[e]
                    _dot(&errors[0], &values[j, d, 0], means[j, d], steps, &sums[e])


cdef cloned _add(double* errors, double* drawn, const double* innovations, const double* counts,
                 double weight, Py_ssize_t steps, double* total) noexcept nogil:
    cdef Py_ssize_t t
    for t in range(steps):
        drawn[t] = weight * counts[t] * innovations[t]
        errors[t] += drawn[t]
    total[0] -= sc_dot(drawn, innovations, steps)


cdef cloned _dot(const double* errors, const double* row, double mean, Py_ssize_t steps,
                 double* total) noexcept nogil:
    total[0] += sc_dot(errors, row, steps) - mean * sc_sum(errors, steps)
