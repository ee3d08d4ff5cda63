# Anderson acceleration: each step of an iteration is mixed with the last few so as to cancel the residual.

from libc.math cimport INFINITY
from scipy.linalg.cython_lapack cimport dposv

from common cimport inlined, reads, sc_dot, writes

cdef enum:
    DEPTH = 8

cdef struct History:
    Py_ssize_t size, steps
    double smallest
    double* residuals  # DEPTH differences, then the last residual
    double* points  # the same for the points that the plain iteration proposed
    double gram[DEPTH * DEPTH]


cdef inline void forget(History* history) noexcept nogil:
    history.steps = 0
    history.smallest = INFINITY


cdef inline inlined _shift_in(writes difference, writes last, reads new, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        difference[i] = new[i] - last[i]
        last[i] = new[i]


cdef inline inlined accelerate(History* history, reads residual, double norm, writes point) noexcept nogil:
    """Improve `point`, the plain step from where the residual had the given norm."""
    cdef Py_ssize_t n = history.size, i, j, slot
    cdef double gram[DEPTH * DEPTH]
    cdef double mix[DEPTH]
    cdef int count, one = 1, depth = DEPTH, failed
    if norm > 10 * history.smallest:
        forget(history)
    history.smallest = min(history.smallest, norm)
    slot = (history.steps + DEPTH - 1) % DEPTH
    count = <int>min(history.steps, DEPTH)
    history.steps += 1
    _shift_in(history.residuals + slot * n, history.residuals + DEPTH * n, residual, n)
    _shift_in(history.points + slot * n, history.points + DEPTH * n, point, n)
    if count == 0:
        return
    for j in range(count):
        mix[j] = sc_dot(history.residuals + j * n, residual, n)
        history.gram[slot * DEPTH + j] = sc_dot(history.residuals + j * n, history.residuals + slot * n, n)
        history.gram[j * DEPTH + slot] = history.gram[slot * DEPTH + j]
    for j in range(DEPTH * DEPTH):
        gram[j] = history.gram[j]
    for j in range(count):
        gram[j * DEPTH + j] *= 1 + 1e-8
    dposv("L", &count, &one, gram, &depth, mix, &depth, &failed)
    for j in range(0 if failed else count):
        for i in range(n):
            point[i] -= mix[j] * history.points[j * n + i]
