"""Walks episodes round by round: the terms of each move, their products, and the moves that they predict.

A seat is one person in one episode. `x` has a row for each round and a column for each seat, with NaN for no
answer. Each method takes the episodes from `first` to before `last`, and writes only to their seats.
"""

import numpy as np

cimport cython
from libc.math cimport NAN, fabs, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t

from common cimport cloned, sc_dot, sc_max, sc_min

# The rows of the scratch array. All but the last are `TERMS`, in estimation/episodes/_dynamics.py.
cdef enum:
    GAP, EARLIER_GAP, CROWD, EARLIER_CROWD, FAR, MOMENTUM, FIRST_DRIFT, LATER_DRIFT, UNKNOWN, MOVE, ROWS


def seated_links(const int32_t[::1] indptr, const int32_t[::1] indices, const double[::1] data,
                 const int64_t[::1] starts, const int64_t[::1] agents, int64_t[::1] counts,
                 int32_t[::1] sources, double[::1] weights):
    """Keep the links of a CSR matrix that join two seats of one episode. `agents` is -1 for no agent."""
    cdef int32_t[::1] seat_of = np.full(indptr.shape[0] - 1, -1, np.int32)
    cdef Py_ssize_t e, k, j, source, kept = 0
    with nogil:
        for e in range(starts.shape[0] - 1):
            for k in range(starts[e], starts[e + 1]):
                if agents[k] >= 0:
                    seat_of[agents[k]] = k
            for k in range(starts[e], starts[e + 1]):
                if agents[k] < 0:
                    continue
                for j in range(indptr[agents[k]], indptr[agents[k] + 1]):
                    source = seat_of[indices[j]]
                    if source >= starts[e] and source != k:
                        sources[kept] = source
                        weights[kept] = data[j]
                        counts[k] += 1
                        kept += 1
    return kept


cdef inline double _or_zero(double value) noexcept nogil:
    return 0 if isnan(value) else value


cdef cloned _add_products(const double* terms, Py_ssize_t width, Py_ssize_t count,
                          double* gram) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(ROWS):
        for j in range(i + 1):
            gram[i * ROWS + j] += sc_dot(terms + i * width, terms + j * width, count)


