# What the kernels that step through time share. The two headers document the functions.

from libc.stdint cimport int32_t, int64_t


cdef extern from "links.h" nogil:
    enum:
        SC_GROUP
        SC_LOOKAHEAD

    ctypedef struct sc_links:
        Py_ssize_t size, popular
        const int32_t* starts
        const int32_t* indices
        const double* weights

    Py_ssize_t sc_common_length(const int32_t* starts, Py_ssize_t row)
    void sc_fetch_state(const sc_links* links, const double* x, Py_ssize_t columns)
    void sc_product(
        const sc_links* links, Py_ssize_t first, Py_ssize_t last, const double* x, double* out,
        Py_ssize_t columns,
    )


cdef extern from "work_stealing.h" nogil:
    enum:
        SC_APART

    ctypedef struct sc_turn:
        Py_ssize_t step, block, taken

    sc_turn sc_join(int64_t* barrier, Py_ssize_t team, Py_ssize_t member, Py_ssize_t blocks, Py_ssize_t steps)
    bint sc_next_turn(sc_turn* turn)


cdef inline sc_links view_links(links) except *:
    """The arrays of a `PackedMatrix`, which must outlive the view."""
    cdef const int32_t[::1] starts = links.starts, indices = links.indices
    cdef const double[::1] weights = links.weights
    cdef sc_links view
    view.size, view.starts, view.indices, view.weights = starts.shape[0] - 1, &starts[0], NULL, NULL
    view.popular = links.popular
    if indices is not None:
        view.indices = &indices[0]
    if weights is not None:
        view.weights = &weights[0]
    return view
