"""Cutting points into cells, and centring a sparse matrix within them. rows.pxd has the layout."""

import numpy as np

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport qsort

from common cimport cloned, sc_dot

cdef enum:
    # Rounds of the power method. The axis need only be good enough to cut along.
    AXIS_ROUNDS = 5
    # A cut leaves at least this part of the points on each side, so that the depth is logarithmic.
    MOST_UNEVEN = 16

ctypedef struct Placed:
    double along
    int64_t point


cdef int _compare(const void* left, const void* right) noexcept nogil:
    cdef const Placed* a = <const Placed*>left
    cdef const Placed* b = <const Placed*>right
    if a.along != b.along:
        return -1 if a.along < b.along else 1
    return -1 if a.point < b.point else 1


cdef cloned _project(double* x, Py_ssize_t n, Py_ssize_t width, double* axis, Placed* placed) noexcept nogil:
    """Centre the points, and place each along their first principal axis."""
    cdef Py_ssize_t i, j, _, farthest = 0
    cdef double* image = axis + width
    cdef double length, longest = 0
    for j in range(width):
        image[j] = 0
    for i in range(n):
        for j in range(width):
            image[j] += x[i * width + j] / n
    for i in range(n):
        for j in range(width):
            x[i * width + j] -= image[j]
        length = sc_dot(x + i * width, x + i * width, width)
        if length > longest:
            longest, farthest = length, i
    for j in range(width):
        image[j] = x[farthest * width + j]
    for _ in range(AXIS_ROUNDS):
        length = sqrt(sc_dot(image, image, width)) + 1e-300
        for j in range(width):
            axis[j], image[j] = image[j] / length, 0
        for i in range(n):
            length = placed[i].along = sc_dot(x + i * width, axis, width)
            for j in range(width):
                image[j] += length * x[i * width + j]


def bisect(const double[:, ::1] points, int64_t[::1] order, uint8_t[::1] opens, Py_ssize_t most):
    """Reorder `order`, and mark in `opens` where each cell starts. It comes with the cuts already made.

    A cell of more than `most` points is cut across its first principal axis, where that leaves least variance
    and at least `most` // 3 points on each side.
    """
    cdef Py_ssize_t i, j, n, cut, least, start = 0, size = order.shape[0], width = points.shape[1]
    cdef double[:, ::1] x = np.empty((size + 2, width))
    cdef double[::1] scratch = np.empty(2 * size + 1)
    cdef Placed* placed = <Placed*>&scratch[0]
    cdef double running, gain, best
    with nogil:
        while start < size:
            n = 1
            while start + n < size and not opens[start + n]:
                n += 1
            if n <= most:
                start += n
                continue
            for i in range(n):
                placed[i].point = order[start + i]
                for j in range(width):
                    x[i, j] = points[order[start + i], j]
            _project(&x[0, 0], n, width, &x[size, 0], placed)
            qsort(placed, n, sizeof(Placed), _compare)
            least, running, best, cut = max(most // 3, n // MOST_UNEVEN), 0, 0, n // 2
            for i in range(n):
                order[start + i] = placed[i].point
                if least <= i <= n - least:
                    gain = running * running / (<double>i * (n - i))
                    if gain > best:
                        best, cut = gain, i
                running += placed[i].along
            opens[start + cut] = 1


def centre_links(
    const int64_t[::1] bounds, const int64_t[::1] starts, const int32_t[::1] sources,
    const int32_t[::1] source_cells, const double[::1] shares, const double[::1] summed,
    const double[::1] spread, const double[::1] values, double[::1] out,
):
    """(I − U) B (I − V) at the links, where B has `values`.

    For agents i and j of one cell, U[i, j] = shares[j] and V[i, j] = summed[i] · spread[j].
    """
    cdef Py_ssize_t c, k, e
    cdef double[::1] by_speaker = np.zeros(shares.shape[0])
    cdef double[::1] by_cell = np.zeros(bounds.shape[0]), by_both = np.zeros(bounds.shape[0])
    with nogil:
        for c in range(bounds.shape[0] - 1):
            for k in range(bounds[c], bounds[c + 1]):
                for e in range(starts[k], starts[k + 1]):
                    by_cell[source_cells[e]] += summed[sources[e]] * values[e]
                    by_speaker[sources[e]] += shares[k] * values[e]
                    by_both[source_cells[e]] += shares[k] * summed[sources[e]] * values[e]
                for e in range(starts[k], starts[k + 1]):
                    out[e] = values[e] - spread[sources[e]] * by_cell[source_cells[e]]
                for e in range(starts[k], starts[k + 1]):
                    by_cell[source_cells[e]] = 0
            for e in range(starts[bounds[c]], starts[bounds[c + 1]]):
                out[e] -= by_speaker[sources[e]] - spread[sources[e]] * by_both[source_cells[e]]
            for e in range(starts[bounds[c]], starts[bounds[c + 1]]):
                by_speaker[sources[e]] = by_both[source_cells[e]] = 0