@cython.final
cdef class RoundWalker:
    """Who hears whom. The last row of `everyone` and of `link_starts` serves for all later rounds."""

    cdef const int64_t[::1] starts
    cdef const uint8_t[:, ::1] everyone
    cdef const int64_t[:, ::1] link_starts
    cdef const int32_t[::1] sources
    cdef const double[::1] weights
    cdef Py_ssize_t widest

    def __init__(self, starts, everyone, link_starts, sources, weights):
        self.starts, self.everyone, self.link_starts = starts, everyone, link_starts
        self.sources, self.weights = sources, weights
        self.widest = np.diff(starts).max()

    def first_gaps(self, Py_ssize_t first, Py_ssize_t last, const double[::1] x, const double[::1] voice,
                   double[::1] gap, double[::1] crowd):
        """The first round's gap and crowd, with NaN where there is none."""
        cdef Py_ssize_t e
        cdef double[::1] unknown = np.empty(self.widest)
        with nogil:
            for e in range(first, last):
                self._gaps(e, 0, &x[0], &voice[0], &gap[self.starts[e]], &unknown[0])
                self._crowd(e, &x[0], &x[0], NULL, &crowd[self.starts[e]])

    def add_grams(self, Py_ssize_t first, Py_ssize_t last, const double[:, ::1] x, const double[::1] voice,
                  const double[:, ::1] moves, const int64_t[::1] units, double[:, :, ::1] grams):
        """Add the products of the terms and each move but NaN to the lower triangle of its episode's unit."""
        cdef Py_ssize_t width = max(self.widest, 256), filled = 0, e, t, k, i, start
        cdef double[:, ::1] terms = np.empty((ROWS, self.widest)), batch = np.empty((ROWS, width))
        with nogil:
            for e in range(first, last):
                start = self.starts[e]
                for t in range(x.shape[0] - 1):
                    self._terms(e, t, &x[0, 0], x.shape[1], &voice[0], NULL, &terms[0, 0])
                    if filled + self.starts[e + 1] - start > width:
                        _add_products(&batch[0, 0], width, filled, &grams[units[e], 0, 0])
                        filled = 0
                    for k in range(self.starts[e + 1] - start):
                        terms[<int>MOVE, k] = moves[t, start + k]
                        if not isnan(terms[<int>MOVE, k]):
                            for i in range(ROWS):
                                batch[i, filled] = terms[i, k]
                            filled += 1
                if e + 1 == last or units[e + 1] != units[e]:
                    _add_products(&batch[0, 0], width, filled, &grams[units[e], 0, 0])
                    filled = 0

    def moves(self, Py_ssize_t first, Py_ssize_t last, const double[:, ::1] x, const double[::1] voice,
              const int64_t[::1] units, const double[:, ::1] coefficients, double[:, ::1] out):
        """Each move, as its unit's coefficients predict it from the answers before it."""
        cdef double[:, ::1] terms = np.empty((ROWS, self.widest))
        cdef Py_ssize_t e, t, k
        with nogil:
            for e in range(first, last):
                for t in range(x.shape[0] - 1):
                    self._terms(e, t, &x[0, 0], x.shape[1], &voice[0], NULL, &terms[0, 0])
                    for k in range(self.starts[e], self.starts[e + 1]):
                        out[t, k] = self._move(&terms[0, k - self.starts[e]], &coefficients[units[e], 0])

    def run(self, Py_ssize_t first, Py_ssize_t last, double[:, ::1] x, const double[::1] voice,
            const int64_t[::1] units, const double[:, ::1] coefficients, const double[::1] openness,
            const uint8_t[::1] outside, double limit):
        """Fill in the later rounds from the first. The crowd is the first answers of those not `outside`."""
        cdef double[:, ::1] terms = np.empty((ROWS, self.widest))
        cdef Py_ssize_t e, t, k
        cdef double answer
        with nogil:
            for e in range(first, last):
                for t in range(x.shape[0] - 1):
                    self._terms(e, t, &x[0, 0], x.shape[1], &voice[0], &outside[0], &terms[0, 0])
                    for k in range(self.starts[e], self.starts[e + 1]):
                        answer = self._move(&terms[0, k - self.starts[e]], &coefficients[units[e], 0])
                        answer = x[t, k] + openness[k] * answer
                        x[t + 1, k] = answer if isnan(answer) else sc_min(limit, sc_max(-limit, answer))

    def speaker_scores(self, Py_ssize_t first, Py_ssize_t last, const double[:, ::1] x,
                       const double[:, ::1] residuals, const double[::1] extra, double[:, ::1] scores,
                       double[:, ::1] information):
        """Add Σ_k z_kl·y_k to the score of speaker l in each round, and Σ_k z_kl² to its information.

        z_kl = P_kl·(x_l − Σ_j P_kj·x_j) is how k's gap grows with l's voice, and y = residuals − z·extra.
        A residual of NaN leaves the listener out.
        """
        cdef Py_ssize_t e, t, phase
        with nogil:
            for e in range(first, last):
                for t in range(residuals.shape[0]):
                    phase = min(t, self.everyone.shape[0] - 1)
                    if self.everyone[phase, e]:
                        self._score_all(e, &x[t, 0], &residuals[t, 0], &extra[0], &scores[t, 0],
                                        &information[t, 0])
                    else:
                        self._score_links(e, &self.link_starts[phase, 0], &x[t, 0], &residuals[t, 0],
                                          &extra[0], &scores[t, 0], &information[t, 0])

    cdef void _score_links(self, Py_ssize_t e, const int64_t* links, const double* x, const double* residuals,
                           const double* extra, double* scores, double* information) noexcept nogil:
        cdef Py_ssize_t k, j, source
        cdef double total, heard, extras, extra_heard, y, z
        for k in range(self.starts[e], self.starts[e + 1]):
            total = heard = extras = extra_heard = 0
            for j in range(links[k], links[k + 1]):
                source = self.sources[j]
                if not isnan(x[source]):
                    total += self.weights[j]
                    heard += self.weights[j] * x[source]
                    extras += self.weights[j] * extra[source]
                    extra_heard += self.weights[j] * extra[source] * x[source]
            if total == 0 or isnan(residuals[k]):
                continue
            total = 1 / total
            heard *= total
            y = residuals[k] - (extra_heard - extras * heard) * total
            for j in range(links[k], links[k + 1]):
                source = self.sources[j]
                z = _or_zero(self.weights[j] * total * (x[source] - heard))
                scores[source] += z * y
                information[source] += z * z

    cdef void _score_all(self, Py_ssize_t e, const double* x, const double* residuals, const double* extra,
                         double* scores, double* information) noexcept nogil:
        # With c the answers less their mean and p = 1/(n − 1), z_kl = p·(c_l + p·c_k) for l ≠ k. So sums over
        # everyone give each sum over the others, in time linear in n.
        cdef Py_ssize_t k, start = self.starts[e], stop = self.starts[e + 1]
        cdef double n = 0, mean = 0, extras = 0, extra_c = 0, p, c, y
        cdef double listeners = 0, sum_y = 0, sum_yc = 0, sum_c = 0, sum_cc = 0
        for k in range(start, stop):
            if not isnan(x[k]):
                n += 1
                mean += x[k]
                extras += extra[k]
                extra_c += extra[k] * x[k]
        if n < 3:
            return
        p, mean = 1 / (n - 1), mean / n
        extra_c -= extras * mean
        for k in range(start, stop):
            if not isnan(residuals[k]):
                c = x[k] - mean
                y = residuals[k] - p * (extra_c + p * c * extras - extra[k] * (1 + p) * c)
                scores[k] -= p * (1 + p) * c * y
                information[k] -= (p * (1 + p) * c) ** 2
                listeners += 1
                sum_y += y
                sum_yc += y * c
                sum_c += c
                sum_cc += c * c
        for k in range(start, stop):
            if not isnan(x[k]):
                c = x[k] - mean
                scores[k] += p * (c * sum_y + p * sum_yc)
                information[k] += p * p * (listeners * c * c + 2 * p * c * sum_c + p * p * sum_cc)

    cdef inline double _move(self, const double* terms, const double* coefficients) noexcept nogil:
        cdef Py_ssize_t i
        cdef double total = 0
        for i in range(UNKNOWN):
            total += coefficients[i] * terms[i * self.widest]
        return total

    cdef void _terms(self, Py_ssize_t e, Py_ssize_t t, const double* x, Py_ssize_t seats, const double* voice,
                     const uint8_t* outside, double* terms) noexcept nogil:
        """Turn the terms of round t − 1 into those of round t. With `outside`, the crowd is round 0's."""
        cdef Py_ssize_t k, start = self.starts[e], n = self.starts[e + 1] - start, width = self.widest
        cdef const double* now = x + t * seats
        cdef double* gap = terms + GAP * width
        cdef double* crowd = terms + CROWD * width
        for k in range(n):
            terms[EARLIER_GAP * width + k] = gap[k] if t else 0
            terms[EARLIER_CROWD * width + k] = crowd[k] if t else 0
            terms[MOMENTUM * width + k] = _or_zero(now[start + k] - now[start + k - seats]) if t else 0
            terms[FIRST_DRIFT * width + k] = t == 0
            terms[LATER_DRIFT * width + k] = t > 0
        self._gaps(e, t, now, voice, gap, terms + UNKNOWN * width)
        self._crowd(e, now if outside == NULL else x, now, outside, crowd)
        for k in range(n):
            gap[k] = _or_zero(gap[k])
            crowd[k] = _or_zero(crowd[k])
            terms[FAR * width + k] = crowd[k] * fabs(crowd[k])
            terms[UNKNOWN * width + k] *= crowd[k] - gap[k]

    cdef void _gaps(self, Py_ssize_t e, Py_ssize_t t, const double* x, const double* voice, double* out,
                    double* unknown) noexcept nogil:
        """The mean answer of those heard, each counted by link and voice, less the seat's own.

        `unknown` gets the share of a seat's links that lead to no answer.
        """
        cdef Py_ssize_t k, j, source, start = self.starts[e], stop = self.starts[e + 1]
        cdef Py_ssize_t phase = min(t, self.everyone.shape[0] - 1), count = 0
        cdef double total = 0, heard = 0, lost, weight
        if self.everyone[phase, e]:
            for k in range(start, stop):
                if not isnan(x[k]):
                    count += 1
                    total += voice[k]
                    heard += voice[k] * x[k]
            for k in range(start, stop):
                out[k - start] = (heard - total * x[k]) / (total - voice[k]) if count > 1 else NAN
                unknown[k - start] = 0  # the gap is the crowd already
            return
        for k in range(start, stop):
            total = heard = lost = 0
            for j in range(self.link_starts[phase, k], self.link_starts[phase, k + 1]):
                source = self.sources[j]
                weight = self.weights[j] * voice[source]
                if isnan(x[source]):
                    lost += weight
                else:
                    total += weight
                    heard += weight * x[source]
            out[k - start] = heard / total - x[k] if total > 0 else NAN
            unknown[k - start] = lost / (lost + total) if lost > 0 else 0

    cdef void _crowd(self, Py_ssize_t e, const double* basis, const double* x, const uint8_t* outside,
                     double* out) noexcept nogil:
        """The mean of the others in `basis`, less the seat's own answer in `x`."""
        cdef Py_ssize_t k, start = self.starts[e], stop = self.starts[e + 1], count = 0
        cdef double total = 0
        cdef bint counted
        for k in range(start, stop):
            if not (isnan(basis[k]) or (outside != NULL and outside[k])):
                count += 1
                total += basis[k]
        for k in range(start, stop):
            counted = outside == NULL or not outside[k]
            out[k - start] = NAN
            if count > counted:
                out[k - start] = (total - counted * basis[k]) / (count - counted) - x[k]
