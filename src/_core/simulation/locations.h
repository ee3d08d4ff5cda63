/* The adaptation step y = gain * y + beta * x for Gaussian and Laplace observations; learning.pyx has the layout. */
#ifndef SC_LOCATIONS_H
#define SC_LOCATIONS_H

#include "simd.h"

/* In units of the scale, the observation and the other hypothesis lie `seen` and `offset` from the reference. */
SC_INLINE double sc_evidence(double seen, double offset, int normal) {
    return normal ? offset * (0.5 * offset - seen) : fabs(seen - offset) - fabs(seen);
}

/* Vectors run along the lanes, or else along the ratios, or else along the rows. */
SC_INLINE void sc_weigh_shaped(
    double *__restrict y, const double *gain, double beta, const double *offsets, const double *centres,
    const double *noise, ptrdiff_t rows, ptrdiff_t ratios, ptrdiff_t lanes, int normal
) {
    if (ratios * lanes == 1) {
        SC_SIMD()
        for (ptrdiff_t i = 0; i < rows; i++)
            y[i] = gain[i] * y[i] + beta * sc_evidence(centres[i] + noise[i], offsets[i], normal);
        return;
    }
    for (ptrdiff_t row = 0; row < rows; row++, offsets += ratios, noise += lanes) {
        double kept = gain[row], centre = centres[row];
        if (lanes == 1) {
            double seen = centre + noise[0];
            SC_SIMD()
            for (ptrdiff_t j = 0; j < ratios; j++) y[j] = kept * y[j] + beta * sc_evidence(seen, offsets[j], normal);
            y += ratios;
            continue;
        }
        for (ptrdiff_t j = 0; j < ratios; j++, y += lanes) {
            double offset = offsets[j];
            SC_SIMD()
            for (ptrdiff_t i = 0; i < lanes; i++)
                y[i] = kept * y[i] + beta * sc_evidence(centre + noise[i], offset, normal);
        }
    }
}

static SC_CLONES void sc_weigh_locations(
    double *y, const double *gain, double beta, const double *offsets, const double *centres, const double *noise,
    ptrdiff_t rows, ptrdiff_t ratios, ptrdiff_t lanes, int normal
) {
#define SC_WEIGH(ratios, lanes) (normal \
    ? sc_weigh_shaped(y, gain, beta, offsets, centres, noise, rows, ratios, lanes, 1) \
    : sc_weigh_shaped(y, gain, beta, offsets, centres, noise, rows, ratios, lanes, 0))
    if (lanes == 8) SC_WEIGH(ratios, 8);
    else if (lanes > 1) SC_WEIGH(ratios, lanes);
    else if (ratios == 1) SC_WEIGH(1, 1);
    else if (ratios == 2) SC_WEIGH(2, 1);
    else if (ratios == 4) SC_WEIGH(4, 1);
    else if (ratios == 8) SC_WEIGH(8, 1);
    else SC_WEIGH(ratios, 1);
#undef SC_WEIGH
}

#endif
