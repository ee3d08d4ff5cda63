/* Several dot products at once: each value loaded serves more than one, and their sums run side by side. */
#ifndef SC_DOTS_H
#define SC_DOTS_H

#include "simd.h"

/* out[i] = rows[i] . x, for four rows. */
SC_INLINE void sc_dots_4x1(const double **rows, const double *x, ptrdiff_t n, double *out) {
    const double *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3];
    double ax = 0, bx = 0, cx = 0, dx = 0;
    SC_SIMD(reduction(+ : ax, bx, cx, dx))
    for (ptrdiff_t i = 0; i < n; i++) {
        ax += a[i] * x[i], bx += b[i] * x[i], cx += c[i] * x[i], dx += d[i] * x[i];
    }
    out[0] = ax, out[1] = bx, out[2] = cx, out[3] = dx;
}

/* out[i] = rows[i] . x and out[4 + i] = rows[i] . y, for four rows. */
SC_INLINE void sc_dots_4x2(const double **rows, const double *x, const double *y, ptrdiff_t n, double *out) {
    const double *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3];
    double ax = 0, bx = 0, cx = 0, dx = 0, ay = 0, by = 0, cy = 0, dy = 0;
    SC_SIMD(reduction(+ : ax, bx, cx, dx, ay, by, cy, dy))
    for (ptrdiff_t i = 0; i < n; i++) {
        ax += a[i] * x[i], bx += b[i] * x[i], cx += c[i] * x[i], dx += d[i] * x[i];
        ay += a[i] * y[i], by += b[i] * y[i], cy += c[i] * y[i], dy += d[i] * y[i];
    }
    out[0] = ax, out[1] = bx, out[2] = cx, out[3] = dx, out[4] = ay, out[5] = by, out[6] = cy, out[7] = dy;
}

#endif
