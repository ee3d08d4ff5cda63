/* The product of a packed matrix with a few columns.
 *
 * Rows come in groups of four of about one length. A group stores the entries that all four rows have room for
 * interleaved, and then each row's remainder, so four sums advance together and loop ends are predictable.
 */
#ifndef SC_LINKS_H
#define SC_LINKS_H

#include "partial_sums.h"

#define SC_GROUP 4
#define SC_LOOKAHEAD 64       /* `indices` has this many spare entries at its end */
#define SC_CACHED (1 << 19)   /* a state with more numbers than this is fetched ahead */
#define SC_LONG_RUN 32        /* entries of one row that repay being shared among four sums */

typedef struct {
    ptrdiff_t size;
    ptrdiff_t popular;       /* how many of the first columns are much read by distant rows */
    const int32_t *starts;   /* as in CSR */
    const int32_t *indices; /* the column of each entry; NULL if the matrix is dense, and stored row by row */
    const double *weights;   /* NULL if all are 1 */
} sc_links;

/* How many entries of each row are interleaved, in the group that begins at `row`. */
SC_INLINE ptrdiff_t sc_common_length(const int32_t *starts, ptrdiff_t row) {
    ptrdiff_t common = starts[row + 1] - starts[row];
    for (int i = 1; i < SC_GROUP; i++) {
        ptrdiff_t length = starts[row + i + 1] - starts[row + i];
        common = length < common ? length : common;
    }
    return common;
}

/* Hides a value from the compiler, which would otherwise vectorize along a row, with slow gathers. */
SC_INLINE uint64_t sc_opaque(uint64_t value) {
#if defined(__GNUC__)
    __asm__("" : "+r"(value));
#endif
    return value;
}

/* Loads are what limits the product, and this compiles to one. */
SC_INLINE uint64_t sc_two_indices(const int32_t *indices) {
    return sc_opaque((uint32_t)indices[0] | (uint64_t)(uint32_t)indices[1] << 32);
}

/* Below, `width`, `weighted` and `far` are constants where the functions are inlined. */
SC_INLINE void sc_add_entry(
    sc_partial *sum, sc_links links, ptrdiff_t entry, ptrdiff_t index, const double *x, ptrdiff_t stride,
    int width, int weighted, int far
) {
    if (far) sc_prefetch(x + links.indices[entry + SC_LOOKAHEAD] * stride);
    sc_add(sum, weighted ? links.weights[entry] : 1.0, x + index * stride, width);
}

#define SC_ADD(sum, index) sc_add_entry(&(sum), links, entry, index, x, stride, width, weighted, far), entry++
#define SC_ADD_FOUR(a, b, c, d) { \
    uint64_t ab = sc_two_indices(links.indices + entry), cd = sc_two_indices(links.indices + entry + 2); \
    SC_ADD(a, (uint32_t)ab); SC_ADD(b, ab >> 32); SC_ADD(c, (uint32_t)cd); SC_ADD(d, cd >> 32); \
}

/* Entries `entry` to `stop` of one row. In a hub's, each addition would wait for the one before. */
SC_INLINE void sc_add_run(
    sc_partial *sum, sc_links links, ptrdiff_t entry, ptrdiff_t stop, const double *x, ptrdiff_t stride, int width,
    int weighted, int far
) {
    if (width <= 2 && stop - entry >= SC_LONG_RUN) {
        sc_partial a = {0}, b = {0}, c = {0}, d = {0};
        while (entry + SC_GROUP <= stop) SC_ADD_FOUR(a, b, c, d);
        sum->first += (a.first + b.first) + (c.first + d.first);
        sum->second += (a.second + b.second) + (c.second + d.second);
    }
    while (entry < stop) SC_ADD(*sum, sc_opaque(links.indices[entry]));
}

SC_INLINE void sc_sparse_panel(
    sc_links links, ptrdiff_t first, ptrdiff_t last, const double *__restrict x, double *__restrict out,
    ptrdiff_t stride, int width, int weighted, int far
) {
    ptrdiff_t entry = links.starts[first], row = first;
#define SC_FINISH(sum, i, done) { \
    ptrdiff_t stop = entry + links.starts[row + i + 1] - links.starts[row + i] - done; \
    sc_add_run(&sum, links, entry, stop, x, stride, width, weighted, far); \
    entry = stop; \
}
    for (; row + SC_GROUP <= last; row += SC_GROUP, out += SC_GROUP * stride) {
        sc_partial a = {0}, b = {0}, c = {0}, d = {0};
        ptrdiff_t common = sc_common_length(links.starts, row);
        for (ptrdiff_t n = 0; n < common; n++) SC_ADD_FOUR(a, b, c, d);
        if (entry < links.starts[row + SC_GROUP]) {
            SC_FINISH(a, 0, common); SC_FINISH(b, 1, common); SC_FINISH(c, 2, common); SC_FINISH(d, 3, common);
        }
        sc_store(out, &a, width);
        sc_store(out + stride, &b, width);
        sc_store(out + 2 * stride, &c, width);
        sc_store(out + 3 * stride, &d, width);
    }
    for (; row < last; row++, out += stride) {
        sc_partial a = {0};
        SC_FINISH(a, 0, 0);
        sc_store(out, &a, width);
    }
