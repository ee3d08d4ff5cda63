"""The recursion of recursion.pyx for one column that outgrows the cache, on links without weights.

The matrix is cut into square tiles. A band of rows keeps its sums in cache while it sweeps the state from
left to right, in place of jumping about in it. A link is 16 bits of column and 16 of row within its tile.
"""

from common cimport cloned, reads, sc_prefetch, sc_sum, writes
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset

cdef enum:
    BITS = 16
    MASK = (1 << BITS) - 1
    RUN_BITS = 4  # links are sorted by column down to runs of two cache lines
    AHEAD = 64

SIDE, RUN, LOOKAHEAD = 1 << BITS, 1 << RUN_BITS, AHEAD


def pack(
    const int32_t[::1] indptr, const int32_t[::1] indices, Py_ssize_t first, Py_ssize_t last,
    int32_t[::1] cursors, int32_t[::1] starts, uint32_t[::1] links,
):
    """Sort the links of rows first to last by column, without the diagonal.

    `cursors` holds a zero for each run, and one more.
    """
    cdef Py_ssize_t row, entry, run, tile
    with nogil:
        for row in range(first, last):
            for entry in range(indptr[row], indptr[row + 1]):
                cursors[(indices[entry] >> RUN_BITS) + 1] += indices[entry] != row
        cursors[0] = indptr[first]
        for run in range(1, cursors.shape[0]):
            cursors[run] += cursors[run - 1]
        for tile in range(starts.shape[0]):
            starts[tile] = cursors[min(tile << (BITS - RUN_BITS), cursors.shape[0] - 1)]
        for row in range(first, last):
            for entry in range(indptr[row], indptr[row + 1]):
                if indices[entry] == row:
                    continue
                run = indices[entry] >> RUN_BITS
                links[cursors[run]] = (<uint32_t>indices[entry] << BITS) | <uint32_t>(row - first)
                cursors[run] += 1


cdef cloned _blend(
    writes new, reads old, reads scale, reads keep, reads forcing, Py_ssize_t rows, double* total
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows):
        new[i] = scale[i] * new[i] + keep[i] * old[i] + forcing[i]
    total[0] = sc_sum(new, rows)


def step(
    const uint32_t[::1] links, const double[::1] scale, const double[::1] keep, const double[::1] forcing,
    const double[::1] old, double[::1] new, const int32_t[::1] starts, Py_ssize_t first, Py_ssize_t last,
):
    """Fill rows first to last of `new`, whose tiles begin at `starts`, and return their sum.

    A constant `keep` or `forcing` has the length of one band.
    """
    cdef Py_ssize_t tile, entry
    cdef double total = 0
    cdef double* sums = &new[first]
    cdef const double* columns
    with nogil:
        memset(sums, 0, (last - first) * sizeof(double))
        for tile in range(starts.shape[0] - 1):
            columns = &old[tile << BITS]
            for entry in range(starts[tile], starts[tile + 1]):
                sc_prefetch(columns + (links[entry + AHEAD] >> BITS))
                sums[links[entry] & MASK] += columns[links[entry] >> BITS]
        _blend(
            sums, &old[first], &scale[first], &keep[first % keep.shape[0]],
            &forcing[first % forcing.shape[0]], last - first, &total,
        )
    return total
