"""Iterates on a cheap estimate of T(x) = log(|C|·exp(x)), to find the correction z that x needs."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs, sin
from libc.stdint cimport int32_t, int64_t

from anderson cimport DEPTH, History, accelerate, forget
from common cimport cloned, sc_exp, sc_log, sc_log1p, sc_max, sc_min

# Plain power iteration oscillates, since influence is nearly periodic. Most of a step damps that.
cdef double STEP = 0.7
# Within this distance of where the shares were last formed, they serve without exponentials.
cdef double NEARBY = 10
# Below this residual the iteration is linear enough to accelerate.
cdef double NEARLY_LINEAR = 0.1


cdef class FixedPoint:
    """Iterates for `agents`; z is 0 for all others. `estimate(z)` gives their T(x + z) − T(x)."""

    cdef const int64_t[::1] agents
    cdef double[::1] z, totals
    cdef object estimate
    cdef double[:, ::1] room
    cdef double* moves  # the residual, in each agent's unit
    cdef double* proposed
    cdef History history

    def __init__(self, agents, estimate):
        self.agents, self.estimate = agents, estimate
        self.room = np.zeros((2 * DEPTH + 4, len(agents)))
        self.moves, self.proposed = &self.room[0, 0], &self.room[1, 0]
        self.history.residuals, self.history.points = &self.room[2, 0], &self.room[DEPTH + 3, 0]
        self.history.size = len(agents)
        forget(&self.history)

    cdef int _update(self) except -1 nogil:
        with gil:
            self.totals = self.estimate(np.asarray(self.z))
        return 0

    def eigenvector(self, const double[::1] x, const double[::1] residual, double[::1] z, double tolerance,
                    Py_ssize_t rounds):
        """Move z until T(x + z) − (x + z) is level, given residual = T(x) − x.

        Returns its spread and its level, which is log ρ. The spread is in units of 1 + |x| / 100, since large
        logs carry large rounding errors.
        """
        cdef Py_ssize_t n = self.agents.shape[0], _, i, m, top
        cdef double spread = INFINITY, level = 0, shift, move, unit
        self.z = z
        with nogil:
            for _ in range(rounds):
                self._update()
                top = 0
                for i in range(n):
                    if x[self.agents[i]] + z[self.agents[i]] > x[self.agents[top]] + z[self.agents[top]]:
                        top = i
                shift = z[self.agents[top]] + x[self.agents[top]]
                level = residual[top] + self.totals[top] - z[self.agents[top]]
                for i in range(n):
                    m = self.agents[i]
                    move = residual[i] + self.totals[i] - z[m] - level
                    unit = 1 + (fabs(x[m] + z[m] - shift) + fabs(level)) / 100
                    self.moves[i] = move / unit
                    self.proposed[i] = z[m] + STEP * move - shift
                _advance(self, &spread, tolerance)
                if spread <= tolerance:
                    break
        return spread, level

    def damped(self, const double[::1] x, const double[::1] passed_on, double[::1] z, double tolerance,
               Py_ssize_t rounds):
        """Move z until exp(x + z) = 1 + α·exp(T(x + z)), given passed_on = log α + T(x).

        Returns its last move.
        """
        cdef Py_ssize_t _, i, m
        cdef double largest = INFINITY, gain, move
        self.z = z
        with nogil:
            for _ in range(rounds):
                self._update()
                _softplus(&self.totals[0], &passed_on[0], self.agents.shape[0])
                for i in range(self.agents.shape[0]):
                    m = self.agents[i]
                    gain = self.totals[i]
                    move = gain - x[m] - z[m]
                    self.moves[i] = move / (1 + gain / 100)
                    self.proposed[i] = z[m] + move
                _advance(self, &largest, tolerance)
                if largest <= tolerance:
                    break
        return largest

    def push(self, double[::1] z):
        """Move each agent's z by an arbitrary amount of about 1."""
        cdef Py_ssize_t i
        forget(&self.history)
        for i in range(self.agents.shape[0]):
            z[self.agents[i]] += sin(i * (i + 1.0))

    def gains(self, double[::1] z):
        """T(x + z) − T(x)"""
        self.z = z
        with nogil:
            self._update()
        return np.asarray(self.totals)


