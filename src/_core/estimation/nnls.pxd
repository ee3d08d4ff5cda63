# Least squares with a ridge, over weights that are not negative and whose sum has a cap.
#
# It minimizes |y − Xᵀw|² + Σ ridge_i (w_i − prior_i)², and knows y only by the scores X(y − Xᵀw) at the
# starting weights. Block principal pivoting chooses which weights are free and whether the cap is active,
# and conjugate gradients solve for the free ones.

from libc.math cimport NAN, fabs

from common cimport inlined, reads, sc_dot, sc_sum, writes


cdef extern from "dots.h" nogil:
    void sc_dots_4x1(const double** rows, const double* x, Py_ssize_t n, double* out)
    void sc_dots_4x2(const double** rows, const double* x, const double* y, Py_ssize_t n, double* out)

cdef enum:
    # Vectors of `size` values that `solve` needs as scratch.
    WORK_VECTORS = 6
    # Values of each row that the Gram matrix takes at a time, so that they stay in cache.
    GRAM_SPAN = 512
    # Fruitless rounds of swapping every wrong weight, before swapping one at a time, which cannot cycle.
    MAX_STALLED_PIVOTS = 5

ctypedef struct Problem:
    Py_ssize_t size, n
    const double* x  # (size, n)
    const double* gram  # X Xᵀ, or NULL to work from X
    const double* squares  # the diagonal of X Xᵀ
    const double* scores
    const double* prior
    const double* ridge
    double cap
    double noise  # the squared length to expect of the residual
    double* fitted  # scratch for n values


cdef inline inlined fill_gram(reads x, Py_ssize_t size, Py_ssize_t n, writes gram) noexcept nogil:
    cdef const double* rows[4]
    cdef double dots[8]
    cdef Py_ssize_t start = 0, i, j, a, b
    for i in range(size * size):
        gram[i] = 0
    while start < n:
        for i in range(0, size, 4):
            for a in range(4):
                rows[a] = x + min(i + a, size - 1) * n + start
            for j in range(i, size, 2):
                sc_dots_4x2(
                    rows, x + j * n + start, x + min(j + 1, size - 1) * n + start,
                    min(n - start, GRAM_SPAN), dots,
                )
                for b in range(min(2, size - j)):
                    for a in range(min(4, size - i)):
                        gram[(j + b) * size + i + a] += dots[4 * b + a]
        start += GRAM_SPAN
    for j in range(size):
        for i in range(j):
            gram[i * size + j] = gram[j * size + i]


cdef inline inlined dot_rows(reads x, Py_ssize_t size, Py_ssize_t n, reads y, writes out) noexcept nogil:
    """out = X y."""
    cdef const double* rows[4]
    cdef double dots[4]
    cdef Py_ssize_t i, a
    for i in range(0, size, 4):
        for a in range(4):
            rows[a] = x + min(i + a, size - 1) * n
        sc_dots_4x1(rows, y, n, dots)
        for a in range(min(4, size - i)):
            out[i + a] = dots[a]


cdef inline inlined mix_rows(reads x, Py_ssize_t size, Py_ssize_t n, reads w, writes out) noexcept nogil:
    """out = Xᵀw."""
    cdef Py_ssize_t i, t, whole = size - size % 4
    cdef const double* row
    for t in range(n):
        out[t] = 0
    for i in range(0, whole, 4):
        row = x + i * n
        for t in range(n):
            out[t] += (w[i] * row[t] + w[i + 1] * row[n + t]) + (
                w[i + 2] * row[2 * n + t] + w[i + 3] * row[3 * n + t]
            )
    for i in range(whole, size):
        for t in range(n):
            out[t] += w[i] * x[i * n + t]


cdef inline inlined _multiply(const Problem* p, reads w, writes out) noexcept nogil:
    """out = (X Xᵀ + ridge) w."""
    cdef Py_ssize_t i
    if p.gram:
        mix_rows(p.gram, p.size, p.size, w, out)
    else:
        mix_rows(p.x, p.size, p.n, w, p.fitted)
        dot_rows(p.x, p.size, p.n, p.fitted, out)
    for i in range(p.size):
        out[i] += p.ridge[i] * w[i]


