"""The weighted sum of squared differences along a network's links."""

from libc.stdint cimport int32_t


def along_links(const int32_t[::1] starts, const int32_t[::1] indices, const double[::1] weights,
                const double[::1] x, Py_ssize_t first, Py_ssize_t last):
    """Σ P[k, l]·(x[l] − x[k])² over the rows first to last. Expanded, it would cancel near consensus."""
    cdef Py_ssize_t k, e
    cdef double total = 0, row, gap
    with nogil:
        for k in range(first, last):
            row = 0
            for e in range(starts[k], starts[k + 1]):
                gap = x[indices[e]] - x[k]
                row += weights[e] * gap * gap
            total += row
    return total
