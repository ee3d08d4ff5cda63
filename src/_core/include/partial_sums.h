/* A running sum of 1, 2, 4 or 8 columns that stays in registers, which an array of 8 does not. */
#ifndef SC_PARTIAL_SUMS_H
#define SC_PARTIAL_SUMS_H

#include "simd.h"

/* Without AVX, GCC keeps a vector of four in memory. */
#if defined(__clang__) || (defined(__GNUC__) && defined(__x86_64__) && !defined(SC_BASELINE))
typedef double sc_quad __attribute__((vector_size(32), aligned(8), may_alias));
#define sc_add_quad(quad, weight, x) ((quad) += (weight) * *(const sc_quad *)(x))
#else
typedef struct { double a, b, c, d; } sc_quad;
#define sc_add_quad(quad, weight, x) \
    (quad.a += weight * (x)[0], quad.b += weight * (x)[1], quad.c += weight * (x)[2], quad.d += weight * (x)[3])
#endif

/* `width` is a constant wherever these are inlined, so the members that it does not use vanish. */
typedef struct {
    double first, second;
    sc_quad low, high;
} sc_partial;

SC_INLINE void sc_add(sc_partial *sum, double weight, const double *x, int width) {
    if (width <= 2) sum->first += weight * x[0];
    if (width == 2) sum->second += weight * x[1];
    if (width >= 4) sc_add_quad(sum->low, weight, x);
    if (width == 8) sc_add_quad(sum->high, weight, x + 4);
}

SC_INLINE void sc_store(double *out, const sc_partial *sum, int width) {
    if (width <= 2) out[0] = sum->first;
    if (width == 2) out[1] = sum->second;
    if (width >= 4) *(sc_quad *)out = sum->low;
    if (width == 8) *(sc_quad *)(out + 4) = sum->high;
}

#endif
