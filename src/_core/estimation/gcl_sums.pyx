"""GCL's pass over time: sums of log-beliefs, with the last observation carried forward through silence."""

from cython cimport floating
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from common cimport cloned, inlined, sc_log, sc_max, sc_min, writes


cdef extern from "simd.h" nogil:
    uint64_t sc_bits(double x)
    double sc_from_bits(uint64_t bits)
    double SC_LN2_HIGH, SC_LN2_LOW

cdef enum:
    # Steps read side by side, so that the running values are loaded and stored once for them all.
    UNROLLED_STEPS = 4
    # A product of this many mantissas, each under 2, cannot overflow.
    MAX_MANTISSAS = 1000


cdef inlined _add_steps(
    const floating* x, Py_ssize_t stride, int steps, Py_ssize_t n, bint logs, writes total, writes last,
    writes posts, writes leading, writes low, writes high, writes product, writes exponent,
) noexcept nogil:
    cdef Py_ssize_t j
    cdef int i
    cdef double value, carried, count, before, least, most, running
    cdef uint64_t powers
    for j in range(n):
        carried, count, before, least, most = last[j], posts[j], leading[j], low[j], high[j]
        running = total[j] if logs else product[j]
        powers = 0
        for i in range(steps):
            value = x[i * stride + j]
            carried = value if value == value else carried
            count += 1.0 if value == value else 0.0
            before += 1.0 if count == 0 else 0.0
            least, most = sc_min(value, least), sc_max(value, most)
            if logs:
                running += carried
            else:
                # A sum of logs is the log of a product of mantissas, plus a sum of exponents.
                running *= sc_from_bits((sc_bits(carried) & 0x000fffffffffffffULL) | 0x3ff0000000000000ULL)
                powers += sc_bits(carried) >> 52
        last[j], posts[j], leading[j], low[j], high[j] = carried, count, before, least, most
        if logs:
            total[j] = running
        else:
            product[j] = running
            exponent[j] += sc_from_bits(powers | 0x4330000000000000ULL) - (4503599627370496.0 + 1023 * steps)


cdef inlined _add_span(
    const floating* x, Py_ssize_t stride, Py_ssize_t steps, Py_ssize_t n, bint logs, double* out
) noexcept nogil:
    cdef Py_ssize_t i, whole = steps - steps % UNROLLED_STEPS
    for i in range(steps // UNROLLED_STEPS):
        _add_steps(
            x + i * UNROLLED_STEPS * stride, stride, UNROLLED_STEPS, n, logs,
            out, out + n, out + 2 * n, out + 3 * n, out + 4 * n, out + 5 * n, out + 6 * n, out + 7 * n,
        )
    for i in range(whole, steps):
        _add_steps(
            x + i * stride, stride, 1, n, logs,
            out, out + n, out + 2 * n, out + 3 * n, out + 4 * n, out + 5 * n, out + 6 * n, out + 7 * n,
        )


cdef cloned _column_sums(
    const floating* x, Py_ssize_t stride, Py_ssize_t steps, Py_ssize_t n, bint logs, double* out
) noexcept nogil:
    cdef Py_ssize_t piece, start, j
    cdef double* product = out + 6 * n
    cdef double* exponent = out + 7 * n
    for j in range(n):
        out[j] = out[2 * n + j] = out[3 * n + j] = 0
        out[n + j] = 0 if logs else 1
        out[4 * n + j], out[5 * n + j] = INFINITY, -INFINITY
    if logs:
        _add_span(x, stride, steps, n, True, out)
        return
    for piece in range((steps + MAX_MANTISSAS - 1) // MAX_MANTISSAS):
        start = piece * MAX_MANTISSAS
        for j in range(n):
            product[j], exponent[j] = 1, 0
        _add_span(x + start * stride, stride, min(steps - start, MAX_MANTISSAS), n, False, out)
        for j in range(n):
            out[j] += (sc_log(product[j]) + exponent[j] * SC_LN2_HIGH) + exponent[j] * SC_LN2_LOW


def column_sums(const floating[:, :] x, bint logs, double[:, ::1] out):
    """Go down each column of x, which holds probabilities or `logs`, and NaN for silence.

    `out` has eight rows. The first six get the sum of logs from the first post on, the last post, the
    number of posts, the steps before the first, and the least and the greatest post. The others are
    scratch. Each row of x must be contiguous. The sum is right only if every probability is a positive
    normal number.
    """
    cdef Py_ssize_t stride = x.strides[0] // <Py_ssize_t> sizeof(floating)
    with nogil:
        _column_sums(&x[0, 0], stride, x.shape[0], x.shape[1], logs, &out[0, 0])
