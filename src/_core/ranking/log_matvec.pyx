"""One pass over rows of |C|: the product with a positive vector in logs, and a sparse sketch of its terms.

For a vector x, T_m = log Σ_k |C_mk|·exp(x_k), and the share S_mk is term k's part of that sum.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, exp, floor, log, log1p
from libc.stdint cimport int32_t, int64_t

from common cimport cloned, inlined, reads, sc_dot, sc_exp, sc_largest, sc_log, sc_sum, writes

cdef extern from * nogil:
    """
    SC_INLINE double sc_dot_32(const double *x, const double *y) {
        double lanes[4];
        SC_SIMD()
        for (int i = 0; i < 4; i++)
            lanes[i] = (x[i] * y[i] + x[4 + i] * y[4 + i] + x[8 + i] * y[8 + i] + x[12 + i] * y[12 + i])
                + (x[16 + i] * y[16 + i] + x[20 + i] * y[20 + i]
                   + x[24 + i] * y[24 + i] + x[28 + i] * y[28 + i]);
        return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
    }
    """
    double sc_dot_32(const double* x, const double* y)

cdef enum:
    CHUNK = 32  # sums are kept for each chunk, so that later steps can skip most of a row

cdef double NEGLIGIBLE = -48  # a chunk this far below the largest term adds nothing to a double
SAFE_TOTAL = 1e-150  # below this, terms that matter may have underflowed
cdef double LEAST_PLAIN_TOTAL = SAFE_TOTAL


@cython.final
cdef class Multiplier:
    """Multiplies rows by exp(x), given as x, its maximum and exp(x − maximum).

    The rows of agents with x = −∞ count as empty. Each thread needs its own.
    """

    cdef const double[::1] x, weights
    cdef double shift
    cdef bint in_logs
    cdef Py_ssize_t size, chunks
    # The current row: its terms are left·right, and they sum to `total`, chunk by chunk in `sums`.
    cdef const double* row
    cdef const double* left
    cdef const double* right
    cdef double total, log_total
    cdef double[::1] sums, terms, ones

    def __init__(self, const double[::1] x, double shift, const double[::1] weights, bint in_logs):
        self.x, self.shift, self.weights, self.in_logs = x, shift, weights, in_logs
        self.size = x.shape[0]
        self.chunks = (self.size + CHUNK - 1) // CHUNK
        self.sums, self.terms, self.ones = np.empty(self.chunks), np.empty(self.size), np.ones(self.size)

    cdef inline void _load(self, const double* row, Py_ssize_t agent) noexcept nogil:
        self.row = row
        self.total = 0
        self.log_total = -INFINITY
        if self.x[agent] == -INFINITY:
            return
        if not self.in_logs:
            _sum_plainly(self)
        if self.total < LEAST_PLAIN_TOTAL:
            _sum_in_logs(self)

    cdef inline double _log_share(self, Py_ssize_t k) noexcept nogil:
        return (self.row[k] if self.in_logs else log(self.row[k])) + self.x[k] - self.log_total

    def totals(self, const double[:, ::1] rows, const int64_t[::1] agents, const double[::1] v):
        """T for each row and, given v, S·v."""
        cdef Py_ssize_t i
        cdef bint with_product = v is not None
        result = np.zeros((2, rows.shape[0]))
        cdef double[:, ::1] out = result
        with nogil:
            for i in range(rows.shape[0]):
                self._load(&rows[i, 0], agents[i])
                out[0, i] = self.log_total
                if with_product and self.total > 0:
                    _product(self, &v[0], &out[1, i])
        return result[0], result[1]

    def sketch(self, const double[:, ::1] rows, const int64_t[::1] agents, const int64_t[::1] quotas,
               Py_ssize_t anchor, bint sample):
        """T, and a sparse S as (entries in each row, columns, log shares).

        Shares of at least 1 / quota are kept. With `sample`, the smaller ones are stood in for by a
        systematic sample, so that the row sums to 1, and the `anchor` column is always there, so that every
        row leads somewhere common. A quota of a whole row then keeps it all.
        """
        cdef Py_ssize_t i, k, first, used = 0, room = 0
        cdef double excess
        for i in range(rows.shape[0]):
            room += min(quotas[agents[i]] + 2, self.size + 1)
        arrays = np.empty(len(rows)), np.empty(len(rows), np.int64), np.empty(room, np.int32), np.empty(room)
        cdef double[::1] totals = arrays[0], shares = arrays[3]
        cdef int64_t[::1] counts = arrays[1]
        cdef int32_t[::1] columns = arrays[2]
        with nogil:
            for i in range(rows.shape[0]):
                self._load(&rows[i, 0], agents[i])
                totals[i] = self.log_total
                first = used
                if self.total > 0 and sample and quotas[agents[i]] >= self.size:
                    for k in range(self.size):
                        columns[used] = <int32_t>k
                        shares[used] = self._log_share(k)
                        used += shares[used] > -INFINITY
                elif self.total > 0:
                    _select(self, agents[i], quotas[agents[i]], sample, &columns[used], &shares[used],
                            &counts[i])
                    used += counts[i]
                    shares[used] = self._log_share(anchor)
                    if sample and -INFINITY < shares[used] < -log(quotas[agents[i]]):
                        columns[used] = <int32_t>anchor
                        excess = log1p(exp(shares[used]))
                        used += 1
                        for k in range(first, used):
                            shares[k] -= excess
                counts[i] = used - first
        return arrays[0], arrays[1], arrays[2][:used], arrays[3][:used]


cdef cloned _sum_plainly(Multiplier s) noexcept nogil:
    cdef Py_ssize_t c, last = s.chunks - 1
    cdef double* sums = &s.sums[0]
    cdef const double* weights = &s.weights[0]
    cdef const double* row = s.row
    s.left = row
    s.right = weights
    for c in range(last):
        sums[c] = sc_dot_32(row + c * CHUNK, weights + c * CHUNK)
    sums[last] = sc_dot(s.left + last * CHUNK, s.right + last * CHUNK, s.size - last * CHUNK)
    s.total = sc_sum(sums, s.chunks)
    s.log_total = s.shift + log(s.total)


cdef inlined _log_terms(writes terms, reads row, reads x, Py_ssize_t n, bint in_logs) noexcept nogil:
    cdef Py_ssize_t k
    if in_logs:
        for k in range(n):
            terms[k] = row[k] + x[k]
    else:
        for k in range(n):
            terms[k] = sc_log(row[k]) + x[k]


cdef cloned _sum_in_logs(Multiplier s) noexcept nogil:
    cdef Py_ssize_t c, k, count
    cdef double* terms = &s.terms[0]
    cdef double* sums = &s.sums[0]
    cdef double largest
    s.left = terms
    s.right = &s.ones[0]
    _log_terms(terms, s.row, &s.x[0], s.size, s.in_logs)
    for c in range(s.chunks - 1):
        sums[c] = sc_largest(terms + c * CHUNK, CHUNK)
    sums[s.chunks - 1] = sc_largest(terms + (s.chunks - 1) * CHUNK, s.size - (s.chunks - 1) * CHUNK)
    largest = sc_largest(sums, s.chunks)
    for c in range(s.chunks):
        if sums[c] > -INFINITY and sums[c] - largest > NEGLIGIBLE:
            count = min(CHUNK, s.size - c * CHUNK)
            for k in range(c * CHUNK, c * CHUNK + count):
                terms[k] = sc_exp(terms[k] - largest)
            sums[c] = sc_sum(terms + c * CHUNK, count)
        else:
            sums[c] = 0
    s.total = sc_sum(sums, s.chunks)
    s.log_total = largest + log(s.total)


cdef cloned _product(Multiplier s, reads v, double* out) noexcept nogil:
    cdef Py_ssize_t c, k
    cdef double lanes[CHUNK]
    for k in range(CHUNK):
        lanes[k] = 0
    for c in range(s.chunks):
        if s.sums[c] > 0:
            for k in range(min(CHUNK, s.size - c * CHUNK)):
                lanes[k] += s.left[c * CHUNK + k] * s.right[c * CHUNK + k] * v[c * CHUNK + k]
    out[0] = sc_sum(lanes, CHUNK) / s.total


cdef cloned _select(Multiplier s, Py_ssize_t agent, Py_ssize_t quota, bint sample, int32_t* columns,
                    double* shares, int64_t* count) noexcept nogil:
    cdef Py_ssize_t c, k, used = 0, sampled = 0
    cdef double step = s.total / quota, small = 0, term
    # Golden-ratio offsets keep different rows from sampling the same columns.
    cdef double phase = (agent + 1) * 0.6180339887498949
    cdef double due = step * (phase - floor(phase)) if sample else INFINITY
    for c in range(s.chunks):
        if s.sums[c] < step and small + s.sums[c] <= due:
            small += s.sums[c]
            continue
        for k in range(c * CHUNK, min((c + 1) * CHUNK, s.size)):
            term = s.left[k] * s.right[k]
            if term < step:
                small += term
                if small <= due:
                    continue
                due += step
                sampled += 1
                term = 0
            columns[used] = <int32_t>k
            shares[used] = term
            used += 1
    # What the sample missed or overshot is spread over it, or over the kept shares if it is empty.
    cdef double stand_in = small / max(sampled, 1)
    cdef double scale = 1 / (s.total - small if sample and sampled == 0 else s.total)
    for k in range(used):
        shares[k] = sc_log((shares[k] if shares[k] > 0 else stand_in) * scale)
    count[0] = used
