# What every kernel shares. simd.h documents the functions.

cdef extern from "simd.h" nogil:
    # `cdef cloned f(...) noexcept nogil` returns nothing and is compiled for each instruction set.
    ctypedef void cloned "SC_CLONES void"
    # `cdef inlined f(...) noexcept nogil` returns nothing and takes its caller's instruction set.
    ctypedef void inlined "SC_ALWAYS_INLINE void"

    # Pointers that overlap no other argument, so that loops over them vectorize without run-time checks.
    ctypedef const double* reads "const double *__restrict"
    ctypedef double* writes "double *__restrict"

    const char* SC_INSTRUCTION_SET
    const double SC_LOG_ZERO

    double sc_max(double x, double y)
    double sc_min(double x, double y)
    double sc_exp(double x)
    double sc_expm1(double x)
    double sc_log(double x)
    double sc_log1p(double x)
    void sc_add_scaled(double* out, double factor, const double* x, Py_ssize_t n)
    void sc_add_scaled_floats(float* out, float factor, const float* x, Py_ssize_t n)
    double sc_sum(const double* x, Py_ssize_t n)
    double sc_dot(const double* x, const double* y, Py_ssize_t n)
    double sc_largest(const double* x, Py_ssize_t n)
    void sc_add_logs(double* top, double* total, double* logs, Py_ssize_t n)
    void sc_prefetch(const void* address)
