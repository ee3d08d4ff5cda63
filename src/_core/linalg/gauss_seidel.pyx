"""Gauss–Seidel sweeps, and the vector steps of BiCGSTAB around them.

Blocks are (K, width) with a width of 1, 2, 4 or 8, so that an agent's values share a cache line. Each
function does the rows from `start` to `stop`. T is a sweep without a right side.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t

from common cimport cloned, inlined, reads, sc_max, sc_prefetch, writes

cdef enum:
    WIDEST = 8
    LOOKAHEAD = 32  # links

PADDING = LOOKAHEAD


def off_diagonal(
    const int32_t[::1] indptr, const int32_t[::1] indices, const double[::1] data, const double[::1] gamma,
    int32_t[::1] new_indptr, int32_t[::1] new_indices, double[::1] new_data, double[::1] sums,
):
    """Copy γP without its diagonal and its zeros, and sum each row."""
    cdef Py_ssize_t k, j, kept = 0
    cdef double total, weight
    with nogil:
        new_indptr[0] = 0
        for k in range(gamma.shape[0]):
            total = 0
            for j in range(indptr[k], indptr[k + 1]):
                weight = gamma[k] * data[j] * (indices[j] != k)
                new_indices[kept] = indices[j]
                new_data[kept] = weight
                total += weight
                kept += weight != 0
            sums[k] = total
            new_indptr[k + 1] = <int32_t>kept


def place_links(
    const int32_t[::1] indptr, const int32_t[::1] indices, int32_t[::1] places, int32_t rows,
    int32_t settled, int32_t start, int32_t stop,
):
    """Point each link at the old block, or at the new one, `rows` further on, if its row is done by then.

    The rows that are done are those below `settled`, and the earlier ones of this chunk.
    """
    cdef int32_t k, column
    cdef Py_ssize_t j
    with nogil:
        for k in range(start, stop):
            for j in range(indptr[k], indptr[k + 1]):
                column = indices[j]
                places[j] = column + rows * ((column < settled) | ((column >= start) & (column < k)))


cdef struct Sweep:
    const int32_t* indptr
    const int32_t* places
    const double* data
    const double* scale
    const double* shadow
    const double* right
    const double* old
    double* new
    double* products
    Py_ssize_t start, stop


cdef inlined _sweep_rows(Sweep s, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k, j, i
    cdef double total[WIDEST]
    cdef double products[4][WIDEST]
    cdef double before, fall
    for j in range(4):
        for i in range(width):
            products[j][i] = 0
    for k in range(s.start, s.stop):
        for i in range(width):
            total[i] = 0
        for j in range(s.indptr[k], s.indptr[k + 1]):
            sc_prefetch(s.old + s.places[j + LOOKAHEAD] * width)
            for i in range(width):
                total[i] += s.data[j] * s.old[s.places[j] * width + i]
        for i in range(width):
            total[i] *= s.scale[k]
        if s.right != NULL:
            for i in range(width):
                total[i] += s.right[k * width + i]
        else:
            for i in range(width):
                before = s.old[k * width + i]
                fall = before - total[i]
                products[0][i] += s.shadow[k] * before
                products[1][i] += s.shadow[k] * fall
                products[2][i] += fall * before
                products[3][i] += fall * fall
        for i in range(width):
            s.new[k * width + i] = total[i]
    for j in range(4):
        for i in range(width):
            s.products[j * width + i] = products[j][i]


cdef cloned _sweep(Sweep s, Py_ssize_t width) noexcept nogil:
    if width == 1:
        _sweep_rows(s, 1)
    elif width == 2:
        _sweep_rows(s, 2)
    elif width == 4:
        _sweep_rows(s, 4)
    else:
        _sweep_rows(s, 8)


def sweep(
    const int32_t[::1] indptr, const int32_t[::1] places, const double[::1] data, const double[::1] scale,
    const double[::1] shadow, const double[:, ::1] right, double[:, :, ::1] blocks,
    Py_ssize_t start, Py_ssize_t stop, double[:, ::1] products,
):
    """new = scale · (links @ x) + right, for `blocks` (old, new). `places` has PADDING zeros at its end.

    With `right` None, and v = old − new, the rows of `products` get shadow·old, shadow·v, v·old and v·v.
    """
    cdef Sweep s
    s.indptr, s.places, s.scale, s.shadow = &indptr[0], &places[0], &scale[0], &shadow[0]
    s.old, s.new, s.products = &blocks[0, 0, 0], &blocks[1, 0, 0], &products[0, 0]
    s.data, s.right, s.start, s.stop = NULL, NULL, start, stop
    if data.shape[0]:
        s.data = &data[0]
    if right is not None:
        s.right = &right[0, 0]
    with nogil:
        _sweep(s, blocks.shape[2])


# The steps below read a block as one flat vector. Their coefficients come repeated to fill WIDEST lanes,
# and so do the maxima that they return. `start` and `stop` are multiples of WIDEST.

cdef inlined _observe(writes largest, Py_ssize_t lane, double residual, double x) noexcept nogil:
    """Raise three rows of maxima: of |residual|, |x| and their ratio. A NaN counts as a huge residual."""
    cdef double size = fabs(residual) if residual == residual else 1e308
    largest[lane] = sc_max(largest[lane], size)
    largest[WIDEST + lane] = sc_max(largest[WIDEST + lane], fabs(x))
    largest[2 * WIDEST + lane] = sc_max(largest[2 * WIDEST + lane], size / (fabs(x) + 1e-290))


cdef cloned _halfway(writes r, reads p, reads tp, reads alpha, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t line, i
    for line in range(n // WIDEST):
        for i in range(WIDEST):
            r[line * WIDEST + i] -= alpha[i] * (p[line * WIDEST + i] - tp[line * WIDEST + i])


def halfway(
    double[:, ::1] r, const double[:, ::1] p, const double[:, ::1] tp, const double[::1] alpha,
    Py_ssize_t start, Py_ssize_t stop,
):
    """r −= α(p − Tp)."""
    with nogil:
        _halfway(&r[start, 0], &p[start, 0], &tp[start, 0], &alpha[0], (stop - start) * r.shape[1])


cdef cloned _advance(
    writes x, writes r, writes p, reads tp, reads tr, reads steps, writes largest, Py_ssize_t n,
) noexcept nogil:
    cdef Py_ssize_t line, i, at
    cdef double omega
    for line in range(n // WIDEST):
        for i in range(WIDEST):
            at, omega = line * WIDEST + i, steps[WIDEST + i]
            x[at] += steps[i] * p[at] + omega * r[at]
            r[at] -= omega * (r[at] - tr[at])
            p[at] = r[at] + steps[2 * WIDEST + i] * (p[at] - omega * (p[at] - tp[at]))
            _observe(largest, i, r[at], x[at])


def advance(
    double[:, ::1] x, double[:, ::1] r, double[:, ::1] p, const double[:, ::1] tp, const double[:, ::1] tr,
    const double[:, ::1] steps, Py_ssize_t start, Py_ssize_t stop, double[:, ::1] largest,
):
    """Finish an iteration and begin the next, with α, ω and β in the rows of `steps`. Observes r and x."""
    with nogil:
        _advance(
            &x[start, 0], &r[start, 0], &p[start, 0], &tp[start, 0], &tr[start, 0], &steps[0, 0],
            &largest[0, 0], (stop - start) * x.shape[1],
        )


cdef cloned _compare(writes change, reads old, reads new, writes largest, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t line, i, at
    for line in range(n // WIDEST):
        for i in range(WIDEST):
            at = line * WIDEST + i
            change[at] = new[at] - old[at]
            _observe(largest, i, change[at], new[at])


def compare(
    double[:, ::1] change, const double[:, ::1] old, const double[:, ::1] new,
    Py_ssize_t start, Py_ssize_t stop, double[:, ::1] largest,
):
    """change = new − old. Observes change and new."""
    with nogil:
        _compare(
            &change[start, 0], &old[start, 0], &new[start, 0], &largest[0, 0], (stop - start) * old.shape[1]
        )
