"""From logs of unnormalized beliefs to logs of beliefs."""

from common cimport cloned, inlined, sc_exp, sc_log1p, sc_max, writes


cdef inlined _normalize(writes x, writes terms, writes sums, Py_ssize_t rows, Py_ssize_t size) noexcept nogil:
    # Short passes, so that exp and log run over flat arrays whatever the size of a row.
    cdef Py_ssize_t row, i
    cdef double largest, below, ties
    for row in range(rows):
        largest = x[row * size]
        for i in range(1, size):
            largest = sc_max(largest, x[row * size + i])
        for i in range(size):
            x[row * size + i] -= largest
    for i in range(rows * size):
        terms[i] = sc_exp(x[i])
    for row in range(rows):
        # Leaving the largest term's 1 out of the sum keeps the digits of a belief close to 1.
        below, ties = 0, -1
        for i in range(size):
            below += terms[row * size + i] if x[row * size + i] < 0 else 0.0
            ties += 0.0 if x[row * size + i] < 0 else 1.0
        sums[row] = below + ties
    for row in range(rows):
        sums[row] = sc_log1p(sums[row])
    for row in range(rows):
        for i in range(size):
            x[row * size + i] -= sums[row]


cdef cloned _tile(writes x, writes terms, writes sums, Py_ssize_t rows, Py_ssize_t size) noexcept nogil:
    if size == 2:
        _normalize(x, terms, sums, rows, 2)
    elif size == 3:
        _normalize(x, terms, sums, rows, 3)
    elif size == 4:
        _normalize(x, terms, sums, rows, 4)
    else:
        _normalize(x, terms, sums, rows, size)


def normalize(double[:, ::1] logs, double[:, ::1] terms, double[::1] sums):
    """Subtract from each row its logsumexp, in tiles of the shape of the scratch arrays."""
    cdef Py_ssize_t first = 0, rows
    with nogil:
        while first < logs.shape[0]:
            rows = min(sums.shape[0], logs.shape[0] - first)
            _tile(&logs[first, 0], &terms[0, 0], &sums[0], rows, logs.shape[1])
            first += rows
