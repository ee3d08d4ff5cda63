"""From sorted edges to the rows of a combination matrix."""

from libc.stdint cimport int32_t, int64_t


def averaged_rows(const int64_t[::1] keys, int32_t[::1] indptr, int32_t[::1] indices, double[::1] data):
    """Fill a CSR matrix that weighs each row's distinct entries alike, and return how many it has.

    `keys` are sorted, and each is row · 2³² + column. `data` may be the memory of `keys`.
    """
    cdef Py_ssize_t at = 0, count = 0, row, i
    cdef int64_t last = -1
    cdef double weight
    with nogil:
        indptr[0] = 0
        for row in range(indptr.shape[0] - 1):
            while at < keys.shape[0] and keys[at] >> 32 == row:
                indices[count] = <int32_t>keys[at]
                count += keys[at] != last
                last = keys[at]
                at += 1
            indptr[row + 1] = <int32_t>count
        for row in range(indptr.shape[0] - 1):
            weight = 1.0 / (indptr[row + 1] - indptr[row])
            for i in range(indptr[row], indptr[row + 1]):
                data[i] = weight
    return count
