"""Solves with the factors of gth_eliminate.pyx and the inverted core.

Pivot i has a lower column l and an upper row u. Going forward, x[k] += l[k]·x[i]; then the core is applied;
going back, x[i] = x[i] / pivot + Σ u[j]·x[j]. The transposed solve swaps l and u.
"""

from functools import partial

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from common cimport cloned, inlined, reads, sc_dot, sc_prefetch, writes

cdef enum:
    LANES = 8  # sources solved side by side: one cache line for each agent
    AHEAD = 16

cdef struct Triangle:
    const int64_t* starts
    const int32_t* agents
    const double* values


@cython.boundscheck(False)  # the arrays may be empty
cdef Triangle _triangle(const int64_t[::1] starts, const int32_t[::1] agents, const double[::1] values):
    return Triangle(&starts[0], &agents[0], &values[0])


@cython.final
cdef class TriangularSolver:
    """The factors, with room to work in. Each thread needs its own."""

    cdef object factors
    cdef const int32_t[::1] order, core
    cdef const double[::1] reciprocal
    cdef const double[:, ::1] inverse  # of the core, transposed: row j is the response to core agent j
    cdef Triangle lower, upper
    cdef Py_ssize_t size, reference
    cdef double* x  # LANES values for each agent: `room`, or the caller's
    cdef double[:, ::1] room, in_core
    cdef double[::1] unused
    cdef unsigned char[::1] reached
    cdef int32_t[::1] entered, entries  # places in the core that any lane reached, and that one did
    cdef Py_ssize_t entered_count

    def __init__(self, factors, Py_ssize_t reference=-1):
        # All but `solve` need factors that leave out the reference node, and no other agent.
        self.factors, self.reference = factors, reference
        self.size, self.order, self.reciprocal, lower, upper, self.core, self.inverse = factors
        self.lower = _triangle(lower[0], lower[1], lower[2])
        self.upper = _triangle(upper[0], upper[1], upper[2])
        self.reached = None

    def solve(self, const double[:, ::1] right, bint transposed, run_in_parts=None):
        """N, or Nᵀ, times each row of `right`.

        `run_in_parts(work)` must call work((start, stop)) over the whole core, and may do so on threads.
        """
        cdef Py_ssize_t n = self.core.shape[0], count = right.shape[0], i, j
        result = np.zeros((count, self.size))
        cdef double[:, ::1] x = result, entering = np.empty((2 * count, n + 1))
        with nogil:
            for i in range(count):
                _forward(self, self.upper if transposed else self.lower, &right[i, 0], &x[i, 0])
                for j in range(n):
                    entering[i, j] = x[i, self.core[j]]
        if run_in_parts is None:
            self._through_core(entering, transposed, (0, n))
        else:
            run_in_parts(partial(self._through_core, entering, transposed))
        with nogil:
            for i in range(count):
                for j in range(n):
                    x[i, self.core[j]] = entering[count + i, j]
                _backward(self, self.lower if transposed else self.upper, &x[i, 0])
        return result

    def _through_core(self, double[:, ::1] vectors, bint transposed, span):
        """Part of the second half of `vectors`, from all of the first half."""
        cdef Py_ssize_t start = span[0], stop = span[1]
        with nogil:
            _multiply_core(self, &vectors[0, 0], vectors.shape[0] // 2, transposed, start, stop)

    cdef _make_room(self):
        if self.reached is None:
            room = np.zeros(LANES * (self.size + 1))
            skip = -room.__array_interface__["data"][0] // 8 % LANES  # to the start of a cache line
            self.room = room[skip:skip + LANES * self.size].reshape(self.size, LANES)
            self.in_core = np.empty((LANES, self.core.shape[0] + 1))
            self.unused = np.empty(self.size)
            self.reached = np.empty(self.size, np.uint8)
            self.entered, self.entries = np.empty((2, self.core.shape[0] + 1), np.int32)
        self.x = &self.room[0, 0]

    def columns(self, const int64_t[::1] sources, double[:, ::1] out, const int64_t[::1] rows):
        """out[rows[i]] = column sources[i] of the inverse."""
        cdef Py_ssize_t block
        self._make_room()
        with nogil:
            for block in range((sources.shape[0] + LANES - 1) // LANES):
                self._solve_lanes(sources, block * LANES)
                self._unpack_lanes(out, rows, block * LANES)

    def side_by_side(self, const int64_t[::1] sources, double[:, :, ::1] lanes):
        """lanes[i // LANES, :, i % LANES] = column sources[i] of the inverse. Spare lanes get 0."""
        cdef Py_ssize_t block
        self._make_room()
        with nogil:
            for block in range((sources.shape[0] + LANES - 1) // LANES):
                self.x = &lanes[block, 0, 0]
                self._solve_lanes(sources, block * LANES)

    def unpack(self, double[:, :, ::1] lanes, double[:, ::1] out, const int64_t[::1] rows):
        """out[rows[i]] = lanes[i // LANES, :, i % LANES]."""
        cdef Py_ssize_t block
        self._make_room()
        with nogil:
            for block in range((rows.shape[0] + LANES - 1) // LANES):
                self.x = &lanes[block, 0, 0]
                self._unpack_lanes(out, rows, block * LANES)

    cdef void _solve_lanes(self, const int64_t[::1] sources, Py_ssize_t first) noexcept nogil:
        _spread(self, self.lower, &sources[first], min(LANES, sources.shape[0] - first))
        _apply_core(self)
        _gather(self)

    cdef void _unpack_lanes(self, double[:, ::1] out, const int64_t[::1] rows,
                            Py_ssize_t first) noexcept nogil:
        cdef Py_ssize_t lane
        cdef double* to[LANES]
        for lane in range(LANES):
            to[lane] = &out[rows[first + lane], 0] if first + lane < rows.shape[0] else &self.unused[0]
        _transpose(self.x, self.size, to[0], to[1], to[2], to[3], to[4], to[5], to[6], to[7])

    def diagonal(self, const int64_t[::1] sources, TriangularSolver twin, double[::1] out):
        """The inverse's diagonal at `sources`, from each one's forward solves in both directions."""
        cdef Py_ssize_t block, first, lane, count, p, i, j, ours, theirs
        cdef double total, value
        self._make_room()
        twin._make_room()
        with nogil:
            for block in range((sources.shape[0] + LANES - 1) // LANES):
                first = block * LANES
                count = min(LANES, sources.shape[0] - first)
                _spread(self, self.lower, &sources[first], count)
                _spread(twin, self.upper, &sources[first], count)
                for lane in range(count):
                    total = 0
                    ours = _core_entries(self, lane)
                    theirs = _core_entries(twin, lane)
                    for i in range(ours):
                        value = 0
                        for j in range(theirs):
                            p = twin.entries[j]
                            value += self.inverse[self.entries[i], p] * _lanes(twin, self.core[p])[lane]
                        total += value * _lanes(self, self.core[self.entries[i]])[lane]
                    out[first + lane] = total
                for p in range(self.order.shape[0]):
                    i = self.order[p]
                    if self.reached[i] and twin.reached[i]:
                        for lane in range(count):
                            value = _lanes(self, i)[lane] * _lanes(twin, i)[lane]
                            out[first + lane] += value * self.reciprocal[p]


cdef void _forward(TriangularSolver s, Triangle side, reads right, writes x) noexcept nogil:
    cdef Py_ssize_t p, e
    cdef double value
    for p in range(s.core.shape[0]):
        x[s.core[p]] = right[s.core[p]]
    for p in range(s.order.shape[0]):
        value = x[s.order[p]] = x[s.order[p]] + right[s.order[p]]
        if value != 0:
            for e in range(side.starts[p], side.starts[p + 1]):
                x[side.agents[e]] += side.values[e] * value


cdef void _backward(TriangularSolver s, Triangle side, double* x) noexcept nogil:
    cdef Py_ssize_t p, e
    cdef double value
    for p in reversed(range(s.order.shape[0])):
        value = x[s.order[p]] * s.reciprocal[p]
        for e in range(side.starts[p], side.starts[p + 1]):
            value += side.values[e] * x[side.agents[e]]
        x[s.order[p]] = value


cdef cloned _multiply_core(TriangularSolver s, double* vectors, Py_ssize_t count, bint transposed,
                           Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t n = s.core.shape[0], group, i, j, r
    cdef double* out = vectors + count * (n + 1)
    cdef double z[4]
    cdef const double* rows[4]
    if transposed:
        for j in range(start, stop):
            for i in range(count):
                out[i * (n + 1) + j] = sc_dot(&s.inverse[j, 0], vectors + i * (n + 1), n)
        return
    for i in range(count):
        memset(out + i * (n + 1) + start, 0, (stop - start) * sizeof(double))
    for group in range((n + 3) // 4):
        for i in range(count):
            for r in range(4):
                j = min(4 * group + r, n - 1)
                z[r] = vectors[i * (n + 1) + j] if 4 * group + r < n else 0
                rows[r] = &s.inverse[j, start]
            _add_four(out + i * (n + 1) + start, z, rows[0], rows[1], rows[2], rows[3], stop - start)


cdef inlined _add_lanes(writes out, double factor, reads lanes) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(LANES):
        out[lane] += factor * lanes[lane]


cdef inline double* _lanes(TriangularSolver s, Py_ssize_t agent) noexcept nogil:
    return s.x + LANES * agent


cdef inline double* _reach(TriangularSolver s, Py_ssize_t agent) noexcept nogil:
    """An agent's lanes, cleared on first use: a forward solve reaches few agents."""
    if not s.reached[agent]:
        s.reached[agent] = True
        memset(_lanes(s, agent), 0, LANES * sizeof(double))
    return _lanes(s, agent)


cdef cloned _spread(TriangularSolver s, Triangle side, const int64_t* sources, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t lane, p, e
    memset(&s.reached[0], 0, s.size)
    _reach(s, s.reference)
    for lane in range(n):
        if sources[lane] != s.reference:
            _reach(s, sources[lane])[lane] = 1
    for p in range(s.order.shape[0]):
        if s.reached[s.order[p]]:
            for e in range(side.starts[p], side.starts[p + 1]):
                _add_lanes(_reach(s, side.agents[e]), side.values[e], _lanes(s, s.order[p]))
    e = 0
    for p in range(s.core.shape[0]):
        s.entered[e] = <int32_t>p
        e += s.reached[s.core[p]]
    s.entered_count = e


cdef inline Py_ssize_t _core_entries(TriangularSolver s, Py_ssize_t lane) noexcept nogil:
    """List in s.entries where a lane reached the core."""
    cdef Py_ssize_t j, count = 0
    for j in range(s.entered_count):
        s.entries[count] = s.entered[j]
        count += _lanes(s, s.core[s.entered[j]])[lane] != 0
    return count


cdef inlined _add_four(writes out, const double* z, reads r0, reads r1, reads r2, reads r3,
                       Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j
    cdef double z0 = z[0], z1 = z[1], z2 = z[2], z3 = z[3]
    for j in range(n):
        out[j] += (z0 * r0[j] + z1 * r1[j]) + (z2 * r2[j] + z3 * r3[j])


cdef cloned _apply_core(TriangularSolver s) noexcept nogil:
    cdef Py_ssize_t n = s.core.shape[0], lane, count, group, i, j
    cdef double z[4]
    cdef const double* rows[4]
    for lane in range(LANES):
        memset(&s.in_core[lane, 0], 0, n * sizeof(double))
        count = _core_entries(s, lane)
        for group in range((count + 3) // 4):
            for i in range(4):
                j = s.entries[min(4 * group + i, count - 1)]
                z[i] = _lanes(s, s.core[j])[lane] if 4 * group + i < count else 0
                rows[i] = &s.inverse[j, 0]
            _add_four(&s.in_core[lane, 0], z, rows[0], rows[1], rows[2], rows[3], n)
    for j in range(n):
        for lane in range(LANES):
            _lanes(s, s.core[j])[lane] = s.in_core[lane, j]


cdef cloned _gather(TriangularSolver s) noexcept nogil:
    cdef Py_ssize_t p, e, lane, agent
    cdef double* x = s.x
    cdef Triangle side = s.upper
    cdef double total[LANES]
    for p in reversed(range(s.order.shape[0])):
        agent = s.order[p]
        sc_prefetch(x + LANES * <Py_ssize_t>s.order[max(p - AHEAD, 0)])
        for lane in range(LANES):
            total[lane] = 0
        if s.reached[agent]:
            _add_lanes(total, s.reciprocal[p], x + LANES * agent)
        for e in reversed(range(side.starts[p], side.starts[p + 1])):
            sc_prefetch(x + LANES * <Py_ssize_t>side.agents[max(e - 2 * AHEAD, 0)])
            _add_lanes(total, side.values[e], x + LANES * <Py_ssize_t>side.agents[e])
        for lane in range(LANES):
            x[LANES * agent + lane] = total[lane]


cdef cloned _transpose(reads x, Py_ssize_t n, writes r0, writes r1, writes r2, writes r3,
                       writes r4, writes r5, writes r6, writes r7) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        r0[k] = x[LANES * k]
        r1[k] = x[LANES * k + 1]
        r2[k] = x[LANES * k + 2]
        r3[k] = x[LANES * k + 3]
        r4[k] = x[LANES * k + 4]
        r5[k] = x[LANES * k + 5]
        r6[k] = x[LANES * k + 6]
        r7[k] = x[LANES * k + 7]
