"""Gauss–Seidel sweeps, and the vector steps of BiCGSTAB around them.

Blocks are (K, width), of doubles or floats, with a width of 1, 2, 4, 8 or 16, so that an agent's values share
a cache line. Each function does the rows from `start` to `stop`. T is a sweep without a right side.
"""

from cython cimport floating
from libc.math cimport INFINITY, fabs, fabsf
from libc.stdint cimport int32_t

from common cimport cloned, inlined, sc_add_scaled, sc_add_scaled_floats, sc_prefetch

cdef enum:
    WIDEST = 16
    LOOKAHEAD = 32  # links

cdef float NEGLIGIBLE = 1e-18  # a smaller float would lead to subnormal numbers, which are slow

PADDING, LINE = LOOKAHEAD, WIDEST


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


def weigh_sides(const int32_t[::1] indptr, const int32_t[::1] indices, const double[::1] data,
                Py_ssize_t step):
    """The weight of the links to earlier rows, and to later ones, from one row in `step`."""
    cdef Py_ssize_t k = 0, j
    cdef double earlier = 0, total = 0
    with nogil:
        while k < indptr.shape[0] - 1:
            for j in range(indptr[k], indptr[k + 1]):
                earlier += data[j] * (indices[j] < k)
                total += data[j]
            k += step
    return earlier, total - earlier


def place_links(
    const int32_t[::1] indptr, const int32_t[::1] indices, int32_t[::1] places, int32_t rows, bint backward,
    int32_t settled, int32_t start, int32_t stop,
):
    """Point each link at the old block, or at the new one, `rows` further on, if its row is done by then.

    The rows that are done are those below `settled`, and the earlier ones of this chunk. In a `backward`
    sweep they are those from `settled` on, and the later ones.
    """
    cdef int32_t k, column
    cdef Py_ssize_t j
    cdef bint done
    with nogil:
        for k in range(start, stop):
            for j in range(indptr[k], indptr[k + 1]):
                column = indices[j]
                if backward:
                    done = (column >= settled) | ((column < stop) & (column > k))
                else:
                    done = (column < settled) | ((column >= start) & (column < k))
                places[LOOKAHEAD + j] = column + rows * done


cdef struct Sweep:
    const int32_t* indptr
    const int32_t* places
    const double* data
    const double* scale
    const double* shadow
    double* products
    Py_ssize_t start, stop
    bint backward


