"""The linear recursion x ← scale·(P x) + keep·x + forcing, and the packing of P for links.h."""

from common cimport cloned, inlined, reads, sc_sum, writes
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from stepping cimport (
    SC_APART,
    SC_GROUP,
    SC_LOOKAHEAD,
    sc_common_length,
    sc_fetch_state,
    sc_join,
    sc_links,
    sc_next_turn,
    sc_product,
    sc_turn,
    view_links,
)

import numpy as np

cdef enum:
    PARTS = 16  # of a sum, so that no addition waits for the one before

APART, GROUP, LOOKAHEAD = SC_APART, SC_GROUP, SC_LOOKAHEAD


def rows_are_even(const int32_t[::1] indptr, const double[::1] data):
    """Whether every row's entries are all equal."""
    cdef Py_ssize_t row, entry
    cdef bint even = True
    with nogil:
        for row in range(indptr.shape[0] - 1):
            for entry in range(indptr[row], indptr[row + 1]):
                even &= data[entry] == data[indptr[row]]
            if not even:
                break
    return even


def sort_keys(const int32_t[::1] indptr, const int32_t[::1] column_counts):
    """Keys that put rows in order of their column's count, to a factor of 4, and then of their own length."""
    keys = np.empty(column_counts.shape[0], np.uint16)
    cdef uint16_t[::1] out = keys
    cdef Py_ssize_t row, bucket
    with nogil:
        for row in range(out.shape[0]):
            bucket = 0
            while column_counts[row] >> 2 * bucket > 1:
                bucket += 1
            out[row] = <uint16_t>~(bucket << 12 | min(indptr[row + 1] - indptr[row], 4095))
    return keys


def arrange(
    const int32_t[::1] indptr, const uint8_t[::1] dropped, const Py_ssize_t[::1] order, int32_t[::1] places,
    int32_t[::1] starts, Py_ssize_t row_work, Py_ssize_t block_work,
):
    """Fill `places` and `starts` for the rows in `order`, less `dropped` entries. Return the bounds."""
    cdef Py_ssize_t i, row, block, last = -1, size = order.shape[0]
    bounds = []
    starts[0] = 0
    for i in range(size):
        if i % SC_GROUP == 0:
            block = (starts[i] + row_work * i) // block_work
            if block > last:
                bounds.append(i)
            last = block
        row = order[i]
        places[row] = <int32_t>i
        starts[i + 1] = starts[i] + (indptr[row + 1] - indptr[row] - dropped[row])
    return np.array([*bounds, size], np.intp)


def pack(
    const int32_t[::1] indptr, const int32_t[::1] indices, const double[::1] data,
    const Py_ssize_t[::1] order, const int32_t[::1] places, const int32_t[::1] starts,
    int32_t[::1] packed, double[::1] weights, Py_ssize_t first, Py_ssize_t last,
):
    """Fill rows first to last of the packed matrix, whose row i is row order[i] of the CSR one.

    Without `data`, the diagonal is left out.
    """
    cdef Py_ssize_t group = first, i, n, common, source, target, rest
    cdef bint weighted = weights is not None, pattern = data is None
    with nogil:
        while group < last:
            common = sc_common_length(&starts[0], group) if group + SC_GROUP <= last else 0
            rest = starts[group] + SC_GROUP * common
            for i in range(min(SC_GROUP, last - group)):
                source = indptr[order[group + i]]
                for n in range(starts[group + i + 1] - starts[group + i]):
                    source += pattern & (indices[source + n] == order[group + i])
                    target = starts[group] + SC_GROUP * n + i if n < common else rest
                    rest += n >= common
                    packed[target] = indices[source + n]
                    if weighted:
                        weights[target] = data[source + n]
            group += SC_GROUP
        # A pass of its own lets many of these scattered reads be in flight at once.
        for n in range(starts[first], starts[last]):
            packed[n] = places[packed[n]]


cdef inlined _blend_columns(
    writes new, reads heard, reads old, reads scale, reads keep, reads forcing, Py_ssize_t rows,
    Py_ssize_t columns,
) noexcept nogil:
    cdef Py_ssize_t row, i
    for row in range(rows):
        for i in range(row * columns, (row + 1) * columns):
            new[i] = scale[row] * heard[i] + keep[row] * old[i] + forcing[i]


cdef cloned _blend(
    writes new, reads heard, reads old, reads scale, reads keep, reads forcing, reads inputs,
    Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil:
    cdef Py_ssize_t i
    if columns == 1:
        for i in range(rows):
            new[i] = scale[i] * heard[i] + keep[i] * old[i] + forcing[i]
    else:
        _blend_columns(new, heard, old, scale, keep, forcing, rows, columns)
    if inputs != NULL:
        for i in range(rows * columns):
            new[i] += inputs[i]


cdef cloned _sum_rows(reads state, writes sums, Py_ssize_t rows, Py_ssize_t columns) noexcept nogil:
    cdef Py_ssize_t row, i
    cdef double parts[PARTS]
    if columns == 1:
        for i in range(PARTS):
            parts[i] = 0
        for row in range(rows // PARTS):
            for i in range(PARTS):
                parts[i] += state[row * PARTS + i]
        sums[0] += sc_sum(parts, PARTS) + sc_sum(state + rows - rows % PARTS, rows % PARTS)
        return
    for row in range(rows):
        for i in range(columns):
            sums[i] += state[row * columns + i]


def advance(
    links, const double[::1] scale, const double[::1] keep, const double[:, ::1] forcing,
    const double[:, :, ::1] inputs, double[:, :, ::1] sums, double[:, :, ::1] states, Py_ssize_t current,
    Py_ssize_t steps, int64_t[:, ::1] barrier, Py_ssize_t member,
):
    """Take steps from states[current], each into the next of `states`, round and round.

    Each `member` of the team that calls this with one `barrier` takes a share of the blocks. `sums`, if
    given, gains each block's column sums at each step.
    """
    cdef sc_links matrix = view_links(links)
    cdef const Py_ssize_t[::1] bounds = links.bounds
    cdef Py_ssize_t team = barrier.shape[0] - 1, columns = states.shape[2], step, first, last
    cdef bint has_inputs = inputs is not None, summed = sums is not None
    cdef bint keep_varies = keep.shape[0] == matrix.size, forcing_varies = forcing.shape[0] == matrix.size
    cdef sc_turn turn = sc_join(&barrier[0, 0], team, member, bounds.shape[0] - 1, steps)
    # The product stays in cache. Its slow stores would each wait for a line that another core has read.
    cdef double[::1] heard = np.empty(min(matrix.size, links.block_rows) * columns)
    cdef const double* added = NULL
    cdef double* old
    cdef double* new
    with nogil:
        while sc_next_turn(&turn):
            step, first, last = turn.step, bounds[turn.block], bounds[turn.block + 1]
            old = &states[(current + step) % states.shape[0], 0, 0]
            new = &states[(current + step + 1) % states.shape[0], first, 0]
            if team > 1 and turn.taken == 1:
                sc_fetch_state(&matrix, old, columns)
            sc_product(&matrix, first, last, old, &heard[0], columns)
            if has_inputs:
                added = &inputs[step, first, 0]
            _blend(
                new, &heard[0], old + first * columns, &scale[first], &keep[first * keep_varies],
                &forcing[first * forcing_varies, 0], added, last - first, columns,
            )
            if summed:
                _sum_rows(new, &sums[step, turn.block, 0], last - first, columns)
