"""Building and transposing CSR matrices, and sums over their columns."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from common cimport sc_prefetch

ctypedef fused offset:
    int32_t
    int64_t

cdef enum:
    AHEAD = 48  # entries between asking for a count and adding to it


def count_columns(
    const offset[::1] indptr, const int32_t[::1] indices, int32_t[::1] counts, uint8_t[::1] loops,
    Py_ssize_t first, Py_ssize_t last,
):
    """Add the entries of rows first to last to their columns' counts, and flag the rows with a self-loop.

    The flags cost little while the counts wait for memory. A pass of their own is a fifth slower.
    """
    cdef Py_ssize_t row, entry, final = indices.shape[0] - 1
    cdef uint8_t found
    with nogil:
        for row in range(first, last):
            found = 0
            for entry in range(indptr[row], indptr[row + 1]):
                sc_prefetch(&counts[indices[min(entry + AHEAD, final)]])
                counts[indices[entry]] += 1
                found |= indices[entry] == row
            loops[row] = found


def transpose_rows(
    const int32_t[::1] indptr, const int32_t[::1] indices, int32_t[::1] cursors, int32_t[::1] t_indices,
    Py_ssize_t first, Py_ssize_t last,
):
    """Append rows first to last to the transpose's lists of indices, which continue at `cursors`."""
    cdef Py_ssize_t row, entry
    with nogil:
        for row in range(first, last):
            for entry in range(indptr[row], indptr[row + 1]):
                t_indices[cursors[indices[entry]]] = <int32_t>row
                cursors[indices[entry]] += 1


def mark_reciprocal(
    const int32_t[::1] indptr, const int32_t[::1] indices, const int32_t[::1] t_indptr,
    const int32_t[::1] t_indices, uint8_t[::1] flags, Py_ssize_t first, Py_ssize_t last,
):
    """Flag the entries off the diagonal that the transpose has too. Both have sorted indices."""
    cdef Py_ssize_t row, entry, t_entry
    cdef int32_t column, t_column
    with nogil:
        for row in range(first, last):
            entry, t_entry = indptr[row], t_indptr[row]
            while entry < indptr[row + 1] and t_entry < t_indptr[row + 1]:
                column, t_column = indices[entry], t_indices[t_entry]
                flags[entry] = (column == t_column) & (column != row)
                entry += column <= t_column
                t_entry += t_column <= column


def sum_columns(const int32_t[::1] indptr, const int32_t[::1] indices, const double[::1] data,
                const double[::1] row_scale, double[::1] sums):
    """Add each entry off the diagonal, times its row's scale, to its column's sum."""
    cdef Py_ssize_t row, entry
    with nogil:
        for row in range(row_scale.shape[0]):
            for entry in range(indptr[row], indptr[row + 1]):
                if indices[entry] != row:
                    sums[indices[entry]] += row_scale[row] * data[entry]


def averaged_rows(const int64_t[::1] keys, int32_t[::1] indptr, int32_t[::1] indices, double[::1] data):
    """Fill a CSR matrix that weighs each row's distinct entries alike.

    `keys` are sorted, and each is row · 2³² + column. `data` may be the memory of `keys`.
    """
    cdef Py_ssize_t at = 0, count = 0, row, i
    cdef int64_t last = -1
    cdef double weight
    with nogil:
        indptr[0] = 0
        for row in range(indptr.shape[0] - 1):
            while at < keys.shape[0] and keys[at] >> 32 == row:
                indices[count] = <int32_t>keys[at]
                count += keys[at] != last
                last = keys[at]
                at += 1
            indptr[row + 1] = <int32_t>count
        for row in range(indptr.shape[0] - 1):
            weight = 1.0 / (indptr[row + 1] - indptr[row])
            for i in range(indptr[row], indptr[row + 1]):
                data[i] = weight


def normalized_rows(const offset[::1] indptr, const offset[::1] indices, const double[::1] data,
                    bint self_loops, int32_t[::1] new_indptr, int32_t[::1] new_indices, double[::1] new_data):
    """Copy sorted rows with the self-loops of `weights.normalized`, scaled to sum to 1 and without zeros.

    Returns the largest sum. The copy needs room for one more entry in each row.
    """
    cdef Py_ssize_t row, entry, first, last, before, count = 0
    cdef double total, loop, weight, largest = 0
    with nogil:
        new_indptr[0] = 0
        for row in range(indptr.shape[0] - 1):
            first, last, before, total = indptr[row], indptr[row + 1], 0, 0
            for entry in range(first, last):
                total += data[entry]
                before += indices[entry] < row
            before += first
            loop = first == last
            if self_loops and first < last and (before == last or indices[before] != row):
                loop = total / (last - first)
            total += loop
            largest = max(largest, total)
            for entry in range(first, last + 1):  # the loop takes the place `before`
                if entry == before:
                    new_indices[count], weight = <int32_t>row, loop
                else:
                    new_indices[count] = <int32_t>indices[entry - (entry > before)]
                    weight = data[entry - (entry > before)]
                new_data[count] = weight / total
                count += new_data[count] != 0
            new_indptr[row + 1] = <int32_t>count
    return largest
