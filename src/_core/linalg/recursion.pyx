"""The linear recursion x ← scale·(P x) + keep·x + forcing, and the packing of P for links.h."""

from common cimport cloned, inlined, reads, sc_sum, writes
from libc.stdint cimport int32_t, int64_t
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


def pack(
    const int32_t[::1] indptr, const int32_t[::1] indices, const double[::1] data,
    const Py_ssize_t[::1] order, const int32_t[::1] places, const int32_t[::1] starts,
    int32_t[::1] packed, double[::1] weights, Py_ssize_t first, Py_ssize_t last,
):
    """Fill rows first to last of the packed matrix, whose row i is row order[i] of the CSR one."""
    cdef Py_ssize_t group = first, i, n, common, source, target, rest
    cdef bint weighted = weights is not None
    with nogil:
        while group < last:
            common = sc_common_length(&starts[0], group) if group + SC_GROUP <= last else 0
            rest = starts[group] + SC_GROUP * common
            for i in range(min(SC_GROUP, last - group)):
                source = indptr[order[group + i]]
                for n in range(starts[group + i + 1] - starts[group + i]):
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
    writes new, reads old, reads scale, reads keep, reads forcing, Py_ssize_t rows, Py_ssize_t columns
) noexcept nogil:
    cdef Py_ssize_t row, i
    for row in range(rows):
        for i in range(row * columns, (row + 1) * columns):
            new[i] = scale[row] * new[i] + keep[row] * old[i] + forcing[i]


cdef cloned _blend(
    writes new, reads old, reads scale, reads keep, reads forcing, reads inputs, Py_ssize_t rows,
    Py_ssize_t columns,
) noexcept nogil:
    cdef Py_ssize_t i
    if columns == 1:
        for i in range(rows):
            new[i] = scale[i] * new[i] + keep[i] * old[i] + forcing[i]
    else:
        _blend_columns(new, old, scale, keep, forcing, rows, columns)
    if inputs != NULL:
        for i in range(rows * columns):
            new[i] += inputs[i]


cdef cloned _sum_rows(reads state, writes sums, Py_ssize_t rows, Py_ssize_t columns) noexcept nogil:
    cdef Py_ssize_t row, i
    if columns == 1:
        sums[0] += sc_sum(state, rows)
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
    cdef sc_turn turn = sc_join(&barrier[0, 0], team, member, bounds.shape[0] - 1, steps)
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
            sc_product(&matrix, first, last, old, new, columns)
            if has_inputs:
                added = &inputs[step, first, 0]
            _blend(
                new, old + first * columns, &scale[first], &keep[first], &forcing[first, 0], added,
                last - first, columns,
            )
            if summed:
                _sum_rows(new, &sums[step, turn.block, 0], last - first, columns)
