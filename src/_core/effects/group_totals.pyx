"""The total effect of a pinned group and one more agent, for each candidate of a greedy search."""

from libc.math cimport INFINITY, copysign, exp, fabs
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from common cimport SC_LOG_ZERO, cloned, inlined, reads, sc_exp, sc_largest, sc_log, sc_max, sc_sum, writes

cdef enum:
    TILE = 256


def exchange(double[:, ::1] rows, double[:, ::1] kept, const int64_t[::1] slots,
             const unsigned char[::1] is_new):
    """Keep each new row that has a slot, and fetch the others from theirs."""
    cdef Py_ssize_t i, length = rows.shape[1] * sizeof(double)
    with nogil:
        for i in range(rows.shape[0]):
            if not is_new[i]:
                memcpy(&rows[i, 0], &kept[slots[i], 0], length)
            elif slots[i] >= 0:
                memcpy(&kept[slots[i], 0], &rows[i, 0], length)


cdef inlined _from_logs(writes row, Py_ssize_t n, double* top) noexcept nogil:
    """Signed logs become effects over exp(top), and `top` rises to the largest of them."""
    cdef double sizes[TILE]
    cdef Py_ssize_t tile, start, count, t
    cdef double shift = top[0]
    for tile in range((n + TILE - 1) // TILE):
        start = tile * TILE
        count = min(TILE, n - start)
        for t in range(count):
            sizes[t] = -fabs(row[start + t])
        shift = sc_max(shift, sc_largest(sizes, count))
    for t in range(n):
        row[t] = copysign(sc_exp(-fabs(row[t]) - shift), -1 if row[t] > 0 else 1)
    top[0] = shift


cdef cloned _row_total(writes row, Py_ssize_t n, Py_ssize_t own, reads shares, double log_unit, bint in_logs,
                       bint falls_only, double* out) noexcept nogil:
    cdef Py_ssize_t t
    cdef double top = 0, unit, other_side = 0 if falls_only else -1, effect
    if in_logs:
        top = sc_max(log_unit, SC_LOG_ZERO)
        _from_logs(row, n, &top)
    unit = exp(log_unit - top)
    for t in range(n):
        effect = row[t] + unit * shares[t]
        row[t] = sc_max(effect, other_side * effect)
    row[own] = 0
    out[0] = top + sc_log(sc_sum(row, n))


def row_totals(double[:, ::1] rows, const int64_t[::1] own, const int64_t[::1] members,
               const double[::1] shares, double log_unit, bint in_logs, bint falls_only, double[::1] out):
    """log Σ |row + shares·exp(log_unit)|, without the row's `own` agent and the `members`. Uses up `rows`.

    With `in_logs` the rows hold signed logs. With `falls_only`, negative terms count as 0.
    """
    cdef Py_ssize_t i, j
    cdef double nothing = -INFINITY if in_logs else 0
    with nogil:
        for i in range(rows.shape[0]):
            rows[i, own[i]] = nothing
            for j in range(members.shape[0]):
                rows[i, members[j]] = nothing
            _row_total(&rows[i, 0], rows.shape[1], own[i], &shares[0], log_unit, in_logs, falls_only, &out[i])
