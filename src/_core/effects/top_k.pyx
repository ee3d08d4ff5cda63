"""Top-k selection: keeps the strongest effects in each of many lists, as values or as signed logs."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t

from common cimport cloned, reads, sc_largest, writes

cdef enum:
    CHUNK = 64  # tested at once, since few entries of a row pass


cdef inline double _strength(double effect, bint in_logs) noexcept nogil:
    return -fabs(effect) if in_logs else fabs(effect)


cdef cloned _margins(reads effects, reads thresholds, Py_ssize_t n, bint in_logs, writes out,
                     double* largest) noexcept nogil:
    cdef Py_ssize_t k
    cdef double sign = -1 if in_logs else 1
    for k in range(n):
        out[k] = 1 if sign * fabs(effects[k]) > thresholds[k] else 0
    largest[0] = sc_largest(out, n)


def passing(const double[:, ::1] rows, const double[::1] thresholds, bint in_logs):
    """The rows and columns of the entries that are stronger than their column's threshold."""
    cdef Py_ssize_t size = rows.shape[1], used = 0, i, c, k, count
    cdef double passes[CHUNK]
    cdef double any_passes
    found = np.empty(rows.shape[0] * size, np.int64)
    cdef int64_t[::1] out = found
    with nogil:
        for i in range(rows.shape[0]):
            for c in range((size + CHUNK - 1) // CHUNK):
                count = min(CHUNK, size - c * CHUNK)
                _margins(&rows[i, c * CHUNK], &thresholds[c * CHUNK], count, in_logs, passes, &any_passes)
                for k in range(count if any_passes else 0):
                    if passes[k]:
                        out[used] = i * size + c * CHUNK + k
                        used += 1
    return np.divmod(found[:used], size)


@cython.final
cdef class TopK:
    """For each of `lists`, a heap of its `n` strongest nonzero effects, with the weakest on top."""

    cdef double[:, ::1] values
    cdef int64_t[:, ::1] agents
    cdef Py_ssize_t n
    cdef bint in_logs

    def __init__(self, Py_ssize_t lists, Py_ssize_t n, bint in_logs):
        self.n, self.in_logs = n, in_logs
        self.values = np.full((lists, max(n, 1)), -INFINITY if in_logs else 0.0)
        self.agents = np.full((lists, max(n, 1)), -1, np.int64)

    cdef inline void _offer(self, Py_ssize_t i, int64_t agent, double value) noexcept nogil:
        cdef Py_ssize_t place = 0, child = 1
        cdef double* values = &self.values[i, 0]
        cdef double strength = _strength(value, self.in_logs)
        if strength <= _strength(values[0], self.in_logs):
            return
        while child < self.n:
            if child + 1 < self.n:
                child += _strength(values[child + 1], self.in_logs) < _strength(values[child], self.in_logs)
            if _strength(values[child], self.in_logs) >= strength:
                break
            values[place] = values[child]
            self.agents[i, place] = self.agents[i, child]
            place = child
            child = 2 * place + 1
        values[place] = value
        self.agents[i, place] = agent

    def offer(self, const int64_t[::1] lists, const int64_t[::1] agents, const double[::1] values):
        cdef Py_ssize_t e
        with nogil:
            for e in range(lists.shape[0]):
                self._offer(lists[e], agents[e], values[e])

    def offer_rows(self, const double[:, ::1] rows, Py_ssize_t first):
        """Offer every entry of row i to list first + i."""
        cdef Py_ssize_t size = rows.shape[1], i, c, k, count
        cdef double thresholds[CHUNK]
        cdef double passes[CHUNK]
        cdef double any_passes
        with nogil:
            for i in range(rows.shape[0]):
                any_passes = 1
                for c in range((size + CHUNK - 1) // CHUNK):
                    for k in range(CHUNK if any_passes else 0):
                        thresholds[k] = _strength(self.values[first + i, 0], self.in_logs)
                    count = min(CHUNK, size - c * CHUNK)
                    _margins(&rows[i, c * CHUNK], thresholds, count, self.in_logs, passes, &any_passes)
                    for k in range(c * CHUNK, c * CHUNK + (count if any_passes else 0)):
                        self._offer(first + i, k, rows[i, k])

    def thresholds(self):
        """The strength that an effect must pass to enter each list."""
        return np.abs(self.values[:, 0]) * (-1 if self.in_logs else 1)

    def entries(self):
        """(list, agent, value) of all that is kept."""
        agents = np.asarray(self.agents)
        kept = agents >= 0
        return np.nonzero(kept)[0], agents[kept], np.asarray(self.values)[kept]