cdef inline inlined _solve_free(
    const Problem* p, reads right, reads inverse, reads slack, bint capped, double tolerance,
    writes w, writes descent, writes direction, writes image, double* dual,
) noexcept nogil:
    """Minimize over the weights where `inverse`, the preconditioner, is not 0.

    `descent` ends as minus the gradient, less `dual`, the cap's Lagrange multiplier.
    """
    cdef Py_ssize_t i, _, size = p.size
    cdef double shift, step, energy, before = 0, trace = sc_sum(inverse, size)
    cdef bint done
    if capped:
        shift = (p.cap - sc_sum(w, size)) / trace
        for i in range(size):
            w[i] += shift * inverse[i]
    _multiply(p, w, image)
    dual[0] = 0
    for i in range(size):
        descent[i] = right[i] - image[i]
        direction[i] = 0
    for _ in range(50 + 10 * size):
        shift = sc_dot(inverse, descent, size) / trace if capped else 0
        dual[0] += shift
        done = True
        for i in range(size):
            descent[i] -= shift
            image[i] = inverse[i] * descent[i]
            done &= (inverse[i] == 0) | (fabs(descent[i]) <= tolerance * slack[i])
        if done:
            return
        energy = sc_dot(image, descent, size)
        step = energy / before if before else 0
        for i in range(size):
            direction[i] = image[i] + step * direction[i]
        _multiply(p, direction, image)
        step, before = energy / sc_dot(direction, image, size), energy
        for i in range(size):
            w[i] += step * direction[i]
            descent[i] -= step * image[i]
    dual[0] = NAN


cdef inline inlined solve(const Problem* p, double* w, double* work, bint* solved) noexcept nogil:
    """Improve the weights `w` until each is within about 1e-9 of the best."""
    cdef Py_ssize_t i, _, last, wrong, size = p.size, fewest = size + 2, patience = MAX_STALLED_PIVOTS
    cdef double* inverse = work
    cdef double* slack = work + size
    cdef double* descent = work + 2 * size
    cdef double* right = work + 5 * size
    cdef double dual, tolerance = 1e-9 if p.gram else 1e-4
    cdef bint capped = False, cap_is_wrong
    _multiply(p, w, right)
    for i in range(size):
        right[i] += p.scores[i] + p.ridge[i] * (p.prior[i] - w[i])
        inverse[i] = 1 / (p.squares[i] + p.ridge[i])
        # A trend that all rows share makes X Xᵀ large, yet the noise still sets how well each weight is
        # known. The last term allows for rounding.
        slack[i] = min(p.squares[i], p.noise) + p.ridge[i] + 1e-5 * p.squares[i]
    for _ in range(100 + 100 * size):
        _solve_free(
            p, right, inverse, slack, capped, tolerance, w, descent, work + 3 * size, work + 4 * size, &dual
        )
        if dual != dual:
            break
        cap_is_wrong = dual < 0 if capped else sc_sum(w, size) > p.cap + 1e-12
        wrong, last = 0, size
        for i in range(size):
            if w[i] < 0 or descent[i] > 2 * tolerance * slack[i]:
                wrong, last = wrong + 1, i
        wrong += cap_is_wrong
        if wrong == 0 and tolerance == 1e-9:
            solved[0] = True
            return
        if wrong == 0 or (wrong >= fewest and patience == 1):
            tolerance = 1e-9
        if 0 < wrong < fewest:
            fewest, patience = wrong, MAX_STALLED_PIVOTS
        else:
            patience -= 1
        if cap_is_wrong and (patience > 0 or last == size):
            capped = not capped
        for i in range(0 if patience > 0 else last, size):
            if w[i] < 0:
                w[i] = inverse[i] = 0
            elif descent[i] > 2 * tolerance * slack[i]:
                inverse[i] = 1 / (p.squares[i] + p.ridge[i])
    solved[0] = False