@cython.final
cdef class SketchedFixedPoint(FixedPoint):
    """Estimates from a sparse sketch of the log shares at x: T(x + z) − T(x) ≈ log Σ_k S_mk·exp(z_k)."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] columns
    cdef const double[::1] log_shares
    cdef double[::1] shares, base, base_totals, growth

    def __init__(self, agents, starts, columns, log_shares, Py_ssize_t size):
        super().__init__(agents, None)
        self.starts, self.columns, self.log_shares = starts, columns, log_shares
        self.shares = np.empty(len(columns) + 1)
        self.base, self.growth = np.full(size, INFINITY), np.empty(size)
        self.base_totals, self.totals = np.empty(len(agents)), np.empty(len(agents))

    cdef int _update(self) except -1 nogil:
        _totals(self)
        return 0


cdef cloned _advance(FixedPoint s, double* largest, double tolerance) noexcept nogil:
    """Take the proposed step, accelerated where that is safe, and report the largest move."""
    cdef Py_ssize_t i
    cdef double norm = 0
    for i in range(s.history.size):
        norm = sc_max(norm, fabs(s.moves[i]))
    if tolerance < norm < NEARLY_LINEAR:
        accelerate(&s.history, s.moves, norm, s.proposed)
    else:
        forget(&s.history)
    for i in range(s.history.size):
        s.z[s.agents[i]] = s.proposed[i]
    largest[0] = norm


cdef cloned _softplus(double* values, const double* offset, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    cdef double value
    for i in range(n):
        value = values[i] + offset[i]
        values[i] = sc_max(value, 0) + sc_log1p(sc_exp(-fabs(value)))


cdef cloned _rebase(SketchedFixedPoint s) noexcept nogil:
    """Form the shares at the present z, each row scaled by its largest."""
    cdef Py_ssize_t i, e
    cdef double largest
    cdef double* shares = &s.shares[0]
    for i in range(s.agents.shape[0]):
        largest = -INFINITY
        for e in range(s.starts[i], s.starts[i + 1]):
            shares[e] = s.log_shares[e] + s.z[s.columns[e]]
            largest = sc_max(largest, shares[e])
        for e in range(s.starts[i], s.starts[i + 1]):
            shares[e] -= largest
        s.base_totals[i] = largest
    for e in range(s.columns.shape[0]):
        shares[e] = sc_exp(shares[e])
    for i in range(s.z.shape[0]):
        s.base[i] = s.z[i]


cdef cloned _totals(SketchedFixedPoint s) noexcept nogil:
    """totals = log Σ S·exp(z)"""
    cdef Py_ssize_t size = s.z.shape[0], i, e, stop
    cdef double low = 0, high = 0, first, second
    cdef double* growth = &s.growth[0]
    cdef double* totals = &s.totals[0]
    cdef const double* z = &s.z[0]
    cdef const double* base = &s.base[0]
    cdef const double* base_totals = &s.base_totals[0]
    for i in range(size):
        low = sc_min(low, z[i] - base[i])
        high = sc_max(high, z[i] - base[i])
    if high - low > 2 * NEARBY:
        _rebase(s)
    for i in range(size):
        growth[i] = sc_exp(z[i] - base[i])
    for i in range(s.agents.shape[0]):
        first = second = 0
        e = s.starts[i]
        stop = s.starts[i + 1]
        while e + 1 < stop:
            first += s.shares[e] * growth[s.columns[e]]
            second += s.shares[e + 1] * growth[s.columns[e + 1]]
            e += 2
        if e < stop:
            first += s.shares[e] * growth[s.columns[e]]
        totals[i] = first + second
    for i in range(s.agents.shape[0]):
        totals[i] = base_totals[i] + sc_log(totals[i])


def largest_move(const double[::1] z, const double[::1] x):
    """The largest |z| relative to the larger of |x| and 1."""
    cdef Py_ssize_t k
    cdef double largest = 0
    for k in range(z.shape[0]):
        largest = sc_max(largest, fabs(z[k]) / sc_max(1, fabs(x[k])))
    return largest
