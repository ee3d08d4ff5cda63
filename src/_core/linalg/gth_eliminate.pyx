"""Sparse elimination of an M-matrix without a subtraction: the GTH algorithm.

The matrix is diag(leak + W·1) − W, with W ≥ 0 in CSR form and no diagonal. Each pivot is formed as the leak
plus the row's sum (Grassmann, Taksar and Heyman), so every entry of the factors keeps its relative accuracy.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t


def restrict(const int32_t[::1] starts, const int32_t[::1] indices, const double[::1] weights,
             const double[::1] delta, const int32_t[::1] kept):
    """I − γP among the `kept` agents, as (starts, columns, values, leak). Weight on the others leaks."""
    cdef Py_ssize_t n = kept.shape[0], room = 0, used = 0, i, k, e
    cdef int32_t[::1] place = np.full(delta.shape[0], -1, np.int32)
    cdef double gamma
    for i in range(n):
        place[kept[i]] = <int32_t>i
        room += starts[kept[i] + 1] - starts[kept[i]]
    arrays = np.zeros(n + 1, np.int64), np.empty(room, np.int32), np.empty(room), np.empty(n)
    cdef int64_t[::1] new_starts = arrays[0]
    cdef int32_t[::1] columns = arrays[1]
    cdef double[::1] values = arrays[2], leak = arrays[3]
    with nogil:
        for i in range(n):
            k = kept[i]
            leak[i] = delta[k]
            gamma = 1 - delta[k]
            for e in range(starts[k], starts[k + 1]):
                if place[indices[e]] < 0:
                    leak[i] += gamma * weights[e]
                elif indices[e] != k and gamma > 0:
                    columns[used] = place[indices[e]]
                    values[used] = gamma * weights[e]
                    used += 1
            new_starts[i + 1] = used
    return arrays[0], arrays[1][:used], arrays[2][:used], arrays[3]


def independent_set(const int64_t[::1] starts, const int32_t[::1] columns, const int64_t[::1] candidates):
    """Greedily, the candidates that no link in either direction joins to an earlier choice."""
    cdef Py_ssize_t c, i, e, count = 0
    cdef unsigned char[::1] chosen = np.zeros(starts.shape[0], np.uint8), blocked = np.zeros_like(chosen)
    result = np.empty(candidates.shape[0], np.int64)
    cdef int64_t[::1] out = result
    with nogil:
        for c in range(candidates.shape[0]):
            i = candidates[c]
            if blocked[i]:
                continue
            for e in range(starts[i], starts[i + 1]):
                if chosen[columns[e]]:
                    break
            else:
                chosen[i] = True
                out[count] = i
                count += 1
                for e in range(starts[i], starts[i + 1]):
                    blocked[columns[e]] = True
    return result[:count]


def eliminate(const int64_t[::1] starts, const int32_t[::1] columns, const double[::1] values,
              const double[::1] leak, const int32_t[::1] agents, const int64_t[::1] chosen,
              const int64_t[::1] lower_starts, Py_ssize_t upper_size, Py_ssize_t fill):
    """Eliminate an independent set, whose columns and rows have known sizes.

    Returns the Schur complement (starts, columns, values, leak, agents), and the factors (1 / pivots,
    lower agents, lower values, upper agents, upper values), each entry divided by its pivot.
    """
    cdef Py_ssize_t n = leak.shape[0], count = chosen.shape[0], lower_size = lower_starts[count]
    cdef Py_ssize_t room = columns.shape[0] + fill, used = 0, row = 0, i, c, e, f, j
    cdef double pivot, share
    rest = (np.zeros(n - count + 1, np.int64), np.empty(room, np.int32), np.empty(room),
            np.empty(n - count), np.empty(n - count, np.int32))
    factors = (np.empty(count), np.empty(lower_size, np.int32), np.empty(lower_size),
               np.empty(upper_size, np.int32), np.empty(upper_size))
    cdef int64_t[::1] new_starts = rest[0], lower_next = np.array(lower_starts)
    cdef int64_t[::1] slot = np.full(n, -1, np.int64)
    cdef int32_t[::1] new_columns = rest[1], new_agents = rest[4], lower = factors[1], upper = factors[3]
    cdef double[::1] new_values = rest[2], new_leak = rest[3]
    cdef double[::1] reciprocal = factors[0], lower_values = factors[2], upper_values = factors[4]
    # An agent's row in the complement, or −1 − c for the c-th pivot.
    cdef int32_t[::1] place = np.zeros(n, np.int32)

    with nogil:
        for c in range(count):
            i = chosen[c]
            place[i] = <int32_t>(-1 - c)
            pivot = leak[i]
            for e in range(starts[i], starts[i + 1]):
                pivot += values[e]
            reciprocal[c] = 1 / pivot
            for e in range(starts[i], starts[i + 1]):
                upper[used] = agents[columns[e]]
                upper_values[used] = values[e] / pivot
                used += 1
        for i in range(n):
            if place[i] == 0:
                place[i] = <int32_t>row
                new_agents[row] = agents[i]
                row += 1

        used = 0
        for i in range(n):
            row = place[i]
            if row < 0:
                continue
            new_leak[row] = leak[i]
            for e in range(starts[i], starts[i + 1]):
                j = place[columns[e]]
                if j >= 0:
                    slot[j] = used
                    new_columns[used] = <int32_t>j
                    new_values[used] = values[e]
                    used += 1
            if used - new_starts[row] < starts[i + 1] - starts[i]:
                for e in range(starts[i], starts[i + 1]):
                    c = -1 - place[columns[e]]
                    if c < 0:
                        continue
                    share = values[e] * reciprocal[c]
                    lower[lower_next[c]] = agents[i]
                    lower_values[lower_next[c]] = share
                    lower_next[c] += 1
                    new_leak[row] += share * leak[columns[e]]
                    for f in range(starts[columns[e]], starts[columns[e] + 1]):
                        j = place[columns[f]]
                        if slot[j] >= new_starts[row]:
                            new_values[slot[j]] += share * values[f]
                        elif j != row:
                            slot[j] = used
                            new_columns[used] = <int32_t>j
                            new_values[used] = share * values[f]
                            used += 1
            new_starts[row + 1] = used
    return (rest[0], rest[1][:used], rest[2][:used], rest[3], rest[4]), factors


def scatter_transposed(const int64_t[::1] starts, const int32_t[::1] columns, const double[::1] values,
                       double[:, ::1] out, Py_ssize_t start, Py_ssize_t stop):
    """Write rows start to stop of W into the same columns of `out`."""
    cdef Py_ssize_t i, e
    with nogil:
        for i in range(start, stop):
            for e in range(starts[i], starts[i + 1]):
                out[columns[e], i] = values[e]
