# What the kernels of `fit` share.
#
# A series is (agents, D, steps), with the agents sorted by cell: cell c is `bounds[c]:bounds[c + 1]`. Agent
# k's links are `starts[k]:starts[k + 1]` of `sources` and of every array with a value for each link. The
# first is the link to itself. A kernel does the agents or the cells from `first` to `last`.

from libc.stdint cimport int32_t

from common cimport inlined, reads, sc_prefetch, writes


cdef inline inlined fill(writes out, double value, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t t
    for t in range(n):
        out[t] = value


cdef inline inlined add_rows(
    reads x, Py_ssize_t stride, const int32_t* rows, reads w, Py_ssize_t count, double scale, Py_ssize_t n,
    writes out,
) noexcept nogil:
    """out += scale · Σ w[i] · x[rows[i]], four rows at a time so that `out` is stored less often."""
    cdef Py_ssize_t i, j, t, whole = count - count % 4
    cdef const double *a
    cdef const double *b
    cdef const double *c
    cdef const double *d
    cdef double wa, wb, wc, wd
    for i in range(0, whole, 4):
        for j in range(i + 4, min(i + 8, count)):
            sc_prefetch(x + rows[j] * stride)
            sc_prefetch(x + rows[j] * stride + 8)
        a, b = x + rows[i] * stride, x + rows[i + 1] * stride
        c, d = x + rows[i + 2] * stride, x + rows[i + 3] * stride
        wa, wb, wc, wd = scale * w[i], scale * w[i + 1], scale * w[i + 2], scale * w[i + 3]
        for t in range(n):
            out[t] += (wa * a[t] + wb * b[t]) + (wc * c[t] + wd * d[t])
    for i in range(whole, count):
        a, wa = x + rows[i] * stride, scale * w[i]
        for t in range(n):
            out[t] += wa * a[t]