cdef inlined _sweep_rows(Sweep s, const floating* right, const floating* old, floating* new,
                         Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t row, k, j, i, ahead = -LOOKAHEAD if s.backward else LOOKAHEAD
    cdef floating total[WIDEST]
    cdef floating products[4][WIDEST]
    cdef floating factor, before, fall
    for j in range(4):
        for i in range(width):
            products[j][i] = 0
    for row in range(s.start, s.stop):
        k = s.start + s.stop - 1 - row if s.backward else row
        for i in range(width):
            total[i] = 0
        for j in range(s.indptr[k], s.indptr[k + 1]):
            sc_prefetch(old + s.places[j + ahead] * width)
            if floating is float:
                sc_add_scaled_floats(total, <float>s.data[j], old + s.places[j] * width, width)
            else:
                sc_add_scaled(total, s.data[j], old + s.places[j] * width, width)
        factor = <floating>s.scale[k]
        for i in range(width):
            total[i] *= factor
            if floating is float:
                total[i] = total[i] if _size(total[i]) > NEGLIGIBLE else 0
        if right != NULL:
            for i in range(width):
                total[i] += right[k * width + i]
        else:
            factor = <floating>s.shadow[k]
            for i in range(width):
                before = old[k * width + i]
                fall = before - total[i]
                products[0][i] += factor * before
                products[1][i] += factor * fall
                products[2][i] += fall * before
                products[3][i] += fall * fall
        for i in range(width):
            new[k * width + i] = total[i]
    for j in range(4):
        for i in range(width):
            s.products[j * width + i] = products[j][i]


cdef cloned _sweep(Sweep s, const floating* right, const floating* old, floating* new,
                   Py_ssize_t width) noexcept nogil:
    if floating is float:
        _sweep_rows(s, right, old, new, WIDEST)
    elif width == 1:
        _sweep_rows(s, right, old, new, 1)
    elif width == 2:
        _sweep_rows(s, right, old, new, 2)
    elif width == 4:
        _sweep_rows(s, right, old, new, 4)
    else:
        _sweep_rows(s, right, old, new, 8)


def sweep(
    floating[:, :, ::1] blocks, const floating[:, ::1] right, const int32_t[::1] indptr,
    const int32_t[::1] places, const double[::1] data, const double[::1] scale, const double[::1] shadow,
    bint backward, Py_ssize_t start, Py_ssize_t stop, double[:, ::1] products,
):
    """new = scale · (links @ x) + right, for `blocks` (old, new). `places` has PADDING zeros at each end.

    With no rows in `right`, and v = old − new, `products` gets shadow·old, shadow·v, v·old and v·v. Floats
    come 16 wide, and doubles at most 8.
    """
    cdef Sweep s = Sweep(&indptr[0], &places[LOOKAHEAD], NULL, &scale[0], &shadow[0], &products[0, 0], start,
                         stop, backward)
    cdef const floating* given = NULL
    if data.shape[0]:
        s.data = &data[0]
    if right.shape[0]:
        given = &right[0, 0]
    with nogil:
        _sweep(s, given, &blocks[0, 0, 0], &blocks[1, 0, 0], blocks.shape[2])


# The steps below read a block as one flat vector. Their coefficients come repeated to fill WIDEST lanes,
# and so do the maxima that they return. `start` and `stop` are multiples of WIDEST.

cdef inline floating _size(floating x) noexcept nogil:
    if floating is float:
        return fabsf(x)
    else:
        return fabs(x)


cdef inlined _observe(floating* largest, const floating* floors, const floating* residual,
                      const floating* x) noexcept nogil:
    """Raise the maxima of |residual|, |x| and |residual| / (|x| + floor). A NaN counts as infinite."""
    cdef Py_ssize_t i
    cdef floating size
    for i in range(WIDEST):
        size = _size(residual[i]) if residual[i] == residual[i] else INFINITY
        largest[i] = max(largest[i], size)
        largest[WIDEST + i] = max(largest[WIDEST + i], _size(x[i]))
        largest[2 * WIDEST + i] = max(largest[2 * WIDEST + i], size / (_size(x[i]) + floors[i]))


cdef inlined _copy(floating* out, const floating* values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = values[i]


cdef cloned _halfway(floating* r, const floating* p, const floating* tp, const floating* alpha,
                     Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t line, i
    cdef floating step[WIDEST]
    for line in range(n // WIDEST):
        for i in range(WIDEST):
            step[i] = alpha[i] * (p[line * WIDEST + i] - tp[line * WIDEST + i])
        for i in range(WIDEST):
            r[line * WIDEST + i] -= step[i]


def halfway(floating[:, :, ::1] blocks, const floating[::1] alpha, Py_ssize_t start, Py_ssize_t stop):
    """r −= α(p − Tp), for `blocks` (x, p, Tp, r, Tr)."""
    with nogil:
        _halfway(&blocks[3, start, 0], &blocks[1, start, 0], &blocks[2, start, 0], &alpha[0],
                 (stop - start) * blocks.shape[2])


cdef cloned _advance(floating* x, Py_ssize_t stride, const floating* steps, const floating* floors,
                     floating* largest, Py_ssize_t n) noexcept nogil:
    # Local copies overlap nothing, so that each loop is a few vector instructions.
    cdef Py_ssize_t _, i
    cdef floating new[3][WIDEST]
    cdef floating maxima[3 * WIDEST]
    cdef floating omega, p, r
    _copy(maxima, largest, 3 * WIDEST)
    for _ in range(n // WIDEST):
        for i in range(WIDEST):
            omega, p, r = steps[WIDEST + i], x[stride + i], x[3 * stride + i]
            new[0][i] = x[i] + (steps[i] * p + omega * r)
            new[1][i] = r - omega * (r - x[4 * stride + i])
            new[2][i] = new[1][i] + steps[2 * WIDEST + i] * (p - omega * (p - x[2 * stride + i]))
        _copy(x, new[0], WIDEST)
        _copy(x + 3 * stride, new[1], WIDEST)
        _copy(x + stride, new[2], WIDEST)
        _observe(maxima, floors, new[1], new[0])
        x += WIDEST
    _copy(largest, maxima, 3 * WIDEST)


def advance(floating[:, :, ::1] blocks, const floating[:, ::1] steps, const floating[::1] floors,
            Py_ssize_t start, Py_ssize_t stop, floating[:, ::1] largest):
    """Finish an iteration and begin the next, with α, ω and β in the rows of `steps`. Observes r and x."""
    with nogil:
        _advance(&blocks[0, start, 0], blocks.shape[1] * blocks.shape[2], &steps[0, 0], &floors[0],
                 &largest[0, 0], (stop - start) * blocks.shape[2])


cdef cloned _compare(const floating* old, const floating* new, floating* out, const floating* floors,
                     floating* largest, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t line, i
    cdef floating change[WIDEST]
    cdef floating maxima[3 * WIDEST]
    _copy(maxima, largest, 3 * WIDEST)
    for line in range(n // WIDEST):
        for i in range(WIDEST):
            change[i] = new[line * WIDEST + i] - old[line * WIDEST + i]
        _observe(maxima, floors, change, new + line * WIDEST)
        _copy(out + line * WIDEST, change, WIDEST)
    _copy(largest, maxima, 3 * WIDEST)


def compare(floating[:, :, ::1] blocks, Py_ssize_t new, const floating[::1] floors, Py_ssize_t start,
            Py_ssize_t stop, floating[:, ::1] largest):
    """r = blocks[new] − x. Observes r and that block."""
    with nogil:
        _compare(&blocks[0, start, 0], &blocks[new, start, 0], &blocks[3, start, 0], &floors[0],
                 &largest[0, 0], (stop - start) * blocks.shape[2])