#undef SC_FINISH
}
#undef SC_ADD_FOUR
#undef SC_ADD

SC_INLINE void sc_dense_panel(
    sc_links links, ptrdiff_t first, ptrdiff_t last, const double *__restrict x, double *__restrict out,
    ptrdiff_t stride, int width
) {
    for (ptrdiff_t row = first, size = links.size; row < last; row += SC_GROUP, out += SC_GROUP * stride) {
        /* A short last group repeats its first row. */
        ptrdiff_t i = row + 1 < last, j = row + 2 < last ? 2 : 0, k = row + 3 < last ? 3 : 0;
        const double *p = links.weights + row * size, *q = p + i * size, *r = p + j * size, *s = p + k * size;
        sc_partial a = {0}, b = {0}, c = {0}, d = {0};
        if (stride == 1) {
            double e = 0, f = 0, g = 0, h = 0;
            SC_SIMD(reduction(+ : e, f, g, h))
            for (ptrdiff_t n = 0; n < size; n++) {
                e += p[n] * x[n]; f += q[n] * x[n]; g += r[n] * x[n]; h += s[n] * x[n];
            }
            a.first = e; b.first = f; c.first = g; d.first = h;
        } else {
            for (ptrdiff_t n = 0; n < size; n++) {
                sc_add(&a, p[n], x + n * stride, width); sc_add(&b, q[n], x + n * stride, width);
                sc_add(&c, r[n], x + n * stride, width); sc_add(&d, s[n], x + n * stride, width);
            }
        }
        sc_store(out, &a, width);
        sc_store(out + i * stride, &b, width);
        sc_store(out + j * stride, &c, width);
        sc_store(out + k * stride, &d, width);
    }
}

SC_INLINE void sc_panel(
    sc_links links, ptrdiff_t first, ptrdiff_t last, const double *x, double *out, ptrdiff_t stride, int width,
    int weighted, int far
) {
    if (weighted && !links.indices) sc_dense_panel(links, first, last, x, out, stride, width);
    else sc_sparse_panel(links, first, last, x, out, stride, width, weighted, far);
}

SC_INLINE void sc_panels(
    sc_links links, ptrdiff_t first, ptrdiff_t last, const double *x, double *out, ptrdiff_t columns,
    int weighted, int far
) {
    if (columns == 1) { sc_panel(links, first, last, x, out, 1, 1, weighted, far); return; }
    if (columns == 8) { sc_panel(links, first, last, x, out, 8, 8, weighted, far); return; }
    ptrdiff_t c = 0;
    for (; c + 8 <= columns; c += 8) sc_panel(links, first, last, x + c, out + c, columns, 8, weighted, far);
    if (columns & 4) { sc_panel(links, first, last, x + c, out + c, columns, 4, weighted, far); c += 4; }
    if (columns & 2) { sc_panel(links, first, last, x + c, out + c, columns, 2, weighted, far); c += 2; }
    if (columns & 1) sc_panel(links, first, last, x + c, out + c, columns, 1, weighted, far);
}

/* Other cores have just written part of x. Fetching it in order is far quicker than as the links ask for it. */
SC_INLINE void sc_fetch_state(const sc_links *links, const double *x, ptrdiff_t columns) {
    if (links->size * columns > SC_CACHED) return;
    for (ptrdiff_t i = 0; i < links->popular * columns; i += 8) (void)*(const volatile double *)(x + i);
}

/* Rows first to last of the product with x, written from the start of `out`. `first` begins a group. */
static SC_CLONES void sc_product(
    const sc_links *links, ptrdiff_t first, ptrdiff_t last, const double *x, double *out, ptrdiff_t columns
) {
    int far = links->size * columns > SC_CACHED;
    if (links->weights && far) sc_panels(*links, first, last, x, out, columns, 1, 1);
    else if (links->weights) sc_panels(*links, first, last, x, out, columns, 1, 0);
    else if (far) sc_panels(*links, first, last, x, out, columns, 0, 1);
    else sc_panels(*links, first, last, x, out, columns, 0, 0);
}

#endif
