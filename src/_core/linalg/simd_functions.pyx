"""The functions of simd.h over arrays, so that their accuracy can be tested on each instruction set."""

from common cimport SC_INSTRUCTION_SET, cloned, reads, sc_exp, sc_expm1, sc_log, sc_log1p, writes


def instruction_set():
    return SC_INSTRUCTION_SET.decode()


cdef cloned _evaluate(reads x, writes out, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = sc_exp(x[i])
    for i in range(n):
        out[n + i] = sc_expm1(x[i])
    for i in range(n):
        out[2 * n + i] = sc_log(x[i])
    for i in range(n):
        out[3 * n + i] = sc_log1p(x[i])


def evaluate(const double[::1] x, double[:, ::1] out):
    """Fill the four rows of `out` with exp, expm1, log and log1p of x."""
    with nogil:
        _evaluate(&x[0], &out[0, 0], x.shape[0])
