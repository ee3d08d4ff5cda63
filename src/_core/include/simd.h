/* Run-time choice of vector instructions, and elementary functions that compilers can vectorize. */
#ifndef SC_SIMD_H
#define SC_SIMD_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A function marked SC_CLONES is compiled once for each instruction set; the loader picks one. */
#if defined(SC_BASELINE) || !defined(__x86_64__) || !defined(__GLIBC__) || defined(__clang__) || __GNUC__ < 12
#define SC_CLONES
#define SC_INSTRUCTION_SET "baseline"
#else
#define SC_CLONES __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#define SC_INSTRUCTION_SET \
    (__builtin_cpu_supports("x86-64-v4") ? "AVX-512" : __builtin_cpu_supports("x86-64-v3") ? "AVX2" : "baseline")
#endif

#if defined(_MSC_VER)
#define SC_ALWAYS_INLINE __forceinline
#define SC_SIMD(clauses)
#define sc_prefetch(address) ((void)0)
#else
#define SC_ALWAYS_INLINE inline __attribute__((always_inline))
#define SC_PRAGMA(text) _Pragma(#text)
#define SC_SIMD(clauses) SC_PRAGMA(omp simd clauses)
#define sc_prefetch(address) __builtin_prefetch(address)
#endif

#define SC_INLINE static SC_ALWAYS_INLINE

#define SC_LOG_ZERO (-1e300) /* a finite stand-in for log 0, so that differences are never NaN */
#define SC_LN2_HIGH 6.93147180369123816490e-01
#define SC_LN2_LOW 1.90821492927058770002e-10
#define SC_ROUNDER 6755399441055744.0 /* 1.5 * 2^52: adding it leaves the nearest integer in the low bits */

SC_INLINE uint64_t sc_bits(double x) { uint64_t bits; memcpy(&bits, &x, 8); return bits; }
SC_INLINE double sc_from_bits(uint64_t bits) { double x; memcpy(&x, &bits, 8); return x; }
SC_INLINE double sc_max(double x, double y) { return x > y ? x : y; }
SC_INLINE double sc_min(double x, double y) { return x < y ? x : y; }

/* exp(x) = scale * (1 + result). The scale is 0 below -708, so no subnormal slows a loop down. */
SC_INLINE double sc_exp_parts(double x, double *scale) {
    double bounded = sc_min(710.0, sc_max(-710.0, x));
    double rounded = bounded * 1.4426950408889634 + SC_ROUNDER, k = rounded - SC_ROUNDER;
    double r = (bounded - k * SC_LN2_HIGH) - k * SC_LN2_LOW, r2 = r * r, r4 = r2 * r2;
    /* A Chebyshev fit of (expm1(r) - r) / r^2 on |r| <= ln(2)/2. */
    double low = (0.5000000000000001 + r * 0.16666666666666669) + r2 * (0.04166666666662413 + r * 0.008333333333330062);
    double middle = (0.0013888888917213717 + r * 0.00019841269863053618)
        + r2 * (2.4801521295954376e-05 + r * 2.7557268459997064e-06);
    double high = 2.7620088445409746e-07 + r * 2.510038549551032e-08;
    *scale = x < -708.0 ? 0.0 : sc_from_bits((sc_bits(rounded) + 1023) << 52);
    return r + r2 * (low + r4 * (middle + r4 * high));
}

SC_INLINE double sc_exp(double x) { double scale, rest = sc_exp_parts(x, &scale); return scale * (1.0 + rest); }

/* For x <= 709. */
SC_INLINE double sc_expm1(double x) {
    double scale, rest = sc_exp_parts(x, &scale);
    return (scale - 1.0) + scale * rest;
}

/* For finite x >= 0. Subnormals count as 0. */
SC_INLINE double sc_log(double x) {
    /* x = 2^k * m, with m between sqrt(1/2) and sqrt(2). */
    uint64_t shifted = sc_bits(x) + (0x3ff0000000000000ULL - 0x3fe6a09e667f3bcdULL);
    double k = sc_from_bits((shifted >> 52) | 0x4330000000000000ULL) - (4503599627370496.0 + 1023.0);
    double f = sc_from_bits((shifted & 0x000fffffffffffffULL) + 0x3fe6a09e667f3bcdULL) - 1.0;
    double s = f / (2.0 + f), z = s * s, z2 = z * z;
    /* log(m) = 2 atanh(s); a Chebyshev fit of (2 atanh(s) / s - 2) / z. */
    double fit = (0.666666666666667 + z * 0.3999999999989889) + z2 * ((0.28571428626253836 + z * 0.22222211089379496)
        + z2 * ((0.1818289243253687 + z * 0.15331611722055008) + z2 * 0.14617807153417325));
    double result = k * SC_LN2_HIGH + (f - (s * (f - z * fit) - k * SC_LN2_LOW));
    return x < 2.2250738585072014e-308 ? -INFINITY : result;
}

/* For finite x > -1. The second term puts back what rounding 1 + x lost. */
SC_INLINE double sc_log1p(double x) { double sum = 1.0 + x; return sc_log(sum) + (x - (sum - 1.0)) / sum; }

/* out += factor * x. Left to itself, gcc unrolls a short loop like this one and keeps it scalar. */
SC_INLINE void sc_add_scaled(double *out, double factor, const double *x, ptrdiff_t n) {
    SC_SIMD()
    for (ptrdiff_t i = 0; i < n; i++) out[i] += factor * x[i];
}

SC_INLINE void sc_add_scaled_floats(float *out, float factor, const float *x, ptrdiff_t n) {
    SC_SIMD()
    for (ptrdiff_t i = 0; i < n; i++) out[i] += factor * x[i];
}

/* A compiler vectorizes a floating-point reduction only when told that it may reorder it. */
SC_INLINE double sc_sum(const double *x, ptrdiff_t n) {
    double total = 0.0;
    SC_SIMD(reduction(+ : total))
    for (ptrdiff_t i = 0; i < n; i++) total += x[i];
    return total;
}

SC_INLINE double sc_dot(const double *x, const double *y, ptrdiff_t n) {
    double total = 0.0;
    SC_SIMD(reduction(+ : total))
    for (ptrdiff_t i = 0; i < n; i++) total += x[i] * y[i];
    return total;
}

SC_INLINE double sc_largest(const double *x, ptrdiff_t n) {
    double largest = -INFINITY;
    ptrdiff_t quarter = n / 4; /* four at a time, so that the loop does not wait on one running maximum */
    SC_SIMD(reduction(max : largest))
    for (ptrdiff_t i = 0; i < quarter; i++)
        largest = sc_max(sc_max(sc_max(x[i], x[quarter + i]), sc_max(x[2 * quarter + i], x[3 * quarter + i])), largest);
    for (ptrdiff_t i = 4 * quarter; i < n; i++) largest = sc_max(x[i], largest);
    return largest;
}

/* Adds exp of each of the logs to a running sum, which is total * exp(top). Uses up `logs`. */
SC_INLINE void sc_add_logs(double *top, double *total, double *logs, ptrdiff_t n) {
    double higher = sc_max(*top, sc_largest(logs, n));
    for (ptrdiff_t i = 0; i < n; i++) logs[i] = sc_exp(logs[i] - higher);
    *total = sc_sum(logs, n) + (*total ? *total * sc_exp(*top - higher) : 0);
    *top = higher;
}

#endif
