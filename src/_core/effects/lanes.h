/* Loops over `count` targets, each with eight sources side by side. gcc vectorizes them only when told to. */
#ifndef SC_LANES_H
#define SC_LANES_H

#include "partial_sums.h"

#define SC_EACH_LANE(count) for (ptrdiff_t t = 0; t < count; t++) SC_SIMD() for (ptrdiff_t i = 0; i < 8; i++)
#define SC_SERIES_RANGE 0.01 /* below this, six terms of its series give expm1 to rounding */

SC_INLINE double sc_small_expm1(double x) {
    return x * (1 + x * (1 / 2.0 + x * (1 / 6.0 + x * (1 / 24.0 + x * (1 / 120.0 + x * (1 / 720.0))))));
}

/* scale * F, as in rank_one.pyx, and the largest in each lane. */
SC_INLINE void sc_reach_lanes(
    double *__restrict reach, double *__restrict largest, const double *x, const double *direct,
    const double *through_reference, const double *scale, const double *a, ptrdiff_t count
) {
    memset(largest, 0, 8 * sizeof(double));
    SC_EACH_LANE(count) {
        reach[8 * t + i] = scale[t] * (direct[i] * x[8 * t + i] + through_reference[i] * a[t]);
        largest[i] = sc_max(largest[i], reach[8 * t + i]);
    }
}

/* r += belief * expm1(reach * gaps), from 0 if this is the `first` term. */
SC_INLINE void sc_add_expm1_lanes(
    double *__restrict r, const double *belief, const double *reach, const double *gaps, ptrdiff_t count,
    int first, int small
) {
    if (first && small) {
        SC_EACH_LANE(count) r[8 * t + i] = belief[t] * sc_small_expm1(reach[8 * t + i] * gaps[i]);
        return;
    }
    if (first) memset(r, 0, 8 * count * sizeof(double));
    if (small) {
        SC_EACH_LANE(count) r[8 * t + i] += belief[t] * sc_small_expm1(reach[8 * t + i] * gaps[i]);
    } else {
        SC_EACH_LANE(count) r[8 * t + i] += belief[t] * sc_expm1(reach[8 * t + i] * gaps[i]);
    }
}

SC_INLINE void sc_odds_to_sizes_lanes(
    double *__restrict out, const double *belief, const double *r, ptrdiff_t count
) {
    SC_EACH_LANE(count) out[8 * t + i] = belief[t] * fabs(r[8 * t + i]) / (1 + r[8 * t + i]);
}

/* sums += weights * x, on two chains of additions. */
SC_INLINE void sc_add_weighted_lanes(double *sums, const double *weights, const double *x, ptrdiff_t count) {
    sc_partial even = {0}, odd = {0};
    double found[16];
    for (ptrdiff_t t = 0; t + 1 < count; t += 2) {
        sc_add(&even, weights[t], x + 8 * t, 8);
        sc_add(&odd, weights[t + 1], x + 8 * t + 8, 8);
    }
    if (count % 2) sc_add(&even, weights[count - 1], x + 8 * (count - 1), 8);
    sc_store(found, &even, 8);
    sc_store(found + 8, &odd, 8);
    SC_EACH_LANE(2) sums[i] += found[8 * t + i];
}

#endif
