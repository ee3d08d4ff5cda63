"""The two pieces of the dense core's blocked inversion."""

from scipy.linalg.cython_blas cimport dgemm

from common cimport cloned, inlined, reads, writes


def multiply_add(const double[:, :] left, const double[:, :] right, double keep, double[:, :] out):
    """out = keep·out + left·right, for blocks whose rows are contiguous. Releases the GIL."""
    cdef int rows = <int>out.shape[0], columns = <int>out.shape[1], inner = <int>left.shape[1]
    cdef int left_step = <int>max(inner, left.strides[0] // 8)
    cdef int right_step = <int>max(columns, right.strides[0] // 8)
    cdef int out_step = <int>max(columns, out.strides[0] // 8)
    cdef double one = 1
    with nogil:
        # BLAS is column-major, so it forms outᵀ = rightᵀ·leftᵀ.
        dgemm("N", "N", &columns, &rows, &inner, &one, <double*>&right[0, 0], &right_step,
              <double*>&left[0, 0], &left_step, &keep, &out[0, 0], &out_step)


cdef inlined _add_multiple(writes out, double factor, reads row, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        out[j] += factor * row[j]


cdef cloned _invert(double* matrix, double* leak, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t p, i
    cdef double pivot, factor
    cdef double* row
    for p in range(n):
        row = matrix + p * n
        pivot = leak[p]
        for i in range(p + 1, n):
            pivot += matrix[i * n + p]
        row[p] = 1
        for i in range(n):
            row[i] /= pivot
        _add_multiple(leak, leak[p], row, n)
        for i in range(n):
            factor = matrix[i * n + p]
            if i != p and factor != 0:
                matrix[i * n + p] = 0
                _add_multiple(matrix + i * n, factor, row, n)


def invert(double[:, ::1] matrix, double[::1] leak):
    """Gauss–Jordan in place: Wᵀ becomes the transposed inverse of diag(leak + W·1) − W. Uses up `leak`."""
    with nogil:
        _invert(&matrix[0, 0], &leak[0], leak.shape[0])
