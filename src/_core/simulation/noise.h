/* Turns the bits of a NumPy bit generator into variates. Nothing is rejected, so the loops vectorize, and the
 * n-th variate of a stream is the same however the stream is cut into calls.
 */
#ifndef SC_NOISE_H
#define SC_NOISE_H

#include "numpy/random/bitgen.h"
#include "simd.h"

#define SC_WORDS 256
#define SC_SIGN 0x8000000000000000ULL

SC_INLINE ptrdiff_t sc_draw_words(bitgen_t *source, uint64_t *words, ptrdiff_t wanted) {
    ptrdiff_t count = wanted < SC_WORDS ? wanted : SC_WORDS;
    uint64_t (*next)(void *) = source->next_uint64;
    void *state = source->state;
    for (ptrdiff_t i = 0; i < count; i++) words[i] = next(state);
    return count;
}

/* The midpoint of one of 2^bits equal parts of (0, 1), chosen by the low `bits` bits, at most 52, of `word`. */
SC_INLINE double sc_unit(uint64_t word, int bits) {
    double one_to_two = sc_from_bits((word << (64 - bits)) >> 12 | 0x3ff0000000000000ULL);
    return one_to_two - (1.0 - 0.5 / (double)(1ULL << bits));
}

SC_INLINE double sc_signed_by(double x, uint64_t word) { return sc_from_bits(sc_bits(x) ^ (word & SC_SIGN)); }

/* Box and Muller's pairs, one from each word: 40 bits give the radius and 24 the angle. `count` is even. */
static SC_CLONES void sc_draw_normal(bitgen_t *source, double *__restrict out, ptrdiff_t count) {
    uint64_t words[SC_WORDS];
    double squares[SC_WORDS];
    for (ptrdiff_t pairs; count > 0; count -= 2 * pairs, out += 2 * pairs) {
        pairs = sc_draw_words(source, words, count / 2);
        for (ptrdiff_t i = 0; i < pairs; i++) squares[i] = -2.0 * sc_log(sc_unit(words[i], 40));
        for (ptrdiff_t i = 0; i < pairs; i++) {
            /* Taylor series at half of an angle in the right half-plane; the top bit picks the side. */
            double half = (sc_unit(words[i] >> 40, 23) - 0.5) * 1.5707963267948966, h = half * half, h2 = h * h;
            double sine = half * ((1.0 - h * (1.0 / 6)) + h2 * ((1.0 / 120 - h * (1.0 / 5040))
                + h2 * (1.0 / 362880 - h * (1.0 / 39916800))));
            double cosine = (1.0 - h * 0.5) + h2 * ((1.0 / 24 - h * (1.0 / 720))
                + h2 * (1.0 / 40320 - h * (1.0 / 3628800)));
            double radius = sqrt(squares[i]), across = 2.0 * radius * sine;
            out[2 * i] = across * cosine;
            out[2 * i + 1] = sc_signed_by(radius - across * sine, words[i]);
        }
    }
}

static SC_CLONES void sc_draw_laplace(bitgen_t *source, double *__restrict out, ptrdiff_t count) {
    uint64_t words[SC_WORDS];
    for (ptrdiff_t drawn; count > 0; count -= drawn, out += drawn) {
        drawn = sc_draw_words(source, words, count);
        for (ptrdiff_t i = 0; i < drawn; i++) out[i] = sc_signed_by(sc_log(sc_unit(words[i], 52)), words[i]);
    }
}

SC_INLINE void sc_draw_uniform(bitgen_t *source, double *__restrict out, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++) out[i] = sc_unit(source->next_uint64(source->state), 52);
}

#endif
